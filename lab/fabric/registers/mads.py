"""The MADs that carry registers, as mstflint's mtcr_ul/mtcr_ib_ofed.c sends them."""

from collections.abc import Sequence

from lab.fabric.registers import commands
from lab.fabric.registers.layouts import LAYOUTS, Access, RefusalError, Words, hardware_id, mgir
from lab.fabric.registers.state import Request

VENDOR_CLASS, DIRECTED_CLASS = 0x0A, 0x81
GET, SET, GET_RESPONSE = 0x01, 0x02, 0x81
GENERAL_INFO, CONFIG_SPACE, BLOCKS, TLVS = 0x0017, 0x0050, 0x0051, 0xFF52
BLOCK_SIZE, DEVICE_ID_ADDRESS = 220, 0xF0014
MAILBOX, CONTROL, MAILBOX_POINTERS = 0x4000, 0x43FC, (0, 0x100000)  # An adapter has the first, a switch the second.
MAD_STATUS = {"busy": 1, "bad_class": 4, "bad_method": 12, "bad_register": 20, "bad_parameter": 28}
TLV_STATUS = {"busy": 1, "bad_register": 4, "bad_class": 5, "bad_method": 6, "bad_parameter": 7}


def is_for_firmware(mad: bytes | bytearray) -> bool:
    is_subnet_access = mad[1] in (1, DIRECTED_CLASS) and mad[16:18] == TLVS.to_bytes(2)
    return (mad[1] == VENDOR_CLASS or is_subnet_access) and not mad[3] & 0x80


def answer(access: Access, request: bytes, in_flight: int) -> bytes | None:
    """None if the device stays silent. Changes nothing if it raises PortStateNeededError."""
    mad = Words(request.ljust(256, b"\0"))
    is_vendor, attribute = mad[1] == VENDOR_CLASS, mad.get(16, 16, 16)
    tlvs = (32 if is_vendor else 64) if attribute == TLVS else 0
    if tlvs:
        way, number, writes = "tlv" if is_vendor else "smp", mad.get(tlvs + 4, 16, 16), mad.get(tlvs + 4, 8, 7) != 1
    else:
        way, number, writes = "blocks" if attribute == BLOCKS else "vendor", mad.get(20, 0, 32), mad[3] != GET
    if way == "vendor":
        name = {GENERAL_INFO: "GeneralInfo", CONFIG_SPACE: "ConfigSpace"}.get(attribute, f"{attribute:#x}")
    else:
        name = LAYOUTS[number].name if number in LAYOUTS else f"{number:#x}"

    outcome = "ok"
    try:
        _admit(access, mad, name)
        if tlvs:
            _in_tlvs(access, mad, tlvs, number, writes=writes)
        elif attribute == CONFIG_SPACE:
            _config_space(access, mad, number, writes=writes)
        elif writes:
            raise RefusalError("bad_method")
        else:
            _read(access, mad, attribute, number)
    except RefusalError as refusal:
        (outcome,) = refusal.args
    alters = writes or access.clears
    access.registers.log.append(
        Request(access.device.name, way, name, access.port, access.page, alters, outcome, in_flight)
    )
    if outcome == "ignored":
        return None
    mad[3] = GET_RESPONSE
    mad.put(4, 16, 16, (0 if tlvs else MAD_STATUS.get(outcome, 0)) | (0x8000 if mad[1] == DIRECTED_CLASS else 0))
    if tlvs:
        mad.put(tlvs, 8, 7, TLV_STATUS.get(outcome, 0))
        mad.put(tlvs + 4, 15, 1, 1)
    return bytes(mad)


def _admit(access: Access, mad: Words, name: str) -> None:
    def covers(names: bool | Sequence[str]) -> bool:
        return names if isinstance(names, bool) else name in names

    chip = access.chip
    has_wrong_key = mad[1] == VENDOR_CLASS and chip.vendor_key not in (0, int.from_bytes(mad[24:32]))
    if has_wrong_key or covers(chip.ignores):
        raise RefusalError("ignored")
    if mad[2] != 1:
        raise RefusalError("bad_class")
    if covers(chip.refuses):
        raise RefusalError("bad_method" if name in ("GeneralInfo", "ConfigSpace") else "bad_register")
    if chip.busy:
        chip.busy -= 1
        raise RefusalError("busy")


def _read(access: Access, mad: Words, attribute: int, modifier: int) -> None:
    if attribute == BLOCKS and access.chip.reads_blocks:
        start = mad.get(32, 16, 16) * BLOCK_SIZE
        if modifier in LAYOUTS and start >= LAYOUTS[modifier].size:
            raise RefusalError("bad_parameter")
        _fill(access, modifier, mad[36:])
        mad[36:] = access.data[start : start + BLOCK_SIZE].ljust(BLOCK_SIZE, b"\0")
    elif attribute == GENERAL_INFO:  # MGIR, and then the capabilities
        access.data = Words(224)
        mgir(access)
        access.data.put(0x80, 20, 1, access.chip.reads_blocks)
        mad[32:] = access.data
    else:
        raise RefusalError("bad_method")


def _config_space(access: Access, mad: Words, modifier: int, *, writes: bool) -> None:
    memory, first = access.chip.memory, modifier >> 24 << 16 | modifier & 0xFFFF
    memory[DEVICE_ID_ADDRESS] = hardware_id(access.device)
    memory[MAILBOX_POINTERS[access.device.is_switch]] = 1 << 24 | MAILBOX  # behind the interface's version
    if (size := 4 * (modifier >> 16 & 0xFF)) > len(mad) - 32:
        raise RefusalError("bad_parameter")
    for at in range(0, size, 4):
        if writes:
            memory[first + at] = mad.get(32 + at, 0, 32)
        mad.put(32 + at, 0, 32, memory.get(first + at, 0))
    commands.carry_out(access.chip, memory, CONTROL, MAILBOX)


def _in_tlvs(access: Access, mad: Words, at: int, number: int, *, writes: bool) -> None:
    start, end = at + 20, at + 16 + 4 * mad.get(at + 16, 16, 11)
    if mad[3] != SET:  # also to read
        raise RefusalError("bad_method")
    if mad.get(at + 4, 0, 8) != 1:
        raise RefusalError("bad_class")
    are_in_order = mad.get(at, 16, 16) == 1 << 11 | 4 and mad.get(at + 16, 27, 5) == 3
    if not are_in_order or not start < end <= (256 if mad[1] == VENDOR_CLASS else 128):
        raise RefusalError("bad_parameter")
    _fill(access, number, mad[start:end])
    if writes and not access.clears:  # Settings are not kept.
        raise RefusalError("bad_method")
    mad[start:end] = access.data[: end - start].ljust(end - start, b"\0")


def _fill(access: Access, number: int, asked: bytearray) -> None:
    layout = LAYOUTS.get(number)
    if not layout or not (layout.of_adapters or access.device.is_switch):
        raise RefusalError("bad_register")
    access.data = Words(asked[: layout.size].ljust(layout.size, b"\0"))
    layout.fill(access)
