"""ib_perf_plan on several fabrics, unlike hosts, adaptive routes and faults that change."""

import itertools
import random

import pytest
from blaming import blame, message, not_good, scan_finding

from lab.traffic import Card, Faults, Tree
from lab.traffic.scoring import score

UNKNOWN = "unknown"


def pairs_of(simulation):
    return list(itertools.chain(*simulation.rounds))


def route_by(simulation, forwarding, engine):
    simulation.site.trees[0].forwarding, simulation.site.trees[0].engine = forwarding, engine
    return simulation


def add_storage(simulation, device, servers):
    """Each host gets a further card, on a fabric on which the servers have their first."""
    site, tree = simulation.site, Tree(100)
    ports = [(host, device) for host in simulation.hosts] + [(f"oss{number}", 0) for number in range(servers)]
    site.cards.update({port: Card(100) for port in ports})
    for leaf in range(3):
        tree.attach(f"storage{leaf}", ports[leaf::3], random.Random(0))
    tree.join_all(list(tree.peers), ["top0", "top1"])
    site.trees.append(tree)
    del site.hosts


@pytest.mark.parametrize("seeds", [range(10), pytest.param(range(10, 60), marks=pytest.mark.full)], ids=["few", "more"])
def test_drawn_clusters_are_judged_rightly(tmp_path, seeds):
    healthy, faulty = ([score(tmp_path, seed, faults, most_ports=128) for seed in seeds] for faults in (False, True))

    assert [one.errors for one in healthy if one.errors] == []
    assert [one for one in healthy + faulty if one.wrongly_blamed or one.passed_after_seeing or one.took_too_long] == []
    assert sum(len(one.missed) for one in faulty) <= 0.01 * sum(one.steady for one in faulty)


@pytest.mark.parametrize("schedule", ["quick", "full"])
@pytest.mark.parametrize("scanned", [2, 1], ids=["both scanned", "storage not scanned"])
def test_ports_are_paired_only_within_their_fabric(cluster, scanned, schedule):
    simulation = cluster(2, 3, 6, rails=2)
    add_storage(simulation, device=2, servers=3)
    simulation.site.trees[1].gbps = 400  # so that pairs on unknown routes do not crowd each other

    judgement = simulation.run("none", fabrics=simulation.fabrics()[:scanned], schedule=schedule)

    assert (judgement["findings"], not_good(judgement), len(judgement["ports"])) == ([], {}, 21)
    assert all(receiver in simulation.site.tree_of(sender).places for sender, receiver in pairs_of(simulation))


def test_faults_on_both_fabrics_are_in_one_verdict(cluster):
    simulation = cluster(rails=2, faults=Faults(cables={("top1", 2): 0.3}))
    add_storage(simulation, device=2, servers=2)
    simulation.faults.slow_port("node0003", 0.5, rail=1)
    simulation.faults.slow_port("oss1", 0.5)

    judgement = simulation.run()

    assert blame(judgement) == [
        ("slow_cable", "cable", ""),
        ("slow_port", "port", "node0003"),
        ("slow_port", "port", "oss1"),
    ]


def test_without_a_scan_the_subnet_prefix_keeps_fabrics_apart(cluster):
    simulation = cluster(1, 6)
    add_storage(simulation, device=1, servers=3)
    simulation.site.trees[1].gbps = 400
    hosts = simulation.host_ports()
    for device in (device for host in hosts for device in host["devices"]):
        device["ports"][0]["subnet_prefix"] = f"0xfe80000000000{device['ports'][0]['rate_gbps']}"

    assert simulation.run("none", hosts=hosts)["findings"] == []


def test_a_rail_that_most_hosts_have_lost_shifts_no_other(cluster):
    down = {(f"node000{number}", 1) for number in range(4)} | {("node0004", 0)}
    simulation = cluster(1, 7, rails=3, faults=Faults(down=down))
    simulation.run("none")
    assert all(sender[1] == receiver[1] for sender, receiver in pairs_of(simulation))


def test_ports_that_are_not_the_clusters_are_left_out(cluster):
    simulation = cluster(1, 4, rails=2)
    hosts = simulation.host_ports()
    for host in hosts:
        host["devices"][0]["ports"][0]["cluster_port"] = False
    assert {port["device"] for port in simulation.run(hosts=hosts)["ports"]} == {"mlx5_1"}


