---
# Updates switches, cables, and the adapters of hosts that cannot be logged in to. The manager host does the work.
- name: Plan the fabric's firmware
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Try the updates without changing anything
      ibkit.infiniband.plan:
        step: firmware
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

- name: Drain the hosts
  ansible.builtin.import_playbook: ../common/drain.yml
  vars:
    _infiniband_step: firmware

- name: Update the fabric's firmware
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner', 'firmware') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Upgrade MLNX-OS
      ibkit.infiniband.plan:
        step: firmware.mlnxos
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

    - name: Configure the managed switches
      ibkit.infiniband.plan:
        step: firmware.commands
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

    - name: Update the unmanaged switches
      ibkit.infiniband.plan:
        step: firmware.switches
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

    - name: Update adapters in band
      ibkit.infiniband.plan:
        step: firmware.adapters
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

    - name: Update the cables
      ibkit.infiniband.plan:
        step: firmware.cables
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

    - name: Discover the fabric again, if it was disturbed
      ibkit.infiniband.plan:
        step: firmware.discover
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"
