---
- name: Measure the links
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Run the stage verify
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
      vars:
        infiniband_stage_name: verify
      when: not _infiniband_stage_halted

    - name: Give the verdict, if no report follows
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: judgement
      vars:
        infiniband_stage_name: performance
      when: not infiniband_stage_in_bringup | bool
