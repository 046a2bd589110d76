"""The real ib_perf_plan, where hosts are measured against references."""

import itertools

import pytest
from blaming import message, not_good

REFERENCES = ["node0000", "node0007"]  # on two leaves
HOST = "node0013"  # on a third
LAYOUTS = pytest.mark.parametrize("routes", ["tables", "none"])


def measure(simulation, hosts, references=REFERENCES, routes="tables"):
    chosen = [one for one in simulation.host_ports() if one["name"] in [*hosts, *references]]
    return simulation.run(routes, hosts=[{**one, "reference": one["name"] in references} for one in chosen])


def errors(judgement):
    return sorted((one["check"], one.get("host", "")) for one in judgement["findings"] if one["severity"] == "error")


def held_back(judgement, references=REFERENCES):
    return {host for host, _ in not_good(judgement)} - set(references)


@LAYOUTS
@pytest.mark.parametrize("count", [1, 22])
def test_each_port_sends_to_a_reference_and_receives_from_one_and_no_more(cluster, count, routes):
    simulation = cluster(rails=2)
    hosts = [name for name in simulation.hosts if name not in REFERENCES][:count]

    judgement = measure(simulation, hosts, routes=routes)

    assert (judgement["verdict"], not_good(judgement), len(simulation.timetables)) == ("pass", {}, 1)
    pairs = list(itertools.chain(*simulation.rounds))
    assert all(sender[0] in REFERENCES or receiver[0] in REFERENCES for sender, receiver in pairs)
    assert len(pairs) == 2 * 2 * (count + 1)


@LAYOUTS
@pytest.mark.parametrize("factor", [0.45, 0.89])
def test_a_slow_port_is_blamed_even_above_the_floor_and_no_reference_is(cluster, routes, factor):
    simulation = cluster(rails=2)
    simulation.faults.slow_port(HOST, factor, rail=1)
    judgement = measure(simulation, [HOST, "node0020"], routes=routes)
    assert errors(judgement) == [("slow_port", HOST)] and f"{HOST} mlx5_1 is slow" in message(judgement)
    assert held_back(judgement) == {HOST}


def test_a_slow_port_that_is_alone_on_its_leaf_is_blamed_with_a_word_on_the_way_there(cluster):
    simulation = cluster()
    simulation.faults.slow_port(HOST, 0.5)
    judgement = measure(simulation, [HOST])
    assert errors(judgement) == [("slow_port", HOST)] and "none is on its leaf switch" in message(judgement)


@LAYOUTS
@pytest.mark.parametrize("count", [1, 12])
@pytest.mark.parametrize("slow", REFERENCES)
def test_a_slow_reference_only_warns(cluster, routes, count, slow):
    simulation = cluster()
    simulation.faults.slow_port(slow, 0.5)
    judgement = measure(simulation, simulation.hosts[12:][:count], routes=routes)
    assert (judgement["verdict"], held_back(judgement)) == ("warn", set())
    assert f"Of a reference: {slow} mlx5_0 is slow" in message(judgement)


def test_a_delivery_that_is_evenly_a_little_slow_is_held_to_the_references(cluster):
    simulation = cluster()
    for host in simulation.hosts[8:]:
        simulation.faults.slow_port(host, 0.89)
    judgement = measure(simulation, simulation.hosts[8:])
    assert (judgement["verdict"], held_back(judgement)) == ("fail", set(simulation.hosts[8:]))


@pytest.mark.parametrize("slow", [HOST, REFERENCES[0]])
def test_one_reference_cannot_tell_which_end_is_slow(cluster, slow):
    simulation = cluster()
    assert measure(simulation, [HOST], REFERENCES[:1])["verdict"] == "pass"
    simulation.faults.slow_port(slow, 0.5)
    judgement = measure(simulation, [HOST], REFERENCES[:1])
    assert (errors(judgement), held_back(judgement)) == ([("slow_unexplained", "")], {HOST})
    assert message(judgement).endswith("name a second.")


def test_the_other_reference_stands_in_for_one_that_drops_out(cluster):
    simulation = cluster()
    simulation.faults.dying[REFERENCES[0]] = 1
    judgement = measure(simulation, simulation.hosts[12:])
    assert (judgement["verdict"], held_back(judgement)) == ("warn", set())


def test_a_port_that_no_reference_can_prove_is_an_error(cluster):
    simulation = cluster(rails=2)
    simulation.faults.down = {(name, 1) for name in REFERENCES}
    judgement = measure(simulation, [HOST], routes="none")
    assert errors(judgement) == [("not_measured", HOST)] and "mlx5_1 was not measured: no ref" in message(judgement)

    simulation = cluster()
    for name in REFERENCES:
        simulation.site.cards[name, 0].gbps = 100
    judgement = measure(simulation, [HOST])
    assert errors(judgement) == [("not_measured", HOST)] and "as fast" in judgement["findings"][0]["message"]
