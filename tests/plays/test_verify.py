"""The stages verify and clusterkit, each by itself."""

import json
import os
import signal
import subprocess
import time

import pytest
from running import succeed

from lab import BASE_URL, HostSpec

VERIFY = "ibkit.infiniband.verify"
CARD = "0000:41:00.0"


def ready(start_cluster, count, **options):
    cluster = start_cluster(*(HostSpec(f"node{number:02}") for number in range(1, count + 1)), **options)
    for host in cluster.hosts.values():
        host.run("modprobe ib_uverbs && apt-get update && apt-get install --yes perftest")
    return cluster


def record(cluster, stage):
    records = json.loads(cluster.hosts["node01"].read("/var/lib/ibkit/records/run.json"))["records"]
    [found] = [one for one in records if (one["host"], one["stage"]) == ("", stage)]
    return found


def blame(cluster):
    return sorted((one["check"], one.get("host")) for one in record(cluster, "performance")["data"]["findings"])


def perftest_processes(cluster):
    return "".join(host.run("pgrep -r S,R,D '^ib_'", check=False).stdout for host in cluster.hosts.values())


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.mark.full
def test_a_slow_port_is_named_with_the_routes_of_a_real_subnet_manager(ansible, start_cluster):
    cluster = ready(start_cluster, 4, fabric=True)
    cluster.hosts["node01"].run("apt-get install --yes infiniband-diags")
    cluster.fabric.start_manager("spine01")
    for host in cluster.hosts.values():
        succeed(host, "ib_facts", wait_for_links=120)
    cluster.hosts["node03"].change_card(CARD, bandwidth_gbps=90)

    run = ansible.play(cluster, VERIFY, "--forks=2", status=2)

    assert run.says("node03 mlx5_0 is slow") and run.says("Its partners and the routes do well without it")
    assert run.says("cable leaf02 port 1 <-> node03") and blame(cluster) == [("slow_port", "node03")]
    pairs = record(cluster, "performance")["data"]["pairs"]
    assert {pair["server_leaf"] == pair["client_leaf"] for pair in pairs} == {True, False}
    assert set(run.recap("changed").values()) == {0} and perftest_processes(cluster) == ""


@pytest.mark.full
def test_full_goes_on_past_a_host_that_drops_out_a_blocked_handshake_and_a_hang(ansible, start_cluster):
    """Field fault: one pair hangs, and takes the whole run with it."""
    cluster = ready(start_cluster, 5)
    cluster.hosts["node02"].change_card(CARD, perftest_hangs=True)
    sessions = "$(ss -Htnp 'sport = :22' | grep -o 'pid=[0-9]*' | cut -d= -f2)"
    leaving = f"#!/bin/sh\nsystemctl stop ssh.service; kill -KILL {sessions}; exit 1\n"
    cluster.hosts["node04"].write("/usr/local/bin/ib_write_bw", leaving, 0o755)
    variables = {
        "infiniband_scan_fabric": False,
        "infiniband_perftest_timeout": 8,
        "infiniband_perftest_schedule": "full",
    }
    # Nothing listens there, as if a firewall refused.
    closed = {"node05": {"infiniband_perftest_address": "127.0.0.1"}}

    ansible.play(cluster, VERIFY, variables=variables, host_variables=closed, status=2)

    assert blame(cluster) == [("handshake_blocked", "node05"), ("host_lost", "node04"), ("test_failed", "node02")]
    ports = record(cluster, "performance")["data"]["ports"]
    assert [port["host"] for port in ports if port["status"] == "good"] == ["node01", "node03"]
    assert perftest_processes(cluster) == ""


@pytest.mark.full
def test_nothing_is_left_running_after_ctrl_c(ansible, start_cluster):
    cluster = ready(start_cluster, 2)
    cluster.hosts["node02"].change_card(CARD, perftest_hangs=True)
    variables = json.dumps({"infiniband_scan_fabric": False, "infiniband_perftest_timeout": 3600})
    command = [f"{ansible.programs}/ansible-playbook", "-i", cluster.inventory, "-e", variables, VERIFY]
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "ANSIBLE_COLLECTIONS_PATH": str(ansible.collections)}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, env=environment, cwd=ansible.folder, start_new_session=True, **quiet) as play:
        try:
            for host in cluster.hosts.values():
                wait_for(lambda host=host: host.exists("/run/ibkit/jobs/perftest-bringup.all-started"))
            assert perftest_processes(cluster) != ""
        finally:
            os.killpg(play.pid, signal.SIGINT)

    wait_for(lambda: perftest_processes(cluster) == "")


def test_clusterkit_runs_on_the_named_hosts_only_and_they_are_drained(ansible, start_cluster):
    cluster = start_cluster(*(HostSpec(f"node{number:02}") for number in range(1, 4)))
    first = cluster.hosts["node02"]
    succeed(first, "ib_bundle", name="hpcx", version="2.11.0", mirror=f"{BASE_URL}/downloads")
    variables = {"clusterkit_hostname": "node0[2-3]", "clusterkit_options": ["--traffic", "1"]}
    for step in ("drain", "resume"):
        (ansible.folder / f"{step}.yml").write_text(f"- ansible.builtin.raw: echo {step} >>/lab/state/calls.log\n")
        variables[f"infiniband_{step}_tasks"] = str(ansible.folder / f"{step}.yml")

    run = ansible.play(cluster, "ibkit.infiniband.clusterkit", variables=variables)

    assert run.says("Verdict: pass")
    drain, clusterkit, resume = first.calls()[-3:]
    assert (drain, clusterkit.split()[-2:], resume) == ("drain", ["--traffic", "1"], "resume")
    assert "drain" not in cluster.hosts["node01"].calls()
    [pair] = record(cluster, "clusterkit")["data"]["pairs"]
    assert (pair["server"], pair["client"], pair["gbps"]) == ({"host": "node02"}, {"host": "node03"}, 392)


@pytest.mark.full
def test_clusterkit_does_not_run_when_one_of_its_hosts_is_lost(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"), HostSpec("node02"))
    cluster.hosts["node02"].run(["systemctl", "stop", "ssh.service"])
    ansible.play(cluster, "ibkit.infiniband.clusterkit", variables={"clusterkit_hostname": "node0[1-2]"}, status=2)
    assert "did not run, since node02 failed" in record(cluster, "clusterkit")["message"]
