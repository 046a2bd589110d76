---
- name: Keep the run's records, and write the report
  ibkit.infiniband.plan:
    step: report
  delegate_to: "{{ _infiniband_manager }}"
  register: _infiniband_report
  run_once: true

- name: Tell AWX the verdict, and its later jobs what they need
  ansible.builtin.set_stats:
    data: "{{ _infiniband_report.artifacts }}"
    aggregate: false
  when: _infiniband_report.artifacts | length > 0
  run_once: true

- name: Give the verdict
  ibkit.infiniband.plan:
    step: verdict
  run_once: true
