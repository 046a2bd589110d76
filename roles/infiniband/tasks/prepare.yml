---
- name: Check the input before anything changes
  ansible.builtin.import_tasks: preview.yml

- name: Update the driver and the cards
  ansible.builtin.import_tasks: update.yml
  vars:
    _infiniband_may_reboot: false
