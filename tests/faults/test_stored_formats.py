"""The modules act on what the first release left on a host. tests/unit/formats opens the other formats."""

import re

import pytest
from faults.scenarios import CARD, DOWNLOADS, FABRIC, FIRMWARE, managed_fabric, managed_switch, vendor_driver
from managing import guid_of
from running import CHECKOUT, install, refuse, succeed

from lab import CardSpec, HostSpec

pytestmark = pytest.mark.xdist_group("formats")


def restore(host, path, **names):
    """A name in capitals stands for one that depends on the lab."""
    content = (CHECKOUT / "tests" / "formats" / "1" / "host" / path[1:]).read_bytes()
    for placeholder, name in names.items():
        path = path.replace(placeholder, name)
    host.write(path, content)
    return path


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    spec = HostSpec("node01", cards=[CardSpec(sriov_en=True, num_of_vfs=2)], driver_in_initramfs=False)
    cluster = start_shared_cluster(spec, HostSpec("node02"), fabric=FABRIC)
    vendor_driver(cluster, cluster.hosts["node01"])
    managed_fabric(cluster, cluster.hosts["node01"])
    return cluster


@pytest.fixture
def host(cluster):
    return cluster.hosts["node01"]


def test_the_note_of_a_changed_driver(host):
    restore(host, "/var/lib/ibkit/driver-changed")
    assert succeed(host, "ib_ofed")["changes"] == ["start openibd"]


def test_the_arguments_for_a_boot_and_the_note_of_a_rebinding(host):
    host.run([install(host, "ib_sriov"), restore(host, "/etc/ibkit/sriov.json")])
    function = f"/sys/bus/pci/devices/{CARD}"
    assert host.run(f"cat {function}/sriov/1/{{node,policy}}").stdout.split() == ["02:00:00:00:01:00:00:01", "Up"]

    address = host.run(f"basename $(readlink {function}/virtfn0)").stdout.strip()
    host.run(f"echo {address} >/sys/bus/pci/drivers/mlx5_core/unbind")
    restore(host, "/run/ibkit/rebind/VF", VF=address)
    host.run([install(host, "ib_sriov"), "/etc/ibkit/sriov.json"])
    assert host.exists(f"{function}/virtfn0/driver")

    host.run("echo other >/sys/class/infiniband/mlx5_0/node_desc")
    host.run([install(host, "ib_tuning"), restore(host, "/etc/ibkit/node-descriptions.json")])
    assert host.read("/sys/class/infiniband/mlx5_0/node_desc").strip() == "node01 mlx5_0"


def test_the_receipt_of_a_bundle(host):
    options = {"name": "hpcx", "version": "2.11.0", "mirror": DOWNLOADS}
    succeed(host, "ib_bundle", **options)
    restore(host, "/var/lib/ibkit/bundles/hpcx")
    host.run("rm -r /var/cache/ibkit/downloads")
    host.clear_logs()
    assert not succeed(host, "ib_bundle", **options)["changed"] and host.requests() == []


def test_the_note_of_a_burnt_switch(cluster, host):
    cluster.fabric.change_switch("leaf02", tells_running=False, written="27.2008.3328")
    options = {"images": [f"{FIRMWARE}/fw-Quantum-27_2008_3328.bin"], "exclude": ["leaf01", "spine01"], "check": True}
    (before,) = succeed(host, "ib_switch_fw", **options)["versions"]
    guid = re.search(r"0x\w{16}(?=.*leaf02)", cluster.fabric.run("ibswitches", host="spine02"))[0]
    restore(host, "/var/lib/ibkit/rollout/burnt/SWITCH", SWITCH=guid)
    (after,) = succeed(host, "ib_switch_fw", **options)["versions"]
    assert (before["status"], after["status"], after["current"]) == ("current", "pending", "27.2007.1000")


def test_the_digest_of_a_switchs_commands(cluster, host):
    managed_switch(cluster, host)
    options = {"switches": "sw1", "password": "my_admin_password", "validate_certs": False, "commands": ["no ib sm"]}
    assert succeed(host, "ib_mlnxos", **options, check=True)["changed"]
    restore(host, "/var/lib/ibkit/mlnxos/sw1")
    assert not succeed(host, "ib_mlnxos", **options, check=True)["changed"]


def test_a_round_of_perftest(host):
    restore(host, "/run/ibkit/jobs/perftest-old.json")
    assert "ends[0]" in refuse(host, "ib_perftest", job="old", state="collected")


def test_a_timetable_of_perftest(host):
    stored = CHECKOUT / "tests" / "formats" / "2" / "host"
    for file in stored.glob("run/ibkit/jobs/perftest-*"):
        for each in [file] if file.is_file() else file.iterdir():
            host.write(f"/{each.relative_to(stored)}", each.read_bytes())
    assert "no client came" in refuse(host, "ib_perftest", job="old", state="collected")


@pytest.mark.full
def test_what_opensm_is_owed(cluster):
    host = cluster.hosts["node02"]
    succeed(host, "ib_opensm", verify="never")
    unit = f"opensm@{guid_of(host)}.service"
    restore(host, "/run/ibkit/opensm-owed/UNIT", UNIT=unit)
    assert succeed(host, "ib_opensm", verify="never")["changes"] == [f"reload {unit}"]
