---
# A primary and a standby subnet manager, and a partition for storage. The inventory needs the groups
# ib_subnet_managers, whose first host is the primary, storage and computes.
- name: Run the subnet managers
  hosts: all
  strategy: linear
  gather_facts: false
  become: true
  roles:
    - role: ibkit.infiniband.infiniband_opensm
  vars:
    infiniband_opensm_options:
      # A standby takes over after about a second, instead of 40.
      sminfo_polling_timeout: 500
      polling_retry_number: 2
    infiniband_opensm_partitions:
      - pkey: 0x7fff
        ipoib: true
        rate: 40
        mtu: 2048
        members: [ALL, ALL_SWITCHES]
        multicast_groups: ["ff12:401b::ffff:ffff", "ff12:601b::1:3"]
      # The computes reach the servers, but not each other.
      - name: storage
        pkey: 0x8001
        ipoib: true
        members:
          - {group: computes, membership: limited}
          - {group: storage}
