---
DOCUMENTATION:
  module: ib_facts
  short_description: Read a host's InfiniBand adapters, ports, interfaces and driver
  description:
    - Sets C(ansible_facts.infiniband). What cannot be read is null, never 0 or a guess.
    - A host without adapters gives an empty list of devices.
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common.read_only
  options:
    exclude:
      description:
        - Devices to leave out, by name or PCI address. Shell patterns such as C(mlx5_1?) work.
        - None of an excluded device's port or counter files is opened.
      type: list
      elements: str
      default: []
    counters:
      description: Whether to read the ports' counters. Those of virtual functions are never read.
      type: bool
      default: true
    wait_for_ports:
      description: With I(wait_for_links), wait instead until each of these has a link, which takes no subnet manager.
      type: list
      elements: dict
      suboptions:
        pci_address:
          description: Of the port's device.
          type: str
          required: true
        port:
          description: The port's number.
          type: int
          required: true
    wait_for_links:
      description:
        - Seconds to wait, at most, until a port of the cluster is active and none is still on its way there.
        - Running out of time is not a failure.
      type: int
      default: 0

EXAMPLES: |
  - name: Read the adapters
    ibkit.infiniband.ib_facts:
      exclude: [mlx5_bond_0]

  - name: Show their firmware
    ansible.builtin.debug:
      msg: "{{ ansible_facts.infiniband.devices | map(attribute='firmware_version') }}"

RETURN:
  ansible_facts:
    description: The fact C(infiniband).
    returned: always
    type: dict
    contains:
      infiniband:
        description: What was read.
        type: dict
        contains:
          devices:
            description:
              - Each has C(name), C(pci_address), C(psid), C(firmware_version) (the running one), C(model), C(driver),
                C(node_guid), C(system_image_guid), C(numa_node), C(virtual_function) and C(ports).
              - C(pcie) and C(pcie_max) hold the present and the best C(speed_gts) and C(width).
              - C(pcie_bridges) lists the bridges above it, nearest first, with C(address), C(speed_gts), C(width), C(max_speed_gts)
                and C(max_width). The figures are null where a bridge has no real link, as in a virtual machine.
              - C(nvlink_bridge) is true for the adapter of an HGX baseboard that leads only to the host's NVSwitches.
              - C(smi_device) names the device that sends a multi-plane port's subnet MADs. That device is not listed itself.
              - A port has C(number), C(link_layer) (infiniband or ethernet), C(state) (down, init, armed or active),
                C(physical_state), C(guid), C(lid), C(sm_lid), C(subnet_prefix) and C(interface).
              - Its C(cluster_port) is true for an InfiniBand port of a physical function that is no NVLink bridge.
              - Its C(rate_gbps), C(lanes) and C(speed) are null while it is down.
              - Its C(mtu) and C(max_mtu) are null without libibverbs.
              - Its C(counters) and C(hw_counters) are as in sysfs, so data counters count 4-byte units.
            type: list
            elements: dict
          interfaces:
            description: The IPoIB interfaces, with C(name), C(index), C(up), C(carrier), C(mode), C(mtu) and C(addresses).
            type: list
            elements: dict
          cards:
            description: The PCI addresses of NVIDIA's adapters, which are seen without a driver too.
            type: list
            elements: str
          infiniband_cards:
            description:
              - Those of C(cards) that may have an InfiniBand port. The ports' link layer tells, or without a driver the PCI
                class. A ConnectX-3 whose class allows both counts until its driver is loaded.
              - An NVLink bridge does not count, nor do functions that are in I(exclude) or are passed through to a guest.
                Without a driver, only a PCI address excludes one.
            type: list
            elements: str
          driver:
            description:
              - C(stack) is mlnx_ofed, doca or inbox, and C(release) is its version.
              - C(installed) is the build of C(module) that modprobe would load, and C(loaded) the one in use. Each has
                C(version), C(srcversion) and C(inbox).
              - C(needs) is rebuild if NVIDIA's driver is not built for this kernel, reload if it takes a reload or a
                reboot to use the installed build, and otherwise null.
            type: dict
          os:
            description: C(id), C(version), C(family) (Debian, RedHat or other) and C(architecture).
            type: dict
          hostname:
            description: The name that the host gives itself.
            type: str
          kernel:
            description: The running kernel's release.
            type: str
          boot_id:
            description: The kernel's ID of this boot, or null.
            type: str
          default_ipv4:
            description: The C(address) and C(interface) of the default route.
            type: dict
          has_command_settings:
            description: Whether a run has stored settings for C(ibkit host), which the role then keeps up to date.
            type: bool
          rdma_jobs:
            description:
              - The names of the programs that have an RDMA device open, even an excluded one. Those of root are left out.
              - It has C(unknown programs) if a device is open, and the module may not look into the users' processes.
            type: list
            elements: str
          reboot_reasons:
            description: What this collection's modules last asked a reboot for, since the host booted.
            type: list
            elements: str
