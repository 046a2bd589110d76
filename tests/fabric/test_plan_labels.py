"""A plan's labels of switch ports, and its names for hosts' ports."""

import json
import re
from collections import Counter

import fabric_files
import pytest
from planning import (
    Q3400,
    QM8700,
    QM9700,
    SPLIT_QM8700,
    SPLIT_QM9700,
    UNNAMED,
    Site,
    not_checked,
    only_finding,
    passes,
    rail_tree,
)

P2P = "Rack,U,Name,HCA/Port,Rack,U,Name,Port"


def one_leaf(model, labels, description=None):
    site = Site()
    site.switch("leaf", model, description)
    for number in labels.values():
        site.plug(f"h{number}", "mlx5_0", "leaf", number)
    return site, [f"leaf,{label},h{number},mlx5_0" for label, number in labels.items()]


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (QM8700, {"1/2": 2, "1/21": 21}),
        (QM8700, {"IB1/1": 1, "ib 1/40": 40, "Port 7": 7, "P8": 8, "ib9": 9}),
        (SPLIT_QM8700, {"3/1": 5, "3/2": 6, "1/2": 2, "21": 41}),
        (SPLIT_QM8700, {"1/3/2": 6, "1/2": 3, "1/21": 41}),
        (SPLIT_QM8700, {"IB1/1": 1, "IB1/2": 3}),
        (SPLIT_QM8700, {"2": 2, "21": 21}),
        (QM9700, {"1/1": 1, "1/2": 2, "17/1": 33, "32/2": 64}),
        (QM9700, {"Port 1/17/1": 33, "IB1/4/2": 8, "InfiniBand1/2/1": 3}),
        (QM9700, {"17/1": 33, "1/4/2": 8, "62": 62}),
        (SPLIT_QM9700, {"1/2/1": 3, "1/2/2": 4, "17/2": 67}),
        (SPLIT_QM9700, {"1/2/1": 5, "1/1/2/2": 4, "1/32/2": 127}),
        (Q3400, {"sw1p1": 1, "Port sw72p2": 144}),
        # As spreadsheets that expect the month first, or the day, have made them.
        (QM9700, {"1-Mar": 5, "2-Jan": 2, "1-Feb": 3, "13-Jan": 25}),
        (QM9700, {"3-Jan": 5, "1-Feb": 2, "02. Jan": 3}),
        (QM8700, {"2-Jan": 2, "13-Jan": 13, "Jan-32": 32}),
        (QM8700, {"1-Feb": 2, "Jan-13": 13}),
        (QM9700, {"2001-01-17": 33, "2002-01-04": 8}),
        (QM9700, {"1/17/2001": 33, "03/02/26": 6, "04.01.2026": 7}),
    ],
)
def test_labels_are_read_by_the_switchs_model(tmp_path, model, labels):
    site, rows = one_leaf(model, labels)

    assert passes(site.compare(tmp_path, rows))


@pytest.mark.parametrize(
    ("model", "labels", "words"),
    [
        (SPLIT_QM8700, {"1/1": 1, "1/2": 2}, ["line 3", "'1/2'", "port 2 or port 3", "IB1/2"]),
        (SPLIT_QM9700, {"1/2/1": 3}, ["'1/2/1'", "port 3 or port 5"]),
        (QM9700, {"2-Jan": 2}, ["port 2 or port 3", "dates"]),
        (QM8700, {"1/2": 2, "3/1": 5}, ["line 3", "'3/1'", "not split"]),
        (QM9700, {"1/1": 1, "1/17": 17}, ["line 3", "'1/17'", "17/1 or 1/17/1"]),
        (QM9700, {"1/1": 1, "33/1": 17}, ["'33/1'"]),
        (QM9700, {"46024": 2}, ["'46024'", "date"]),
        (Q3400, {"swA1p1": 1}, ["'swA1p1'", "its number"]),
        (QM9700, {"17/1": 33, "33": 34}, ["line 3", "port 33", "line 2", "one cable"]),
    ],
)
def test_a_label_that_fits_no_port_or_two_is_refused(tmp_path, model, labels, words):
    site, rows = one_leaf(model, labels)

    result = site.compare(tmp_path, rows)

    assert result["failed"] and [word for word in words if word not in result["msg"]] == [], result


