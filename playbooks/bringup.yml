---
# Takes cabled servers to a verified InfiniBand cluster. Each stage also runs by itself: see docs/bringup.md.
# The planner and the workflow for AWX take the order of the stages from here.
- name: Start the job
  ansible.builtin.import_playbook: common/start.yml
  vars:
    _infiniband_playbook: bringup
  tags: [always]

- name: Check the inventory
  ansible.builtin.import_playbook: stages/check.yml
  tags: [check]

- name: Install the driver and the firmware
  ansible.builtin.import_playbook: stages/prepare.yml
  tags: [prepare]

- name: Reboot, once, for all reasons together
  ansible.builtin.import_playbook: stages/reboot.yml
  tags: [reboot]

- name: Set up the subnet managers
  ansible.builtin.import_playbook: stages/subnet_managers.yml
  tags: [subnet_managers]

- name: Set up VFs and IPoIB
  ansible.builtin.import_playbook: stages/configure.yml
  tags: [configure]

- name: Discover the fabric, and compare its cabling
  ansible.builtin.import_playbook: stages/discover.yml
  tags: [discover]

- name: Update switches and cables, and discover the fabric again
  ansible.builtin.import_playbook: stages/firmware.yml
  tags: [firmware]

- name: Check the hosts
  ansible.builtin.import_playbook: stages/host_checks.yml
  tags: [host_checks]

- name: Measure bandwidth and latency
  ansible.builtin.import_playbook: stages/verify.yml
  tags: [verify]

- name: Run ClusterKit
  ansible.builtin.import_playbook: stages/clusterkit.yml
  tags: [clusterkit]

- name: Check the fabric's health, with the errors under that load
  ansible.builtin.import_playbook: stages/health.yml
  tags: [health]

- name: Finish the job
  ansible.builtin.import_playbook: common/finish.yml
  tags: [always]
