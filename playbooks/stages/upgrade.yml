---
- name: Start the upgrade
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: List the hosts to ask
      ibkit.infiniband.plan:
        step: upgrade

- name: Find the subnet managers, and what earlier upgrades have left
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'upgrade') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Read the host's note, and see whether it runs OpenSM
      ibkit.infiniband.visit:
        task: read
      ignore_errors: true

- name: Plan the upgrade
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: List the hosts that have work, and count those that are out of service
      ibkit.infiniband.plan:
        step: upgrade.plan
      delegate_to: "{{ _infiniband_manager }}"
      register: _infiniband_planned

    - name: Stop if the input is refused
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: refuse

# Ansible cannot repeat a play. One pass does all if few hosts have work. Otherwise each waits longer for a busy host.
- name: Upgrade the hosts that are idle
  ansible.builtin.import_playbook: ../common/upgrade_pass.yml

- name: Upgrade busy hosts
  ansible.builtin.import_playbook: ../common/upgrade_pass.yml

- name: Upgrade the hosts that have been busy twice
  ansible.builtin.import_playbook: ../common/upgrade_pass.yml

- name: Upgrade the hosts that have been busy three times
  ansible.builtin.import_playbook: ../common/upgrade_pass.yml

- name: Upgrade the hosts that have been busy four times
  ansible.builtin.import_playbook: ../common/upgrade_pass.yml

- name: Upgrade the hosts that are left
  ansible.builtin.import_playbook: ../common/upgrade_pass.yml

- name: End the upgrade
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Scan the fabric, so that the reboots do not count as flaps, and sum up
      ibkit.infiniband.plan:
        step: upgrade.summary
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"
      register: _infiniband_upgraded

    - name: Tell AWX the verdict
      ansible.builtin.set_stats:
        data: "{{ _infiniband_upgraded.artifacts }}"
        aggregate: false

    - name: Give the verdict
      ibkit.infiniband.plan:
        step: verdict
