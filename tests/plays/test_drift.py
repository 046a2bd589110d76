"""The nightly check compares each host with what the inventory asks for."""

import json
import re

import pytest
import yaml
from running import CHECKOUT, succeed
from software import ofed, snapshot, use_repository

from lab import BASE_URL, CardSpec, HostSpec
from lab.repositories.vendor import LATEST_OFED, OLDER_OFED

CARD = CardSpec().pci_address
IMAGE = f"{BASE_URL}/firmware/fw-ConnectX6-20_31_1014.bin"
LAB = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())
BASE = {"infiniband_skip_host_checks": LAB["infiniband_skip_host_checks"], "infiniband_scan_fabric": False}
VFS = [{"device": "mlx5_0", "pci_bus": CARD, "sriov_en": True, "num_of_vfs": 2}]


def night(ansible, cluster, *flags, status=0, host_variables=None, **variables):
    run = ansible.play(
        cluster,
        "ibkit.infiniband.health",
        *flags,
        variables={**BASE, **variables},
        host_variables=host_variables,
        status=status,
    )
    assert set(run.recap("changed").values()) == {0}
    return run, json.loads((ansible.folder / "infiniband-report" / "health" / "report.json").read_text())


def found(report):
    return [(one["host"], one["check"]) for one in report["findings"]]


def drivers(report):
    return {row["host"]: (row["status"], row["odd"]) for row in report["versions"] if row["kind"] == "driver"}


def address(number):
    return [{"iface": "ib0", "address": f"10.7.0.{number}/24"}]


def test_driver_firmware_addresses_and_vfs_are_compared_in_three_calls_that_change_nothing(ansible, start_cluster):
    cards = [CardSpec(firmware=version, sriov_en=True, num_of_vfs=2) for version in ("20.31.1014", "20.30.1004")]
    cluster = start_cluster(*(HostSpec(f"node0{number + 1}", cards=[card]) for number, card in enumerate(cards)))
    right, drifted = cluster.hosts.values()
    use_repository(right)
    ofed(right, tools=["mstflint", "curl"], allow_reload=True)
    ofed(drifted, stack="inbox", tools=["mstflint", "curl"])
    succeed(right, "ib_ipoib", interfaces=address(1))
    succeed(right, "ib_sriov", devices=VFS, guid_scheme="unique")
    succeed(drifted, "ib_ipoib", interfaces=address(9))
    asked = {
        "infiniband_firmware_images": [IMAGE],
        "infiniband_hca_devices": VFS,
        "infiniband_guid_scheme": "unique",
        "host_variables": {f"node0{number}": {"infiniband_ipoib_interfaces": address(number)} for number in (1, 2)},
    }
    before = snapshot(drifted, "/etc", "/var/lib"), drifted.hardware()

    night(ansible, cluster, status=2, **asked)
    run, report = night(ansible, cluster, "-vvv", status=2, **asked)

    assert found(report) == [("node02", check) for check in ("address", "driver_drift", "firmware_drift", "vf_drift")]
    assert run.says("No interface has the address 10.7.0.2/24")
    assert run.says("mlx5_0 runs the firmware 20.30.1004, but the inventory's image is 20.31.1014")
    adapters = [(row["status"], row["odd"]) for row in report["versions"] if row["kind"] == "adapter"]
    assert adapters == [("current", False), ("planned", True)]
    assert len(re.findall(r"(?m)^<node02> SSH: EXEC", run.output)) == 3
    assert (snapshot(drifted, "/etc", "/var/lib"), drifted.hardware()) == before


@pytest.mark.full
def test_the_many_on_the_wrong_driver_are_blamed_and_not_the_few_on_the_right_one(ansible, start_cluster):
    cluster = start_cluster(*(HostSpec(f"node0{number}") for number in range(1, 5)))
    for name, release in (("node01", LATEST_OFED), ("node02", OLDER_OFED), ("node03", OLDER_OFED)):
        use_repository(cluster.hosts[name], version=release.version)
        ofed(cluster.hosts[name], version=release.version, allow_reload=True)
    cluster.hosts["node04"].run("modprobe ib_uverbs")
    wrong = [(f"node0{number}", "driver_drift") for number in (2, 3, 4)]

    run, report = night(ansible, cluster, infiniband_ofed_version=LATEST_OFED.version)
    assert (report["verdict"], found(report)) == ("warn", wrong)
    assert drivers(report) == {"node01": ("current", False), **{host: ("planned", True) for host, _ in wrong}}
    assert run.says(f"has the driver {OLDER_OFED.version}, but the inventory asks for MLNX_OFED {LATEST_OFED.version}")

    # Nothing answers at this address, so the release is told from the name alone.
    tarball = f"http://127.0.0.1:9/MLNX_OFED_LINUX-{LATEST_OFED.version}-debian12.5-x86_64.tgz"
    assert found(night(ansible, cluster, ofed_package_url=tarball)[1]) == wrong

    # The default asks for any MLNX_OFED, since we have set this cluster up.
    assert found(night(ansible, cluster)[1]) == [("node04", "driver_drift")]

    _, report = night(ansible, cluster, infiniband_ofed_version=LATEST_OFED.version, infiniband_skip_drift="driver")
    assert report["verdict"] == "pass"
    assert "The driver against the inventory (`infiniband_skip_drift` has `driver`)." in report["skipped"]


@pytest.mark.full
def test_what_cannot_be_compared_is_no_pass_and_costs_no_other_check(ansible, start_cluster):
    cluster = start_cluster(
        HostSpec("node01"), HostSpec("node02"), HostSpec("node03", cards=[CardSpec(refuses_tools=True)])
    )
    for host in cluster.hosts.values():
        ofed(host, stack="inbox", tools=["mstflint", "curl"])
        host.change_card(CARD, pcie_width=8)
    own = {
        "node01": {"infiniband_firmware_images": [f"{BASE_URL}/firmware/gone.bin"]},
        "node02": {"infiniband_configure_repos": "perhaps"},
        "node03": {"infiniband_firmware_images": [IMAGE]},
    }

    run, report = night(ansible, cluster, status=2, host_variables=own, infiniband_stack="inbox")

    warnings = [("node01", "firmware_drift"), ("node02", "drift_unknown"), ("node03", "firmware_drift")]
    assert found(report) == [(name, "pcie") for name in cluster.hosts] + warnings
    assert run.says("gone.bin") and run.says("perhaps")


@pytest.mark.full
def test_a_setting_that_a_reboot_would_lose_and_firmware_that_waits_for_one_are_found(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    host = cluster.hosts["node01"]
    ofed(host, stack="inbox", tools=["mstflint", "curl"])
    succeed(host, "ib_hca_fw", images=[IMAGE])
    host.run("ip link set ib0 up && ip address add 10.7.0.1/24 dev ib0")

    run, report = night(
        ansible,
        cluster,
        infiniband_stack="inbox",
        infiniband_firmware_images=[IMAGE],
        infiniband_ipoib_interfaces=address(1),
        infiniband_memlock="unlimited",
    )

    assert [check for _, check in found(report)] == ["firmware_drift", "ipoib_drift", "tuning_drift"]
    assert run.says("The inventory's 20.31.1014 is written, and waits for a reboot")
