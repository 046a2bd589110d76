"""The example tasks for draining and resuming, against a real Slurm. Each node stands for one case."""

import json
import os
import re
import shlex
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from running import CHECKOUT

from lab.slurm import Slurm

OURS = "InfiniBand bring-up"
THEIRS = "bad DIMM; it's $(broken), State=IDLE"
DRAIN = [
    {"include_tasks": str(CHECKOUT / "examples" / "slurm-drain.yml")},
    {"debug": {"msg": "ready {{ inventory_hostname }} {{ infiniband_already_drained | to_json }}."}},
]
RESUME = [
    {"include_tasks": str(CHECKOUT / "examples" / "slurm-resume.yml")},
    {"debug": {"msg": "in service {{ inventory_hostname }} {{ infiniband_resumed | to_json }}."}},
]
VARIABLES = {
    "ansible_connection": "local",
    "ansible_python_interpreter": "/absent",
    "infiniband_already_drained": "stale",
    "slurm_drain_retries": 2,
    "slurm_drain_delay": 0,
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """For Slurm's files. Programs in `first` come before its own."""
    (tmp_path / "first").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}/bin:{os.environ['PATH']}")
    return tmp_path


def play(ansible, tasks, nodes, *arguments, status=0):
    (ansible.folder / "nodes.json").write_text(json.dumps({"all": {"hosts": dict.fromkeys(nodes), "vars": VARIABLES}}))
    (ansible.folder / "play.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    return ansible.run("ansible-playbook", "-i", "nodes.json", "play.yml", "--forks=12", *arguments, status=status)


def ready(run):
    """The nodes that got past the drain, and whether each was out already."""
    return {node: json.loads(fact) for node, fact in re.findall(r'"ready (\S+) (\S+)\."', run.output)}


def left_out(run):
    return set(re.findall(r'"in service (\S+) false\."', run.output))


def those(run, counter):
    return {node for node, count in run.recap(counter).items() if count}


def test_nodes_are_drained_and_only_those_that_we_drained_are_resumed_unless_asked(ansible, folder, monkeypatch):
    out = {"drained": "DRAIN", "down": "DOWN", "failing": "FAIL", "draining": "DRAIN"}
    nodes = ["idle", "left", "finishing", "suspended", "blind", *out]
    with Slurm(folder, nodes) as slurm:
        finishing, _, suspended = (slurm.start_job(node) for node in ("finishing", "draining", "suspended"))
        slurm.run("scontrol", "suspend", suspended)
        slurm.update("left", "DRAIN", OURS)
        for node, state in out.items():
            slurm.update(node, state, THEIRS)
        theirs = {node: slurm.show(node) for node in out}
        # One node's job ends after the first look, and another node's squeue fails without printing a job.
        (folder / "first" / "squeue").write_text(f"""#!/bin/sh
            case $* in *=blind) set -- "$@" --nodelist=unknown ;; esac
            {slurm.programs}/squeue "$@" || exit
            case $* in *=finishing) {shlex.join(slurm.command("scancel", finishing))}; sleep 1 ;; esac
        """)
        (folder / "first" / "squeue").chmod(0o755)
        monkeypatch.setenv("SQUEUE_USERS", "nobody")

        run = play(ansible, DRAIN, [*nodes, "a;touch${IFS}made"], status=2)

        assert ready(run) == dict(idle=False, left=False, finishing=False, drained=True, down=True, failing=True)
        assert those(run, "failed") == {"draining", "suspended", "blind", "a;touch${IFS}made"}
        assert run.says("Node a;touch${IFS}made not found") and not (folder / "made").exists()
        assert those(run, "changed") == {"idle", "finishing", "suspended", "blind"}
        assert {slurm.show(node) for node in ("idle", "left", "finishing")} == {("IDLE+DRAIN", OURS)}

        slurm.update("left", "DRAIN", f"{OURS} found a bad cable")
        slurm.update("finishing", "RESUME")
        slurm.update("suspended", "DRAIN", f"{OURS} : Not responding")
        slurm.power_off("blind")
        slurm.boot("blind")
        slurm.await_state("blind", "DOWN+DRAIN")

        run = play(ansible, RESUME, nodes)

        assert those(run, "changed") == {"idle", "suspended", "blind"}
        for node in ("idle", "finishing", "suspended", "blind"):
            slurm.await_state(node, "IDLE")
        assert slurm.show("left") == ("IDLE+DRAIN", f"{OURS} found a bad cable")
        assert {node: slurm.show(node) for node in out} == theirs
        assert left_out(run) == {"left", *out}

        run = play(ansible, RESUME, ["idle", *out], "--extra-vars=infiniband_resume_any_reason=true")

        assert (those(run, "changed"), left_out(run)) == (set(out), set())
        for node in out:
            slurm.await_state(node, "ALLOCATED" if node == "draining" else "IDLE")


@pytest.mark.full
def test_a_node_whose_slurmd_starts_late_after_a_reboot_stays_in_service(ansible, folder):
    with Slurm(folder, ["node"]) as slurm, ThreadPoolExecutor() as pool:
        slurm.update("node", "DRAIN", OURS)
        slurm.power_off("node")
        resuming = pool.submit(play, ansible, RESUME, ["node"])
        with pytest.raises(TimeoutError):
            resuming.result(timeout=5)

        slurm.boot("node")

        assert those(resuming.result(), "changed") == {"node"}
        slurm.await_state("node", "IDLE")


@pytest.mark.full
def test_check_mode_changes_nothing_and_waits_for_no_job(ansible, folder):
    with Slurm(folder, ["busy", "left"]) as slurm:
        slurm.start_job("busy")
        slurm.update("left", "DRAIN", OURS)

        run = play(ansible, DRAIN + RESUME, ["busy", "left"], "--check")

        assert ready(run) == {"busy": False, "left": False}
        assert (slurm.show("busy"), slurm.show("left")) == (("ALLOCATED", ""), ("IDLE+DRAIN", OURS))


@pytest.mark.full
def test_without_a_controller_no_node_counts_as_drained_resumed_or_free_of_jobs(ansible, folder):
    with Slurm(folder, ["node"]) as slurm:
        slurm.run("scontrol", "shutdown", "slurmctld")
        tasks = [{"import_tasks": task["include_tasks"], "ignore_errors": True} for task in (DRAIN[0], RESUME[0])]

        run = play(ansible, tasks, ["node"])

        assert run.recap("ignored") == {"node": 3}


@pytest.mark.full
def test_the_health_check_drains_a_node_on_an_error_alone_and_keeps_an_operators_reason(folder):
    """This machine has no adapter, which is an error. Each node's `ibkit` adds flags, as its stored settings would."""
    script = (CHECKOUT / "examples" / "slurm-health-check.sh").read_text()
    (folder / "check").write_text(script.replace("/usr/local/bin", f"{folder}/first"))
    (folder / "first" / "ibkit").write_text(f"""#!/bin/sh
        test -e {folder}/started || exit 3
        echo "$SLURMD_NODENAME" >>{folder}/checked
        case $SLURMD_NODENAME in
          warning) set -- "$@" --skip-checks modules,driver,port_state ;;
          unchecked) set -- "$@" --rate-gbps fast ;;
        esac
        exec {CHECKOUT}/build/bin/ibkit "$@"
    """)
    # The lab's slurm.conf is not in its usual place, and slurmd does not pass its environment on.
    (folder / "first" / "scontrol").write_text(
        f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec /usr/bin/scontrol "$@"\n'
    )
    for program in ("check", "first/ibkit", "first/scontrol"):
        (folder / program).chmod(0o755)
    nodes = ["broken", "warning", "unchecked", "theirs"]
    with Slurm(folder, nodes, f"HealthCheckProgram={folder}/check\nHealthCheckInterval=1\n") as slurm:
        slurm.update("theirs", "DRAIN", THEIRS)
        (folder / "started").touch()
        slurm.await_state("broken", "IDLE+DRAIN")
        deadline = time.monotonic() + 60
        while min(map((folder / "checked").read_text().split().count, nodes)) < 3:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert re.fullmatch(r"InfiniBand: The kernel module .*|InfiniBand: There is no .*", slurm.show("broken")[1])
        assert [slurm.show(node) for node in nodes[1:]] == [("IDLE", ""), ("IDLE", ""), ("IDLE+DRAIN", THEIRS)]
