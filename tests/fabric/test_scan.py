"""Our scan beside the real infiniband-diags, on ibsim."""

import json
import re

import pytest

from lab.fabric import Wiring, fat_tree

RECORD = re.compile(r'(Switch|Ca)\s+(\d+) "(\S+)"\s+# "(.*)"(?:.* lid (\d+))?')
LINK = re.compile(r'\[(\d+)\](?:\((\w+)\))?\s+"(\S+)"\[(\d+)\].*#(?: lid (\d+))?.* (\d+x\w+)')


def facts(topology_file):
    """Each node, and each end of each cable, with its GUID, LID and rate."""
    found = []
    for line in topology_file.splitlines():
        if record := RECORD.match(line):
            kind, ports, node, description, lid = record.groups()
            found.append((node, kind, ports, description, int(lid or 0)))
        elif line.startswith("["):
            port, guid, peer, peer_port, lid, rate = LINK.match(line).groups()
            found.append((node, port, peer, peer_port, int(guid or "0", 16), int(lid or 0), rate))
    return sorted(found, key=str)


def scan(fabric, **options):
    """The result, and the facts of the topology that it wrote."""
    written = fabric.folder / "scanned"
    written.unlink(missing_ok=True)
    result = fabric.succeed("ib_fabric", topology_file=written, fail_on="never", **options)
    assert written.exists(), result
    return result, facts(written.read_text())


def assert_equals_ibnetdiscover(fabric, **options):
    result, ours = scan(fabric, **options)
    assert ours == facts(fabric.run("ibnetdiscover", "--outstanding_smps", 16, host=options.get("host")).stdout)
    return result


def snapshot(fabric, **options):
    fabric.succeed("ib_fabric", snapshot=fabric.folder / "snapshot.json", fail_on="never", **options)
    return json.loads((fabric.folder / "snapshot.json").read_text())


def perfquery(fabric, name, port):
    printed = fabric.run("perfquery", "--Guid", hex(fabric.wiring.devices[name].port_guid()), port).stdout
    return {counter: int(value) for counter, value in re.findall(r"^(\w+):\.+(\d+)$", printed, re.MULTILINE)}


@pytest.fixture
def managed(start_fabric):
    fabric = start_fabric(fat_tree(16, hosts_per_leaf=4))
    fabric.start_manager(sweep_interval=0)
    return fabric


@pytest.mark.parametrize(
    ("hosts", "radix", "switches", "links"), [(16, 8, 6, 32), (648, 36, 54, 1296), (2000, 40, 280, 6000)]
)
def test_equals_ibnetdiscover_on_a_fat_tree(start_fabric, hosts, radix, switches, links):
    fabric = start_fabric(fat_tree(hosts, radix))
    if hosts < 2000:  # OpenSM would take longer than all the rest
        fabric.sweep()
    summary = assert_equals_ibnetdiscover(fabric)["summary"]
    assert (summary["adapters"], summary["switches"], summary["links"]) == (hosts, switches, links)


def test_equals_ibnetdiscover_on_selene(start_fabric, sample):
    fabric = start_fabric(sample("ibnetdiscover/selene-compute-hdr.txt"))
    assert assert_equals_ibnetdiscover(fabric)["summary"]["switches"] == 666


def test_equals_ibnetdiscover_at_every_rate(start_fabric):
    wiring = fat_tree(16, hosts_per_leaf=4)
    rates = ["1xSDR", "2xHDR", "4xDDR", "4xQDR", "4xFDR10", "4xFDR", "4xEDR", "8xEDR", "12xQDR"]
    for number, rate in enumerate(rates, 1):
        wiring.set_rate((f"node{number:02}", 1), rate)
    assert set(assert_equals_ibnetdiscover(start_fabric(wiring))["summary"]["rates"]) == {*rates, "4xHDR"}


@pytest.mark.parametrize("host", ["node01", "dual", "leaf02"])
def test_equals_ibnetdiscover_with_loops_and_a_dual_port_adapter(start_fabric, host):
    wiring = fat_tree(8, hosts_per_leaf=4)
    wiring.add_adapter("dual", ports=2)
    wiring.connect(("dual", 1), ("leaf01", 10))
    wiring.connect(("dual", 2), ("leaf02", 10))
    wiring.connect(("leaf01", 11), ("leaf01", 12))
    wiring.connect(("leaf01", 13), ("leaf02", 13))
    fabric = start_fabric(wiring)
    fabric.sweep()
    assert assert_equals_ibnetdiscover(fabric, host=host)["summary"]["links"] == 20


