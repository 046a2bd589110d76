"""The state behind a fabric's registers, and the methods with which tests change it."""

import dataclasses
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lab.fabric.registers.parts import ERROR_KINDS, MODELS, Chip, Counters, Link, Module, Port
from lab.fabric.wiring import Device, End, Wiring
from lab.process import LabError

UP_SECONDS = 86_400  # at the start

AnyEnd = Sequence[Any]  # an End, or the list that JSON makes of it


class Request(NamedTuple):
    device: str
    way: str  # blocks, tlv (class 0x0a) or smp; vendor for what is no register
    register: str  # its name, or its number in hex; GeneralInfo; ConfigSpace
    port: int | None  # the InfiniBand port, if the request named a valid one
    page: int | None  # PPCNT's group or PDDR's page
    alters: bool  # a write, or a read with a bit that clears
    outcome: str  # ok, ignored, busy, bad_class, bad_method, bad_register or bad_parameter
    in_flight: int  # at this device, with this one


class Registers:
    """Ports are made when first asked for, so a large fabric starts at once."""

    def __init__(self, wiring: Wiring) -> None:
        self.turn = threading.RLock()
        self.by_guid = {device.guid: device for device in wiring.devices.values()}
        self._devices = wiring.devices
        self._numbers = {name: number for number, name in enumerate(wiring.devices)}
        self._peers = {(name, port): peer for name, each in wiring.devices.items() for port, peer in each.peers.items()}
        self.renew()

    def renew(self) -> None:
        """Takes all faults away, and forgets the requests."""
        with self.turn:
            self._chips: dict[str, Chip] = {}
            self._ports: dict[End, Port] = {}
            self.log: list[Request] = []
            self._skipped = 0.0
            self._started = time.monotonic()
            self._stopped: float | None = None

    def change_device(self, name: str, **fields: object) -> None:
        with self.turn:
            chip = self.chip(name)
            _change(chip, fields)
            chip.highest_temperature = max(chip.highest_temperature, chip.temperature)

    def change_link(self, end: AnyEnd, up_seconds: float | None = None, **fields: object) -> None:
        """Rates hold from now on. With `up_seconds`, the counters were cleared that long ago, and they held since."""
        with self.turn:
            port = self.port(end)
            port.counters.run(port.link, self.now())
            _change(port.link, fields)
            if up_seconds is not None:
                port.counters = Counters(self.now() - up_seconds)

    def add_errors(self, end: AnyEnd, **counts: int) -> None:
        with self.turn:
            for kind, count in counts.items():
                self.port(end).counters.errors[ERROR_KINDS.index(kind)] += count

    def change_module(self, end: AnyEnd, **fields: object) -> None:
        with self.turn:
            if not (module := self.port(end).module):
                raise LabError(f"There is no module in {end[0]} port {end[1]}. Fit one first.")
            _change(module, fields)

    def fit(self, end: AnyEnd, model: str) -> None:
        """Puts copper, active or transceiver into this port, and into the one that it is cabled to."""
        with self.turn:
            for each in filter(None, (_end(end), self._peers.get(_end(end)))):
                self.port(each).module = self._new_module(each, model)

    def fit_twin(self, one: AnyEnd, other: AnyEnd) -> None:
        """One OSFP for two ports of a switch, with lanes 0 to 3 and 4 to 7. The far ends get transceivers."""
        with self.turn:
            for end in (one, other):
                self.fit(end, "transceiver")
            first, second = self.port(one), self.port(other)
            first.module = second.module = self._new_module(_end(one), "twin")
            second.cage, second.first_lane = first.cage, 4

    def advance(self, seconds: float) -> None:
        with self.turn:
            self._skipped += seconds

    def stop_clock(self) -> None:
        """From now on only `advance` lets time pass, so that two readers see the same."""
        with self.turn:
            self._stopped = self._stopped or time.monotonic()

    def requests(self) -> list[Request]:
        with self.turn:
            return list(self.log)

    def forget_requests(self) -> None:
        with self.turn:
            self.log.clear()

    def unplug(self, end: AnyEnd) -> None:
        with self.turn:
            if module := self.port(end).module:
                module.plugged = False

    def relink(self, one: End, other: End) -> None:
        """A link has come up. Modules stay in their ports, but a cable's two ends show one serial number."""
        with self.turn:
            ports = [self.port(one), self.port(other)]
            was_pulled = [not (port.module and port.module.plugged) for port in ports]
            is_new = self._peers.get(one) != other or self._peers.get(other) != one
            self._peers |= {one: other, other: one}
            for end, port, pulled in zip((one, other), ports, was_pulled, strict=True):
                port.module = port.module or self._new_module(end)
                port.module.plugged = True
                if is_new and port.module.kind != "transceiver":
                    port.module.serial_number = self._serial("MT2216VS", min(one, other))
                port.link.downs += 1
                port.link.last_down_reason = 23 if any(was_pulled) else 37  # unplugged; the peer was reset
                port.link.last_down_side = 1 if pulled else 2

    def now(self) -> float:
        """Seconds since the devices were switched on."""
        return (self._stopped or time.monotonic()) - self._started + self._skipped + UP_SECONDS

    def chip(self, name: str) -> Chip:
        if name not in self._chips:
            serial = self._serial("MT2152T", (self._device(name).name, 0))
            self._chips[name] = (
                Chip("27.2008.2102", "MT_0000000063", "MQM8790-HS2F", serial, "Jaguar Unmng IB 200")
                if self._devices[name].is_switch
                else Chip("20.30.1004", "MT_0000000228", "MCX653105A-HDAT", serial, "ConnectX-6", fans=(), supplies=())
            )
        return self._chips[name]

    def port(self, end: AnyEnd) -> Port:
        if (end := _end(end)) not in self._ports:
            if not 1 <= end[1] <= self._device(end[0]).port_count:
                raise LabError(f"{end[0]} has no port {end[1]}.")
            module = self._new_module(end) if end in self._peers else None
            self._ports[end] = Port(Link(), Counters(0), module, cage=end[1] - 1)
        return self._ports[end]

    def far_module(self, end: End) -> Module | None:
        return self.port(self._peers[end]).module if end in self._peers else None

    def _device(self, name: str) -> Device:
        if name not in self._devices:
            raise LabError(f"There is no device {name}.")
        return self._devices[name]

    def _new_module(self, end: End, model: str | None = None) -> Module:
        peer = self._peers.get(end, end)
        model = model or ("active" if all(self._devices[name].is_switch for name, _ in (end, peer)) else "copper")
        is_cable = MODELS[model]["kind"] != "transceiver"
        serial = self._serial("MT2216VS", min(end, peer)) if is_cable else self._serial("MT2304FT", end)
        return Module(**MODELS[model], serial_number=serial)

    def _serial(self, prefix: str, end: End) -> str:
        return f"{prefix}{self._numbers[end[0]]:04X}{end[1]:02X}"


def _end(end: AnyEnd) -> End:
    return end[0], end[1]


def _change(part: Chip | Link | Module, fields: Mapping[str, object]) -> None:
    known = [each.name for each in dataclasses.fields(part)]
    if unknown := fields.keys() - known:
        raise LabError(f"Unknown fields {', '.join(sorted(unknown))}. There are: {', '.join(known)}.")
    for name, value in fields.items():
        setattr(part, name, value)
