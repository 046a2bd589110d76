---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: verify
    _infiniband_job_template:
      name: IB Performance
      description: Bandwidth and latency between hosts. Do not slice it.
  tags: [always]

- name: Measure bandwidth and latency
  ansible.builtin.import_playbook: stages/verify.yml
  tags: [verify]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
