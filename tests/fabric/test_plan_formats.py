"""The formats of a cabling plan, through the real binary. The samples are the fuzzer's seeds, all of CABLES."""

import csv
import gzip
import io
import json
import re

import pytest
from fabric_files import call, checks
from running import CHECKOUT

from lab.fabric import Wiring, fat_tree

SEEDS = CHECKOUT / "tests" / "fuzz" / "seeds"
CABLES = [
    ("leaf01", 1, "gpu01", "mlx5_0"),
    ("leaf01", 2, "gpu02", "mlx5_0"),
    ("leaf01", 21, "spine01", 1),
    ("leaf02", 1, "gpu01", "mlx5_1"),
    ("leaf02", 2, "gpu02", "mlx5_1"),
    ("leaf02", 21, "spine01", 2),
]
FORMATS = {
    "cable_table/cable_list.csv": "a cable list, with 6 rows",
    "cable_table/untitled.csv": "a cable list without titles",
    "cable_table/guessed.csv": "columns were guessed",
    "cable_table/merged.csv": "from the row above. Left out: 1 row of spare ports, 1 row of totals",
    "p2p/racks.csv": "NVIDIA's P2P sheet, with 6 rows",
    "p2p/own_devices.csv": "table of the hosts' devices",
    "p2p/typed.csv": "with A and Z ends",
    "p2p/links.csv": "1 row of Ethernet or NVLink",
    "p2p/legend.csv": "Sheet 'Cover' has no table of cables",
    "ndt/joined.csv": "UFM's NDT, with 2 rows",
    "netbox/export.csv": "1 row of cables that are being decommissioned",
    "netbox/import.csv": "1 row of cables that are not InfiniBand",
    "netbox/connections.csv": "interface connections",
    "topo/two_leaves.topo": "a .topo file",
    "iblinkinfo/nodes.txt": "iblinkinfo",
    "iblinkinfo/lines.txt": "iblinkinfo",
    "db_csv/two_leaves.db_csv": "db_csv",
}
RATED = "node,port,peer,peer_port,rate"
NO_RATES = ["2 x 400G", "200G or 400G", "200 or 400", "HDR until NDR", "300G", "424G", "600G", "1 Gbps"]


def short(value):
    return ascii(value)[-30:]


def seed(name):
    return (SEEDS / name).read_text()


def sheet(titles="node,port,peer,peer_port", row="{},{},{},{}"):
    return "".join(f"{line}\n" for line in [titles, *(row.format(*cable) for cable in CABLES)])


def net_file(cables):
    wiring = Wiring()
    for name in ("leaf01", "leaf02", "spine01"):
        wiring.add_switch(name)
    for switch, port, peer, peer_port in cables:
        if isinstance(peer_port, str):
            peer, peer_port = wiring.add_adapter(f"{peer}-{peer_port}", f"{peer} {peer_port}").name, 1
        wiring.connect((switch, port), (peer, peer_port))
    return wiring.net_file()


@pytest.fixture
def compare(tmp_path):
    """The result for a plan, against a fabric of CABLES or of others."""

    def run(plan, cables=CABLES, **options):
        (tmp_path / "net").write_text(net_file(cables))
        (tmp_path / "plan").write_bytes(plan if isinstance(plan, bytes) else plan.encode())
        return call(source=tmp_path / "net", expected=tmp_path / "plan", fail_on="never", **options)

    return run


@pytest.fixture
def load(tmp_path):
    """The result for a file as the source, with its `nodes` by description."""

    def run(text):
        (tmp_path / "source").write_text(text)
        result = call(source=tmp_path / "source", snapshot=tmp_path / "out.json", fail_on="never")
        assert "verdict" in result, result
        nodes = json.loads((tmp_path / "out.json").read_text())["nodes"]
        return result | {"nodes": {node["description"]: node for node in nodes}}

    return run


def said(result):
    return json.dumps(result["read_as"], ensure_ascii=False)


