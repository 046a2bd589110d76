---
# What scripts/demo adds to examples/rails-and-storage.yml, so that every stage has work. examples/from-nvidia.yml has the same names.
infiniband_allow_link_loss: true

infiniband_hca_devices:
  - {device: mlx5_0, pci_bus: "0000:41:00.0", sriov_en: true, num_of_vfs: 8, policy: Follow}
infiniband_guid_scheme: unique

mlnxos_switch_hostname: spine0[1-4]
mlnxos_switch_password: my_admin_password
mlnxos_image_url: http://127.0.0.1:8080/files/image-X86_64-3.9.3124.img
switch_fw_image_url: http://127.0.0.1:8080/firmware/fw-Quantum-27_2008_3328.bin.zip
iffu_image_url: http://127.0.0.1:8080/firmware/cable-38_100_121.bin
iffu_auto_update: true
iffu_fw_version: 38.100.121
cable_part_number: MFS1S00-H0(03|05|10)E_QP

hpcx_version: 2.21.2
clusterkit_hostname: gpu0[1-4]

# These only save time: the hosts after the canary reboot together, and links that are back become active sooner.
infiniband_throttle_reboot: 4
infiniband_opensm_options: {sweep_interval: 2}
