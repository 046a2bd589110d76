"""Turns an Excel workbook into the text that ib_fabric reads as a plan: CSV, with `#sheet: NAME` above each sheet.

openpyxl's load_workbook() will not do. Its read-only mode drops merged ranges, its normal mode builds every cell of a
range or of a claimed dimension, and neither tells a formula without a value from an empty cell. So its parts are
called one by one, as versions 3.0 and 3.1 have them.
"""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

MOST_BYTES = 512 << 20  # unpacked
MOST_ELEMENTS = 20_000_000  # of XML; a cell takes two or three
MOST_SETTINGS = 500_000  # elements of the styles and the like, which openpyxl is slow to read
MOST_CELLS = 10_000_000  # with the empty ones between them
MOST_MERGED_CELLS = 5_000_000
MOST_CHARACTERS = 256_000_000
LAST_ROW, LAST_COLUMN, LONGEST_FORMAT = 1 << 20, 1 << 14, 255  # Excel's own

ZIP, COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
OTHER_FORMATS = {"content.xml": "an OpenDocument file (.ods)", "xl/workbook.bin": "a binary workbook (.xlsb)"}
SAVE_AS = "Save it as an Excel workbook (.xlsx) or as CSV."
SHRINK = "Delete the sheets, rows and columns that the plan does not need, or save it as CSV."

MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
ROW, MERGED_RANGE, FORMULA, VALUE = (MAIN + name for name in ("row", "mergeCell", "f", "v"))
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# What Japanese and Chinese Excel make of 1/2. The standard gives these formats only by number, and openpyxl lacks them.
MONTH_AND_DAY_FORMATS = (56, 58)
LITERAL_IN_FORMAT = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].')
CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]+")
NEEDS_QUOTES = re.compile(r'[,"]|^#\s*sheet', re.I)
# Below an empty line, a row without a name would take that of the wrong row above. A comment ends that.
STRUCK_ROW = "# struck through"


class WorkbookError(Exception):
    """Its text goes on from the file's name."""


@dataclass
class Sheets:
    lines: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)  # their names
    struck: dict[str, list[int]] = field(default_factory=dict)  # the rows that were left out, by sheet


def is_workbook(path: Path) -> bool:
    """Also one that read_workbook() can only refuse."""
    with path.open("rb") as file:
        return file.read(4) in (ZIP, COMPOUND_FILE)


def read_workbook(path: Path) -> Sheets:
    with path.open("rb") as file:
        if file.read(4) == COMPOUND_FILE:
            if path.suffix.lower() == ".xls":
                raise WorkbookError(f"is in Excel's old format (.xls). {SAVE_AS}")
            raise WorkbookError(
                "is encrypted, or in Excel's old format. Save a copy as .xlsx, without a password or sensitivity label."
            )
        try:
            with _Archive(file) as archive, warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of features that would be lost on saving
                return _Workbook(archive).sheets()
        except WorkbookError:
            raise
        except ImportError as error:
            raise WorkbookError(
                f"is a workbook, for which the controller's Python needs openpyxl 3.0 or 3.1 ({error}). "
                "Install python3-openpyxl, or openpyxl with the pip that installed Ansible, or save the plan as CSV."
            ) from error
        except Exception as error:  # zipfile, expat and openpyxl each have many
            cause = _one_line(str(error))[:200] or type(error).__name__
            raise WorkbookError(f"is damaged or cut short ({cause}). Copy it again, or open and save it.") from error


class _Budget:
    def __init__(self, most: int, what: str) -> None:
        self._left = most
        self._refusal = f"has more than {what.format(most)}. {SHRINK}"

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise WorkbookError(self._refusal)


