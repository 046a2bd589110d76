---
- name: Run the later modules in check mode
  ansible.builtin.import_tasks: dry_run.yml
  vars:
    _infiniband_peeks: []

- name: Judge the input
  ansible.builtin.import_tasks: refuse.yml
