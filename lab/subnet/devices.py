"""The firmware of a fabric's switches and cable ends. simulator/tools has the programs that reach it in band."""

import copy
import dataclasses
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.fabric import End, Fabric
from lab.fabric.registers.layouts import ber
from lab.process import LabError
from lab.subnet import sockets
from lab.subnet.cabling import Adapter
from lab.subnet.outages import Outages

HDR_BITS_PER_SECOND = 212.5e9
FAULTS = ("", "unreadable", "burn_fails", "burn_is_lost", "restart_refused", "keeps_old_firmware", "stays_down")
SWITCH_FAULTS = (*FAULTS, "reads_zeros", "loses_a_link")
PLUG_FAULTS = (*FAULTS, "unsupported", "secondary", "burn_hangs", "hangs_at_the_end")


@dataclass
class Firmware:
    running: str
    written: str  # a switch's flash, or the slot of a plug that does not run
    fault: str = ""
    burn_seconds: float = 0.1
    paused: bool = False  # a burn does not end while this is set
    down_seconds: float = 0.3
    burns: int = 0
    restarts: int = 0


@dataclass
class Switch(Firmware):
    psid: str = "MT_0000000063"
    managed: bool = False
    tells_running: bool = True  # otherwise a query shows only its flash


@dataclass
class Plug(Firmware):
    part_number: str = ""
    runs_slot_a: bool = True


