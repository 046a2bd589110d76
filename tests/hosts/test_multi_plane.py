"""Scans from a ConnectX-8, whose port sends subnet MADs only through a second device."""

import errno
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from multi_plane import FUNCTION, MultiPlaneHost

from lab.fabric import Fabric, fat_tree

DIRECTED, PERFORMANCE, VENDOR = 0x81, 0x04, 0x0A


@pytest.fixture
def host(tmp_path):
    wiring = fat_tree(2)
    with Fabric(wiring) as fabric:
        fabric.start_manager()
        node = next(name for name in wiring.devices if name.startswith("node"))
        host = MultiPlaneHost(tmp_path, fabric.socket_name, node, wiring.devices[node].port_guid())
        yield host
        host.close()


def scan(host, **options):
    return host.call("ib_fabric", sample_seconds=0, **options)


def test_subnet_mads_go_through_the_smi_device_and_the_others_through_its_parent(host):
    host.add_smi_device("planes")
    assert scan(host)["verdict"] == "pass"
    assert host.classes_sent == {"planes/1": {DIRECTED}, "mlx5_0/1": {PERFORMANCE, VENDOR}}

    host.classes_sent.clear()
    assert scan(host, device="planes", port=3)["verdict"] == "pass"
    assert host.classes_sent == {"planes/3": {DIRECTED}, "mlx5_0/1": {PERFORMANCE, VENDOR}}
    assert host.requests == 0

    [device] = host.call("ib_facts")["ansible_facts"]["infiniband"]["devices"]
    assert (device["name"], device["smi_device"], device["ports"][0]["cluster_port"]) == ("mlx5_0", "planes", True)
    assert "Excluded: mlx5_0" in scan(host, exclude=["mlx5_0"])["msg"]


def test_scans_make_one_smi_device_between_them_and_check_mode_makes_none(host):
    assert "check mode makes none" in scan(host, _ansible_check_mode=True)["msg"]
    assert host.requests == 0

    def scan_after(seconds):
        time.sleep(seconds)
        return scan(host)

    with ThreadPoolExecutor() as pool:
        assert [result.get("verdict", result) for result in pool.map(scan_after, (0, 0, 0.02, 0.05))] == ["pass"] * 4
    assert (host.requests, host.smi_device) == (1, "smi0")
    assert scan(host, _ansible_check_mode=True)["verdict"] == "pass"


def test_a_port_that_can_have_no_smi_device_says_why(host):
    host.refusal = errno.EINVAL
    assert "Linux 6.11" in scan(host)["msg"]
    host.refusal = errno.EOPNOTSUPP
    assert "its driver has no SMI device" in scan(host)["msg"]

    host.requests = 0
    host.write({f"{FUNCTION}/device": "0xa2dc"})
    assert "BlueField's host side" in scan(host)["msg"]
    assert host.requests == 0
