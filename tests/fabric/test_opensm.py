"""ib_opensm on lab hosts: real packages, systemd and OpenSM, on ibsim."""

import dataclasses
import json

import pytest
from managing import QUICK_FAILOVER, eventually, group, guid_of, master, opensm, pids, pkeys, port_info
from running import call, install, refuse, succeed

from lab import BASE_URL, CONNECTX3, CardSpec, HostSpec

DEFAULT = {
    "pkey": 0x7FFF,
    "ipoib": True,
    "rate": 40,
    "mtu": 2048,
    "multicast_groups": ["ff12:401b::ffff:ffff", "ff12:601b::1:3"],
    "members": ["ALL", "ALL_SWITCHES"],
}
BROADCAST = "ff12:401b:ffff::ffff:ffff"
SECOND_CARD = CardSpec(pci_address="0000:81:00.0")
SECOND_FABRIC = dataclasses.replace(SECOND_CARD, subnet=1)


@pytest.fixture
def start(start_cluster):
    """Gives the fabric and the hosts. node01 is made of the fields."""

    def start(**fields):
        cluster = start_cluster(HostSpec("node01", **fields), HostSpec("node02"), fabric=True)
        return cluster.fabric, *cluster.hosts.values()

    return start


@pytest.fixture(scope="module")
def shared(start_shared_cluster):
    cluster = start_shared_cluster(HostSpec("node01"), HostSpec("node02"), fabric=True)
    return cluster.fabric, *cluster.hosts.values()


@pytest.fixture
def managed(shared):
    """node01 is master, with nothing but the defaults."""
    opensm(shared[1], partitions=[])
    return shared


def snapshot(host):
    return host.run("find /etc -type f -printf '%p %T@\\n' | sort").stdout, pids(host)


def verbs(result):
    return {change.split()[0] for change in result["changes"]} & {"start", "restart", "reload", "stop"}


@pytest.mark.full
def test_a_whole_opensm_conf_is_taken_as_opensm_writes_it(start):
    _, host, _ = start()
    opensm(host)
    host.run("opensm --config /dev/null --create-config /root/whole.conf")
    whole = dict(line.split(None, 1) for line in host.read("/root/whole.conf").splitlines() if line[:1].isalpha())
    assert whole["root_guid_file"] == "(null)"
    paths = [name for name, value in whole.items() if value.startswith("/")]

    for options in (whole, {**whole, **dict.fromkeys(paths, "(null)")}):
        opensm(host, options=options)
        assert not opensm(host, options=options)["changed"]
    assert "partition_config_file /etc/opensm/partitions.conf" in host.read("/etc/opensm/opensm.conf")
    opensm(host, options=whole, root_guids=[guid_of(host)], routing_engine=["updn"])
    assert "root_guid_file /etc/opensm/ibkit-root-guids.conf" in host.read("/etc/opensm/opensm.conf")


