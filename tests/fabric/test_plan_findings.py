"""One finding for each mistake in the cabling, in the plan's words."""

import json
import random

import fabric_files
import pytest
from planning import QM9700, UNNAMED, Site, only_finding, passes, rail_tree


def all_findings(site, folder, rows):
    site.compare(folder, rows, snapshot=folder / "fabric.json")
    return json.loads((folder / "fabric.json").read_text())["findings"]


def moves_in(findings):
    ends = (end for finding in findings for end in finding["ends"] if "belongs" in end)
    return {(end["node"], end["port"]): (end["belongs"]["node"], end["belongs"]["port"]) for end in ends}


def after(site, folder, moves):
    """The one finding after these moves, whose own moves must undo them."""
    rows = site.rows()
    site.move(moves)
    (finding,) = all_findings(site, folder, rows)
    assert moves_in([finding]) == {to: port for port, to in moves.items()}
    return finding


def round_robin(site, names):
    targets = names[1:] + names[:1]
    return {
        (name, port): (to, port) for name, to in zip(names, targets, strict=True) for port in site.devices[name].peers
    }


@pytest.mark.parametrize("names", [["leaf0r0", "leaf1r0"], ["leaf0r0", "leaf0r1"], ["spine0", "spine1"]])
def test_two_exchanged_switches(tmp_path, names):
    site = rail_tree(hosts=7)

    finding = after(site, tmp_path, round_robin(site, names))

    assert finding["message"].startswith(f"{names[0]} and {names[1]} have each other's cables")
    assert "host" not in finding


def test_three_switches_that_went_round(tmp_path):
    site = rail_tree()

    finding = after(site, tmp_path, round_robin(site, ["leaf0r0", "leaf1r0", "leaf1r1"]))

    assert "leaf1r0 has the cables of leaf0r0" in finding["message"]


def test_two_exchanged_hosts(tmp_path):
    site = rail_tree(rails=4)
    moves = round_robin(site, ["gpu01 mlx5_0", "gpu02 mlx5_0"])
    for rail in (1, 2, 3):
        moves |= round_robin(site, [f"gpu01 mlx5_{rail}", f"gpu02 mlx5_{rail}"])

    assert after(site, tmp_path, moves)["message"].startswith("gpu01 and gpu02 have each other's cables, 8 in all")


@pytest.mark.parametrize(
    ("moves", "words"),
    [
        ({port: port + 1 for port in range(1, 21)}, "20 cables in ports 2 to 21 are 1 port too high"),
        ({port: port + 2 for port in range(1, 21)}, "first the one from leaf0r0 port 3 to leaf0r0 port 1."),
        ({port: port % 20 + 1 for port in range(1, 21)}, "from leaf0r0 port 1 to leaf0r0 port 20."),
        ({39: 38, 40: 39}, "Move the plugs from leaf0r0 port 38 to leaf0r0 port 39; from"),
    ],
)
def test_a_row_of_plugs_that_is_off(tmp_path, moves, words):
    site = rail_tree(hosts=20, per_leaf=20)

    finding = after(site, tmp_path, {("leaf0r0", port): ("leaf0r0", to) for port, to in moves.items()})

    assert finding["check"] == "link_miswired" and words in finding["message"]


def test_a_shift_names_only_the_ports_that_are_wrong(tmp_path):
    moves = {("leaf0r0", port): ("leaf0r0", (port + 2) % 8) for port in (1, 3, 5, 7)}

    assert "in ports 3, 5, 7 are" in after(rail_tree(per_leaf=8), tmp_path, moves)["message"]


def unnamed_tree():
    site = rail_tree()
    for device in site.devices.values():
        device.description = UNNAMED if device.is_switch else device.description
    return site


@pytest.mark.parametrize("switch", ["leaf0r0", "spine1"])
def test_an_unnamed_switch_is_known_though_its_plugs_are_shifted(tmp_path, switch):
    moves = {(switch, port): (switch, port + 1) for port in range(1, 5)}

    assert after(unnamed_tree(), tmp_path, moves)["message"].startswith(f"{switch}: the 4 cables")


