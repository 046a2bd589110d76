"""Debian's real Slurm, in namespaces of its own that have only a loopback interface."""

import re
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from lab.cache import cached
from lab.debian import unpack_packages
from lab.process import LabError, run
from lab.sandbox import Sandbox

PACKAGES = ("slurm-client", "slurm-wlm-basic-plugins", "slurmctld", "slurmd")
SETTINGS = """
ClusterName=lab
SlurmctldHost=localhost(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
MailProg=/bin/true
MessageTimeout=2
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdSpoolDir=/mnt/%n
SlurmdPidFile={folder}/%n.pid
SlurmdLogFile={folder}/%n.log
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
PartitionName=all Nodes=ALL Default=YES
"""


def _unpack(folder: Path) -> None:
    unpack_packages(PACKAGES, folder)
    for name in ("slurmctld", "slurmd", "slurmstepd"):
        (folder / "usr/sbin" / name).symlink_to(f"{name}-wlm")


class Slurm:
    """A controller, and a slurmd for each node. `programs` has scontrol, sinfo and squeue, for use from outside.

    With the text of a topology.conf there is only the controller, so the nodes may be many.
    """

    def __init__(self, folder: Path, nodes: Sequence[str], more_settings: str = "", topology: str = "") -> None:
        self._folder, self._nodes, self._more_settings = folder, nodes, more_settings
        self._running = () if topology else nodes
        if topology:
            (folder / "topology.conf").write_text(topology)
            self._more_settings += "TopologyPlugin=topology/tree\nSelectType=select/cons_tres\n"
        self._sandbox = Sandbox(folder)
        self.settings = folder / "slurm.conf"
        self.programs = folder / "bin"

    def __enter__(self) -> "Slurm":
        unpacked = cached("slurm", PACKAGES, _unpack)
        nodes = [
            f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={7000 + number}"
            for number, name in enumerate(self._nodes)
        ]
        self.settings.write_text("\n".join(nodes) + SETTINGS.format(folder=self._folder) + self._more_settings)
        self._sandbox.start()
        try:
            # Slurm looks for slurmstepd and its libraries at fixed paths.
            self._sandbox.run("mount", "-t", "overlay", "-o", f"lowerdir={unpacked}/usr:/usr", "slurm", "/usr")
            self._sandbox.run("mount", "-t", "tmpfs", "spool", "/mnt")  # the path of a job's socket must be short
            self._sandbox.run("ip", "link", "set", "lo", "up")
            # getaddrinfo's AI_ADDRCONFIG finds nothing while 127.0.0.1 is the only address.
            self._sandbox.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
            self._write_programs()
            self._start("slurmctld")
            for name in self._running:
                self._start("slurmd", "-N", name)
            for name in self._running:
                self.await_state(name, "IDLE")
        except BaseException:
            self._sandbox.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._sandbox.stop()

    def command(self, *words: str) -> list[str]:
        return self._sandbox.command("env", f"SLURM_CONF={self.settings}", *words)

    def run(self, *words: str) -> str:
        return run(*self.command(*words))

    def update(self, node: str, state: str, reason: str = "") -> None:
        self.run("scontrol", "update", f"NodeName={node}", f"State={state}", *([f"Reason={reason}"] if reason else []))

    def show(self, node: str) -> tuple[str, str]:
        """The state, and the reason without its author and time."""
        shown = self.run("scontrol", "show", "node", node)
        reasons = re.findall(r"^ *Reason=(.*) \[", shown, re.M)
        return re.findall(r"^ *State=(\S+)", shown, re.M)[0], "".join(reasons)

    def log(self) -> str:
        return (self._folder / "slurmctld.log").read_text()

    def await_state(self, node: str, state: str) -> None:
        self._wait(lambda: self.show(node)[0] == state, f"{node} is not {state}")

    def start_job(self, node: str) -> str:
        """Gives the number of a job that runs until it is cancelled."""
        options = ["--parsable", f"--nodelist={node}", "--chdir=/", "--output=/dev/null", "--wrap=sleep infinity"]
        job = self.run("sbatch", *options).strip()
        self.await_state(node, "ALLOCATED")
        return job

    def power_off(self, node: str) -> None:
        self._sandbox.run("kill", "-KILL", (self._folder / f"{node}.pid").read_text().strip())

    def boot(self, node: str) -> None:
        """Starts the slurmd of a node that has been up for two seconds.

        Slurm works out the boot's time anew at each registration, give or take a second. It must fall after the node's
        last answer and before a resume. With `slurmd -b`, a quick resume would be taken for a second reboot.
        """
        time.sleep(5)
        offset = 2 - int(time.clock_gettime(time.CLOCK_BOOTTIME))
        self._start("unshare", "--time", f"--boottime={offset}", "--fork", "slurmd", "-N", node)

    def _start(self, *words: str) -> None:
        quiet = subprocess.DEVNULL
        subprocess.run(self.command(*words), stdin=quiet, stdout=quiet, stderr=quiet, check=True, timeout=60)

    def _write_programs(self) -> None:
        self.programs.mkdir()
        for name in ("scontrol", "sinfo", "squeue"):
            program = self.programs / name
            program.write_text(f'#!/bin/sh\nexec {shlex.join(self.command(f"/usr/bin/{name}"))} "$@"\n')
            program.chmod(0o755)

    def _wait(self, condition: Callable[[], bool], otherwise: str) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            if time.monotonic() > deadline:
                raise LabError(f"{otherwise}. Slurm's logs are in {self._folder}.")
            time.sleep(0.1)
