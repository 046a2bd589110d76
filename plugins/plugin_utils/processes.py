"""Names the process of a playbook, so that another on the same controller can tell whether it still runs."""

from __future__ import annotations

import multiprocessing
import os
import re
import socket
from pathlib import Path


def _name_of(pid: int) -> str | None:
    """None if it has ended. The boot and the start time tell it from a later process with its ID."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
        boot = Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii")[:8]
    except (OSError, ValueError):
        return None
    return None if state == "Z" else f"process {pid} on {socket.gethostname()}, start {boot}-{fields[18]}"


def name_of_playbook() -> str:
    """Each task runs in a child of that process."""
    parent = multiprocessing.parent_process()
    pid = parent.pid if parent and parent.pid else os.getpid()
    return _name_of(pid) or f"process {pid} on {socket.gethostname()}"


def is_running(name: str) -> bool:
    """False for a process on another controller, too."""
    found = re.match(r"process (\d+) ", name)
    return found is not None and _name_of(int(found[1])) == name