def test_a_vendors_bare_number_on_a_split_switch_may_be_a_cage(tmp_path):
    site, _ = one_leaf(SPLIT_QM8700, {"": 41})

    assert "port 41 or port 21" in site.compare(tmp_path, ["R1,1,h41,1,R2,2,leaf,21"], P2P)["msg"]
    assert passes(site.compare(tmp_path, ["R1,1,h41,1,R2,2,leaf,41"], P2P))


def test_one_switchs_dates_tell_the_order_of_anothers(tmp_path):
    site, rows = one_leaf(QM9700, {"2-Jan": 2})
    site.switch("spine", QM9700)
    site.connect(("leaf", 64), ("spine", 5))

    assert passes(site.compare(tmp_path, [*rows, "leaf,32/2,spine,1-Mar"]))


def test_unnamed_switches_are_read_by_the_model_of_those_in_their_place(tmp_path):
    site, rows = one_leaf(SPLIT_QM9700, {"2/1": 5, "2/2": 7}, UNNAMED)
    site.switch("spine", QM9700, UNNAMED)
    site.connect(("leaf", 65), ("spine", 3))

    assert passes(site.compare(tmp_path, [*rows, "leaf,17/1,spine,2/1"]))


def test_a_missing_switchs_labels_are_not_refused(tmp_path):
    site, rows = one_leaf(QM8700, {"1/2": 2})

    finding = only_finding(site.compare(tmp_path, [*rows, "leaf,1/21,spine,1/17/1"]))

    assert finding["message"].startswith("spine is missing") and "(label 1/17/1)" in finding["message"]


def test_a_plan_by_itself_is_not_refused_for_a_model_that_it_is_not_of(tmp_path):
    """A bring-up reads the plan so before it touches anything."""
    (tmp_path / "plan.csv").write_text("node,port,peer,peer_port\nleaf,11/1,a,mlx5_0\nleaf,21,spine,11\n")

    assert fabric_files.call(source=tmp_path / "plan.csv")["summary"]["links"] == 2


def director():
    site = Site()
    for module in ("L01/U1", "L16/U2", "L20/U1", "S01/U1", "S02/U1"):
        site.switch(module, QM8700, f"MF0;core:MCS8500/{module}")
    for index, leaf in enumerate(("L01/U1", "L16/U2", "L20/U1")):
        site.connect((leaf, 21), ("S01/U1", index + 1))
        site.connect((leaf, 22), ("S02/U1", index + 1))
    site.plug("a", "mlx5_0", "L01/U1", 3)
    site.plug("b", "mlx5_0", "L16/U2", 20)
    return site


@pytest.mark.parametrize(
    "ends",
    [
        ("CORE,Blade 1_Port 1/3", "core,Blade 16_Port 2/20"),
        ("core,1/1/3", "core,IB16/2/20"),
        ("core/L01,3", "core/L16/U2,20"),
    ],
)
def test_a_directors_blades_are_read_and_its_backplane_is_not_extra(tmp_path, ends):
    result = director().compare(tmp_path, [f"{ends[0]},a,mlx5_0", f"{ends[1]},b,mlx5_0"])

    assert passes(result) and not_checked(result, "Where the links inside directors")


def test_a_lost_spine_module_is_found_though_the_plan_lacks_the_backplane(tmp_path):
    site, rows = director(), ["core,1/1/3,a,mlx5_0", "core,16/2/20,b,mlx5_0"]
    memory = {"since": tmp_path / "last.json", "snapshot": tmp_path / "last.json"}
    assert passes(site.compare(tmp_path, rows, **memory))

    fabric_files.unplug(site, "S02/U1")

    assert only_finding(site.compare(tmp_path, rows, **memory))["message"].startswith("core/S02 is missing")


