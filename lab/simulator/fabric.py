"""A host's side of its cluster's fabric (lab/subnet): the state of its ports, and ib_umad's devices."""

import dataclasses
import json
import socket
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from lab.simulator.hardware import PortLink
from lab.simulator.tree import Link, Node
from lab.subnet import sockets

if TYPE_CHECKING:
    from lab.simulator.machine import Machine

FOLDER = Path("/lab/state/fabric")
PORTS = FOLDER / "ports.json"
CONTROL = FOLDER / "control"
DEVICES = Path("/dev/infiniband")
SPEEDS = {"2.5G": "SDR", "5.0G": "DDR", "10.0G": "QDR", "14G": "FDR", "25G": "EDR", "50G": "HDR"}


def read_ports(machine: "Machine", text: str) -> None:
    seen = {int(port["guid"], 16): port for port in json.loads(text)}
    for card in machine.cards:
        for function in card.functions:
            for port in function.ports:
                if not (found := seen.get(function.guid_of(port))):
                    continue
                state = found["state"].lower()
                card.links[port.number_on_card] = PortLink(
                    state, int(found["lid"]), int(found["sm_lid"]), found["island"], found["prefix"]
                )
                if port.number_on_card == 1 and state != "down":
                    speed = card.spec.speed if card.spec.speed == "NDR" else SPEEDS[found["speed"]]  # ibsim has no NDR
                    card.spec = dataclasses.replace(card.spec, lanes=int(found["lanes"]), speed=speed)


def follow_ports(machine: "Machine") -> None:
    known = ""
    while True:
        if (text := PORTS.read_text()) != known:
            known = text
            with machine.changing():
                read_ports(machine, text)
        time.sleep(0.05)


def serve_cards(machine: "Machine") -> None:
    """Lets the tools of any host reach this one's flash, by way of the fabric."""

    def carry_out(address: str, command: str, version: str = "") -> object:
        card = next(each for each in machine.cards if each.spec.pci_address == address)
        if command == "flash":
            return card.flash()
        if command == "write":
            card.write_flash(version)
            return None
        was_free, card.flash_busy = not card.flash_busy, command == "claim"
        return was_free

    sockets.answer_commands(sockets.listen(FOLDER / "cards", socket.SOCK_STREAM), carry_out)


def mad_ports(machine: "Machine") -> Iterator[tuple[str, int, int]]:
    for card in machine.cards if "ib_umad" in machine.kernel.modules else []:
        for function in card.functions:
            if function.device_name:
                yield from ((function.device_name, port.number, function.guid_of(port)) for port in function.ports)


def describe_sysfs(machine: "Machine") -> Iterator[tuple[str, Node]]:
    if "ib_umad" in machine.kernel.modules:
        yield "class/infiniband_mad/abi_version", "5"
    for index, (device, port, _) in enumerate(mad_ports(machine)):
        for kind in ("umad", "issm"):
            yield f"class/infiniband_mad/{kind}{index}/ibdev", device
            yield f"class/infiniband_mad/{kind}{index}/port", str(port)


def describe_gids(machine: "Machine", entries: Mapping[str, Node]) -> Iterator[tuple[str, Node]]:
    """Gives the ports among `entries` the subnet prefix of their manager."""
    for function in machine.functions():
        if isinstance(device := entries.get(f"class/infiniband/{function.device_name}"), Link):
            for port in function.ports:
                gid = function.card.link_of(port).prefix << 64 | function.guid_of(port)
                yield f"{device.target}/ports/{port.number}/gids/0", gid.to_bytes(16).hex(":", 2)


def describe_devices(machine: "Machine") -> Iterator[tuple[str, Node]]:
    for index, (_, _, guid) in enumerate(mad_ports(machine)):
        for kind in ("umad", "issm"):
            yield f"{kind}{index}", Link(f"{FOLDER}/{kind}-{guid:x}")
