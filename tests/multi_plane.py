"""A host with a ConnectX-8 on ibsim: a /sys and a /dev of its own, and what Linux 6.11 does behind them."""

import errno
import json
import selectors
import socket
import struct
import subprocess
import threading
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from running import CHECKOUT

from lab.subnet import sockets
from lab.subnet.relay import AGENT, CLASS, DIRECTED_CLASS, UMAD_HEADER, PortRelay

FUNCTION = "bus/pci/devices/0000:03:00.0"
PARENT, PARENT_INDEX, PLANES = "mlx5_0", 7, 4
HEADER = struct.Struct("=IHHII")  # length, type, flags, sequence, sender
ERROR, DONE, MULTIPART, DUMP = 2, 3, 2, 0x300
GET, NEW_DEVICE = (5 << 10) + 1, (5 << 10) + 26
INDEX, NAME, TYPE = 1, 2, 99
ENTER = 'for name in sys dev run; do mount --bind "$1/$name" /$name; done; LD_PRELOAD="$1/kernel.so" exec "$2" -'


def attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def attributes(data: bytes) -> dict[int, bytes]:
    found = {}
    while data:
        length, kind = struct.unpack_from("=HH", data)
        found[kind], data = data[4:length], data[length + -length % 4 :]
    return found


class MultiPlaneHost:
    def __init__(self, root: Path, fabric_socket: str, node: str, guid: int) -> None:
        self.root, self._guid = root, guid
        self.refusal = 0  # the errno with which the driver refuses any SMI device
        self.requests = 0
        self.smi_device: str | None = None
        self.classes_sent: dict[str, set[int]] = defaultdict(set)
        self._events, self._stop, self._files = selectors.DefaultSelector(), threading.Event(), 0
        self._relay = PortRelay(self._events, fabric_socket, node, root / "umad", root / "issm", lambda prefix: None)
        (root / "run").mkdir()
        sources = [CHECKOUT / "lab/standins/umad.c", CHECKOUT / "tests/hosts/rdma_netlink.c"]
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", root / "kernel.so", *sources], check=True)
        self.write({f"{FUNCTION}/vendor": "0x15b3", f"{FUNCTION}/device": "0x1023"})
        self.write({"class/infiniband_mad/abi_version": "5"})
        self._add_device(PARENT, 1, "0xa751ec48")
        self._listen("rdma-netlink", lambda connection: self._watch(connection, partial(self._answer, connection)))
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        for key in list(self._events.get_map().values()):
            key.fileobj.close()

    def write(self, files: dict[str, str]) -> None:
        for path, text in files.items():
            (self.root / "sys" / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / "sys" / path).write_text(text + "\n")

    def add_smi_device(self, name: str) -> None:
        self.smi_device = name
        self._add_device(name, PLANES, "0xa750e848")

    def call(self, module: str, **options: object) -> dict:
        command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", ENTER, "sh", self.root]
        command.append(CHECKOUT / "build/bin" / module)
        done = subprocess.run(command, input=json.dumps(options), capture_output=True, text=True, timeout=60)
        assert done.stdout, done
        return json.loads(done.stdout)

    def _add_device(self, name: str, ports: int, capabilities: str) -> None:
        folder, guid = f"class/infiniband/{name}", self._guid.to_bytes(8).hex(":", 2)
        self.write({f"{folder}/node_type": "1: CA", f"{folder}/node_guid": guid, f"{folder}/sys_image_guid": guid})
        (self.root / "sys" / folder / "device").symlink_to(f"../../../{FUNCTION}")
        port = dict.fromkeys(("lid", "lid_mask_count", "sm_lid", "sm_sl"), "0") | {
            "cap_mask": capabilities,
            "link_layer": "InfiniBand",
            "state": "4: ACTIVE",
            "phys_state": "5: LinkUp",
            "rate": "800 Gb/sec (4X XDR)",
            "gids/0": f"fe80:0000:0000:0000:{guid}",
            "pkeys/0": "0xffff",
        }
        for number in range(1, ports + 1):
            file, self._files = f"umad{self._files}", self._files + 1
            self.write({f"{folder}/ports/{number}/{key}": text for key, text in port.items()})
            mad = {f"{file}/ibdev": name, f"{file}/port": str(number)}
            self.write({f"class/infiniband_mad/{key}": text for key, text in mad.items()})
            time.sleep(0.02)  # so that another scan meets a device that is half made
            self._listen(f"infiniband/{file}", partial(self._open, f"{name}/{number}"))

    def _serve(self) -> None:
        while not self._stop.is_set():
            for key, _ in self._events.select(0.02):
                key.data()
            self._relay.expire_requests()

    def _listen(self, name: str, take) -> None:
        listener = sockets.listen(self.root / "dev" / name, socket.SOCK_SEQPACKET)
        self._events.register(listener, selectors.EVENT_READ, lambda: take(listener.accept()[0]))

    def _watch(self, connection: socket.socket, take) -> None:
        def read() -> None:
            try:
                message = connection.recv(4096)
                if message:
                    return take(message)
            except ConnectionError:
                pass
            self._events.unregister(connection)
            connection.close()

        self._events.register(connection, selectors.EVENT_READ, read)

    def _open(self, port: str, program: socket.socket) -> None:
        fabric = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with sockets.short_address(self.root / "umad") as address:
            fabric.connect(address)

        def send(message: bytes) -> None:
            """The parent has no queue pair 0, and an SMI device has no other."""
            if len(message) != AGENT.size:
                mad_class = message[UMAD_HEADER.size + CLASS]
                self.classes_sent[port].add(mad_class)
                if (mad_class == DIRECTED_CLASS) == port.startswith(PARENT):
                    return
            fabric.send(message)

        self._watch(program, send)
        self._watch(fabric, program.send)

    def _answer(self, connection: socket.socket, message: bytes) -> None:
        _, kind, flags, sequence, _ = HEADER.unpack_from(message)

        def reply(kind: int, flags: int, payload: bytes) -> None:
            connection.send(HEADER.pack(HEADER.size + len(payload), kind, flags, sequence, 0) + payload)

        if kind == GET and flags & DUMP:
            for index, name in ((3, "rocep1s0"), (PARENT_INDEX, PARENT), (9, "rocep2s0")):
                reply(
                    GET, MULTIPART, attribute(INDEX, struct.pack("=I", index)) + attribute(NAME, f"{name}\0".encode())
                )
            return reply(DONE, MULTIPART, bytes(4))
        code = self._new_device(attributes(message[HEADER.size :])) if kind == NEW_DEVICE else errno.EINVAL
        return reply(ERROR, 0, struct.pack("=i", -code) + message)

    def _new_device(self, given: dict[int, bytes]) -> int:
        self.requests += 1
        if given.keys() != {INDEX, NAME, TYPE}:
            return errno.EINVAL
        if (given[INDEX], given[TYPE]) != (struct.pack("=I", PARENT_INDEX), b"\1"):
            return errno.EOPNOTSUPP
        if self.refusal or self.smi_device:
            return self.refusal or errno.EEXIST
        self.add_smi_device(given[NAME].rstrip(b"\0").decode()[:15])
        return 0
