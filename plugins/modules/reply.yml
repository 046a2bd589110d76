---
DOCUMENTATION:
  module: reply
  short_description: Give the bring-up's planner the results of a host's tasks
  description:
    - It makes no call to the host.
  author: The ibkit maintainers
  options:
    task:
      description: Which task of the order was done.
      type: str
    results:
      description: The registered results, by label.
      type: dict
    failure:
      description: The result of the task that failed.
      type: dict
  extends_documentation_fragment: ibkit.infiniband.common.action

EXAMPLES: |
  - name: Record the failure
    ibkit.infiniband.reply:
      failure: "{{ ansible_failed_result }}"