def test_a_fresh_host_becomes_master_on_its_infiniband_port_and_a_standby_takes_over(start):
    """Field fault: OpenSM picks an Ethernet port."""
    ethernet = CardSpec(ports=2, ethernet_ports=[1, 2], device_names=["irdma0", "irdma1"])
    mixed = dataclasses.replace(CONNECTX3, pci_address="0000:81:00.0", ports=2, ethernet_ports=[2])
    fabric, primary, standby = start(cards=[ethernet, mixed])
    guid = guid_of(primary, "mlx4_0")
    options = {"lmc": 1, "sm_priority": 15, "partition_config_file": "/etc/site/pkeys.conf", **QUICK_FAILOVER}
    partitions = [DEFAULT, {"pkey": "0x8001", "members": [guid_of(standby), f"{guid}=limited"]}]
    assert port_info(fabric, "node02", "LinkState") == "Initialize"
    assert "INIT" in primary.read("/sys/class/infiniband/mlx4_0/ports/1/state")

    before = snapshot(primary)
    preview = opensm(primary, options=options, partitions=partitions, check=True)
    assert preview["unknown"] and "install opensm" in preview["changes"] and snapshot(primary) == before

    result = opensm(primary, options=options, partitions=partitions)

    (instance,) = result["instances"]
    assert (result["layout"], instance["device"], instance["port"], instance["state"]) == (
        "debian",
        "mlx4_0",
        1,
        "master",
    )
    assert instance["master"] == {"guid": guid, "priority": 15, "description": "node01 mlx4_0", "ours": True}
    assert master(fabric) == (guid, 15) and "warnings" not in result
    assert primary.run("journalctl -t OpenSM | grep -c 'Entering DISCOVERING'").stdout == "1\n"
    assert "Default=0x7fff,ipoib,rate=7,mtu=4" in primary.read("/etc/site/pkeys.conf")
    assert group(fabric, BROADCAST) == group(fabric, "ff12:601b:ffff::1:3") == (7, 4)
    assert [pkeys(fabric, node) for node in ("node01", "node02", "leaf01")] == [{0xFFFF, 1}, {0xFFFF, 0x8001}, {0xFFFF}]
    assert port_info(fabric, "node02", "LMC") == "1"
    eventually(lambda: "ACTIVE" in standby.read("/sys/class/infiniband/mlx5_0/ports/1/state"))

    before = snapshot(primary)
    assert not opensm(primary, options=options, partitions=partitions)["changed"]
    assert snapshot(primary) == before

    second = opensm(standby, options={**options, "sm_priority": 14}, partitions=partitions, peers=[guid])
    assert second["instances"][0]["state"] == "standby"
    primary.run(["kill", "-KILL", *pids(primary)])
    eventually(lambda: master(fabric) == (guid_of(standby), 14) and group(fabric, BROADCAST) == (7, 4))
    assert pkeys(fabric, "node02") == {0xFFFF, 0x8001}

    assert verbs(opensm(primary, options=options, partitions=partitions)) == {"start"}
    assert master(fabric) == (guid, 15)


def test_reloads_where_that_is_enough_and_restarts_where_it_is_not(managed):
    fabric, host, _ = managed
    storage = {"pkey": 2, "ipoib": True, "members": ["ALL_CAS"]}
    wanted = {"partitions": []}

    def change(expected, **more):
        wanted.update(more)
        before = snapshot(host)
        preview = opensm(host, **wanted, check=True, diff=True)
        assert snapshot(host) == before
        result = opensm(host, **wanted, diff=True)
        assert (result["changes"], result["diff"]) == (preview["changes"], preview["diff"])
        assert verbs(result) == {expected} and (pids(host) == before[1]) == (expected == "reload")
        return result

    result = change("reload", priority=7, options={"subnet_timeout": 17, "sweep_on_trap": "yes"})
    assert "sm_priority 0\n" in result["diff"][0]["before"] and "sm_priority 7\n" in result["diff"][0]["after"]
    assert master(fabric) == (guid_of(host), 7)
    change("reload", partitions=[storage])
    assert pkeys(fabric, "node02") == {0xFFFF, 0x8002} and group(fabric, "ff12:401b:8002::ffff:ffff") == (3, 4)
    change("restart", partitions=[{**storage, "mtu": 1024}])
    assert group(fabric, "ff12:401b:8002::ffff:ffff") == (3, 3)
    change("reload", partitions=[])
    assert pkeys(fabric, "node02") == {0xFFFF}
    change("restart", options={})


def test_a_killed_run_leaves_its_restart_to_the_next(managed):
    fabric, host, _ = managed
    running = pids(host)
    script = '#!/bin/sh\n[ "$1" = daemon-reload ] && kill -KILL $PPID\nexec /usr/bin/systemctl "$@"\n'
    host.write("/tmp/fatal/systemctl", script, 0o755)
    arguments = json.dumps({"options": {"lmc": 2}})
    killed = host.run(f"PATH=/tmp/fatal:$PATH {install(host, 'ib_opensm')} -", input=arguments, check=False)
    assert not killed.stdout and "lmc 2\n" in host.read("/etc/opensm/opensm.conf") and pids(host) == running

    assert opensm(host, options={"lmc": 2})["changes"] == [f"restart opensm@{guid_of(host)}.service"]
    assert port_info(fabric, "node02", "LMC") == "2"


