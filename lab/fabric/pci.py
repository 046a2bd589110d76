"""A switch or an adapter of a fabric as a PCI function, for the real mstlink and mstreg.

Debian's mstflint 4.21 cannot read registers in band: it crashes, and is built without the MADs for large ones. On PCI
it uses the firmware's command interface, behind a vendor capability (mtcr_ul/mtcr_ul_com.c).
"""

import re
import select
import socket
import struct
import subprocess
import threading
from collections import defaultdict

from lab.fabric.attachment import PACKET, Attachment
from lab.fabric.ibsim import Fabric
from lab.fabric.registers import commands, mads
from lab.fabric.registers.layouts import Words, hardware_id
from lab.paths import SOURCES
from lab.process import LabError, environment

FUNCTION = "bus/pci/devices/0000:41:00.0"
ENTER = 'mount --bind "$1" /sys; mount -t tmpfs locks /tmp; shift; LD_PRELOAD=/sys/pci_config.so exec "$@"'
ACCESS = struct.Struct("=III")  # whether it writes, the offset, the value
CAPABILITY_POINTER, CAPABILITY = 0x34, 0xC0
CONTROL, COUNTER, ADDRESS, DATA = (CAPABILITY + offset for offset in (0x4, 0x8, 0x10, 0x14))
SPACES = LONG_COMMANDS, CR_SPACE, COMMANDS, SEMAPHORES = 1, 2, 3, 10
MAILBOX, MAILBOX_SIZE_ADDRESS = 0x100000, 0x1000
FLAG = 1 << 31


def run_on_pci(fabric: Fabric, device: str, tool: str, *arguments: object) -> str:
    """What `tool -d DEVICE ARGUMENTS` prints. It sees no /sys but the one made here. The device needs a LID."""
    root = fabric.folder / "sys"
    if not root.exists():
        (root / FUNCTION).mkdir(parents=True)
        source = SOURCES / "fabric" / "pci_config.c"
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", root / "pci_config.so", source], check=True)
    model = "0xd2f0" if fabric.wiring.devices[device].is_switch else "0x101b"
    for name, text in {"vendor": "0x15b3", "device": model, "config": "\0" * 256}.items():
        (root / FUNCTION / name).write_text(text)
    command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", ENTER, "sh", str(root), tool]
    command += ["-d", f"/sys/{FUNCTION}/config", *map(str, arguments)]
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    server = threading.Thread(target=_Function(fabric, device).serve, args=[ours])
    server.start()
    with theirs:
        env = {**environment(), "PCI_CONFIG_SOCKET": str(theirs.fileno())}
        done = subprocess.run(command, pass_fds=[theirs.fileno()], env=env, capture_output=True, text=True, timeout=120)
    server.join()
    if done.returncode != 0:
        raise LabError(f"{tool} exited with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


class _Function:
    def __init__(self, fabric: Fabric, device: str) -> None:
        self._attachment = Attachment(fabric.socket_name, device, fabric.registers)
        self._lid = int(re.findall(r" lid (\d+) ", fabric.console(f'Dump "{device}"'))[0])
        self._chip = fabric.registers.chip(device)
        self._config = defaultdict(int, {CAPABILITY_POINTER: CAPABILITY, CAPABILITY: 9, COUNTER: 1})
        self._spaces: dict[int, dict[int, int]] = {space: {} for space in SPACES}
        self._spaces[CR_SPACE][mads.DEVICE_ID_ADDRESS] = hardware_id(fabric.wiring.devices[device])
        self._spaces[COMMANDS][MAILBOX_SIZE_ADDRESS] = commands.MAILBOX_SIZE

    def serve(self, tool: socket.socket) -> None:
        with tool:
            while message := tool.recv(ACCESS.size):
                writes, offset, value = ACCESS.unpack(message)
                if writes:
                    self._write(offset, value)
                else:
                    tool.send(struct.pack("=I", self._config[offset]))
        self._attachment.close()

    def _write(self, offset: int, value: int) -> None:
        if offset == CONTROL:
            value = value & 0xFFFF | (value & 0xFFFF in SPACES) << 29
        elif offset == ADDRESS:  # The flag asks for a write, and turns over when the access is done.
            memory = self._spaces[self._config[CONTROL] & 0xFFFF]
            if value & FLAG:
                memory[value ^ FLAG] = self._config[DATA]
                commands.carry_out(self._chip, self._spaces[COMMANDS], 0, MAILBOX, self._access_register)
            else:
                self._config[DATA] = memory.get(value, 0)
            value ^= FLAG
        self._config[offset] = value

    def _access_register(self, tlvs: Words) -> None:
        tlvs.put(0, 8, 7, self._read_register(tlvs))

    def _read_register(self, tlvs: Words) -> int:
        """Asks the device in blocks, as a scanner does. Gives the status."""
        if tlvs.get(4, 8, 7) != mads.GET:
            return mads.TLV_STATUS["bad_method"]
        size, found = 4 * tlvs.get(16, 16, 11) - 4, b""
        while len(found) < size:
            header = struct.pack(">4B12xH2x", 1, mads.VENDOR_CLASS, 1, mads.GET, mads.BLOCKS)
            header += struct.pack(">IQH2x", tlvs.get(4, 16, 16), self._chip.vendor_key, len(found) // mads.BLOCK_SIZE)
            answer = self._ask(header + tlvs[20 : 20 + size])
            if status := int.from_bytes(answer[4:6]):
                return next(mads.TLV_STATUS[name] for name, code in mads.MAD_STATUS.items() if code == status)
            found += answer[36:]
        tlvs[20 : 20 + size] = found[:size]
        return 0

    def _ask(self, mad: bytes) -> bytes:
        queue_pair = socket.htonl(1)
        self._attachment.send(
            PACKET.pack(socket.htons(self._lid), 0, queue_pair, queue_pair, 0, (256).to_bytes(8), mad)
        )
        while not (arrived := self._attachment.receive()):
            select.select([self._attachment.packets], [], [], self._attachment.seconds_until_due(1))
        *_, lost, _, answer = PACKET.unpack(arrived[0])
        if lost:
            raise LabError("The device does not answer.")
        return bytes(answer)
