"""What a test says about a host and its cards."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from lab.process import LabError

IMAGES = ("debian", "debian-python", "rhel", "rhel-omnia")
LANE_GBPS = {"SDR": 2.5, "DDR": 5, "QDR": 10, "FDR": 14, "EDR": 25, "HDR": 50, "NDR": 100}


def _require_one_of(field: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise LabError(f"Unknown {field} {value!r}. Choose one of: {', '.join(choices)}.")


@dataclass(frozen=True)
class Model:
    title: str
    pci_device: int
    part_number: str
    pcie_speed_gts: float
    driver: str = "mlx5"


MODELS = {
    "connectx3": Model("ConnectX3", 0x1003, "MCX354A-FCB_A2-A5", 8, driver="mlx4"),
    "connectx5": Model("ConnectX5", 0x1017, "MCX555A-ECA_Ax", 8),
    "connectx6": Model("ConnectX6", 0x101B, "MCX653105A-HDA_Ax", 16),
    "connectx7": Model("ConnectX7", 0x1021, "MCX75310AAS-NEA_Ax", 32),
}


@dataclass(frozen=True)
class CardSpec:
    """One adapter. lab/README.md explains each field."""

    pci_address: str = "0000:41:00.0"
    model: str = "connectx6"
    psid: str = "MT_0000000228"
    firmware: str = "20.30.1004"
    ports: int = 1
    ethernet_ports: Sequence[int] = ()
    device_names: Sequence[str] = ()
    interface_names: Sequence[str] = ()
    node_description: str = ""
    interface_delay_seconds: float = 0
    connected_mode: bool | None = None

    port_state: Literal["active", "init", "down"] = "active"
    subnet: int = 0
    speed: str = "HDR"
    lanes: int = 4
    pcie_speed_gts: float = 16
    pcie_width: int = 16
    numa_node: int = 0

    sriov_en: bool = False
    num_of_vfs: int = 0
    refuses_tools: bool = False
    ignores_warm_reboot: bool = False
    asks_for_power_cycle: bool = False
    reset: Literal["works", "fails", "unsupported", "hot"] = "works"
    burn_seconds: float = 0.2
    burn_fails: bool = False

    bandwidth_gbps: float | None = None
    latency_us: float = 1.1
    perftest_hangs: bool = False

    def __post_init__(self) -> None:
        _require_one_of("model", self.model, list(MODELS))
        _require_one_of("speed", self.speed, list(LANE_GBPS))
        _require_one_of("port_state", self.port_state, ["active", "init", "down"])
        _require_one_of("reset", self.reset, ["works", "fails", "unsupported", "hot"])


CONNECTX3 = CardSpec(model="connectx3", psid="MT_1090120019", firmware="2.42.5000", speed="FDR", pcie_speed_gts=8)


@dataclass(frozen=True)
class HostSpec:
    """One server. lab/README.md explains each field."""

    name: str
    image: str = "debian"
    cards: Sequence[CardSpec] = (CardSpec(),)
    driver_loaded: bool = True
    driver_in_initramfs: bool = True
    secure_boot: bool = False
    module_key_enrolled: bool = False
    returns_from_reboot: bool = True

    def __post_init__(self) -> None:
        _require_one_of("image", self.image, IMAGES)

    @classmethod
    def from_mapping(cls, fields: Mapping[str, Any]) -> "HostSpec":
        try:
            host = cls(**fields)
            if "cards" in fields:
                host = dataclasses.replace(host, cards=[CardSpec(**card) for card in fields["cards"]])
        except TypeError as error:
            raise LabError(f"Bad host description {dict(fields)}: {error}") from error
        return host


@dataclass(frozen=True)
class FabricSpec:
    """The switches of one of a cluster's fabrics. lab/README.md explains each field."""

    leaves: Sequence[str] = ()
    spines: Sequence[str] = ()
    managed: Sequence[str] | None = None
    rails: bool = False
