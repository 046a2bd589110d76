---
# Its snapshot is what the stage health judges the counters' growth against.
- name: Discover the fabric
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Scan the fabric, and compare it with the cabling plan
      ibkit.infiniband.plan:
        step: discover
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"
