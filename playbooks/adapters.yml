---
# In AWX the stage prepare may run sliced. It then leaves the adapters' firmware to this, whose rollout needs the whole cluster.
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: adapters
    _infiniband_job_template:
      name: IB Adapter Firmware
      description: Burns the adapters, a canary first. Do not slice it.
      survey: hosts
      after: prepare
  tags: [always]

- name: Finish the stage prepare
  ansible.builtin.import_playbook: stages/prepare.yml
  tags: [prepare, adapters]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
