"""The files through which the planner gives the hosts' tasks their orders, and gets their replies.

Each task runs in a process of its own, and facts would cost every host a task. module_utils/bringup/mailbox.h is the
other side.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .binaries import run_folder


def folder() -> Path:
    return run_folder() / "bringup"


def _file(kind: str, host: str) -> Path:
    return folder() / kind / (host.replace("%", "%25").replace("/", "%2f") + ".json")


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}


def next_play() -> dict[str, Any]:
    """Empty if no job has started."""
    return _read(folder() / "play.json")


def order_of(host: str) -> dict[str, Any]:
    """What the host is to do, by task."""
    return _read(_file("orders", host))


def loop_of(host: str) -> list[int]:
    loop = _read(_file("loops", host))
    return list(range(loop["first"], loop["first"] + loop["count"]))


def reply(host: str, task: str, content: dict[str, Any]) -> None:
    with _file("replies", host).open("ab") as file:
        file.write(as_line({**content, "task": task}))


def as_line(value: Any) -> bytes:
    """str() decrypts a vaulted value, and bytes that were not UTF-8 become question marks."""
    return json.dumps(value, default=str, ensure_ascii=False).encode(errors="replace") + b"\n"
