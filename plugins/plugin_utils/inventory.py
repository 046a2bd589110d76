"""What the planner needs to know of Ansible's inventory and variables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import yaml
from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.plugins.loader import lookup_loader

from .binaries import COLLECTION

Variables = Mapping[str, Any]

MANAGER_GROUPS = ("ib_host_manager", "ib_subnet_managers")


def _default_hosts(variables: Variables) -> list[str]:
    groups = variables["groups"]
    if "infiniband" not in groups:
        return list(groups["all"])
    return list(dict.fromkeys(host for name in ("infiniband", *MANAGER_GROUPS) for host in groups.get(name, [])))


def cluster_hosts(templar: Any, variables: Variables) -> list[str]:
    """Whatever --limit is."""
    if "infiniband_hosts" in variables:
        patterns = [templar.template(variables["infiniband_hosts"])]
    else:
        patterns = values_among(variables.get("hostvars", {}).values(), "infiniband_hosts")
    if not patterns:
        return _default_hosts(variables)
    if len(patterns) > 1:
        raise AnsibleError(f"infiniband_hosts is both {patterns[0]} and {patterns[1]}. Set it once, for the group all.")
    if not patterns[0]:
        raise AnsibleError("infiniband_hosts is empty. Name the cluster's hosts or groups, or leave it out.")
    lookup = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=templar._loader, templar=templar)
    return list(lookup.run(patterns[0], variables))


def values_among(hosts: Iterable[Variables], name: str) -> list[Any]:
    """The different values that the hosts have for a variable."""
    return list({str(value): value for value in (host[name] for host in hosts if name in host)}.values())


def declarations() -> dict[str, Any]:
    """The options in the roles' argument specifications, by role and entry point."""
    specs = {}
    for path in COLLECTION.glob("roles/*/meta/argument_specs.yml"):
        points = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))["argument_specs"]
        specs[path.parents[1].name] = {name: point.get("options", {}) for name, point in points.items()}
    return specs


def read_variables(templar: Any, variables: Variables, names: Iterable[str]) -> dict[str, Any]:
    """Gives the `values` of those that are set, and why others are `undefined` or `broken`."""
    found: dict[str, dict[str, Any]] = {"values": {}, "undefined": {}, "broken": {}}
    omit = variables.get("omit", found)
    for name in names:
        try:
            if name in variables:
                found["values"].update(_without(omit, {name: templar.template(variables[name])}))
        except AnsibleUndefinedVariable as error:
            found["undefined"][name] = str(error)
        except Exception as error:  # a template can raise anything
            if type(error).__name__ != "AnsibleValueOmittedError":  # from ansible-core 2.19 on
                found["broken"][name] = str(error)
    return found


def _without(omit: Any, value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without(omit, item) for key, item in value.items() if item != omit}
    return [_without(omit, item) for item in value] if isinstance(value, list) else value
