"""Excel workbooks as plans: the text that the controller makes of them, and what ib_fabric finds with that."""

import io
import re
import sys
from datetime import date, time
from pathlib import Path
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from fabric_files import call, checks, snapshot_of
from openpyxl.chart import BarChart
from openpyxl.styles import Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.xml.constants import SHARED_STRINGS

from lab.fabric import Wiring
from plugins.plugin_utils import cabling_plan, workbook
from plugins.plugin_utils.workbook import WorkbookError, is_workbook, read_workbook

SHEET = "xl/worksheets/sheet1.xml"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def book_of(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


@pytest.fixture
def save(tmp_path):
    """`parts` replaces parts of the archive, for what only other programs write. Each is text, or changes text."""

    def saved(book, parts=None, compression=ZIP_DEFLATED):
        book.save(plain := io.BytesIO())
        with ZipFile(plain) as old, ZipFile(tmp_path / "plan.xlsx", "w", compression) as new:
            content = {name: old.read(name).decode() for name in old.namelist()}
            for name, part in (content | (parts or {})).items():
                new.writestr(name, part(content[name]) if callable(part) else part)
        return tmp_path / "plan.xlsx"

    return saved


def sheet_xml(rows, before="", after=""):
    return f'<worksheet xmlns="{MAIN}">{before}<sheetData>{rows}</sheetData>{after}</worksheet>'


def lines(path):
    return read_workbook(path).lines


def refusal(path):
    assert is_workbook(path)
    with pytest.raises(WorkbookError) as caught:
        read_workbook(path)
    return str(caught.value)


def test_each_row_is_one_line_and_text_stays_in_its_cell(save):
    book = book_of(
        Links=[
            [],
            ["a,b", 'say "x"', "two\r\nlines_x000D_", None, " Düren ", None, " "],
            [],
            ["#sheet: x", "#1"],
            [" "],
        ],
        Empty=[],
        Numbers=[[7, 7.0, 0.1 + 0.2, 1e16, True, "007", time(1, 2), 42]],
    )
    book["Numbers"]["H1"].number_format = "0000"
    assert lines(save(book)) == [
        "#sheet: Links",
        "",
        '"a,b","say ""x""",two lines,,Düren',
        "",
        '"#sheet: x",#1',
        "#sheet: Empty",
        "#sheet: Numbers",
        "7,7,0.3,10000000000000000,TRUE,007,01:02:00,0042",
    ]


@pytest.mark.parametrize("is_1904", [False, True])
@pytest.mark.parametrize(
    ("value", "shown", "text"),
    [
        (date(2025, 1, 2), "d-mmm", "2-Jan"),
        (date(2025, 1, 2), r"dd\.\ mmm", "2-Jan"),
        (date(2025, 12, 1), '[$-409]m/d" yy";@', "1-Dec"),
        (date(1932, 1, 1), "mmm-yy", "Jan-32"),
        (date(2005, 1, 1), "[Red]MMM YYYY", "Jan-05"),
        (date(2001, 1, 17), "mm-dd-yy", "2001-01-17"),
        (3, '0" days"', "3"),
    ],
)
def test_a_date_keeps_the_parts_that_its_format_shows(save, value, shown, text, is_1904):
    book = book_of(Links=[[value]])
    book.active["A1"].number_format = shown
    if is_1904:
        book.epoch = CALENDAR_MAC_1904
    assert lines(save(book))[1] == text


@pytest.mark.parametrize("number", [56, 58])
def test_the_dates_of_japanese_and_chinese_excel_count(save, number):
    book = book_of(Links=[[date(2025, 1, 2)]])
    book.active["A1"].number_format = "d-mmm"
    styles = {"xl/styles.xml": lambda text: text.replace('numFmtId="16"', f'numFmtId="{number}"')}
    assert lines(save(book, styles))[1] == "2-Jan"


def test_merged_ranges_are_filled_with_their_first_cell(save):
    book = book_of(Links=[["title"], ["leaf01", 1, None, "x"], [None, 2]])
    for area in ("A1:C1", "A2:A4", "C2:C9"):
        book.active.merge_cells(area)
    assert lines(save(book))[1:] == ["title,title,title", "leaf01,1,,x", "leaf01,2", "leaf01"]


def test_hidden_sheets_and_charts_are_left_out_but_hidden_rows_and_columns_stay(save):
    book = book_of(Links=[["a", "b"], ["c", "d"]], Old=[["=1/0"]], Older=[["e"]])
    book["Old"].sheet_state, book["Older"].sheet_state = "hidden", "veryHidden"
    book["Links"].row_dimensions[2].hidden = book["Links"].column_dimensions["B"].hidden = True
    book["Links"].auto_filter.ref = "A1:B2"
    book["Links"].auto_filter.add_filter_column(0, ["a"])
    book.create_chartsheet("Chart").add_chart(BarChart())
    assert read_workbook(save(book)) == workbook.Sheets(["#sheet: Links", "a,b", "c,d"], ["Old", "Older"])


def strike(sheet, area):
    for row in sheet[area]:
        for cell in row:
            cell.font = Font(strike=True)


def test_a_row_is_left_out_if_most_of_its_cells_are_struck_through(save):
    book = book_of(Links=[["a", 1, "b", 1, "gone in May"], [None, 2, "b", 2], ["a", 3, "b", 3], ["a", 4, "b", 4], []])
    book.active.merge_cells("A1:A2")
    for area in ("B1:D1", "C3:D3", "A5:D5"):
        strike(book.active, area)
    for cell in book.active[4]:
        cell.font = Font(strike=False)
    found = read_workbook(save(book))
    assert found.lines[1:] == ["# struck through", "a,2,b,2", "a,3,b,3", "a,4,b,4"]
    assert found.struck == {"Links": [1]}


def test_a_name_is_not_handed_down_across_a_struck_row(save, tmp_path):
    rows = [["leaf01", 1, "spine01", 1], ["leaf02", 1, "spine02", 1], [None, 2, "spine03", 1]]
    book = book_of(Links=[["node", "port", "peer", "peer_port"], *rows])
    strike(book.active, "A3:D3")
    (tmp_path / "text").write_text("".join(f"{line}\n" for line in lines(save(book))))
    assert "row 4: an end of this cable has no name" in call(source=tmp_path / "text")["msg"]


def test_a_workbook_with_macros_is_read(save):
    kinds = ("openxmlformats-officedocument.spreadsheetml.sheet.main", "ms-excel.sheet.macroEnabled.main")
    parts = {"[Content_Types].xml": lambda text: text.replace(*kinds), "xl/vbaProject.bin": "\0"}
    assert lines(save(book_of(Links=[["a"]]), parts))[1:] == ["a"]


def test_shared_strings_are_read_as_excel_writes_them(save):
    part = f'<Override PartName="/xl/strings.xml" ContentType="{SHARED_STRINGS}"/>'
    parts = {
        "[Content_Types].xml": lambda text: text.replace("<Override", f"{part}<Override", 1),
        "xl/strings.xml": f'<sst xmlns="{MAIN}"><si><t>1/2</t></si><si><r><t>leaf</t></r><r><t>01</t></r></si></sst>',
        SHEET: sheet_xml('<row><c t="s"><v>1</v></c><c t="s"><v>0</v></c></row>'),
    }
    assert lines(save(book_of(Links=[]), parts))[1:] == ["leaf01,1/2"]


def test_formulas_give_their_stored_values(save):
    cells = '<c t="str"><f>"leaf"&amp;1</f><v>leaf1</v></c><c t="str"><f>""</f><v/></c><c><f>1+1</f><v>2</v></c>'
    path = save(book_of(Links=[]), {SHEET: sheet_xml(f'<row>{cells}<c t="e"><f>A0</f><v>#REF!</v></c></row>')})
    assert lines(path)[1:] == ["leaf1,,2,#REF!"]


def test_a_claimed_dimension_and_formatted_empty_cells_cost_nothing(save):
    far = '<row r="1048576"><c r="XFD1048576" s="0"/></row>'
    merged = '<mergeCells><mergeCell ref="B1:B1048576"/></mergeCells>'
    xml = sheet_xml(f'<row r="1"><c r="A1"><v>1</v></c></row>{far}', '<dimension ref="A1:XFD1048576"/>', merged)
    assert lines(save(book_of(Links=[]), {SHEET: xml})) == ["#sheet: Links", "1"]


ONE_CELL = '<row r="1"><c r="A1"><v>1</v></c></row>'
FAR_RIGHT = "".join(f'<row r="{row}"><c r="XFD{row}"><v>1</v></c></row>' for row in range(1, 700))
STRICT = (r"schemas.openxmlformats.org/(\w+)/2006", r"purl.oclc.org/ooxml/\1")
FAULTY_PARTS = {
    "formula without a stored value: sheet 'Links', cell B1": {
        SHEET: sheet_xml('<row><c r="B1"><f>1</f><v/></c></row>')
    },
    "is empty.": {SHEET: sheet_xml("")},
    "hidden sheets: Links": {"xl/workbook.xml": lambda text: text.replace('"visible"', '"hidden"')},
    "Strict Open XML": {"xl/workbook.xml": lambda text: re.sub(*STRICT, text)},
    "OpenDocument": {"content.xml": ""},
    "binary workbook": {"xl/workbook.bin": ""},
    "damaged or cut short (no element found": {SHEET: lambda text: text[:-12]},
    "DOCTYPE": {SHEET: '<!DOCTYPE a [<!ENTITY b "c">]>' + sheet_xml(ONE_CELL)},
    "no sheet has a row 2000000": {SHEET: sheet_xml(ONE_CELL.replace('1"', '2000000"'))},
    "5,000,000 merged cells": {SHEET: sheet_xml(ONE_CELL, after='<mergeCells><mergeCell ref="A:XFD"/></mergeCells>')},
    "10,000,000 cells": {SHEET: sheet_xml(FAR_RIGHT)},
    "20,000,000 XML elements": {SHEET: lambda _: sheet_xml("<c/>" * 20_000_000)},
    "500,000 XML elements of styles": {"xl/styles.xml": lambda _: f"<styleSheet>{'<xf/>' * 500_000}</styleSheet>"},
}


@pytest.mark.parametrize("cause", FAULTY_PARTS)
def test_a_workbook_that_cannot_be_used_is_refused_with_the_cause(save, cause):
    assert cause in refusal(save(book_of(Links=[["a"]]), FAULTY_PARTS[cause]))


def test_one_long_text_in_many_cells_is_refused(save):
    book = book_of(Links=[["x" * 30_000]])
    merged = '</sheetData><mergeCells><mergeCell ref="A1:A9000"/></mergeCells>'
    assert "256,000,000 characters" in refusal(save(book, {SHEET: lambda text: text.replace("</sheetData>", merged)}))


def test_a_large_unpacked_size_is_refused_from_the_archives_directory(save):
    path = save(book_of(Links=[["a"]]))
    with ZipFile(path, "a") as archive:
        archive.getinfo(SHEET).file_size = 600 << 20
        archive.writestr("note", "")  # makes it write the directory again
    assert "512 MB when unpacked" in refusal(path)


def test_other_files_are_refused_with_what_they_are(save, tmp_path):
    whole = save(book_of(Links=[["a"]])).read_bytes()
    with ZipFile(archive := io.BytesIO(), "w") as zipped:
        zipped.writestr("plan.csv", "")
    for name, content, cause in [
        ("plan.xlsx", whole[:-100], "cut short"),
        ("plan.xlsx", save(book_of(Links=[["a"]]), compression=ZIP_BZIP2).read_bytes(), "not packed as in a workbook"),
        ("plan.xlsx", workbook.COMPOUND_FILE, "is encrypted"),
        ("plan.XLS", workbook.COMPOUND_FILE, "old format (.xls)"),
        ("plan.zip", archive.getvalue(), "zip archive, but not Excel's"),
    ]:
        (tmp_path / name).write_bytes(content)
        assert cause in refusal(tmp_path / name)


def test_without_openpyxl_the_message_says_what_to_install(save, monkeypatch):
    path = save(book_of(Links=[["a"]]))
    monkeypatch.setitem(sys.modules, "openpyxl.reader.excel", None)
    assert "Install python3-openpyxl" in refusal(path)


@pytest.mark.full
def test_240000_rows_are_read(save):
    row = "<row>" + '<c t="inlineStr"><is><t>leaf01</t></is></c><c><v>12</v></c>' * 6 + "</row>"
    found = lines(save(book_of(Links=[]), {SHEET: sheet_xml(row * 240_000)}))
    assert (len(found), found[-1]) == (240_001, ",".join(["leaf01,12"] * 6))


# Two Quantum-2 leaves. Each has a rail of eight hosts in its cages 1 to 4, and two cables to a spine.
TO_HOSTS = [(f"gpu{host:02}", rail, f"leaf0{rail}", host) for rail in (1, 2) for host in range(1, 9)]
TO_SPINE = [("spine01", 2 * leaf + end, f"leaf0{leaf}", 33 + end) for leaf in (1, 2) for end in (0, 1)]
P2P = ["Rack", "U", "Name", "HCA/Port", "Rack", "U", "Name", "Port"]


@pytest.fixture(scope="module")
def found():
    """With the plugs in two ports of leaf01 exchanged."""
    wiring = Wiring()
    for name in ("leaf01", "leaf02", "spine01"):
        wiring.add_switch(name, f"MF0;{name}:MQM9700/U1", ports=65)
    for host, rail, leaf, port in TO_HOSTS:
        wiring.add_adapter(f"{host}-{rail}", f"{host} mlx5_{rail - 1}")
        wiring.connect((f"{host}-{rail}", 1), (leaf, {2: 3, 3: 2}.get(port, port) if rail == 1 else port))
    for spine, own, leaf, port in TO_SPINE:
        wiring.connect((spine, own), (leaf, port))
    snapshot = snapshot_of(wiring)
    for node in snapshot["nodes"]:
        node["device_id"] = 0xD2F2 if node["kind"] == "switch" else 0x1021
    return snapshot


def label(port):
    return f"{(port + 1) // 2}/{2 - port % 2}"


def p2p_sheets():
    return {
        "Hosts": [P2P, *(["R1", 10, host, rail, "R9", 30, leaf, label(port)] for host, rail, leaf, port in TO_HOSTS)],
        "Spines": [P2P, *(["R8", 20, name, label(own), "R9", 30, leaf, label(at)] for name, own, leaf, at in TO_SPINE)],
    }


def with_merged_cells():
    book = book_of(**p2p_sheets())
    for area in ("A2:A17", "E2:E17", "F2:F9", "G2:G9", "G10:G17"):
        book["Hosts"].merge_cells(area)
    book["Spines"].merge_cells("C2:C5")
    return book


def with_dates(*, day_first):
    """As Excel takes what is typed. Where the first number can be no month, it is the day."""
    book = book_of(**p2p_sheets())
    for cell in (cell for sheet in book for row in sheet.iter_rows(min_row=2) for cell in row):
        if "/" in str(cell.value):
            one, other = map(int, cell.value.split("/"))
            cell.value = date(2025, other, one) if day_first or one > 12 else date(2025, one, other)
            cell.number_format = "d-mmm"
    return book


def with_titles_and_totals():
    above = [["Cabling plan, rev. 3"], [], ["Source", None, None, None, "Destination"]]
    book = book_of(**{name: [*above, *rows, [], ["Total", len(rows) - 1]] for name, rows in p2p_sheets().items()})
    for sheet in book:
        for area in ("A1:H1", "A3:D3", "E3:H3"):
            sheet.merge_cells(area)
    return book


def with_struck_rows():
    """One cable is gone, and one was moved."""
    sheets = p2p_sheets()
    sheets["Hosts"][3:3] = [["R1", 10, "gpu09", 1, "R9", 30, "leaf01", "5/1"], [*sheets["Hosts"][1][:7], "9/1"]]
    book = book_of(**sheets)
    strike(book["Hosts"], "A4:H5")
    return book


def changed(change):
    return book_of(**{name: change(rows) for name, rows in p2p_sheets().items()})


BOOKS = {
    "several sheets": lambda: book_of(Notes=[["Ask Kim before", "any change"]], **p2p_sheets(), Empty=[]),
    "merged cells": with_merged_cells,
    "struck rows": with_struck_rows,
    "dates, month first": lambda: with_dates(day_first=False),
    "dates, day first": lambda: with_dates(day_first=True),
    "titles and totals": with_titles_and_totals,
    "capitals": lambda: changed(lambda rows: [[str(cell).upper() for cell in row] for row in rows]),
    "empty rows and columns": lambda: changed(lambda rows: [one for row in rows for one in ([], [None, None, *row])]),
}


@pytest.mark.parametrize("form", BOOKS)
def test_a_workbook_gives_the_findings_of_the_clean_csv(save, judge, found, tmp_path, form):
    sheets = p2p_sheets()
    rows = sheets["Hosts"] + sheets["Spines"][1:]
    (tmp_path / "plan.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    clean = judge(found, expected=tmp_path / "plan.csv")
    assert checks(clean) == ["link_swapped"]

    (tmp_path / "text").write_text("".join(f"{line}\n" for line in lines(save(BOOKS[form]()))))
    result = judge(found, expected=tmp_path / "text")

    assert checks(result) == checks(clean)
    assert result["findings"][0]["message"].lower() == clean["findings"][0]["message"].lower()
    assert result.get("warnings") == clean.get("warnings")
    # So a bring-up reads it at its start, when no switch's model is known.
    assert call(source=tmp_path / "text")["summary"]["links"] == len(rows) - 1


def test_the_copy_for_the_hosts_lacks_the_sheets_without_a_table_but_gives_the_same_findings(
    save, judge, found, tmp_path, monkeypatch
):
    monkeypatch.setattr(cabling_plan, "run_folder", lambda: tmp_path)
    book = book_of(
        Logins=[["user", "password"], ["admin", "s3cret!"]],
        **p2p_sheets(),
        Maybe=[["BMC"], ["gpu01", "bmc01", 23, "s3cret!"]],
        Untitled=[[], [], ["leaf03", 1, "gpu03", "mlx5_0", "s3cret!"]],
    )
    copy = Path(cabling_plan.readable(str(save(book))))

    assert "s3cret" not in copy.read_text()
    result = judge(found, expected=copy)
    assert "'Maybe', row 2: this may be a cable" in str(result) and "'Untitled', row 3: this looks like" in str(result)
    copy.write_text("".join(f"{line}\n" for line in lines(save(book))))
    assert result == judge(found, expected=copy)
