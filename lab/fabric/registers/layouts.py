"""Each register's contents. Offsets and names are those of mstflint's register_access_table.adb."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lab.fabric.registers.parts import Chip, Counters, Module, Port
from lab.fabric.registers.state import Registers
from lab.fabric.wiring import Device

PAGE = 8  # where PPCNT's counters and PDDR's pages start
LANES = 4
CABLE_TYPES = {"active": 1, "transceiver": 2, "copper": 3}
FORMS = {"QSFP28": 0, "QSFP-DD": 6, "QSFP-CMIS": 7, "OSFP": 8}
MADE_IN_16_NM = 3
FAN_LIMITS = (3000, 23000)
DOWN_TEXTS = {
    0: "No issue was observed",
    1: "Port is close by command (see PAOS)",
    2: "Negotiation failure",
    5: "Link training failure",
    15: "Bad signal integrity",
    57: "Signal not detected",
    1024: "Cable is unplugged",
    1029: "Unsupported cable",
    1030: "High temperature",
    1032: "Power budget exceeded",
}


class RefusalError(Exception):
    """Its argument is a request's `outcome`."""


class PortStateNeededError(Exception):
    """The answer depends on the PortInfo of `Access.port`, which ibsim has."""


@dataclass(frozen=True)
class PortState:
    is_up: bool
    is_disabled: bool
    lanes: int
    speed_bit: int  # as in PTYS
    lane_gbps: float

    @classmethod
    def of(cls, info: bytes) -> "PortState":
        extended = {1: (0x10, 14.0625), 2: (0x20, 25.78125), 4: (0x40, 53.125)}.get(info[62] >> 4)
        speed = extended or (info[35] >> 4, 2.5 * (info[35] >> 4))
        return cls(info[32] & 15 > 1, info[33] >> 4 == 3, {1: 1, 2: 4, 4: 8, 8: 12, 16: 2}.get(info[31], 0), *speed)

    @property
    def width_bit(self) -> int:
        return {1: 1, 2: 2, 4: 4}.get(self.lanes, 0)


class Words(bytearray):
    """Big-endian 32-bit words, whose bits count from the lowest."""

    def get(self, at: int, bit: int, width: int) -> int:
        return int.from_bytes(self[at : at + 4]) >> bit & (1 << width) - 1

    def put(self, at: int, bit: int, width: int, value: int) -> None:
        mask = (1 << width) - 1 << bit
        self[at : at + 4] = (int.from_bytes(self[at : at + 4]) & ~mask | value << bit & mask).to_bytes(4)

    def put_counter(self, at: int, value: float) -> None:
        self[at : at + 8] = (round(value) % (1 << 64)).to_bytes(8)

    def put_halves(self, at: int, values: Sequence[int]) -> None:
        """The first is a word's upper half."""
        struct.pack_into(f">{len(values)}H", self, at, *(value & 0xFFFF for value in values))

    def put_text(self, at: int, size: int, text: str, padding: bytes = b"\0") -> None:
        """Latin-1, so that a test can plant any byte."""
        self[at : at + size] = text.encode("latin-1")[:size].ljust(size, padding)

    def keep(self, size: int) -> None:
        """Blanks all behind the fields that say what is asked for."""
        self[size:] = bytes(len(self) - size)


@dataclass
class Access:
    """One request for a register. `data` turns into the answer."""

    registers: Registers
    device: Device
    entry_port: int
    state: PortState | None
    data: Words
    port: int | None = None
    page: int | None = None
    clears: bool = False

    @property
    def chip(self) -> Chip:
        return self.registers.chip(self.device.name)

    def named_port(self, *, has_pnat: bool = True) -> Port:
        number = self.data.get(0, 12, 2) << 8 | self.data.get(0, 16, 8)
        pnat = self.data.get(0, 14, 2) if has_pnat else 0
        if pnat > 1 or (pnat and not self.chip.takes_ib_ports):
            raise RefusalError("bad_parameter")
        count = self.device.port_count
        if not self.device.is_switch:  # Each port is a device of its own, with the one port 1.
            found = self.entry_port if number == 1 else 0
        elif pnat:
            found = number
        else:  # A switch's local ports are in another order than its cages, and every second one is for splitting.
            found = count - number // 2 if number % 2 else 0
        if not 1 <= found <= count:
            raise RefusalError("bad_parameter")
        self.port = found
        return self.registers.port((self.device.name, found))

    def port_state(self) -> PortState:
        if not self.state:
            raise PortStateNeededError
        return self.state


def hardware_id(device: Device) -> int:
    return 0x24D if device.is_switch else 0x20F  # Quantum, ConnectX-6


def ber(errors: float, bits: float) -> tuple[int, int]:
    """Coefficient and magnitude."""
    if not round(errors) or not bits:
        return 15, 255
    coefficient, exponent = f"{round(errors) / bits:.0e}".split("e")
    return int(coefficient), -int(exponent)


