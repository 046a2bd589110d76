---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: configure
    _infiniband_job_template:
      name: IB Configure Hosts
      description: VFs, IPoIB and tuning. A limit needs 1 slice.
      sliced: true
  tags: [always]

- name: Set up VFs and IPoIB
  ansible.builtin.import_playbook: stages/configure.yml
  tags: [configure]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
