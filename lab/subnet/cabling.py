"""The fat trees into which a cluster's adapters are plugged."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from lab.fabric import Wiring
from lab.process import LabError
from lab.simulator.hardware import Card
from lab.spec import CardSpec, FabricSpec, HostSpec

HOSTS_PER_LEAF = 20
SPINES = 2


@dataclass(frozen=True)
class Adapter:
    """ibsim attaches clients only to a node's first port, so each InfiniBand port of a host is a node."""

    name: str
    description: str
    host: str
    port_guid: int
    card: CardSpec
    card_guid: int


def adapters_of(specs: Sequence[HostSpec], numbers: Mapping[str, int]) -> list[Adapter]:
    found = []
    for spec in specs:
        ports = list(_infiniband_ports(spec, numbers[spec.name]))
        for index, (device, guid, card) in enumerate(ports):
            name = f"{spec.name}-{index + 1}" if len(ports) > 1 else spec.name
            found.append(Adapter(name, f"{spec.name} {device}", spec.name, guid, card.spec, card.guid))
    return found


def _infiniband_ports(spec: HostSpec, number: int) -> Iterator[tuple[str, int, Card]]:
    unnamed: dict[str, Iterator[int]] = defaultdict(itertools.count)
    for index, described in enumerate(spec.cards):
        card = Card(described, number, index)
        for position, function in enumerate(card.functions):
            if position < len(described.device_names):
                device = described.device_names[position]
            else:
                device = f"{card.model.driver}_{next(unnamed[card.model.driver])}"
            for port in filter(function.is_infiniband, function.ports):
                yield device, function.guid_of(port), card


def wire(adapters: Sequence[Adapter], specs: Sequence[FabricSpec]) -> Wiring:
    """`specs` go with the subnets in their order. The rest get the default."""
    wiring = Wiring()
    for adapter in adapters:
        node = wiring.add_adapter(adapter.name, adapter.description, guid=adapter.port_guid - 1)
        node.system_guid = adapter.card_guid - 1
    taken = {name for spec in specs for name in (*spec.leaves, *spec.spines)}
    leaf_names, spine_names = _free_names("leaf", taken), _free_names("spine", taken)
    for position, subnet in enumerate(sorted({adapter.card.subnet for adapter in adapters})):
        spec = specs[position] if position < len(specs) else FabricSpec()
        members = [each for each in adapters if each.card.subnet == subnet]
        shares = _by_rail(members, spec) if spec.rails else _in_order(members, spec)
        leaves = spec.leaves or list(itertools.islice(leaf_names, len(shares)))
        spines = spec.spines or list(itertools.islice(spine_names, SPINES))
        for name in (*leaves, *spines):
            managed = name in (spines if spec.managed is None else spec.managed)
            wiring.add_switch(name, None if managed else name).managed = managed
        for leaf, share in zip(leaves, shares, strict=True):
            for port, adapter in enumerate(share, 1):
                if adapter.card.port_state != "down":
                    speed = adapter.card.speed.replace("NDR", "HDR")  # ibsim's fastest
                    wiring.connect((adapter.name, 1), (leaf, port), f"{adapter.card.lanes}x{speed}")
        for (down, below), (up, above) in itertools.product(enumerate(leaves, 1), enumerate(spines, 1)):
            wiring.connect((below, HOSTS_PER_LEAF + up), (above, down))
    return wiring


def plan_of(wiring: Wiring, adapters: Sequence[Adapter]) -> str:
    """The cable list as an operator would write it, with "HOST DEVICE" where a host has several adapters."""
    names = {adapter.name: adapter.description for adapter in adapters if adapter.name != adapter.host}
    rows = (row.split(",") for row in wiring.cable_list().splitlines())
    return "".join(",".join(names.get(cell, cell) for cell in row) + "\n" for row in rows)


def _free_names(kind: str, taken: set[str]) -> Iterator[str]:
    return (name for number in itertools.count(1) if (name := f"{kind}{number:02}") not in taken)


def _in_order(adapters: Sequence[Adapter], spec: FabricSpec) -> list[list[Adapter]]:
    cabled = [each for each in adapters if each.card.port_state != "down"]
    count = len(spec.leaves) or max(2, ceil(len(cabled) / HOSTS_PER_LEAF))
    size = ceil(len(cabled) / count)
    return [cabled[leaf * size : (leaf + 1) * size] for leaf in range(count)]


def _by_rail(adapters: Sequence[Adapter], spec: FabricSpec) -> list[list[Adapter]]:
    """Each host's nth port on this subnet goes to the nth leaf."""
    hosts = [list(ports) for _, ports in itertools.groupby(adapters, lambda each: each.host)]
    rails = [[each for each in rail if each] for rail in itertools.zip_longest(*hosts)]
    if spec.leaves and len(spec.leaves) != len(rails):
        raise LabError(f"The hosts have {len(rails)} rails, so name that many leaves, not {', '.join(spec.leaves)}.")
    return rails
