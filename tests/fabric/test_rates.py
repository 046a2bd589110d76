"""Links that run slower than they could: one cable, or a class of ports."""

import pytest
from fabric_files import call, checks, snapshot_of

from lab.fabric import fat_tree

STORES = [f"store{number}" for number in range(1, 4)]


@pytest.fixture
def wiring():
    mixed = fat_tree([*(f"gpu{number}" for number in range(1, 14)), *STORES], hosts_per_leaf=8)
    for name in STORES:
        mixed.set_rate((name, 1), "4xEDR")
    return mixed


def test_a_class_at_one_lower_rate_is_one_warning_beside_a_bad_cable(judge, wiring):
    wiring.set_rate(("gpu2", 1), "4xEDR")

    bad, slower = judge(snapshot_of(wiring))["findings"]

    assert (bad["severity"], bad["ends"][1]["node"]) == ("error", "gpu2 mlx5_0")
    assert slower["severity"] == "warning" and "these 3 links all run at 4xEDR" in slower["message"]


def test_the_plan_says_whether_a_class_is_meant(judge, wiring, tmp_path):
    plan = tmp_path / "plan.csv"
    plan.write_text(wiring.cable_list())
    assert checks(judge(snapshot_of(wiring), expected=plan)) == []

    plan.write_text(wiring.cable_list().replace("EDR", "HDR"))
    result = judge(snapshot_of(wiring), expected=plan)
    assert (result["verdict"], checks(result)) == ("fail", ["link_degraded"])


@pytest.mark.parametrize("rate", ["1xHDR", "4xSDR"])
def test_a_plan_that_was_written_from_a_bad_cable_does_not_excuse_it(judge, wiring, tmp_path, rate):
    wiring.set_rate(("leaf01", 21), rate)
    (tmp_path / "plan.csv").write_text(wiring.cable_list())
    assert checks(judge(snapshot_of(wiring), expected=tmp_path / "plan.csv")) == ["link_degraded"]


@pytest.mark.parametrize("hosts_per_leaf", [2, 4], ids=["one cable to each spine", "two cables"])
def test_a_link_slower_than_those_beside_it_shows_without_models_or_abilities(tmp_path, hosts_per_leaf):
    wiring = fat_tree(12, hosts_per_leaf=hosts_per_leaf)
    wiring.set_rate(("leaf02", 22), "4xSDR")
    wiring.set_rate(("node03", 1), "4xEDR")  # may be an older card
    (tmp_path / "found.csv").write_text(wiring.cable_list())

    [finding] = call(source=tmp_path / "found.csv")["findings"]

    assert finding["check"] == "link_degraded" and {"node": "leaf02", "port": 22} in finding["ends"]
