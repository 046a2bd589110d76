"""Scans that each go on from the snapshot of the one before."""

import json

import pytest
from fabric_files import checks, snapshot_of, unplug

from lab.fabric import fat_tree

HOST_PORT, UPLINK = ("leaf02", 1), ("leaf02", 21)


@pytest.fixture
def wiring():
    """leaf01..04 with four hosts each, and ports 21, 22 to spine01 and 23, 24 to spine02."""
    return fat_tree(16, hosts_per_leaf=4)


@pytest.fixture
def night(wiring, judge, tmp_path):
    """Scans a day after the last time. The first night has passed."""
    path = tmp_path / "fabric.json"
    days = iter(range(100))

    def run(counters=None, unread=(), seen=None, unfinished=(), **options):
        snapshot = snapshot_of(seen or wiring, counters, unread) | {"unfinished": list(unfinished)}
        snapshot["scanned_at"] += 86400 * next(days)
        return judge(snapshot, **{"since": path, "snapshot": path, **options})

    assert checks(run()) == []
    return run


def downs(count, *ends):
    return {end: {"link_downed": count} for end in ends}


def test_a_host_may_restart_every_day_but_its_link_may_not_flap(night):
    for total in range(2, 16, 2):
        assert checks(night(downs(total, HOST_PORT))) == []
    assert checks(night(downs(17, HOST_PORT))) == ["counter_growth"]


def test_a_limit_of_the_users_allows_no_restart(night):
    limits = [{"counter": "link_downed", "growth": 0}]
    assert checks(night(downs(1, HOST_PORT), counter_limits=limits)) == ["counter_growth"]


def test_a_cable_between_switches_may_not_go_down(night, wiring):
    result = night(downs(1, UPLINK, wiring.peer(UPLINK)))
    assert (result["verdict"], checks(result)) == ("fail", ["counter_growth"])


@pytest.mark.parametrize("switch", ["spine01", "leaf02"])
@pytest.mark.parametrize("forgets", [True, False])
def test_a_switch_that_restarted_is_one_finding(night, wiring, switch, forgets):
    peers = wiring.devices[switch].peers
    counters = downs(1, *peers.values(), *(() if forgets else ((switch, port) for port in peers)))

    [finding] = night(counters)["findings"]

    assert (finding["check"], finding["ends"]) == ("switch_restarted", [{"node": switch, "port": None}])
    assert checks(night(counters)) == []


def test_a_restart_does_not_hide_a_cable_that_flaps(night, wiring):
    counters = downs(1, *wiring.devices["spine01"].peers.values()) | downs(6, UPLINK)
    assert checks(night(counters)) == ["switch_restarted", "counter_growth"]


def test_errors_are_judged_over_the_night(night):
    slow = night({UPLINK: {"port_rcv_errors": 50}})
    assert checks(slow) == ["counter_total"] and "50 in the last 24 h. They grow" in slow["findings"][0]["message"]
    result = night({UPLINK: {"port_rcv_errors": 800_050}})
    assert result["verdict"] == "fail" and "grew by 800000 in 24 h" in result["findings"][0]["message"]


def test_a_reset_loses_no_flap(night):
    night(downs(9, HOST_PORT))
    assert "grew by 8" in night(downs(8, HOST_PORT))["findings"][0]["message"]


@pytest.mark.parametrize("between", [{"unread": ["leaf02"]}, {"since": None}])
def test_a_night_that_did_not_judge_the_counters_loses_no_flap(night, between):
    for _ in range(2):
        assert checks(night(downs(4, HOST_PORT), **between)) == []
    assert "grew by 4 in 72 h" in night(downs(4, HOST_PORT))["findings"][0]["message"]
    assert checks(night(downs(4, HOST_PORT))) == []


def test_a_bring_up_may_restart_hosts_before_its_first_scan_and_after(night):
    night(downs(2, HOST_PORT), since=None)
    assert checks(night(downs(4, HOST_PORT))) == []


