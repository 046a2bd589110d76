"""The files that ib_fabric reads and writes, through the real binary."""

import csv
import gzip
import json
import re

import pytest
from fabric_files import call

from lab.fabric import fat_tree


def counts(result):
    assert "summary" in result, result
    return tuple(result["summary"][key] for key in ("switches", "adapters", "links"))


def cabling_findings(result):
    return [one for one in result["findings"] if re.match(r"node_|link_(missing|extra|swapped|miswired)", one["check"])]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lab-mixed-speeds.txt", (2, 13, 16)),
        ("ports-format.txt", (4, 3, 4)),
        ("dgx-ndr.txt", (40, 582, 1114)),
        ("putty-log-hdr.txt.gz", (400, 2328, 8723)),
        ("selene-compute-hdr.txt", (666, 4341, 12852)),
    ],
)
def test_captured_fabrics_load_and_equal_their_exports(sample, tmp_path, name, expected):
    source = sample(f"ibnetdiscover/{name}")
    exports = {option: tmp_path / option for option in ("snapshot", "cable_list", "topology_file")}

    result = call(source=source, **exports)

    assert counts(result) == expected and not result.get("failed") and not result["changed"]
    assert result["counts"]["error"] == 0
    assert result["finding_count"] < 20 and "Aggregation" not in json.dumps(result["findings"])
    assert {gap.split()[0] for gap in result["not_checked"]} >= {"Subnet", "Error", "Mixed", "Bit", "Width"}
    assert counts(call(source=exports["snapshot"])) == counts(call(source=exports["topology_file"])) == expected
    for path in exports.values():
        assert cabling_findings(call(source=source, expected=path)) == []


@pytest.fixture(scope="module")
def fabric(start_shared_fabric):
    wiring = fat_tree(16, hosts_per_leaf=4)
    wiring.add_adapter("twoports", ports=2)
    wiring.connect(("twoports", 1), ("leaf01", 9))
    wiring.connect(("twoports", 2), ("leaf02", 9))
    running = start_shared_fabric(wiring)
    running.start_manager()
    return running


