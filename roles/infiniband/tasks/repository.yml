---
- name: Set up the repository
  ibkit.infiniband.ib_repo:
  module_defaults:
    ibkit.infiniband.ib_repo: "{{ _infiniband_options.ib_repo | default({}) }}"
  when: _infiniband_options.ib_repo is defined
  register: _infiniband_repo