def test_cards_behind_one_pcie_link_take_turns(cluster):
    simulation = cluster(2, 4, 16, rails=4)
    for (_, rail), card in simulation.site.cards.items():
        card.pcie_switch = rail // 2

    judgement = simulation.run()

    assert (judgement["findings"], not_good(judgement)) == ([], {})
    assert min(pair["gbps"] for pair in judgement["pairs"]) > 190


@pytest.mark.parametrize(("apart", "ports_at_once"), [(1, 1), (256, 2)], ids=["Socket Direct", "one GUID for a host"])
def test_devices_of_one_physical_port_take_turns(cluster, apart, ports_at_once):
    simulation = cluster(1, 4, rails=2)
    hosts = simulation.host_ports()
    for number, host in enumerate(hosts, 1):
        for index, device in enumerate(host["devices"]):
            device.update(
                system_image_guid=f"{number << 16:#018x}", node_guid=f"{(number << 16) + index * apart:#018x}"
            )

    assert simulation.run(hosts=hosts)["findings"] == []
    assert len(simulation.rounds[0]) == 2 * ports_at_once


def test_a_test_that_slower_cables_cap_does_not_prove_a_port(cluster):
    for victim in cluster(3, 4).hosts:
        simulation = cluster(3, 4, 4, faults=Faults(sending={(victim, 0): 0.55}))
        simulation.site.trees[0].gbps = 100
        assert blame(simulation.run()) == [("slow_port", "port", victim)]


@pytest.mark.parametrize(("leaves", "hosts_per_leaf", "late"), [(1, 8, 3), (4, 16, 16)])
def test_many_late_hosts_that_meet_each_other_are_not_good(cluster, leaves, hosts_per_leaf, late):
    simulation = cluster(leaves, hosts_per_leaf, 16)
    simulation.faults.latency_us = dict.fromkeys(simulation.hosts[:late], 6)

    judgement = simulation.run()

    assert judgement["verdict"] == "fail" and [host for host, _ in not_good(judgement)] == simulation.hosts[:late]


def test_a_scans_finding_counts_only_on_its_own_fabric(cluster, tmp_path):
    simulation = cluster(1, 4)
    add_storage(simulation, device=1, servers=2)
    simulation.faults.slow_port("node0002", 0.5)
    simulation.run()

    def check_with(snapshot):
        finding = scan_finding("leaf00", 3) | {"snapshot": str(tmp_path / snapshot)}
        return simulation.call(fabric_findings=[finding])["judgement"]["findings"][0]["check"]

    assert (check_with("fabric-0.json"), check_with("fabric-1.json")) == ("slow_cable", "slow_port")


@pytest.mark.parametrize(("can_do", "found"), [(8, []), (16, [("slow_slot", "slot", "node0001")])])
def test_a_slower_pcie_uplink_sets_the_floor_and_is_a_fault_only_below_its_own_maximum(cluster, can_do, found):
    simulation = cluster(1, 3)
    simulation.faults.slow_port("node0001", 0.53)
    hosts = simulation.host_ports()
    link = {"speed_gts": 8, "width": 16, "max_speed_gts": 16, "max_width": 16}
    uplink = [{**link, "address": "0000:01:00.0"}, {**link, "address": "0000:00:01.0", "max_speed_gts": can_do}]
    hosts[1]["devices"][0]["pcie_bridges"] += uplink

    assert blame(simulation.run(hosts=hosts)) == found


@pytest.mark.parametrize(("older", "found"), [(10, []), (5, [("slow_slot", UNKNOWN, "")])])
def test_older_hosts_are_judged_by_their_own_slots_and_rare_ones_are_one_warning(cluster, older, found):
    simulation = cluster()
    for host in simulation.hosts[:older]:
        simulation.site.cards[host, 0].slot_gts = 8

    judgement = simulation.run()

    assert (blame(judgement), not_good(judgement), judgement["verdict"] == "fail") == (found, {}, False)


@pytest.mark.parametrize(("routes", "found"), [("tables", []), ("none", [("link_rate", UNKNOWN, "")])])
def test_a_class_of_slower_links_is_at_most_one_finding(cluster, routes, found):
    simulation = cluster(1, 24)
    for host in simulation.hosts[3:]:
        simulation.site.cards[host, 0].gbps = 100
    assert blame(simulation.run(routes)) == found


