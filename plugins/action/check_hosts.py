"""What the role infiniband checks once, for all hosts of the play."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.inventory import declarations
from ..plugin_utils.planner import run_planner

DEFAULT_PREFIX = "4d:69:6c:61:00"
HOSTS_SHOWN = 5


class ActionModule(ActionBase):
    _VALID_ARGS: frozenset[str] = frozenset()
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        hosts = {host: variables["hostvars"][host] for host in variables["ansible_play_hosts_all"]}
        answers = {
            "declarations": declarations(),
            "variable_names": {"names": sorted({name for host in (variables, *hosts.values()) for name in host})},
        }
        result = run_planner({"step": "spelling"}, lambda call: answers[call["label"]])
        return {**result, "warnings": _shared_guid_warnings(hosts)}


def _shared_guid_warnings(hosts: dict[str, Any]) -> list[str]:
    def first_guid(variables: Any) -> str:
        modules = variables.get("_infiniband_dry_run", {}).get("modules", {})
        return "".join(modules.get("ib_sriov", {}).get("guids", [])[:1])

    sharing = [host for host, variables in hosts.items() if first_guid(variables).startswith(DEFAULT_PREFIX)]
    if len(sharing) <= 1:
        return []
    names = ", ".join(sharing[:HOSTS_SHOWN]) + (" and others" if len(sharing) > HOSTS_SHOWN else "")
    return [
        f"{names} share the default infiniband_guid_prefix {DEFAULT_PREFIX}, so their VFs get the same GUIDs and clash "
        "on one fabric. Set infiniband_guid_scheme: unique, or give each host, or each group between which guests "
        "move, its own prefix."
    ]
