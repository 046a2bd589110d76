"""Looks like ibsim to programs with its preload, and passes their packets through an Attachment."""

import contextlib
import selectors
import socket
import struct
import threading
from dataclasses import dataclass
from functools import partial

from lab.fabric.attachment import CONNECT, CONTROL, DISCONNECT, ERROR, PACKET, Attachment
from lab.fabric.registers import Registers


@dataclass
class _Client:
    attachment: Attachment
    packets: socket.socket
    address: bytes  # of its control socket


class Front:
    def __init__(self, fabric: str, registers: Registers) -> None:
        self.socket_name = f"{fabric}-front"
        self._fabric, self._registers = fabric, registers
        self._clients: dict[int, _Client] = {}
        self._events = selectors.DefaultSelector()
        self._control = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._control.bind(f"\0{self.socket_name}:ctl\0")
        self._events.register(self._control, selectors.EVENT_READ, self._carry_out)
        self._ending = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._ending = True
        self._control.sendto(b"", self._control.getsockname())
        self._thread.join()
        for client in list(self._clients.values()):
            self._drop(client)
        self._control.close()
        self._events.close()

    def _serve(self) -> None:
        while not self._ending:
            wait = min((each.attachment.seconds_until_due(60) for each in self._clients.values()), default=60)
            for key, _ in self._events.select(wait):
                if key.data:
                    key.data()
            for client in self._clients.values():
                for packet in client.attachment.receive():
                    with contextlib.suppress(OSError):  # The program has ended.
                        client.packets.send(packet)

    def _pass_on(self, client: _Client) -> None:
        with contextlib.suppress(OSError):  # Nothing more waits, or the program has ended.
            for _ in range(32):  # ibsim's answers must be read too, or it blocks.
                client.attachment.send(client.packets.recv(PACKET.size, socket.MSG_DONTWAIT))

    def _carry_out(self) -> None:
        message, address = self._control.recvfrom(CONTROL.size)
        if not message:
            return
        magic, number, kind, length, data = CONTROL.unpack(message)
        try:
            if kind == CONNECT:
                data = self._connect(data, address)
            elif kind == DISCONNECT:
                self._drop(self._clients[number])
            else:
                data = self._clients[number].attachment.ask(kind, data[:length])
        except (OSError, KeyError):
            kind = ERROR
        with contextlib.suppress(OSError):
            self._control.sendto(CONTROL.pack(magic, number, kind, length, data), address)

    def _connect(self, data: bytes, address: bytes) -> bytes:
        for killed in [each for each in self._clients.values() if each.address == address or _is_gone(each)]:
            self._drop(killed)
        pid, node = struct.unpack_from("=I8x32s", data)
        attachment = Attachment(self._fabric, node.rstrip(b"\0").decode(), self._registers)
        client = _Client(attachment, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), address)
        self._clients[attachment.number] = client
        self._events.register(attachment.packets, selectors.EVENT_READ)
        self._events.register(client.packets, selectors.EVENT_READ, partial(self._pass_on, client))
        client.packets.bind(f"\0{self.socket_name}:out{attachment.number}\0")
        client.packets.connect(f"\0{self.socket_name}:in{pid}\0")
        return struct.pack("=I8x32s", attachment.number, attachment.node)

    def _drop(self, client: _Client) -> None:
        del self._clients[client.attachment.number]
        for each in (client.packets, client.attachment.packets):
            self._events.unregister(each)
        client.packets.close()
        client.attachment.close()


def _is_gone(client: _Client) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect(client.address)
        except OSError as error:  # A socket that is connected to another says EPERM.
            return isinstance(error, ConnectionRefusedError)
    return False
