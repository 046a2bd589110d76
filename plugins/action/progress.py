"""Runs a compiled module that may take long, and shows meanwhile what it says of its progress (system/progress.h)."""

from __future__ import annotations

import contextvars
import copy
import shlex
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from .binary import ActionModule as Binary

FOLDER = "/run/ibkit/progress"
SECONDS_BETWEEN_LOOKS = 10
SECONDS_BETWEEN_REPEATS = 60
MARK = "ibkit-progress:"


def _show(line: str, host: str, started: float) -> None:
    minutes, seconds = divmod(int(time.monotonic() - started), 60)
    Display().display(f"progress: [{host}] {minutes}:{seconds:02} {line}")


@contextmanager
def showing(line: str, host: str) -> Iterator[None]:
    """Shows a line that is known beforehand, if there is one: at once, and then at intervals."""
    if not line:
        yield
        return
    started, ended = time.monotonic(), threading.Event()

    def repeat() -> None:
        while not ended.wait(SECONDS_BETWEEN_REPEATS):
            _show(line, host, started)

    _show(line, host, started)
    thread = threading.Thread(target=contextvars.copy_context().run, args=(repeat,))
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


class ActionModule(Binary):
    _shown_host = ""

    def _deliver(self, module: str, variables: dict[str, Any]) -> dict[str, Any]:
        if self._task.check_mode or self._task.no_log or self._task.async_val:
            return super()._deliver(module, variables)
        # A connection keeps the state of the command that it is running, so the watcher needs its own.
        watcher = copy.copy(self)
        watcher._connection = copy.copy(self._connection)
        watcher._connection.become = copy.copy(self._connection.become)
        host = self._shown_host or self._task.delegate_to or variables.get("inventory_hostname", "")
        ended = threading.Event()
        thread = threading.Thread(target=contextvars.copy_context().run, args=(watcher._watch, module, host, ended))
        thread.start()
        try:
            return super()._deliver(module, variables)
        finally:
            ended.set()
            thread.join()

    def _watch(self, module: str, host: str, ended: threading.Event) -> None:
        command = shlex.join(["sed", f"s/^/{MARK}/", f"{FOLDER}/{module}"])
        started = shown_at = time.monotonic()
        shown = ""
        while not ended.wait(SECONDS_BETWEEN_LOOKS):
            try:
                line = self._low_level_execute_command(command)["stdout"].partition(MARK)[2].strip()
            except AnsibleError:
                continue  # the task itself reports a lost connection
            now = time.monotonic()
            if line and line.isprintable() and (line != shown or now - shown_at >= SECONDS_BETWEEN_REPEATS):
                _show(line, host, started)
                shown, shown_at = line, now
