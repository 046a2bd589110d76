---
DOCUMENTATION:
  module: visit
  short_description: Run the modules that the bring-up's planner has ordered for a host, in one ssh call
  description:
    - The planner gets their results, or the failure. The task is skipped if the host has no such order.
  author: The ibkit maintainers
  options:
    task:
      description: Which task of the order to do.
      type: str
      required: true
    host:
      description: Whose order it is, if the task is delegated to that host.
      type: str
  extends_documentation_fragment: ibkit.infiniband.common.action

EXAMPLES: |
  - name: Check the host
    ibkit.infiniband.visit:
      task: check
