"""One plan, one list of managers and one of known faults for a cluster with several fabrics."""

import pytest
from fabric_files import call

from lab.fabric import fat_tree

HEADER = "node,port,peer,peer_port\n"
HOSTS = range(1, 5)


def rows(switch, device, first_port=1):
    return [f"{switch},{first_port + host - 1},gpu0{host},{device}" for host in HOSTS]


COMPUTE = [*rows("leaf01", "mlx5_0"), *rows("leaf02", "mlx5_1"), "leaf01,21,spine01,1", "leaf02,21,spine01,2"]
STORAGE = rows("sw-store", "mlx5_2")


@pytest.fixture
def judge_rows(tmp_path):
    def run(found, planned=COMPUTE + STORAGE, **options):
        for name, lines in (("found", found), ("plan", planned)):
            (tmp_path / name).write_text(HEADER + "\n".join([*lines, ""]))
        return call(source=tmp_path / "found", expected=tmp_path / "plan", fail_on="never", **options)

    return run


@pytest.fixture
def compare(judge_rows):
    def run(found, planned=COMPUTE + STORAGE):
        result = judge_rows(found, planned, one_of_several=True)
        assert [part["name"] for part in result["plan_parts"]] == ["leaf01", "sw-store"]
        parts = [part["name"] for part in result["plan_parts"] if part["found"]]
        return parts, [finding["check"] for finding in result["findings"]]

    return run


def unnamed(lines):
    guids = {"leaf01": "0x100", "leaf02": "0x200", "spine01": "0x300", "sw-store": "0x400"}
    return [",".join(guids.get(cell, cell) for cell in line.split(",")) for line in lines]


def test_each_fabric_is_compared_with_its_own_part(compare):
    assert compare(COMPUTE) == (["leaf01"], [])
    assert compare(STORAGE) == (["sw-store"], [])
    assert compare(COMPUTE[1:]) == (["leaf01"], ["link_missing"])


@pytest.mark.parametrize(("found", "other"), [(COMPUTE, "sw-store"), (STORAGE, "leaf01")])
def test_a_plan_whose_trunks_show_another_fabric_needs_no_option(judge_rows, found, other):
    result = judge_rows(found)
    assert result["findings"] == [] and "warnings" not in result
    assert f"The part of the plan with {other}: it is not on this fabric." in result["not_checked"]
    assert judge_rows(found[1:])["verdict"] == judge_rows(found, one_of_several=False)["verdict"] == "fail"


def test_a_dead_leaf_in_a_plan_without_trunks_is_no_other_fabric(judge_rows):
    result = judge_rows([*COMPUTE[:4], "leaf01,21,spine01,1"], COMPUTE[:8])
    assert result["verdict"] == "fail" and "leaf02" in result["findings"][0]["message"]
    assert "--one-of-several" in result["warnings"][0]


def test_a_plan_of_which_nothing_is_here_fails(judge_rows):
    assert judge_rows(STORAGE, COMPUTE)["verdict"] == "fail"


def test_uplinks_are_compared_within_each_fabric_of_a_file(tmp_path):
    def findings(lines):
        (tmp_path / "plan").write_text(HEADER + "\n".join([*lines, ""]))
        return [one["message"] for one in call(source=tmp_path / "plan", fail_on="never")["findings"]]

    assert findings(COMPUTE + STORAGE) == []
    third = [*rows("leaf03", "mlx5_3"), "leaf03,21,spine01,3", "leaf03,22,spine01,4", "leaf02,22,spine01,5"]
    [uneven] = findings(COMPUTE + STORAGE + third)
    assert uneven.startswith("leaf01: 1 uplink, where most leaf switches have 2")


def test_a_stray_cable_does_not_bring_the_other_part_along(compare):
    assert compare([*COMPUTE, "leaf01,9,gpu01,mlx5_2"]) == (["leaf01"], ["node_extra"])
    assert compare(unnamed([*COMPUTE, "leaf01,9,gpu01,mlx5_2"]))[0] == ["leaf01"]


def test_two_fabrics_that_are_cabled_together_show(compare):
    assert compare([*COMPUTE, *STORAGE, "leaf01,30,sw-store,30"]) == (["leaf01", "sw-store"], ["link_extra"])


def test_a_switch_without_a_name_is_known_by_its_hosts_but_not_by_their_names_alone(compare):
    by_host = [line.replace("mlx5_2", "3").replace("mlx5_1", "2").replace("mlx5_0", "1") for line in COMPUTE + STORAGE]
    for plan in (COMPUTE + STORAGE, by_host):
        assert compare(unnamed(COMPUTE), plan)[0] == ["leaf01"]
        assert compare(unnamed(STORAGE), plan)[0] == ["sw-store"]
        assert compare(rows("sw-third", "mlx5_3"), plan) == ([], [])


def test_managers_and_known_faults_may_be_of_another_fabric(start_fabric):
    fabric = start_fabric(fat_tree(4))
    fabric.start_manager()
    ports = [f"{fabric.wiring.devices[f'node0{host}'].port_guid():#018x}" for host in HOSTS]
    options = {"one_of_several": True, "managers_only": True, "acknowledged": [{"node": "sw-store"}]}

    result = fabric.succeed("ib_fabric", managers=[["0x99", ports[0]], "0x98"], **options)

    assert (result["findings"], result["reached_ports"], result["unused_acknowledgements"]) == ([], ports, [0])
    assert "warnings" not in result
    wrong = fabric.call("ib_fabric", managers=[["0x99", ports[1]]], **options)
    assert [finding["check"] for finding in wrong["findings"]] == ["master_unexpected", "manager_missing"]
