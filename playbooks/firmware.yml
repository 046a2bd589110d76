---
# Updates switches, cables, and the adapters of hosts that cannot be logged in to. The manager host does the work.
- name: Update the fabric's firmware
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Run the stage firmware
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: firmware
      vars:
        infiniband_stage_name: firmware
