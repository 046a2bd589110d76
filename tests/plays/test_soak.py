"""The soak, in the stage verify and in a whole bring-up."""

import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from playing import OLDEST, Ansible
from running import CHECKOUT, succeed

from lab import CardSpec, HostSpec

pytestmark = pytest.mark.full

LAB = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())
BASE = {"infiniband_stack": "inbox", "infiniband_other_routing_engine": "minhop"} | {
    name: LAB[name] for name in ("infiniband_mirror", "infiniband_skip_host_checks")
}
VERIFY = "ibkit.infiniband.verify"


def ready(cluster, *managers):
    for switch in managers:
        cluster.fabric.start_manager(switch)
    for host in cluster.hosts.values():
        host.run("modprobe ib_uverbs && apt-get update && apt-get install --yes perftest infiniband-diags")
        succeed(host, "ib_facts", wait_for_links=120)
    return cluster


@pytest.fixture
def cluster(start_cluster):
    specs = (HostSpec(f"node{number:02}", returns_from_reboot=False) for number in range(1, 5))
    return ready(start_cluster(*specs, fabric=True), "spine01")


def soaking(cluster):
    return [
        name for name, host in cluster.hosts.items() if host.run("pgrep -f '^ib_write_bw .* -D '", check=False).stdout
    ]


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def play_and_meanwhile(act, ansible, cluster, playbook, *arguments, hosts=4):
    """`act` runs once that many hosts are loaded."""
    with ThreadPoolExecutor() as pool:
        variables = BASE | {"infiniband_soak_minutes": 0.4}
        run = pool.submit(ansible.play, cluster, playbook, *arguments, variables=variables, status=None)
        wait_for(lambda: run.done() or len(soaking(cluster)) == hosts)
        act()
        return run.result()


def test_a_sound_fabric_passes_and_check_mode_loads_nothing(ansible, cluster):
    variables = BASE | {"infiniband_soak_minutes": 0.1}
    predicted = ansible.play(cluster, VERIFY, "--check", variables=variables)
    assert predicted.says("would load the cables between node[01-04] for 0.1 min")
    assert not any(host.calls("ib_write_bw") for host in cluster.hosts.values())

    cluster.fabric.set_counter(("leaf01", 1), "LinkDownedCounter", 3)
    run = ansible.play(cluster, VERIFY, "--forks=2", variables=variables)

    assert run.says("Verdict: pass") and run.says("Loaded 8 of 8 cables (100%)"), run.output
    assert run.says("carried 1.1e12 bits") and run.says("bit error rate above 2.6e-12")
    assert run.output.count("0:00 Soak, minutes 0 to 0.1 of 0.1: 4 flows") == 1
    assert not cluster.hosts["node01"].exists("/var/lib/ibkit/fabric/fabric.json") and soaking(cluster) == []


def test_a_flap_and_errors_under_the_load_are_one_finding_each(tmp_path, cluster):
    def plant():
        cluster.fabric.set_counter(("leaf02", 1), "LinkDownedCounter", 1)
        cluster.fabric.set_counter(("leaf01", 21), "LinkDownedCounter", 1)
        cluster.fabric.set_counter(("leaf02", 22), "SymbolErrorCounter", 500)

    tags = "--tags=check,discover,verify,health,report"
    run = play_and_meanwhile(plant, Ansible(OLDEST, tmp_path), cluster, "ibkit.infiniband.bringup", tags)

    report = json.loads((tmp_path / "infiniband-report" / "report.json").read_text())
    found = sorted(
        (one["check"], one["places"][0][0]["node"], one["places"][0][0]["port"]) for one in report["findings"]
    )
    assert found == [("counter_growth", "leaf02", 22), ("link_flapping", "leaf01", 21), ("link_flapping", "leaf02", 1)]
    assert run.status == 2 and report["soak"]["loaded_cables"] == 8 and run.says("Loaded 8 of 8 cables")


def test_two_fabrics_are_soaked_in_several_sets_without_the_host_outside_the_limit(tmp_path, start_cluster):
    compute, storage = CardSpec(), CardSpec(pci_address="0000:c1:00.0", subnet=1)
    cards = {"node01": [compute], "node02": [compute, storage], "node03": [compute, storage], "node04": [compute]}
    cluster = start_cluster(*(HostSpec(name, cards=own) for name, own in cards.items()), fabric=True)
    ready(cluster, "spine01", "spine03")

    def plant():
        cluster.fabric.set_counter(("leaf04", 1), "LinkDownedCounter", 1)

    run = play_and_meanwhile(plant, Ansible(OLDEST, tmp_path), cluster, VERIFY, "--limit=!node04", hosts=3)

    [error] = [line for line in run.output.splitlines() if line.startswith("error: ")]
    assert error.startswith("error: Fabric 2: Under the soak: leaf04 port 1 <-> node03"), run.output
    assert run.says("Soak, minutes 0.2 to 0.4 of 0.4") and cluster.hosts["node04"].calls("ib_write_bw") == []
    loaded, routed = re.search(r"Loaded (\d+) of 14 cables .* use (\d+)\.", run.output).groups()
    assert loaded == routed and int(routed) >= 11


def test_a_host_that_dies_is_one_finding_and_its_cable_is_not_loaded(tmp_path, cluster):
    def die():
        cluster.hosts["node04"].run("systemctl reboot", check=False)

    run = play_and_meanwhile(die, Ansible(OLDEST, tmp_path), cluster, VERIFY)

    [error] = [line for line in run.output.splitlines() if line.startswith("error: ")]
    assert run.status != 0 and error.startswith("error: node04: ") and set(soaking(cluster)) <= {"node04"}
    assert run.says("Loaded 4 of 8 cables (50%)"), run.output


def test_after_a_killed_run_the_next_one_finishes(tmp_path, cluster):
    ansible = Ansible(OLDEST, tmp_path)
    variables = json.dumps({"infiniband_soak_minutes": 600})
    command = [f"{OLDEST}/ansible-playbook", "-i", cluster.inventory, "--forks=2", "-e", variables, VERIFY]
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "ANSIBLE_COLLECTIONS_PATH": str(ansible.collections)}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, env=environment, cwd=tmp_path, start_new_session=True, **quiet) as play:
        try:
            wait_for(lambda: len(soaking(cluster)) == len(cluster.hosts))
        finally:
            os.killpg(play.pid, signal.SIGKILL)
    assert " -D 375 " in cluster.hosts["node04"].calls("ib_write_bw")[-1]

    run = ansible.play(cluster, VERIFY, variables=BASE | {"infiniband_soak_minutes": 0.1})

    assert run.says("Verdict: pass") and run.says("Loaded 8 of 8 cables") and soaking(cluster) == []
