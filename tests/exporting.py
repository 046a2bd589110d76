"""Runs `ibkit export` on a Wiring, and reads what the exports write."""

import json
import re

import fabric_files
from commanding import ibkit


def saved(folder, wiring, name="found.json", counters=None, **changes):
    (folder / name).write_text(json.dumps(fabric_files.snapshot_of(wiring, counters) | changes))
    return folder / name


def export(source, form, *flags, status=0):
    return ibkit("export", "--source", source, "--format", form, *flags, status=status)


def expand(hosts):
    names = []
    for stem, ranges in re.findall(r"(?=[^,])([^,\[\]]*)(?:\[(.*?)\])?", hosts):
        for first, _, last in (part.partition("-") for part in ranges.split(",")):
            numbers = range(int(first), int(last or first) + 1) if first else []
            names += [f"{stem}{number:0{len(first)}}" for number in numbers] or [stem]
    return names


def switches(topology, key="Nodes"):
    """The children of each switch of a topology.conf that has nodes, or that has `Switches`."""
    return dict(re.findall(rf"^SwitchName=(\S+) {key}=(\S+)$", topology, re.M))


def series_in(metrics):
    """By series, without the labels that all have. None may be there twice, or have a timestamp."""
    lines = [line.rpartition(" ") for line in metrics.split("\n")[:-1] if not line.startswith("#")]
    assert all(series.endswith("}") for series, _, _ in lines)
    found = {re.sub(r'cluster="\w*",flow="\w*",?', "", series): float(value) for series, _, value in lines}
    assert len(found) == len(lines)
    return found


def drained(text):
    """The check that each host is listed for."""
    rows = [line.split("\t") for line in text.splitlines()]
    return {host: reason.partition(":")[0] for host, _, reason in rows}
