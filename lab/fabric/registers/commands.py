"""The firmware's command interface, which mstflint's tools use before any register (mtcr_ul/mtcr_ul_icmd_cif.c)."""

import struct
from collections.abc import Callable

from lab.fabric.registers.layouts import Words
from lab.fabric.registers.parts import Chip

MAILBOX_SIZE = 0x300
FIRMWARE_INFO, QUERY_CAPABILITIES, ACCESS_REGISTER = 0x8007, 0x8400, 0x9001


def carry_out(
    chip: Chip, memory: dict[int, int], control: int, mailbox: int, read_register: Callable[[Words], None] | None = None
) -> None:
    """Does what the word at `control` asks for, if its busy bit is set."""
    if not memory.get(control, 0) & 1:
        return
    places = range(mailbox, mailbox + MAILBOX_SIZE, 4)
    data = Words(b"".join(memory.get(place, 0).to_bytes(4) for place in places))
    opcode, status = memory[control] >> 16, 0
    if opcode == ACCESS_REGISTER and read_register:
        read_register(data)
    elif opcode == QUERY_CAPABILITIES:
        data.keep(0)
        data.put(0, 29, 1, 1)  # It gives access to all registers.
    elif opcode == FIRMWARE_INFO:
        major, minor, patch = map(int, chip.firmware.split("."))
        data.keep(0)
        data.put_halves(0, [major, 0, minor, patch])
    else:
        status = 1
    memory.update(zip(places, struct.unpack(f">{len(places)}I", data), strict=True))
    memory[control] = opcode << 16 | status << 8
