---
DOCUMENTATION:
  module: reboot
  short_description: Reboot a host that has no Python
  description:
    - Works as M(ansible.builtin.reboot) does. Once a host has not come back, it reboots no other in that run.
  author: The ibkit maintainers
  options:
    reboot_timeout:
      description: How many seconds the host may take to come back.
      type: int
      default: 600
    spare_jobs:
      description: Whether to fail instead if M(ibkit.infiniband.ib_facts) finds C(rdma_jobs) on the host.
      type: bool
      default: false
    failure:
      description: For a host that came back broken. Reboots nothing, but fails with this message and stops all reboots.
      type: str
    work:
      description: With I(failure), what has failed, such as C(reboot).
      type: str
  extends_documentation_fragment: ibkit.infiniband.common.action

EXAMPLES: |
  - name: Reboot, one host at a time
    ibkit.infiniband.reboot:
    throttle: 1
