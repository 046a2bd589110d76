---
# Runs NVIDIA's ClusterKit on the hosts in clusterkit_hostname. Without that variable it does nothing.
- name: Plan ClusterKit
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: List the hosts that take part
      ibkit.infiniband.plan:
        step: clusterkit

- name: Drain the hosts
  ansible.builtin.import_playbook: ../common/drain.yml
  vars:
    _infiniband_step: clusterkit

- name: Choose the host that starts ClusterKit
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: See that its hosts are ready
      ibkit.infiniband.plan:
        step: clusterkit.run

- name: Run ClusterKit
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'clusterkit.run') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Run ClusterKit
      ibkit.infiniband.visit:
        task: clusterkit
      ignore_errors: true
