"""Opens a connection to another host than the task's. Ansible fixes `delegate_to` before a task starts, but only a
scan tells which host the planner needs next."""

from __future__ import annotations

import copy
from typing import Any

from ansible import constants
from ansible.executor.task_executor import TaskExecutor
from ansible.playbook.play_context import PlayContext


def connect(action: Any, host: str, variables: dict[str, Any]) -> tuple[Any, Any]:
    """Gives the connection and the play context that a task of this host's own would have."""
    task = copy.copy(action._task)
    present = variables["ansible_delegated_vars"][task.delegate_to] if task.delegate_to else variables
    task.delegate_to = None
    # Those that were typed in hold for every host, but not those in the present host's variables.
    passwords = {
        key: getattr(action._play_context, name)
        for key, name in (("conn_pass", "password"), ("become_pass", "become_pass"))
        if not any(alias in present for alias in (*constants.MAGIC_VARIABLE_MAPPING[name], "ansible_sudo_pass"))
    }
    own = variables["hostvars"][host]
    context = PlayContext(passwords=passwords, connection_lockfd=action._play_context.connection_lockfd)
    context = context.set_task_and_variable_override(task=task, variables=own, templar=action._templar)
    context.remote_addr = context.remote_addr or host

    # Its constructor differs between the releases of ansible-core, and these two methods do not.
    executor = TaskExecutor.__new__(TaskExecutor)
    executor._task, executor._play_context = task, context
    executor._shared_loader_obj, executor._new_stdin = action._shared_loader_obj, None
    executor._connection = executor._get_connection(
        own, action._templar, own.get("ansible_connection") or task.connection
    )
    executor._set_connection_options(own, action._templar)
    return executor._connection, context