def test_bad_input_touches_nothing(managed):
    """Field fault: Partition MTU and rate are codes."""
    _, host, _ = managed
    before = snapshot(host)
    for options, said in [
        ({"partitions": [{**DEFAULT, "mtu": 9000}]}, "no MTU of 9000 bytes. Choose one of 256, 512, 1024, 2048, 4096"),
        ({"partitions": [{**DEFAULT, "rate": 7}]}, "no rate of 7 Gb/s. Choose one of 2.5, 5, 10"),
        ({"partitions": [{**DEFAULT, "rate": 800}]}, "3.3.23 knows no rate above 600"),
        ({"partitions": [{"pkey": 0x7FFF, "mtu": 4096}]}, "no members"),
        ({"partitions_conf": "Default=0x7fff: ALL=full\nx=2: ALL;\n"}, "partitions_conf, line 2"),
        ({"options": {"sweep_intervall": 3}}, "3.3.23 has no option sweep_intervall"),
        ({"options": {"lmc": 9}}, "lmc = 9"),
        ({"options": {"sweep_interval": "often"}}, "expected numeric input"),
        ({"options": {"qos": "maybe"}}, "must be true or false"),
        ({"options": {"log_prefix": "a\nlmc 3"}}, "must be one line"),
        ({"options": {"sm_priority": 3}, "priority": 4}, "Keep one of the two"),
        ({"routing_engine": "ar_updn"}, "no routing engine 'ar_updn'. It has updn"),
        ({"guid": "mlx5_7"}, "Ports of this host: mlx5_0:1 (infiniband"),
    ]:
        assert said in refuse(host, "ib_opensm", **options)
    assert snapshot(host) == before


def test_says_what_the_distributions_opensm_cannot_do(managed):
    """Field fault: The distribution's OpenSM is not NVIDIA's."""
    _, host, _ = managed
    assert "Only NVIDIA's OpenSM supports virtualization" in refuse(host, "ib_opensm", options={"virt_enabled": 2})
    host.change_card("0000:41:00.0", speed="NDR")
    try:
        result = opensm(host, hosts_have_vfs=True)
    finally:
        host.change_card("0000:41:00.0", speed="HDR")
    assert not result["changed"]
    assert "Hosts have VFs, but OpenSM 3.3.23" in result["warnings"][0] and "runs at NDR" in result["warnings"][1]


def test_keys_stay_secret(managed):
    _, host, _ = managed
    host.run("journalctl --rotate --vacuum-time=1s")
    results = [
        opensm(host, options={"m_key": "0x5ec2e7001", "sa_key": 0x5EC2E7002}, diff=True),
        opensm(host, options={"m_key": "0x5ec2e7003", "sa_key": 0x5EC2E7002}, diff=True),
        call(host, "ib_opensm", options={"m_key": "5ec2e7004"}),
        call(host, "ib_opensm", options="m_key=0x5ec2e7005"),
    ]
    assert verbs(results[1]) == {"reload"} and results[2]["failed"] and results[3]["failed"]
    assert "m_key 0x5ec2e7003\n" in host.read("/etc/opensm/opensm.conf")
    assert host.run("stat -c %a /etc/opensm/opensm.conf").stdout == "600\n"
    # ibsim's ports keep no M_Key, so here the file has zeros where real ports' keys would be.
    reading = "cat /var/cache/opensm/guid2mkey"
    assert host.run(reading).stdout and "denied" in host.run(reading, user="operator1", check=False).stderr
    assert host.run("grep -rls 5ec2e7 /etc /var", user="operator1", check=False).stdout == ""
    shown = json.dumps(results) + host.run("journalctl --sync; journalctl; cat /var/log/opensm*.log; ps axww").stdout
    assert "5ec2e7" not in shown and str(0x5EC2E7002) not in shown


def test_reports_the_routing_engine_and_a_fall_back(managed):
    fabric, host, other = managed
    spines = [line.split()[2] for line in fabric.run("ibswitches").splitlines() if "spine" in line]

    def status():
        result = opensm(host, state="status")
        assert not result["changed"]
        return [(each["guid"], each["state"], each["routing_engine"]) for each in result["instances"]]

    eventually(lambda: status() == [(guid_of(host), "master", "minhop")])
    assert opensm(other, state="status")["instances"] == [] and not other.exists("/usr/sbin/opensm")

    routed = opensm(host, routing_engine="updn", root_guids=spines)
    assert routed["instances"][0]["routing_engine"] == "updn" and "warnings" not in routed
    assert status() == [(guid_of(host), "master", "updn")]

    for _ in range(2):
        failed = opensm(host, routing_engine="updn", root_guids=["0x1c34da03000000ff"])
        assert failed["instances"][0]["routing_engine"] == "minhop"
        assert "updn could not route" in failed["warnings"][0] and "fell back to minhop" in failed["warnings"][0]
    assert status() == [(guid_of(host), "master", "minhop")]


