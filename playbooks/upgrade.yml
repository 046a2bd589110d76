---
# Brings the driver and the adapters' firmware of a cluster in use to what the inventory asks for: see docs/running.md.
# It leaves the records and the reports of other runs alone, so it does not end with common/finish.yml.
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: upgrade
    _infiniband_job_template:
      name: IB Upgrade
      description: Upgrades the driver and the adapters' firmware of a cluster in use, as its hosts fall idle. Do not slice it.
      survey: hosts
  tags: [always]

- name: Upgrade the hosts
  ansible.builtin.import_playbook: stages/upgrade.yml
  tags: [upgrade]
