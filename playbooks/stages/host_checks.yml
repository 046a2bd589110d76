---
- name: Plan the hosts' checks
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Choose whom each host pings
      ibkit.infiniband.plan:
        step: host_checks

- name: Check the hosts
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'host_checks') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Check the driver, ports, PCIe links, memory and addresses
      ibkit.infiniband.visit:
        task: check
      ignore_errors: true
