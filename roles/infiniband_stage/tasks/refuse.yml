---
# Bad input ends the playbook here. The last run's verdict must not then pass for this one's.
- name: Report the refusal, and stop
  ansible.builtin.include_tasks: close.yml
  when: _infiniband_planned.refused
  run_once: true
