"""What the adapters' ports look like from their hosts, read from ibsim's dump."""

import re
from collections.abc import Mapping

NODE = re.compile(r'^(?:Ca|Switch) \d+ "([^"]+)"', re.MULTILINE)
PEER = re.compile(r'\t\[[1-9]\d*\]\t"([^"]+)"')
ADAPTER_PORT = re.compile(
    r"^(?P<guid>[0-9a-f]+)\t\[1\].* lid (?P<lid>\d+) lmc \d+ smlid (?P<sm_lid>\d+) +"
    r"(?P<lanes>\d+)x +(?P<speed>\S+) (?P<state>\w+)/",
    re.MULTILINE,
)
DEFAULT_PREFIX = 0xFE80 << 48


def read_dump(dump: str, prefixes: Mapping[str, int]) -> dict[str, dict[str, object]]:
    """By adapter. `prefixes` are those that subnet managers have given out, by their node, the latest last."""
    _, *parts = NODE.split(dump)
    records = dict(zip(parts[::2], parts[1::2], strict=True))
    islands = _islands({node: PEER.findall(record) for node, record in records.items()})
    in_force = {islands[node]: prefix for node, prefix in prefixes.items()}
    ports: dict[str, dict[str, object]] = {}
    for node, record in records.items():
        if port := ADAPTER_PORT.search(record):
            prefix = in_force.get(islands[node], DEFAULT_PREFIX) if port["state"] == "Active" else DEFAULT_PREFIX
            ports[node] = {**port.groupdict(), "island": islands[node], "prefix": prefix}
    return ports


def _islands(peers: Mapping[str, list[str]]) -> dict[str, str]:
    """Nodes that cables join get the name of one of them."""
    islands: dict[str, str] = {}
    for first in peers:
        waiting = [first]
        while waiting:
            if (node := waiting.pop()) not in islands:
                islands[node] = first
                waiting += peers[node]
    return islands
