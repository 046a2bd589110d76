---
# Ansible lets a play's hosts depend on the inventory's variables only once a play has run.
- name: Read the inventory
  hosts: all
  strategy: linear
  gather_facts: false
  tasks: []
