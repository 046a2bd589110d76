"""Cables that are dark while a switch or a plug restarts."""

import re
import threading

from lab.fabric import End, Fabric

PEER = re.compile(r'\t\[(\d+)\]\t"([^"]+)"\[(\d+)\]')

# OpenSM ignores a switch's traps after ten in a row. Its light sweeps then miss, for good, a link that came up in the
# middle of a heavy one. These options of a manager avoid that.
FOR_MANY_RESTARTS = {"sweep_interval": 1, "force_heavy_sweep": "TRUE"}

Cable = tuple[End, End]


def peers(fabric: Fabric, node: str) -> dict[int, End]:
    found = PEER.findall(fabric.console(f'Dump "{node}"'))
    return {int(port): (peer, int(peer_port)) for port, peer, peer_port in found if int(port)}


class Outages:
    """A place is a switch, or one port. A cable works again once neither of its ends is in a place that is down."""

    def __init__(self, fabric: Fabric) -> None:
        self._fabric = fabric
        self._down: set[str | End] = set()
        self._dark: list[Cable] = []
        self._turn = threading.RLock()
        self.history: list[list[str]] = []  # what was down together, each time that a place went down

    def begin(self, place: str | End) -> None:
        with self._turn:
            self._down.add(place)
            self.history.append(
                sorted(each if isinstance(each, str) else f"{each[0]}:{each[1]}" for each in self._down)
            )
            node = place if isinstance(place, str) else place[0]
            for port, peer in peers(self._fabric, node).items():
                if place in (node, (node, port)):
                    self._fabric.unlink(peer)
                    self._dark.append(((node, port), peer))

    def end(self, place: str | End) -> None:
        with self._turn:
            self._down.discard(place)
            for cable in list(self._dark):
                if not any(end in self._down or end[0] in self._down for end in cable):
                    self._dark.remove(cable)
                    self._fabric.link(*cable)

    def end_all(self) -> None:
        with self._turn:
            for place in list(self._down):
                self.end(place)
