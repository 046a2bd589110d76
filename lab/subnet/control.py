"""A cluster's fabric, as tests and scripts/lab drive it."""

import dataclasses
import json
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from lab.fabric import End
from lab.fabric.registers import Request
from lab.paths import CHECKOUT, WORK
from lab.process import LabError, environment
from lab.sandbox import Sandbox
from lab.spec import FabricSpec, HostSpec
from lab.subnet import sockets


class RemoteRegisters:
    """Has the methods of lab.fabric.registers.Registers that tests use."""

    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask

    def requests(self) -> list[Request]:
        return [Request(*fields) for fields in self._ask("registers", "requests", [], {})]

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments, **fields: self._ask("registers", method, arguments, fields)


class ClusterFabric:
    def __init__(self, cluster: Path) -> None:
        self._cluster = cluster
        self._folder = cluster / "fabric"
        self.registers = RemoteRegisters(self._ask)

    def start(
        self, sandbox: Sandbox, specs: Sequence[HostSpec], numbers: Mapping[str, int], fabrics: Sequence[FabricSpec]
    ) -> None:
        self._folder.mkdir()
        python = {"PYTHONPATH": str(CHECKOUT), "PYTHONPYCACHEPREFIX": str(WORK / "bytecode")}
        with (self._folder / "log").open("w") as log:
            launcher = subprocess.Popen(
                sandbox.command("setsid", "--fork", "/usr/bin/python3", "-P", "-m", "lab.subnet", self._cluster),
                env={**environment(), **python, "TMPDIR": str(self._folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with launcher:
            assert launcher.stdin and launcher.stdout
            hosts = [dataclasses.asdict(spec) for spec in specs]
            switches = [dataclasses.asdict(spec) for spec in fabrics]
            json.dump({"specs": hosts, "numbers": numbers, "fabrics": switches}, launcher.stdin)
            launcher.stdin.close()
            if launcher.stdout.readline() != "ready\n":
                raise LabError(f"The fabric does not start:\n{(self._folder / 'log').read_text()}")

    def cable_list(self) -> str:
        """The cabling as it was meant, in CSV."""
        self._require()
        return (self._folder / "cables.csv").read_text()

    def pull(self, end: End) -> None:
        self._ask("pull", end)

    def link(self, one: End, other: End) -> None:
        self._ask("link", one, other)

    def swap(self, one: End, other: End) -> None:
        """Exchanges the plugs in these two ports."""
        self._ask("swap", one, other)

    def degrade(self, end: End, lanes: int | None = None, speed: str | None = None) -> None:
        self._ask("degrade", end, lanes, speed)

    def set_counter(self, end: End, counter: str, value: int) -> None:
        self._ask("set_counter", end, counter, value)

    def start_manager(self, switch: str, until: str = "SUBNET UP", **options: object) -> None:
        """Runs OpenSM on a switch, with these options of opensm.conf, and waits for `until` in its log."""
        self._ask("start_manager", switch, until, options)

    def stop_manager(self, switch: str) -> None:
        self._ask("stop_manager", switch)

    def run(self, *words: object, host: str = "spine01") -> str:
        """The output of one of the controller's programs, such as sminfo, attached at a switch or an adapter."""
        return str(self._ask("run", [str(word) for word in words], host))

    def switch_down(self, name: str) -> None:
        self._ask("switch_down", name)

    def switch_up(self, name: str) -> None:
        self._ask("switch_up", name)

    def end_outages(self) -> None:
        """Brings back whatever a fault or `switch_down` has left dark."""
        self._ask("end_outages")

    def restart_switch(self, name: str, seconds: float) -> None:
        """Returns at once. The switch's links are down for that long."""
        self._ask("restart_switch", name, seconds)

    def devices(self) -> Any:
        """The state of `switches` and `plugs`, the switches that are `burning`, and the `outages` so far."""
        return self._ask("devices")

    def change_switch(self, name: str, **fields: object) -> None:
        self._ask("change_switch", name, fields)

    def change_plug(self, end: End, **fields: object) -> None:
        self._ask("change_plug", end, fields)

    def renew_devices(self) -> None:
        """Gives all switches and plugs their first firmware again, and takes their faults away."""
        self._ask("renew_devices")

    def _require(self) -> None:
        if not (self._folder / "control").exists():
            raise LabError(f"The cluster {self._cluster.name} has no fabric. Start it with --fabric.")

    def _ask(self, *command: object) -> Any:
        self._require()
        return sockets.ask(self._folder / "control", *command)
