---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: reboot
    _infiniband_job_template:
      name: IB Reboot Hosts
      description: One reboot for all reasons, of the hosts that need it. Do not slice it.
      survey: hosts
  tags: [always]

- name: Reboot, once, for all reasons together
  ansible.builtin.import_playbook: stages/reboot.yml
  tags: [reboot]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
