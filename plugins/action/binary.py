"""Runs each compiled module: in one ssh call from the host's cache, or else in Ansible's stock way."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import module_loader
from ansible.vars.clean import remove_internal_keys

from ..plugin_utils.binaries import (
    MARK,
    Binary,
    find_binaries,
    for_cpu,
    run_command,
    run_folder,
    store_command,
    why_it_cannot_start,
)

Result = dict[str, Any]

CANNOT_EXECUTE = "126"


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: Result | None = None) -> Result:
        self._supports_check_mode = True
        self._supports_async = True
        variables = task_vars or {}
        super().run(tmp, variables)

        try:
            return self._work(variables)
        except AnsibleConnectionFailure as error:
            # A play cannot rescue an unreachable host, and once it has lost them all, no later play runs.
            if not variables.get("infiniband_stage_rescue_unreachable"):
                raise
            return {"failed": True, "connection_lost": True, "msg": str(error)}

    def _work(self, variables: Result) -> Result:
        return self._deliver(self._task.action.rpartition(".")[2], variables)

    def _deliver(self, module: str, variables: Result) -> Result:
        binaries = find_binaries(module)
        result = self._run_cached(module, binaries) if self._can_send_input() else None
        return result or self._run_stock(module, binaries, variables)

    def _can_send_input(self) -> bool:
        become = self._connection.become
        needs_terminal = become is not None and (
            become.require_tty
            or become.name == "su"
            # To type a password, the local connection takes a terminal, and then drops the input.
            or (self._connection.transport == "local" and become.get_option("become_pass"))
        )
        return bool(self._connection.has_pipelining) and not needs_terminal and not self._task.async_val

    def _run_cached(self, module: str, binaries: dict[str, Binary]) -> Result | None:
        """None if the module did not start."""
        arguments = {**self._task.args, "_ansible_check_mode": self._task.check_mode, "_ansible_diff": self._task.diff}
        text = as_input(arguments)
        command = run_command(module, binaries, self._compute_environment_string())

        def attempt() -> tuple[Result, str, list[str]]:
            reply = self._low_level_execute_command(command, in_data=text)
            output, mark, outcome = reply["stdout"].rpartition(MARK)
            return reply, output, outcome.split()[:2] if mark else []

        reply, output, outcome = attempt()
        if outcome[:1] == ["missing"]:
            binary = for_cpu(module, binaries, outcome[-1])
            self._low_level_execute_command(store_command(module, binary), in_data=binary.content)
            reply, output, outcome = attempt()
        if outcome[:1] != ["ran"] or outcome[-1] == CANNOT_EXECUTE:
            return None
        return parse_result(module, output, outcome[-1], reply["stderr"])

    def _run_stock(self, module: str, binaries: dict[str, Binary], variables: Result) -> Result:
        reply = self._low_level_execute_command("uname -m", sudoable=False)
        binary = for_cpu(module, binaries, (reply["stdout"].split() or ["unknown"])[-1])
        detached = bool(self._task.async_val) and not self._connection.has_native_async
        result: Result = self._execute_module(_offer_to_ansible(binary), task_vars=variables, wrap_async=detached)
        if not detached:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        # On a terminal, the loader's errors are in the output.
        cause = why_it_cannot_start(module, f"{result.get('module_stdout')} {result.get('module_stderr')}")
        return {"failed": True, "msg": cause} if cause else result


def as_input(arguments: Result) -> bytes:
    """One line. str() decrypts a vaulted value, and bytes that were not UTF-8 become question marks."""
    return json.dumps(arguments, default=str, ensure_ascii=False).encode(errors="replace") + b"\n"


def _offer_to_ansible(binary: Binary) -> str:
    """The name holds the CPU: Ansible remembers where a name led, and a task that loops may meet both CPUs."""
    name = f"{binary.path.name}_{binary.cpu}"
    link = run_folder() / name / name
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(binary.path)
    module_loader.add_directory(str(link.parent))
    return f"ansible.legacy.{name}"


def parse_result(module: str, output: str, status: str, errors: str) -> Result:
    # A login script may have printed something first.
    last_line = output.strip().rpartition("\n")[2]
    try:
        result = dict(json.loads(last_line[last_line.index("{") :]))
    except ValueError:
        killed = f"{module} ended with status {status} and no result. It may have been killed; run the task again."
        message = why_it_cannot_start(module, errors) or killed
        return {"failed": True, "msg": message, "module_stderr": errors}
    remove_internal_keys(result)  # with add_host, one host could set how the controller reaches the others
    return result