def test_finds_hosts_cabled_back_to_back(start_fabric):
    wiring = Wiring()
    wiring.add_adapter("left")
    wiring.add_adapter("right")
    wiring.connect(("left", 1), ("right", 1))
    fabric = start_fabric(wiring)
    fabric.start_manager()
    assert assert_equals_ibnetdiscover(fabric, host="right")["verdict"] == "pass"


@pytest.mark.parametrize("where", ["at our own port", "at every hop"])
def test_topology_is_whole_when_two_percent_are_dropped(start_fabric, where):
    fabric = start_fabric(fat_tree(648, 36))
    whole = facts(fabric.run("ibnetdiscover").stdout)
    for name in fabric.wiring.devices if where == "at every hop" else ["node001"]:
        fabric.drop(name, 2)
    result, ours = scan(fabric)
    assert ours == whole
    assert "node_silent" not in json.dumps(result["findings"])


def test_goes_round_a_cable_that_drops_half(start_fabric):
    fabric = start_fabric(fat_tree(64, 16))
    whole = facts(fabric.run("ibnetdiscover").stdout)
    for port in (9, 10):  # all that leaf01 has to spine01
        fabric.drop(("leaf01", port), 50)
    result, ours = scan(fabric)
    lossy = {f"S-{fabric.wiring.devices[name].guid:016x}" for name in ("leaf01", "spine01")}
    assert all({fact[0], fact[2]} == lossy for fact in set(whole) ^ set(ours))
    assert "no answer to" not in json.dumps(result["findings"]), "the nodes behind it are not to blame"


def test_needs_no_subnet_manager_but_for_counters(start_fabric):
    fabric = start_fabric(fat_tree(16, hosts_per_leaf=4))
    result = assert_equals_ibnetdiscover(fabric)
    assert result["verdict"] == "fail" and result["managers"] == []
    assert any("counters" in sentence for sentence in result["not_checked"])


def test_reads_master_and_standby_as_sminfo_does(start_fabric):
    fabric = start_fabric(fat_tree(16, hosts_per_leaf=4))
    fabric.start_manager(host="node05", sm_priority=9)
    fabric.start_manager(host="node01", sm_priority=3, until="Entering STANDBY state")
    for options in ({}, {"managers_only": True}):
        master, standby = fabric.succeed("ib_fabric", **options)["managers"]
        assert (standby["name"], standby["priority"], standby["state"]) == ("node01 mlx5_0", 3, "standby")
        assert re.search(
            rf"guid {int(master['guid'], 16):#x},.* priority {master['priority']} ", fabric.run("sminfo").stdout
        )
        assert (master["name"], master["state"]) == ("node05 mlx5_0", "master")


def test_reads_the_partitions_that_opensm_set(start_fabric):
    fabric = start_fabric(fat_tree(16, hosts_per_leaf=4))
    member = fabric.wiring.devices["node07"].port_guid()
    rules = ["Default=0x7fff : ALL=full ;"] + [f"p{key}={key:#x} : {member:#x}=full ;" for key in range(1, 40)]
    (fabric.folder / "partitions").write_text("\n".join([*rules, "storage=0x100 : ALL_CAS ;", ""]))
    fabric.start_manager(partition_config_file=fabric.folder / "partitions")
    found = {
        int(str(entry["pkey"]), 0): (entry["full"], entry["limited"])
        for entry in fabric.succeed("ib_fabric")["partitions"]
    }
    assert found == {0x7FFF: (22, 0), 0x100: (0, 16)} | dict.fromkeys(range(1, 40), (1, 0))


@pytest.mark.parametrize(("copy", "original"), [("node09", "node02"), ("leaf03", "leaf02"), ("spine02", "spine01")])
def test_two_devices_with_one_guid_stay_two(start_fabric, tmp_path, copy, original):
    wiring = fat_tree(16, hosts_per_leaf=4)
    # With the same system GUID too, only the cables tell them apart.
    system_guids = [f"sysimgguid={wiring.devices[name].guid:#x}" for name in (copy, original)]
    (tmp_path / "net").write_text(wiring.net_file().replace(*system_guids))
    fabric = start_fabric(tmp_path / "net")
    fabric.set_guid(copy, wiring.devices[original].guid)
    result = fabric.succeed("ib_fabric", fail_on="never")
    assert (result["summary"]["switches"], result["summary"]["adapters"], result["summary"]["links"]) == (6, 16, 32)
    assert any(
        copy in finding["message"] and original in finding["message"] and "GUID" in finding["message"]
        for finding in result["findings"]
    )


