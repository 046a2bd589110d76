"""What the kernel's ib_umad does for a port, between the hosts' programs (standins/umad.c) and ibsim.

ibsim's own preload would hide the host's sysfs, offer one port, and leave a killed manager's mark on it.
"""

import contextlib
import errno
import itertools
import math
import selectors
import socket
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lab.fabric.attachment import PACKET, Attachment
from lab.fabric.registers import Registers
from lab.subnet import sockets

UMAD_HEADER = struct.Struct("=IIIIIIIH34x")  # agent, status, timeout, retries, length, queue pair, Q_Key, LID
AGENT = struct.Struct("=IIII")  # its number, queue pair and class, and whether it takes requests
MAD_SIZE, PERMISSIVE_LID = 256, 0xFFFF
CLASS, METHOD, RESPONSE_BIT = 1, 3, 0x80
OWNER, TRANSACTION = slice(10, 12), slice(10, 16)  # of the transaction ID, whose first two bytes are ibsim's
STATUS, ATTRIBUTE, SM_INFO = slice(4, 6), slice(16, 18), b"\x00\x20"
DIRECTED_CLASS, GET_RESPONSE, RETURNING, UNSUPPORTED = 0x81, 0x81, 0x8000, 0x000C
SET, PORT_INFO, GID_PREFIX = 0x02, b"\x00\x15", slice(72, 80)
OWED_SECONDS = 5  # longer than anyone waits who has timeouts

_serials = itertools.count(1)


@dataclass(eq=False)
class OpenFile:
    connection: socket.socket
    serial: int = field(default_factory=lambda: next(_serials) & 0xFFFF)
    queue_pairs: dict[int, int] = field(default_factory=dict)  # by agent
    servers: dict[int, int] = field(default_factory=dict)  # the agent that takes each class's requests

    def deliver(self, agent: int, mad: bytes, status: int = 0, queue_pair: int = 0, lid: int = 0) -> None:
        header = UMAD_HEADER.pack(agent, status, 0, 0, UMAD_HEADER.size + len(mad), queue_pair, 0, lid)
        with contextlib.suppress(OSError):  # The program has ended, or does not read.
            self.connection.send(header + mad, socket.MSG_DONTWAIT)


@dataclass(frozen=True)
class Request:
    file: OpenFile
    agent: int
    mad: bytes
    lid: int
    deadline: float

    def time_out(self) -> None:
        self.file.deliver(self.agent, self.mad, errno.ETIMEDOUT, lid=self.lid)


