"""Ansible's reboot for hosts without Python. Once a host has not come back, it reboots no other in that run."""

from __future__ import annotations

import fcntl
import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action.reboot import ActionModule as StockReboot

from .binary import ActionModule as Binary


@contextmanager
def one_of(places: int) -> Iterator[None]:
    """Holds the task's throttle under the strategy free too, where each host includes its own copy of the task."""
    for place in itertools.cycle(range(places)):
        with (Path(constants.DEFAULT_LOCAL_TMP) / f"ibkit-reboot-{place}").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.5 if place == places - 1 else 0)
                continue
            yield
            return
    yield


class ActionModule(StockReboot):
    """With `failure`, it does not reboot, but fails with that message for a host that its `work` has left broken."""

    # The stock versions of these two run Python modules on the host.
    def get_distribution(self, task_vars: dict[str, Any]) -> dict[str, str]:
        return {"name": "linux", "version": "", "family": "linux"}

    def get_shutdown_command(self, task_vars: dict[str, Any], distribution: dict[str, str]) -> str:
        return 'PATH="$PATH:/usr/sbin:/sbin" shutdown'

    def get_shutdown_command_args(self, distribution: dict[str, str]) -> str:
        return "-r now"

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        with one_of(self._task.throttle or 0):
            return self._reboot(tmp, task_vars)

    def _objection(self, variables: dict[str, Any]) -> str:
        """Reads the host afresh, since a job may have started while the host waited for its turn."""
        own, self._task.args = self._task.args, {"exclude": ["*"], "counters": False}
        reader = Binary(
            self._task, self._connection, self._play_context, self._loader, self._templar, self._shared_loader_obj
        )
        try:
            read = reader._deliver("ib_facts", variables)
        finally:
            self._task.args = own
        if read.get("failed"):
            return f"the host cannot be asked for its jobs: {read.get('msg')}"
        if jobs := read["ansible_facts"]["infiniband"]["rdma_jobs"]:
            return (
                f"jobs use RDMA on this host ({', '.join(jobs[:5])}). Set infiniband_drain_tasks, run again when the"
                " jobs have ended, or set infiniband_allow_undrained: true to reboot the host whatever runs on it."
            )
        return ""

    def _reboot(self, tmp: str | None, task_vars: dict[str, Any] | None) -> dict[str, Any]:
        # Hosts run in separate processes, which share this run's temporary folder.
        lost_host = Path(constants.DEFAULT_LOCAL_TMP) / "ibkit-lost-host"
        host = (task_vars or {})["inventory_hostname"]
        if "failure" in self._task.args:
            with suppress(FileExistsError), lost_host.open("x", encoding="utf-8") as note:
                note.write(f"the {self._task.args['work']} of {host} failed. Look at {host} first.")
            return {"failed": True, "msg": self._task.args["failure"]}
        if lost_host.exists():
            return {"failed": True, "msg": f"Not rebooted, because {lost_host.read_text(encoding='utf-8')}"}
        spares_jobs = boolean(self._task.args.pop("spare_jobs", False))
        result: dict[str, Any]
        try:
            if spares_jobs and (objection := self._objection(task_vars or {})):
                return {"failed": True, "msg": f"Not rebooted, because {objection}"}
            result = super().run(tmp, task_vars)
        except AnsibleConnectionFailure as error:
            result = {"failed": True, "connection_lost": True, "msg": str(error)}
        if result.get("failed") and result.get("rebooted"):
            lost_host.write_text(f"the reboot of {host} failed. Look at {host} first.", encoding="utf-8")
        return result
