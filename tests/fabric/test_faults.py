"""ib_fabric's checks, on faults that are planted in ibsim under a real OpenSM."""

import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.fabric import fat_tree

# The manager brings the fabric up once, and mends nothing that is planted afterwards.
PASSIVE = {"sweep_interval": 0, "sweep_on_trap": "FALSE"}


def checks(result):
    return [finding["check"] for finding in result["findings"]]


def ends_of(finding):
    ends = [*finding["ends"], *(end["belongs"] for end in finding["ends"] if "belongs" in end)]
    return {(end["node"].split()[0], end["port"]) for end in ends}


def small_tree():
    """leaf01..04 with four hosts each, and ports 21, 22 to spine01 and 23, 24 to spine02."""
    return fat_tree(16, hosts_per_leaf=4)


@pytest.fixture
def plan(tmp_path):
    path = tmp_path / "plan.csv"
    path.write_text(small_tree().cable_list())
    return path


@pytest.fixture
def fabric(start_fabric):
    running = start_fabric(small_tree())
    running.start_manager(**PASSIVE)
    return running


@pytest.fixture
def meanwhile():
    with ThreadPoolExecutor() as pool:
        yield pool


class Saboteur:
    """Plants each fault on cables of its own, and notes the check and the cable ends that must be reported."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.wiring = fat_tree(240, hosts_per_leaf=12)
        self.plan = self.wiring.cable_list()
        self.planted = []
        self.dead_leaf = self.random.choice([name for name in self.wiring.devices if name.startswith("leaf")][1:])
        cables = [cable for cable in self.wiring.cables() if not {self.dead_leaf, "node001"} & set(dict(cable))]
        self.random.shuffle(cables)
        self.hosts = [cable for cable in cables if cable[0][0].startswith("node")]
        self.uplinks = [cable for cable in cables if cable[0][0].startswith("leaf")]

    def any_cable(self):
        return self.random.choice([self.hosts, self.uplinks]).pop()

    def expect(self, check, *ends):
        self.planted.append((check, set(ends)))

    def spare_port(self, leaf):
        device = self.wiring.devices[leaf]
        port = self.random.choice([number for number in range(13, 21) if number not in device.peers])
        device.peers[port] = None
        return leaf, port

    def in_the_wiring(self):
        for rate in ("1xHDR", "2xHDR", "4xEDR", "4xFDR", "4xFDR10", "4xQDR", "4xDDR", "4xSDR", "1xSDR") * 2:
            cable = self.any_cable()
            self.wiring.set_rate(cable[0], rate)
            self.expect("link_degraded", *cable)
        for _ in range(3):
            (one, at), (other, other_at) = self.hosts.pop(), self.hosts.pop()
            self.wiring.devices[one[0]].description = self.wiring.devices[other[0]].description
            self.expect("duplicate_description", (other[0], None), at, other_at)
        for number in range(4):
            end = self.spare_port(self.hosts[number][1][0])
            del self.wiring.devices[end[0]].peers[end[1]]
            self.wiring.connect((self.wiring.add_adapter(f"stranger{number}").name, 1), end)
            self.expect("node_extra", end, (f"stranger{number}", 1))

    def at_the_racks(self, fabric):
        fabric.pull(self.dead_leaf)
        self.expect("node_missing", (self.dead_leaf, None))
        for check, cables in [("link_missing", self.uplinks), ("node_missing", self.hosts)] * 10:
            cable = cables.pop()
            fabric.pull(cable[0])
            self.expect(check, *cable)
        for cables in [self.hosts, self.uplinks] * 6:
            (a, b), (c, d) = cables.pop(), cables.pop()
            fabric.pull(a)
            fabric.pull(c)
            fabric.link(a, d)
            fabric.link(c, b)
            self.expect("link_swapped", a, b, c, d)
        for _ in range(6):
            host, planned = self.hosts.pop()
            wrong = self.spare_port(planned[0])
            fabric.pull(host)
            fabric.link(host, wrong)
            self.expect("link_miswired", host, planned, wrong)
        for _ in range(4):
            one, other = (self.spare_port(self.random.choice(self.hosts)[1][0]) for _ in range(2))
            fabric.link(one, other)
            self.expect("link_extra", one, other)

    def long_ago(self, fabric):
        for check, counter, value in [
            ("counter_total", "SymbolErrorCounter", 4000),
            ("counter_total", "PortRcvErrors", 500),
            ("counter_saturated", "LinkDownedCounter", 255),
            ("counter_saturated", "SymbolErrorCounter", 65535),
        ] * 3:
            cable = self.any_cable()
            fabric.set_counter(self.random.choice(cable), counter, value)
            self.expect(check, *cable)

    def in_service(self, fabric, lids):
        for counter, value in [
            ("SymbolErrorCounter", 412),
            ("LinkDownedCounter", 3),
            ("LinkErrorRecoveryCounter", 200),
            ("LocalLinkIntegrityErrors", 2),
            ("ExcessiveBufferOverrunErrors", 1),
            ("PortRcvErrors", 30000),
            ("PortXmitDiscards", 60000),
        ] * 3:
            cable = self.any_cable()
            fabric.set_counter(self.random.choice(cable), counter, value)
            self.expect("counter_growth", *cable)
        for _ in range(6):
            cable = self.hosts.pop()
            fabric.pull(cable[0])
            fabric.link(*cable)
            self.expect("link_not_active", *cable)
        for _ in range(4):
            cable = self.hosts.pop()
            fabric.drop(cable[0], 100)
            self.expect("node_silent", *cable)
        for _ in range(3):
            (one, at), (other, other_at) = self.hosts.pop(), self.hosts.pop()
            fabric.set_lid(one, lids[other[0]])
            self.expect("duplicate_lid", (one[0], None), at, (other[0], None), other_at)

    def at_the_factory(self, fabric):
        """OpenSM gives up on a duplicate GUID, so links in Init are then put down to that."""
        self.planted = [fault for fault in self.planted if fault[0] != "link_not_active"]
        for _ in range(3):
            (one, at), (other, other_at) = self.hosts.pop(), self.hosts.pop()
            fabric.set_guid(one[0], self.wiring.devices[other[0]].guid)
            self.expect("duplicate_guid", (one[0], None), at, (other[0], None), other_at)

    def assert_found_in(self, result):
        found = Counter((finding["check"], frozenset(ends_of(finding))) for finding in result["findings"])
        planted = Counter((check, frozenset(ends)) for check, ends in self.planted)
        assert (found - planted, planted - found) == (Counter(), Counter())
        for finding in result["findings"]:
            assert all(node in finding["message"] for node, _ in ends_of(finding)), finding


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 9))])
def test_each_planted_fault_is_one_finding_at_its_cable(start_fabric, tmp_path, seed):
    saboteur = Saboteur(seed)
    plan, before = tmp_path / "plan.csv", tmp_path / "before.json"
    plan.write_text(saboteur.plan)
    saboteur.in_the_wiring()
    fabric = start_fabric(saboteur.wiring)
    saboteur.at_the_racks(fabric)
    fabric.start_manager(**PASSIVE)
    saboteur.long_ago(fabric)
    fabric.succeed("ib_fabric", snapshot=before, fail_on="never", cable_details="never")
    nodes = json.loads(before.read_text())["nodes"]
    saboteur.in_service(fabric, {node["description"].split()[0]: node["ports"][0]["lid"] for node in nodes})
    options = {"expected": plan, "since": before, "cable_details": "never", "retries": 2, "reply_timeout_ms": 200}

    assert len(saboteur.planted) >= 100
    saboteur.assert_found_in(fabric.call("ib_fabric", **options))
    saboteur.at_the_factory(fabric)
    saboteur.assert_found_in(fabric.call("ib_fabric", **options))


@pytest.mark.parametrize(
    ("hosts", "rate"), [(16, "4xHDR"), (16, "4xEDR"), (50, "4xQDR"), pytest.param(900, "4xHDR", marks=pytest.mark.full)]
)
def test_a_clean_fabric_gives_no_finding(start_fabric, tmp_path, hosts, rate):
    wiring = fat_tree(hosts, rate=rate)
    plan, snapshot = tmp_path / "plan.csv", tmp_path / "fabric.json"
    plan.write_text(wiring.cable_list())
    fabric = start_fabric(wiring)
    fabric.start_manager(scatter_ports=8)  # or each spine of three tiers uses only one of its uplinks

    for options in ({"snapshot": snapshot}, {"expected": plan, "since": snapshot, "sample_seconds": 0.1}):
        result = fabric.succeed("ib_fabric", fail_on="warning", **options)
        assert (result["verdict"], result["findings"], result["changed"]) == ("pass", [], False)
    assert result["summary"]["links"] == len(wiring.cables())
    assert not [gap for gap in result["not_checked"] if "counters" in gap]


def test_a_swap_says_which_two_plugs_to_exchange(fabric, plan):
    fabric.pull(("leaf02", 1))
    fabric.pull(("leaf02", 3))
    fabric.link(("leaf02", 1), ("node07", 1))
    fabric.link(("leaf02", 3), ("node05", 1))

    result = fabric.call("ib_fabric", expected=plan)

    assert checks(result) == ["link_swapped"]
    assert "Exchange the plugs in leaf02 port 1 and leaf02 port 3." in result["msg"]


@pytest.mark.parametrize(("how", "check"), [("off", "node_missing"), ("hung", "node_silent")])
@pytest.mark.parametrize("switch", ["leaf03", "spine01"])
def test_a_dead_switch_is_one_finding(fabric, plan, how, check, switch):
    fabric.pull(switch) if how == "off" else fabric.drop(switch, 100)
    quick = {"retries": 1, "reply_timeout_ms": 200}

    result = fabric.call("ib_fabric", expected=plan, **quick)

    assert checks(result) == [check]
    assert result["findings"][0]["message"].startswith(switch)
    assert ("cuts off 4 adapters (node09, node10" in result["msg"]) == (switch == "leaf03")
    if how == "hung":
        assert checks(fabric.call("ib_fabric", **quick)) == ["node_silent"]


def test_without_a_plan_a_pulled_uplink_shows_as_uneven(start_fabric):
    fabric = start_fabric(small_tree())
    fabric.pull(("leaf02", 23))
    fabric.start_manager()

    result = fabric.succeed("ib_fabric")

    assert (result["verdict"], checks(result)) == ("warn", ["uplinks_uneven"])
    assert ends_of(result["findings"][0]) == {("leaf02", 23)}
    assert fabric.call("ib_fabric", fail_on="warning")["failed"]


def test_a_fabric_without_a_master_is_one_finding(start_fabric, plan):
    result = start_fabric(small_tree()).call("ib_fabric", expected=plan)

    assert (checks(result), result["master"], result["managers"]) == (["no_master"], None, [])
    assert "32 links cannot leave Init" in result["msg"]
    assert any(gap.startswith("Error counters on 64 ports") for gap in result["not_checked"])


def test_a_master_that_is_not_ours_fails(start_fabric):
    """Field fault: The new OpenSM runs but is not in charge."""
    fabric = start_fabric(small_tree())
    fabric.start_manager(host="spine01", sm_priority=14)
    fabric.start_manager(host="node02", sm_priority=3, until="Entering STANDBY state")
    ours, theirs = (f"{fabric.wiring.devices[name].port_guid():#018x}" for name in ("node02", "spine01"))

    result = fabric.call("ib_fabric", managers=[ours], managers_only=True)

    assert result["failed"] and checks(result) == ["master_unexpected"]
    assert result["master"] == {"guid": theirs, "priority": 14, "state": "master", "name": "spine01"}
    assert result["managers"][1] == {"guid": ours, "priority": 3, "state": "standby", "name": "node02 mlx5_0"}
    assert checks(fabric.succeed("ib_fabric", managers=[ours, int(theirs, 16)])) == []
    absent = fabric.wiring.devices["node09"].port_guid()
    assert checks(fabric.succeed("ib_fabric", managers=[theirs, absent])) == ["manager_missing", "manager_unexpected"]


def test_waits_for_a_master(start_fabric, meanwhile):
    fabric = start_fabric(small_tree())
    assert checks(fabric.call("ib_fabric", managers_only=True, wait_for_master=1)) == ["no_master"]
    waiting = meanwhile.submit(fabric.call, "ib_fabric", host="node02", wait_for_master=60)
    time.sleep(0.5)
    assert not waiting.done()

    fabric.start_manager()

    assert (waiting.result()["master"]["name"], checks(waiting.result())) == ("node01 mlx5_0", [])


def test_a_counter_at_its_ceiling_is_saturated_until_it_is_cleared(fabric, tmp_path):
    """Field fault: A counter is stuck at its ceiling."""
    for counter, value in {
        "LinkDownedCounter": 255,
        "PortXmitDiscards": 65535,
        "ExcessiveBufferOverrunErrors": 15,
    }.items():
        fabric.set_counter(("leaf02", 21), counter, value)
    snapshot = tmp_path / "fabric.json"
    options = {"sample_seconds": 0.1, "snapshot": snapshot, "since": snapshot, "cable_details": "never"}

    predicted = fabric.succeed("ib_fabric", clear_counters=True, check=True, diff=True, **options)
    assert not snapshot.exists() and predicted["diff"][0]["before"] == "leaf02 port 21\n"
    result = fabric.succeed("ib_fabric", clear_counters=True, **options)

    for run in (predicted, result):
        assert (run["verdict"], checks(run)) == ("warn", ["counter_saturated"])
        assert (run["changed"], run["cleared_ports"], run["written"]) == (True, 1, [str(snapshot)])
    message = result["findings"][0]["message"]
    assert message.count("is saturated at") == 3 and "clear_counters" in message
    # Errors after the reset count from zero, not from the value before it.
    fabric.set_counter(("leaf02", 21), "LinkDownedCounter", 2)
    assert "grew by 2" in fabric.call("ib_fabric", clear_counters=True, **options)["msg"]
    again = fabric.succeed("ib_fabric", clear_counters=True, **options)
    assert (again["verdict"], again["changed"]) == ("pass", False)


def test_errors_between_two_samples_are_growth(fabric, meanwhile):
    sampling = meanwhile.submit(fabric.call, "ib_fabric", sample_seconds=1, cable_details="never")
    for value in range(200, 60000, 200):
        fabric.set_counter(("node06", 1), "SymbolErrorCounter", value)
        if sampling.done():
            break
        time.sleep(0.05)

    [finding] = sampling.result()["findings"]

    assert finding["message"].startswith("leaf02 port 2 <-> node06 mlx5_0: symbol_error of node06 mlx5_0 grew by")


def test_limits_are_options(fabric, tmp_path):
    snapshot = tmp_path / "fabric.json"
    fabric.succeed("ib_fabric", snapshot=snapshot)
    fabric.set_counter(("leaf01", 22), "LinkDownedCounter", 2)
    fabric.set_counter(("leaf03", 2), "PortXmitWait", 5000)
    limits = [{"counter": "link_downed", "growth": 2}, {"counter": "port_xmit_wait", "total": 1000}]

    default = fabric.call("ib_fabric", since=snapshot, cable_details="never")
    own = fabric.call("ib_fabric", since=snapshot, cable_details="never", counter_limits=limits)

    assert (checks(default), checks(own)) == (["counter_growth"], ["counter_total"])
    assert [limit["growth"] for limit in own["limits"] if limit["counter"] == "link_downed"] == [2]


def test_known_faults_and_hosts_in_maintenance_are_acknowledged(start_fabric, plan, tmp_path):
    wiring = small_tree()
    wiring.set_rate(("leaf01", 21), "1xHDR")
    fabric = start_fabric(wiring)
    fabric.pull("node07")
    fabric.start_manager()
    known = [{"node": "spine01", "port": 1, "reason": "ticket 7"}, {"node": "leaf04", "check": "link_missing"}]

    result = fabric.succeed("ib_fabric", expected=plan, acknowledged=known, maintenance=["node07.example.org"])

    assert (result["verdict"], result["acknowledged_count"]) == ("pass", 2)
    assert {one["check"]: one["reason"] for one in result["acknowledged"]} == {
        "node_missing": "in maintenance",
        "link_degraded": "ticket 7",
    }
    assert result["warnings"] == ["acknowledged[1] covers no finding. Remove it if the fault is mended."]

    for typed in ("node[07,98]; node99", ["node06 node07", "node[98-99]"]):
        result = fabric.succeed("ib_fabric", expected=plan, acknowledged=known, maintenance=typed)
        assert (result["verdict"], result["unmatched_maintenance"]) == ("pass", ["node98", "node99"])
    result = fabric.succeed("ib_fabric", managers_only=True, maintenance="node[06-07],leaf01")
    assert result["unmatched_maintenance"] == ["node07"]
    assert list(result["maintenance_guids"]) == ["node06"]

    names = tmp_path / "names"
    names.write_text(f'{result["maintenance_guids"]["node06"][0]} "rack7-u12"\n')
    mapped = fabric.succeed("ib_fabric", managers_only=True, node_name_map=str(names), maintenance="RACK7-u12")
    assert mapped["maintenance_guids"] == {"RACK7-u12": result["maintenance_guids"]["node06"]}


def test_a_scan_that_could_not_finish_is_never_a_pass_nor_a_plan(fabric, plan, tmp_path):
    fabric.drop(("leaf01", 1), 100)
    written = {"snapshot": tmp_path / "fabric.json", "cable_list": tmp_path / "cables.csv"}
    excuses = {"acknowledged": [{"check": "scan_unfinished"}], "maintenance": ["leaf01", "node01"]}

    result = fabric.call("ib_fabric", expected=plan, retries=0, reply_timeout_ms=100, **written, **excuses)

    assert (result["verdict"], checks(result)) == ("fail", ["scan_unfinished"])
    assert not written["cable_list"].exists()
    assert fabric.call("ib_fabric", source=written["snapshot"])["verdict"] == "fail"
    assert "could not finish" in fabric.call("ib_fabric", source=plan, expected=written["snapshot"])["msg"]


def test_the_route_has_the_health_of_each_hop(start_fabric):
    wiring = small_tree()
    wiring.set_rate(("node14", 1), "2xHDR")
    fabric = start_fabric(wiring)
    fabric.start_manager(**PASSIVE)
    options = {"route": {"from": "node02", "to": "node14 mlx5_0"}, "cable_details": "never", "retries": 1}

    route = fabric.call("ib_fabric", **options)["route"]

    assert route["arrives"] and [hop["health"] for hop in route["hops"]] == ["ok", "ok", "ok", "error"]
    assert (route["hops"][3]["link"], route["hops"][3]["rate"]) == ("leaf04 port 2 -> node14 mlx5_0", "2xHDR")
    uplink = route["hops"][1]["link"].split(" -> ")[0]
    fabric.pull(("leaf01", int(uplink.split()[-1])))
    broken = fabric.call("ib_fabric", **options)
    assert not broken["route"]["arrives"]
    assert f"ends at {uplink}" in broken["findings"][checks(broken).index("route_broken")]["message"]
    assert "no node on the fabric" in fabric.call("ib_fabric", route={"from": "node02", "to": "nobody"})["msg"]


def test_what_the_real_mstlink_cannot_read_is_not_checked(fabric):
    """It takes our arguments and sends its query, which no device of ibsim answers."""
    fabric.set_counter(("leaf01", 2), "SymbolErrorCounter", 99)

    result = fabric.succeed("ib_fabric")

    assert result["findings"][0]["message"].endswith("Cable and bit error rate: not checked.")
    gap = "Bit error rates at leaf01 port 2, node02 mlx5_0: mstlink failed ('Failed to read device ID')."
    assert gap in result["not_checked"]