def crossed_rails():
    cables = list(CABLES)
    cables[0], cables[3] = (*CABLES[0][:3], "mlx5_1"), (*CABLES[3][:3], "mlx5_0")
    return cables


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_passes_its_fabric_and_no_other(compare, name):
    result = compare(seed(name))

    assert checks(result) == [] and not result.get("warnings")
    assert FORMATS[name] in said(result)
    moved = [("leaf01", 22, "spine01", 1) if cable[1:] == (21, "spine01", 1) else cable for cable in CABLES]
    assert checks(compare(seed(name), moved)) == ["link_miswired"]
    assert compare(seed(name), crossed_rails())["verdict"] == "fail"


def with_separator(separator, quoting=csv.QUOTE_MINIMAL):
    def save(text):
        out = io.StringIO()
        csv.writer(out, delimiter=separator, quoting=quoting).writerows(csv.reader(text.splitlines()))
        return out.getvalue().encode()

    return save


SAVED = {
    "utf-8-sig": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "empty rows": lambda text: text.replace("\n", "\n\n").encode(),
    "title": lambda text: re.sub(r"\A(#sheet: .*\n)?", r"\1Cabling of hall 2, as built\n\n", text).encode(),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").encode(),
}
SAVED_TABLE = {
    "semicolons": with_separator(";"),
    "tabs": with_separator("\t"),
    "bars": with_separator("|"),
    "all quoted": with_separator(",", csv.QUOTE_ALL),
    "sep line": lambda text: b"sep=;\r\n" + with_separator(";")(text),
    "upper case": lambda text: text.upper().encode(),
    "lower case": lambda text: text.lower().encode(),
    "rows of commas": lambda text: text.replace("\n", "\n,,,\n").encode(),
    "blanks": lambda text: text.replace(",", " , ").encode(),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_reads_the_same_however_it_was_saved(compare, name):
    text = seed(name)
    is_table = name.endswith("csv") and not text.startswith("#sheet")

    for way, save in (SAVED | SAVED_TABLE if is_table else SAVED).items():
        result = compare(save(text))
        assert result.get("findings") == [] and not result.get("warnings"), (way, result)


@pytest.mark.parametrize(
    "plan",
    [
        sheet("Source Device,Source Interface,Destination Device,Destination Interface"),
        sheet("A-End Device,A-End Port,B-End Device,B-End Port"),
        sheet("Leaf,Port,Node,HCA"),
        sheet("Switch,Port,Host,HCA,Interface", "{},{},{},{},"),
        sheet("Switch,Port,Interface,Host,HCA", "{0},{1},IB1/{1},{2},{3}"),
        sheet("Switch,Port,HCA,Host", "{0},{1},{3},{2}"),
        sheet("ID,node,port,peer,peer_port", "C,{},{},{},{}") + "# C7,leaf01,3,gpu03,mlx5_0\n#todo\n",
        sheet("Switch,Port,Host,HCA,Spine,Spine Port", "{},{},{},{},,") + "leaf01,39,,,spare,1\nleaf01,40,,,,\n",
        sheet(RATED, "{},{},{},{},200G QSFP56 HDR cable"),
        sheet("node,port,peer,peer_port,Width,Speed", "{},{},{},{},4,200G"),
        sheet() + ",,,,,Racks,4,Switches,12\nleaf01,9,,,,kept for gpu09,2\nTotal,,,#REF!\n",
        f"#sheet: Cover\nHall 2,4,12\nRev 2,2026-01-05,3\nRacks,4,Switches,12\nleaf01,QM8700,R9\n#sheet: A\n{sheet()}",
        "# leaf01,9,gpu09,mlx5_0\n" + sheet(),
        sheet("Racks,4,Switches,12,Hosts,64"),
        sheet("Device,Interface,Peer,Peer port,Connection", "{},{},{},{},AOC"),
        sheet("Leaf,Switch,Port,Host,HCA", "first,{},{},{},{}"),
        sheet("Name,HCA/Port,Name,Port", "{2},{3},{0},{1}"),
        sheet('Switch,"Switch\nPort",Host,HCA Name'),
        sheet("Switch,Interface,Host,Port", "{},IB1/{},{},{}"),
        sheet(row="{},'1/{},{},{}"),
        sheet(row='{},="1/{}",{},{}'),
        sheet(row="{},{}.0,{},{}"),
        re.sub(r"(mlx5_\d)", r"\1:1", sheet()),
        re.sub(r",(mlx5_\d)", r" \1,1", sheet()),
        sheet() + "leaf01,3,-,-\nleaf01,4,n/a,\nleaf01,5,Spare,Spare\nleaf01,6,,\nleaf01,7,Reserved for storage,\n",
        sheet() + "Total,,,6\nleaf01 Total,3,,\nTotal,Total,Total,6\nRack 2,Rack 2,Rack 2,Rack 2\n",
        sheet() + "# leaf01,3,gpu03,mlx5_0\n#leaf01,4,gpu04,mlx5_0\nNODE,PORT,PEER,PEER_PORT\n",
        sheet("node,port,peer,peer_port,notes", "{},{},{},{},gepr\u00fcft").encode("cp1252"),
        sheet().encode("utf-8-sig") + sheet("Host;HCA;Switch;Port", "{2};{3};{0};{1}").encode("utf-8-sig"),
        "Host,Switch,Port\ngpu01,leaf01,1\ngpu01,leaf02,1\ngpu02,leaf01,2\ngpu02,leaf02,2\n"
        "Leaf,Port,Spine,Port\nleaf01,21,spine01,1\nleaf02,21,,2\n",
    ],
    ids=short,
)
def test_a_sheet_reads_as_people_make_it(compare, plan):
    result = compare(plan)

    assert result.get("findings") == [] and not result.get("warnings"), result


@pytest.mark.parametrize(
    ("plan", "causes"),
    [
        ("Host,Switch,Port\ngpu01,leaf01,1\n,leaf02,1\n", ["line 3", "merged"]),
        (sheet() + "Rack 2,,,\n,3,gpu03,mlx5_0\n", ["line 9", "merged"]),
        (sheet() + ",3,gpu03,mlx5_0\n", ["line 8", "merged"]),
        (sheet() + "#REF!,3,gpu03,mlx5_0\n", ["line 8", "formula"]),
        ("node,port,peer,peer_port\nleaf01,1,a,1\nleaf02,1,b,1\n,2,,2\n", ["line 4", "totals"]),
        (sheet("node,port,peer,peer_port,notes", '{},{},{},{},"3 m'), ["line 2", "quote"]),
        (sheet() + "leaf01,3,gpu03,\n", ["line 8", "the port of 'gpu03'"]),
        (sheet() + "leaf01,1/3\n", ["line 8", "cut short"]),
        (sheet() + "leaf01,3,#N/A,mlx5_0\n", ["line 8", "formula gave '#N/A'"]),
        (sheet() + "#N/A,3,gpu03,mlx5_0\n", ["line 8", "formula gave '#N/A'"]),
        (sheet() + "leaf01,3,gpu03,#NULL!\n", ["line 8", "formula gave '#NULL!'"]),
        (sheet(RATED, "{},{},{},{},#N/A"), ["line 2", "formula gave '#N/A' for the rate"]),
        *((sheet(RATED, "{},{},{},{}," + rate), ["line 2", f"'{rate}'"]) for rate in NO_RATES),
        (sheet(row="{}\u00a0,{},{},{}").encode("cp1252"), ["line 2", "CSV UTF-8"]),
        (sheet("node,port,peer,peer_port,rate", "{},{},{},{},2x200G"), ["line 2", "'2x200G'"]),
        (sheet("node,port,peer,peer_port,rate", "{},{},{},{},EDR 400G"), ["line 2", "'EDR 400G'"]),
        ("ID,Label,Termination A,Termination B,Status\n1,,1/1,ib0,Connected\n", ["line 1", "All Data"]),
        ("#sheet: Cover\nRacks,4,Switches,12\n#sheet: Notes\nNone\n", ["no sheet with cables", "'Notes'"]),
        ("#sheet: Cover\nHall 2\n#sheet: Row 1\n\n" + sheet() + "a,1,b,\n", ["sheet 'Row 1', row 9", "'b'"]),
        (seed("p2p/legend.csv").replace("^gpu", "(a+)+"), ["sheet 'Legend', row 2", "regular expression"]),
        (seed("p2p/own_devices.csv") + "2,mlx5_4\n", ["line 12", "'mlx5_4'"]),
        (seed("topo/two_leaves.topo").replace("50G", "60G"), ["line 4", "'-4x-60G->'"]),
        (seed("topo/two_leaves.topo")[:-5], ["line 11", "cut short"]),
        (seed("iblinkinfo/nodes.txt") * 2, ["two runs"]),
        (seed("iblinkinfo/lines.txt") * 2, ["two runs"]),
        (seed("db_csv/two_leaves.db_csv") * 2, ["two runs"]),
        (b"PK\x03\x04", ["infiniband_expected_topology", "CSV"]),
    ],
    ids=short,
)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_cause(compare, plan, causes):
    result = compare(plan)

    assert result.get("failed") and all(cause in result["msg"] for cause in causes), result


@pytest.mark.parametrize("name", ["iblinkinfo/nodes.txt", "iblinkinfo/lines.txt", "db_csv/two_leaves.db_csv"])
def test_a_dump_that_is_cut_short_is_refused(compare, name):
    text = seed(name)

    for size in range(300, len(text) - 100, 131):
        assert "cut short" in compare(text[:size]).get("msg", ""), text[:size]


@pytest.mark.parametrize(
    ("plan", "warning"),
    [
        (sheet("node,port,peer,peer_port,Cable", "{},{},{},{},NDR AOC"), "line 2: column 5, 'Cable', has 'NDR AOC'"),
        (sheet("node,port,peer,peer_port,Bandwidth", "{},{},{},{},200"), "title it Rate"),
        (sheet("node,port,peer,peer_port,rate,Cable", "{},{},{},{},200G,400G AOC"), "rates are from column 5"),
        (sheet("node,port,peer,peer_port,ID", "{},{},{},{},S\u00fcd").encode("cp1252"), "CSV UTF-8"),
        (sheet() + "leaf01,3,#N/A,#N/A\n", "line 8: left out, from here on: 1 row with an end that a formula"),
        (sheet() + "#N/A,#N/A,#N/A,#N/A\n", "a formula did not find"),
        (f"#sheet: A\n{sheet()}#sheet: Addresses\ngpu01,mlx5_0,10.0.0.1\n", "this may be a cable"),
    ],
    ids=short,
)
def test_what_is_not_used_but_may_matter_gives_one_warning(compare, plan, warning):
    result = compare(plan)

    assert checks(result) == [] and len(result["warnings"]) == 1 and warning in result["warnings"][0], result


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (f"#sheet: A\n{sheet()}#sheet: B\nWo,Buchse,Wer,Karte\nleaf03,1,gpu03,mlx5_0\n", "sheet 'B', row 2"),
        (f"#sheet: A\n{sheet()}#sheet: B\nC9,leaf03,21,spine01,3\n", "sheet 'B', row 1"),
        (sheet("leaf,9,h9,mlx5_0,,new"), "line 1"),
        (sheet("leaf,9,h9,"), "line 1"),
        (sheet("Switch,Port,Host,HCA,Spine,Spine Port", "{},{},{},{},,") + "leaf01,39,,,spine1,1\n", "line 8"),
        (sheet() + ",,,,,leaf03,1,gpu03,mlx5_0\n", "other columns"),
        (seed("p2p/links.csv").replace("ethernet,", ","), "Protocol"),
        (seed("netbox/export.csv") + '9,,1/5,"ib0,ib1",leaf01,gpu05,,,Connected,\n', "several terminations"),
        (seed("netbox/export.csv") + "9,,1/5,Front 1,leaf01,pp01,,,Connected,\n", "patch panels"),
        (seed("netbox/import.csv") + "leaf01,dcim.interface,5,pp01,dcim.frontport,1,connected\n", "patch panels"),
    ],
    ids=short,
)
def test_cables_that_were_not_read_count_in_the_verdict(compare, tmp_path, plan, words):
    result = compare(plan)

    assert checks(result) == ["source_incomplete"] and result["verdict"] != "pass" and not result.get("warnings")
    assert all(part in result["findings"][0]["message"] for part in (str(tmp_path / "plan"), words)), result


