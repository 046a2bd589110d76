"""Runs the command ibkit as a person does: into a pipe, or on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from running import CHECKOUT

IBKIT = CHECKOUT / "build" / "bin" / "ibkit"
CLEAR_SCREEN = "\x1b[H\x1b[J"


def ibkit(*words: object, status: int, **options: Any) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([IBKIT, *map(str, words)], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done
    return done


def without_colours(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)


class Session:
    """The command, on a terminal of its own or else with both its outputs in one pipe."""

    def __init__(
        self,
        *words: object,
        size: tuple[int, int] | None = (40, 200),
        env: Mapping[str, str] | None = None,
        cwd: Path = CHECKOUT,
    ) -> None:
        self._ours, theirs = pty.openpty() if size else os.pipe()
        if size:
            fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", *size, 0, 0))
        self._process = subprocess.Popen(
            [*(["setsid", "--ctty"] if size else []), IBKIT, *map(str, words)],
            stdin=theirs if size else subprocess.DEVNULL,
            stdout=theirs,
            stderr=theirs,
            env={"PATH": os.environ["PATH"], "TERM": "xterm", **(env or {})},
            cwd=cwd,
        )
        os.close(theirs)
        self._bytes = b""
        self._seen = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._ours)

    @property
    def output(self) -> str:
        return self._bytes.decode(errors="replace").replace("\r\n", "\n")

    def _read(self, deadline: float) -> bool:
        assert select.select([self._ours], [], [], max(deadline - time.monotonic(), 0))[0], self.output[-3000:]
        try:
            more = os.read(self._ours, 1 << 16)
        except OSError:  # a terminal's way to end
            more = b""
        self._bytes += more
        return bool(more)

    def _wait(self, pattern: str) -> re.Match[str]:
        deadline = time.monotonic() + 60
        while not (found := re.compile(pattern, re.S).search(without_colours(self.output), self._seen)):
            assert time.monotonic() < deadline and self._read(deadline), f"no {pattern} in:\n{self.output[-3000:]}"
        self._seen = found.end()
        return found

    def expect(self, pattern: str) -> str:
        """Waits until it prints that, after what was last expected."""
        return self._wait(pattern)[0]

    def screen(self, pattern: str) -> str:
        """Waits for a whole page of --watch that has the pattern."""
        return self._wait(rf"\x1b\[J([^\x1b]*?{pattern}[^\x1b]*?Ctrl-C stops\.)")[1]

    def press_ctrl_c(self) -> None:
        os.write(self._ours, b"\x03")

    def send(self, signal: int) -> None:
        self._process.send_signal(signal)

    def modes(self) -> list[Any]:
        return termios.tcgetattr(self._ours)

    def end(self) -> int:
        deadline = time.monotonic() + 60
        while self._read(deadline):
            assert time.monotonic() < deadline, self.output[-3000:]
        return self._process.wait()
