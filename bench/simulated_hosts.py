"""Any number of converged hosts behind a stand-in for ssh, which answer as one real lab host did."""

import json
import os
import re
import socket
import socketserver
import subprocess
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, Self

from lab import LabError
from lab.paths import CHECKOUT
from lab.process import run

Json = dict[str, Any]

RAN = "\nIBKIT: ran 0\n"
UNREACHABLE = 255
# A GUID in the three ways that the modules write one, also as the end of a GID or a hardware address.
GUID = re.compile(r'(?:(?<=0x)[0-9a-f]{16}|(?:[0-9a-f]{4}:){3}[0-9a-f]{4}|(?:[0-9a-f]{2}:){7}[0-9a-f]{2})(?=")')
NOT_RETURNED = {"timetable", "first_round", "after", "awaited_by"}


def simulated_name(number: int) -> str:
    return f"sim{number:05}"


def _other_guid(text: str, number: int) -> str:
    """The lab's GUIDs differ in their lower half, so the number goes into the upper one."""
    value = int(text.replace(":", ""), 16)
    if value in (0, 0xFE80 << 48):
        return text
    digits = iter(f"{value ^ (number << 32):016x}")
    return "".join(letter if letter == ":" else next(digits) for letter in text)


class SimulatedHosts:
    """First records what the real host `model` answers in a converged run. After `replay()`, it answers for copies.

    The `manager` stays real, but for its pair tests, whose partners are not. A call that was not recorded is an error.
    """

    def __init__(self, manager: str, model: str, model_addresses: Sequence[str]) -> None:
        self._manager, self._model, self._addresses = manager, model, model_addresses
        self._recording = True
        self._answers: dict[str, list[str]] = defaultdict(list)
        self._figures: dict[tuple[str, str], Json] = {}
        self._calls: Counter[tuple[str, str]] = Counter()
        self._started: dict[str, list[Json]] = {}
        self.errors: list[str] = []

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short
        relay, path = Path(self._folder.name, "ssh"), f"{self._folder.name}/socket"
        run("gcc", "-O2", "-Wall", "-Wextra", "-o", relay, CHECKOUT / "bench/ssh_relay.c")
        self.environment = {"ANSIBLE_SSH_EXECUTABLE": str(relay), "BENCH_SSH_SOCKET": path}
        self._server = socketserver.ThreadingUnixStreamServer(path, self._serve)  # type: ignore[arg-type]
        self._server.daemon_threads = True
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._folder.cleanup()

    def replay(self) -> None:
        """Call it before each run with simulated hosts."""
        self._recording = False
        self._calls.clear()

    def _serve(self, client: socket.socket, *_: object) -> None:
        streams = socket.recv_fds(client, 1, 3)[1]
        try:
            with client.makefile("rb") as rest:
                status = self._call(rest.read().decode().split("\0")[:-1], *streams)
        except Exception as error:
            self.errors.append(repr(error))
            status = UNREACHABLE
        finally:
            for stream in streams:
                os.close(stream)
        client.sendall(bytes([status % 256]))

    def _call(self, arguments: list[str], stdin: int, stdout: int, stderr: int) -> int:
        host, command = arguments[-2:]
        modules = re.findall(r'"\$d"/(\w+)-\$h', command)
        if host == self._manager and (self._recording or "ib_perftest" not in modules):
            return subprocess.call(["ssh", *arguments], stdin=stdin, stdout=stdout, stderr=stderr)
        if not modules:
            raise LabError(f"{host} got a command that runs no module: {command[:200]}")
        with open(stdin, closefd=False) as source, open(stdout, "w", closefd=False) as sink:
            # With become, Ansible sends the input only after this line.
            for line in re.findall(r"BECOME-SUCCESS-\w+", command)[:1]:
                print(line, file=sink, flush=True)
            lines = source.read()
            if self._recording:
                answers = self._record(arguments, modules, lines)
            else:
                options = map(json.loads, lines.splitlines())
                answers = [self._answer(host, *call) for call in zip(modules, options, strict=True)]
            sink.write("".join(answer + RAN for answer in answers))
        return 0

    def _record(self, arguments: list[str], modules: list[str], lines: str) -> list[str]:
        output = subprocess.run(["ssh", *arguments], input=lines, capture_output=True, text=True, check=True).stdout
        answers = [part.strip().rpartition("\n")[2] for part in output.split(RAN)[:-1]]
        for module, answer in zip(modules, answers, strict=True):
            self._answers[module].append(answer)
            for result in json.loads(answer)["results"] if module == "ib_perftest" else []:
                self._figures[result["test"], result["role"]] = result
        return answers

    def _answer(self, host: str, module: str, options: Json) -> str:
        if module == "ib_perftest":
            return json.dumps(self._test(host, options))
        earlier, recorded = self._calls[host, module], self._answers[module]
        if earlier >= len(recorded):
            raise LabError(f"{host} got more calls of {module} than the {len(recorded)} that {self._model} got.")
        self._calls[host, module] += 1
        return self._as_from(host, recorded[earlier])

    def _as_from(self, host: str, text: str) -> str:
        number = int(host.removeprefix("sim"))
        for address in self._addresses:
            text = re.sub(rf"\b{re.escape(address)}\b", str(IPv4Address(address) + number), text)
        text = re.sub(r'(?<="lid":)\d+', lambda lid: str(int(lid[0]) + number), text)
        return GUID.sub(lambda guid: _other_guid(guid[0], number), text).replace(self._model, host)

    def _test(self, host: str, options: Json) -> Json:
        if options["state"] == "started":
            self._started[host] = options["ends"]
            started = json.loads(self._answers["ib_perftest"][0])
            return {**started, "commands": started["commands"][:1] * len(options["ends"])}
        results = [
            self._figures[end["test"], end["role"]] | {key: end[key] for key in end.keys() - NOT_RETURNED}
            for end in self._started.pop(host)
        ]
        return {"changed": False, "results": results}
