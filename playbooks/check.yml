---
- name: Check the inventory
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Check the run's variables
      block:
        - name: Start a new run  # noqa: run-once[task]
          ansible.builtin.import_role:
            name: ibkit.infiniband.infiniband_stage
            tasks_from: new_run
          run_once: true
      rescue: &report_the_refusal
        - name: Report the refusal
          ansible.builtin.include_role:
            name: ibkit.infiniband.infiniband_stage
            tasks_from: refusal

    - name: Run the stage check
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
      vars:
        infiniband_stage_name: check

    - name: Check the firmware's variables
      block:
        - name: Check the images and the switches' logins
          ansible.builtin.import_role:
            name: ibkit.infiniband.infiniband_stage
            tasks_from: firmware_check
          vars:
            infiniband_stage_name: check
      rescue: *report_the_refusal
