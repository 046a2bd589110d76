---
- name: Judge the input
  ansible.builtin.import_tasks: refuse.yml

- name: Update the driver and the cards
  ansible.builtin.import_tasks: update.yml
  vars:
    _infiniband_may_reboot: true

- name: Reboot if that is needed
  ansible.builtin.import_tasks: reboot.yml

- name: Configure the host
  ansible.builtin.import_tasks: configure.yml
  vars:
    _infiniband_follows_preview: true
