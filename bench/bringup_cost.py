"""Measure what a host costs the controller in a converged bring-up: beside an older checkout, and at 1,000 hosts."""

import argparse
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from bench.plays import ansible_environment
from bench.simulated_hosts import SimulatedHosts, simulated_name
from bench.targets import Target, positive, progress, report, to_megabytes
from lab import Cluster, HostSpec, LabError
from lab.paths import CHECKOUT

FEW_HOSTS = 4
LEAST_GAIN, MOST_GROWTH = 4, 1.5
MOST_TASKS, MOST_SSH_CALLS = 20, 8
VARIABLES = {
    **yaml.safe_load((CHECKOUT / "examples/inventory.yml").read_text())["all"]["vars"],
    **yaml.safe_load((CHECKOUT / "lab/variables.yml").read_text()),
    "infiniband_throttle_reboot": 0,
}


@dataclass(frozen=True)
class Cost:
    """Of a whole run. The tasks and ssh calls are those of its last host, which manages nothing."""

    hosts: int
    seconds: float
    megabytes: float
    tasks: int
    ssh_calls: int

    def per_added_host(self, smaller: "Cost") -> float:
        return (self.seconds - smaller.seconds) / (self.hosts - smaller.hosts)


class Bringup:
    """Runs one checkout's bring-up. The first hosts of a run are its subnet managers."""

    def __init__(self, cluster: Cluster, checkout: Path, arguments: argparse.Namespace, *, fabric: bool) -> None:
        self._folder, self._fabric = cluster.folder, fabric
        self._command = [arguments.ansible_playbook, "--forks", str(arguments.forks), "ibkit.infiniband.bringup"]
        self._access = yaml.safe_load(cluster.inventory.read_text())["all"]["vars"]
        self.environment = ansible_environment(cluster.folder, checkout)

    def measure(self, hosts: Sequence[str], runs: int) -> Cost:
        """The cheapest of the runs: what else the machine does only ever adds time."""
        return min((self.run(hosts) for _ in range(runs)), key=lambda cost: cost.seconds)

    def run(self, hosts: Sequence[str], *, may_change: bool = False) -> Cost:
        log, calls = self._folder / "bringup.log", self._folder / "ssh-calls"
        calls.write_text("")
        with log.open("w") as output:
            process = subprocess.Popen(
                [*self._command, "--inventory", str(self._inventory(hosts))],
                env={**self._counting(hosts[-1], calls), **self.environment},
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
            try:
                _, status, used = os.wait4(process.pid, 0)
            except KeyboardInterrupt:
                process.terminate()
                raise
        text = log.read_text()
        recap = _recap(text)
        if status != 0 or not self._has_passed(hosts):
            raise LabError(f"The run on {len(hosts)} hosts did not pass:\n{text.partition('PLAY RECAP')[0][-4000:]}")
        if not may_change and (changed := [host for host, counts in recap.items() if counts["changed"]]):
            raise LabError(f"The run on {len(hosts)} hosts changed {', '.join(changed[:10])}.")
        tasks = recap[hosts[-1]]["ok"] + recap[hosts[-1]]["skipped"]
        megabytes = to_megabytes(used.ru_maxrss)
        return Cost(len(hosts), used.ru_utime + used.ru_stime, megabytes, tasks, len(calls.read_text()))

    def _has_passed(self, hosts: Sequence[str]) -> bool:
        found = json.loads((self._folder / "infiniband-report/report.json").read_text())
        measured = sum(port["status"] == "good" for port in found["ports"])
        return bool(found["verdict"] == "pass" and found["hosts"] == measured == len(hosts))

    def _inventory(self, hosts: Sequence[str]) -> Path:
        groups = {
            "infiniband": hosts,
            "ib_host_manager": hosts[:1],
            "ib_subnet_managers": hosts[:2] if self._fabric else [],
        }
        children = {group: {"hosts": dict.fromkeys(names)} for group, names in groups.items() if names}
        variables = {**VARIABLES, **self._access, "infiniband_scan_fabric": self._fabric}
        path = self._folder / "bringup.json"
        path.write_text(json.dumps({"all": {"children": children, "vars": variables}}))
        return path

    def _counting(self, host: str, calls: Path) -> Mapping[str, str]:
        for tool in (tools := ("ssh", "sftp", "scp")):
            count = f'case " $* " in *" {host} "* | *"[{host}]"*) echo >>{shlex.quote(str(calls))} ;; esac'
            (self._folder / tool).write_text(f'#!/bin/sh\n{count}\nexec {tool} "$@"\n')
            (self._folder / tool).chmod(0o755)
        return {f"ANSIBLE_{tool.upper()}_EXECUTABLE": str(self._folder / tool) for tool in tools}


def _recap(output: str) -> dict[str, dict[str, int]]:
    lines = re.findall(r"^(\S+) +: (ok=.*)", output.rpartition("PLAY RECAP")[2], re.M)
    return {host: {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", counts)} for host, counts in lines}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/bringup-cost", description=__doc__)
    parser.add_argument("--old", type=Path, metavar="PATH", help="a checkout of 32fbae3, which is built if it is not")
    parser.add_argument("--only", choices=["lab", "simulated"], help="default: both")
    parser.add_argument("--hosts", type=positive, default=16, help="lab hosts (default: %(default)s)")
    parser.add_argument("--runs", type=positive, default=2, help="of each size in the lab (default: %(default)s)")
    parser.add_argument("--small", type=positive, default=100, help="simulated hosts (default: %(default)s)")
    parser.add_argument("--large", type=positive, default=1000, help="simulated hosts (default: %(default)s)")
    parser.add_argument("--forks", type=positive, default=5, help="default: %(default)s")
    parser.add_argument("--ansible-playbook", default="/usr/bin/ansible-playbook", help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.only != "simulated" and not (arguments.old and (arguments.old / "scripts/build").exists()):
        parser.error("--old must name a checkout of this collection")
    if arguments.hosts <= FEW_HOSTS or not FEW_HOSTS < arguments.small < arguments.large:
        parser.error(f"--hosts and --small must be above {FEW_HOSTS}, and --small below --large")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is removed
    try:
        targets = [] if arguments.only == "simulated" else _in_the_lab(arguments)
        targets += [] if arguments.only == "lab" else _simulated(arguments)
    except LabError as error:
        print(error, file=sys.stderr)
        return 1
    return report(targets)


def _in_the_lab(arguments: argparse.Namespace) -> list[Target]:
    if subprocess.call([arguments.old / "scripts/build"], stdout=sys.stderr) != 0:
        raise LabError(f"{arguments.old} does not build.")
    hosts = [f"node{number:02}" for number in range(1, arguments.hosts + 1)]
    few = hosts[: FEW_HOSTS // 2] + hosts[-FEW_HOSTS // 2 :]  # on both leaves, so that they have the same rounds
    costs = {}
    with Cluster(f"bench-{os.getpid()}", [HostSpec(name) for name in hosts], fabric=True) as cluster:
        for title, checkout in (("Old", arguments.old.resolve()), ("This", CHECKOUT)):
            bringup = Bringup(cluster, checkout, arguments, fabric=True)
            progress(f"Converging {len(hosts)} hosts with {checkout}")
            bringup.run(hosts, may_change=True)
            progress(f"Measuring {len(hosts)} and {len(few)} hosts")
            costs[title] = bringup.measure(hosts, arguments.runs), bringup.measure(few, arguments.runs)
    print(f"\n| Checkout | {len(few)} hosts, s | {len(hosts)} hosts, s | Each added host, ms | Tasks | ssh calls |")
    print("|---|---|---|---|---|---|")
    for title, (large, small) in costs.items():
        times = f"{small.seconds:.1f} | {large.seconds:.1f} | {large.per_added_host(small) * 1e3:.0f}"
        print(f"| {title} | {times} | {large.tasks} | {large.ssh_calls} |", flush=True)
    old, new = (large.per_added_host(small) for large, small in costs.values())
    ours = costs["This"][0]
    return [
        Target(f"an added host costs {old / new:.1f} times less (at least {LEAST_GAIN})", old / new >= LEAST_GAIN),
        Target(f"a host that manages nothing has {ours.tasks} tasks (at most {MOST_TASKS})", ours.tasks <= MOST_TASKS),
        Target(f"it gets {ours.ssh_calls} ssh calls (at most {MOST_SSH_CALLS})", ours.ssh_calls <= MOST_SSH_CALLS),
    ]


def _simulated(arguments: argparse.Namespace) -> list[Target]:
    real = manager, model = "node01", "node02"
    costs = []
    with Cluster(f"bench-{os.getpid()}", [HostSpec(name) for name in real]) as cluster:
        bringup = Bringup(cluster, CHECKOUT, arguments, fabric=False)
        progress(f"Converging {len(real)} hosts, and recording one")
        bringup.run(real, may_change=True)
        host = cluster.hosts[model]
        addresses = [host.address, *(address.partition("/")[0] for address in host.addresses("ib0"))]
        with SimulatedHosts(manager, model, addresses) as simulated:
            bringup.environment |= simulated.environment
            try:
                bringup.run(real)
                for count in (FEW_HOSTS, arguments.small, arguments.large):
                    progress(f"Measuring {count} simulated hosts")
                    simulated.replay()
                    costs.append(bringup.run([manager, *map(simulated_name, range(1, count))]))
            finally:
                if simulated.errors:
                    raise LabError(f"The simulated hosts could not answer: {simulated.errors[0]}")
    start, small, large = costs
    print("\n| Simulated hosts | Processor time, s | Each added host, ms | Tasks | Largest process, MB |")
    print("|---|---|---|---|---|")
    for cost in (small, large):
        times = f"{cost.seconds:.1f} | {cost.per_added_host(start) * 1e3:.0f}"
        print(f"| {cost.hosts} | {times} | {cost.tasks} | {cost.megabytes:.0f} |")
    growth = large.per_added_host(start) / small.per_added_host(start)
    text = f"a host costs {growth:.2f} times as much at {large.hosts} as at {small.hosts} (at most {MOST_GROWTH})"
    return [Target(text, growth <= MOST_GROWTH)]


if __name__ == "__main__":
    sys.exit(main())
