"""The real ib_perf_plan, driven by a simulated cluster."""

import itertools
import json
from collections import Counter

import pytest
from blaming import blame, message, scan_finding
from running import CHECKOUT

from lab.traffic import Faults, by_round


@pytest.mark.parametrize("routes", ["tables", "leaves", "none"])
@pytest.mark.parametrize("leaves", [4, pytest.param(32, marks=pytest.mark.full)])
def test_a_cluster_that_is_evenly_at_half_speed_fails(cluster, routes, leaves):
    judgement = cluster(leaves, leaves, leaves, noise=0.02, faults=Faults(everywhere=0.5)).run(routes)
    assert (judgement["verdict"], blame(judgement)) == ("fail", [("slow_everywhere", "unknown", "")])


@pytest.mark.parametrize("routes", ["tables", "none"])
@pytest.mark.parametrize(("leaves", "hosts_per_leaf"), [(1, 2), (1, 3), (2, 1), (3, 3), (5, 7)])
def test_every_port_of_every_rail_sends_and_receives(cluster, leaves, hosts_per_leaf, routes):
    simulation = cluster(leaves, hosts_per_leaf, 14, rails=2)

    judgement = simulation.run(routes)

    assert (judgement["verdict"], {port["status"] for port in judgement["ports"]}) == ("pass", {"good"})
    assert len(simulation.timetables) == 1
    pairs = list(itertools.chain(*simulation.rounds))
    assert {sender for sender, _ in pairs} == {receiver for _, receiver in pairs} == set(simulation.site.cards)
    assert all(sender[0] != receiver[0] for sender, receiver in pairs)
    assert routes == "tables" or all(sender[1] == receiver[1] for sender, receiver in pairs)
    assert all(len(set(itertools.chain(*pairs))) == 2 * len(pairs) for pairs in simulation.rounds)


def test_pairs_are_chosen_within_and_across_leaves_and_share_no_cable(cluster):
    simulation = cluster(spines=2)
    simulation.site.trees[0].engine = "ftree"

    judgement = simulation.run()

    crossing = [
        {pair["server_leaf"] != pair["client_leaf"] for pair in judgement["pairs"] if pair["round"] == n}
        for n in (1, 2)
    ]
    assert crossing == [{False}, {False, True}]
    for pairs in simulation.rounds:
        assert set(Counter(lane for pair in pairs for lane in simulation.stages(*pair)).values()) <= {1}
    assert judgement["skipped"] == []


@pytest.mark.parametrize("routes", ["tables", "none"])
@pytest.mark.parametrize("hosts_per_leaf", [3, pytest.param(4, marks=pytest.mark.full)])
def test_full_meets_all_pairs_and_good_ones_that_share_an_uplink_are_no_fault(cluster, hosts_per_leaf, routes):
    simulation = cluster(3, hosts_per_leaf, 1)
    count = len(simulation.hosts)

    judgement = simulation.run(routes, schedule="full")

    met = [frozenset(pair) for pairs in simulation.rounds[: count - 1 + count % 2] for pair in pairs]
    assert len(met) == len(set(met)) == count * (count - 1) // 2
    assert min(pair["gbps"] for pair in judgement["pairs"]) < 100
    assert blame(judgement) == ([] if routes == "tables" else [("slow_at_times", "unknown", "")])


@pytest.mark.parametrize("routes", ["tables", "leaves", "none"])
@pytest.mark.parametrize(("side", "factor"), [("sending", 0.5), ("receiving", 0.9)])
def test_a_slow_port_is_named_and_its_partners_are_not(cluster, routes, side, factor):
    judgement = cluster(faults=Faults(**{side: {("node0007", 0): factor}})).run(routes)

    assert blame(judgement) == [("slow_port", "port", "node0007")]
    assert [port["host"] for port in judgement["ports"] if port["status"] != "good"] == ["node0007"]


@pytest.mark.parametrize("routes", ["tables", "none"])
@pytest.mark.parametrize(("leaves", "hosts_per_leaf"), [(1, 3), (2, 2), pytest.param(3, 2, marks=pytest.mark.full)])
def test_a_few_hosts_are_enough_to_name_any_one_of_them(cluster, leaves, hosts_per_leaf, routes):
    for victim in cluster(leaves, hosts_per_leaf).hosts:
        simulation = cluster(leaves, hosts_per_leaf, 2)
        simulation.faults.slow_port(victim, 0.45)
        found = blame(simulation.run(routes))
        # Without routes, the rounds may not be enough to retest by itself each pair that met another on an uplink.
        assert [one for one in found if routes == "tables" or one[0] != "slow_at_times"] == [
            ("slow_port", "port", victim)
        ]


