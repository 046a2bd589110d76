"""The playbook health by itself, as it runs every night."""

import json
import re
import shutil

import pytest
import yaml
from browsing import Browser
from reporting import changes
from running import CHECKOUT

from lab import HostSpec

HEALTH = "ibkit.infiniband.health"
CARD = "0000:41:00.0"
SKIPPED = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())["infiniband_skip_host_checks"]
FILES = "find /etc /var/lib/ibkit -type f -printf '%p %T@\\n' | sort"


def start(start_cluster, count):
    cluster = start_cluster(*(HostSpec(f"node0{number + 1}") for number in range(count)), fabric=True)
    cluster.hosts["node01"].run("apt-get update && apt-get install --yes infiniband-diags")
    for host in cluster.hosts.values():
        host.run("modprobe ib_uverbs && mkdir -p /var/lib/ibkit")
    cluster.fabric.start_manager("spine01")
    return cluster


def check_health(ansible, cluster, status=0, **variables):
    run = ansible.play(cluster, HEALTH, variables={"infiniband_skip_host_checks": SKIPPED, **variables}, status=status)
    assert set(run.recap("changed").values()) == {0}
    return run, json.loads((ansible.folder / "infiniband-report" / "health" / "report.json").read_text())


def test_it_changes_nothing_makes_no_load_and_tells_what_is_new(ansible, start_cluster):
    cluster = start(start_cluster, 2)
    manager, other = cluster.hosts.values()
    before = other.run(FILES).stdout

    run, first = check_health(ansible, cluster)
    assert (first["verdict"], first["checked"]) == ("pass", ["fabric", "hosts"])
    assert {"kernel", "driver", "adapter"} <= {row["kind"] for row in first["versions"]}
    # The role's default is no wish for a cluster that others have set up.
    assert any(line.startswith("The driver against a wanted one") for line in first["skipped"])
    assert run.says("Copy: node01:/var/lib/ibkit/reports/health") and not run.says("Cannot fetch")
    folder = ansible.folder / "infiniband-report" / "health"
    topology = (folder / "topology.conf").read_text()
    assert "SwitchName=leaf01 Nodes=node01\nSwitchName=leaf02 Nodes=node02\n" in topology
    assert "leaf02,dcim.interface,1,node02,dcim.interface,mlx5_0," in (folder / "netbox-cables.csv").read_text()
    assert 'ibkit_verdict{cluster="node",flow="health"} 0\n' in (folder / "infiniband-health.prom").read_text()
    assert (folder / "drain-hosts.tsv").read_text() == ""

    cluster.fabric.set_counter(("leaf02", 21), "LinkDownedCounter", 1)
    other.change_card(CARD, pcie_width=8)
    shutil.rmtree(ansible.folder / "infiniband-report")  # as in AWX
    _, second = check_health(ansible, cluster, status=2)

    assert [(one["check"], one["host"]) for one in second["findings"]] == [("counter_growth", None), ("pcie", "node02")]
    assert "the first flap in the last 30 days" in second["findings"][0]["message"]
    assert second["previous"]["run"] == first["run"]
    assert [one["change"] for one in second["previous"]["differences"]] == ["new", "new"]
    assert json.loads(manager.read("/var/lib/ibkit/reports/health/report.json")) == second
    assert re.fullmatch(r"node02\t\S+Z\tpcie: .*\n", (folder / "drain-hosts.tsv").read_text())
    assert 'ibkit_verdict{cluster="node",flow="health"} 2\n' in (folder / "infiniband-health.prom").read_text()
    assert manager.read("/var/lib/ibkit/reports/health/topology.conf") == topology
    assert other.run(FILES).stdout == before
    assert not manager.exists("/var/lib/ibkit/records/host.json")
    assert manager.calls("ib_write_bw") == other.calls("ib_write_bw") == []

    page = ansible.folder / "infiniband-report" / "health" / "report.html"
    with Browser(ansible.folder / "chromium") as browser:
        browser.open(page)
        assert browser.texts(".todo h3") == ["Errors on a link", "PCIe link"]
        assert browser.texts(".marker text") == ["1", "2"]
        assert (browser.complaints, browser.requests) == ([], [page.as_uri()])


@pytest.mark.full
def test_it_measures_when_asked_and_leaves_out_hosts_in_maintenance(ansible, start_cluster):
    cluster = start(start_cluster, 3)
    for name in ("node02", "node03"):
        cluster.hosts[name].run("apt-get update")
    for host in cluster.hosts.values():
        host.run("apt-get install --yes perftest")
    cluster.hosts["node03"].run(["systemctl", "stop", "ssh.service"])

    _, report = check_health(ansible, cluster, infiniband_health_measure=True, infiniband_maintenance=["node03"])

    assert [port["port"] for port in report["ports"]] == ["node01 mlx5_0", "node02 mlx5_0"]
    assert "The hosts in maintenance: node03." in report["skipped"]
    stored = json.loads(cluster.hosts["node01"].read("/var/lib/ibkit/records/run.json"))["records"]
    assert [one["stage"] for one in stored] == ["fabrics", "health"]


@pytest.mark.full
def test_no_fault_is_gone_for_an_acknowledgement_maintenance_a_skipped_check_or_a_refusal(ansible, start_cluster):
    cluster = start(start_cluster, 3)
    cluster.fabric.set_counter(("leaf02", 21), "LocalLinkIntegrityErrors", 15)
    for name in ("node02", "node03"):
        cluster.hosts[name].change_card(CARD, pcie_width=8)
    _, first = check_health(ansible, cluster, status=2)
    faults = {(one["check"], one["host"]) for one in first["findings"]}
    assert faults == {("counter_saturated", None), ("pcie", "node02"), ("pcie", "node03")}

    refusal = ansible.play(cluster, HEALTH, variables={"infiniband_maintenance": ["node33"]}, status=2)
    assert refusal.says("node33")
    shutil.rmtree(ansible.folder / "infiniband-report")  # as in AWX
    _, second = check_health(
        ansible,
        cluster,
        infiniband_acknowledged=[{"node": "leaf02", "port": 21, "reason": "ticket 7"}],
        infiniband_maintenance=["node03"],
        infiniband_skip_host_checks=[*SKIPPED, "pcie"],
    )

    assert (second["previous"]["run"], second["acknowledged_count"]) == (first["run"], 1)
    assert changes(second) == [("acknowledged", "counter_saturated"), ("unchecked", "pcie"), ("unchecked", "pcie")]
    with Browser(ansible.folder / "chromium") as browser:
        browser.open(ansible.folder / "infiniband-report" / "health" / "report.html")
        assert sorted(browser.texts("#previous .badge")) == ["AAcknowledged", *["\u2013Not checked again"] * 2]

    cluster.hosts["node02"].change_card(CARD, pcie_width=16)
    _, third = check_health(ansible, cluster, status=2)

    assert changes(third) == [("changed", "counter_saturated"), ("changed", "pcie"), ("gone", "pcie")]
