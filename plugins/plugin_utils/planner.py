"""Runs the planner, and other modules, on the controller."""

from __future__ import annotations

import json
import platform
import socket
import subprocess
from collections.abc import Callable
from subprocess import PIPE, Popen
from typing import Any

from . import mailbox
from .binaries import find_binaries, for_cpu, parse_result

Result = dict[str, Any]


def _command(module: str) -> list[str]:
    return [str(for_cpu(module, find_binaries(module), platform.machine()).path), "-"]


def run_here(module: str, arguments: Result) -> Result:
    done = subprocess.run(_command(module), input=mailbox.as_line(arguments), capture_output=True, check=False)
    return parse_result(module, done.stdout.decode(), str(done.returncode), done.stderr.decode(errors="replace"))


def run_planner(arguments: Result, make_call: Callable[[Result], Result]) -> Result:
    """Meanwhile the planner asks for calls, a line each, on a socket. So no secret in their options reaches a file."""
    ours, theirs = socket.socketpair()
    arguments = {**arguments, "folder": str(mailbox.folder()), "socket": theirs.fileno()}
    planner: Any = Popen(_command("ib_planner"), stdin=PIPE, stdout=PIPE, stderr=PIPE, pass_fds=[theirs.fileno()])
    with planner:
        theirs.close()
        with planner.stdin:
            planner.stdin.write(mailbox.as_line(arguments))
        with ours, ours.makefile("rb") as calls:
            for call in calls:
                ours.sendall(mailbox.as_line(make_call(json.loads(call))))
        output, errors = planner.stdout.read(), planner.stderr.read()
    return parse_result("ib_planner", output.decode(), str(planner.returncode), errors.decode(errors="replace"))
