"""ib_ipoib on the kernel's own IPoIB and bonding, under each real network manager."""

import json
import re

import pytest
from running import CHECKOUT, call, install, refuse, succeed

from lab.kernel import Card

full = pytest.mark.full
BOND = {
    "name": "bond0",
    "address": "172.25.0.6/24",
    "mode": "connected",
    "mtu": 65520,
    "bond": {"members": ["ib0", "ib1"], "miimon": 100, "use_carrier": 1, "primary": "ib0"},
}
PORT = {
    "name": "ib2",
    "address": ["10.8.0.2/16", "10.9.0.2/24", "fd00:8::2/64"],
    "dns": ["10.8.0.53"],
    "routes": [{"to": "10.20.0.0/16", "via": "10.8.0.1", "metric": 50}, {"to": "fd00:20::/48", "via": "fd00:8::1"}],
}
RAIL = {"device": "ibstub_3", "address": "10.8.0.3/16"}
CHILD = {"name": "ib2", "pkey": "0x8001", "address": "10.1.0.2/24", "mode": "connected", "mtu": 60000}
EVERYTHING = {"interfaces": [BOND, PORT, RAIL, CHILD], "source_routing": True}
FOLDERS = "/etc/{network,netplan,systemd/network,NetworkManager,udev,sysctl.d,sysconfig} /var/lib/ibkit"
NETPLAN_ON_NETWORKMANAGER = "network:\n  version: 2\n  renderer: NetworkManager\n"


