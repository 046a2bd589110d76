---
# Runs NVIDIA's ClusterKit on the hosts in clusterkit_hostname. Without that variable it does nothing.
- name: Run ClusterKit
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Run the stage clusterkit
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband_stage
        apply:
          when: not _infiniband_stage_halted
      vars:
        infiniband_stage_name: clusterkit
      when: clusterkit_hostname | default('', true) | length > 0

    - name: Give the verdict, if no report follows  # noqa: run-once[task]
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: judgement
      vars:
        infiniband_stage_name: clusterkit
      when: clusterkit_hostname | default('', true) | length > 0 and not infiniband_stage_in_bringup | default(false) | bool
      run_once: true