class Devices:
    """Its public methods are commands of the fabric's control socket."""

    def __init__(self, fabric: Fabric, outages: Outages, adapters: Sequence[Adapter], hosts: Path) -> None:
        self._fabric, self._outages, self._hosts = fabric, outages, hosts
        self._adapters = {adapter.name: adapter for adapter in adapters}
        self._busy: set[str] = set()
        self.renew_devices()

    def renew_devices(self) -> None:
        self._outages.end_all()
        self._outages.history.clear()
        nodes = self._fabric.wiring.devices
        self._switches = {
            name: Switch("27.2008.2102", "27.2008.2102", managed=node.managed)
            for name, node in nodes.items()
            if node.is_switch
        }
        self._plugs: dict[End, Plug] = {}
        self._fabric.registers.renew()
        for cable in self._fabric.wiring.cables():
            for end in cable:
                module = self._fabric.registers.port(end).module
                assert module
                self._plugs[end] = Plug(module.firmware, "", part_number=module.part_number)

    def devices(self) -> dict[str, object]:
        return {
            "switches": {name: dataclasses.asdict(switch) for name, switch in self._switches.items()},
            "plugs": {f"{name}:{port}": dataclasses.asdict(plug) for (name, port), plug in self._plugs.items()},
            "burning": sorted(self._busy),
            "outages": self._outages.history,
        }

    def change_switch(self, name: str, fields: dict[str, Any]) -> None:
        _change(self._switch(name), fields, SWITCH_FAULTS)
        self._show_switch(name)

    def change_plug(self, end: Sequence[Any], fields: dict[str, Any]) -> None:
        _change(self._plugs[end[0], end[1]], fields, PLUG_FAULTS)
        self._show_plug((end[0], end[1]))

    def _show_switch(self, name: str) -> None:
        switch = self._switches[name]
        self._fabric.registers.change_device(name, firmware=switch.running, psid=switch.psid)

    def _show_plug(self, end: End) -> None:
        plug = self._plugs[end]
        self._fabric.registers.change_module(
            end, firmware=plug.running, part_number=plug.part_number, readable=plug.fault != "unreadable"
        )

    def switch_down(self, name: str) -> None:
        self._switch(name)
        self._outages.begin(name)

    def switch_up(self, name: str) -> None:
        self._outages.end(name)

    def end_outages(self) -> None:
        self._outages.end_all()

    def restart_switch(self, name: str, seconds: float) -> None:
        self.switch_down(name)
        _later(seconds, lambda: self.switch_up(name))

    def reach(self, port_guid: int, lid: int) -> dict[str, object] | None:
        """The node that answers to a LID, asked by the subnet manager's routes."""
        origin = next((each.name for each in self._adapters.values() if each.port_guid == port_guid), None)
        answer = self._fabric.run("smpquery", "nodeinfo", lid, host=origin, check=False).stdout if origin else ""
        if not (guid := re.search(r"^Guid:\.+(\w+)", answer, re.MULTILINE)):
            return None
        node = next(each for each in self._fabric.wiring.devices.values() if each.guid == int(guid[1], 16))
        return {"name": node.name, "guid": node.guid, "is_switch": node.is_switch}

    def flash(self, node: str) -> Any:
        if node in self._adapters:
            return self._ask_card(node, "flash")
        return {**dataclasses.asdict(self._switch(node)), "busy": node in self._busy}

    def claim(self, node: str) -> Any:
        """A device takes one burn at a time, its own or its plugs'."""
        if node in self._adapters:
            return self._ask_card(node, "claim")
        free = node not in self._busy
        self._busy.add(node)
        return free

    def release(self, node: str) -> None:
        if node in self._adapters:
            self._ask_card(node, "release")
        self._busy.discard(node)

    def write_flash(self, node: str, version: str) -> None:
        if node in self._adapters:
            self._ask_card(node, "write", version)
        else:
            _write(self._switch(node), version)

    def reset_switch(self, name: str) -> None:
        """Like the real one, it answers first and goes down a while later."""
        switch = self._switch(name)

        def load() -> None:
            switch.running = switch.written
            self._show_switch(name)
            if switch.fault == "loses_a_link":
                self._outages.begin((name, min(self._fabric.wiring.devices[name].peers)))

        self._restart(name, switch, load)

    def plugs(self, node: str) -> dict[int, object]:
        return {port: dataclasses.asdict(plug) for (name, port), plug in self._plugs.items() if name == node}

    def readings(self, node: str, number: int) -> dict[str, object]:
        """What a port's registers hold: its `module`, and its raw, effective and symbol error `rates`."""
        registers = self._fabric.registers
        with registers.turn:
            port = copy.deepcopy(registers.port((node, number)))
        port.counters.run(port.link, registers.now())
        port.counters.read(HDR_BITS_PER_SECOND)
        return {
            "module": dataclasses.asdict(port.module) if port.module and port.module.plugged else {},
            "rates": [ber(errors, port.counters.bits) for errors in port.counters.errors],
        }

    def write_plug(self, node: str, port: int, version: str) -> None:
        _write(self._plugs[node, port], version)

    def activate_plug(self, node: str, port: int) -> None:
        plug = self._plugs[node, port]

        def load() -> None:
            plug.running, plug.written, plug.runs_slot_a = plug.written, plug.running, not plug.runs_slot_a
            self._show_plug((node, port))

        self._restart((node, port), plug, load)

    def _restart(self, place: str | End, device: Firmware, load: Callable[[], None]) -> None:
        def go_down() -> None:
            self._outages.begin(place)
            if device.fault == "stays_down":
                # Not at once: a query that has just reached the device must not see the new firmware run.
                _later(1, load)
                return
            if device.fault != "keeps_old_firmware":
                load()
            _later(device.down_seconds, lambda: self._outages.end(place))

        device.restarts += 1
        _later(device.down_seconds, go_down)

    def _switch(self, name: str) -> Switch:
        if name not in self._switches:
            raise LabError(f"There is no switch {name}. There are: {', '.join(self._switches)}.")
        return self._switches[name]

    def _ask_card(self, node: str, *command: str) -> Any:
        """A card's flash is kept by its host's simulator."""
        adapter = self._adapters[node]
        return sockets.ask(self._hosts / adapter.host / "fabric" / "cards", adapter.card.pci_address, *command)


def _change(device: Firmware, fields: dict[str, Any], faults: Sequence[str]) -> None:
    if fields.get("fault", "") not in faults or not fields.keys() <= vars(device).keys():
        raise LabError(f"Bad change {fields}. Fields: {', '.join(vars(device))}. Faults: {', '.join(faults[1:])}.")
    vars(device).update(fields)


def _write(device: Firmware, version: str) -> None:
    device.burns += 1
    if device.fault != "burn_is_lost":
        device.written = version


def _later(seconds: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