class _Archive(ZipFile):
    """Measures a part before it is parsed, which takes a hundred times as long."""

    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self._bytes = _Budget(MOST_BYTES, f"{MOST_BYTES >> 20} MB when unpacked")
        self._elements = _Budget(MOST_ELEMENTS, "{:,} XML elements, of which a cell takes two or three")
        self._settings = _Budget(MOST_SETTINGS, "{:,} XML elements of styles and settings")

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        """openpyxl calls this for all but the sheets and their strings."""
        self._measure(name, self._settings)
        return super().read(name, pwd)

    def measure_cells(self, name: str) -> None:
        self._measure(name, self._elements)

    def _measure(self, name: str, elements: _Budget) -> None:
        part = self.getinfo(name)
        if part.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile unpacks the others without a bound
            raise ValueError(f"{name} is not packed as in a workbook")
        self._bytes.spend(part.file_size)
        prolog = expat.ParserCreate()
        roots = []
        prolog.StartElementHandler = lambda tag, _: roots.append(tag)
        prolog.StartDoctypeDeclHandler = self._refuse_entities
        with self.open(part) as stream:
            for chunk in iter(partial(stream.read, 1 << 16), b""):
                elements.spend(chunk.count(b"<") - chunk.count(b"</"))
                if not roots:
                    prolog.Parse(chunk)

    @staticmethod
    def _refuse_entities(*_: object) -> None:
        raise ValueError("it has a DOCTYPE, which no workbook has")


