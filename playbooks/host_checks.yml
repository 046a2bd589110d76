---
- name: Check the hosts
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Run the stage host_checks
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
      vars:
        infiniband_stage_name: host_checks
      when: not _infiniband_stage_halted
