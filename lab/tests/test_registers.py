"""The devices' access registers, asked with MADs that are put together here."""

import select
import socket
import struct

import pytest

from lab.fabric import Fabric, fat_tree
from lab.fabric.attachment import PACKET, Attachment

PPCNT, PDDR, PMLP, PLIB, MTMP, FORE = 0x5008, 0x5031, 0x5002, 0x500A, 0x900A, 0x9007
UPLINK, HDR = ("leaf01", 21), 212.5e9


class Asker:
    def __init__(self, fabric):
        self.fabric, self.registers = fabric, fabric.registers
        self.attachment = Attachment(fabric.socket_name, "node01", fabric.registers)

    def lid(self, name):
        return int(self.fabric.console(f'Dump "{name}"').split(" lid ")[1].split()[0])

    def send(self, mad, lid, queue_pair):
        addresses = (socket.htons(lid), 0xFFFF * (lid == 0xFFFF), socket.htonl(queue_pair), socket.htonl(queue_pair))
        self.attachment.send(PACKET.pack(*addresses, 0, (256).to_bytes(8), mad))
        while not (arrived := self.attachment.receive()):
            select.select([self.attachment.packets], [], [], self.attachment.seconds_until_due(1))
        *_, lost, _, answer = PACKET.unpack(arrived[0])
        return None if lost else answer

    def read(self, name, register, *words, key=0):
        """The register's first block, or the status with which it is refused, or None."""
        mad = struct.pack(f">4B4xQH2xIQ4x{len(words)}I", 1, 0x0A, 1, 1, 7, 0x51, register, key, *words)
        answer = self.send(mad, self.lid(name), 1)
        return answer and (int.from_bytes(answer[4:6]) or answer[36:])

    def statistics(self, end, clear=0):
        """Milliseconds, bits and symbol errors."""
        return struct.unpack_from(">3Q", self.read(end[0], PPCNT, end[1] << 16 | 1 << 14 | 0x16, clear << 31), 8)

    def page(self, end, page):
        return self.read(end[0], PDDR, end[1] << 16 | 1 << 14, 1 << 29 | page)[8:]


@pytest.fixture
def asker():
    with Fabric(fat_tree(4, hosts_per_leaf=2), registers=True) as fabric:
        fabric.sweep()
        fabric.registers.stop_clock()
        asker = Asker(fabric)
        yield asker
        asker.attachment.close()


def test_errors_grow_with_time_until_they_are_cleared(asker):
    asker.registers.change_link(UPLINK, up_seconds=1000, symbol_ber=1e-12)
    asker.registers.change_link(UPLINK, symbol_ber=3e-12)
    asker.registers.advance(1000)

    assert asker.statistics(UPLINK) == pytest.approx((2e6, 2000 * HDR, 850))
    assert not any(request.alters for request in asker.registers.requests())
    assert asker.statistics(UPLINK, clear=1)[2] == 850
    assert asker.statistics(UPLINK) == (0, 0, 0)
    assert [request.alters for request in asker.registers.requests()] == [False, True, False]


def test_a_link_that_is_down_says_why_and_receives_nothing(asker):
    bits = asker.statistics(UPLINK)[1]
    asker.fabric.pull(UPLINK)
    asker.fabric.sweep()
    asker.registers.advance(60)

    assert asker.statistics(UPLINK)[1] == bits
    assert [int.from_bytes(asker.page(end, 1)[6:8]) for end in (UPLINK, ("spine01", 1))] == [1024, 57]
    asker.fabric.link(UPLINK, ("spine01", 1))
    assert struct.unpack_from(">2I", asker.page(UPLINK, 6)) == (1, 23)


def test_twin_ports_share_a_module_and_have_their_own_lanes(asker):
    asker.registers.fit_twin(UPLINK, ("leaf01", 22))

    assert asker.page(UPLINK, 3)[0x3C:0x4C] == asker.page(("leaf01", 22), 3)[0x3C:0x4C]
    assert [asker.read("leaf01", PLIB, local << 16)[3] for local in (39, 37)] == [21, 22]
    assert [tuple(asker.read("leaf01", PMLP, local << 16)[5:8:2]) for local in (39, 37)] == [(0, 20), (4, 20)]


def test_devices_refuse_and_ignore(asker):
    first_port = 1 << 16 | 1 << 14 | 0x16
    assert asker.read("leaf01", PPCNT, 41 << 16 | 1 << 14 | 0x16) == 28
    assert asker.read("leaf01", 0x5999) == asker.read("node02", FORE) == 20
    asker.registers.change_device("leaf01", takes_ib_ports=False, busy=1, vendor_key=5, ignores=["FORE"], delay=0.01)
    assert [asker.read("leaf01", PPCNT, first_port, key=key) for key in (0, 5, 5)] == [None, 1, 28]
    assert asker.read("leaf01", FORE, key=5) is None
    asker.fabric.pull("leaf02")
    assert asker.read("leaf02", FORE) is None


def test_a_directed_route_reads_the_temperature_and_can_reset_the_highest(asker):
    def temperatures(reset):
        header = struct.pack(">4B3xBQH2xI8x2H28x", 1, 0x81, 1, 2, 1, 7, 0xFF52, 0, 0xFFFF, 0xFFFF)
        tlvs = struct.pack(">2I8x4I32x", 1 << 27 | 4 << 16, MTMP << 16 | 0x101, 3 << 27 | 9 << 16, 0, 0, reset << 30)
        answer = asker.send(header + tlvs + b"\0\1", 0xFFFF, 0)
        return [eighths / 8 for eighths in struct.unpack_from(">2xH2xH", answer, 88)]

    assert [temperatures(reset) for reset in (0, 1, 0)] == [[53, 58], [53, 58], [53, 53]]


def test_programs_with_the_preload_reach_the_fabric_as_before(asker):
    for _ in range(12):  # more than ibsim has places
        assert "leaf02" in asker.fabric.run("ibswitches").stdout
