"""One of ibsim's ten places for clients, through which the devices' registers answer too.

ibsim drops a request for a register. So NodeInfo is sent along the same way in its place, which tells whether it would
arrive and where. PortInfo follows if the answer depends on a link's state.
"""

import errno
import heapq
import itertools
import socket
import struct
import time
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from lab.fabric.registers import Registers, mads
from lab.fabric.registers.layouts import Access, PortState, PortStateNeededError, Words
from lab.fabric.wiring import Device

PACKET = struct.Struct("=IIIII4x8s256s")
CONTROL = struct.Struct("=IIII64s")  # magic, client, kind, length, data
MAGIC = 0xDEADBEEF
ERROR, CONNECT, DISCONNECT, SET_ISSM = 0, 1, 2, 9
MAD_START = PACKET.size - 256
TRANSACTION = slice(MAD_START + 10, MAD_START + 16)  # The first two bytes of the ID are ibsim's.
NODE_INFO, PORT_INFO, PROBE_MARK = 0x11, 0x15, b"\xff\xfe"

_serials = itertools.count(1)


class Packet(NamedTuple):
    """All but the MAD is in network order."""

    to_lid: int
    from_lid: int
    to_queue_pair: int
    from_queue_pair: int
    lost: int
    length: bytes
    mad: bytes


@dataclass
class _Waiting:
    request: Packet
    device: Device | None = None
    entry_port: int = 0


class Attachment:
    def __init__(self, fabric: str, node: str, registers: Registers | None) -> None:
        serial = 1 << 24 | next(_serials)  # ibsim takes it for a process ID
        self._control, self.packets = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in range(2))
        self._control.bind(f"\0{fabric}:ctl{serial}\0")
        self._control.connect(f"\0{fabric}:ctl\0")
        self.packets.bind(f"\0{fabric}:in{serial}\0")
        self.number = 0
        try:
            answer = self.ask(CONNECT, struct.pack("=I8x32s", serial, node.encode()))
        except OSError:
            self._close_sockets()
            raise
        self.number, self.node = struct.unpack_from("=I8x32s", answer)
        self.packets.connect(f"\0{fabric}:out{self.number}\0")
        self._registers = registers
        self._probes = itertools.count()
        self._waiting: dict[bytes, _Waiting] = {}
        self._late: list[tuple[float, str, bytes]] = []  # when it is due, from which device, and the packet
        self._in_flight: Counter[str] = Counter()

    def mark_manager(self, present: bool) -> None:
        self.ask(SET_ISSM, struct.pack("=I", present))

    def close(self) -> None:
        self.ask(DISCONNECT, b"")
        self._close_sockets()

    def _close_sockets(self) -> None:
        self._control.close()
        self.packets.close()

    def ask(self, kind: int, data: bytes) -> bytes:
        self._control.send(CONTROL.pack(MAGIC, self.number, kind, len(data), data))
        _, _, kind, _, answer = CONTROL.unpack(self._control.recv(CONTROL.size))
        if kind == ERROR:
            raise OSError(errno.EBUSY, "ibsim has no place for another client")
        return bytes(answer)

    def send(self, packet: bytes) -> None:
        if self._registers and mads.is_for_firmware(packet[MAD_START : MAD_START + 18]):
            self._probe(_Waiting(Packet(*PACKET.unpack(packet))), NODE_INFO, 0)
        else:
            self.packets.send(packet)

    def receive(self) -> list[bytes]:
        """The packets that have arrived, and the late answers that are due."""
        arrived = []
        while True:
            try:
                packet = self.packets.recv(PACKET.size, socket.MSG_DONTWAIT)
            except BlockingIOError:
                break
            if waiting := self._waiting.pop(packet[TRANSACTION], None):
                self._go_on(waiting, Packet(*PACKET.unpack(packet)))
            else:
                arrived.append(packet)
        while self._late and self._late[0][0] <= time.monotonic():
            _, device, packet = heapq.heappop(self._late)
            self._in_flight[device] -= 1
            arrived.append(packet)
        return arrived

    def seconds_until_due(self, at_most: float) -> float:
        return max(0, min(at_most, self._late[0][0] - time.monotonic())) if self._late else at_most

    def _probe(self, waiting: _Waiting, attribute: int, modifier: int) -> None:
        key = PROBE_MARK + next(self._probes).to_bytes(4)
        mad = bytearray(waiting.request.mad)
        if mad[1] == mads.VENDOR_CLASS:
            mad[1:] = b"\1" + bytes(254)
        mad[2:4], mad[10:24] = (1, mads.GET), key + struct.pack(">H2xI", attribute, modifier)
        self._waiting[key] = waiting
        self.packets.send(PACKET.pack(*waiting.request[:-1], mad))

    def _go_on(self, waiting: _Waiting, reply: Packet) -> None:
        assert self._registers
        request, info = waiting.request, reply.mad[64:128]
        state = PortState.of(info) if waiting.device else None
        if not waiting.device and not reply.lost:
            waiting.device, waiting.entry_port = self._registers.by_guid.get(int.from_bytes(info[12:20])), info[36]
            self._in_flight[waiting.device.name if waiting.device else ""] += 1
        name, mad, delay = waiting.device.name if waiting.device else "", None, 0.0
        on_its_queue_pair = request.to_queue_pair == socket.htonl(request.mad[1] == mads.VENDOR_CLASS)
        if waiting.device and not reply.lost and on_its_queue_pair:
            access = Access(self._registers, waiting.device, waiting.entry_port, state, Words())
            try:
                with self._registers.turn:
                    mad, delay = mads.answer(access, request.mad, self._in_flight[name]), access.chip.delay
            except PortStateNeededError:
                self._probe(waiting, PORT_INFO, access.port or 0)
                return
        answer = reply._replace(mad=mad) if mad else request._replace(lost=socket.htonl(errno.ETIMEDOUT))
        heapq.heappush(self._late, (time.monotonic() + delay, name, PACKET.pack(*answer)))
