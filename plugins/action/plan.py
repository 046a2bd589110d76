"""Has the planner take one step of a job, and makes the calls that it asks for, here and on hosts."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..plugin_utils import cabling_plan, inventory, processes
from ..plugin_utils.connections import connect
from ..plugin_utils.exclusions import refuse_nvidias_exclusions
from ..plugin_utils.planner import run_here, run_planner
from ..plugin_utils.survey import refuse_misread_versions
from ..plugin_utils.transfers import download, relay, upload
from .binary import Result, as_failure
from .progress import ActionModule as WithProgress

WRITE_NO_FIRMWARE = (
    "clusterkit",
    "configure",
    "discover",
    "health",
    "host_checks",
    "report",
    "subnet_managers",
    "verify",
)


class ActionModule(WithProgress):
    _VALID_ARGS = frozenset({"step", "playbook", "batch"})
    _connection: Any
    _play_context: Any

    def _work(self, variables: Result) -> Result:
        self._variables, self._check_mode, self._diff = variables, self._task.check_mode, self._task.diff
        self._diffs: list[Any] = []
        self._lost = sorted(set(variables["ansible_play_hosts_all"]) - set(variables["ansible_play_hosts"]))
        self._own_host = self._task.delegate_to or variables["inventory_hostname"]
        self._connections = {self._own_host: (self._connection, self._play_context)}
        try:
            result = run_planner({**self._task.args, "lost": self._lost}, self._make_call)
        finally:
            self._turn_to(self._own_host)
            for connection, _ in list(self._connections.values())[1:]:
                connection.close()
        self._task.check_mode, self._task.diff = self._check_mode, self._diff
        if lines := result.pop("summary", None):
            Display().display("\n".join(lines))
        return {**result, "diff": self._diffs} if self._diffs else result

    def _turn_to(self, host: str) -> ActionModule:
        if host not in self._connections:
            self._turn_to(self._own_host)
            self._connections[host] = connect(self, host, self._variables)
        self._connection, self._play_context = self._connections[host]
        self._shown_host = host
        return self

    def _make_call(self, call: Result) -> Result:
        module, options = call["label"].split()[0], call["options"]
        self._task.check_mode = self._check_mode or call["dry"]
        self._task.diff = self._diff and not call["dry"]
        try:
            self._turn_to(call["host"] or self._own_host)
            if own := getattr(self, f"_call_{module}", None):
                return dict(own(**options))
            if call["host"] is None:
                options = {**options, "_ansible_check_mode": self._task.check_mode}
                return cabling_plan.read_here(options) if module == "ib_fabric" else run_here(module, options)
            self._task.args = options
            result = self._deliver(module, self._variables)
        except AnsibleError as error:
            return as_failure(error)
        self._diffs += result.pop("diff", [])
        return result

    def _call_convert_plan(self, plan: str) -> Result:
        return {"path": cabling_plan.readable(plan)}

    def _call_upload(self, files: dict[str, str], **options: Any) -> Result:
        if cabling_plan.VARIABLE in files:
            files[cabling_plan.VARIABLE] = cabling_plan.readable(files[cabling_plan.VARIABLE])
        # A plan's other columns may hold passwords.
        return upload(self, files, private=[cabling_plan.VARIABLE], **options)

    def _call_download(self, **options: Any) -> Result:
        return download(self, **options)

    def _call_relay(self, source: str, files: list[str], dest: str, optional: bool = False) -> Result:
        host = self._shown_host
        return relay(lambda: self._turn_to(source), lambda: self._turn_to(host), files, dest, optional)

    def _call_is_running(self, process: str) -> Result:
        return {"running": processes.is_running(process)}

    def _call_declarations(self) -> Result:
        return inventory.declarations()

    def _call_variables(self, names: Sequence[str] = (), host: str = "", prefix: str = "") -> Result:
        variables = self._variables["hostvars"][host] if host else self._variables
        names = [name for name in variables if name.startswith(prefix)] if prefix else names
        return inventory.read_variables(self._templar, variables, names)

    def _call_variable_names(self, hosts: list[str]) -> Result:
        """Also the values of infiniband_maintenance, which must hold whichever host's variable it is."""
        refuse_misread_versions(self._variables)
        each = {host: self._variables["hostvars"][host] for host in self._variables["groups"]["all"]}
        if self._task.args.get("playbook") not in WRITE_NO_FIRMWARE:
            refuse_nvidias_exclusions(self._templar, self._variables, each)
        in_cluster = [self._variables, *(each[host] for host in hosts if host in each)]
        return {
            "names": sorted({name for host in in_cluster for name in host if "_" in name}),
            "maintenance": inventory.values_among(each.values(), "infiniband_maintenance"),
        }

    def _call_inventory(self) -> Result:
        variables = self._variables
        return {
            "cluster": inventory.cluster_hosts(self._templar, variables),
            "in_play": variables["ansible_play_hosts_all"],
            "lost": self._lost,
            "groups": variables["groups"],
            "check_mode": self._check_mode,
            "working_folder": os.getcwd(),
            "process": processes.name_of_playbook(),
            "tags": {
                "own": self._task.tags,
                "wanted": list(variables["ansible_run_tags"]),
                "unwanted": list(variables["ansible_skip_tags"]),
            },
        }
