"""The command line behind scripts/lab."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from lab import firmware_image
from lab.cluster import Cluster, build
from lab.fabric import End
from lab.host import Host
from lab.kernel import command as kernel_command
from lab.kernel import disk
from lab.paths import CLUSTERS
from lab.process import LabError
from lab.spec import IMAGES, FabricSpec, HostSpec
from lab.subnet.control import ClusterFabric


def main(words: list[str]) -> int:
    if words[:1] == ["firmware-image"]:
        firmware_image.main(words[1:])
        return 0
    # What follows `kernel` is the guest's command line, options and all.
    in_guest = words[:1] == ["kernel"] and words[1:2] not in (["-h"], ["--help"])
    arguments = _parser().parse_args(words[:1] if in_guest else words)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a half-started cluster is removed
    try:
        if in_guest:
            return kernel_command.run(words[1:])
        arguments.action(arguments)
    except LabError as error:
        print(f"lab: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/lab", description="A simulated InfiniBand cluster: see lab/README.md."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("build", help="bring images and repositories up to date; `up` does so as needed")
    command.add_argument("images", nargs="*", metavar="IMAGE", help=f"{', '.join(IMAGES)} (default: all)")
    command.set_defaults(action=_build)

    command = commands.add_parser("up", help="start a cluster and print the path of its inventory")
    command.add_argument("name")
    command.add_argument("hosts", nargs="*", metavar="HOST[:IMAGE]")
    command.add_argument("--spec", type=Path, metavar="FILE", help="more hosts, as a JSON list of HostSpec fields")
    command.add_argument("--fabric", action="store_true", help="plug the hosts into a fat tree on ibsim")
    command.add_argument("--rails", action="store_true", help="the same, with a leaf for each rail of the first subnet")
    command.set_defaults(action=_up)

    command = commands.add_parser("fabric", help="inspect or damage a cluster's fabric")
    command.add_argument("name")
    _add_fabric_commands(command)

    command = commands.add_parser("switches", help="give switches MLNX-OS, and print the path of their certificates")
    command.add_argument("name")
    command.add_argument("switches", nargs="+", metavar="SWITCH")
    command.set_defaults(action=_switches)

    command = commands.add_parser("down", help="remove a cluster, in whatever state")
    command.add_argument("name")
    command.set_defaults(action=lambda arguments: Cluster(arguments.name).down())

    command = commands.add_parser("exec", help="run a command in a host, as root")
    command.add_argument("name")
    command.add_argument("host")
    command.add_argument("command", nargs=argparse.REMAINDER)
    command.set_defaults(action=_exec)

    command = commands.add_parser("reboot", help="reboot a host and wait for it")
    command.add_argument("name")
    command.add_argument("host")
    command.set_defaults(action=lambda arguments: _host(arguments).reboot())

    command = commands.add_parser("kernel", help="run a command as root in a throw-away guest that has ib0 and ib1")
    command.add_argument("command", nargs="*", metavar="COMMAND", help="default: a shell")
    command = commands.add_parser("build-kernel", help="bring the guest's kernel and disk up to date")
    command.set_defaults(action=lambda _arguments: disk.build())

    commands.add_parser("list", help="name the clusters").set_defaults(action=_list)
    commands.add_parser("firmware-image", help="write a synthetic firmware image")
    return parser


def _end(word: str) -> End:
    device, _, port = word.rpartition(":")
    if not device or not port.isdecimal():
        raise argparse.ArgumentTypeError(f"{word!r} is not a port such as leaf01:21")
    return device, int(port)


def _add_fabric_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, purpose: str, act: Callable[[ClusterFabric, argparse.Namespace], str | None], ends: int = 0
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=purpose)
        if ends:
            command.add_argument("ends", nargs=ends, type=_end, metavar="DEVICE:PORT")
        command.set_defaults(action=lambda given: print(act(Cluster(given.name).fabric, given) or "", end=""))
        return command

    add("cables", "print the intended cable list", lambda fabric, _: fabric.cable_list())
    add("pull", "pull a cable", lambda fabric, given: fabric.pull(*given.ends), 1)
    add("link", "plug a cable in", lambda fabric, given: fabric.link(*given.ends), 2)
    add("swap", "exchange two plugs", lambda fabric, given: fabric.swap(*given.ends), 2)

    command = add(
        "degrade",
        "make a link narrower or slower",
        lambda fabric, given: fabric.degrade(given.ends[0], given.lanes, given.speed),
        1,
    )
    command.add_argument("--lanes", type=int)
    command.add_argument("--speed")

    command = add(
        "set-counter",
        "set an error counter, such as SymbolErrorCounter",
        lambda fabric, given: fabric.set_counter(given.ends[0], given.counter, given.value),
        1,
    )
    command.add_argument("counter")
    command.add_argument("value", type=int)

    command = add(
        "start-manager",
        "run a subnet manager on a switch, and wait until it is master",
        lambda fabric, given: fabric.start_manager(given.switch, sm_priority=given.priority),
    )
    command.add_argument("switch")
    command.add_argument("--priority", type=int, default=0)

    command = add("stop-manager", "kill that manager", lambda fabric, given: fabric.stop_manager(given.switch))
    command.add_argument("switch")

    command = add("run", "run a tool such as sminfo", lambda fabric, given: fabric.run(*given.words, host=given.at))
    command.add_argument("--at", default="spine01", metavar="DEVICE", help="default: spine01")
    command.add_argument("words", nargs=argparse.REMAINDER)


def _build(arguments: argparse.Namespace) -> None:
    build([HostSpec("any", name).image for name in arguments.images or IMAGES])


def _up(arguments: argparse.Namespace) -> None:
    specs = [HostSpec(name, image or "debian") for name, _, image in (word.partition(":") for word in arguments.hosts)]
    if arguments.spec:
        try:
            described = json.loads(arguments.spec.read_text())
        except (OSError, ValueError) as error:
            raise LabError(f"Cannot read {arguments.spec}: {error}") from error
        specs += map(HostSpec.from_mapping, described)
    cluster = Cluster(arguments.name, specs, fabric=FabricSpec(rails=True) if arguments.rails else arguments.fabric)
    cluster.up()
    print(cluster.inventory)


def _switches(arguments: argparse.Namespace) -> None:
    switches = Cluster(arguments.name).switches
    switches.start(arguments.switches)
    print(switches.certificates)


def _exec(arguments: argparse.Namespace) -> None:
    command = _host(arguments).command(arguments.command or ["bash"])
    os.execvp(command[0], command)


def _list(_arguments: argparse.Namespace) -> None:
    for folder in sorted(CLUSTERS.glob("*")):
        print(folder.name)


def _host(arguments: argparse.Namespace) -> Host:
    hosts = Cluster(arguments.name).hosts
    if arguments.host not in hosts:
        raise LabError(f"The cluster {arguments.name} has no host {arguments.host}. It has: {', '.join(hosts)}.")
    return hosts[arguments.host]
