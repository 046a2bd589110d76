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
from ansible.plugins.action.reboot import ActionModule as StockReboot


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
        result: dict[str, Any]
        try:
            result = super().run(tmp, task_vars)
        except AnsibleConnectionFailure as error:
            result = {"failed": True, "connection_lost": True, "msg": str(error)}
        if result.get("failed") and result.get("rebooted"):
            lost_host.write_text(f"the reboot of {host} failed. Look at {host} first.", encoding="utf-8")
        return result
