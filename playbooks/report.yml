---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: report
    _infiniband_job_template:
      name: IB Report
      description: The verdict. The job's artifacts say where the report is. Do not slice it.
  tags: [always]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish.yml
  tags: [always]
