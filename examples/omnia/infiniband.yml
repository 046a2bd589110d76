---
# What Dell Omnia sets up on a node that has an NVIDIA adapter. See docs/from-omnia.md.
#   ansible-playbook -i cluster.omnia.yml infiniband.yml
- name: Set up InfiniBand as Omnia does
  hosts: all
  become: true
  gather_facts: false
  vars:
    infiniband_stack: doca
    infiniband_ipoib_backend: networkmanager
    infiniband_firewall_ports: [18515-18520/tcp, 18515-18520/udp]
    infiniband_firewall_zone: public
    infiniband_mpi_environment: doca
    # Omnia reloads the modules and never reboots, which a node that runs this play itself could not wait for.
    infiniband_allow_reboot: false
    infiniband_allow_driver_reload: true
  tasks:
    - name: Look for adapters
      ibkit.infiniband.ib_facts:
        counters: false

    # A node that the mapping file gives a slot, but that has no adapter, is an error for the role to report.
    - name: Install DOCA and configure the node
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband
      when: >-
        ansible_facts.infiniband.cards | length > 0
        or infiniband_ipoib_interfaces | default([]) | rejectattr('first_linked', 'defined') | list | length > 0