def ppcnt(access: Access) -> None:
    data = access.data
    access.page, access.clears = data.get(0, 0, 6), bool(data.get(4, 31, 1))
    port = access.named_port()
    if access.page not in (0x12, 0x16, 0x20, 0x22, 0x3F if access.clears else None):
        raise RefusalError("bad_parameter")
    state, counters = access.port_state(), port.counters
    counters.run(port.link, access.registers.now())
    counters.read(state.is_up * state.lanes * state.lane_gbps * 1e9)
    data.keep(PAGE)
    if access.page == 0x16:
        _statistics(data, counters, state.lanes)
    elif access.page == 0x12:
        _physical_counters(data, port)
    elif access.page == 0x22:
        _retransmissions(data, counters)
    if access.clears:  # The groups show the same events, so one takes the others with it.
        port.counters = Counters(access.registers.now())
        port.link.downs = port.link.intended_downs = 0


def _statistics(data: Words, counters: Counters, lanes: int) -> None:
    raw, effective, symbol = counters.errors
    for at, value in ((0, counters.seconds * 1000), (8, counters.bits), (0x10, symbol), (0x18, raw), (0x7C, effective)):
        data.put_counter(PAGE + at, value)
    for lane in range(min(lanes, 8)):
        data.put_counter(PAGE + 0x20 + 8 * lane, raw * (lane + 1) * 2 / (lanes * (lanes + 1)))
    for at, errors in zip((0x60, 0x64, 0x68), counters.errors, strict=True):
        coefficient, magnitude = ber(errors, counters.bits)
        data.put(PAGE + at, 0, 16, magnitude << 8 | coefficient)


def _physical_counters(data: Words, port: Port) -> None:
    raw, effective, symbol = port.counters.errors
    clean = max(0, port.counters.bits / 2710 - raw - effective)
    for at, value in ((0, port.counters.seconds * 1000), (8, symbol), (0x78, raw), (0x80, effective), (0x88, clean)):
        data.put_counter(PAGE + at, value)
    link = port.link
    for at, count in ((0xC0, link.downs + link.intended_downs), (0xF0, link.downs), (0xF4, link.intended_downs)):
        data.put(PAGE + at, 0, 32, count)


def _retransmissions(data: Words, counters: Counters) -> None:
    codewords, (_, rejected, lost) = counters.bits / 2710, counters.errors
    for at, value in ((0, codewords), (8, rejected), (0x10, lost), (0x18, codewords)):
        data.put_counter(PAGE + at, value)


def pddr(access: Access) -> None:
    access.page = access.data.get(4, 0, 8)
    port = access.named_port()
    pages = {0: _operation, 1: _troubleshooting, 3: _module, 6: _last_down, 9: lambda *_: None}  # 9: no flag latched
    if access.page not in pages:
        raise RefusalError("bad_parameter")
    access.data.keep(PAGE)
    pages[access.page](access, port)


def _operation(access: Access, port: Port) -> None:
    data, state = access.data, access.port_state()
    manager, machine = (3, 7) if state.is_up else (0, 0) if state.is_disabled else (2, 8)
    data.put(PAGE, 20, 4, 1)  # InfiniBand
    data.put(PAGE + 4, 0, 32, manager << 24 | 6 * state.is_up << 16 | machine << 8)
    data.put_halves(PAGE + 8, [7, 0x75] * 3)  # widths and speeds that are enabled, and those of the cable
    if state.is_up:
        data.put_halves(PAGE + 0x14, [state.width_bit, state.speed_bit])
        data.put(PAGE + 0x1C, 16, 16, port.link.fec)


def _troubleshooting(access: Access, port: Port) -> None:
    state = access.port_state()
    if state.is_up:
        opcode = 0
    elif port.link.down_opcode is not None:
        opcode = port.link.down_opcode
    else:
        opcode = 1 if state.is_disabled else 57 if _plugged(port.module) else 1024
    access.data.put(PAGE + 4, 0, 16, opcode)
    access.data.put_text(PAGE + 0xC, 236, DOWN_TEXTS.get(opcode, ""))


def _last_down(access: Access, port: Port) -> None:
    """The far side's reason has a field of its own. Codes from 32 on are this side's words for what the peer did."""
    link = port.link
    is_remote = link.last_down_side == 2 and link.last_down_reason < 32
    reasons = (0, link.last_down_reason) if is_remote else (link.last_down_reason, 0)
    for at, value in zip((0, 4, 8), (link.last_down_side, *reasons), strict=True):
        access.data.put(PAGE + at, 0, 8, value)


def _plugged(module: Module | None) -> Module | None:
    return module if module and module.plugged else None


