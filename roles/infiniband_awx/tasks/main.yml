---
- name: Check the input before anything changes
  ansible.builtin.import_tasks: input.yml

- name: Create the project
  ansible.builtin.import_tasks: project.yml

- name: Create the inventory
  ansible.builtin.import_tasks: inventory.yml

- name: Create the switches' credential
  ansible.builtin.import_tasks: switches.yml

- name: Create the job templates and the workflow
  ansible.builtin.import_tasks: workflow.yml

- name: Schedule the nightly check
  ansible.builtin.import_tasks: schedule.yml
