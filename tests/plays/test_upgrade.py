"""The rolling upgrade, end to end. tests/unit/bringup/upgrade_test.cpp has each rule's other cases."""

import json
import os

import pytest
import yaml
from running import CHECKOUT

from lab import CardSpec, HostSpec
from lab.slurm import Slurm

UPGRADE = "ibkit.infiniband.upgrade"
CARD = CardSpec().pci_address
NEW_FIRMWARE = "20.31.1014"
LAB = {
    **yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text()),
    "infiniband_scan_fabric": False,
    "infiniband_busy_poll_seconds": 1,
    "infiniband_link_timeout": 8,
}
FIRMWARE = {**LAB, "infiniband_stack": "inbox"}
ON_CONTROLLER = {"delegate_to": "localhost", "become": False}
OURS = "InfiniBand bring-up"


def nodes(count):
    return [HostSpec(f"node{number:02}") for number in range(1, count + 1)]


def firmware(cluster):
    return {name: host.hardware()["cards"][CARD]["running_version"] for name, host in cluster.hosts.items()}


def upgraded(cluster):
    return [name for name, version in firmware(cluster).items() if version == NEW_FIRMWARE]


class Scheduler:
    """Keeps its state in files on the controller. Its drain tasks are of the plain kind, which knows of no upgrade."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = {}
        (folder / "log").touch()
        for step in ("drain", "resume"):
            self.add_tasks(step, [self.logging(step)])

    def logging(self, step):
        return {"ansible.builtin.raw": f"echo {step} {{{{ inventory_hostname }}}} >>{self.folder}/log", **ON_CONTROLLER}

    def add_tasks(self, step, tasks):
        (self.folder / f"{step}.yml").write_text(yaml.dump(tasks))
        self.variables[f"infiniband_{step}_tasks"] = str(self.folder / f"{step}.yml")

    def log(self):
        return (self.folder / "log").read_text().splitlines()

    def out_of_service(self):
        """After each line of the log."""
        states = [set()]
        for step, host in map(str.split, self.log()):
            states.append(states[-1] | {host} if step == "drain" else states[-1] - {host})
        return states


@pytest.fixture
def scheduler(tmp_path):
    return Scheduler(tmp_path)


def example(name):
    """The lab's hosts cannot reach Slurm, so the controller runs its commands."""
    file = str(CHECKOUT / "examples" / f"slurm-{name}.yml")
    return {"ansible.builtin.include_tasks": {"file": file, "apply": dict(ON_CONTROLLER)}}


def test_a_host_that_says_it_is_busy_is_asked_again_and_then_upgraded(ansible, start_cluster, scheduler):
    cluster = start_cluster(*nodes(1))
    busy = f"{{{{ infiniband_drain_may_defer and lookup('file', '{scheduler.folder}/log').count('drain') < 4 }}}}"
    scheduler.add_tasks(
        "drain", [scheduler.logging("drain"), {"ansible.builtin.set_fact": {"infiniband_host_busy": busy}}]
    )

    run = ansible.play(cluster, UPGRADE, variables={**FIRMWARE, **scheduler.variables})

    assert scheduler.log() == ["drain node01"] * 4 + ["resume node01"]
    assert upgraded(cluster) == ["node01"] and run.says("Verdict: pass Upgraded: node01")


def test_a_second_upgrade_is_refused_while_the_first_keeps_a_host_drained(ansible, start_cluster, scheduler):
    """The first one's drain tasks start the second, and then fail."""
    cluster = start_cluster(*nodes(1))
    second = f"{ansible.programs}/ansible-playbook -i {cluster.inventory} -i inventory.json {UPGRADE} -e is_second=1"
    start = f"cd {ansible.folder} && {second} </dev/null >second.log 2>&1"
    tasks = [
        scheduler.logging("drain"),
        {"ansible.builtin.raw": start, "when": "is_second is undefined", **ON_CONTROLLER},
    ]
    scheduler.add_tasks("drain", tasks)

    ansible.play(cluster, UPGRADE, variables={**FIRMWARE, **scheduler.variables}, status=2)

    assert "Another run keeps node01 drained" in (ansible.folder / "second.log").read_text()
    assert scheduler.log() == ["drain node01"] and upgraded(cluster) == []


