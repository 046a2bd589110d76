---
- name: Plan the configuration
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: List the hosts whose VFs, IPoIB or tuning differ
      ibkit.infiniband.plan:
        step: configure

- name: Configure the hosts
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'configure') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Configure VFs, IPoIB and tuning
      block:
        - name: Configure the host
          ansible.builtin.import_role:
            name: ibkit.infiniband.infiniband
            tasks_from: configure
            rolespec_validate: false
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: ibkit.infiniband.infiniband_stage
            tasks_from: failure
      always:
        - name: Record the results
          ibkit.infiniband.reply:
            task: configure
            results: "{{ _infiniband_results }}"