def test_two_slow_hosts_that_have_a_leaf_to_themselves_are_not_laid_on_it(cluster):
    simulation = cluster(3, 2, 2)
    for host in simulation.hosts[:2]:
        simulation.faults.slow_port(host, 0.45)
    assert blame(simulation.run()) == [("slow_unexplained", "unknown", "")]


def test_two_hosts_cannot_tell_unless_the_counters_do(cluster):
    simulation = cluster(1, 2)
    simulation.faults.slow_port("node0001", 0.5)

    judgement = simulation.run()

    assert judgement["verdict"] == "fail" and "Cannot tell" in message(judgement)
    assert "node0000 mlx5_0, node0001 mlx5_0" in message(judgement)
    judgement = simulation.call(fabric_findings=[scan_finding("leaf00", 2)])["judgement"]
    assert blame(judgement) == [("slow_cable", "cable", "node0001")]
    assert "412 new symbol errors" in message(judgement)


def test_a_bad_uplink_is_named_with_both_its_ends(cluster):
    judgement = cluster(faults=Faults(cables={("spine03", 3): 0.5})).run()

    [finding] = judgement["findings"]
    assert (finding["check"], finding["ends"]) == (
        "slow_cable",
        [{"node": "leaf02", "port": 10}, {"node": "spine03", "port": 3}],
    )
    assert {port["status"] for port in judgement["ports"]} == {"good"}


def test_without_routes_a_bad_uplink_is_not_laid_on_the_hosts(cluster):
    judgement = cluster(2, 4, 1, faults=Faults(cables={("spine00", 1): 0.3})).run("leaves")
    assert set(blame(judgement)) == {("slow_unexplained", "unknown", "")} and judgement["verdict"] == "fail"


@pytest.mark.parametrize("switch", ["leaf01", "spine02"])
def test_a_slow_switch_is_named_instead_of_its_cables(cluster, switch):
    [finding] = cluster(faults=Faults(switches={switch: 0.5})).run()["findings"]
    assert (finding["check"], finding["ends"]) == ("slow_switch", [{"node": switch, "port": None}])


def test_a_narrow_slot_is_named_unless_the_host_checks_have(cluster):
    simulation = cluster(faults=Faults(pcie_widths={("node0003", 0): 8}))
    assert "x8 at 16 GT/s, and can do x16" in message(simulation.run())

    hosts = simulation.host_ports()
    hosts[3]["findings"] = [{"check": "pcie", "severity": "error", "message": "mlx5_0 (0000:40:00.0) has x8."}]
    judgement = simulation.run(hosts=hosts, skip_known=True)
    assert (judgement["verdict"], judgement["findings"], judgement["ports"][3]["status"]) == ("fail", [], "slow")

    hosts[3]["findings"][0]["severity"] = "warning"  # as for a slot that offers no more
    [finding] = simulation.run(hosts=hosts, skip_known=True)["findings"]
    assert (finding["check"], finding["severity"], finding["host"]) == ("slow_slot", "error", "node0003")


def test_a_slow_port_behind_a_narrow_bridge_is_laid_on_its_slot(cluster):
    simulation = cluster()
    simulation.faults.slow_port("node0003", 0.5)
    hosts = simulation.host_ports()
    hosts[3]["findings"] = [
        {"check": "pcie", "severity": "warning", "message": "mlx5_0 (0000:40:00.0): a bridge runs x8."}
    ]

    judgement = simulation.run(hosts=hosts, skip_known=True)

    assert blame(judgement) == [("slow_slot", "slot", "node0003")] and "a bridge runs x8" in message(judgement)


def test_two_ports_that_one_slot_cannot_feed_take_turns(cluster):
    simulation = cluster(rails=2, rails_share_a_card=True)
    simulation.faults.slow_port("node0004", 0.6, rail=1)

    [finding] = simulation.run()["findings"]

    assert (finding["host"], finding["device"]) == ("node0004", "mlx5_1")


def test_a_host_that_lacks_a_port_keeps_its_other_on_the_right_rail(cluster):
    simulation = cluster(rails=2, faults=Faults(down={("node0002", 0)}))
    assert simulation.run("none")["findings"] == []
    assert all(sender[1] == receiver[1] for sender, receiver in itertools.chain(*simulation.rounds))


@pytest.mark.parametrize("schedule", ["quick", "full"])
def test_a_hang_a_lost_host_and_a_firewall_cost_only_themselves(cluster, schedule):
    """Field fault: one pair hangs, and takes the whole run with it."""
    faults = Faults(hanging={"node0001"}, dying={"node0004": 2}, firewalled={"node0007"})

    judgement = cluster(2, 5, faults=faults).run(schedule=schedule, tcp_port=20000)

    assert blame(judgement) == [
        ("handshake_blocked", "host", "node0007"),
        ("host_lost", "host", "node0004"),
        ("test_failed", "port", "node0001"),
    ]
    assert "Open TCP port 20000" in json.dumps(judgement["findings"])
    assert Counter(port["status"] for port in judgement["ports"]) == {"good": 7, "untested": 2, "slow": 1}


