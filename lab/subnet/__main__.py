"""Runs a cluster's fabric, in its sandbox. Usage: python3 -m lab.subnet CLUSTER_FOLDER"""

import json
import queue
import selectors
import socket
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

from lab.fabric import End, Fabric, Manager, Wiring
from lab.process import LabError
from lab.spec import FabricSpec, HostSpec
from lab.subnet import sockets
from lab.subnet.cabling import Adapter, adapters_of, plan_of, wire
from lab.subnet.devices import Devices
from lab.subnet.outages import Outages, peers
from lab.subnet.ports import DEFAULT_PREFIX, read_dump
from lab.subnet.relay import PortRelay

WIDTH_CODES = {1: 1, 2: 16, 4: 2}
SPEED_CODES = {"FDR": 1, "EDR": 2, "HDR": 4}

JsonEnd = Sequence[Any]


class SharedFabric(Fabric):
    """Its console serves two threads."""

    _turn = threading.Lock()
    newly_linked: queue.SimpleQueue[str] = queue.SimpleQueue()
    prefixes: Mapping[str, int] = MappingProxyType({})  # ibsim's dump does not show them

    def note_prefix(self, manager: str, prefix: int) -> None:
        self.prefixes = {node: old for node, old in self.prefixes.items() if node != manager} | {manager: prefix}

    def console(self, command: str) -> str:
        with self._turn:
            return super().console(command)

    def link(self, one: End, other: End) -> None:
        super().link(one, other)
        for node, _ in (one, other):
            self.newly_linked.put(node)


class Commands:
    """The other side of control.py."""

    def __init__(self, fabric: SharedFabric) -> None:
        self._fabric = fabric
        self._managers: dict[str, Manager] = {}

    def _peer(self, end: JsonEnd) -> tuple[str, int]:
        if not (found := peers(self._fabric, end[0]).get(end[1])):
            raise LabError(f"There is no cable in {end[0]} port {end[1]}.")
        return found

    def pull(self, end: JsonEnd) -> None:
        self._fabric.unlink(self._peer(end))
        self._fabric.registers.unplug(end)

    def link(self, one: JsonEnd, other: JsonEnd) -> None:
        self._fabric.link((one[0], one[1]), (other[0], other[1]))

    def swap(self, one: JsonEnd, other: JsonEnd) -> None:
        peers = self._peer(one), self._peer(other)
        for end in (one, other):
            self.pull(end)
        self.link(one, peers[1])
        self.link(other, peers[0])

    def degrade(self, end: JsonEnd, lanes: int | None, speed: str | None) -> None:
        if lanes not in (None, *WIDTH_CODES) or speed not in (None, *SPEED_CODES) or not (lanes or speed):
            raise LabError(f"Give lanes ({', '.join(map(str, WIDTH_CODES))}) or a speed ({', '.join(SPEED_CODES)}).")
        width = ["width", str(WIDTH_CODES[lanes])] if lanes else []
        slower = ["espeed", str(SPEED_CODES[speed])] if speed else []
        for name, port in (end, self._peer(end)):  # ibsim goes by whichever end was set last
            # ibportstate gives both ends the LID 0x1234 if they have none, and the switch would answer for both.
            is_adapter = not self._fabric.wiring.devices[name].is_switch
            lid = ["lid", "0x1235"] if is_adapter and " lid 0 " in self._fabric.console(f'Dump "{name}"') else []
            self._fabric.run("ibportstate", "--Direct", "0", port, *width, *slower, *lid, host=name)

    def set_counter(self, end: JsonEnd, counter: str, value: int) -> None:
        self._fabric.set_counter((end[0], end[1]), counter, value)

    def registers(self, method: str, arguments: list[object], fields: dict[str, object]) -> object:
        return getattr(self._fabric.registers, method)(*arguments, **fields)

    def start_manager(self, switch: str, until: str, options: dict[str, Any]) -> None:
        if switch in self._managers:
            raise LabError(f"{switch} runs a subnet manager already.")
        self._managers[switch] = self._fabric.start_manager(host=switch, until=until, **options)
        if until == "SUBNET UP":
            self._fabric.note_prefix(switch, int(str(options.get("subnet_prefix", DEFAULT_PREFIX)), 0))

    def stop_manager(self, switch: str) -> None:
        if switch not in self._managers:
            raise LabError(f"{switch} runs no subnet manager.")
        self._managers.pop(switch).kill()

    def run(self, words: list[str], host: str) -> str:
        return self._fabric.run(*words, host=host, timeout=60).stdout


