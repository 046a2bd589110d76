"""Leaves the results of a host's tasks, or their failure, for the planner."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils import mailbox


class ActionModule(ActionBase):
    _VALID_ARGS = frozenset({"task", "results", "failure"})
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        mailbox.reply((task_vars or {})["inventory_hostname"], self._task.args.get("task", ""), self._task.args)
        return {"changed": False}
