"""Fixtures that run the real ansible-playbook on lab hosts and guests."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass

import pytest
import yaml
from running import CHECKOUT

OLDEST = "/usr/bin"
NEWEST = str(CHECKOUT / "build" / "tools" / "bin")


@dataclass
class Run:
    status: int
    output: str

    def recap(self, counter):
        return {
            host: int(count) for host, count in re.findall(rf"^(\S+) +:(?= ok=).*? {counter}=(\d+)", self.output, re.M)
        }

    def says(self, text):
        """Older releases wrap long warnings."""
        return text in " ".join(self.output.split())


def _kill_with_workers(pid):
    """From ansible-core 2.19 on, each worker leads a process group of its own."""
    os.killpg(pid, signal.SIGSTOP)
    workers = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, text=True, check=False).stdout
    for leader in (*map(int, workers.split()), pid):
        with suppress(ProcessLookupError):
            os.killpg(leader, signal.SIGKILL)


class Ansible:
    """One installation of ansible-core, with this checkout as the collection."""

    def __init__(self, programs, folder):
        self.programs = programs
        self.folder = folder
        self.collections = CHECKOUT / "playbooks" / "collections"
        self.kill_at = ()  # the next run is killed once it has printed these texts, in this order

    def run(self, program, *arguments, status=0):
        """With `status` None, any exit status will do."""
        environment = {
            **os.environ,
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_COLLECTIONS_PATH": str(self.collections),
            "ANSIBLE_COLLECTIONS_SCAN_SYS_PATH": "false",
            "ANSIBLE_HOME": str(self.folder / "home"),
            "ANSIBLE_NOCOLOR": "true",
        }
        command = [f"{self.programs}/{program}", *map(str, arguments)]
        options = {"env": environment, "cwd": self.folder, "text": True}
        options.update(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if self.kill_at:
            return self._run_until_killed(command, options)
        done = subprocess.run(command, timeout=900, check=False, **options)
        assert status in (None, done.returncode), done.stdout
        return Run(done.returncode, done.stdout)

    def _run_until_killed(self, command, options):
        awaited, self.kill_at, output = list(self.kill_at), (), ""
        with subprocess.Popen(command, start_new_session=True, **options) as process:
            for line in process.stdout:
                output += line
                if awaited[0] in line and not (awaited := awaited[1:]):
                    _kill_with_workers(process.pid)
                    break
        assert not awaited, output
        return Run(process.returncode, output)

    def play(self, cluster, playbook, *arguments, variables=None, host_variables=None, groups=None, status=0):
        """`playbook` is a name, a path, or a list of tasks. The variables go into the inventory."""
        hosts = {name: (host_variables or {}).get(name, {}) for name in cluster.hosts}
        inventory = {"computes": {"hosts": hosts, "vars": variables or {}}, "infiniband": {"hosts": hosts}}
        inventory.update({group: {"hosts": dict.fromkeys(names)} for group, names in (groups or {}).items()})
        (self.folder / "inventory.json").write_text(json.dumps(inventory))
        if isinstance(playbook, list):
            (self.folder / "play.yml").write_text(
                yaml.dump([{"hosts": "all", "gather_facts": False, "tasks": playbook}])
            )
            playbook = "play.yml"
        sources = ["-i", cluster.inventory, "-i", "inventory.json"]
        return self.run("ansible-playbook", *sources, playbook, *arguments, status=status)


def _installations(*marks):
    return [pytest.param(OLDEST, id="oldest"), pytest.param(NEWEST, id="newest", marks=marks)]


@pytest.fixture(params=_installations())
def each_ansible(request, tmp_path):
    return Ansible(request.param, tmp_path)


@pytest.fixture(params=_installations(pytest.mark.full))
def ansible(request, tmp_path):
    """CI's fixed part runs a test with this fixture on the oldest release only."""
    return Ansible(request.param, tmp_path)