@pytest.mark.parametrize("title", ["Cable ID", "Rack", "U"])
@pytest.mark.parametrize("cell", ["#N/A", "#REF!", "#NAME?", "#A", "#2"])
def test_a_cable_is_no_comment_for_its_id_or_place(compare, title, cell):
    plan = sheet(f"{title},node,port,peer,peer_port", ",{},{},{},{}") + f"{cell},leaf01,3,gpu03,mlx5_0\n"

    result = compare(plan)

    assert result["verdict"] == "fail" and "gpu03" in json.dumps(result["findings"])
    assert (cell in json.dumps(result["findings"])) == (len(cell) == 2)


@pytest.mark.parametrize(
    "titles",
    [
        "StartDevice,StartPort,EndDevice,EndPort",
        "SrcDevice,SrcPort,DstDevice,DstPort",
        "Protocol,A-Node,A-Port,Z-Node,Z-Port",
        "A-Node Name,A-Type,A-Port,Z-Node Name,Z-Type,Z-Port",
        "Rack,U,Name,HCA/Port,Rack,U,Name,Port",
        "Device A,Termination A,Device B,Termination B",
        "side_a_device,side_a_name,side_b_device,side_b_name",
        "Device,Interface,Connection",
        "Switch,Port,Host,HCA",
        "node,port,peer,peer_port",
    ],
)
def test_tables_side_by_side_are_refused(compare, titles):
    assert re.search("line 1: .* side by side", compare(sheet(f"{titles},,{titles}"))["msg"])