@pytest.mark.full
@pytest.mark.parametrize(("limit", "looks"), [(1, False), (2, True)])
def test_of_six_hosts_the_five_idle_ones_go_first_and_the_limit_holds(
    ansible, start_cluster, scheduler, tmp_path, monkeypatch, limit, looks
):
    cluster = start_cluster(*nodes(6))
    (tmp_path / "slurm").mkdir()
    with Slurm(tmp_path / "slurm", list(cluster.hosts)) as slurm:
        monkeypatch.setenv("PATH", f"{slurm.programs}:{os.environ['PATH']}")
        job = slurm.start_job("node02")
        scheduler.add_tasks("drain", [scheduler.logging("drain"), example("drain")])
        scheduler.add_tasks("resume", [example("resume"), scheduler.logging("resume")])
        if looks:
            scheduler.add_tasks("busy", [example("busy")])
        variables = {**LAB, **scheduler.variables, "infiniband_max_out_of_service": limit}
        variables["infiniband_ipoib_interfaces"] = [{"iface": "ib0", "offset": -3064461568, "prefix": 17}]

        plan = ansible.play(cluster, UPGRADE, "--check", variables=variables)
        assert plan.says("Would upgrade node[01-06]: MLNX_OFED from inbox to") and scheduler.log() == []

        ansible.kill_at = ["Pausing for 1 seconds"] * 3
        ansible.play(cluster, UPGRADE, variables=variables)
        assert upgraded(cluster) == ["node01", "node03", "node04", "node05", "node06"]
        assert slurm.show("node02") == ("ALLOCATED+DRAIN", OURS) and cluster.hosts["node02"].reboots == 0

        slurm.run("scancel", job)
        run = ansible.play(cluster, UPGRADE, variables=variables)

        assert run.says("Verdict: pass Upgraded: node02 At their target already: node[01,03-06]")
        assert max(map(len, scheduler.out_of_service())) == limit
        for name, host in cluster.hosts.items():
            slurm.await_state(name, "IDLE")
            assert host.reboots == 1 and "updates" in host.hardware()["modules"]["mlx5_core"]
            assert any(address.startswith("10.0.128.") for address in host.addresses("ib0"))

        log = scheduler.log()
        again = ansible.play(cluster, UPGRADE, variables=variables)
        assert scheduler.log() == log and set(again.recap("changed").values()) == {0}
        assert not (ansible.folder / "infiniband-report").exists()


KILLS = {
    "drain": ["Record that the host is drained]"],
    "change": ["Install and load the driver]", "Burn the adapters' firmware]"],
    "reboot": ["Reboot]", "changed:"],
    "check": ["Upgrade them]", "included:", "Check the driver, the firmware"],
    "resume": ["Note on the host that it is in service again]"],
}


@pytest.mark.full
@pytest.mark.parametrize("stage", KILLS)
def test_killed_at_any_stage_it_is_finished_by_the_next_run(ansible, start_cluster, scheduler, stage):
    cluster = start_cluster(*nodes(2))
    variables = {**LAB, **scheduler.variables}
    ansible.kill_at = KILLS[stage]
    ansible.play(cluster, UPGRADE, variables=variables)
    assert scheduler.log()[0] == "drain node02" and "drain node01" not in scheduler.log()

    run = ansible.play(cluster, UPGRADE, variables=variables)

    assert run.says("Verdict: pass") and upgraded(cluster) == ["node01", "node02"]
    assert scheduler.log()[-4:] == ["drain node02", "resume node02", "drain node01", "resume node01"]
    assert [host.reboots for host in cluster.hosts.values()] == [1, 1]


@pytest.mark.full
def test_a_canary_that_comes_back_slower_stays_drained_until_it_is_cured(ansible, start_cluster, scheduler):
    cluster = start_cluster(*nodes(2))
    canary = cluster.hosts["node02"]
    canary.write("/etc/systemd/system/slow.service", SLOW_AFTER_BOOT)
    canary.run("systemctl enable slow")
    variables = {**FIRMWARE, **scheduler.variables, "infiniband_max_out_of_service": 2}

    run = ansible.play(cluster, UPGRADE, variables=variables, status=2)
    assert run.says("mlx5_0 port 1 ran at 200 Gb/s, and runs at 50 Gb/s") and run.says("Left out of service: node02")

    past = ansible.play(cluster, UPGRADE, "--limit", "node01", variables=variables, status=2)
    assert past.says("An earlier run began to upgrade node02") and scheduler.log() == ["drain node02"]

    canary.change_card(CARD, lanes=4)
    ansible.play(cluster, UPGRADE, variables=variables)
    assert scheduler.log()[2:] == ["resume node02", "drain node01", "resume node01"] and canary.reboots == 1


