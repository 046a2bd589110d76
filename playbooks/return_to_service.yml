---
# Sets up the new or repaired hosts that --limit names, measures them against infiniband_reference_hosts, and resumes
# those that pass. See docs/running.md.
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: return_to_service
    _infiniband_job_template:
      name: IB Return to Service
      description: Sets up, measures and resumes new or repaired hosts. Give them and the reference hosts as the limit. Do not slice it.
  tags: [always]

- name: Check the inventory
  ansible.builtin.import_playbook: stages/check.yml
  tags: [check]

- name: Keep jobs off the hosts until they have passed
  ansible.builtin.import_playbook: common/drain.yml
  vars:
    _infiniband_step: check
  tags: [check]

- name: Install the driver and the firmware
  ansible.builtin.import_playbook: stages/prepare.yml
  tags: [prepare]

- name: Reboot, once, for all reasons together
  ansible.builtin.import_playbook: stages/reboot.yml
  tags: [reboot]

- name: Set up OpenSM if one of the hosts is a subnet manager, and wait for the links
  ansible.builtin.import_playbook: stages/subnet_managers.yml
  tags: [subnet_managers]

- name: Set up VFs and IPoIB
  ansible.builtin.import_playbook: stages/configure.yml
  tags: [configure]

- name: Compare the hosts' cables with the plan
  ansible.builtin.import_playbook: stages/discover.yml
  tags: [discover]

- name: Check the hosts
  ansible.builtin.import_playbook: stages/host_checks.yml
  tags: [host_checks]

- name: Measure each port against the references
  ansible.builtin.import_playbook: stages/verify.yml
  tags: [verify]

- name: Look for errors under that load
  ansible.builtin.import_playbook: stages/health.yml
  tags: [health]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish.yml
  tags: [always]
