---
- name: Plan the measurements
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Check their settings before a host is drained
      ibkit.infiniband.plan:
        step: verify

- name: Drain the hosts
  ansible.builtin.import_playbook: ../common/drain.yml
  vars:
    _infiniband_step: verify

- name: Make the timetable
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Learn the routes, and pair the ports
      ibkit.infiniband.plan:
        step: verify.timetable
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

- name: Test the pairs
  ansible.builtin.import_playbook: ../common/pair_tests.yml

# Ansible has no loop over plays. ib_perf_plan gives at most 8 timetables of retests.
- {name: Retest 1, ansible.builtin.import_playbook: ../common/pair_tests.yml}
- {name: Retest 2, ansible.builtin.import_playbook: ../common/pair_tests.yml}
- {name: Retest 3, ansible.builtin.import_playbook: ../common/pair_tests.yml}
- {name: Retest 4, ansible.builtin.import_playbook: ../common/pair_tests.yml}
- {name: Retest 5, ansible.builtin.import_playbook: ../common/pair_tests.yml}
- {name: Retest 6, ansible.builtin.import_playbook: ../common/pair_tests.yml}
- {name: Retest 7, ansible.builtin.import_playbook: ../common/pair_tests.yml}
- {name: Retest 8, ansible.builtin.import_playbook: ../common/pair_tests.yml}

- name: Judge the measurements
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Join the counters' growth with what is slow
      ibkit.infiniband.plan:
        step: verify.judge
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

    - name: Scan the fabric and choose the soak's flows, if infiniband_soak_minutes asks for one
      ibkit.infiniband.plan:
        step: verify.soak
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

- name: Soak the cables
  ansible.builtin.import_playbook: ../common/pair_tests.yml

- name: Judge the soak
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Scan for errors and flaps, if there was a soak
      ibkit.infiniband.plan:
        step: verify.judge_soak
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"
