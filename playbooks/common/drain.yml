---
# Drains the hosts that the step _infiniband_step is about to disturb. One host without work may be in the play, too:
# Ansible ends a playbook when a play loses all its hosts.
- name: Drain the hosts
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', _infiniband_step | default('')) }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Take the host out of service
      when: "'drain' in _infiniband_order"
      block:
        - name: Drain the host
          ansible.builtin.import_role:
            name: ibkit.infiniband.infiniband_stage
            tasks_from: drain
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: ibkit.infiniband.infiniband_stage
            tasks_from: failure

    - name: Record which hosts are drained
      ibkit.infiniband.plan:
        step: record
      run_once: true
