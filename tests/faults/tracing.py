"""Runs a module on a lab host under the controller's strace, to list its system calls or to break one."""

import json
import re
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from running import install

FILE_CHANGES = {"mkdir", "mkdirat", "rename", "renameat", "symlink", "unlink", "unlinkat", "rmdir", "fsync"}
STARTS = {"clone", "clone3", "fork", "vfork"}
PLACE = re.compile(r'symlink\(".*?", "(.*?)"|\w+\(\d+<(.*?)>|\w+\((?:AT_FDCWD<.*?>, )?"(.*?)"')


@dataclass(frozen=True)
class Call:
    name: str
    ordinal: int  # among the calls of that name
    text: str
    place: str  # the file or folder that it works on, if any
    ordinal_there: int  # among the calls of that name and place

    @property
    def needs_space(self):
        if self.name == "write":
            return bool(re.match(r"write\(\d+</(?!(lab/)?(sys|attributes)/|proc/|dev/)", self.text))
        return self.name in {"mkdir", "mkdirat", "symlink", "fsync"} or "O_CREAT" in self.text

    @property
    def changes_something(self):
        if self.name in {"sendto", "sendmsg"}:
            return bool(re.search(r"RTM_(NEW|SET|DEL)", self.text))
        if self.name == "write":
            return bool(re.match(r"write\(\d+</", self.text))
        return (self.name in FILE_CHANGES | STARTS or self.needs_space) and " = -1 E" not in self.text


@dataclass
class Trace:
    result: dict | None  # None if it was killed
    calls: list[Call]
    commands: list[tuple[str, list[str]]]  # the path and the arguments
    was_broken: bool

    @property
    def kill_points(self):
        """Just before and after each change, and just after the start of each child, which then runs on alone."""
        points, started, changed = [], False, False
        for call in self.calls:
            if call.changes_something:
                started = call.name in STARTS
                if changed or not started:
                    points.append(call)
                changed = not started
            elif started and call.name == "close":
                points.append(call)
                started = False
        return points

    @property
    def replaced_files(self):
        found = (re.match(r'renameat\(\d+<(.*?)>, ".*?", \d+<.*?>, "(.*?)"', call.text) for call in self.calls)
        return {f"{match[1]}/{match[2]}" for match in found if match}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return answer


def trace(host, module, options, *, at=None, fault="signal=KILL", children=True):
    """Without `at`, the call to break, it follows each child as far as its program's start."""
    children = children and not at
    how = ["-ff", "--detach-on=execve"] if children else []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(host.command([install(host, module), "-"]), **pipes) as entering,
    ):
        pid = wait_for(lambda: _reading_child(entering.pid, module))
        inner_pid = re.search(r"NSpid:.*\t(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
        how += _aim(at, fault, inner_pid) if at else []
        command = ["strace", f"--attach={pid}", "-y", "-s4096", f"-o{folder}/log", *how]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
            assert "attached" in tracer.stderr.readline()
            printed, _ = entering.communicate(json.dumps(options), timeout=600)
            tracer.communicate(timeout=600)
        logs = {log.name: log.read_text(errors="replace") for log in Path(folder).iterdir()}
    own = logs[f"log.{pid}" if children else "log"]
    commands = re.findall(r'^execve\("(.*?)", \[(.*)\], 0x', "\n".join(logs.values()), re.MULTILINE)
    return Trace(
        json.loads(printed) if printed else None,
        list(_calls(own, inner_pid)),
        [(path, re.findall(r'"((?:[^"\\]|\\.)*)"', words)[1:]) for path, words in commands],
        "(INJECTED)" in own or "+++ killed by SIGKILL" in own,
    )


def _aim(call, fault, pid):
    """A module that polls makes more calls in one run than in the next. A kill may hit any, but not a full disk."""
    if fault.startswith("signal="):
        return [f"--inject={call.name}:{fault}:when={call.ordinal}"]
    only_there = ["--trace-path=" + call.place.replace("PID", pid), "--quiet=path-resolution"]
    return [f"--inject={call.name}:{fault}:when={call.ordinal_there}", *only_there]


def _reading_child(parent, module):
    """A module does nothing until it has read its arguments."""
    found = subprocess.run(["pgrep", f"--parent={parent}", "--exact", module[:15]], capture_output=True, check=False)
    pid = found.stdout.decode().strip()
    return pid if pid and Path(f"/proc/{pid}/syscall").read_text().split()[:2] == ["0", "0x0"] else None


def _calls(log, pid):
    counts = Counter()
    for text in log.splitlines():
        if name := re.match(r"(\w+)\(", text):
            place = match[match.lastindex] if (match := PLACE.match(text)) else ""
            place = re.sub(rf"(?<=[-.]){pid}\b", "PID", place)  # scratch files and folders
            counts.update([name[1], (name[1], place)])
            yield Call(name[1], counts[name[1]], text[:300], place, counts[name[1], place])
