---
DOCUMENTATION:
  module: ib_tuning
  short_description: Set the ports' protocol, MPI's defaults and environment, and the host's limits
  description:
    - Each part is optional. One whose option is left out is not touched.
    - No service is restarted. Logins and services that are already running, such as C(slurmd), keep their environment
      and their memory lock limit until they next start.
    - The ARP settings for several ports in one subnet belong to M(ibkit.infiniband.ib_ipoib).
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common
  requirements:
    - mstflint or MFT, for I(port_protocols)
  options:
    port_protocols:
      description:
        - Which ports speak InfiniBand and which Ethernet, on mlx5 and mlx4 cards. The card's firmware keeps the choice.
        - It takes effect at the next reboot, which is asked for, or with I(activate).
        - A port of fixed protocol is accepted if that is the wanted one.
      type: list
      elements: dict
      default: []
      suboptions:
        protocol:
          description: What the port is to speak.
          type: str
          choices: [infiniband, ethernet]
          required: true
        device:
          description: The RDMA device. A name that udev gave, such as C(rocep65s0), changes with the protocol.
          type: str
        pci_address:
          description: The PCI function, instead of I(device).
          type: str
          aliases: [pci_bus]
        port:
          description: Only this port of I(device) or I(pci_address). An mlx4 device has up to two, an mlx5 device one.
          type: int
        slot:
          description: An Omnia C(IB_NIC_NAME), such as C(InfiniBand.Slot.7-1), instead of I(device).
          type: str
    activate:
      description:
        - Put a new protocol into effect now, by resetting an mlx5 card or through mlx4's driver. All of the card's links
          drop, and its VFs need making again.
        - A reboot is asked for instead if that fails, or if ssh sessions, guests, storage, RDMA programs or an interface
          of its other port use the card.
      type: bool
      default: false
    allow_disconnect:
      description: Switch a port that has an address, is in a bond or a bridge, or has VFs in use. Otherwise that is an error.
      type: bool
      default: false
    mpi_defaults:
      description:
        - Keep MPI on the InfiniBand ports where RoCE ports are active too. False removes these defaults.
        - It sets C(btl_openib_if_include) in each Open MPI's C(openmpi-mca-params.conf), C(UCX_NET_DEVICES) in
          C(/etc/ucx/ucx.conf), C(NCCL_IB_HCA) in C(/etc/nccl.conf), and C(FI_VERBS_IFACE) for logins. Intel MPI follows
          the second or the last, by its provider.
        - The rest of those files is kept, and so is a setting of the same name that someone else made, with a warning.
        - A user's environment or own file overrides each of them. No port is disabled, so other programs can use RoCE;
          those built on UCX, NCCL or libfabric must then name their port.
      type: bool
    mpi_ports:
      description:
        - The ports for I(mpi_defaults), as C(DEVICE:PORT) or C(DEVICE).
        - By default, the cluster's ports that have a link, or had one in an earlier run. If none has, all of them.
      type: list
      elements: str
      default: []
    open_mpi_homes:
      description:
        - The prefixes of further installations of Open MPI or HPC-X that get I(mpi_defaults).
        - The distribution's, DOCA's, those in C(/opt/hpcx*) and I(mpi_home) always do.
      type: list
      elements: str
      default: []
    mpi_environment:
      description:
        - The MPI that logins get, through C(/etc/profile.d/ibkit-mpi.sh). It must be installed already.
        - C(doca) is the newest C(/usr/mpi/gcc/openmpi-*), and C(hpcx) the newest C(/opt/hpcx*), for bash only.
      type: str
      choices: [doca, hpcx, absent]
    mpi_home:
      description: The folder of the installation for I(mpi_environment), instead of the newest.
      type: str
    memlock:
      description:
        - How much memory logins and systemd's services may lock, and so register with an adapter.
        - C(unlimited), a number of KiB, or C(absent) to remove our setting.
      type: str
    firewall_ports:
      description:
        - Ports to open in firewalld, such as C(18515-18520/tcp) for perftest. No port is ever closed.
        - They are opened now and for good, without a reload. A host without firewalld gets a warning.
      type: list
      elements: str
      default: []
    firewall_zone:
      description: The zone of I(firewall_ports). By default, firewalld's default zone.
      type: str
    node_descriptions:
      description:
        - Name each InfiniBand adapter C(HOST DEVICE) on the fabric, with the short host name, so that findings about the
          fabric can name the host.
        - False stops doing so at boot.
      type: bool
    exclude:
      description:
        - Devices that get no node description, and are not among the default I(mpi_ports), as I(exclude) of
          M(ibkit.infiniband.ib_facts). An NVLink bridge needs no entry.
      type: list
      elements: str
      default: []
    persist:
      description: Set I(node_descriptions) again at boot and when a device appears, by C(ibkit-node-descriptions.service).
      type: bool
      default: true
    arguments_version:
      description: The version of the arguments that are stored for the next boot. Leave it unset.
      type: int

EXAMPLES: |
  - name: Make the host ready for MPI jobs
    ibkit.infiniband.ib_tuning:
      port_protocols:
        - {pci_address: "0000:41:00.0", protocol: infiniband}
      mpi_defaults: true
      memlock: unlimited
      firewall_ports: [18515-18520/tcp, 18515-18520/udp]
      node_descriptions: true
    register: tuning

  - name: Reboot if that is needed, one host at a time (ansible.builtin.reboot would take Python)
    ibkit.infiniband.reboot:
    when: tuning.reboot_required | default(false)
    throttle: 1

RETURN:
  mpi_ports:
    description: The ports that MPI uses by default.
    returned: with I(mpi_defaults)
    type: list
    elements: str
    sample: ["mlx4_0:1"]
  mpi_home:
    description: The installation that logins get.
    returned: with I(mpi_environment)
    type: str
  changes:
    description: What was done, or would be done in check mode.
    returned: success
    type: list
    elements: str
  reboot_required:
    description: Whether a port of I(port_protocols) needs a reboot, judged from its state in this run. No module reboots.
    returned: success
    type: bool
  reboot_reasons:
    description: Why. A reason that has already outlived a reboot fails the task instead.
    returned: success
    type: list
    elements: str
