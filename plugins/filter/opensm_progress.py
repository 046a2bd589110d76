from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

DOCUMENTATION = r"""
name: opensm_progress
short_description: Tell from the subnet managers' results so far who goes next, or why nobody may
description: It serves the role C(infiniband_opensm).
options:
  _input:
    description: The subnet managers' names.
    type: list
    elements: str
    required: true
  hostvars:
    description: Ansible's C(hostvars).
    type: dict
    required: true
"""

Result = dict[str, Any]

STEPS = ("preview", "install", "second_preview", "early", "late", "final")
CHANGING_STEPS = ("install", "early", "late", "final")
KEPT = ("instances", "left_alone", "version", "layout", "faults", "partitions_checksum", "unknown")


def _steps_taken(variables: Mapping[str, Any]) -> dict[str, Result]:
    results = {step: variables.get(f"_infiniband_opensm_{step}") for step in STEPS}
    return {step: result for step, result in results.items() if result and not result.get("skipped")}


def _latest(steps: dict[str, Result]) -> Result:
    return list(steps.values())[-1]


def _is_lost(result: Result) -> bool:
    return bool(result.get("unreachable") or result.get("connection_lost"))


def _states(result: Result) -> set[str | None]:
    return {instance["state"] for instance in result.get("instances", [])}


def _objection(taken: dict[str, dict[str, Result]]) -> str:
    for host, steps in taken.items():
        latest = _latest(steps)
        if latest.get("failed") or _is_lost(latest):
            return f"The subnet manager {host} has failed, so the others are left as they are: {latest.get('msg')}"
        if "early" in steps and latest.get("faults") and not _states(latest) <= {"master", "standby"}:
            return (
                f"The subnet manager {host} is not at work, so the others are left as they are: {latest['faults'][0]}"
            )
    by_checksum = {_latest(steps).get("partitions_checksum"): host for host, steps in taken.items()}
    differing = [host for checksum, host in by_checksum.items() if checksum]
    if len(differing) > 1:
        return (
            f"{' and '.join(differing)} would have different partitions, so a failover would change the fabric. Set "
            "infiniband_opensm_partitions or infiniband_opensm_partitions_file, the same for all of ib_subnet_managers."
        )
    return ""


def _order(latest: dict[str, Result]) -> dict[str, list[str]]:
    """The master goes last. Where there is none, the primary goes first, which spares a handover."""
    instances = {host: result.get("instances", []) for host, result in latest.items()}
    if any(instance["master"] for each in instances.values() for instance in each):
        early = [host for host, result in latest.items() if "master" not in _states(result)]
    else:
        early = sorted(latest, key=lambda host: -max((each["priority"] for each in instances[host]), default=0))[:1]
    due = [host for host, result in latest.items() if result.get("changes") or result.get("unknown")]
    return {"early": [host for host in due if host in early], "late": [host for host in due if host not in early]}


def _fabrics(latest: dict[str, Result]) -> list[list[Result]]:
    """The instances by fabric, in the managers' order. Each knows which of the others' ports it reaches."""
    fabrics: list[list[Result]] = []
    for host, result in latest.items():
        for instance in result.get("instances", []):
            if instance["peer_ports"] is None:
                continue
            fabric = next((each for each in fabrics if any(_meet(instance, other) for other in each)), None)
            if fabric is None:
                fabrics.append(fabric := [])
            fabric.append({**instance, "host": host})
    return fabrics


def _meet(one: Result, other: Result) -> bool:
    return bool({one["guid"], *one["peer_ports"]} & {other["guid"], *other["peer_ports"]})


def _settled(fabric: list[Result]) -> list[Result]:
    """With the master first."""
    return sorted((each for each in fabric if each["prefix_is_settled"]), key=lambda each: each["state"] != "master")


def _prefixes(fabrics: list[list[Result]]) -> dict[str, str]:
    """By port. A fabric keeps the prefix that it has, and a new one gets the first that no other has."""
    taken = {int(each["subnet_prefix"], 16) for fabric in fabrics for each in _settled(fabric)}
    agreed = {}
    for fabric in fabrics:
        prefix = int((_settled(fabric) or fabric)[0]["subnet_prefix"], 16)
        while not _settled(fabric) and prefix in taken:
            prefix += 1
        taken.add(prefix)
        agreed.update({each["guid"]: f"{prefix:#018x}" for each in fabric})
    return agreed


def _warning(absent: list[str], fabrics: list[list[Result]]) -> str:
    sentences = []
    if absent:
        sentences.append(
            f"Not set up, and so perhaps left with other partitions: the subnet manager {', '.join(absent)}."
        )
    for settled in map(_settled, fabrics):
        if len({each["subnet_prefix"] for each in settled}) > 1:
            listed = ", ".join(f"{each['host']} {each['device']} has {each['subnet_prefix']}" for each in settled)
            sentences.append(
                f"A failover would change a fabric's subnet prefix: {listed}. Give these managers the same "
                "subnet_prefix, and the fabrics in the same order in infiniband_opensm_guid."
            )
    return " ".join(sentences)


def _peers(peers: list[Any], latest: dict[str, Result]) -> list[Any]:
    """Without the ports that their hosts leave alone: a manager on one of those, such as UFM's, is not the site's."""
    unserved = {int(port["guid"], 16) for result in latest.values() for port in result.get("left_alone", [])}
    return [
        guid for guid in peers if (int(guid.replace(":", ""), 16) if isinstance(guid, str) else guid) not in unserved
    ]


def _summary(steps: dict[str, Result]) -> Result:
    changes = [change for step in CHANGING_STEPS for change in steps.get(step, {}).get("changes", [])]
    latest = _latest(steps)
    kept = {key: latest[key] for key in KEPT if key in latest}
    return {**kept, "changed": bool(changes), "changes": changes, "warnings": list(latest.get("warnings", []))}


def opensm_progress(managers: list[str], hostvars: Mapping[str, Any]) -> Result:
    every = {host: _steps_taken(hostvars[host]) for host in managers}
    # One that is down from the start must not keep the others from being set up.
    taken = {host: steps for host, steps in every.items() if steps and not _is_lost(steps["preview"])}
    latest = {host: _latest(steps) for host, steps in taken.items()}
    fabrics = _fabrics(latest)
    results = {host: _summary(steps) for host, steps in taken.items()}
    return {
        "objection": _objection(taken),
        "order": _order(latest),
        "prefixes": _prefixes(fabrics),
        "peers": {
            host: _peers(hostvars[host]["_infiniband_opensm_site"]["peers"], latest)
            for host, result in latest.items()
            if not result.get("failed")
        },
        "results": results,
        "changed": any(result["changed"] for result in results.values()),
        "warning": _warning([host for host in managers if host not in taken], fabrics),
    }


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"opensm_progress": opensm_progress}