def test_a_second_device_column_does_not_make_a_host_of_the_switch(compare):
    plan = "Switch,Port,Host,HCA,Interface\nleaf01,1,gpu01,mlx5_0,ib0\n"

    assert checks(compare(plan, CABLES[:1])) == []


def test_rows_without_a_rate_are_counted_if_others_have_one(compare):
    plan = sheet(RATED, "{},{},{},{},")

    assert "No rate is planned in 5 rows" in said(compare(plan.replace(",\n", ",HDR\n", 1)))
    assert "No rate" not in said(compare(plan))


def test_netbox_may_have_rates_of_other_cables(compare):
    plan = sheet("Device,Name,Connection,Speed", "{},{},{} > {},200 Gbps") + "gpu01,eno1,tor1 > Ethernet1,1 Gbps\n"

    assert checks(compare(plan)) == []
    assert set(checks(compare(plan.replace("200", "400")))) == {"link_degraded"}


@pytest.mark.parametrize(("word", "speed"), [("32G", "QDR"), ("40G", "QDR"), ("54G", "FDR"), ("56G", "FDR")])
def test_a_rate_as_cards_are_sold_is_compared(tmp_path, word, speed):
    (tmp_path / "plan").write_text(sheet(RATED, "{},{},{},{}," + word))

    def findings(rate):
        (tmp_path / "net").write_text(sheet(RATED, "{},{},{},{}," + rate))
        return set(checks(call(source=tmp_path / "net", expected=tmp_path / "plan", fail_on="never")))

    assert (findings(f"4x{speed}"), findings("4xDDR")) == (set(), {"link_degraded"})


