---
- name: Plan the subnet managers
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: List the subnet managers
      ibkit.infiniband.plan:
        step: subnet_managers

- name: Set up the subnet managers
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'subnet_managers') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Set up OpenSM
      block:
        - name: Set up OpenSM on the group ib_subnet_managers
          ansible.builtin.include_role:
            name: ibkit.infiniband.infiniband_opensm
            rolespec_validate: false
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: ibkit.infiniband.infiniband_stage
            tasks_from: failure
      always:
        - name: Record the results
          ibkit.infiniband.reply:
            task: opensm
            results: {ib_opensm: "{{ infiniband_opensm_result | default({}) }}"}

- name: Find the master subnet manager
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Send the managed switches their commands, and ask the fabric who is master
      ibkit.infiniband.plan:
        step: subnet_managers.master
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

- name: Wait for the links
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'subnet_managers.master') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Wait for the ports to become active
      ibkit.infiniband.visit:
        task: links
      ignore_errors: true