@pytest.mark.parametrize(("kept", "gap"), [("gpu", "between switches"), ("spine", "to hosts")])
def test_a_plan_of_only_hosts_or_only_trunks_says_what_it_leaves_out(tmp_path, kept, gap):
    site = rail_tree()

    result = site.compare(tmp_path, [row for row in site.rows() if kept in row])

    assert passes(result) and not_checked(result, f"Where the links {gap}")


@pytest.mark.parametrize(
    ("plan", "differences"),
    [
        ("director-switches.ndt.gz", {}),
        # Its makers have spoiled three rows, and left out the adapters that have no name.
        ("director-hosts.ndt.gz", {"node_missing": 1, "node_replaced": 1, "link_miswired": 1, "node_extra": 92}),
    ],
)
def test_real_director_plans_give_only_their_real_differences(sample, plan, differences):
    source = sample("ibnetdiscover/putty-log-hdr.txt.gz")
    without_plan = fabric_files.checks(fabric_files.call(source=source, fail_on="never"))

    result = fabric_files.call(source=source, expected=sample(f"ndt/{plan}"), fail_on="never")

    assert Counter(check for check in fabric_files.checks(result) if check not in without_plan) == differences
    assert not re.search(r"/S\d\d", json.dumps(result["findings"]))


def crossed(calls_itself):
    site = rail_tree(calls_itself=calls_itself)
    rows = site.rows()
    site.move({("gpu01 mlx5_0", 1): ("gpu01 mlx5_1", 1), ("gpu01 mlx5_1", 1): ("gpu01 mlx5_0", 1)})
    return site, rows


def renamed(rows, names):
    return [row.replace("mlx5_0", names[0]).replace("mlx5_1", names[1]) for row in rows]


@pytest.mark.parametrize(
    ("in_plan", "on_fabric"),
    [
        (("mlx5_0", "mlx5_1"), ("HCA-1", "HCA-2")),
        (("HCA-1", "HCA-2"), ("mlx5_0", "mlx5_1")),
        (("ib0", "IB1"), ("mlx5_0", "mlx5_1")),
        (("1", "2"), ("HCA-1", "HCA-2")),
    ],
)
def test_rails_are_checked_through_the_hosts_facts_or_said_to_be_unchecked(tmp_path, in_plan, on_fabric):
    site, rows = crossed(lambda rail: on_fabric[rail])

    blind = site.compare(tmp_path, renamed(rows, in_plan))
    seeing = site.compare(tmp_path, renamed(rows, in_plan), host_ports=site.host_ports())

    # Without them, only the host's peers tell.
    assert fabric_files.checks(blind) == ["rail_crossed"] and not_checked(blind, "The rails of 8 hosts")
    assert only_finding(seeing)["host"] == "gpu01" and not not_checked(seeing, "The rails")


def test_a_finding_has_the_inventorys_name_and_the_real_device(tmp_path):
    site = rail_tree(calls_itself=lambda rail: f"HCA-{rail + 1}")
    hosts = [
        {**host, "host": f"10.0.0.{index}", "hostname": host["host"]} for index, host in enumerate(site.host_ports())
    ]
    rows = renamed(site.rows(), ("ib0", "ib1"))
    fabric_files.unplug(site, "gpu02 mlx5_1")

    finding = only_finding(site.compare(tmp_path, rows, host_ports=hosts))

    assert [finding[key] for key in ("check", "host", "device", "port")] == ["link_missing", "10.0.0.2", "mlx5_1", 1]
    assert "gpu02 mlx5_1 (label ib1)" in finding["message"]