@pytest.mark.parametrize(
    ("words", "lanes", "speed"),
    [
        (["4xHDR", "4X HDR", "HDR200", "200G HDR", "HDR 200 Gb/s", "HDR (200Gbps) AOC", "4x50G"], 4, "HDR"),
        (["HDR100", "HDR 100G"], 2, "HDR"),
        (["NDR200"], 2, "NDR"),
        (["NDR 400G", "NDR 800G", "IB NDR400"], 4, "NDR"),
        (["4xXDR", "XDR 800G"], 4, "XDR"),
        (["FDR10 40G"], 4, "FDR10"),
        (["hdr", "53.125 Gbps"], None, "HDR"),
    ],
)
def test_a_rate_gives_width_and_speed(load, words, lanes, speed):
    for word in words:
        port = load(f"node,port,peer,peer_port,speed\nleaf01,1,gpu01,mlx5_0,{word}\n")["nodes"]["leaf01"]["ports"][0]

        assert (port.get("lanes"), port["speed"]) == (lanes, speed), word


@pytest.mark.parametrize("word", ["{}G", "{} Gb/s", "{}", "{}000", "{}000 Mb/s", '"{},000"', "{}E+03"])
def test_a_rate_in_gigabits_is_compared(compare, word):
    def findings(gbps):
        return set(checks(compare(sheet("node,port,peer,peer_port,Speed", "{},{},{},{}," + word.format(gbps)))))

    assert (findings(200), findings(400)) == (set(), {"link_degraded"})


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cable_table/guessed.csv", ["C3", "R9", "30", "R8", "40"]),
        ("cable_table/merged.csv", ["#3"]),
        ("p2p/racks.csv", ["R9", "30", "R8", "40"]),
        ("p2p/typed.csv", ["R9", "30", "R8", "40"]),
        ("ndt/joined.csv", ["R9", "30", "R8", "40"]),
        ("netbox/export.csv", ["C3", "R9", "R8"]),
    ],
)
def test_a_finding_has_the_plans_id_racks_and_units(compare, name, words):
    findings = compare(seed(name), [cable for cable in CABLES if cable != CABLES[2]])["findings"]

    assert len(findings) == 1 and all(f'"{word}"' in json.dumps(findings) for word in words), findings


