---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: firmware
    _infiniband_job_template:
      name: IB Fabric Firmware
      description: Updates switches and cables. Do not slice it.
      survey: all
      switches: true
  tags: [always]

- name: Update switches and cables, and discover the fabric again
  ansible.builtin.import_playbook: stages/firmware.yml
  tags: [firmware]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
