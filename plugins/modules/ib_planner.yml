---
DOCUMENTATION:
  module: ib_planner
  short_description: Decide what a bring-up does next
  description:
    - Runs on the controller, once for each step of a playbook. It takes the hosts' replies to the step before, and writes
      their next orders. C(CONTRIBUTING.md) describes how the bring-up is built.
    - It serves M(ibkit.infiniband.plan), and may change in any release.
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common.read_only
  options:
    step:
      description: The step's name.
      type: str
      required: true
    playbook:
      description: With the step C(start), the playbook that is run, which is C(bringup) or a stage's.
      type: str
      default: ""
    batch:
      description: With a rollout's step, the number of the batch whose turn it is.
      type: int
      default: 0
    lost:
      description: The hosts that Ansible has dropped from the play.
      type: list
      elements: str
      default: []
    folder:
      description: Keeps the job's state, the orders and the replies.
      type: str
      required: true
    socket:
      description: An open socket, on which the module asks for calls of other modules, and reads their results.
      type: int
      required: true

EXAMPLES: |
  - name: Plan the configuration
    ibkit.infiniband.plan:
      step: configure

RETURN:
  summary:
    description: Lines to print.
    returned: success
    type: list
    elements: str
  artifacts:
    description: What the job hands to AWX.
    returned: by the step C(report)
    type: dict