def test_netbox_connections_as_older_releases_export_them(compare):
    plan = re.sub(r"(\w+) > (\w+)", r'"\1\n    \n  \n  \2"', seed("netbox/connections.csv"))

    assert checks(compare(plan)) == []


def test_db_csv_gives_states_rates_and_abilities(load):
    text = seed("db_csv/two_leaves.db_csv")

    leaf = load(text.replace('"leaf01"', '"say "hi", leaf"'))["nodes"]['say "hi", leaf']

    assert (leaf["kind"], leaf["port_count"], leaf["device_id"]) == ("switch", 41, 0xD2F0)
    assert [(port.get("state"), port.get("lanes"), port.get("speed")) for port in leaf["ports"][-2:]] == [
        ("active", 4, "HDR"),
        ("down", None, None),
    ]
    assert set(checks(load(text.replace("4,5,2,19,19,1024", "4,5,1,19,19,512")))) == {"link_degraded"}


@pytest.mark.parametrize("managed", [False, True])
def test_what_iblinkinfo_prints_is_the_plan_of_that_fabric(start_fabric, load, tmp_path, managed):
    wiring = fat_tree(8, hosts_per_leaf=4)
    wiring.add_adapter("twoports", ports=2)
    wiring.connect(("twoports", 1), ("leaf01", 9))
    wiring.connect(("twoports", 2), ("leaf02", 9))
    fabric = start_fabric(wiring)
    if managed:
        fabric.start_manager()
    fabric.call("ib_fabric", cable_list=tmp_path / "scanned.csv", cable_details="never")

    for flags in ([], ["-l"]):
        result = load(fabric.run("iblinkinfo", *flags).stdout)

        port = result["nodes"]["node01 mlx5_0"]["ports"][0]
        assert (port["state"], port["lanes"], port["speed"]) == ("active" if managed else "init", 4, "HDR")
        assert len(result["nodes"]["twoports mlx5_0"]["ports"]) == 2
        against = call(source=tmp_path / "scanned.csv", expected=tmp_path / "source")
        assert checks(against) == [] and against["summary"]["links"] == result["summary"]["links"]


