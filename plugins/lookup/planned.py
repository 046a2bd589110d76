from __future__ import annotations

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils import inventory, mailbox

DOCUMENTATION = r"""
name: planned
short_description: Tell a play or a task what the bring-up's planner has decided
description:
  - C(cluster) gives the hosts that a job is about, with the manager host first.
  - C(planner) gives the host that the planner's tasks count for, and C(manager) the host that they are delegated to.
  - C(hosts) and a step's name give the hosts that have work in that step, and C(serial) how many of them go together.
  - C(outside) gives the hosts outside the run that are to be read.
  - C(order) gives the names of the tasks that this host has to do, and C(loop) the numbers of the batches or
    timetables that its play goes through.
  - It serves the collection's own playbooks, and may change in any release.
author: The ibkit maintainers
options:
  _terms:
    description: One of those words, and perhaps a step's name.
    required: true
"""

EXAMPLES = r"""
- name: Configure the hosts
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'configure') }}"
"""

RETURN = r"""
_raw:
  description: The answer.
  type: list
  elements: raw
"""

NO_HOSTS = ["!all"]


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **options: Any) -> list[Any]:
        what, *step = terms
        if what == "order":
            return [list(mailbox.order_of(variables["inventory_hostname"]))]
        if what == "loop":
            return [mailbox.loop_of(variables["inventory_hostname"])]
        if what == "cluster":
            groups = variables["groups"]
            managers = [host for name in inventory.MANAGER_GROUPS for host in groups.get(name, [])][:1]
            hosts = inventory.cluster_hosts(self._templar, variables)
            return [sorted(hosts, key=lambda host: host not in managers) or NO_HOSTS]
        play = mailbox.next_play()
        if what == "outside":
            return [play["outside"]]
        found = None if step and step != [play.get("step")] else play.get(what)
        return [found or (0 if what == "serial" else NO_HOSTS)]
