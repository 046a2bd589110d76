---
# Changes nothing on the hosts or the fabric, and makes no load unless asked, so it can run beside users' jobs.
# By itself it also checks the hosts, and writes a report of its own: see docs/report.md.
- name: Check the cluster's health
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Run the stage health, or the whole check
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: "{{ 'fabric' if infiniband_stage_in_bringup | default(false) | bool else 'nightly' }}"
      vars:
        infiniband_stage_name: health
