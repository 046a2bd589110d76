---
DOCUMENTATION:
  module: ib_host_check
  short_description: Check that a host is ready to use InfiniBand
  description:
    - Gives a verdict, and findings that each name the likely cause. It changes nothing, and check mode does the same
      checks.
    - Ethernet ports are left out unless I(ports) names them. Virtual functions are checked only on a host that has no
      other InfiniBand port. An NVLink bridge and devices such as an EFA are never checked, and a host that has only those
      fails.
    - "C(modules): the kernel modules are loaded, and each InfiniBand card has its driver."
    - "C(driver): the driver in use is the one installed."
    - "C(port_state) and C(port_rate): the ports are active, at the expected rate."
    - "C(pcie): each link between a card and the processor has the width and speed that both its ends can do. It is only a
      warning if what the slot can do is unknown."
    - "C(gpudirect): where the host has NVIDIA GPUs, the adapters can reach their memory, and ACS does not send that
      traffic through the processor. These are warnings."
    - "C(memory_registration): libibverbs can register memory with each device."
    - "C(memory_lock): users may lock enough memory. Root's own registrations are exempt from that limit."
    - "C(address): the addresses are on IPoIB interfaces that are up and have carrier."
    - "C(peer): each peer answers a ping as large as the interface's MTU, which may not be fragmented."
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common.read_only
  options:
    ports:
      description:
        - The ports that must be active. Others are not checked.
        - Each is a device or its PCI address, for all its InfiniBand ports; C(DEVICE:PORT); or an interface. A device
          that has only Ethernet ports, such as Soft-RoCE, stands for those.
        - By default all InfiniBand ports are checked. One that is down is then only a warning, if another is active and
          its interface has no address and is in no bond.
      type: list
      elements: str
      default: []
    exclude:
      description: Devices to leave out, as for M(ibkit.infiniband.ib_facts).
      type: list
      elements: str
      default: []
    rate_gbps:
      description:
        - The least rate of an active port.
        - Without it, a port is warned of if it runs on one lane, or slower than another port of the same card model.
      type: float
    modules:
      description: The kernel modules that must be loaded, besides the cards' drivers.
      type: list
      elements: str
      default: [ib_ipoib, ib_umad, ib_uverbs]
    addresses:
      description:
        - The IPv4 and IPv6 addresses that the host must have on IPoIB, with or without their prefix length.
        - The IPoIB interfaces that have any address are checked in either case.
      type: list
      elements: str
      default: []
    peers:
      description:
        - Other hosts' IPoIB addresses. Each is pinged from every IPoIB interface in its subnet, with iputils' C(ping).
        - The host's own addresses are passed over, and so are those outside its subnets. It is a warning if only the
          latter are left.
      type: list
      elements: str
      default: []
    peer_timeout:
      description: Seconds to wait for an answer to each ping.
      type: int
      default: 3
    memlock:
      description:
        - The least memory lock limit, as C(unlimited) or a number of KiB. Less is an error.
        - Without it, a limit below the host's memory is a warning.
      type: str
    user:
      description: The user whose limit is read, in a session that C(runuser) opens. This takes root.
      type: str
      default: nobody
    services:
      description: The systemd services that start users' jobs. The limit of each that is running is read too.
      type: list
      elements: str
      default: [slurmd, pbs]
    skip_checks:
      description: The checks to leave out.
      type: list
      elements: str
      choices: [modules, driver, port_state, port_rate, pcie, gpudirect, memory_registration, memory_lock, address, peer]
      default: []
    fail_on:
      description: Which findings fail the task.
      type: str
      choices: [error, warning, never]
      default: never

EXAMPLES: |
  - name: Check the host
    ibkit.infiniband.ib_host_check:
      rate_gbps: 200
      addresses: [10.0.128.2/17]
    register: host_check

  - name: Show what is wrong
    ansible.builtin.debug:
      msg: "{{ host_check.findings | map(attribute='message') }}"

RETURN:
  verdict:
    description: C(pass), C(warn) or C(fail).
    returned: unless an option is wrong
    type: str
  findings:
    description:
      - At most 200, the worst first, each with C(check), C(severity) (error or warning) and C(message).
      - One about an adapter also has its C(device), and one about a port its C(device) and C(port).
      - One about an interface without a link, or a ping without an answer, has the C(addresses) that are out of reach.
    returned: unless an option is wrong
    type: list
    elements: dict
  finding_count:
    description: How many findings there are in all.
    returned: unless an option is wrong
    type: int
  not_checked:
    description:
      - What was skipped or could not be told, each with C(check) and C(reason). It does not change the verdict.
      - For programs, C(cause) is C(skip_checks), C(no_expected_rate), C(not_asked_for) or C(other).
    returned: unless an option is wrong
    type: list
    elements: dict
  gpudirect:
    description:
      - The NVIDIA C(gpus). If there are any, also C(peer_memory), C(virtual_machine) and C(open_driver), which is null while
        no driver is loaded.
      - A GPU has C(pci_address), C(numa_node), and as C(iommu) its IOMMU domain's type, or null without one.
      - Its C(nearest_devices) are the checked devices that are nearest to it, and C(shares) says what it has in common with
        them, as C(pcie_switch), C(numa_node) or C(host).
      - Its C(acs_redirects) are the bridges between them whose ACS redirects, or null if those cannot be read.
    returned: unless it is in I(skip_checks)
    type: dict
  installed:
    description:
      - The versions that run, for the report. These are the C(kernel), the adapters' C(module) and its version as C(driver).
      - Each of its C(devices) has C(name), C(pci_address), C(psid) and C(firmware_version).
    returned: unless an option is wrong
    type: dict