@pytest.mark.parametrize("flags", [[], ["-p"], ["-g"], ["-f"]])
def test_what_ibnetdiscover_prints_is_the_plan_of_that_fabric(fabric, tmp_path, flags):
    path = tmp_path / "saved"
    path.write_text(fabric.run("ibnetdiscover", *flags).stdout)

    assert counts(call(source=path)) == (6, 17, 34)
    assert fabric.succeed("ib_fabric", expected=path)["findings"] == []


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "padded": lambda text: text.replace("\n", "\0\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "terminal": lambda text: f"\x1b[1;32m[root@mgr ~]\x1b[0m# cat it\r\n{text}[root@mgr ~]# ".encode(),
}


@pytest.mark.parametrize("option", ["snapshot", "cable_list", "topology_file"])
def test_a_file_reads_the_same_however_it_was_saved(fabric, tmp_path, option):
    clean, saved = tmp_path / "clean", tmp_path / "saved"
    fabric.succeed("ib_fabric", **{option: clean})
    wanted = call(source=clean)
    assert counts(wanted) == (6, 17, 34)

    for way, save in SAVED.items():
        saved.write_bytes(save(clean.read_text()))
        assert call(source=saved) == wanted, way


def test_ibsim_loads_our_topology_file(fabric, start_fabric, tmp_path):
    snapshot, net = tmp_path / "fabric.json", tmp_path / "net"
    fabric.succeed("ib_fabric", snapshot=snapshot, topology_file=net)
    copy = start_fabric(net)
    copy.start_manager()

    result = copy.succeed("ib_fabric", expected=snapshot)

    assert (counts(result), result["findings"]) == ((6, 17, 34), [])


def test_hostile_descriptions_stay_text(start_fabric, tmp_path):
    descriptions = ["=cmd|' /C calc'!A0", "{{ lookup('env', 'HOME') }}", "a,b;c\td", "\x1b[2Jw=1 lid 9", "nöde \\x41"]
    wiring = fat_tree(8)
    for number, description in enumerate(descriptions, start=2):
        wiring.devices[f"node0{number}"].description = description
        wiring.set_rate((f"node0{number}", 1), "4xEDR" if number % 2 else "1xHDR")
    fabric = start_fabric(wiring)
    files = {option: tmp_path / option for option in ("snapshot", "cable_list", "topology_file")}

    result = fabric.call("ib_fabric", cable_details="never", **files)

    assert [one["check"] for one in result["findings"]].count("link_degraded") == len(descriptions)
    for text in (json.dumps(result["findings"], ensure_ascii=False), *(path.read_text() for path in files.values())):
        assert not re.search(r"\{\{|\x1b|\\u001b", text)
    stored = {node["description"] for node in json.loads(files["snapshot"].read_text())["nodes"]}
    assert {re.sub(r"\\x(..)", lambda match: chr(int(match[1], 16)), one) for one in stored} > set(descriptions)
    rows = list(csv.reader(files["cable_list"].read_text().splitlines()))
    assert {len(row) for row in rows} == {9} and not [cell for row in rows for cell in row if cell[:1] in "=+-@"]
    for path in files.values():
        assert cabling_findings(fabric.call("ib_fabric", expected=path, cable_details="never")) == []
    assert counts(start_fabric(files["topology_file"]).call("ib_fabric", cable_details="never")) == (1, 8, 8)


def test_findings_use_the_node_name_map(fabric, tmp_path):
    names, plan = tmp_path / "names", tmp_path / "plan.csv"
    names.write_text(f'# rack 7\n{fabric.wiring.devices["leaf01"].guid:#x} "r7-top"\n')
    plan.write_text(fabric.wiring.cable_list().replace("leaf01", "r7-top") + "r7-top,30,spine01,30,\n")

    result = fabric.call("ib_fabric", expected=plan, node_name_map=names, cable_details="never")

    assert [one["message"].split(":")[0] for one in result["findings"]] == ["r7-top port 30 <-> spine01 port 30"]


def test_the_result_has_200_findings_and_the_snapshot_all(tmp_path):
    plan, source, snapshot = tmp_path / "plan.csv", tmp_path / "found.csv", tmp_path / "fabric.json"
    rows = fat_tree(648).cable_list().splitlines()
    plan.write_text("\n".join([*rows, ""]))
    source.write_text("\n".join([rows[0], *rows[1:649:2], *rows[649:], "guest,1,leaf033,20,", ""]))

    result = call(source=source, expected=plan, snapshot=snapshot)

    assert (result["finding_count"], result["counts"]) == (325, {"error": 324, "warning": 1})
    assert [one["severity"] for one in result["findings"]] == ["error"] * 199 + ["warning"]
    assert len(json.loads(snapshot.read_text())["findings"]) == 325


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "absent"}, "has no such file"),
        ({"source": "plan", "expected": "plan", "cable_list": "./plan"}, "would overwrite"),
        ({"source": "plan", "cable_list": "."}, "is a folder"),
        ({"source": "plan", "clear_counters": True}, "takes a scan"),
        ({"source": "plan", "since": "plan"}, "not the snapshot of a scan"),
        ({"source": "plan", "since": "plan", "links_restarted": "all"}, "do not go together"),
        ({"source": "plan", "managers": ["0x12g"]}, "must have a port GUID"),
        ({"source": "plan", "m_key": "hunter2"}, "m_key must be a number"),
        ({"source": "plan", "acknowledged": [{"port": 3}]}, "needs a node"),
        ({"source": "plan", "acknowledged": [{"check": "link_slow"}]}, "link_degraded"),
        ({"source": "plan", "counter_limits": [{"counter": "symbols"}]}, "symbol_error"),
        ({"source": "later"}, "version '2', but this release reads version 1"),
        ({"source": "workbook"}, "Save the sheet as CSV"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plan").write_text(fat_tree(4).cable_list())
    (tmp_path / "later").write_text('{"format": "ibkit.infiniband.fabric", "nodes": [{"kind": 7}], "version": 2}')
    (tmp_path / "workbook").write_bytes(b"PK\x03\x04\x14\x00")

    result = call(snapshot="out", fail_on="never", **options)

    assert result["failed"] and cause in result["msg"] and "hunter2" not in result["msg"]
    assert not (tmp_path / "out").exists()


@pytest.mark.full
def test_10000_hosts_fit_in_150_mb(tmp_path):
    """The most that a run holds: a fabric, a plan and a baseline, each with counters, three files and a history."""
    net, first = tmp_path / "net", tmp_path / "first.json"
    net.write_text(fat_tree(10000).net_file())
    call(source=net, snapshot=first)
    snapshot = json.loads(first.read_text()) | {"scanned_at": 1700000000}
    abilities = "1x 2x 4x SDR DDR QDR FDR EDR HDR"
    for port in (port for node in snapshot["nodes"] for port in node["ports"]):
        port.update(state="active", physical_state="link_up", supported=abilities, enabled=abilities)
        port["counters"] = {"port_xmit_wait": 123456789}
    first.write_text(json.dumps(snapshot))
    files = {option: tmp_path / option for option in ("snapshot", "cable_list", "topology_file", "history")}

    result = call("prlimit", f"--data={150 << 20}", source=first, expected=first, since=first, **files)

    assert (result.get("verdict"), result.get("failed")) == ("pass", None), result
    assert result["summary"]["adapters"] == 10000 and all(path.exists() for path in files.values())