def test_links_that_were_restarted_on_purpose_count_afresh_and_the_others_do_not(night, wiring):
    counters = downs(1, *wiring.devices["spine01"].peers.values()) | {HOST_PORT: {"symbol_error": 9000}}
    night(counters, since=None, links_restarted="all")
    [finding] = night(counters)["findings"]
    assert "symbol_error of leaf02 port 1 grew by 9000" in finding["message"]


@pytest.mark.parametrize(
    ("restarted", "port", "count", "is_excused"),
    [
        ("hosts", HOST_PORT, 4, True),
        ("hosts", HOST_PORT, 200, False),
        ("hosts", UPLINK, 1, False),
        ("all", HOST_PORT, 200, False),
        ("all", UPLINK, 4, True),
        ("all", UPLINK, 8, False),
    ],
)
def test_a_restart_excuses_only_the_downs_that_it_can_cause(night, restarted, port, count, is_excused):
    night(downs(count, port), since=None, links_restarted=restarted)
    assert checks(night(downs(count, port))) == ([] if is_excused else ["counter_growth"])


def test_a_snapshot_that_was_never_written_with_since_is_a_fresh_baseline(night, wiring, tmp_path):
    path = tmp_path / "before-load.json"
    night(since=None, snapshot=path)
    unplug(wiring, "node09")
    night(downs(5, UPLINK), since=None, snapshot=path)
    assert checks(night(downs(5, UPLINK), since=path, snapshot=None)) == []


GONE = [
    ("spine02", "node_missing", "spine02", []),
    ("leaf03", "node_missing", "leaf03", []),
    ("node07", "node_missing", "node[07-08]", []),
    (UPLINK, "link_missing", "leaf02 port 21", ["uplinks_uneven"]),
    ("spine02", "node_missing", "all", []),
]


@pytest.mark.parametrize(("gone", "check", "name", "left"), GONE)
def test_what_is_gone_stays_one_finding_until_its_removal_is_accepted(night, wiring, gone, check, name, left):
    ends = [gone, wiring.peer(gone)] if gone == UPLINK else wiring.devices[gone].peers.values()
    counters = downs(1, *ends)
    unplug(wiring, gone)

    first = night(counters)

    assert (first["verdict"], checks(first)) == ("fail", [check])
    assert night(counters, accept_removed=["node02", "leaf02 port 22"])["findings"] == first["findings"]
    assert checks(night(counters, accept_removed=[name])) == left
    assert checks(night(counters)) == left


def test_what_is_back_is_forgotten(night, wiring, tmp_path):
    unplug(wiring, "leaf03")
    assert "cuts off 4 adapters (node09" in night()["findings"][0]["message"]
    assert checks(night(seen=fat_tree(16, hosts_per_leaf=4))) == []
    assert "lost" not in json.loads((tmp_path / "fabric.json").read_text())


@pytest.mark.parametrize("known_before", [True, False])
def test_neither_a_scan_without_since_nor_an_unfinished_one_forgets(night, wiring, known_before):
    unplug(wiring, "spine02")
    if known_before:
        night()
    assert checks(night(since=None)) == []
    for cut in ("leaf01", ("leaf01", 21)):
        little = fat_tree(16, hosts_per_leaf=4)
        unplug(little, *([cut] if cut == "leaf01" else [("leaf01", port) for port in range(21, 25)]))
        assert checks(night(seen=little, unfinished=["Out of time."], accept_removed=["all"])) == ["scan_unfinished"]

    result = night(downs(1, UPLINK))

    assert checks(result) == ["node_missing", "counter_growth"]
    assert result["findings"][0]["message"].startswith("spine02")


def test_maintenance_excuses_a_loss_only_while_it_lasts(night, wiring):
    unplug(wiring, "node07")
    for _ in range(2):
        result = night(maintenance=["node07"])
        assert (checks(result), result["acknowledged_count"], result["unmatched_maintenance"]) == ([], 1, [])
    assert checks(night()) == ["node_missing"]