def _module(access: Access, port: Port) -> None:
    data = access.data
    if not (module := _plugged(port.module)):
        data.put(PAGE + 4, 28, 4, 4)
        return
    if not module.readable:
        raise RefusalError("ignored")
    data.put(PAGE, 24, 8, 0x0A * (module.kind == "copper") << (4 if module.form == "QSFP28" else 0))
    data.put(PAGE + 4, 0, 32, CABLE_TYPES[module.kind] << 28 | _length(module) << 16 | FORMS[module.form] << 8)
    texts = ((0x14, 16, module.vendor), (0x24, 16, module.part_number), (0x3C, 16, module.serial_number))
    for at, size, text in texts:
        data.put_text(PAGE + at, size, text, b" ")
    data.put_text(PAGE + 0x34, 4, module.revision.rjust(4, "\0"))
    major, minor, patch = _version(module.firmware)
    data.put(PAGE + 0x38, 0, 32, major << 24 | minor << 16 | patch)
    if module.form != "QSFP28":
        data.put(PAGE + 0x94, 29, 3, 3)  # ready
    if module.kind != "copper":
        _readings(access, port, module)


def _readings(access: Access, port: Port, module: Module) -> None:
    in_microwatts = access.chip.gives_microwatts and access.data.get(4, 29, 2)

    def power(dbm: float) -> int:
        return round(1000 * 10 ** (dbm / 10)) if in_microwatts else round(dbm)

    assert access.port
    data, received = access.data, list(module.rx_power_dbm)
    if not _plugged(access.registers.far_module((access.device.name, access.port))):
        received[port.first_lane : port.first_lane + LANES] = [-40] * LANES
    data.put_halves(PAGE + 0x4C, [round(module.temperature * 256), round(module.voltage * 1e4)])
    data.put_halves(PAGE + 0x50, [power(dbm) for dbm in received])
    data.put_halves(PAGE + 0x60, [power(dbm) for dbm in module.tx_power_dbm])
    data.put_halves(PAGE + 0x70, [round(module.bias_ma * 500)] * len(module.tx_power_dbm))
    data.put_halves(PAGE + 0x80, [round(limit * 256) for limit in reversed(module.temperature_limits)])
    data.put_halves(PAGE + 0x84, [round(limit * 1e4) for limit in reversed(module.voltage_limits)])
    data.put_halves(PAGE + 0x88, [power(limit) for limit in reversed(module.rx_power_limits)])
    data.put_halves(PAGE + 0x8C, [power(limit) for limit in reversed(module.tx_power_limits)])
    data.put_halves(PAGE + 0x90, [round(limit * 500) for limit in reversed(module.bias_limits)])
    data.put(PAGE + 0x9C, 8, 8, 0x1F)  # It has all five monitors.


def _length(module: Module) -> int:
    if module.form == "QSFP28":
        return math.ceil(module.length_m)
    scale = next(scale for scale in range(4) if module.length_m <= 6.3 * 10**scale)
    return scale << 6 | round(module.length_m * 10.0 ** (1 - scale))


def _version(text: str) -> list[int]:
    return [int(part) for part in (text or "0.0.0").split(".")]


def pmlp(access: Access) -> None:
    port = access.named_port(has_pnat=False)
    access.data.keep(4)
    access.data.put(0, 0, 8, LANES)
    for lane in range(LANES):
        access.data.put(4 + 4 * lane, 0, 32, (port.first_lane + lane) * 0x01010000 | port.cage)


def plib(access: Access) -> None:
    access.named_port(has_pnat=False)
    access.data.put(0, 0, 10, access.port or 0)


def paos(access: Access) -> None:
    access.named_port(has_pnat=False)
    state = access.port_state()
    access.data.put(0, 0, 12, (2 if state.is_disabled else 1) << 8 | (1 if state.is_up else 2))


def ptys(access: Access) -> None:
    access.named_port(has_pnat=False)
    state = access.port_state()
    for at in (0x10, 0x1C):
        access.data.put_halves(at, [7, 0x75])
    access.data.put_halves(0x28, [state.width_bit, state.speed_bit] if state.is_up else [0, 0])


def pmaos(access: Access) -> None:
    if (cage := access.data.get(0, 16, 8)) >= access.device.port_count:
        raise RefusalError("bad_parameter")
    module = access.registers.port((access.device.name, cage + 1)).module
    access.data.put(0, 0, 12, 1 << 8 | (1 if _plugged(module) else 2))


def sltp(access: Access) -> None:
    access.named_port()
    access.data.put(0, 24, 4, MADE_IN_16_NM)


