---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: host_checks
    _infiniband_job_template:
      name: IB Host Checks
      description: Each host's driver, ports, PCIe links, memory and addresses. Do not slice it.
  tags: [always]

- name: Check the hosts
  ansible.builtin.import_playbook: stages/host_checks.yml
  tags: [host_checks]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
