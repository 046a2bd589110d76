---
# Starting and collecting are apart, so that no fork waits for a partner that has no fork.
- name: Start the pair tests
  ibkit.infiniband.visit:
    task: start
  ignore_errors: true

- name: Collect their results
  ibkit.infiniband.visit:
    task: collect
  ignore_errors: true

- name: Plan the next tests
  ibkit.infiniband.plan:
    step: verify.next
  run_once: true
