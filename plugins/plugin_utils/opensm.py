"""What the role infiniband_opensm needs to know of the inventory: its hosts' ports, and who is in which partition."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError

Groups = Mapping[str, Sequence[str]]
HostVars = Mapping[str, Any]

KEYWORDS = {"ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "ALL_VCAS", "SELF", "NONE"}


def as_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    if value is None:
        return []
    return list(value) if isinstance(value, Sequence) else [value]


def devices_of(variables: Mapping[str, Any]) -> list[Any]:
    return list(variables.get("ansible_facts", {}).get("infiniband", {}).get("devices", []))


def port_guids(variables: Mapping[str, Any], device: str | None = None) -> list[Any]:
    """Of the host's ports that are the cluster's, or of those of one device."""
    if "infiniband_opensm_port_guids" in variables:
        if device is not None:
            raise AnsibleFilterError(
                f"A partition names the device {device} of a host that has infiniband_opensm_port_guids, which do not "
                "tell their devices. Name that port by its GUID."
            )
        return as_list(variables["infiniband_opensm_port_guids"])
    return [
        port["guid"]
        for found in devices_of(variables)
        if device in (None, found["name"])
        for port in found["ports"]
        if port.get("cluster_port") and port["guid"]
    ]


class Member:
    """An item of a partition's `members`. Unless it names hosts, it is the module's to judge."""

    def __init__(self, given: Any, hostvars: HostVars, groups: Groups) -> None:
        self.given = given
        self.hosts: Sequence[str] | None = None
        self.fields = dict(given) if isinstance(given, Mapping) else {}
        if isinstance(given, str):
            name, _, membership = (part.strip() for part in given.partition("="))
            if name.upper() not in KEYWORDS and (name in hostvars or name in groups):
                self.fields = {"host" if name in hostvars else "group": name, "membership": membership or None}
        kind = next((key for key in ("host", "group") if key in self.fields), None)
        if kind is None:
            return
        name = self.fields[kind]
        if extra := set(self.fields) - {kind, "device", "membership"}:
            raise AnsibleFilterError(f"The member {name} has the key {min(extra)}. It may have device and membership.")
        if name not in (hostvars if kind == "host" else groups):
            raise AnsibleFilterError(f"A partition names the {kind} {name}, which is not in the inventory.")
        self.hosts = [name] if kind == "host" else groups[name]

    def resolved(self, hostvars: HostVars) -> list[Any]:
        if self.hosts is None:
            return [self.given]
        members = []
        device = self.fields.get("device")
        for host in sorted(self.hosts):
            guids = port_guids(hostvars[host], device)
            if not guids:
                raise AnsibleFilterError(
                    f"A partition names {host}, but no InfiniBand port of {device or 'it'} could be read there, and "
                    "leaving it out would cut it off. Bring the host up, or set its infiniband_opensm_port_guids."
                )
            members += [{"guid": guid, "membership": self.fields.get("membership")} for guid in guids]
        return members


def members_of(partition: Any, hostvars: HostVars, groups: Groups) -> list[Member]:
    given = partition.get("members") if isinstance(partition, Mapping) else None
    return [Member(member, hostvars, groups) for member in as_list(given)]
