"""What the registers tell about: a device, the module in a cage, and the receiving side of a link."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

ERROR_KINDS = ("raw", "effective", "symbol")
Limits = Sequence[float]  # low, high


@dataclass(slots=True)
class Module:
    kind: str  # copper, active or transceiver
    part_number: str
    serial_number: str
    length_m: float
    form: str = "QSFP28"  # or one with CMIS: QSFP-DD, QSFP-CMIS, OSFP
    vendor: str = "Mellanox"
    revision: str = "A2"
    firmware: str = ""
    plugged: bool = True
    readable: bool = True
    temperature: float = 0
    voltage: float = 0
    bias_ma: float = 0
    rx_power_dbm: Sequence[float] = ()  # by lane of the module; -40 is no light
    tx_power_dbm: Sequence[float] = ()
    temperature_limits: Limits = (0, 0)
    voltage_limits: Limits = (0, 0)
    bias_limits: Limits = (0, 0)
    rx_power_limits: Limits = (-40, -40)
    tx_power_limits: Limits = (-40, -40)


# No two lanes have the same power, so that a reader who mixes them up is found out.
_RX, _TX = (0.5, 0.1, -0.4, -0.9, 1.3, 1.7, 2.1, 2.4), (1.1, 0.8, 0.3, -0.2, 1.5, 1.9, 2.3, 2.6)
_OPTICS = {
    "temperature": 45.5,
    "voltage": 3.27,
    "bias_ma": 7.5,
    "rx_power_dbm": _RX[:4],
    "tx_power_dbm": _TX[:4],
    "temperature_limits": (-10, 80),
    "voltage_limits": (3.1, 3.5),
    "bias_limits": (5, 9),
    "rx_power_limits": (-10, 5.4),
    "tx_power_limits": (-8, 5.4),
}
_TRANSCEIVER = _OPTICS | {"kind": "transceiver", "vendor": "NVIDIA", "firmware": "46.120.10", "length_m": 0}
MODELS: dict[str, dict[str, Any]] = {
    "copper": {"kind": "copper", "part_number": "MCP1650-H001E30", "length_m": 1},
    "active": _OPTICS | {"kind": "active", "part_number": "MFS1S00-H010E", "length_m": 10, "firmware": "38.100.59"},
    "transceiver": _TRANSCEIVER | {"part_number": "MMA1Z00-NS400", "form": "QSFP-CMIS"},
    "twin": _TRANSCEIVER | {"part_number": "MMA4Z00-NS", "form": "OSFP", "rx_power_dbm": _RX, "tx_power_dbm": _TX},
}


@dataclass(slots=True)
class Link:
    raw_ber: float = 3e-9
    effective_ber: float = 0
    symbol_ber: float = 0
    fec: int = 13  # PDDR's code: low-latency RS with retransmission
    downs: int = 0
    intended_downs: int = 0
    down_opcode: int | None = None  # why it is down, if it is. None: what the cable and the port's state suggest
    last_down_reason: int = 0
    last_down_side: int = 0  # 1 local, 2 remote


@dataclass(slots=True)
class Counters:
    """Only ibsim knows a link's speed, and tells it when the port is read. Until then, time stands for bits."""

    until: float
    seconds: float = 0
    bits: float = 0
    errors: list[float] = field(default_factory=lambda: [0, 0, 0])  # in the order of ERROR_KINDS
    _unread: list[float] = field(default_factory=lambda: [0, 0, 0, 0])  # seconds, and seconds times each rate

    def run(self, link: Link, now: float) -> None:
        passed, self.until = now - self.until, now
        self.seconds += passed
        rates = (1, link.raw_ber, link.effective_ber, link.symbol_ber)
        self._unread = [so_far + passed * rate for so_far, rate in zip(self._unread, rates, strict=True)]

    def read(self, bits_per_second: float) -> None:
        bits, *errors = (seconds * bits_per_second for seconds in self._unread)
        self.bits += bits
        self.errors = [so_far + more for so_far, more in zip(self.errors, errors, strict=True)]
        self._unread = [0, 0, 0, 0]


@dataclass(slots=True)
class Port:
    link: Link
    counters: Counters
    module: Module | None
    cage: int
    first_lane: int = 0


@dataclass(slots=True)
class Chip:
    """A switch or an adapter."""

    firmware: str
    psid: str
    part_number: str
    serial_number: str
    product: str
    temperature: float = 53
    highest_temperature: float = 58
    temperature_limit: float = 105
    ambient_temperature: float = 27.5
    fans: Sequence[int] = (6125, 5251, 6013, 5335, 6068, 5423)  # rpm, from tachometer 1 on
    supplies: Sequence[str] = ("ok", "ok")  # or absent, no_power, fan_failed
    memory: dict[int, int] = field(default_factory=dict)  # the words of its configuration space

    vendor_key: int = 0
    reads_blocks: bool = True  # old firmware has only the ways with TLVs
    takes_ib_ports: bool = True  # pnat 1
    gives_microwatts: bool = True  # Old firmware overlooks module_info_ext, and gives whole dBm.
    refuses: bool | Sequence[str] = False  # all, or these registers
    ignores: bool | Sequence[str] = False
    busy: int = 0  # for that many more requests
    delay: float = 0  # seconds until an answer, or until the time-out of what it ignores
