---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: subnet_managers
    _infiniband_job_template:
      name: IB Subnet Managers
      description: OpenSM on the group ib_subnet_managers. Waits for active ports. Do not slice it.
      switches: true
  tags: [always]

- name: Set up the subnet managers
  ansible.builtin.import_playbook: stages/subnet_managers.yml
  tags: [subnet_managers]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
