---
- name: Plan the reboots
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Share the hosts that need a reboot out over batches
      ibkit.infiniband.plan:
        step: reboot.rollout

- name: Reboot the hosts that need it
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'reboot.rollout') }}"
  order: inventory
  serial: "{{ lookup('ibkit.infiniband.planned', 'serial', 'reboot.rollout') }}"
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
        _infiniband_step: reboot
      loop: "{{ lookup('ibkit.infiniband.planned', 'loop') }}"
      loop_control:
        loop_var: _infiniband_batch

    - name: Record the batches
      ibkit.infiniband.plan:
        step: record
      run_once: true
