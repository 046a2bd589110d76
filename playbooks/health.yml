---
# Changes nothing on the hosts or the fabric, and makes no load unless asked, so it can run beside users' jobs.
# By itself it also checks the hosts, and writes a report of its own: see docs/report.md.
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: health
    _infiniband_job_template:
      name: IB Health
      description: Judges the fabric's health. Launched by itself it is the nightly check, with a report of its own. Do not slice it.
  tags: [always]

- name: Check the hosts
  ansible.builtin.import_playbook: stages/host_checks.yml
  tags: [host_checks]

- name: Measure bandwidth and latency
  ansible.builtin.import_playbook: stages/verify.yml
  tags: [verify]

- name: Check the fabric's health, with the errors under that load
  ansible.builtin.import_playbook: stages/health.yml
  tags: [health]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish_stage.yml
  tags: [always]
