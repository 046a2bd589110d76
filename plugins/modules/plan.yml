---
DOCUMENTATION:
  module: plan
  short_description: Have the bring-up's planner take one step
  description:
    - Runs M(ibkit.infiniband.ib_planner) on the controller, and the modules that it asks for, there or on the host that
      the task is delegated to. It prints the result's C(summary) as plain lines.
  author: The ibkit maintainers
  options:
    step:
      description: As for M(ibkit.infiniband.ib_planner).
      type: str
      required: true
    playbook:
      description: The same.
      type: str
    batch:
      description: The same.
      type: int
  extends_documentation_fragment: ibkit.infiniband.common.action

EXAMPLES: |
  - name: Plan the configuration
    ibkit.infiniband.plan:
      step: configure
