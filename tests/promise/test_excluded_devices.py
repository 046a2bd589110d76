"""The options by which a host's own devices are excluded, and the role's variable that sets them."""

import pytest
from playing import OLDEST, Ansible
from running import refuse, succeed

from lab import BASE_URL, CardSpec, HostSpec

FIRST, SECOND = CardSpec(), CardSpec(pci_address="0000:81:00.0")
IMAGE = f"{BASE_URL}/firmware/fw-ConnectX6-20_31_1014.bin"
LINKED = {"first_linked": True, "address": "10.20.0.3/24"}


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    cluster = start_shared_cluster(HostSpec("node01", cards=[FIRST, SECOND]))
    cluster.hosts["node01"].run("apt-get update && apt-get install -y mstflint libibumad3")
    return cluster


def test_the_fabric_is_not_reached_through_an_excluded_device(cluster):
    host = cluster.hosts["node01"]
    # The host is on no fabric, so the error names the port that was chosen.
    assert "mlx5_0 port 1" in refuse(host, "ib_fabric")
    assert "mlx5_1 port 1" in refuse(host, "ib_fabric", exclude=["mlx5_0"])
    in_band = {"images": [IMAGE], "in_band": True, "exclude_local_devices": [FIRST.pci_address]}
    assert "mlx5_1 port 1" in refuse(host, "ib_hca_fw", **in_band)


def test_an_excluded_device_is_not_given_to_mpi(cluster):
    tuned = succeed(cluster.hosts["node01"], "ib_tuning", check=True, mpi_defaults=True, exclude=["mlx5_0"])
    assert tuned["mpi_ports"] == ["mlx5_1:1"]


def test_an_excluded_device_is_not_the_first_with_a_link(cluster):
    def chosen(*exclude):
        result = succeed(cluster.hosts["node01"], "ib_ipoib", check=True, interfaces=[LINKED], exclude=exclude)
        return [item["name"] for item in result["interfaces"]]

    assert (chosen(), chosen("mlx5_0"), chosen("mlx5_*")) == (["ib0"], ["ib1"], [])


def test_the_roles_variable_spares_a_card_from_firmware_mpi_and_addresses(cluster, tmp_path):
    variables = {
        "infiniband_stack": "inbox",
        "infiniband_install_kernel_modules": False,
        "infiniband_tools": [],
        "infiniband_firmware_images": [IMAGE],
        "infiniband_mpi_defaults": True,
        "infiniband_ipoib_interfaces": [LINKED],
        "infiniband_exclude_devices": ["mlx5_0"],
    }
    role = [{"ansible.builtin.import_role": {"name": "ibkit.infiniband.infiniband"}}]
    run = Ansible(OLDEST, tmp_path).play(cluster, role, "--check", "--diff", variables=variables)
    assert run.says(SECOND.pci_address) and run.says("mlx5_1:1") and run.says("ib1")
    assert not run.says(FIRST.pci_address) and not run.says("mlx5_0") and not run.says("ib0")
