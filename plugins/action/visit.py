"""Does one task of the planner's order for a host, in one ssh call, and leaves the reply for the planner."""

from __future__ import annotations

from ansible.errors import AnsibleError

from ..plugin_utils import mailbox
from ..plugin_utils.inventory import read_variables
from .binary import ActionModule as OneModule
from .binary import Result, as_failure
from .progress import showing


class ActionModule(OneModule):
    _VALID_ARGS = frozenset({"task", "host"})

    def _work(self, variables: Result) -> Result:
        own, task = variables["inventory_hostname"], self._task.args["task"]
        host = self._task.args.get("host", own)
        order = mailbox.order_of(host).get(task)
        if order is None:
            return {"skipped": True}
        try:
            calls = {call["label"]: self._options_of(call, variables) for call in order["calls"]}
            with showing(order.get("progress", ""), host):
                results = self._deliver_together(calls, variables)
        except AnsibleError as error:
            mailbox.reply(host, task, {"failure": as_failure(error)})
            return as_failure(error)

        facts = results.get("ib_facts", {}).get("ansible_facts", {}) if host == own else {}
        # A variable may refer to the facts that were just read.
        variables = {**variables, "ansible_facts": {**variables["ansible_facts"], **facts}}
        self._templar.available_variables = variables
        found = read_variables(self._templar, variables, order["variables"])
        mailbox.reply(host, task, {"results": results, "variables": found})

        outcome = {"changed": False, "warnings": [text for one in results.values() for text in one.get("warnings", [])]}
        if failures := [result["msg"] for result in results.values() if result.get("failed")]:
            return {**outcome, "failed": True, "msg": failures[0]}
        return {**outcome, "ansible_facts": facts} if facts else outcome

    def _options_of(self, call: Result, variables: Result) -> Result:
        """The planner knows the host's variables only after the first visit."""
        given = read_variables(self._templar, variables, call["from_variables"].values())["values"]
        return {**call["options"], **{option: given.get(name) for option, name in call["from_variables"].items()}}
