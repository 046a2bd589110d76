---
# One batch of the rollout of _infiniband_step. The play's other hosts belong to the batch before or after it.
- name: See whether the next batch may go
  ibkit.infiniband.plan:
    step: "{{ _infiniband_step }}.batch"
    batch: "{{ _infiniband_batch }}"
  run_once: true

- name: Change the batch's hosts
  ansible.builtin.include_tasks: change.yml
  when: "'change' in _infiniband_order"

- name: See which of them go back into service
  ibkit.infiniband.plan:
    step: "{{ _infiniband_step }}.resume"
  run_once: true

- name: Resume them
  ansible.builtin.include_tasks: resume.yml
  when: "'resume' in _infiniband_order"
