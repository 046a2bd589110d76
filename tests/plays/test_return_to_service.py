"""The playbook return_to_service, end to end. tests/unit/bringup/return_test.cpp has each rule's other cases."""

import json

import pytest
import yaml
from running import CHECKOUT, succeed

from lab import CardSpec, HostSpec

RETURN = "ibkit.infiniband.return_to_service"
CARD = CardSpec().pci_address
LAB = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())
BASE = {
    "infiniband_stack": "inbox",
    "infiniband_skip_host_checks": LAB["infiniband_skip_host_checks"],
    "infiniband_reference_hosts": "node0[1-2]",
}
FILES = "find /etc /var/lib/dpkg/status -type f -printf '%p %T@\\n' | sort"
CLUSTERS_FILES = "cd /var/lib/ibkit && sha256sum records/{run,host}.json fabric/fabric.json reports/bringup/*"


def nodes(count):
    return [HostSpec(f"node{number:02}") for number in range(1, count + 1)]


def with_scheduler(ansible):
    """A host is drained while it has the file /root/reason. The tasks treat that as the examples for Slurm do."""
    drain = [
        {"raw": "test -e /root/reason || echo ours >/root/reason; cat /root/reason", "register": "reason"},
        {"set_fact": {"infiniband_already_drained": "{{ 'ours' not in reason.stdout }}"}},
    ]
    lift = "{{ 'true' if infiniband_resume_any_reason else 'grep -q ours /root/reason' }} && rm /root/reason; ls /root"
    resume = [
        {"raw": lift, "register": "files"},
        {"set_fact": {"infiniband_resumed": "{{ 'reason' not in files.stdout }}"}},
    ]
    for step, tasks in (("drain", drain), ("resume", resume)):
        (ansible.folder / f"{step}.yml").write_text(yaml.dump(tasks))
    return {f"infiniband_{step}_tasks": str(ansible.folder / f"{step}.yml") for step in ("drain", "resume")}


def reasons(cluster):
    return {name: host.read("/root/reason") for name, host in cluster.hosts.items() if host.exists("/root/reason")}


def report(ansible, folder="return_to_service"):
    return json.loads((ansible.folder / "infiniband-report" / folder / "report.json").read_text())


def findings(ansible, folder="return_to_service"):
    return [(one["check"], one["host"]) for one in report(ansible, folder)["findings"]]


def clusters_files(ansible, cluster):
    folder = ansible.folder / "infiniband-report"
    files = [path for path in folder.rglob("*") if path.is_file() and "return_to_service" not in path.parts[-3:]]
    return {path: path.read_bytes() for path in files}, cluster.hosts["node01"].run(CLUSTERS_FILES).stdout


@pytest.mark.full
def test_a_slow_new_card_is_blamed_and_stays_drained_and_a_good_one_is_resumed(ansible, start_cluster):
    cluster = start_cluster(*nodes(4), fabric=True)
    first, second, repaired, _ = cluster.hosts.values()
    (ansible.folder / "plan.csv").write_text(cluster.fabric.cable_list())
    variables = {**BASE, "infiniband_expected_topology": "plan.csv"}
    site = {"variables": variables, "groups": {"ib_subnet_managers": ["node01"]}}
    ansible.play(cluster, "ibkit.infiniband.bringup", **site)
    variables.update(with_scheduler(ansible), hca_fw_image_url=LAB["hca_fw_image_url"])
    before = clusters_files(ansible, cluster), first.run(FILES).stdout, second.run(FILES).stdout
    repaired.write("/root/reason", "bad card")
    repaired.change_card(CARD, bandwidth_gbps=90)
    cluster.fabric.set_counter(("leaf02", 1), "PortRcvErrors", 9)  # what the old card left at its switch port
    cluster.fabric.set_counter(("leaf02", 1), "LinkDownedCounter", 9)
    cluster.fabric.degrade(("leaf02", 2), lanes=1)  # node04's

    run = ansible.play(cluster, RETURN, "--limit=node03", **site, status=2)
    assert run.says("Repeat the command with --limit node03,node01,node02") and repaired.reboots == 0

    run = ansible.play(cluster, RETURN, "--limit=node03,node01,node02", "--check", **site)
    assert run.says("on a pass, resume: node03.") and run.says("drain, burn, reboot") and repaired.reboots == 0

    run = ansible.play(cluster, RETURN, "--limit=node03,node01,node02", **site, status=2)

    assert findings(ansible) == [("slow_port", "node03")] and run.says("Not returned to service: node03.")
    assert reasons(cluster) == {"node03": "bad card"} and report(ansible)["left_drained"] == ["node03"]
    assert [host.reboots for host in cluster.hosts.values()] == [0, 0, 1, 0]

    repaired.change_card(CARD, bandwidth_gbps=196)
    run = ansible.play(cluster, RETURN, "--limit=node03,node01,node02", **site)

    assert run.says("Verdict: pass") and run.says("Back in service: node03.") and reasons(cluster) == {}
    assert report(ansible)["returns"] == {"Back in service": ["node03"]}
    assert run.says("Elsewhere on the fabric: leaf02 port 2") and set(run.recap("failed").values()) == {0}
    assert json.loads(first.read("/var/lib/ibkit/reports/return_to_service/report.json")) == report(ansible)
    assert (clusters_files(ansible, cluster), first.run(FILES).stdout, second.run(FILES).stdout) == before


@pytest.mark.full
def test_a_new_host_is_set_up_and_measured_against_references_outside_the_limit(ansible, start_cluster):
    cluster = start_cluster(*nodes(3), fabric=True)
    first, second, new = cluster.hosts.values()
    cluster.fabric.pull(("leaf02", 1))
    variables = {**BASE, "infiniband_hosts": "all:!node03"}
    site = {"variables": variables, "groups": {"ib_subnet_managers": ["node01"]}}
    ansible.play(cluster, "ibkit.infiniband.bringup", **site)
    del variables["infiniband_hosts"]
    cluster.fabric.link(("leaf02", 1), ("node03", 1))
    cluster.fabric.set_counter(("leaf02", 1), "LinkDownedCounter", 5)  # its installation
    succeed(new, "ib_facts", wait_for_links=120)
    for host in (first, second):
        host.clear_logs()

    run = ansible.play(cluster, RETURN, "--limit=node03", **site)

    assert run.says("Verdict: pass") and run.says("infiniband_resume_tasks is not set: node03.")
    assert first.calls("ib_write_bw") and second.calls("ib_write_bw") and list(run.recap("ok")) == ["node03"]
    assert {port["port"]: port["status"] for port in report(ansible)["ports"]}["node03 mlx5_0"] == "good"
    ansible.play(cluster, "ibkit.infiniband.health", **site)
    assert findings(ansible, "health") == []


def test_a_run_without_references_or_without_a_limit_is_refused_before_a_host_is_read(ansible):
    (ansible.folder / "hosts").write_text(
        "a\nb\nc\n[all:vars]\nansible_ssh_args='-F /dev/null -o ProxyCommand=false'\n"
    )
    command = ("ansible-playbook", "-i", "hosts", RETURN)
    assert ansible.run(*command, "--limit=a", status=2).says("-e infiniband_reference_hosts=")
    assert ansible.run(*command, "-e", "infiniband_reference_hosts=b,c", status=2).says("--limit HOST,b,c")
    assert [path.name for path in (ansible.folder / "infiniband-report").iterdir()] == ["return_to_service"]
    assert (report(ansible)["flow"], findings(ansible)) == ("return_to_service", [("input_refused", None)])
