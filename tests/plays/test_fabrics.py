"""Several fabrics in one run, and a nightly check without its manager host."""

import json
import shutil

import pytest
import yaml
from browsing import Browser
from running import CHECKOUT

from lab import BASE_URL, CardSpec, HostSpec

LAB = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())
BASE = {"infiniband_stack": "inbox", "infiniband_skip_host_checks": LAB["infiniband_skip_host_checks"]}
COMPUTE, STORAGE = CardSpec(), CardSpec(pci_address="0000:c1:00.0", subnet=1)
MANAGER = {"ib_host_manager": ["node01"]}


@pytest.fixture
def cluster(start_cluster):
    """The manager host is not on the second fabric."""
    cards = {"node01": [COMPUTE], "node02": [COMPUTE, STORAGE], "node03": [STORAGE]}
    cluster = start_cluster(*(HostSpec(name, cards=own) for name, own in cards.items()), fabric=True)
    for name, host in cluster.hosts.items():
        host.run("modprobe ib_uverbs")
        if name != "node03":
            host.run("apt-get update && apt-get install --yes infiniband-diags mstflint libarchive13")
    cluster.fabric.start_manager("spine01")
    cluster.fabric.start_manager("spine03")
    return cluster


def play(ansible, cluster, playbook, status=0, **variables):
    name = f"ibkit.infiniband.{playbook}"
    return ansible.play(cluster, name, variables={**BASE, **variables}, groups=MANAGER, status=status)


def report(ansible, folder="health"):
    return json.loads((ansible.folder / "infiniband-report" / folder / "report.json").read_text())


def errors(found):
    return [(one["check"], one.get("fabric")) for one in found["findings"] if one["severity"] == "error"]


@pytest.mark.full
def test_the_nightly_check_judges_both_also_without_the_manager_host(ansible, cluster):
    play(ansible, cluster, "health")
    first = report(ansible)
    assert first["verdict"] == "pass"
    assert [one["from"] for one in first["fabrics"]] == ["node01 mlx5_0", "node02 mlx5_1"]
    found = sorted((ansible.folder / "infiniband-report").rglob("found-cables.csv"))
    one, other = (path.read_text() for path in found)
    (ansible.folder / "plan.csv").write_text(one + other.partition("\n")[2])

    cluster.fabric.set_counter(("leaf02", 21), "LinkDownedCounter", 1)
    cluster.fabric.set_counter(("leaf04", 21), "LinkDownedCounter", 1)
    cluster.hosts["node01"].run("systemctl stop ssh.service")
    run = play(ansible, cluster, "health", status=2, infiniband_expected_topology="plan.csv")
    second = report(ansible)
    assert errors(second) == [("unreachable", None), ("counter_growth", 1), ("counter_growth", 2)]
    assert run.says("Copy: node02:/var/lib/ibkit/reports/health")

    page = ansible.folder / "infiniband-report" / "health" / "report.html"
    with Browser(ansible.folder / "chromium") as browser:
        browser.open(page)
        assert browser.texts("h3.fabric") == ["Fabric 1 (from node02 mlx5_0)", "Fabric 2 (from node02 mlx5_1)"]
        assert "fabric 1 (from node02 mlx5_0) and fabric 2 (from node02 mlx5_1)" in browser.evaluate("document.title")
        assert browser.texts(".marker text") == ["1", "2", "3"]
        assert browser.complaints == []


@pytest.mark.full
def test_a_flap_is_not_forgotten_when_the_manager_host_is_back(ansible, cluster):
    play(ansible, cluster, "health")
    cluster.fabric.set_counter(("leaf04", 21), "LinkDownedCounter", 1)
    cluster.hosts["node01"].run("systemctl stop ssh.service")
    shutil.rmtree(ansible.folder / "infiniband-report")  # as in AWX, so the stand-in has nothing to compare with
    play(ansible, cluster, "health", status=2)
    assert errors(report(ansible)) == [("unreachable", None)]

    cluster.hosts["node01"].run("systemctl start ssh.service")
    play(ansible, cluster, "health", status=2)
    assert errors(report(ansible)) == [("counter_growth", 2)]
    play(ansible, cluster, "health")


@pytest.mark.full
def test_the_manager_host_keeps_the_history_of_a_fabric_that_another_host_scans(ansible, cluster):
    kept, rebooted = "/var/lib/ibkit/fabric/fabric-2/history", cluster.hosts["node03"]
    cluster.hosts["node01"].write(kept, "ibkit link history 1\ncut short")
    assert play(ansible, cluster, "health").says("is damaged")
    assert cluster.hosts["node01"].run(f"cat {kept}.damaged-*").stdout.endswith("cut short")

    # Six downs at both ends pass only because the host has another boot ID.
    rebooted.reboot()
    rebooted.run("modprobe ib_uverbs && modprobe ib_umad && modprobe ib_ipoib")
    [row] = [line.split(",") for line in cluster.fabric.cable_list().splitlines() if "node03" in line]
    for end in ((row[0].split()[0], int(row[1])), (row[2].split()[0], int(row[3]))):
        cluster.fabric.set_counter(end, "LinkDownedCounter", 6)
    cluster.fabric.set_counter(("leaf04", 21), "LinkDownedCounter", 11)
    cluster.hosts["node02"].run("rm -r /var/cache/ibkit/scans")
    play(ansible, cluster, "health", status=2)
    assert errors(report(ansible)) == [("link_flapping", 2)]

    play(ansible, cluster, "health", status=2)
    play(ansible, cluster, "health", infiniband_accept_mended=["leaf04 port 21"])
    assert report(ansible)["verdict"] == "pass" and not list(ansible.folder.rglob("history"))


@pytest.mark.full
def test_a_bring_up_updates_and_measures_both(ansible, cluster):
    image = f"{BASE_URL}/firmware/fw-Quantum-27_2008_3328.bin"
    variables = {"infiniband_allow_link_loss": True, "infiniband_firmware_fabrics": [2]}
    play(ansible, cluster, "bringup", switch_fw_image_url=image, **variables)

    switches = [one for one in cluster.fabric.devices()["switches"].values() if not one["managed"]]
    assert [(one["running"], one["burns"]) for one in switches] == [("27.2008.3328", 1)] * 4
    found = report(ansible, ".")
    assert {frozenset((pair["server"], pair["client"])) for pair in found["pairs"]} == {
        frozenset(("node01 mlx5_0", "node02 mlx5_0")),
        frozenset(("node02 mlx5_1", "node03 mlx5_0")),
    }
