"""Fabrics to route, and OpenSM's tables to spoil."""

import json
import re

from lab.fabric import Wiring
from lab.fabric.ibdmchk import DUMP_FLAGS

NO_ROUTE = 255


def fabric_of(hosts, cables, ports=40):
    """`hosts` has the number on each switch, and `cables` are pairs of switches. Hosts are called SWITCH-hN."""
    wiring = Wiring()
    for switch, count in hosts.items():
        for number in range(1, count + 1):
            wiring.add_adapter(f"{switch}-h{number}")
    for switch, count in hosts.items():
        wiring.add_switch(switch, ports=ports)
        for number in range(1, count + 1):
            wiring.connect((f"{switch}-h{number}", 1), (switch, number))
    for pair in cables:
        wiring.connect(*((switch, len(wiring.devices[switch].peers) + 1) for switch in pair))
    return wiring


def ring(size):
    names = [f"s{number}" for number in range(1, size + 1)]
    return fabric_of(dict.fromkeys(names, 1), zip(names, names[1:] + names[:1], strict=True))


def two_tiers(leaves=4, spines=2, per_leaf=2, per_spine=0, joined=lambda leaf, spine: True, cables=1):
    hosts = {f"leaf{n}": per_leaf for n in range(leaves)} | {f"spine{n}": per_spine for n in range(spines)}
    pairs = [(f"leaf{a}", f"spine{b}") for a in range(leaves) for b in range(spines) if joined(a, b)]
    return fabric_of(hosts, [pair for pair in pairs for _ in range(cables)])


def dumps_of(fabric):
    return fabric.folder / "opensm-first"


def engine_flags(fabric, engine, roots=()):
    """`engine` may have flags, as in "lash -Q"."""
    flags = [*DUMP_FLAGS, "-R", *engine.split()]
    if roots:
        (fabric.folder / "roots").write_text("".join(f"{fabric.wiring.devices[name].guid:#018x}\n" for name in roots))
        flags += ["-a", fabric.folder / "roots"]
    return flags


class Tables:
    """Those of OpenSM's last sweep, as ports[switch][lid]. `lids` are by host."""

    def __init__(self, fabric):
        self._fabric, self.path = fabric, fabric.folder / "edited-lfts"
        self.ports, self.lids, self._titles, self._notes = {}, {}, {}, {}
        names = {device.port_guid(): name for name, device in fabric.wiring.devices.items()}
        for line in (dumps_of(fabric) / "opensm-lfts.dump").read_text().splitlines():
            if title := re.match(r"Unicast lids .* guid (0x\w+)", line):
                switch = names[int(title[1], 16)]
                self._titles[switch], self.ports[switch] = line, {}
            elif entry := re.match(r"0x(\w+) (\d+) (#.* portguid (0x\w+).*)", line):
                lid, owner = int(entry[1], 16), names[int(entry[4], 16)]
                self.ports[switch][lid], self._notes[lid] = int(entry[2]), entry[3]
                if not fabric.wiring.devices[owner].is_switch:
                    self.lids.setdefault(owner, set()).add(lid)

    def lid(self, host):
        return min(self.lids[host])

    def save(self):
        """Gives OpenSM's flags that load them."""
        lines = []
        for switch, ports in self.ports.items():
            lines += [self._titles[switch]]
            lines += [
                f"{lid:#06x} {port:03} {self._notes[lid]}" for lid, port in sorted(ports.items()) if port != NO_ROUTE
            ]
        self.path.write_text("\n".join([*lines, ""]))
        return [*DUMP_FLAGS, "-R", "file", "-U", self.path]

    def load(self, **options):
        self._fabric.sweep(*self.save(), **options)
        assert "file tables configured" in (dumps_of(self._fabric) / "opensm.log").read_text()


def port_to(wiring, switch, peer):
    return next(port for port, (name, _) in wiring.devices[switch].peers.items() if name == peer)


def of_routes(result):
    return [one for one in result["findings"] if one["check"].startswith(("route_", "credit_"))]


def loads_in(snapshot):
    """Destination LIDs, by a switch's GUID and port."""
    stored = json.loads(snapshot.read_text())
    return {
        (int(stored["nodes"][item["node"]]["guid"], 16), int(port)): lids
        for item in stored["route_loads"]
        for port, lids in item["lids"].items()
    }
