---
# Goes once through the hosts that an upgrade has left. A task costs the controller something for each host of its play,
# so the play has a window of them at a time.
- name: Plan the next pass of the upgrade
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: List the hosts that are left
      ibkit.infiniband.plan:
        step: upgrade.pass

- name: Upgrade the hosts as they fall idle
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'upgrade.pass') }}"
  order: inventory
  serial: "{{ lookup('ibkit.infiniband.planned', 'serial', 'upgrade.pass') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Take up these hosts
      ibkit.infiniband.plan:
        step: upgrade.window
      register: _infiniband_turn
      run_once: true

    - name: Go from turn to turn
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: turns
