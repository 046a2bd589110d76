import json
import re

import pytest
import yaml
from running import CHECKOUT

from lab import CardSpec, HostSpec

BRINGUP = "ibkit.infiniband.bringup"
STAGES = (
    "check",
    "prepare",
    "reboot",
    "subnet_managers",
    "configure",
    "discover",
    "firmware",
    "host_checks",
    "verify",
    "health",
    "report",
)
CARD = "0000:41:00.0"
LAB = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())
INVENTORY = yaml.safe_load((CHECKOUT / "examples" / "inventory.yml").read_text())["all"]
EXAMPLE, EXAMPLE_HOSTS = {**INVENTORY["vars"], **LAB}, INVENTORY["children"]["infiniband"]["hosts"]
BY_OFFSET = [{"iface": "ib0", "offset": -3064461568, "prefix": 17}]
INBOX = {"infiniband_stack": "inbox", "infiniband_skip_host_checks": LAB["infiniband_skip_host_checks"]}
MINIMAL = {**INBOX, "infiniband_scan_fabric": False}


def nodes(count):
    return [HostSpec(f"node{number:02}") for number in range(1, count + 1)]


def bring_up(ansible, cluster, *arguments, playbook=BRINGUP, variables=MINIMAL, **options):
    variables = {**variables, "infiniband_report_dir": str(ansible.folder)}
    return ansible.play(cluster, playbook, *arguments, variables=variables, **options)


def report(ansible):
    return json.loads((ansible.folder / "report.json").read_text())


def findings(ansible, severity="error"):
    return [(one["check"], one["message"]) for one in report(ansible)["findings"] if one["severity"] == severity]


def perftest_processes(host):
    return host.run("grep -las '^ib_' /proc/[0-9]*/comm", check=False).stdout


def test_the_example_brings_up_a_cluster_with_one_reboot_and_then_costs_little(ansible, start_cluster):
    cluster = start_cluster(*nodes(3), fabric=True)
    plan = ansible.folder / "plan.csv"
    plan.write_text(cluster.fabric.cable_list())
    example = {
        "variables": {**EXAMPLE, "infiniband_expected_topology": str(plan)},
        "host_variables": EXAMPLE_HOSTS,
        "groups": {"ib_subnet_managers": ["node01", "node02"]},
    }

    assert bring_up(ansible, cluster, "--check", **example).says("Verdict: warn")
    assert not cluster.hosts["node01"].exists("/var/lib/ibkit")
    assert not (ansible.folder / "report.json").exists()

    assert bring_up(ansible, cluster, **example).says("master subnet manager: node01 mlx5_0")
    assert (report(ansible)["verdict"], report(ansible)["findings"]) == ("pass", [])
    assert {(pair["bandwidth_gbps"], pair["latency_us"]) for pair in report(ansible)["pairs"]} == {(196, 1.1)}
    assert "node02: reboot" in report(ansible)["changes"]
    assert len((ansible.folder / "found-cables.csv").read_text().splitlines()) == 1 + 3 + 4
    for host in cluster.hosts.values():
        assert host.reboots == 1
        assert host.hardware()["cards"][CARD]["running_version"] == "20.31.1014"
        host.clear_logs()
    assert [host.exists("/usr/local/bin/ibkit") for host in cluster.hosts.values()] == [True, False, False]
    at_the_rack = cluster.hosts["node01"].run("rm -r /var/cache/ibkit/uploads && ibkit scan && ibkit host").stdout
    assert "plan.csv" in at_the_rack and at_the_rack.count("Verdict: pass") == 2

    again = bring_up(ansible, cluster, "-vvv", **example)
    assert set(again.recap("changed").values()) == {0}
    assert report(ansible)["changes"] == []
    assert [host.requests() for host in cluster.hosts.values()] == [[], [], []]
    # What a host that manages nothing costs the controller.
    assert again.recap("ok")["node03"] + again.recap("skipped")["node03"] <= 20
    assert 0 < again.output.count("<node03> SSH: EXEC") <= 8

    assert bring_up(ansible, cluster, "--check", **example).says("Verdict: pass")