class _Workbook:
    def __init__(self, archive: _Archive) -> None:
        names = set(archive.namelist())
        for part, kind in OTHER_FORMATS.items():
            if part in names:
                raise WorkbookError(f"is {kind}. {SAVE_AS}")
        if "[Content_Types].xml" not in names or not any(name.startswith("xl/") for name in names):
            raise WorkbookError("is a zip archive, but not Excel's. Unpack the plan, or save it as .xlsx or CSV.")

        from openpyxl.reader.excel import ExcelReader

        self._archive = archive
        self._reader = ExcelReader(archive.fp, read_only=True, data_only=True, keep_links=False)
        self._reader.archive = archive
        self._formats: list[str] = []  # of numbers, by style
        self._struck_styles: set[int] = set()
        self._cells = _Budget(MOST_CELLS, "{:,} cells, counting the empty ones between them")
        self._merged_cells = _Budget(MOST_MERGED_CELLS, "{:,} merged cells")
        self._characters = _Budget(MOST_CHARACTERS, "{:,} characters")

    def sheets(self) -> Sheets:
        from openpyxl.xml.constants import SHARED_STRINGS

        self._reader.read_manifest()
        self._reader.read_workbook()
        found = Sheets()
        visible = []
        for sheet, relation in self._reader.parser.find_sheets():
            if not relation.Type.endswith("/worksheet"):  # a chart, or macros
                continue
            if sheet.state in ("hidden", "veryHidden"):
                found.hidden.append(_one_line(sheet.name))
            else:
                visible.append((_one_line(sheet.name), relation.target))
                self._archive.measure_cells(relation.target)
        if not visible and not found.hidden:
            raise WorkbookError(f"has no sheet of cells, or is in the format Strict Open XML. {SAVE_AS}")
        if strings := self._reader.package.find(SHARED_STRINGS):
            self._archive.measure_cells(strings.PartName[1:])
        self._reader.read_strings()
        self._read_formats()

        for name, part in visible:
            found.lines += [f"#sheet: {name}", *self._lines(name, part, found)]
        if len(found.lines) == len(visible):
            hidden = f", but for its hidden sheets: {', '.join(found.hidden)}. Unhide the plan" if found.hidden else ""
            raise WorkbookError(f"is empty{hidden}.")
        return found

    def _read_formats(self) -> None:
        from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
        from openpyxl.styles.stylesheet import apply_stylesheet

        book = self._reader.wb
        apply_stylesheet(self._archive, book)
        known = {
            **BUILTIN_FORMATS,
            **dict.fromkeys(MONTH_AND_DAY_FORMATS, "d-mmm"),
            **dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE)),
        }
        bare = {number: LITERAL_IN_FORMAT.sub("", text[:LONGEST_FORMAT]).lower() for number, text in known.items()}
        self._formats = [bare.get(style.numFmtId, "") for style in book._cell_styles]
        struck = {number for number, font in enumerate(book._fonts) if font.strike}
        self._struck_styles = {number for number, style in enumerate(book._cell_styles) if style.fontId in struck}

    def _lines(self, name: str, part: str, found: Sheets) -> Iterator[str]:
        from openpyxl.utils.cell import range_boundaries
        from openpyxl.worksheet._reader import WorkSheetParser

        dates = {style for style, shown in enumerate(self._formats) if re.search("[dyh]|mmm", shown)}
        parser = WorkSheetParser(
            None, self._reader.shared_strings, data_only=True, epoch=self._reader.wb.epoch, date_formats=dates
        )
        rows: dict[int, list[str]] = {}
        merged = []
        struck_cells: Counter[int] = Counter()  # by row
        with self._archive.open(part) as stream:
            for _, element in iterparse(stream):
                if element.tag == ROW:
                    _require_on_sheet(1, len(element) or 1)
                    for node, cell in zip(element, parser.parse_row(element)[1]):
                        if cell["value"] is not None:
                            text = self._text(cell["value"], cell["style_id"])
                            self._put(rows, cell["row"], cell["column"], text)
                            if text and cell["style_id"] in self._struck_styles:
                                struck_cells[cell["row"]] += 1
                        elif _lacks_value(node):
                            raise WorkbookError(
                                f"has a formula without a stored value: sheet {name!r}, cell {node.get('r')}. "
                                "Open it in Excel or LibreOffice, and save it."
                            )
                    element.clear()
                elif element.tag == MERGED_RANGE:
                    merged.append(range_boundaries(element.get("ref")))
        # Not all cells: a remark beside the cable, or a name that is merged over further rows, is seldom struck.
        struck = [row for row, count in struck_cells.items() if 2 * count > sum(map(bool, rows[row]))]
        self._fill(rows, merged)
        for row in struck:
            rows[row] = [STRUCK_ROW]
            found.struck.setdefault(name, []).append(row)

        for cells in rows.values():
            while cells and not cells[-1]:
                cells.pop()
        last = max((number for number, cells in rows.items() if cells), default=0)
        self._cells.spend(max(last - len(rows), 0))
        return (",".join(rows.get(number, ())) for number in range(1, last + 1))

    def _put(self, rows: dict[int, list[str]], row: int, column: int, text: str) -> None:
        _require_on_sheet(row, column)
        cells = rows.setdefault(row, [])
        if column > len(cells):
            if not text:
                return
            self._cells.spend(column - len(cells))
            cells += [""] * (column - len(cells))
        self._characters.spend(len(text))
        cells[column - 1] = text

    def _fill(self, rows: dict[int, list[str]], merged: list[tuple[Any, Any, Any, Any]]) -> None:
        last = max(rows, default=0)
        areas = []
        for left, top, right, bottom in merged:
            # Whole columns or rows have no bounds the other way.
            left, top, right, bottom = left or 1, top or 1, right or LAST_COLUMN, bottom or LAST_ROW
            text = "".join(rows.get(top, [])[left - 1 : left])
            down, across = range(top, (bottom if text else min(bottom, last)) + 1), range(left, right + 1)
            self._merged_cells.spend(len(down) * max(len(across), 1))
            areas.append((text, down, across))
        for text, down, across in areas:
            for row in down:
                for column in across:
                    self._put(rows, row, column, text)

    def _text(self, value: object, style: int) -> str:
        if isinstance(value, str):
            text = _one_line(value)
            self._characters.spend(len(value) - len(text))  # _put() counts the rest
            return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text
        shown = self._formats[style] if style and style < len(self._formats) else ""
        if isinstance(value, date):
            return _date(value, shown)
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
            # The format 0000 shows the cable 42 as 0042.
            return str(int(value)).zfill(0 if shown.strip("0") else len(shown))
        return f"{value:.15g}" if isinstance(value, float) else str(value)


def _require_on_sheet(row: int, column: int) -> None:
    if not (0 < row <= LAST_ROW and 0 < column <= LAST_COLUMN):
        raise ValueError(f"no sheet has a row {row} with a column {column}")


def _lacks_value(cell: Element) -> bool:
    """A formula that gave empty text has the type str, and an empty value."""
    return cell.find(FORMULA) is not None and (cell.get("t") != "str" or cell.find(VALUE) is None)


def _one_line(text: str) -> str:
    if "_x" in text:  # Excel writes a carriage return as _x000D_
        text = re.sub("_x00[01][0-9A-F]_", "\n", text)
    return CONTROL_CHARACTERS.sub(" ", text).strip()


def _date(value: date, shown: str) -> str:
    """Excel makes 2 January of the label 1/2, and January 1932 of 1/32. The format tells which parts were typed."""
    month = MONTHS[value.month - 1]
    if "d" in shown and "y" not in shown:
        return f"{value.day}-{month}"
    if "y" in shown and "d" not in shown:
        return f"{month}-{value.year % 100:02}"
    return f"{value.year:04}-{value.month:02}-{value.day:02}"