def test_each_further_switch_may_add_to_the_latency(cluster):
    judgement = cluster().run(latency_warning_us=1.2)
    assert judgement["findings"] == [] and max(pair["latency_us"] for pair in judgement["pairs"]) > 1.6


@pytest.mark.parametrize("since", [2, 3, 4])
def test_a_port_that_turns_slow_is_named_and_no_cable_is(cluster, since):
    simulation = cluster(4, 8, 32, rails=4)
    simulation.faults.slow_port("node0007", 0.25, rail=2)
    simulation.faults.rounds["node0007", 2] = range(since, 99)

    judgement = simulation.run()

    if not simulation.saw_a_fault:
        assert since == 4 and judgement["findings"] == []
        return
    assert (blame(judgement), not_good(judgement)) == (
        [("slow_port", "port", "node0007")],
        {("node0007", "mlx5_2"): "slow"},
    )
    assert [port["gbps"] for port in judgement["ports"] if port["status"] == "slow"] == [pytest.approx(49, abs=2)]


def test_a_host_whose_latency_turns_high_is_named(cluster):
    faults = Faults(latency_us={"node0009": 4}, rounds={"node0009": range(2, 99)})
    assert blame(cluster(faults=faults).run()) == [("latency", "port", "node0009")]


@pytest.mark.parametrize("rounds", [{1}, {2}, {1, 2}])
def test_a_slow_test_that_no_retest_repeats_warns_and_names_the_suspects(cluster, rounds):
    simulation = cluster(faults=Faults(rounds={("node0007", 0): rounds}))
    simulation.faults.slow_port("node0007", 0.25)

    judgement = simulation.run()

    assert (judgement["verdict"], blame(judgement)) == ("warn", [("slow_at_times", UNKNOWN, "")])
    assert "node0007 mlx5_0" in message(judgement).split("Suspects: ")[1]
    assert sum(not pair["ok"] for pair in judgement["pairs"]) == len(rounds)


@pytest.mark.parametrize("share", [0.6, 0.8, 0.95])
def test_most_hosts_that_are_slow_are_one_finding(cluster, share):
    simulation = cluster(10, 6, 6, noise=0.02)
    victims = random.Random(0).sample(simulation.hosts, int(share * 60))
    for host in victims:
        simulation.faults.slow_port(host, 0.6)

    judgement = simulation.run()

    assert blame(judgement) == [("slow_everywhere", UNKNOWN, "")]
    assert {host for host, _ in not_good(judgement)} >= set(victims)


@pytest.mark.parametrize(("leaves", "leaf_per_rail"), [(3, True), (1, True), (3, False)])
def test_one_card_of_every_host_is_one_finding(cluster, leaves, leaf_per_rail):
    simulation = cluster(leaves, 4, 4, rails=4, leaf_per_rail=leaf_per_rail)
    for host in simulation.hosts:
        simulation.faults.slow_port(host, 0.6, rail=3)

    judgement = simulation.run()

    assert blame(judgement) == [("slow_rail", UNKNOWN, "")] and "mlx5_3 of every host is slow" in message(judgement)
    assert ("leaf03" in message(judgement)) == leaf_per_rail


def test_a_whole_host_is_one_finding_and_hides_no_slow_spine(cluster):
    simulation = cluster(2, 8, 8, rails=4, leaf_per_rail=True, faults=Faults(switches={"spine03": 0.5}))
    for host, rail in itertools.product(["node0002", "node0011"], range(4)):
        simulation.faults.slow_port(host, 0.5, rail)

    judgement = simulation.run(most_findings=2)

    assert blame(judgement) == [
        ("more_findings", UNKNOWN, ""),
        ("slow_host", "host", "node0002"),
        ("slow_switch", "switch", ""),
    ]
    assert (judgement["finding_count"], len(not_good(judgement))) == (3, 8)


def test_a_slow_leaf_is_named_if_its_hosts_do_well_on_their_other_rails(cluster):
    simulation = cluster(2, 6, 6, rails=2, leaf_per_rail=True, faults=Faults(switches={"leaf01": 0.5}))
    [finding] = simulation.run()["findings"]
    assert (finding["check"], finding["ends"]) == ("slow_switch", [{"node": "leaf01", "port": None}])