@pytest.mark.full
def test_without_a_master_it_stops_and_with_a_switchs_it_goes_on_and_finds_the_faults(ansible, start_cluster):
    cluster = start_cluster(*nodes(2), fabric=True)
    (ansible.folder / "plan.csv").write_text(cluster.fabric.cable_list())
    variables = {
        **INBOX,
        "infiniband_link_timeout": 1,
        "infiniband_expected_topology": str(ansible.folder / "plan.csv"),
        "infiniband_ipoib_interfaces": BY_OFFSET,
    }

    assert bring_up(ansible, cluster, variables=variables, status=2).says("there is no subnet manager")
    assert [check for check, _ in findings(ansible)] == ["no_master"]
    assert cluster.hosts["node02"].addresses("ib0") == ["10.0.128.3/17"]
    assert [host.calls("ib_write_bw") for host in cluster.hosts.values()] == [[], []]

    cluster.fabric.pull(("leaf01", 21))
    cluster.fabric.degrade(("leaf02", 22), lanes=1)
    cluster.fabric.start_manager("spine02")
    acknowledged = [{"node": "leaf02", "port": 22, "reason": "ticket 7"}]
    variables.update(infiniband_link_timeout=60, infiniband_acknowledged=acknowledged)

    run = bring_up(ansible, cluster, variables=variables, status=2)
    assert re.search("master subnet manager: [^,]*spine02", run.output)
    [(check, message)] = findings(ansible)
    assert check == "link_missing" and "leaf01 port 21" in message
    assert "ticket 7" in report(ansible)["acknowledged"][0]
    assert len(report(ansible)["pairs"]) == 2
    assert not cluster.hosts["node01"].exists("/usr/sbin/opensm")


@pytest.mark.full
def test_a_pulled_cable_is_one_item_and_one_row_however_many_stages_see_it(ansible, start_cluster):
    cluster = start_cluster(*nodes(3), fabric=True)
    cluster.hosts["node01"].run("apt-get update && apt-get install --yes infiniband-diags")
    cluster.fabric.start_manager("spine01")
    for host in cluster.hosts.values():
        host.run("modprobe ib_uverbs")
        # The lab carries no IP over InfiniBand. Only the host that loses its cable gives no answer.
        ping = '#!/bin/sh\ncase "$*" in *" 10.0.128.3") echo "2 packets transmitted"; exit 1;; esac\n'
        host.write("/usr/local/bin/ping", ping, 0o755)
    (ansible.folder / "plan.csv").write_text(cluster.fabric.cable_list())
    variables = {
        **INBOX,
        "infiniband_ipoib_interfaces": BY_OFFSET,
        "infiniband_skip_host_checks": ["memory_registration", "memory_lock"],
        "infiniband_link_timeout": 1,
    }
    for stage in ("configure", "discover"):
        bring_up(ansible, cluster, playbook=f"ibkit.infiniband.{stage}", variables=variables)
    cluster.fabric.pull(("node02", 1))

    def only_item(folder):
        written = json.loads((folder / "report.json").read_text())
        [item] = written["todo"]
        assert len((folder / "report.csv").read_text().splitlines()) == 2
        return sorted((written["findings"][at]["check"], written["findings"][at]["host"]) for at in item["findings"])

    on_host = [(check, "node02") for check in ("address", "node_missing", "port_state")]
    # Only without the comparison does the nightly check not know beforehand that the interface has no link.
    for skipped, pings in (([], []), (["addresses"], [("peer", "node01"), ("peer", "node02")])):
        nightly = {**variables, "infiniband_skip_drift": skipped}
        bring_up(ansible, cluster, playbook="ibkit.infiniband.health", variables=nightly, status=2)
        assert only_item(ansible.folder / "health") == sorted(on_host + pings)

    variables["infiniband_expected_topology"] = str(ansible.folder / "plan.csv")
    bring_up(ansible, cluster, variables=variables, status=2)
    assert ("node_missing", "node02") in only_item(ansible.folder)


@pytest.mark.full
def test_discovery_gives_the_plan_and_the_baseline_that_health_judges_by(ansible, start_cluster):
    cluster = start_cluster(*nodes(2), fabric=True)
    cluster.hosts["node01"].run("apt-get update && apt-get install --yes infiniband-diags")
    cluster.fabric.start_manager("spine01")
    found = ansible.folder / "found-cables.csv"

    run = bring_up(ansible, cluster, playbook="ibkit.infiniband.discover", variables={})
    assert run.says("switches: 4, adapters: 2, links: 6")
    plan = found.read_text()

    cluster.fabric.set_counter(("leaf02", 21), "LinkDownedCounter", 1)
    cluster.fabric.swap(("leaf01", 21), ("leaf01", 22))
    variables = {"infiniband_expected_topology": str(found)}
    run = bring_up(ansible, cluster, playbook="ibkit.infiniband.health", variables=variables, status=2)
    assert set(run.recap("changed").values()) == {0}
    snapshot = json.loads((ansible.folder / "fabric.json").read_text())
    assert {"link_swapped", "counter_growth"} <= {one["check"] for one in snapshot["findings"]}
    assert found.read_text() == plan and run.says("is an input of this run")


def test_a_broken_cabling_plan_is_refused_before_anything_changes(ansible, start_cluster):
    (ansible.folder / "plan.csv").write_text("This is no plan.\n")
    variables = {**INBOX, "infiniband_expected_topology": str(ansible.folder / "plan.csv")}
    run = bring_up(ansible, start_cluster(*nodes(1)), variables=variables, status=2)
    assert run.says("plan.csv") and run.recap("changed") == {"node01": 0}
    [(check, message)] = findings(ansible)
    assert check == "input_refused" and "plan.csv" in message