class Hosts:
    """Serves each host's folder `fabric`: the sockets behind its /dev/infiniband, and what its ports' sysfs shows."""

    def __init__(self, fabric: SharedFabric, adapters: Sequence[Adapter], folder: Path) -> None:
        self._fabric, self._adapters, self._folder = fabric, adapters, folder
        self._published: dict[str, object] = {}
        self._turn = threading.Lock()
        self._events = selectors.DefaultSelector()
        self._relays = {
            adapter.name: PortRelay(
                self._events,
                fabric.socket_name,
                adapter.name,
                self._file(adapter.host, f"umad-{adapter.port_guid:x}"),
                self._file(adapter.host, f"issm-{adapter.port_guid:x}"),
                partial(fabric.note_prefix, adapter.name),
                fabric.registers,
            )
            for adapter in adapters
        }

    def _file(self, host: str, name: str) -> Path:
        return self._folder / host / "fabric" / name

    def relay(self) -> None:
        while True:
            for key, _ in self._events.select(0.1):
                key.data()
            for relay in self._relays.values():
                relay.expire_requests()
            while not self._fabric.newly_linked.empty():
                if (node := self._fabric.newly_linked.get()) in self._relays:
                    self._relays[node].restore_manager_mark()

    def publish_ports(self) -> None:
        with self._turn:
            seen = read_dump(self._fabric.console("Dump"), self._fabric.prefixes)
            hosts: dict[str, list[object]] = {}
            for adapter in self._adapters:
                hosts.setdefault(adapter.host, []).append(seen[adapter.name])
            for host, ports in hosts.items():
                if self._published.get(host) != ports:
                    draft = self._file(host, "ports.new")
                    draft.write_text(json.dumps(ports))
                    draft.replace(self._file(host, "ports.json"))
                    self._published[host] = ports

    def follow_ports(self) -> None:
        while True:
            time.sleep(0.1)
            self.publish_ports()


def serve(wiring: Wiring, adapters: Sequence[Adapter], cluster: Path) -> None:
    with SharedFabric(wiring, registers=True) as fabric:
        hosts, commands = Hosts(fabric, adapters, cluster / "hosts"), Commands(fabric)
        hosts.publish_ports()
        for work in (hosts.relay, hosts.follow_ports):
            threading.Thread(target=work, daemon=True).start()
        devices = Devices(fabric, Outages(fabric), adapters, cluster / "hosts")
        listener = sockets.listen(cluster / "fabric" / "control", socket.SOCK_STREAM)
        for host in {adapter.host for adapter in adapters}:
            (cluster / "hosts" / host / "fabric" / "control").hardlink_to(cluster / "fabric" / "control")
        print("ready", flush=True)

        def carry_out(name: str, *arguments: object) -> object:
            try:
                return getattr(commands if hasattr(commands, name) else devices, name)(*arguments)
            finally:
                hosts.publish_ports()

        sockets.answer_commands(listener, carry_out)  # here, because a manager ends with the thread that started it


def main(cluster: Path) -> None:
    described = json.load(sys.stdin)
    adapters = adapters_of([HostSpec.from_mapping(spec) for spec in described["specs"]], described["numbers"])
    wiring = wire(adapters, [FabricSpec(**spec) for spec in described["fabrics"]])
    (cluster / "fabric" / "cables.csv").write_text(plan_of(wiring, adapters))
    serve(wiring, adapters, cluster)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