@pytest.mark.parametrize("make_site", [rail_tree, unnamed_tree])
def test_leaves_with_only_each_others_hosts_are_not_to_be_renamed(tmp_path, make_site):
    site = make_site()
    rows = site.rows()
    site.move({end: to for end, to in round_robin(site, ["leaf0r0", "leaf1r0"]).items() if end[1] < 39})

    message = only_finding(site.compare(tmp_path, rows))["message"]

    assert message.startswith("leaf0r0 and leaf1r0 have each other's cables") and "names" not in message


@pytest.mark.parametrize(("kept", "in_the_way"), [("gpu", "port 1 <-> spine0"), ("spine", "port 39 <-> gpu00")])
def test_a_cable_that_the_plan_leaves_out_is_named_where_it_is_in_the_way(tmp_path, kept, in_the_way):
    site = rail_tree()
    rows = [row for row in site.rows() if kept in row]
    site.move({("leaf0r0", 1): ("leaf0r0", 39), ("leaf0r0", 39): ("leaf0r0", 1)})

    assert f"First move the cable leaf0r0 {in_the_way}" in only_finding(site.compare(tmp_path, rows))["message"]


def test_a_shifted_leaf_that_has_both_ports_of_each_host(tmp_path):
    site = Site()
    site.switch("leaf")
    for port in range(8):
        site.plug(f"h{port // 2}", f"mlx5_{port % 2}", "leaf", port + 1)

    assert "too high" in after(site, tmp_path, {("leaf", port): ("leaf", port + 1) for port in range(1, 9)})["message"]


def test_swaps_on_one_leaf_are_no_shift(tmp_path):
    site = rail_tree(hosts=8, per_leaf=8)
    rows = site.rows()
    site.move({("leaf0r0", port): ("leaf0r0", port + (1 if port % 2 else -1)) for port in range(1, 7)})

    assert fabric_files.checks(site.compare(tmp_path, rows)) == ["link_swapped"] * 3


@pytest.mark.parametrize("order", [[1, 0, 2, 3], [1, 0, 3, 2], [1, 2, 3, 0]])
def test_a_hosts_crossed_rails_are_mended_on_the_host(tmp_path, order):
    moves = {(f"gpu05 mlx5_{rail}", 1): (f"gpu05 mlx5_{to}", 1) for rail, to in enumerate(order) if rail != to}

    finding = after(rail_tree(rails=4), tmp_path, moves)

    assert finding["host"] == "gpu05" and "rails are crossed" in finding["message"]
    assert "leaf" not in finding["message"].split("crossed.")[1]


def test_all_rails_shuffled_give_a_finding_for_each_host(tmp_path):
    site = rail_tree(hosts=32, rails=8, per_leaf=16)
    rows = site.rows()
    for host in range(32):
        ends = [(f"gpu{host:02} mlx5_{rail}", 1) for rail in range(8)]
        site.move(dict(zip(ends, random.Random(host).sample(ends, 8), strict=True)))

    hosts = sorted(finding["host"] for finding in all_findings(site, tmp_path, rows))
    assert hosts == [f"gpu{number:02}" for number in range(32)]


@pytest.mark.parametrize("seed", range(25))
def test_doing_what_the_findings_say_mends_any_muddle(tmp_path, seed):
    site, chance = rail_tree(hosts=12, rails=2, per_leaf=6), random.Random(seed)
    rows = site.rows()
    ports = chance.sample([(leaf, port) for leaf in site.devices if "leaf" in leaf for port in range(1, 9)], 12)
    moves = zip(ports, chance.sample(ports, len(ports)), strict=True)
    site.move({port: to for port, to in moves if port in [(port[0], own) for own in site.devices[port[0]].peers]})

    site.move(moves_in(all_findings(site, tmp_path, rows)))

    assert passes(site.compare(tmp_path, rows))


