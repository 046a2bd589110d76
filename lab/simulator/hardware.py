"""Cards, their PCI functions and their ports."""

import errno
from dataclasses import dataclass, field
from typing import Any

from lab.simulator import linux
from lab.simulator.ipoib import Interface
from lab.spec import LANE_GBPS, MODELS, CardSpec

INFINIBAND, ETHERNET = 1, 2  # values of LINK_TYPE_Pn
GUID_VENDOR = 0x0C42A103 << 32


@dataclass(eq=False)
class Port:
    number: int  # on its PCI function
    number_on_card: int
    interface: Interface | None = None


@dataclass(frozen=True)
class PortLink:
    state: str
    lid: int
    sm_lid: int
    island: str  # ports have a path to each other if this is equal
    prefix: int = 0xFE80 << 48


@dataclass
class VfSettings:
    """What the physical function has been told about a VF. The VF sees the GUIDs when its driver next binds."""

    node: int = 0
    port: int = 0
    policy: str = "Down"


@dataclass(eq=False)
class Function:
    card: "Card"
    address: str
    ports: list[Port]
    node_guid: int = 0
    port_guid: int = 0
    parent: "Function | None" = None
    vfs: list["Function"] = field(default_factory=list)
    settings: VfSettings = field(default_factory=VfSettings)
    driver: str | None = None
    device_name: str | None = None
    node_description: str | None = None  # once it has been written

    def bind(self, driver: str) -> None:
        self.driver = driver
        if self.parent:
            self.node_guid, self.port_guid = self.settings.node, self.settings.port

    def unbind(self) -> None:
        self.remove_vfs()
        self.remove_device()
        self.driver = None

    def remove_device(self) -> None:
        self.remove_interfaces()
        self.device_name = self.node_description = None

    def remove_interfaces(self) -> None:
        for port in self.ports:
            if port.interface:
                port.interface.remove()
                port.interface = None

    def remove_vfs(self) -> None:
        for vf in self.vfs:
            vf.unbind()
        self.vfs = []

    def set_vf_count(self, count: int) -> None:
        if count > self.card.total_vfs:
            raise linux.error(errno.ERANGE)
        if count == len(self.vfs):
            return
        if self.driver != self.card.core_module:
            raise linux.error(errno.ENOENT)
        if count and self.vfs:
            raise linux.error(errno.EBUSY)
        self.remove_vfs()
        for index in range(count):
            vf = Function(self.card, self._vf_address(index), [Port(1, self.ports[0].number_on_card)], parent=self)
            vf.bind(self.card.core_module)
            self.vfs.append(vf)

    def set_port_type(self, port: Port, text: str) -> None:
        """mlx4 only. Like a card whose stored type is VPI, it can do both, and forgets the choice at the next boot."""
        if text not in ("ib\n", "eth\n"):
            raise linux.error(errno.EINVAL)
        if self.card.spec.reset != "works":
            raise linux.error(errno.EOPNOTSUPP)
        self.remove_device()
        self.card.current[f"LINK_TYPE_P{port.number}"] = INFINIBAND if text == "ib\n" else ETHERNET

    def is_infiniband(self, port: Port) -> bool:
        return self.card.current[f"LINK_TYPE_P{port.number_on_card}"] == INFINIBAND

    def guid_of(self, port: Port) -> int:
        return self.port_guid + port.number - 1

    def state_of(self, port: Port) -> str:
        if self.parent and (self.settings.policy == "Down" or not self.guid_of(port)):
            return "down"
        return self.card.link_of(port).state

    def _vf_address(self, index: int) -> str:
        functions = self.card.functions
        routing_id = len(functions) + functions.index(self) * self.card.total_vfs + index
        return f"{self.address[:7]}:{routing_id >> 3:02x}.{routing_id & 7}"


class Card:
    def __init__(self, spec: CardSpec, host_number: int, card_number: int) -> None:
        self.spec = spec
        self.model = MODELS[spec.model]
        self.core_module = f"{self.model.driver}_core"
        self.guid = GUID_VENDOR | host_number << 16 | card_number << 8 | 0x10
        self.first_lid = host_number * 32 + card_number * 2
        self.flash_version = self.running_version = spec.firmware
        self.flash_busy = False
        self.burns = 0
        self.resets = 0
        self.links: dict[int, PortLink] = {}  # by port, on a fabric

        numbers = range(1, spec.ports + 1)
        link_types = {f"LINK_TYPE_P{n}": ETHERNET if n in spec.ethernet_ports else INFINIBAND for n in numbers}
        self.defaults = {"NUM_OF_VFS": 0, "SRIOV_EN": 0, "NUM_PF_MSIX": 63, "NUM_VF_MSIX": 11, **link_types}
        self.current = {**self.defaults, "NUM_OF_VFS": spec.num_of_vfs, "SRIOV_EN": int(spec.sriov_en)}
        self.next_boot = dict(self.current)

        if self.model.driver == "mlx4":
            self.functions = [Function(self, spec.pci_address, [Port(n, n) for n in numbers], self.guid, self.guid + 1)]
        else:
            self.functions = [
                Function(self, f"{spec.pci_address[:-1]}{n - 1}", [Port(1, n)], self.guid + n - 1, self.guid + n - 1)
                for n in numbers
            ]

    def link_of(self, port: Port) -> PortLink:
        as_described = PortLink(
            self.spec.port_state, self.first_lid + port.number_on_card, 1, f"subnet{self.spec.subnet}"
        )
        return self.links.get(port.number_on_card, as_described)

    @property
    def total_vfs(self) -> int:
        return self.current["NUM_OF_VFS"] if self.current["SRIOV_EN"] else 0

    @property
    def rate_gbps(self) -> float:
        return LANE_GBPS[self.spec.speed] * self.spec.lanes

    @property
    def achievable_gbps(self) -> float:
        """What a benchmark gets with large messages: the wire or the slot, less their overheads."""
        if self.spec.bandwidth_gbps is not None:
            return self.spec.bandwidth_gbps
        wire_encoding = {"SDR": 0.8, "DDR": 0.8, "QDR": 0.8, "FDR": 64 / 66}.get(self.spec.speed, 1)
        slot_encoding = 128 / 130 if self.spec.pcie_speed_gts >= 8 else 0.8
        slot = self.spec.pcie_speed_gts * self.spec.pcie_width * slot_encoding
        return min(self.rate_gbps * wire_encoding * 0.98, slot * 0.85)

    def flash(self) -> dict[str, Any]:
        """In the words that lab/subnet/devices.py has for a switch."""
        return {
            "psid": self.spec.psid,
            "written": self.flash_version,
            "running": self.running_version,
            "busy": self.flash_busy,
            "burn_seconds": self.spec.burn_seconds,
            "fault": "unreadable" if self.spec.refuses_tools else "burn_fails" if self.spec.burn_fails else "",
        }

    def write_flash(self, version: str) -> None:
        self.flash_version = version
        self.burns += 1

    def activate_firmware(self) -> None:
        self.running_version = self.flash_version
        self.current = dict(self.next_boot)
