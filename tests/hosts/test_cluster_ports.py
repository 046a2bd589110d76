"""Each module on a host whose first adapter is the NVLink bridge, and whose last is excluded."""

import json

import pytest
from running import refuse, succeed
from software import ofed, use_repository

from lab import BASE_URL, CardSpec, HostSpec, firmware_image

BRIDGE_PSID = "MT_0000001121"
BRIDGE = CardSpec(pci_address="0000:05:00.0", psid=BRIDGE_PSID, lanes=2, pcie_width=2, port_state="init")
COMPUTE, SPARED = CardSpec(pci_address="0000:41:00.0"), CardSpec(pci_address="0000:81:00.0")
IMAGE = f"{BASE_URL}/firmware/fw-ConnectX6-20_31_1014.bin"


@pytest.fixture(scope="module")
def host(start_shared_cluster):
    host = start_shared_cluster(HostSpec("node01", cards=[BRIDGE, COMPUTE, SPARED])).hosts["node01"]
    host.run("modprobe ib_uverbs && apt-get update && apt-get install -y mstflint")
    return host


def test_the_bridge_is_neither_waited_for_nor_judged(host):
    facts = succeed(host, "ib_facts", wait_for_links=3600)["ansible_facts"]["infiniband"]
    assert [device["ports"][0]["cluster_port"] for device in facts["devices"]] == [False, True, True]
    assert facts["infiniband_cards"] == [COMPUTE.pci_address, SPARED.pci_address]
    link = {"speed_gts": 16.0, "width": 16, "max_speed_gts": 64.0, "max_width": 16}
    assert facts["devices"][1]["pcie_bridges"] == [{"address": "0000:40:01.1", **link}]

    skipped = ["memory_registration", "memory_lock"]
    checked = succeed(host, "ib_host_check", rate_gbps=200, skip_checks=skipped)
    assert (checked["verdict"], checked["gpudirect"]) == ("pass", {"gpus": []})
    assert [device["name"] for device in checked["installed"]["devices"]] == ["mlx5_1", "mlx5_2"]
    assert succeed(host, "ib_host_check", exclude=["mlx5_[12]"], skip_checks=skipped)["verdict"] == "fail"
    assert (
        succeed(host, "ib_host_check", exclude=["mlx5_[12]"], skip_checks=[*skipped, "port_state"])["verdict"] == "warn"
    )


def test_firmware_spares_the_bridge_unless_it_is_named_and_an_excluded_card_always(host, tmp_path):
    firmware_image.main(["--psid", BRIDGE_PSID, "--version", "20.31.1014", "-o", str(tmp_path / "fw.bin")])
    host.write("/srv/bridge.bin", (tmp_path / "fw.bin").read_bytes())
    given = {"images": [IMAGE, "/srv/bridge.bin"], "exclude_local_devices": ["mlx5_2"]}

    assert "'mlx5_2:1'" in refuse(host, "ib_hca_fw", images=[IMAGE], exclude_local_devices=["mlx5_2:1"])
    typed = succeed(host, "ib_hca_fw", images=[IMAGE], exclude_local_devices="mlx5_9, mlx5_2", check=True)
    assert [card["pci_address"] for card in typed["cards"]] == [COMPUTE.pci_address]

    burnt = succeed(host, "ib_hca_fw", **given)
    assert [card["pci_address"] for card in burnt["cards"]] == [COMPUTE.pci_address]
    assert "exclude_local_devices" in refuse(host, "ib_hca_fw", **given, devices=["mlx5_2"])
    [spared] = succeed(host, "ib_hca_fw", images=[IMAGE], devices=["mlx5_2"], check=True)["cards"]
    assert spared["flash_version"] == SPARED.firmware

    named = succeed(host, "ib_hca_fw", **given, psid=BRIDGE_PSID, activate=True)
    assert (named["cards"][0]["flash_version"], named["pending"]) == ("20.31.1014", [BRIDGE.pci_address])
    assert "NVLink" in json.dumps(named) and not any("mstfwreset" in line and " reset" in line for line in host.calls())


def test_the_bridge_gets_no_address_vfs_or_ethernet(host):
    message = refuse(host, "ib_ipoib", interfaces=[{"name": "ib0", "address": "10.7.0.2/24"}])
    assert "ib0 belongs to the NVLink bridge" in message and "ib1 (mlx5_1)" in message
    vfs = [{"device": "mlx5_0", "sriov_en": True, "num_of_vfs": 2}]
    assert "NVLink bridge" in refuse(host, "ib_sriov", devices=vfs)
    assert "NVLink bridge" in refuse(host, "ib_tuning", port_protocols=[{"device": "mlx5_0", "protocol": "ethernet"}])


def test_only_the_clusters_ports_are_described_and_given_to_mpi(host):
    described = "cat /sys/class/infiniband/*/node_desc"
    host.run("for file in /sys/class/infiniband/*/node_desc; do printf other >$file; done")
    tuned = succeed(host, "ib_tuning", mpi_defaults=True, node_descriptions=True, exclude=["mlx5_2"])
    assert tuned["mpi_ports"] == ["mlx5_1:1"] and "leave out" not in json.dumps(tuned["warnings"])
    assert host.run(described).stdout.splitlines() == ["other", "node01 mlx5_1", "other"]

    host.run("printf other >/sys/class/infiniband/mlx5_1/node_desc; systemctl start ibkit-node-descriptions.service")
    assert host.run(described).stdout.splitlines() == ["other", "node01 mlx5_1", "other"]


@pytest.mark.full
def test_the_driver_is_not_reloaded_under_the_bridge(start_host):
    host = start_host(cards=[BRIDGE, COMPUTE])
    use_repository(host)
    (reason,) = ofed(host, allow_reload=True)["reboot_reasons"]
    assert "the NVLink bridge 0000:05:00.0" in reason
    assert not any(line.startswith(("modprobe -r", "rmmod", "openibd")) for line in host.calls())