SLOW_AFTER_BOOT = f"""[Service]
Type=oneshot
ExecStart=/usr/bin/env labctl change-card {CARD} '{{"lanes": 1}}'
[Install]
WantedBy=multi-user.target
"""


@pytest.mark.full
def test_the_master_goes_after_its_standby_and_the_next_night_sees_no_flap(ansible, start_cluster, scheduler):
    cluster = start_cluster(*nodes(3), fabric=True)
    variables = {**FIRMWARE, "infiniband_scan_fabric": True, "infiniband_link_timeout": 60}
    groups = {"ib_subnet_managers": ["node01", "node02"]}
    ansible.play(cluster, "ibkit.infiniband.bringup", variables={**variables, "hca_fw_image_url": ""}, groups=groups)
    ansible.play(cluster, "ibkit.infiniband.health", variables=variables, groups=groups)
    manager, reports = cluster.hosts["node01"], ansible.folder / "infiniband-report"

    def kept():
        files = {path: path.read_bytes() for path in reports.rglob("*.*") if "upgrade" not in path.parts}
        return files, [manager.read(f"/var/lib/ibkit/records/{name}.json") for name in ("host", "run")]

    before = kept()
    # The lab's reboots take no link down.
    cluster.fabric.set_counter(("leaf02", 1), "LinkDownedCounter", 3)

    ansible.play(cluster, UPGRADE, variables={**variables, **scheduler.variables}, groups=groups)

    assert scheduler.log() == [f"{step} node0{number}" for number in (3, 2, 1) for step in ("drain", "resume")]
    assert len(upgraded(cluster)) == 3 and kept() == before
    ansible.play(cluster, "ibkit.infiniband.health", variables=variables, groups=groups)
    assert json.loads((reports / "health" / "report.json").read_text())["findings"] == []


@pytest.mark.full
def test_a_bring_up_changes_no_host_whose_drain_tasks_say_that_it_is_busy(ansible, start_cluster, scheduler):
    cluster = start_cluster(*nodes(1))
    scheduler.add_tasks("drain", [{"ansible.builtin.set_fact": {"infiniband_host_busy": True}}])
    role = [{"ansible.builtin.import_role": {"name": "ibkit.infiniband.infiniband"}}]
    for playbook in ("ibkit.infiniband.prepare", role):
        run = ansible.play(cluster, playbook, variables={**LAB, **scheduler.variables}, status=2)
        assert run.says("The drain tasks have set infiniband_host_busy")
    assert not cluster.hosts["node01"].exists("/usr/bin/ofed_info")


def test_the_slurm_examples_say_that_a_node_is_busy_and_only_the_drain_tasks_drain_it(ansible, tmp_path, monkeypatch):
    def answer(name):
        said = f"{name} {{{{ inventory_hostname }}}} {{{{ infiniband_host_busy | to_json }}}}"
        return [{"include_tasks": str(CHECKOUT / "examples" / f"slurm-{name}.yml")}, {"debug": {"msg": said}}]

    def play(tasks):
        variables = {"ansible_connection": "local", "infiniband_drain_may_defer": True}
        (tmp_path / "play.yml").write_text(
            json.dumps([{"hosts": "all", "gather_facts": False, "vars": variables, "tasks": tasks}])
        )
        return ansible.run("ansible-playbook", "-i", "idle,busy", "play.yml")

    with Slurm(tmp_path, ["idle", "busy"]) as slurm:
        monkeypatch.setenv("PATH", f"{slurm.programs}:{os.environ['PATH']}")
        slurm.start_job("busy")

        run = play(answer("busy"))
        assert run.says("busy busy true") and run.says("busy idle false")
        assert (slurm.show("idle"), slurm.show("busy")) == (("IDLE", ""), ("ALLOCATED", ""))

        run = play(answer("drain"))
        assert run.says("drain busy true") and run.says("drain idle false") and not run.says("RETRYING")
        assert (slurm.show("idle"), slurm.show("busy")) == (("IDLE+DRAIN", OURS), ("ALLOCATED+DRAIN", OURS))
