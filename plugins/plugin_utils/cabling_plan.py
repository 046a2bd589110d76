"""Gives ib_fabric the user's cabling plan as a file that it can read."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from .binaries import run_folder
from .planner import run_here
from .replacing import replacing
from .workbook import WorkbookError, is_workbook, read_workbook

VARIABLE = "infiniband_expected_topology"


def readable(plan: str) -> str:
    """The plan itself or, of a workbook, its text. That lasts for the run, under the name that messages quote."""
    path = Path(plan)
    try:
        if not path.is_file() or not is_workbook(path):
            return plan
        version = ascii((path.resolve(), path.stat().st_mtime_ns, path.stat().st_size))
        copy = run_folder() / "workbooks" / hashlib.sha256(version.encode()).hexdigest() / path.name
        if not copy.exists():
            _convert(path, copy)
    except WorkbookError as error:
        raise AnsibleError(f"{VARIABLE} {plan} {error}") from None
    except OSError as error:
        raise AnsibleError(f"{VARIABLE} {plan} cannot be read: {error}") from None
    return str(copy)


def _convert(path: Path, copy: Path) -> None:
    sheets = read_workbook(path)
    if sheets.hidden:
        names = ", ".join(map(repr, sheets.hidden))
        Display().warning(
            f"{path.name}: hidden sheets are left out of the plan: {names}. Unhide any that belongs to it."
        )
    for name, rows in sheets.struck.items():
        listed = ", ".join(map(str, rows[:10])) + (f" and {len(rows) - 10} more" if rows[10:] else "")
        Display().warning(
            f"{path.name}: struck-through rows of the sheet {name!r} are left out of the plan: {listed}. "
            "Remove the line from any that belongs to it."
        )
    with replacing(copy) as draft:
        _write(draft, sheets.lines)
        result = run_here("ib_fabric", {"source": str(draft), "fail_on": "never"})
        if result.get("failed"):
            raise AnsibleError(result["msg"].replace(str(draft), str(path)))
        # The copy goes to the hosts, and a sheet without cables may hold passwords.
        _write(draft, _without_sheets(sheets.lines, result.get("unused_sheets", [])))


def _write(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def _without_sheets(lines: list[str], unused: list[dict[str, Any]]) -> Iterator[str]:
    stand_ins = {sheet["number"]: sheet["stand_in"] for sheet in unused}
    number = 0
    for line in lines:
        if line.startswith("#sheet:"):
            number += 1
            yield from (line, stand_ins[number]) if number in stand_ins else (line,)
        elif number not in stand_ins:
            yield line


def read_here(options: dict[str, Any]) -> dict[str, Any]:
    """Runs ib_fabric on the controller, with the plan as its `source`."""
    plan = options["source"]
    copy = readable(plan)
    result = run_here("ib_fabric", {**options, "source": copy})
    return {**result, "msg": result["msg"].replace(copy, plan)} if "msg" in result else result