def test_a_fabric_deeper_than_a_directed_route_is_no_pass(start_fabric):
    wiring = Wiring()
    end = (wiring.add_adapter("near").name, 1)
    for number in range(70):
        wiring.connect(end, (wiring.add_switch(f"hop{number}", ports=2).name, 1))
        end = (f"hop{number}", 2)
    result = start_fabric(wiring).call("ib_fabric")
    assert result["failed"] and result["summary"]["switches"] == 63
    assert any("63 hops" in finding["message"] for finding in result["findings"])


def test_a_scan_changes_nothing(managed):
    def state():
        counters = managed.run("ibqueryerrors", "--skip-sl", check=False).stdout
        return managed.console("Dump").split("\n", 1)[1], re.sub(r"\[Port(Xmit|Rcv)(Data|Pkts).*?\]", "", counters)

    managed.set_counter(("leaf02", 21), "SymbolErrorCounter", 77)
    before = state()
    assert "SymbolErrorCounter == 77" in before[1]
    assert not managed.succeed("ib_fabric", fail_on="never", sample_seconds=0.1)["changed"]
    managed.succeed("ib_fabric", fail_on="never", clear_counters=True, check=True)
    assert state() == before


COUNTERS = {
    "SymbolErrorCounter": "symbol_error",
    "LinkErrorRecoveryCounter": "link_error_recovery",
    "LinkDownedCounter": "link_downed",
    "PortRcvErrors": "port_rcv_errors",
    "PortRcvRemotePhysicalErrors": "port_rcv_remote_physical_errors",
    "PortRcvSwitchRelayErrors": "port_rcv_switch_relay_errors",
    "PortXmitDiscards": "port_xmit_discards",
    "PortXmitConstraintErrors": "port_xmit_constraint_errors",
    "PortRcvConstraintErrors": "port_rcv_constraint_errors",
    "LocalLinkIntegrityErrors": "local_link_integrity_errors",
    "ExcessiveBufferOverrunErrors": "excessive_buffer_overrun_errors",
    "VL15Dropped": "VL15_dropped",
    "PortXmitWait": "port_xmit_wait",
}


@pytest.mark.parametrize("end", [("leaf03", 22), ("node11", 1)])
def test_reads_and_clears_every_error_counter(managed, end):
    for value, counter in enumerate(COUNTERS, 1):
        managed.set_counter(end, counter, value)
    managed.set_counter(end, "PortXmitData", 1_000_000)
    node = next(node for node in snapshot(managed)["nodes"] if end[0] in node["description"])
    port = next(port for port in node["ports"] if port["number"] == end[1])
    assert {name: port["counters"][name] for name in COUNTERS.values()} == {
        name: value for value, name in enumerate(COUNTERS.values(), 1)
    }

    cleared = managed.succeed("ib_fabric", fail_on="never", clear_counters=True)
    assert cleared["changed"] and cleared["cleared_ports"] == 1
    left = perfquery(managed, *end)
    assert [left[counter] for counter in COUNTERS] == [0] * len(COUNTERS)
    assert left["PortXmitData"] >= 1_000_000, "monitoring relies on the traffic counters"
    assert not managed.succeed("ib_fabric", clear_counters=True)["changed"]


def test_scans_from_the_port_that_is_named(managed):
    guid = managed.wiring.devices["node06"].port_guid()
    for choice in ({"device": "ibsim0", "port": 1}, {"guid": f"{guid:#018x}"}):
        assert managed.succeed("ib_fabric", host="node06", **choice)["verdict"] == "pass"
    refused = managed.call("ib_fabric", host="node07", guid=f"{guid:#018x}")
    assert refused["failed"] and f"no port with GUID {guid:#018x}" in refused["msg"]


def test_says_that_its_own_port_is_down(managed):
    managed.pull("node06")
    refused = managed.call("ib_fabric", host="node06")
    assert refused["failed"] and "is down. Check its cable" in refused["msg"]