def test_ibnetdiscover_loads_with_descriptions_that_are_no_utf8(tmp_path):
    (tmp_path / "net").write_bytes(net_file(CABLES).replace("gpu01 ", "gp\u00fc01 ").encode("cp1252"))

    assert call(source=tmp_path / "net")["summary"]["links"] == 6


@pytest.mark.parametrize(
    "text",
    [
        "Names of hall 2\n\nGUID,Name,Rack\n{},r7-top,7\n,,\n0x1,-,\nTotal,1,\n",
        'sep=;\r\n"GUID";"Name"\r\n"{}";"r7-top"\r\n',
        "guid\tname\n{}\tr7-top\n",
        '"{} ""r7-top"""\n',
        "'{},r7-top\n",
    ],
    ids=short,
)
def test_a_name_map_reads_as_a_spreadsheet_saves_it(compare, tmp_path, text):
    (tmp_path / "names").write_text(text.format("0x1c34da0300000010"))

    result = compare(sheet().replace("leaf01", "r7-top"), node_name_map=tmp_path / "names")

    assert checks(result) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"Name,GUID\nleaf,0xa\n", "line 2"),
        (b"0xa one\nleaf two\n", "line 2"),
        (b"0xa leaf\xa0\n", "UTF-8"),
        (b"a b\n", "line 1"),
    ],
)
def test_a_name_map_is_refused_rather_than_read_in_part(compare, tmp_path, text, cause):
    (tmp_path / "names").write_bytes(text)

    assert cause in compare(sheet(), node_name_map=tmp_path / "names")["msg"]


@pytest.mark.parametrize(
    ("name", "links"),
    [
        ("ndt/director-switches.ndt.gz", 3195),
        ("ndt/director-hosts.ndt.gz", 2223),
        ("ndt/hosts-spreadsheet.csv", 40),
        ("topo/credit-loops.topo", 48),
        ("iblinkinfo/ring5.txt", 10),
        ("iblinkinfo/ring5-lines.txt", 10),
    ],
)
def test_real_files_load_whole(sample, name, links):
    result = call(source=sample(name), fail_on="never")

    assert result.get("summary", {}).get("links") == links and not result.get("warnings"), result


def test_a_real_plan_with_a_typing_error_is_refused_until_that_is_mended(sample, load):
    """It has the director 0801-02IB1 in two racks."""
    path = sample("ndt/switches-spreadsheet.csv")

    assert re.search("line 12: .* but in line 4", call(source=path)["msg"])
    mended = re.sub(r"0801-02IB1(,Blade[^,]*,F01C04-DX448)", r"0805-02IB1\1", path.read_text())
    assert load(mended)["summary"]["links"] == 40


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (sheet() + f"{'x' * 257},1,a,1\n", "256 bytes"),
        ("#sheet: a\n" * 10_001, "10000 sheets"),
        (seed("p2p/legend.csv").replace("^gpu", "a,b,c\n" * 100 + "^gpu"), "100 patterns"),
        pytest.param(sheet() + "a,1,b,1\n" * 500_000, "500000 cables", marks=pytest.mark.full),
        pytest.param("HCA a\n" + " P1 -> HCA b P1\n" * 500_001, "500000 cables", marks=pytest.mark.full),
    ],
    ids=["name", "sheets", "legend", "rows", "topo"],
)
def test_input_past_a_limit_is_refused(compare, plan, cause):
    assert cause in compare(plan)["msg"]
