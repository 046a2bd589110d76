---
- name: Plan the drivers and the firmware
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: List the hosts that have work, with their canaries first
      ibkit.infiniband.plan:
        step: prepare

- name: Tell the waiting hosts of their canaries
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'prepare') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Note on the host which canaries it waits for
      ibkit.infiniband.visit:
        task: note
      ignore_errors: true

- name: Start the rollout
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Put the hosts in order
      ibkit.infiniband.plan:
        step: prepare.rollout

- name: Prepare the hosts
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'prepare.rollout') }}"
  order: inventory
  serial: "{{ lookup('ibkit.infiniband.planned', 'serial', 'prepare.rollout') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Go from batch to batch
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: batch
      vars:
        _infiniband_step: prepare
      loop: "{{ lookup('ibkit.infiniband.planned', 'loop') }}"
      loop_control:
        loop_var: _infiniband_batch

    - name: Record the batches
      ibkit.infiniband.plan:
        step: record
      run_once: true