def mtmp(access: Access) -> None:
    data, chip, sensor = access.data, access.chip, access.data.get(0, 0, 12)
    access.clears = bool(data.get(8, 30, 1))
    if sensor == 0:
        now, highest, limit = chip.temperature, chip.highest_temperature, chip.temperature_limit
        if access.clears:
            chip.highest_temperature = now
    elif sensor == 1 and _has_ambient_sensor(access.device):
        now, highest, limit = chip.ambient_temperature, chip.ambient_temperature, 0
    elif 64 <= sensor < 64 + access.device.port_count:
        module = _plugged(access.registers.port((access.device.name, sensor - 63)).module)
        now = highest = module.temperature if module else 0
        limit = module.temperature_limits[1] if module else 0
    else:
        raise RefusalError("bad_parameter")
    data.keep(4)
    for at, degrees in ((4, now), (8, highest), (0xC, limit), (0x10, limit and limit - 10)):
        data.put(at, 0, 16, round(degrees * 8))
    data.put(8, 31, 1, 1)  # The highest is being measured.


def _has_ambient_sensor(device: Device) -> bool:
    return device.is_switch and not device.managed


def mtcap(access: Access) -> None:
    count = 1 + _has_ambient_sensor(access.device)
    access.data.put(0, 0, 7, count)
    access.data.put_counter(8, (1 << count) - 1)


def _tachometers(chip: Chip, counts: Callable[[int], bool]) -> int:
    return sum(1 << number for number, rpm in enumerate(chip.fans, 1) if counts(rpm))


def mfcr(access: Access) -> None:
    access.data.put(4, 0, 32, _tachometers(access.chip, lambda _: True) << 16 | 1)


def mfsm(access: Access) -> None:
    if not 1 <= (tachometer := access.data.get(0, 24, 4)) <= len(access.chip.fans):
        raise RefusalError("bad_parameter")
    access.data.put(4, 0, 16, access.chip.fans[tachometer - 1])


def fore(access: Access) -> None:
    access.data.put(0, 16, 16, _tachometers(access.chip, lambda rpm: rpm < FAN_LIMITS[0]))
    access.data.put(4, 16, 16, _tachometers(access.chip, lambda rpm: rpm > FAN_LIMITS[1]))


def msps(access: Access) -> None:
    """NVIDIA does not publish this layout. It is the one that ibswinfo reads."""
    data = access.data
    data.keep(0)
    for number, supply in enumerate(access.chip.supplies):
        if supply != "absent":
            at, has_power = 0x50 * number, supply != "no_power"
            data.put(at, 0, 32, 5 << 28 | has_power << 4)
            data.put(at + 4, 0, 4, (3 if access.device.managed else 2) if supply == "ok" else 0)
            data.put(at + 8, 0, 32, 1 << 31 | (154 - 20 * number) * has_power)
            data.put_text(at + 0x10, 12, f"MT2150T2246{number}")
            data.put_text(at + 0x30, 16, "MTEF-PSF-AC-C")


def mgir(access: Access) -> None:
    data = access.data
    data.keep(0)
    data.put(0, 0, 16, 0xD2F0 if access.device.is_switch else 0x101B)
    data.put(4, 11, 5, MADE_IN_16_NM)
    data.put(8, 0, 16, hardware_id(access.device))
    data.put(0x1C, 0, 32, int(access.registers.now()))
    data.put_text(0x30, 16, access.chip.psid)
    for at, number in zip((0x44, 0x48, 0x4C), _version(access.chip.firmware), strict=True):
        data.put(at, 0, 32, number)


def msgi(access: Access) -> None:
    chip = access.chip
    for at, size, text in ((0, 24, chip.serial_number), (0x20, 20, chip.part_number), (0x38, 4, "AJ")):
        access.data.put_text(at, size, text)
    access.data.put_text(0x40, 64, chip.product)


@dataclass(frozen=True)
class Layout:
    name: str
    size: int
    fill: Callable[[Access], None]
    of_adapters: bool = True


LAYOUTS = {
    0x5002: Layout("PMLP", 0x40, pmlp),
    0x5004: Layout("PTYS", 0x44, ptys),
    0x5006: Layout("PAOS", 0x10, paos),
    0x5008: Layout("PPCNT", 0x100, ppcnt),
    0x500A: Layout("PLIB", 0x10, plib, of_adapters=False),
    0x5012: Layout("PMAOS", 0x10, pmaos),
    0x5027: Layout("SLTP", 0x4C, sltp),
    0x5031: Layout("PDDR", 0x100, pddr),
    0x9001: Layout("MFCR", 0x8, mfcr, of_adapters=False),
    0x9003: Layout("MFSM", 0x8, mfsm, of_adapters=False),
    0x9007: Layout("FORE", 0xC, fore, of_adapters=False),
    0x9009: Layout("MTCAP", 0x10, mtcap),
    0x900A: Layout("MTMP", 0x20, mtmp),
    0x900D: Layout("MSPS", 0xA0, msps, of_adapters=False),
    0x9020: Layout("MGIR", 0xA0, mgir),
    0x9021: Layout("MSGI", 0x80, msgi, of_adapters=False),
}