def test_the_users_own_partitions_are_applied_and_then_kept(managed):
    fabric, host, _ = managed
    text = "# ours\nDefault=0x7fff, ipoib : ALL, SELF=full;\nlab=0x0123 : ALL_CAS=full;\n"
    assert verbs(opensm(host, partitions_conf=text)) == {"reload"}
    assert host.read("/etc/opensm/partitions.conf") == text and pkeys(fabric, "node02") == {0x7FFF, 0x8123}
    assert not opensm(host)["changed"]

    opensm(host, options={"partition_config_file": "/etc/elsewhere.conf"})
    assert pkeys(fabric, "node02") == {0x7FFF, 0x8123}

    host.write("/etc/elsewhere.conf", text.replace(";", "", 1))
    assert "/etc/elsewhere.conf, line 3" in refuse(
        host, "ib_opensm", options={"partition_config_file": "/etc/elsewhere.conf"}
    )


def test_leaves_a_switchs_manager_alone(start):
    """Field fault: The new OpenSM runs but is not in charge."""
    fabric, host, _ = start()
    fabric.start_manager("spine02", sm_priority=5)
    switch = master(fabric)
    opensm(host, state="installed")
    assert not pids(host)

    refused = refuse(host, "ib_opensm", priority=15, peers=[])
    assert f"managed by 'MF0;spine02:MQM8700/U1' ({switch[0]}, priority 5)" in refused and not pids(host)

    assert "allow_takeover" in refuse(host, "ib_opensm", priority=1, options={"sm_key": 7})

    behind = call(host, "ib_opensm", priority=1, peers=[])
    assert behind["failed"] and "is only a standby" in behind["msg"] and "none of yours" in behind["msg"]
    assert behind["instances"][0]["master"]["guid"] == switch[0] and master(fabric) == switch

    assert opensm(host, priority=15, peers=[], allow_takeover=True)["instances"][0]["state"] == "master"
    assert master(fabric) == (guid_of(host), 15)


@pytest.mark.full
@pytest.mark.parametrize(
    ("image", "layout"), [("debian", "debian"), ("rhel", "rhel"), ("debian", "nvidia"), ("rhel", "nvidia")]
)
def test_each_layout_runs_one_fabric_or_two_and_survives_a_reboot(start, image, layout):
    fabric, host, _ = start(image=image, cards=[CardSpec(), SECOND_FABRIC])
    first, second = guid_of(host), guid_of(host, "mlx5_1")
    if layout == "nvidia":
        folder = "debian12.5" if image == "debian" else "rhel9.4"
        url = f"{BASE_URL}/repo/mlnx_ofed/latest"
        succeed(host, "ib_repo", url=f"{url}/{folder}/x86_64", gpg_keys=[f"{url}/RPM-GPG-KEY-Mellanox"])
    opensm(host, state="installed")
    assert not pids(host) and master(fabric) is None
    if layout == "rhel":
        host.write("/etc/sysconfig/opensm", "PRIORITY=3\n")

    assert opensm(host, guid=first, priority=9)["layout"] == layout
    assert master(fabric) == (first, 9) and master(fabric, "spine03") is None
    running = pids(host)
    wanted = {"priority": 10, "partitions": [{"pkey": 5, "members": ["ALL"]}]}
    opensm(host, guid=first, priority=10)
    assert pids(host) == running and master(fabric) == (first, 10)

    both = opensm(host, **wanted)
    assert [each["state"] for each in both["instances"]] == ["master", "master"]
    assert set(running) < set(pids(host)) and not opensm(host, **wanted)["changed"]
    prefixes = [port_info(fabric, switch, "GidPrefix") for switch in ("spine01", "spine03")]
    assert prefixes == ["0xfe80000000000000", "0xfe80000000000001"]
    assert pkeys(fabric, "spine01") == pkeys(fabric, "spine03") == {0xFFFF, 0x8005}

    host.reboot()
    eventually(lambda: (master(fabric), master(fabric, "spine03")) == ((first, 10), (second, 10)))
    assert len(pids(host)) == 2 and not opensm(host, **wanted)["changed"]
    assert verbs(opensm(host, guid=[first, second], **wanted)) == set()

    opensm(host, guid=first, **wanted)
    assert len(pids(host)) == 1 and master(fabric, "spine03") is None
    assert opensm(host, state="stopped")["changed"] and not opensm(host, state="stopped")["changed"]
    host.reboot()
    assert not pids(host)


