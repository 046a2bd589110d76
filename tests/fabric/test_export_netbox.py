"""NetBox's import form, from `ibkit export`. Our own reader must find the same cabling in it."""

import csv
import json

import fabric_files
import pytest
from commanding import ibkit
from exporting import export, saved
from planning import QM8700, QM9700, SPLIT_QM8700, SPLIT_QM9700, TITLES, UNNAMED, Site, rail_tree

# Of CableImportForm, in NetBox's dcim/forms/bulk_import.py.
COLUMNS = [f"side_{side}_{part}" for side in "ab" for part in ("device", "type", "name")] + ["status", "label"]


def cables(folder, source, *flags):
    text = export(source, "netbox", *flags).stdout
    (folder / "netbox.csv").write_text(text)
    result = fabric_files.call(source=source, expected=folder / "netbox.csv", fail_on="never")
    unplanned = fabric_files.checks(fabric_files.call(source=source, fail_on="never"))
    assert set(fabric_files.checks(result)) <= set(unplanned), result
    assert not [line for line in result["read_as"] + result["not_checked"] if "left out" in line.lower()], result
    titles, *rows = csv.reader(text.splitlines())
    assert titles == COLUMNS
    assert {(row[1], row[4], row[6]) for row in rows} == {("dcim.interface", "dcim.interface", "connected")}
    assert len({end for row in rows for end in ((row[0], row[2]), (row[3], row[5]))}) == 2 * len(rows)
    return [(row[0], row[2], row[3], row[5], row[7]) for row in rows]


def on_one_switch(folder, model):
    site = Site()
    site.switch("leaf", model)
    for port in (1, 2, 33):
        site.plug(f"gpu{port}", "mlx5_0", "leaf", port, rate="2xHDR")
    snapshot = fabric_files.snapshot_of(site, abilities="2x HDR")
    snapshot["nodes"][0]["device_id"] = model[0]
    (folder / "found.json").write_text(json.dumps(snapshot))
    return folder / "found.json"


@pytest.mark.parametrize("model", [QM8700, SPLIT_QM8700, QM9700, SPLIT_QM9700], ids=lambda model: f"{model[1]}")
def test_each_leg_is_a_cable_on_every_panel(tmp_path, model):
    rows = cables(tmp_path, on_one_switch(tmp_path, model))
    assert [row[2:] for row in rows] == [(f"gpu{port}", "mlx5_0", "") for port in (1, 2, 33)]


def test_the_names_are_the_plans(tmp_path):
    found, plan = on_one_switch(tmp_path, QM9700), tmp_path / "plan.csv"
    wanted = [
        ("LEAF", "1/1/1", "GPU1.example.org", "mlx5_0", "C-007"),
        ("LEAF", "1/1/2", "gpu2", "ib0", "C-007"),
        ("LEAF", "1/17/1", "gpu33", "mlx5_0", "0042"),
    ]
    plan.write_text("\n".join([TITLES + ",Cable ID", *map(",".join, wanted), ""]))
    assert cables(tmp_path, found, "--expected", plan) == wanted
    assert export(tmp_path / "netbox.csv", "netbox").stdout == (tmp_path / "netbox.csv").read_text()

    ibkit("scan", "--source", found, "--expected", plan, "--snapshot", tmp_path / "judged.json", status=0)
    assert [(row[1], *row[3:]) for row in cables(tmp_path, tmp_path / "judged.json")] == [
        (row[1], *row[3:]) for row in wanted
    ]


def test_text_stays_text_and_a_device_without_a_name_has_its_guid(tmp_path):
    site = rail_tree(hosts=4)
    site.devices["spine0"].description = UNNAMED
    site.devices["leaf0r0"].description = '=cmd|"a",b;\n'
    site.devices["gpu00 mlx5_0"].description = "@SUM(1) +x"
    site.devices["gpu01 mlx5_0"].description = site.devices["gpu02 mlx5_0"].description = "ubuntu mlx5_0"
    site.add_adapter("dual", "store mlx4_0", ports=2)
    for port in (1, 2):
        site.connect(("leaf0r1", 10 + port), ("dual", port))
    rows = cables(tmp_path, saved(tmp_path, site))
    assert len(rows) == len(site.cables())
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "+", "-", "@"))]
    assert f"{site.devices['spine0'].guid:#018x}" in {row[0] for row in rows}
    assert [row[3] for row in rows if row[2] == "store"] == ["mlx4_0", "mlx4_0/2"]


@pytest.mark.parametrize(
    "name", ["selene-compute-hdr.txt", "dgx-ndr.txt", "lab-mixed-speeds.txt", "putty-log-hdr.txt.gz"]
)
def test_a_real_cluster_reads_back(tmp_path, sample, name):
    source = sample(f"ibnetdiscover/{name}")
    in_directors = 3200 if name.startswith("putty") else 0
    summary = fabric_files.call(source=source, fail_on="never")["summary"]
    assert len(cables(tmp_path, source)) == summary["links"] - summary["aggregation_nodes"] - in_directors