@pytest.mark.parametrize("names", [("HCA0", "HCA1"), ("HCA 1", "HCA 2"), ("rail-a", "rail-b")])
def test_a_sites_own_names_for_adapters_are_no_alarm(tmp_path, names):
    site = rail_tree(calls_itself=lambda rail: f"HCA-{rail + 1}")

    result = site.compare(tmp_path, renamed(site.rows(), names), host_ports=site.host_ports())

    assert passes(result) and not_checked(result, "The rails of 8 hosts")


@pytest.mark.parametrize(("model", "checks"), [(QM9700, []), (Q3400, ["link_degraded"])])
def test_800g_is_a_twin_port_only_on_ndr_switches(tmp_path, model, checks):
    site = Site()
    site.switch("leaf", model, "leaf")
    site.plug("a", "mlx5_0", "leaf", 1, rate="4xNDR")

    result = site.compare(tmp_path, ["leaf,1,a,mlx5_0,800G"], "node,port,peer,peer_port,speed")

    assert fabric_files.checks(result) == checks


def test_numbers_that_like_hosts_do_not_follow_are_no_alarm(tmp_path):
    site = rail_tree()

    result = site.compare(tmp_path, renamed(site.rows(), ("2", "1")), host_ports=site.host_ports())

    assert passes(result) and not_checked(result, "The rails of 8 hosts")


def test_nvidias_numbers_are_no_alarm_on_a_host_whose_devices_have_gaps(tmp_path):
    site = Site()
    site.switch("leaf")
    site.plug("dgx", "mlx5_0", "leaf", 1)
    site.plug("dgx", "mlx5_3", "leaf", 2)

    result = site.compare(tmp_path, ["R1,1,dgx,1,R2,2,leaf,1", "R1,1,dgx,2,R2,2,leaf,2"], P2P)

    assert passes(result) and not_checked(result, "The rails of 1 host")


def test_hca_numbers_are_not_guessed_where_the_order_of_devices_is_open(tmp_path):
    site = Site()
    site.switch("leaf")
    for number in range(12):
        site.plug("dgx", f"mlx5_{number}", "leaf", number + 1)
    by_letters = sorted(range(12), key=str)
    rows = [f"leaf,{number + 1},dgx,HCA-{index + 1}" for index, number in enumerate(by_letters)]

    result = site.compare(tmp_path, rows, host_ports=site.host_ports())

    assert passes(result) and not_checked(result, "The rails of 1 host")


NETBOX = "ID,Device A,Termination A,Device B,Termination B"


def test_of_netboxs_cables_only_infiniband_counts_also_where_a_switch_is_off(tmp_path):
    site = rail_tree()
    others = ["leaf0r0,mgmt0,oob,Ethernet1/1", "gpu00,mlx5_7,tor,1/1", "tor,1/48,router,1/1", "leaf0r0,PSU1,pdu,12"]
    rows = [f"{index},{row}" for index, row in enumerate([*site.rows(), *others], start=1)]
    assert passes(site.compare(tmp_path, rows, NETBOX))

    fabric_files.unplug(site, "leaf1r1")

    assert only_finding(site.compare(tmp_path, rows, NETBOX))["message"].startswith("leaf1r1 is missing")
    assert "no cable on a switch" in site.compare(tmp_path, rows[-3:-1], NETBOX)["msg"]


@pytest.mark.parametrize(
    ("planned", "found", "checks"),
    [
        ("200G", "4xHDR", []),
        ("100G", "4xEDR", []),
        ("100G", "2xHDR", []),
        ("100G", "4xHDR", []),
        ("400G", "4xHDR", ["link_degraded"]),
    ],
)
def test_gigabits_are_met_by_any_width_and_speed(tmp_path, planned, found, checks):
    site = Site()
    site.switch("leaf")
    site.plug("a", "mlx5_0", "leaf", 1, rate=found)

    result = site.compare(tmp_path, [f"leaf,1,a,mlx5_0,{planned}"], "node,port,peer,peer_port,speed")

    assert fabric_files.checks(result) == checks