@pytest.mark.full
def test_a_further_fabric_survives_a_pulled_cable_and_a_restart_moves_the_first_to_its_unit(start):
    fabric, host, _ = start(image="rhel", cards=[CardSpec(), SECOND_FABRIC])
    opensm(host, guid="mlx5_0")
    opensm(host)
    fabric.pull(("node01-2", 1))
    eventually(lambda: "DOWN" in host.read("/sys/class/infiniband/mlx5_1/ports/1/state"))

    result = opensm(host, options={"lmc": 1})

    assert "waits for that port's link" in result["warnings"][0] and port_info(fabric, "node02", "LMC") == "1"
    assert sorted(each["unit"] for each in opensm(host, state="status")["instances"]) == [
        f"ibkit-opensm-{guid_of(host, device)}.service" for device in ("mlx5_0", "mlx5_1")
    ]
    assert not opensm(host, options={"lmc": 1})["changed"]


@pytest.mark.full
def test_a_standby_that_the_master_overlooks_is_restarted_once(start):
    fabric, host, _ = start()
    fabric.start_manager("spine02", sm_priority=5, sweep_on_trap="FALSE", sweep_interval=0)
    opensm(host, priority=1, timeout=0, verify="report")
    eventually(lambda: "state 2" in fabric.run("sh", "-c", "sminfo --Direct 0 || true", host="node01"))

    result = opensm(host, priority=15, allow_takeover=True, timeout=40, verify="report")

    assert sum("which the master has overlooked" in change for change in result["changes"]) == 1


@pytest.mark.full
def test_adopts_debians_manager_on_every_port_without_orphaning_a_fabric(start):
    fabric, host, _ = start(
        cards=[CardSpec(), SECOND_CARD, dataclasses.replace(SECOND_FABRIC, pci_address="0000:c1:00.0")]
    )
    own = "sweep_interval 5\npartition_config_file /etc/site.conf\n"
    host.write("/etc/opensm/opensm.conf", own)
    host.write("/etc/site.conf", "Default=0x7fff : ALL=limited;\n")
    host.write("/etc/opensm/partitions.conf", "Stale=0x7fff : ALL=full;\n")
    host.run("apt-get update && apt-get install --yes opensm")
    eventually(lambda: len(pids(host)) == 3 and master(fabric) and master(fabric, "spine03"))

    assert "whose sweep_interval would be lost" in call(host, "ib_opensm")["msg"]
    kept = {"options": {"sweep_interval": 5}}
    assert "also serves another fabric, at mlx5_2" in call(host, "ib_opensm", guid="mlx5_0", **kept)["msg"]
    assert "are on the same fabric" in call(host, "ib_opensm", guid=["mlx5_0", "mlx5_1"], **kept)["msg"]
    assert len(pids(host)) == 3

    adopted = [(each["device"], each["subnet_prefix"]) for each in opensm(host, **kept)["instances"]]
    assert adopted == [("mlx5_0", "0xfe80000000000000"), ("mlx5_2", "0xfe80000000000000")]
    assert len(pids(host)) == 2 and host.read("/etc/opensm/opensm.conf.before-ibkit") == own
    assert host.read("/etc/opensm/partitions.conf") == host.read("/etc/site.conf")


@pytest.mark.full
def test_a_port_without_a_link_or_with_a_manager_started_by_hand_is_refused(start):
    fabric, host, other = start()
    fabric.pull(("node01", 1))
    eventually(lambda: "DOWN" in host.read("/sys/class/infiniband/mlx5_0/ports/1/state"))
    assert "No InfiniBand port has a link" in refuse(host, "ib_opensm")

    opensm(other, state="installed")
    other.run("systemd-run --unit by-hand opensm")
    eventually(lambda: master(fabric))
    assert "that OpenSM's service has not started" in call(other, "ib_opensm")["msg"]
