---
# Scans the fabric and compares it with the cabling plan. Its snapshot is what health.yml judges growth against.
- name: Discover the fabric
  hosts: "{{ infiniband_hosts | default('all') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Run the stage discover
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: fabric
      vars:
        infiniband_stage_name: discover
