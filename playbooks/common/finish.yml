---
# Every job ends here.
- name: Decide which hosts go back into service
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: List the drained hosts that have passed
      ibkit.infiniband.plan:
        step: resume

- name: Resume the hosts
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'resume') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Resume the host
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: resume
      when: "'resume' in _infiniband_order"

    - name: Record which hosts are resumed
      ibkit.infiniband.plan:
        step: record
      run_once: true

- name: Sum up each host's stages
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Make the hosts' records
      ibkit.infiniband.plan:
        step: store

- name: Keep the records on the hosts
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'store') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Leave the records on the host
      ibkit.infiniband.visit:
        task: store
      ignore_errors: true

- name: Report
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Write the report, and give the verdict
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: close