class PortRelay:
    def __init__(
        self,
        events: selectors.BaseSelector,
        fabric: str,
        node: str,
        umad: Path,
        issm: Path,
        gives_prefix: Callable[[int], None],
        registers: Registers | None = None,
    ) -> None:
        self._events, self._fabric, self._node = events, fabric, node
        self._gives_prefix = gives_prefix
        self._registers = registers
        self._attachment: Attachment | None = None
        self._files: list[OpenFile] = []
        self._manager: OpenFile | None = None
        self._requests: dict[bytes, Request] = {}
        self._owed: dict[bytes, tuple[float, int, bytes]] = {}  # others' SMInfo requests: deadline, LID and MAD
        for path in (umad, issm):
            listener = sockets.listen(path, socket.SOCK_SEQPACKET)
            events.register(listener, selectors.EVENT_READ, partial(self._open, listener, as_manager=path == issm))

    def expire_requests(self) -> None:
        if self._attachment and not self._attachment.seconds_until_due(1):
            self._receive()
        now = time.monotonic()
        for key in [key for key, request in self._requests.items() if request.deadline < now]:
            self._requests.pop(key).time_out()
        self._refuse_owed(due_by=now)

    def _refuse_owed(self, due_by: float) -> None:
        """A switch's manager runs on ibsim's preload, which has no timeouts. One lost SMInfo would end its sweeps."""
        for key in [key for key, owed in self._owed.items() if owed[0] < due_by]:
            assert self._attachment
            _, lid, request = self._owed.pop(key)
            mad = bytearray(request)
            mad[METHOD] = GET_RESPONSE
            mad[STATUS] = (UNSUPPORTED | (RETURNING if mad[CLASS] == DIRECTED_CLASS else 0)).to_bytes(2)
            source = lid if lid == PERMISSIVE_LID else 0
            self._attachment.send(PACKET.pack(lid, source, 0, 0, 0, len(mad).to_bytes(8), mad))

    def restore_manager_mark(self) -> None:
        """ibsim clears a port's IsSM bit when it links the port. A real port keeps it."""
        if self._attachment and self._manager:
            self._attachment.mark_manager(True)

    def _open(self, listener: socket.socket, *, as_manager: bool) -> None:
        file = OpenFile(listener.accept()[0])
        try:
            if as_manager and self._manager:
                raise OSError(errno.EAGAIN, "the port has a manager")
            if not self._attachment:
                self._attachment = Attachment(self._fabric, self._node, self._registers)
                self._events.register(self._attachment.packets, selectors.EVENT_READ, self._receive)
        except OSError as error:
            with file.connection, contextlib.suppress(OSError):
                file.connection.send(bytes([error.errno or errno.EIO]))
            return
        self._files.append(file)
        self._events.register(file.connection, selectors.EVENT_READ, partial(self._read, file))
        if as_manager:
            self._manager = file
            self._attachment.mark_manager(True)
        with contextlib.suppress(OSError):
            file.connection.send(b"\0")

    def _close(self, file: OpenFile) -> None:
        assert self._attachment
        self._events.unregister(file.connection)
        file.connection.close()
        self._files.remove(file)
        if file is self._manager:
            self._manager = None
            self._attachment.mark_manager(False)
        if not self._files:
            self._refuse_owed(due_by=math.inf)
            self._events.unregister(self._attachment.packets)
            self._attachment.close()
            self._attachment = None

    def _read(self, file: OpenFile) -> None:
        try:
            message = file.connection.recv(UMAD_HEADER.size + MAD_SIZE)  # ibsim has no RMPP: the rest is lost
        except ConnectionError:
            message = b""
        if not message:
            self._close(file)
        elif len(message) == AGENT.size:
            agent, file.queue_pairs[agent], mad_class, takes_requests = AGENT.unpack(message)
            if takes_requests:
                file.servers[mad_class] = agent
        else:
            self._send(file, message)

    def _send(self, file: OpenFile, message: bytes) -> None:
        assert self._attachment
        agent, _, timeout_ms, retries, _, queue_pair, _, lid = UMAD_HEADER.unpack_from(message)
        mad = bytearray(message[UMAD_HEADER.size :])
        if (mad[CLASS], mad[METHOD]) == (DIRECTED_CLASS, SET) and mad[ATTRIBUTE] == PORT_INFO and any(mad[GID_PREFIX]):
            self._gives_prefix(int.from_bytes(mad[GID_PREFIX]))
        if timeout_ms and not mad[METHOD] & RESPONSE_BIT:
            mad[OWNER] = file.serial.to_bytes(2)
            deadline = time.monotonic() + timeout_ms * (retries + 1) / 1000
            self._requests[bytes(mad[TRANSACTION])] = Request(file, agent, bytes(mad), lid, deadline)
        if mad[METHOD] & RESPONSE_BIT:
            self._owed.pop(bytes(mad[TRANSACTION]), None)
        source = lid if lid == PERMISSIVE_LID else 0
        own_queue_pair = socket.htonl(file.queue_pairs.get(agent, 0))
        packet = PACKET.pack(lid, source, queue_pair, own_queue_pair, 0, len(mad).to_bytes(8), mad)
        self._attachment.send(packet)

    def _receive(self) -> None:
        for packet in self._attachment.receive() if self._attachment else []:
            self._deliver(packet)

    def _deliver(self, packet: bytes) -> None:
        _, lid, _, queue_pair, lost, length, mad = PACKET.unpack(packet)
        if lost or mad[METHOD] & RESPONSE_BIT:
            if request := self._requests.pop(mad[TRANSACTION], None):
                if lost:
                    request.time_out()
                else:
                    request.file.deliver(request.agent, mad[: int.from_bytes(length)], 0, queue_pair, lid)
            return
        if mad[CLASS] in (1, DIRECTED_CLASS) and mad[ATTRIBUTE] == SM_INFO:
            self._owed[mad[TRANSACTION]] = (time.monotonic() + OWED_SECONDS, lid, mad)
        if server := next((file for file in self._files if mad[CLASS] in file.servers), None):
            server.deliver(server.servers[mad[CLASS]], mad, 0, queue_pair, lid)