@pytest.fixture
def start(start_guest):
    def start(manager, ports=2):
        guest = start_guest(peer=True, cards=[Card(ports=2)] * (ports // 2))
        if manager != "ifupdown":
            guest.use_network_manager(manager.split("+")[-1])
        if manager == "netplan+networkmanager":
            guest.write("/etc/netplan/01-renderer.yaml", NETPLAN_ON_NETWORKMANAGER, 0o600)
        install(guest, "ib_ipoib")
        return guest

    return start


def managers(*in_ci):
    names = ["ifupdown", "networkmanager", "networkd", "netplan", "netplan+networkmanager"]
    return pytest.mark.parametrize("manager", [pytest.param(n, marks=() if n in in_ci else full) for n in names])


def files(guest):
    return guest.run(f"find {FOLDERS} -type f 2>/dev/null | sort | xargs md5sum").stdout


def live(guest):
    """By interface: up, mode, MTU, bond and addresses."""
    return {
        link["ifname"]: (
            "UP" in link["flags"],
            link.get("linkinfo", {}).get("info_data", {}).get("mode"),
            link["mtu"],
            link.get("master"),
            sorted(f"{a['local']}/{a['prefixlen']}" for a in link["addr_info"] if a["scope"] == "global"),
        )
        for link in json.loads(guest.run("ip -json -details address").stdout)
        if link["link_type"] == "infiniband" or link["ifname"].startswith("bond")
    }


def routing(guest):
    script = "ip rule; ip -6 rule; ip route show table all type unicast; grep . /proc/sys/net/ipv4/conf/ib?/arp_ignore"
    shown = guest.run(script).stdout.replace(" proto static", "")  # which says only who added it
    return sorted(line for line in shown.splitlines() if not line.startswith("fe"))


def snapshot(guest):
    return files(guest), live(guest), routing(guest)


def eventually(guest, condition):
    guest.run(f"for _ in $(seq 120); do {condition} && exit; sleep 0.5; done; ip address >&2; exit 1", timeout=300)


def reaches(guest, address, size=56):
    eventually(guest, f"ping -q -c1 -W2 -M do -s {size} {address}")


def watch_eth0(guest):
    """Gives a function that tells what has happened to eth0's link and IPv4 addresses since."""
    guest.run("setsid ip -4 -o monitor address dev eth0 >/run/eth0.log 2>&1 </dev/null &")
    changes = guest.read("/sys/class/net/eth0/carrier_changes")
    return lambda: (guest.read("/run/eth0.log"), guest.read("/sys/class/net/eth0/carrier_changes") != changes)


def assert_everything_works(guest):
    """Field fault: a bond that only looks configured. The kernel is asked, and traffic is sent."""
    eventually(guest, "ip route get 10.1.0.9 | grep -q 8001 && [ $(wc -w </sys/class/net/bond0/bonding/slaves) = 2 ]")
    guest.configure_peer("172.25.0.9/24", "10.8.0.9/16", "fd00:8::9/64", mode="connected")
    guest.configure_peer("10.1.0.9/24", mode="connected", pkey=0x8001)
    reaches(guest, "172.25.0.9", 65000)
    reaches(guest, "10.1.0.9", 59000)
    reaches(guest, "fd00:8::9")
    assert live(guest) == {
        "bond0": (True, "active-backup", 65520, None, ["172.25.0.6/24"]),
        "ib0": (True, "connected", 65520, "bond0", []),
        "ib1": (True, "connected", 65520, "bond0", []),
        "ib2": (True, "datagram", 2044, None, sorted(PORT["address"])),
        "ib3": (True, "datagram", 2044, None, ["10.8.0.3/16"]),
        "ib2.8001": (True, "connected", 60000, None, ["10.1.0.2/24"]),
    }
    options = guest.run("cd /sys/class/net/bond0/bonding; cat miimon use_carrier primary active_slave").stdout
    assert options.split() == ["100", "1", "ib0", "ib0"]
    routes = guest.run("ip route get 10.20.0.1; ip route get fd00:20::1; ip route get 10.8.0.9 from 10.8.0.3").stdout
    assert re.findall(r"dev (\S+)", routes) == ["ib2", "ib2", "ib3"]
    assert "10.8.0.53" in guest.run("resolvectl dns ib2").stdout

    for address, port in (("10.8.0.2", "ib2"), ("10.8.0.3", "ib3")):
        eventually(guest, f"ip netns exec peer ping -q -c1 -W2 {address}")
        neighbour = guest.run(f"ip -n peer neighbour show {address}").stdout
        assert guest.read(f"/sys/class/net/{port}/address").strip()[-23:] in neighbour


@managers("networkmanager")
@pytest.mark.full
def test_addresses_a_partition_a_bond_and_rails_work_survive_a_reboot_and_go(start, manager):
    guest = start(manager, ports=4)
    guest.run("systemctl enable --quiet --now systemd-resolved")
    before = snapshot(guest)
    eth0 = watch_eth0(guest)

    predicted = succeed(guest, "ib_ipoib", check=True, diff=True, **EVERYTHING)
    assert snapshot(guest) == before
    done = succeed(guest, "ib_ipoib", diff=True, **EVERYTHING)

    assert (done["changes"], done["diff"]) == (predicted["changes"], predicted["diff"])
    # A port that was never up does not know its partition's MTU.
    assert [each | {"mtu": 0} for each in done["interfaces"]] == [each | {"mtu": 0} for each in predicted["interfaces"]]
    assert [each["name"] for each in done["interfaces"]] == ["bond0", "ib2", "ib3", "ib2.8001"]
    assert {each["backend"] for each in done["interfaces"]} == {manager.split("+")[0]}
    assert_everything_works(guest)
    assert succeed(guest, "ib_ipoib", **EVERYTHING)["changes"] == []
    assert eth0() == ("", False)

    guest.reboot()
    assert_everything_works(guest)
    assert succeed(guest, "ib_ipoib", **EVERYTHING)["changes"] == []

    guest.set_link("ib0", "down")
    eventually(guest, "grep -q ib1 /sys/class/net/bond0/bonding/active_slave")
    reaches(guest, "172.25.0.9", 65000)
    assert succeed(guest, "ib_ipoib", **EVERYTHING)["changes"] == []
    guest.set_link("ib0", "active")
    eventually(guest, "grep -q ib0 /sys/class/net/bond0/bonding/active_slave")

    eth0 = watch_eth0(guest)
    succeed(guest, "ib_ipoib", state="absent", **EVERYTHING)
    assert (files(guest), routing(guest)) == (before[0], before[2])
    assert {name: state[3:] for name, state in live(guest).items()} == {f"ib{n}": (None, []) for n in range(4)}
    assert succeed(guest, "ib_ipoib", state="absent", **EVERYTHING)["changes"] == []
    assert eth0() == ("", False)


@managers()
def test_changes_are_applied_in_place_or_rolled_back(start, manager):
    """Field fault: connected mode meets enhanced IPoIB. MTU 4092 is accepted, and reads back as 2044."""
    guest = start(manager)
    first = {"name": "ib0", "address": "10.8.0.2/16", "routes": [{"to": "10.20.0.0/16", "via": "10.8.0.1"}]}
    succeed(guest, "ib_ipoib", interfaces=[first], source_routing=True)
    guest.run("ip address add 10.8.0.99/16 dev ib0")
    before = snapshot(guest)

    too_large = [
        {"name": "ib0", "address": "10.7.0.2/16"},
        {"name": "ib1", "pkey": 1, "address": "10.1.0.2/24", "mtu": 4092},
    ]
    bond = {**BOND, "mode": "datagram", "mtu": 4092, "bond": {"members": ["ib1"]}}
    for interfaces in (too_large, [bond]):
        result = call(guest, "ib_ipoib", interfaces=interfaces)
        assert (
            result["failed"]
            and result["rolled_back"]
            and re.search("2044.* instead of .*4092|mode and MTU", result["msg"])
        ), result
        assert (files(guest), live(guest)["ib0"], routing(guest)) == (before[0], before[1]["ib0"], before[2])
        assert live(guest).keys() == before[1].keys() and live(guest)["ib1"][3:] == (None, [])
    assert succeed(guest, "ib_ipoib", interfaces=[first], source_routing=True)["changes"] == []

    flaps = guest.read("/sys/class/net/ib0/carrier_changes")
    second = {**first, "address": ["10.8.0.2/16", "fd00:8::2/64"], "routes": [{"to": "10.30.0.0/16"}]}
    succeed(guest, "ib_ipoib", interfaces=[second])
    assert live(guest)["ib0"][4] == ["10.8.0.2/16", "10.8.0.99/16", "fd00:8::2/64"]
    assert [line.split()[0] for line in routing(guest) if re.search(r"10\.[23]0\.|1100|ignore:1", line)] == [
        "10.30.0.0/16"
    ]
    assert guest.read("/sys/class/net/ib0/carrier_changes") == flaps

    guest.run("ip address del 10.8.0.99/16 dev ib0")
    succeed(guest, "ib_ipoib", interfaces=[BOND])
    assert live(guest)["ib0"] == (True, "connected", 65520, "bond0", [])
    assert "member of bond0" in refuse(guest, "ib_ipoib", interfaces=[first])
    smaller = {**BOND, "bond": {"members": ["ib1"], "miimon": 200}}
    succeed(guest, "ib_ipoib", interfaces=[smaller, first])
    assert {name: state[3:] for name, state in live(guest).items() if any(state[3:])} == {
        "bond0": (None, ["172.25.0.6/24"]),
        "ib0": (None, ["10.8.0.2/16"]),
        "ib1": ("bond0", []),
    }
    assert succeed(guest, "ib_ipoib", interfaces=[smaller, first])["changes"] == []


@full
@pytest.mark.parametrize("manager", ["networkmanager", "netplan+networkmanager"])
def test_a_bond_holds_when_ifenslaves_hook_runs_late(start, manager):
    guest = start(manager)
    succeed(guest, "ib_ipoib", interfaces=[{"name": "ib0", "address": "10.8.0.2/16"}])
    assert "ifenslave" in guest.run("ls /etc/network/if-post-down.d").stdout.split()
    guest.write("/etc/network/if-post-down.d/00-busy", "#!/bin/sh\nsleep 8\n", 0o755)

    succeed(guest, "ib_ipoib", interfaces=[BOND])

    eventually(guest, "! systemctl is-active --quiet NetworkManager-dispatcher")
    assert {name: state[3:] for name, state in live(guest).items()} == {
        "bond0": (None, ["172.25.0.6/24"]),
        "ib0": ("bond0", []),
        "ib1": ("bond0", []),
    }


@managers()
def test_without_a_subnet_manager_all_is_configured_and_waits(start, manager):
    guest = start(manager, ports=4)
    for port in ("ib0", "ib1", "ib2"):
        guest.set_link(port, "init")
    interfaces = [BOND, {"name": "ib2", "address": ["10.8.0.2/16", "fd00:8::2/64"]}, CHILD]

    result = succeed(guest, "ib_ipoib", interfaces=interfaces)

    assert [each["waiting"] for each in result["interfaces"]] == [True] * 3
    assert succeed(guest, "ib_ipoib", interfaces=interfaces)["changes"] == []
    for port in ("ib0", "ib1", "ib2"):
        guest.set_link(port, "active")
    guest.configure_peer("172.25.0.9/24", "10.8.0.9/16")
    guest.configure_peer("10.1.0.9/24", pkey=0x8001)
    for address in ("172.25.0.9", "10.8.0.9", "10.1.0.9"):
        reaches(guest, address)


@full
def test_networkd_is_not_reloaded_when_that_would_disturb_another_interface(start):
    guest = start("netplan")
    ib0, ib1 = {"name": "ib0", "address": "10.8.0.2/16"}, {"name": "ib1", "address": "10.9.0.2/24"}
    succeed(guest, "ib_ipoib", interfaces=[ib0])
    assert "configured" in guest.run("networkctl list ib0").stdout
    guest.run("ip address add 192.168.122.99/24 dev eth0; systemctl daemon-reload")  # which runs netplan's generator
    eth0 = watch_eth0(guest)

    succeed(guest, "ib_ipoib", interfaces=[ib0, ib1])
    moved = {**ib0, "address": "10.8.0.3/16"}
    assert "10-netplan-eth0.network" in refuse(guest, "ib_ipoib", interfaces=[moved])

    assert eth0() == ("", False)
    assert guest.addresses("ib1") == ["10.9.0.2/24"]
    succeed(guest, "ib_ipoib", interfaces=[moved], allow_disconnect=True)
    assert guest.addresses("ib0") == ["10.8.0.3/16"]


@full
def test_a_file_is_an_owner_exactly_if_netplan_and_networkd_give_it_the_port(start):
    guest = start("netplan")
    guest.run("ip link property add dev ib0 altname fabric0")
    address, other = (guest.read(f"/sys/class/net/{port}/address").strip() for port in ("ib0", "ib1"))
    # None may take eth0, which carries the session.
    facts = ["Type=infiniband", "Type=ether", "Kind=ipoib", "Driver=ib_ipoib", "Driver=mlx5_core", "Path=pci-*"]
    conditions = ["Name=fabric0", "Type=infiniband\nName=!ib* fabric*", *(f"Name=ib*\n{fact}" for fact in facts)]
    conditions += [f"MACAddress={address.upper()}", f"MACAddress={other}"]
    matches = ["name: 'ib*'", "name: 'wl*'", "driver: ib_ipoib", f"macaddress: '{address}'", f"macaddress: '{other}'"]
    cases = [("/run/systemd/network/01-site.network", f"[Match]\n{each}\n") for each in conditions]
    cases += [("/etc/netplan/20-site.yaml", f"network: {{ethernets: {{a-site: {{match: {{{m}}}}}}}}}") for m in matches]
    used, found = {}, {}

    for path, text in cases:
        guest.write(path, text, 0o600 if path.endswith("yaml") else 0o644)
        result = call(guest, "ib_ipoib", check=True, interfaces=[{"name": "ib0", "address": "10.8.0.2/16"}])
        found[text] = path in result.get("msg", "")
        guest.run("/usr/libexec/netplan/generate; networkctl reload; sleep 2")
        used[text] = "site.network" in guest.run("networkctl status --lines=0 ib0").stdout
        guest.run(f"rm -f {path} /run/systemd/network/*site*; networkctl reload")

    assert found == used
    assert set(used.values()) == {True, False}


@full
def test_a_partition_is_added_to_a_port_that_ifupdown_did_not_bring_up(start):
    guest = start("ifupdown")
    port = {"name": "ib0", "address": "10.8.0.2/16"}
    guest.run("ip address add 10.8.0.2/16 dev ib0")
    succeed(guest, "ib_ipoib", interfaces=[port])
    assert guest.run("ifquery --state ib0", check=False).returncode == 1

    succeed(guest, "ib_ipoib", interfaces=[port, {"name": "ib0", "pkey": "0x8001", "address": "10.1.0.2/24"}])

    assert guest.addresses("ib0.8001") == ["10.1.0.2/24"]


@full
def test_naming_another_back_end_moves_the_interface(start):
    guest = start("networkd")
    interfaces = [{"name": "ib0", "address": "10.8.0.2/16"}]
    succeed(guest, "ib_ipoib", interfaces=interfaces)

    succeed(guest, "ib_ipoib", interfaces=interfaces, backend="ifupdown")

    assert [path for path in files(guest).split() if "ib0" in path] == [
        "/etc/network/interfaces.d/ib0.cfg",
        "/var/lib/ibkit/ipoib/ib0",
    ]
    assert "unmanaged" in guest.run("networkctl list ib0").stdout
    assert guest.addresses("ib0") == ["10.8.0.2/16"]
    assert succeed(guest, "ib_ipoib", interfaces=interfaces)["changes"] == []


@pytest.fixture(scope="module")
def shared(start_shared_guest):
    guest = start_shared_guest(cards=[Card(ports=2)] * 2)
    install(guest, "ib_ipoib")
    return guest


@full
def test_what_cannot_be_bonded_is_refused(shared):
    """Field fault: a bond that only looks configured."""
    shared.run("ip link add bond7 type bond; ip address add 10.5.0.2/24 dev ib3")
    before = snapshot(shared)
    cases = {
        "active-backup mode only": {**BOND, "bond": {"members": ["ib0", "ib1"], "mode": "802.3ad"}},
        "'balance-rr'": {**BOND, "bond": {"members": ["ib0", "ib1"], "mode": "balance-rr"}},
        "cannot join one": {"name": "ib0", "address": "10.0.0.2/24", "bridge": "br0"},
        "no InfiniBand interface for eth0": {**BOND, "bond": {"members": ["ib0", "eth0"]}},
        "not a bond": {**BOND, "name": "eth0"},
        "not a member": {**BOND, "bond": {"members": ["ib0"], "primary": "ib1"}},
        "names ib0 again": {**BOND, "bond": {"members": ["ib0", {"device": "ibstub_0"}]}},
        "10.5.0.2/24": {**BOND, "bond": {"members": ["ib3"]}},
        "left alone": {"name": "bond7", "state": "absent"},
    }
    for expected, item in cases.items():
        assert expected in refuse(shared, "ib_ipoib", interfaces=[item], wait=0)
    assert snapshot(shared) == before
    shared.run("ip link delete bond7; ip address flush dev ib3")


@full
def test_ifcfg_files_have_the_documented_format(shared):
    """Nothing in Debian reads them. The keys are those of initscripts' sysconfig.txt and rdma-core's ifup-ib."""
    folder = "/etc/sysconfig/network-scripts"

    def sourced(name):
        output = shared.run(["env", "-i", "sh", "-aec", f". {folder}/ifcfg-{name}; env -u PWD"]).stdout
        values = dict(line.split("=", 1) for line in output.splitlines())
        assert [values.pop(key) for key in ("DEVICE", "NAME", "BOOTPROTO", "ONBOOT")] == [name, name, "none", "yes"]
        return " ".join(f"{key}={value}" for key, value in sorted(values.items()))

    succeed(shared, "ib_ipoib", backend="ifcfg", **EVERYTHING)

    assert sourced("ib0") == "CONNECTED_MODE=yes MASTER=bond0 MTU=65520 SLAVE=yes TYPE=InfiniBand"
    assert sourced("bond0") == (
        "AUTOCONNECT_SLAVES=yes BONDING_MASTER=yes"
        " BONDING_OPTS=mode=active-backup miimon=100 updelay=0 downdelay=0 use_carrier=1 primary=ib0"
        " IPADDR=172.25.0.6 IPV4_FAILURE_FATAL=yes IPV6INIT=no MTU=65520 PREFIX=24 TYPE=Bond"
    )
    assert sourced("ib2") == (
        "CONNECTED_MODE=no DNS1=10.8.0.53 IPADDR=10.8.0.2 IPADDR1=10.9.0.2 IPV4_FAILURE_FATAL=yes"
        " IPV6ADDR=fd00:8::2/64 IPV6INIT=yes IPV6_AUTOCONF=no PREFIX=16 PREFIX1=24 TYPE=InfiniBand"
    )
    assert sourced("ib2.8001") == (
        "CONNECTED_MODE=yes IPADDR=10.1.0.2 IPV4_FAILURE_FATAL=yes IPV6INIT=no MTU=60000"
        " PHYSDEV=ib2 PKEY=yes PKEY_ID=0x8001 PREFIX=24 TYPE=InfiniBand"
    )
    # Each line of the other files is the arguments of an ip command.
    for verb in ("del", "add"):
        for kind, command in (("route", "-4 route"), ("route6", "-6 route"), ("rule", "-4 rule"), ("rule6", "-6 rule")):
            shared.run(f"grep -v '^#' {folder}/{kind}-ib2 | xargs -L1 ip {command} {verb}")
    assert succeed(shared, "ib_ipoib", backend="ifcfg", **EVERYTHING)["changes"] == []
    succeed(shared, "ib_ipoib", state="absent", **EVERYTHING)
    assert shared.run(["ls", folder]).stdout == ""


@full
@pytest.mark.parametrize(
    ("example", "addresses"),
    [
        ("bond", {"bond0": ["172.25.0.6/24"]}),
        (
            "partitions",
            {"ib0": ["10.0.0.10/24"], "ib0.8001": ["10.1.0.10/24", "fd00:1::10/64"], "ib0.8002": ["10.2.0.10/24"]},
        ),
        ("rails", {"ib0": ["10.8.0.10/16"], "ib1": ["10.8.1.10/16"]}),
    ],
)
def test_the_examples_run(ansible, shared, example, addresses):
    path = CHECKOUT / "examples" / f"ipoib-{example}.yml"

    ansible.play(shared, path)

    assert {name: state[4] for name, state in live(shared).items() if state[4]} == addresses
    succeed(shared, "ib_ipoib", state="absent", interfaces=[{"name": name} for name in addresses])


@full
def test_a_renamed_port_and_its_partition_come_back_after_a_reboot(start_guest):
    """Field fault: there is no ib0. udev's names, and a port that is found by the end of its 20-byte address."""
    guest = start_guest()
    for old, new in (("ib0", "ibs1f0"), ("ib1", "ibs1f1")):
        guest.write(f"/etc/systemd/network/10-{new}.link", f"[Match]\nOriginalName={old}\n[Link]\nName={new}\n")
        guest.run(["ip", "link", "set", old, "name", new])
    guest.use_network_manager("networkd")
    guid = guest.read("/sys/class/net/ibs1f1/address").strip()[-23:]
    interfaces = [
        {"guid": guid, "address": "10.0.0.2/24", "mode": "connected"},
        {"pci_address": "0000:01:00.0", "pkey": 0x8002, "address": "10.2.0.2/24"},
    ]
    assert "ibs1f0 (ibstub_0 port 1)" in refuse(
        guest, "ib_ipoib", interfaces=[{**RAIL, "device": None, "name": "ib0"}], wait=0
    )

    result = succeed(guest, "ib_ipoib", interfaces=interfaces)
    guest.reboot()

    assert [each["name"] for each in result["interfaces"]] == ["ibs1f1", "ibs1f0.8002"]
    eventually(guest, "ip address | grep -q 10.2.0.2")
    assert succeed(guest, "ib_ipoib", interfaces=interfaces)["changes"] == []
