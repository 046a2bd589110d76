---
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: clusterkit
    _infiniband_job_template:
      name: IB ClusterKit
      description: Runs ClusterKit on the hosts in clusterkit_hostname. Do not slice it.
  tags: [always]

- name: Run ClusterKit
  ansible.builtin.import_playbook: stages/clusterkit.yml
  tags: [clusterkit]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
