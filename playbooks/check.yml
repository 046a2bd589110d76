---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: check
    _infiniband_job_template:
      name: IB Check Inventory
      description: Starts a run. Refuses bad input, and duplicate addresses and GUIDs. Do not slice it.
      survey: all
      switches: true
  tags: [always]

- name: Check the inventory
  ansible.builtin.import_playbook: stages/check.yml
  tags: [check]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