@pytest.mark.parametrize("routes", ["tables", "leaves", "none"])
@pytest.mark.parametrize("schedule", ["quick", "full"])
@pytest.mark.parametrize(("leaves", "hosts_per_leaf"), [(1, 2), (1, 5), (3, 1), (3, 3), (4, 6)])
def test_a_healthy_cluster_whose_ports_take_turns_needs_one_timetable(
    cluster, leaves, hosts_per_leaf, schedule, routes
):
    simulation = cluster(leaves, hosts_per_leaf, 2 * hosts_per_leaf, rails=2, rails_share_a_card=True)

    judgement = simulation.run(routes, schedule=schedule)

    assert {port["status"] for port in judgement["ports"]} == {"good"}
    if schedule == "full" and routes == "none" and leaves == 4:  # three pairs meet on an uplink that no scan shows
        assert blame(judgement) == [("slow_at_times", "unknown", "")]
    elif schedule == "full" and routes == "leaves" and leaves == 4:
        assert judgement["verdict"] == "pass"
    else:
        assert (judgement["verdict"], len(simulation.timetables)) == ("pass", 1)


def test_a_retest_has_only_the_hosts_that_it_needs(cluster):
    simulation = cluster()
    simulation.faults.slow_port("node0007", 0.5)

    simulation.run()

    first, *retests = simulation.timetables
    assert first == set(simulation.hosts) and "node0007" in retests[0]
    assert max(map(len, retests)) <= 10


def test_a_pair_comes_after_the_last_one_on_each_of_its_cables(cluster):
    simulation = cluster(5, 7, 3)

    ends = simulation.call(hosts=simulation.host_ports(), fabrics=simulation.fabrics())["ends"]

    last_users, awaited, announced = {}, Counter(), Counter()
    for number, together in by_round(ends).items():
        for host, (end, _) in together.items():
            announced[host, number] += end.get("awaited_by", 0)
            if end["role"] == "server":
                continue
            after = {(earlier["peer"], earlier["round"]) for earlier in end.get("after", [])}
            awaited.update(after)
            cables = simulation.stages((host, 0), (end["peer"], 0))
            users = [last_users[cable] for cable in cables if cable in last_users]
            assert after == {(server, at) for client, server, at in users if not {client, server} & {host, end["peer"]}}
            last_users.update(dict.fromkeys(cables, (host, end["peer"], number)))
    assert awaited and awaited == +announced


@pytest.mark.parametrize("schedule", ["quick", "full"])
def test_rounds_that_ran_into_each_other_get_nothing_blamed(cluster, schedule):
    simulation = cluster(faults=Faults(rounds_overlap=True))
    simulation.site.trees[0].engine = "ftree"

    judgement = simulation.run(schedule=schedule)

    assert any(pair["gbps"] < 100 and not pair["shared_link"] for pair in judgement["pairs"])
    assert (judgement["verdict"], blame(judgement)) == ("warn", [("slow_at_times", "unknown", "")])


def test_a_host_that_was_started_too_late_is_measured_afterwards(cluster):
    simulation = cluster(faults=Faults(late={"node0005"}))

    judgement = simulation.run(schedule="full")

    assert (judgement["findings"], {port["status"] for port in judgement["ports"]}) == ([], {"good"})
    assert "node0005" in simulation.timetables[1]


@pytest.mark.parametrize("routes", ["tables", "none"])
def test_full_confirms_a_slow_port_that_has_a_leaf_to_itself(cluster, routes):
    simulation = cluster(14, 1, 4)
    simulation.faults.slow_port("node0007", 0.5)
    assert blame(simulation.run(routes, schedule="full")) == [("slow_port", "port", "node0007")]


def test_pairs_that_shared_a_cable_with_a_host_that_died_later_are_not_slow(cluster):
    judgement = cluster(2, 6, 3, faults=Faults(dying={"node0001": 11})).run(schedule="full")
    assert blame(judgement) == [("host_lost", "host", "node0001")]


def test_full_counts_down_its_timetables_even_if_all_hosts_drop_out(cluster):
    simulation = cluster(4, 5)

    plans = [simulation.call(hosts=simulation.host_ports(), schedule="full", settings={"duration": 60})]
    while not plans[-1]["finished"]:
        plans.append(simulation.call(results=[]))

    assert [(plan["timetables"], plan["round"], len(plan["ends"])) for plan in plans] == [
        (3, 8, 20),
        (2, 16, 0),
        (1, 19, 0),
        (0, 19, 0),
    ]
    assert {plan["fixed_rounds"] for plan in plans} == {19}


