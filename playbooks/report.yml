---
- name: Report
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Run the stage report
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: report
      vars:
        infiniband_stage_name: report
