---
- name: Check the fabric's health
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Scan the fabric, and judge the counters' growth
      ibkit.infiniband.plan:
        step: health
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"