@pytest.mark.parametrize(("share", "verdict"), [(0.8, "fail"), (0.85, "fail"), (0.89, "warn")])
@pytest.mark.parametrize("seed", range(2))
def test_a_cluster_at_the_floor_gets_one_finding(cluster, share, verdict, seed):
    judgement = cluster(8, 16, 16, noise=0.02, seed=seed, faults=Faults(everywhere=share)).run()
    assert (judgement["verdict"], blame(judgement)) == (verdict, [("slow_everywhere", UNKNOWN, "")])


def test_a_slow_port_stands_out_from_a_cluster_at_the_floor(cluster):
    simulation = cluster(noise=0.02, faults=Faults(everywhere=0.86))
    simulation.faults.slow_port("node0007", 0.7)
    assert blame(simulation.run()) == [("slow_everywhere", UNKNOWN, ""), ("slow_port", "port", "node0007")]


def test_much_noise_gets_no_part_blamed(cluster):
    judgement = cluster(8, 16, 16, noise=0.04).run()
    assert judgement["verdict"] != "fail" and {one["culprit"] for one in judgement["findings"]} <= {UNKNOWN}


def test_with_one_leaf_for_each_rail_pairs_cross_rails_and_find_a_slow_spine(cluster):
    simulation = cluster(1, 8, 4, rails=4, leaf_per_rail=True, faults=Faults(switches={"spine01": 0.25}))
    [finding] = simulation.run()["findings"]
    assert (finding["check"], finding["ends"]) == ("slow_switch", [{"node": "spine01", "port": None}])


def test_a_run_that_loads_no_cable_between_switches_is_no_plain_pass(cluster):
    simulation = cluster()
    judgement = simulation.run(hosts=simulation.host_ports()[:6])
    assert judgement["verdict"] == "warn" and "No test loaded any of the 24 cables" in message(judgement)


def test_an_unknown_engine_proves_no_cable(cluster):
    [line] = route_by(cluster(), "sprayed", None).run()["skipped"]
    assert "infiniband_other_routing_engine" in line
    assert route_by(cluster(), "static", "ftree").run()["skipped"] == []


def test_adaptive_routes_clear_no_cable(cluster):
    judgement = route_by(cluster(), "sprayed", "ar_updn").run()
    assert judgement["findings"] == [] and "routing is adaptive" in judgement["skipped"][0]


@pytest.mark.parametrize("engine", ["ar_ftree", None])
def test_flows_that_meet_under_hashing_are_no_finding(cluster, engine):
    judgement = route_by(cluster(6, 8, 8), "hashed", engine).run()
    assert (judgement["verdict"], blame(judgement), not_good(judgement)) == ("pass", [], {})
    assert any("hash-based" in line for line in judgement["skipped"])


@pytest.mark.parametrize(("forwarding", "share"), [("sprayed", 0.3), ("hashed", 0.7)])
def test_a_slow_spine_that_no_retest_shows_is_not_taken_for_flows_that_met(cluster, forwarding, share):
    faults = Faults(switches={"spine01": share}, rounds={"spine01": range(3)} if forwarding == "hashed" else {})
    judgement = route_by(cluster(6, 4, 2, faults=faults), forwarding, "ar_updn").run()
    assert blame(judgement) == [("slow_at_times", UNKNOWN, "")]


def test_a_lone_test_at_half_speed_has_met_no_other(cluster):
    healthy = route_by(cluster(), "sprayed", "ar_updn")
    healthy.run()
    sender, _ = next(pair for pair in healthy.rounds[1] if healthy.stages(*pair))
    simulation = route_by(cluster(faults=Faults(sending={sender: 0.5}, rounds={sender: {2}})), "sprayed", "ar_updn")
    assert blame(simulation.run()) == [("slow_at_times", UNKNOWN, "")]


def test_under_adaptive_routing_only_the_counters_name_a_cable(cluster):
    simulation = route_by(cluster(spines=1, faults=Faults(cables={("leaf02", 7): 0.3})), "sprayed", "ar_updn")

    judgement = simulation.run()

    assert blame(judgement) == [("slow_unexplained", UNKNOWN, "")] and "Suspects: the uplinks of leaf02" in message(
        judgement
    )
    judgement = simulation.call(fabric_findings=[scan_finding("leaf02", 7)])["judgement"]
    assert blame(judgement) == [("slow_cable", "cable", "")] and "leaf02 port 7 <-> spine00" in message(judgement)
