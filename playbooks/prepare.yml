---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: prepare
    _infiniband_job_template:
      name: IB Prepare Hosts
      description: The driver and NVIDIA's packages. Leaves the cards to IB Adapter Firmware if an image is named. A limit needs 1 slice.
      survey: hosts
      sliced: true
      extra_vars: {infiniband_stage_leave_adapters: true}
  tags: [always]

- name: Install the driver and the firmware
  ansible.builtin.import_playbook: stages/prepare.yml
  tags: [prepare]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
