"""Compare what a host costs the controller in a small and in a large inventory."""

import argparse
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass

from bench.plays import ROLE, VARIABLES, Play, Runner
from bench.targets import Target, positive, progress, report, to_megabytes
from lab import Cluster, HostSpec, LabError

LAB_HOSTS = 2
MOST_GROWTH = 1.5


@dataclass(frozen=True)
class Usage:
    seconds: float
    kilobytes: float

    def per_host(self, start: "Usage", hosts: int) -> "Usage":
        return Usage((self.seconds - start.seconds) / (hosts - 1), (self.kilobytes - start.kilobytes) / (hosts - 1))


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/controller-scale", description=__doc__)
    parser.add_argument("--small", type=positive, default=100, help="inventory hosts (default: %(default)s)")
    parser.add_argument("--large", type=positive, default=1000, help="inventory hosts (default: %(default)s)")
    parser.add_argument("--forks", type=positive, default=5, help="default: %(default)s")
    parser.add_argument("--ansible-playbook", default="/usr/bin/ansible-playbook", help="default: %(default)s")
    arguments = parser.parse_args()
    if not 1 < arguments.small < arguments.large:
        parser.error("--small must be above 1, and below --large")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is removed
    try:
        small, large = _benchmark(arguments)
    except LabError as error:
        print(error, file=sys.stderr)
        return 1
    print("\n| Inventory hosts | Processor time a host, ms | Memory a host, KB |\n|---|---|---|")
    for hosts, usage in ((arguments.small, small), (arguments.large, large)):
        print(f"| {hosts} | {usage.seconds * 1e3:.0f} | {usage.kilobytes:.0f} |")
    growth = {"time": large.seconds / small.seconds, "memory": large.kilobytes / small.kilobytes}
    return report(
        [
            Target(f"{what} a host grows {factor:.2f} times (at most {MOST_GROWTH})", factor <= MOST_GROWTH)
            for what, factor in growth.items()
        ]
    )


def _benchmark(arguments: argparse.Namespace) -> tuple[Usage, Usage]:
    specs = [HostSpec(f"node{number:02}") for number in range(1, LAB_HOSTS + 1)]
    with Cluster(f"bench-{os.getpid()}", specs) as cluster:
        runner = Runner(cluster, arguments.ansible_playbook, arguments.forks)
        progress(f"Converging {LAB_HOSTS} hosts")
        runner.run(Play("ibkit.infiniband", ROLE, gather_facts=False))
        start, small, large = (_measure(cluster, runner, hosts) for hosts in (1, arguments.small, arguments.large))
    return small.per_host(start, arguments.small), large.per_host(start, arguments.large)


def _measure(cluster: Cluster, runner: Runner, hosts: int) -> Usage:
    progress(f"Measuring {hosts} inventory hosts")
    real = list(cluster.hosts)
    names = {f"alias{number:05}": {"ansible_host": real[number % len(real)]} for number in range(hosts)}
    inventory, playbook, log = (cluster.folder / name for name in ("aliases.json", "aliases-play.yml", "aliases.log"))
    inventory.write_text(json.dumps({"aliases": {"hosts": names}}))
    playbook.write_text(json.dumps([{"hosts": "aliases", "gather_facts": False, "vars": VARIABLES, "roles": [ROLE]}]))
    with log.open("w") as output:
        process = subprocess.Popen(
            [*runner.command, "--inventory", str(inventory), str(playbook)],
            env=runner.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        _, status, used = os.wait4(process.pid, 0)
    text = log.read_text()
    if status != 0 or text.count(" changed=0 ") != hosts:
        raise LabError(f"The run on {hosts} hosts failed, or changed something:\n{text[-4000:]}")
    return Usage(used.ru_utime + used.ru_stime, to_megabytes(used.ru_maxrss) * 1e3)


if __name__ == "__main__":
    sys.exit(main())
