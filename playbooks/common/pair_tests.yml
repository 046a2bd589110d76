---
# The next timetables of pair tests, on the hosts that they involve.
- name: Run the pair tests that are due
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'verify.next') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Go from timetable to timetable
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: timetable
      loop: "{{ lookup('ibkit.infiniband.planned', 'loop') }}"
      loop_control:
        loop_var: _infiniband_timetable