def test_a_missing_cable_beside_a_mistake_has_its_own_finding(tmp_path):
    site = rail_tree()
    rows = site.rows()
    site.move(round_robin(site, ["leaf0r0", "leaf1r0"]))
    fabric_files.unplug(site, ("leaf0r0", 39))

    assert fabric_files.checks(site.compare(tmp_path, rows)) == ["link_swapped", "link_missing"]


def test_a_move_is_acknowledged_by_the_port_that_it_belongs_in(tmp_path):
    site = rail_tree()
    rows = site.rows()
    site.move({("leaf0r0", 1): ("leaf0r0", 9)})

    assert passes(site.compare(tmp_path, rows, acknowledged=[{"node": "leaf0r0", "port": 1}]))


WORDY = "Cable ID,Switch,Port,Switch rack,Switch U,Host,HCA,Host rack,Host U"


@pytest.fixture
def unmanaged():
    site = Site()
    site.switch("leaf", QM9700, UNNAMED)
    for index, host in enumerate("abc"):
        site.plug(host, "mlx5_0", "leaf", 33 + index)
    ports = {"a": "1/17/1", "b": "1/17/2", "c": "1/18/1"}
    return site, [f"C-{host},ib-leaf-7,{port},R9,U30,{host},mlx5_0,R1,{ord(host) - 90}" for host, port in ports.items()]


def test_a_finding_has_the_plans_words(tmp_path, unmanaged):
    site, rows = unmanaged
    site.set_rate(("leaf", 33), "1xHDR")

    finding = only_finding(site.compare(tmp_path, rows, WORDY))

    assert finding["message"].startswith(
        "ib-leaf-7 port 33 (label 1/17/1, rack R9, U30) <-> a mlx5_0 (rack R1, U7) [cable C-a]: runs at 1xHDR"
    )
    assert (finding["host"], finding["device"]) == ("a", "mlx5_0")
    words = {"node": "ib-leaf-7", "port": 33, "label": "1/17/1", "rack": "R9", "unit": "30", "cable_id": "C-a"}
    assert words in finding["ends"]
    assert passes(site.compare(tmp_path, rows, WORDY, maintenance=["ib-leaf-7"]))


def test_a_plug_in_an_unplanned_port_has_the_panels_label_and_its_own_id(tmp_path, unmanaged):
    site, rows = unmanaged
    site.move({("leaf", 35): ("leaf", 40)})

    finding = only_finding(site.compare(tmp_path, rows, WORDY))

    assert finding["message"].endswith(
        "Move the plug from ib-leaf-7 port 40 (label 20/2, rack R9, U30) [cable C-c] "
        "to ib-leaf-7 port 35 (label 1/18/1, rack R9, U30)."
    )
    assert (finding["ends"][0]["cable_id"], finding["ends"][0]["belongs"]["label"]) == ("C-c", "1/18/1")


def test_a_pulled_cable_has_the_plans_words_at_both_ends(tmp_path, unmanaged):
    site, rows = unmanaged
    fabric_files.unplug(site, ("leaf", 34))

    finding = only_finding(site.compare(tmp_path, rows, WORDY))

    assert finding["message"].startswith(
        "ib-leaf-7 port 34 (label 1/17/2, rack R9, U30) <-> b mlx5_0 (rack R1, U8) [cable C-b]: the host is missing"
    )
    assert finding["host"] == "b"


def test_the_plans_words_stay_text(tmp_path, unmanaged):
    site, rows = unmanaged
    site.set_rate(("leaf", 33), "1xHDR")

    result = site.compare(tmp_path, [row.replace("R9", "{{x}}").replace("C-", "{%\a") for row in rows], WORDY)

    assert "x}}" in only_finding(result)["message"]
    assert not [mark for mark in ("{{", "{%", "\\u0007") if mark in json.dumps(result["findings"])]
