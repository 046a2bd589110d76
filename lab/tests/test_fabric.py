import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import CardSpec, Cluster, FabricSpec, HostSpec
from lab.paths import CHECKOUT
from lab.subnet.cabling import adapters_of, plan_of, wire

STORAGE = CardSpec(pci_address="0000:c1:00.0", subnet=1)
GPU_HOST = HostSpec("gpu01", cards=[CardSpec(), CardSpec(pci_address="0000:81:00.0"), STORAGE])


def test_each_rail_gets_a_leaf_and_each_subnet_switches_of_its_own():
    specs = [GPU_HOST, HostSpec("gpu02", cards=GPU_HOST.cards), HostSpec("store01", cards=[STORAGE])]
    adapters = adapters_of(specs, {"gpu01": 2, "gpu02": 3, "store01": 4})

    wiring = wire(adapters, [FabricSpec(leaves=["leaf01", "leaf03"], rails=True)])

    leaves = [wiring.peer((adapter.name, 1))[0] for adapter in adapters]
    assert leaves == ["leaf01", "leaf03", "leaf02", "leaf01", "leaf03", "leaf02", "leaf04"]
    assert [wiring.peer((leaf, 21))[0] for leaf in ("leaf03", "leaf04")] == ["spine01", "spine03"]
    assert "gpu02 mlx5_2,1,leaf02,2,4xHDR\nstore01,1,leaf04,1,4xHDR\n" in plan_of(wiring, adapters)


@pytest.mark.full
def test_fabrics_have_their_own_managers_and_perftest_needs_a_path():
    specs = [GPU_HOST, HostSpec("store01", cards=[STORAGE])]
    with (
        Cluster(f"fabrics{os.getpid()}", specs, fabric=FabricSpec(rails=True)) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        gpu, store = cluster.hosts.values()

        def await_port(host, device, name, start):
            deadline = time.monotonic() + 30
            while not host.read(f"/sys/class/infiniband/{device}/ports/1/{name}").startswith(start):
                assert time.monotonic() < deadline
                time.sleep(0.05)

        def measure(device, flags=""):
            server = pool.submit(store.run, f"ib_write_bw {flags}", check=False, timeout=30)
            client = gpu.run(f"sleep 1; ib_write_bw {flags} -d {device} store01", check=False)
            assert "remote address" in client.stdout and server.result().returncode == client.returncode
            return client.stderr

        for host in (gpu, store):
            host.run("apt-get update && apt-get install --yes perftest")
        cluster.fabric.start_manager("spine01")
        await_port(gpu, "mlx5_1", "state", "4")
        await_port(gpu, "mlx5_2", "state", "2")
        cluster.fabric.start_manager("spine03", subnet_prefix="0xfe80000000000007")
        await_port(gpu, "mlx5_2", "gids/0", "fe80:0000:0000:0007")
        await_port(store, "mlx5_0", "state", "4")
        await_port(gpu, "mlx5_0", "gids/0", "fe80:0000:0000:0000")
        lids = [cluster.fabric.run("sminfo", host=spine).split()[3] for spine in ("spine01", "spine03")]
        assert lids[0] == lids[1]

        assert measure("mlx5_2") == ""
        assert "Failed status 12" in measure("mlx5_0")
        running = pool.submit(measure, "mlx5_2", "-D 4")
        time.sleep(3)
        for port in (21, 22):
            cluster.fabric.pull(("leaf04", port))
        assert "Failed status 12" in running.result()


@pytest.mark.full
def test_hosts_follow_what_is_done_to_their_fabric():
    with Cluster(f"fabric{os.getpid()}", [HostSpec("node01"), HostSpec("node02")], fabric=True) as cluster:

        def fabric(*words):
            command = [CHECKOUT / "scripts/lab", "fabric", cluster.name, *words]
            return subprocess.run(command, check=True, capture_output=True, text=True).stdout

        def await_port(host, name, text):
            deadline = time.monotonic() + 30
            while cluster.hosts[host].read(f"/sys/class/infiniband/mlx5_0/ports/1/{name}").strip() != text:
                assert time.monotonic() < deadline
                time.sleep(0.05)

        assert "node02,1,leaf02,1,4xHDR\nleaf01,21,spine01,1,4xHDR\n" in fabric("cables")
        await_port("node01", "state", "2: INIT")

        fabric("degrade", "leaf01:1", "--lanes", "1", "--speed", "EDR")
        fabric("swap", "leaf01:21", "leaf01:22")
        fabric("start-manager", "spine02")
        await_port("node01", "state", "4: ACTIVE")
        await_port("node01", "rate", "25 Gb/sec (1X EDR)")
        lid = cluster.hosts["node01"].read("/sys/class/infiniband/mlx5_0/ports/1/lid").strip()
        assert "node01 mlx5_0" in fabric("run", "smpquery", "nodedesc", lid)
        assert re.search(r"^SW +\d+ 21 .*leaf01.* - .*spine02", fabric("run", "ibnetdiscover", "-p"), re.M)

        fabric("pull", "leaf02:1")
        await_port("node02", "state", "1: DOWN")
