---
# In AWX the stage prepare may run sliced. It then leaves the adapters' firmware to this, whose rollout needs the whole cluster.
- name: Burn the adapters' firmware
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Finish the stage prepare
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
      vars:
        infiniband_stage_name: prepare
        infiniband_stage_part: adapters