def test_a_long_journal_is_summarised_and_still_names_each_kind_of_fault(cluster, tmp_path):
    faults = Faults(
        cables={("spine03", 3): 0.5}, hanging={"node0001"}, firewalled={"node0020"}, dying={"node0040": 100}
    )
    faults.slow_port("node0060", 0.88)
    faults.latency_us["node0080"] = 4
    simulation = cluster(15, 16, 16, faults=faults)

    judgement = simulation.run(schedule="full")

    assert blame(judgement) == [
        ("handshake_blocked", "host", "node0020"),
        ("host_lost", "host", "node0040"),
        ("latency", "port", "node0080"),
        ("slow_cable", "cable", ""),
        ("slow_port", "port", "node0060"),
        ("test_failed", "port", "node0001"),
    ]
    assert judgement["pair_count"] == sum(map(len, simulation.rounds)) > 28000
    assert len(json.loads((tmp_path / "journal.json").read_text())["trials"]) < 15000


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_stored_journal_that_awaits_results_goes_on(cluster, tmp_path, version):
    journal = json.loads((CHECKOUT / "tests" / "formats" / version / "journal.json").read_text())
    journal["options"].pop("snapshot", None)
    (tmp_path / "journal.json").write_text(json.dumps(journal | {"awaits_results": True}))

    judgement = cluster().call(results=[])["judgement"]

    assert (judgement["verdict"], len(judgement["ports"])) == ("pass", 4)
    assert [pair["gbps"] for pair in judgement["pairs"]] == [trial[5] for trial in journal["trials"]]


def test_a_journal_of_a_later_release_is_refused(cluster, tmp_path):
    simulation = cluster(1, 2)
    simulation.run()
    journal = tmp_path / "journal.json"
    journal.write_text(json.dumps(json.loads(journal.read_text()) | {"version": 3}))
    with pytest.raises(RuntimeError, match="from a later release"):
        simulation.call(results=[])


def test_a_firewall_on_all_hosts_is_one_finding_and_no_bad_link(cluster):
    simulation = cluster(rails=2)
    simulation.faults.firewalled = set(simulation.hosts)

    judgement = simulation.run()

    assert blame(judgement) == [("handshake_blocked", "host", ""), ("not_measured", "unknown", "")]
    assert "Open TCP port 18515, 18516" in judgement["findings"][0]["message"]


@pytest.mark.parametrize(("extra_us", "verdict"), [(1.1, "warn"), (4, "fail")])
def test_a_late_host_is_named(cluster, extra_us, verdict):
    judgement = cluster(faults=Faults(latency_us={"node0009": extra_us})).run()
    assert (judgement["verdict"], blame(judgement)) == (verdict, [("latency", "port", "node0009")])


@pytest.mark.parametrize("limit", [1.0, 1.14], ids=["below all", "among them"])
def test_latency_above_the_limit_everywhere_warns_once(cluster, limit):
    judgement = cluster(noise=0.02).run(latency_warning_us=limit)
    assert (judgement["verdict"], blame(judgement)) == ("warn", [("latency", "unknown", "")])


def test_nothing_measured_is_a_failure(cluster):
    judgement = cluster(1, 1).run()
    assert (judgement["verdict"], blame(judgement)) == ("fail", [("not_measured", "unknown", "")])


def test_messages_are_large_by_default_and_the_settings_come_with_the_verdict(cluster):
    """Field fault: a short run at perftest's default message size makes a good link measure slow."""
    simulation = cluster(1, 2)
    hosts = simulation.host_ports()
    hosts[0]["gpus"] = {"mlx5_0": "3"}

    bandwidth, latency = simulation.call(hosts=hosts)["ends"]["node0000"][:2]

    assert (bandwidth["size"], bandwidth["queue_pairs"], bandwidth["gpu"], "gpu" in latency) == (1 << 20, 2, 3, False)
    settings = simulation.run(settings={"duration": 5})["settings"]
    assert settings == {"size": 1 << 20, "queue_pairs": 2, "duration": 5, "gpu": False}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"floor_percent": 850}, "floor_percent is 850, but must be from 0 to 100"),
        ({"schedule": "fast"}, "one of quick, full"),
        ({"settings": {"duration": 5, "iterations": 9}}, "Keep one"),
        ({"snapshot": "/nonexistent/fabric.json"}, "/nonexistent/fabric.json"),
        ({"snapshot": "a.json", "fabrics": [{"snapshot": "b.json"}]}, "do not go together"),
        ({"hosts": [{"name": "a", "devices": []}] * 2}, "hosts has a twice"),
        ({"hosts": [{"name": "a", "devices": [{"ports": 1}]}]}, "not as ib_facts returns them"),
        ({"hosts": None}, "There is no journal"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_nothing_is_written(cluster, options, expected):
    simulation = cluster(1, 2)
    with pytest.raises(RuntimeError, match=expected):
        simulation.call(**{"hosts": simulation.host_ports(), **options})
    assert list(simulation.folder.iterdir()) == []
