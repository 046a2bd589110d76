---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: discover
    _infiniband_job_template:
      name: IB Network Discovery
      description: Scans the fabric, and compares it with the cabling plan. Do not slice it.
  tags: [always]

- name: Discover the fabric, and compare its cabling
  ansible.builtin.import_playbook: stages/discover.yml
  tags: [discover]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
