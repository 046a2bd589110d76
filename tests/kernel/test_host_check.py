"""ib_host_check and ib_facts on real sysfs, IPoIB, libibverbs and PAM."""

import json

import pytest
from running import install, succeed

PEER = "10.9.0.2"
LARGEST_PACKET = "/sys/module/ibstub/parameters/largest_packet"
CHECKS = [
    "modules",
    "driver",
    "port_state",
    "port_rate",
    "pcie",
    "gpudirect",
    "memory_registration",
    "memory_lock",
    "address",
    "peer",
]


def only(*checks):
    return {"skip_checks": [check for check in CHECKS if check not in checks]}


def said(guest, **options):
    result = succeed(guest, "ib_host_check", **options)
    return [f"{finding['severity']}: {finding['message']}" for finding in result["findings"]]


@pytest.fixture(scope="module")
def guest(start_shared_guest):
    guest = start_shared_guest(peer=True)
    guest.run("""
        set -e
        modprobe --all ib_umad ib_uverbs
        rdma link add rxe0 type rxe netdev eth0
        ip address add 10.9.0.1/24 dev ib0
        ip address add fd00:9::1/64 dev ib0 nodad
        ip link set ib0 up
    """)
    guest.configure_peer(f"{PEER}/24", "fd00:9::2/64")
    guest.run(f"ping -c 1 -w 60 {PEER}")
    return guest


def test_facts_agree_with_the_kernels_other_interfaces(guest):
    facts = succeed(guest, "ib_facts")["ansible_facts"]["infiniband"]

    devices = {device["name"]: device for device in facts["devices"]}
    assert sorted(devices) == ["ibstub_0", "ibstub_1", "rxe0"]
    for link in json.loads(guest.run("rdma -j link").stdout):
        [port] = devices[link["ifname"]]["ports"]
        assert (port["state"], port["lid"]) == (link["state"].lower(), link.get("lid", 0))
    [port] = devices["ibstub_1"]["ports"]
    address = guest.read("/sys/class/net/ib1/address").strip().replace(":", "")
    assert (port["interface"], port["guid"], port["rate_gbps"]) == ("ib1", f"0x{address[-16:]}", 200)
    assert devices["ibstub_1"]["pci_address"] == "0000:01:00.1"
    [port] = devices["rxe0"]["ports"]
    assert (port["link_layer"], port["interface"], port["mtu"], port["max_mtu"]) == ("ethernet", "eth0", 1024, 4096)
    assert [(each["name"], each["carrier"], each["mode"]) for each in facts["interfaces"]] == [
        ("ib0", True, "datagram"),
        ("ib1", False, "datagram"),
    ]


def test_a_sound_host_passes(guest):
    result = succeed(
        guest,
        "ib_host_check",
        rate_gbps=200,
        addresses=["10.9.0.1/24", "fd00:9::1"],
        peers=["10.9.0.1", PEER, "fd00:9::2"],
        skip_checks=["memory_registration", "memory_lock"],
    )
    assert (result["verdict"], result["findings"]) == ("pass", [])
    assert not {"address", "peer", "port_rate"} & {each["check"] for each in result["not_checked"]}


@pytest.mark.parametrize(("state", "cause"), [("down", "(Polling)"), ("init", "no subnet manager")])
def test_a_port_that_is_not_active_is_given_its_cause(guest, state, cause):
    guest.set_link("ib0", state)
    try:
        guest.run("while [ $(cat /sys/class/net/ib0/carrier) = 1 ]; do sleep 0.1; done")
        port, address = said(guest, **only("port_state", "address"))
    finally:
        guest.set_link("ib0", "active")
        guest.run(f"until ping -c 1 -w 1 {PEER}; do sleep 0.1; done")

    assert port.startswith("error: ibstub_0 port 1 (ib0)") and cause in port
    assert "no carrier" in address


def test_a_fabric_that_passes_only_small_packets_is_found(guest):
    """Field fault: The distribution's OpenSM is not NVIDIA's."""
    guest.run(f"echo 2047 >{LARGEST_PACKET}")  # The MTU and IPoIB's header make 2048.
    try:
        [finding] = said(guest, **only("peer"), peers=[PEER], peer_timeout=2)
    finally:
        guest.run(f"echo 100000 >{LARGEST_PACKET}")

    assert finding.startswith(f"error: {PEER} answers small pings from ib0") and "2044" in finding


def test_a_peer_that_is_not_there_is_found(guest):
    [finding] = said(guest, **only("peer"), peers=[PEER, "10.9.0.3"], peer_timeout=2)
    assert finding.startswith("error: 10.9.0.3 does not answer")


@pytest.mark.full
def test_in_connected_mode_the_ping_is_as_large_as_its_mtu(start_guest):
    guest = start_guest(peer=True)
    guest.run("echo connected >/sys/class/net/ib0/mode; ip link set ib0 mtu 65520 up; ip a add 10.9.0.1/24 dev ib0")
    guest.configure_peer(f"{PEER}/24", mode="connected")
    assert said(guest, **only("peer"), peers=[PEER], peer_timeout=20) == []
    assert int(guest.read("/sys/class/net/ib0/statistics/tx_bytes")) >= 65520


def test_memory_is_really_registered(guest):
    options = {**only("memory_registration"), "ports": ["rxe0"]}
    assert said(guest, **options) == []

    limited = ["prlimit", "--memlock=65536", install(guest, "ib_host_check"), "-"]
    [finding] = json.loads(guest.run(limited, input=json.dumps(options), user="operator1").stdout)["findings"]
    assert "cannot be registered with rxe0" in finding["message"] and "ulimit -l" in finding["message"]

    # The stub has no verbs for programs, like an adapter whose provider is not installed.
    [finding] = said(guest, **only("memory_registration"), ports=["ib0"])
    assert "libibverbs does not find ibstub_0" in finding


def test_the_lock_limit_is_that_of_users_and_of_the_running_service(guest):
    limits = "/etc/security/limits.d/site.conf"
    guest.write(limits, "root - memlock unlimited\n* - memlock 4096\n")
    guest.run("systemd-run --unit=slurmd --service-type=exec --property=LimitMEMLOCK=64K sleep infinity")

    login, service = said(guest, **only("memory_lock"))

    assert login.startswith("warning: A login of nobody may lock only 4096 KiB")
    assert service.startswith("warning: The service slurmd may lock only 64 KiB")
    guest.write(limits, "* - memlock unlimited\n")
    [service] = said(guest, **only("memory_lock"), memlock="unlimited")
    assert service.startswith("error: The service slurmd")


@pytest.mark.full
def test_a_driver_installed_over_the_loaded_one_is_found(guest):
    guest.run("modprobe mlx5_ib")
    assert said(guest, **only("driver")) == []
    update = "/lib/modules/$(uname -r)/updates"
    guest.run(f"mkdir {update} && cp $(modinfo -n ibstub) {update}/mlx5_core.ko && depmod")
    try:
        [finding] = said(guest, **only("driver"))
    finally:
        guest.run(f"rm -r {update} && depmod")

    assert finding.startswith("error: The loaded mlx5_core is the kernel's own driver") and "updates" in finding
