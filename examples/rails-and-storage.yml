---
# An inventory for ibkit.infiniband.bringup: GPU hosts with two rails on the compute fabric, and a second fabric for storage.
# Nothing here says which port is on which fabric. The run finds that out.
all:
  children:
    infiniband:
      children:
        gpu_hosts:
          hosts:
            gpu01: {number: 1}
            gpu02: {number: 2}
            gpu03: {number: 3}
            gpu04: {number: 4}
          vars:
            infiniband_ipoib_interfaces:
              - {iface: ib0, address: "10.0.0.{{ number }}/24"}
              - {iface: ib1, address: "10.0.1.{{ number }}/24"}
              - {iface: ib2, address: "10.1.0.{{ number }}/24"}
        # These are on the storage fabric alone, so that is where their ib0 is.
        storage_servers:
          hosts:
            store01: {number: 101}
          vars:
            infiniband_ipoib_interfaces:
              - {iface: ib0, address: "10.1.0.{{ number }}/24"}
    # Each runs one OpenSM for each of its fabrics, the first as the primary. A storage fabric that has a subnet manager of its
    # own is left to that.
    ib_subnet_managers:
      hosts:
        gpu[01:02]:
  vars:
    infiniband_stack: doca
    infiniband_ofed_version: "3.2.1"

    # This image is burnt onto the cards that have this PSID. Leave both out to keep the firmware as it is.
    hca_fw_image_url: https://mirror.example.com/firmware/fw-ConnectX6-20_31_1014.bin.zip
    hca_psid: MT_0000000228

    # Names each adapter "HOST DEVICE" on the fabric, which is how findings and the cabling plan know it.
    infiniband_node_descriptions: true
    # One plan covers both fabrics.
    # infiniband_expected_topology: cables.csv

    infiniband_throttle_reboot: 2
