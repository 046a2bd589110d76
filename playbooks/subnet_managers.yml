---
- name: Set up the subnet managers
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Run the stage subnet_managers
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
      vars:
        infiniband_stage_name: subnet_managers

    - name: Send the managed switches their commands
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: switch_commands
      vars:
        infiniband_stage_name: subnet_managers

    - name: Ask the fabric who is master
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: fabric
      vars:
        infiniband_stage_name: master

    - name: Wait for the links
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: links