@pytest.mark.full
def test_host_checks_ping_the_next_host_that_has_a_link(ansible, start_cluster):
    cluster = start_cluster(*nodes(2), HostSpec("node03", cards=[CardSpec(port_state="down")]))
    for host in cluster.hosts.values():
        host.run("modprobe ib_uverbs")
        host.write("/usr/local/bin/ping", '#!/bin/sh\necho "$@" >>/root/pings\n', 0o755)
    variables = {
        "infiniband_ipoib_interfaces": BY_OFFSET,
        "infiniband_skip_host_checks": ["memory_registration", "memory_lock"],
    }

    bring_up(ansible, cluster, playbook="ibkit.infiniband.configure", variables=variables)
    run = bring_up(ansible, cluster, playbook="ibkit.infiniband.host_checks", variables=variables, status=2)

    assert run.recap("failed") == {"node01": 0, "node02": 0, "node03": 1}
    assert cluster.hosts["node01"].read("/root/pings").split()[-1] == "10.0.128.3"
    assert cluster.hosts["node02"].read("/root/pings").split()[-1] == "10.0.128.2"


@pytest.mark.full
def test_more_pairs_than_forks_with_an_odd_host_a_slow_link_and_a_hang(ansible, start_cluster):
    cluster = start_cluster(*nodes(7))
    cluster.hosts["node03"].change_card(CARD, bandwidth_gbps=90)
    cluster.hosts["node07"].change_card(CARD, perftest_hangs=True)

    bring_up(ansible, cluster, "--forks=2", variables={**MINIMAL, "infiniband_perftest_timeout": 8}, status=2)

    slow, hung = findings(ansible)
    assert slow[0] == "slow_port" and slow[1].startswith("node03 mlx5_0 is slow")
    assert hung[0] == "test_failed" and hung[1].startswith("node07 mlx5_0 fails")
    assert [perftest_processes(host) for host in cluster.hosts.values()] == [""] * 7


def test_failed_hosts_cost_only_themselves(ansible, start_cluster):
    cluster = start_cluster(*nodes(5))
    cluster.hosts["node01"].run(["systemctl", "stop", "ssh.service"])
    twin = {"infiniband_ipoib_interfaces": [{"name": "ib0", "address": "10.0.0.9/24"}]}

    bring_up(ansible, cluster, host_variables={"node02": twin, "node03": twin}, status=2)

    assert [check for check, _ in findings(ansible)] == ["duplicate_address", "unreachable"]
    assert cluster.hosts["node02"].addresses("ib0") == []
    assert [pair["server"] for pair in report(ansible)["pairs"]] == ["node05 mlx5_0", "node04 mlx5_0"]


def test_the_report_is_written_when_every_host_is_lost(ansible, start_cluster):
    cluster = start_cluster(*nodes(1))
    cluster.hosts["node01"].run(["systemctl", "stop", "ssh.service"])
    bring_up(ansible, cluster, status=2)
    assert report(ansible)["verdict"] == "fail"
    assert "node01 was unreachable in the stage check" in (ansible.folder / "report.html").read_text()


@pytest.mark.full
def test_stages_run_as_separate_jobs_talk_through_records(ansible, start_cluster):
    uncovered = HostSpec("node03", cards=[CardSpec(psid="DEL0000000010")])
    cluster = start_cluster(*nodes(2), uncovered, HostSpec("node04", cards=[CardSpec(burn_fails=True)]))
    variables = {**MINIMAL, "hca_fw_image_url": EXAMPLE["hca_fw_image_url"]}

    for stage in STAGES:
        playbook = f"ibkit.infiniband.{stage}"
        status = 0 if stage in ("check", "discover", "firmware", "health") else 2  # node04 fails, and then is left out
        bring_up(
            ansible,
            cluster,
            playbook=playbook,
            variables=variables,
            groups={"ib_host_manager": ["node02"]},
            status=status,
        )

    assert [host.reboots for host in cluster.hosts.values()] == [1, 1, 0, 0]
    [(check, message)] = findings(ansible)
    assert check == "stage_failed" and "node04 failed in the stage prepare" in message
    assert [check for check, _ in findings(ansible, "warning")] == ["firmware_uncovered"]
    assert len(report(ansible)["pairs"]) >= 3
    assert json.loads(cluster.hosts["node02"].read("/var/lib/ibkit/records/run.json"))["version"] == 1


@pytest.mark.parametrize("managers", [[], ["node01", "node02"]])
def test_the_manager_group_must_hold_one_host(ansible, start_cluster, managers):
    run = bring_up(ansible, start_cluster(*nodes(2)), groups={"ib_host_manager": managers}, status=2)
    assert run.says(f"ib_host_manager has {len(managers)} hosts")
    assert set(run.recap("changed").values()) == {0}
    assert [check for check, _ in findings(ansible)] == ["input_refused"]