def test_replacing_renaming_and_moving_lose_nothing(night, wiring):
    wiring.devices["node02"].guid = 0xAA00
    wiring.devices["node03"].description = "login01 mlx5_0"
    wiring.devices["node04"].guid, wiring.devices["node04"].description = 0xBB00, "MT4123 Mellanox Technologies"
    wiring.devices["spine02"].guid = 0xCC00
    wiring.devices["node09"].guid, wiring.devices["node09"].description = 0xDD00, "node09 mlx5_4"
    moved = [HOST_PORT, UPLINK, ("leaf03", 1), wiring.peer(UPLINK)]
    unplug(wiring, *moved[:3])
    wiring.connect(("node05", 1), ("leaf04", 9))
    wiring.connect(("node09", 1), ("leaf04", 10))
    wiring.connect(("leaf02", 30), ("spine01", 30))
    assert checks(night(downs(1, *moved))) == []


def test_a_new_card_answers_neither_for_the_old_one_nor_for_its_installation(night, wiring):
    def findings(counters):
        return [(one["check"], one["ends"][0]["port"]) for one in night(counters)["findings"]]

    wiring.devices[wiring.peer(HOST_PORT)[0]].guid = 0xAA00
    for port in (9, 10):
        wiring.add_adapter(f"new{port}")
        wiring.connect((f"new{port}", 1), ("leaf02", port))
    counters = downs(6, HOST_PORT, ("leaf02", 9), ("leaf02", 10))
    counters[HOST_PORT]["local_link_integrity_errors"] = counters["leaf02", 10]["local_link_integrity_errors"] = 5
    assert findings(counters) == [("counter_growth", 10)]
    counters[HOST_PORT]["local_link_integrity_errors"] = 6
    assert findings(counters) == [("counter_growth", 1)]


def test_with_a_plan_only_the_plan_says_what_is_missing(night, wiring, tmp_path):
    plan = tmp_path / "plan.csv"
    unplug(wiring, "node05")
    plan.write_text(wiring.cable_list())
    unplug(wiring, "node09")

    for options in ({"expected": plan}, {}):
        [finding] = night(downs(1, HOST_PORT), **options)["findings"]
        assert "node09" in finding["message"]


def test_a_snapshot_of_another_fabric_is_no_baseline(night):
    other = fat_tree(8, hosts_per_leaf=4)
    for device in other.devices.values():
        device.guid += 1 << 32

    result = night(seen=other)

    assert checks(result) == [] and any("of another fabric" in gap for gap in result["not_checked"])


def eight_rails(hosts):
    wiring = fat_tree([f"{host}-{rail}" for host, rails in hosts.items() for rail in range(rails)])
    for name, device in wiring.devices.items():
        if not device.is_switch:
            device.description = name.replace("-", " mlx5_")
    return wiring


def test_a_host_with_fewer_cards_than_its_peers_is_a_finding(judge):
    hosts = {f"gpu0{number}": 8 for number in range(1, 7)} | {"gpu00": 1, "head": 1, "store1": 2, "store2": 4}
    assert checks(judge(snapshot_of(eight_rails(hosts)))) == []

    [finding] = judge(snapshot_of(eight_rails(hosts | {"gpu03": 6})))["findings"]

    assert finding["check"] == "cards_missing" and finding["message"].startswith("gpu03: 6 ports")
    unnamed = eight_rails(hosts)
    unnamed.devices["gpu03-2"].description = "MT4123 ConnectX6   Mellanox Technologies"
    assert checks(judge(snapshot_of(unnamed))) == []


def test_a_card_that_fell_off_the_bus_is_one_finding_though_the_others_took_its_name(night):
    wiring = eight_rails({f"gpu0{number}": 8 for number in range(1, 5)})
    night(seen=wiring, accept_removed=["all"])
    unplug(wiring, "gpu02-3")
    for rail in range(4, 8):
        wiring.devices[f"gpu02-{rail}"].description = f"gpu02 mlx5_{rail - 1}"

    for _ in range(2):
        [finding] = night(seen=wiring)["findings"]
        assert (finding["check"], finding["ends"][0]) == ("link_missing", {"node": "leaf01", "port": 12})
