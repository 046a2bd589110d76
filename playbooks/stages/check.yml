---
# Starts a run. Refuses bad input, and duplicate addresses and GUIDs.
- name: Check the inventory
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Check the images and the switches' logins
      ibkit.infiniband.plan:
        step: check
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"
      register: _infiniband_planned

    - name: Stop if the input is refused
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: refuse
