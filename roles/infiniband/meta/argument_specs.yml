---
# The one declaration of the role's variables. scripts/lint --fix writes defaults/main.yml from it.
# Ansible evaluates an entry point's options before its first task. That would refuse a variable that refers to the
# role's own facts, or that this host has no use for. So they are listed under an entry point of their own.
# scripts/generate.py says how the comments "Subject:" and a last sentence "Default:" shape docs/variables.md.
argument_specs:
  main:
    short_description: Set up a host's InfiniBand driver, firmware, SR-IOV, IPoIB and tuning
    description:
      - It chains the entry points C(prepare), C(reboot) and C(configure). C(docs/role.md) has the details.
      - The entry point C(variables) lists the variables, which are the same for all.
  variables:
    short_description: Check the types of the role's variables, without a call to the host
    options:
      # Subject: Package repository (role.md#repository)
      infiniband_configure_repos:
        description: >-
          Whether to set up NVIDIA's package repository. On an appliance such as a DGX, set this and
          C(infiniband_install_kernel_modules) to false. The host then keeps its own driver and gets only the tools.
        type: bool
        default: true
      infiniband_apt_repository:
        description: >-
          The repository for the Debian family, as a URL or as a whole line of C(sources.list). Default: derived from
          C(infiniband_mirror).
        type: str
      infiniband_yum_repository:
        description: >-
          The URL of the repository for the RHEL family. Default: derived from C(infiniband_mirror).
        type: str
      infiniband_gpg_key:
        description: >-
          The repository's signing key, as a URL or a path on the host. Give a list for several keys. Default: derived from
          C(infiniband_mirror).
        type: raw
      infiniband_mirror:
        description: >-
          The URL of your mirror's folder that holds C(mlnx_ofed/) and C(doca/). The URLs of the repository and its key are derived from
          this URL, the stack, the version, and the host's OS and CPU. Default: NVIDIA's server.
        type: str
      infiniband_refresh_keys:
        description: >-
          Whether to download the signing keys again. Without this, a host that is already set up downloads nothing, and so misses a key
          that was renewed at the same URL. Default: as C(infiniband_upgrade).
        type: bool
        default: "{{ infiniband_upgrade }}"
      infiniband_apt_priority:
        description: >-
          The priority of an apt pin for the repository's packages. Default: no pin.
        type: int
      infiniband_apt_pin_release:
        description: >-
          The packages that the apt pin applies to. Default: C(release o=MLNX_OFED), or for DOCA C(release o=NVIDIA, l=DOCA).
        type: str
        default: >-
          {{ 'release o=NVIDIA, l=DOCA' if infiniband_stack | default('') == 'doca' else 'release o=MLNX_OFED' }}

      # Subject: Driver (drivers.md)
      infiniband_stack:
        description: >-
          The driver stack: C(mlnx_ofed), C(doca), or C(inbox) for the distribution's own driver. Default: follows from the name in
          C(infiniband_ofed_package).
        type: str
        choices: [mlnx_ofed, doca, inbox]
      infiniband_ofed_version:
        description: >-
          The release of the stack to install from the repository, such as C(24.10-1.1.4.0) or C("3.2"). The host is upgraded or
          downgraded to this release.
        type: raw
      infiniband_ofed_bundle:
        description: >-
          Installs MLNX_OFED from NVIDIA's tarball or ISO instead of a repository. The value is the option C(bundle) of
          M(ibkit.infiniband.ib_ofed), such as C({version: 5.6-1.0.3.3}). See C(docs/bundles.md).
        type: raw
      infiniband_upgrade:
        description: Whether to upgrade the stack to the newest release in the repository.
        type: bool
        default: false
      infiniband_install_mlnx_ofed:
        description: >-
          Whether to install the stack's main package, C(infiniband_ofed_package). Default: true, unless both
          C(infiniband_configure_repos) and C(infiniband_install_kernel_modules) are false.
        type: bool
        default: "{{ infiniband_configure_repos | bool or infiniband_install_kernel_modules | bool }}"
      infiniband_mlnx_ofed_flavor:
        description: The flavor of MLNX_OFED, which is the end of its main package's name. C(basic) installs C(mlnx-ofed-basic).
        type: str
        default: "basic"
      infiniband_ofed_package:
        description: >-
          The name of the stack's main package. Default: C(mlnx-ofed-) and the flavor; C(doca-ofed) for DOCA; C(rdma-core) for C(inbox).
        type: str
        default: >-
          {{ {'doca': 'doca-ofed', 'inbox': 'rdma-core'}.get(infiniband_stack | default(''),
          'mlnx-ofed-' ~ infiniband_mlnx_ofed_flavor) }}
      infiniband_install_kernel_modules:
        description: Whether to install, build and load the driver's kernel modules.
        type: bool
        default: true
      infiniband_kernel_headers_package:
        description: The package with the kernel's headers. The role appends the running kernel's release to this name. Debian family only.
        type: str
        default: "linux-headers"
      infiniband_dkms_postinst:
        description: >-
          Whether to install a hook that builds the driver for each new kernel, ahead of the DKMS modules that depend on it. Debian
          family only.
        type: bool
        default: false
      infiniband_tools:
        description: The packages to install besides the stack.
        type: list
        default: ["infiniband-diags", "mstflint", "perftest"]
      infiniband_skip_driver_checks:
        description: >-
          The safety checks to skip, so that a driver is installed although it may not work on the host. The checks are C(cards),
          C(secure_boot) and C(storage).
        type: list
        default: []
      infiniband_removable_packages:
        description: >-
          The packages outside the stack that a driver's installation may remove, as names or shell patterns. Default: none.
        type: list

      # Subject: Devices to leave alone (hosts.md#the-clusters-ports)
      infiniband_exclude_devices:
        description: >-
          The RDMA devices that do not belong to the cluster, by name, PCI address or shell pattern. They are not checked, measured,
          scanned from, given to MPI or chosen by C(first_linked). An adapter is not burnt if all its devices are excluded.
        type: list
        default: []

      # Subject: Adapter firmware and port protocols (role.md#firmware)
      infiniband_firmware_images:
        description: >-
          The firmware images for the host's adapters, as URLs or paths on the host. The value is the option C(images) of
          M(ibkit.infiniband.ib_hca_fw). Default: no adapter is burnt.
        type: raw
      infiniband_firmware_psid:
        description: >-
          Burns only the adapters that have this PSID, or one of a list of PSIDs. Default: every adapter that an image fits, except an
          NVLink bridge.
        type: raw
      infiniband_port_protocols:
        description: >-
          The ports to switch between InfiniBand and Ethernet. Each item is an item of C(port_protocols) of
          M(ibkit.infiniband.ib_tuning), such as C({pci_address: "0000:41:00.0", protocol: infiniband}). Default: no port is switched.
        type: list

      # Subject: IPoIB (ipoib.md)
      infiniband_ipoib_interfaces:
        description: >-
          The IPoIB interfaces to configure, such as C([{iface: ib0, address: 10.0.128.2/17}]). Each item is an item of C(interfaces) of
          M(ibkit.infiniband.ib_ipoib), and C(iface) is another word for its C(name). Default: no interface is touched.
        type: list
      infiniband_ipoib_backend:
        description: >-
          The network manager to write the configuration for: C(networkmanager), C(ifupdown), C(ifcfg), C(netplan) or C(networkd).
          C(auto) detects which one the host uses.
        type: str
        default: "auto"
      infiniband_ipoib_source_routing:
        description: >-
          For a host with several ports in one IP subnet: whether to make each port answer for its own address. Default: C(false).
        type: bool
      infiniband_ipoib_enhanced:
        description: >-
          False turns enhanced IPoIB off, and makes connected mode with an MTU of 65520 the default. That needs an MLNX_OFED older than
          23.07. RHEL family only.
        type: bool
        default: true

      # Subject: SR-IOV (role.md#sr-iov)
      infiniband_hca_devices:
        description: >-
          The adapters to set up SR-IOV on. Each item has the keys C(device), C(pci_bus), C(sriov_en), C(num_of_vfs) and C(policy), as
          in C(devices) of M(ibkit.infiniband.ib_sriov).
        type: list
      infiniband_guid_scheme:
        description: >-
          How virtual functions (VFs) get their GUIDs. C(prefix) builds them from C(infiniband_guid_prefix). C(unique) derives them from
          the adapter's own GUID.
        type: str
        choices: [prefix, unique]
        default: "prefix"
      infiniband_guid_prefix:
        description: >-
          The first five bytes of the VFs' GUIDs. They are followed by 00, the adapter's position in C(infiniband_hca_devices), and the
          VF's number. Hosts with the same prefix get the same GUIDs. So if several hosts have VFs, you must set this variable or choose
          the scheme C(unique). Default: C(4d:69:6c:61:00), for a single host only.
        type: str
        default: ""

      # Subject: Tuning (role.md#tuning)
      infiniband_mpi_defaults:
        description: >-
          True writes defaults that keep Open MPI, UCX, NCCL and Intel MPI on the InfiniBand ports. False removes these defaults.
          Default: nothing is touched.
        type: bool
      infiniband_mpi_ports:
        description: >-
          The ports that those defaults name, such as C([mlx4_0:1]). Default: the InfiniBand ports that have a link.
        type: list
      infiniband_open_mpi_homes:
        description: >-
          Further installations of Open MPI that get those defaults, such as C([/opt/openmpi]). Default: none.
        type: list
      infiniband_mpi_environment:
        description: >-
          The MPI that login shells get in their environment: C(doca) or C(hpcx). C(absent) removes the setting. Default: nothing is
          touched.
        type: str
      infiniband_mpi_home:
        description: >-
          The folder of that MPI, such as C(/opt/hpcx-v2.21). Default: the newest installation.
        type: str
      infiniband_memlock:
        description: >-
          The locked-memory limit of logins and services: C(unlimited) or a number of KiB. C(absent) removes the setting. A running
          C(slurmd) gets the new limit when it restarts. Default: nothing is touched.
        type: raw
      infiniband_firewall_ports:
        description: >-
          The ports to open in firewalld, such as C([18515-18520/tcp]). Default: none.
        type: list
      infiniband_firewall_zone:
        description: >-
          The firewalld zone to open those ports in, such as C(public). Default: firewalld's default zone.
        type: str
      infiniband_node_descriptions:
        description: >-
          True sets each adapter's node description to C(HOST DEVICE), now and at every boot. Default: nothing is touched.
        type: bool

      # Subject: The command ibkit (command.md)
      infiniband_install_command:
        description: >-
          True installs the command C(ibkit) on this host, and false never installs it. An installed command is not removed, and its
          settings are kept up to date either way. Default: a bring-up installs it on the hosts that scan.
        type: bool
      infiniband_command_path:
        description: >-
          The path to install the command at. Default: C(/usr/local/bin/ibkit).
        type: str

      # Subject: Reboots and other disruption (role.md#reboots-and-other-disruption)
      infiniband_allow_reboot:
        description: Whether a host may be rebooted when a change needs that. If false, every run warns of the reboot that is still needed.
        type: bool
        default: true
      infiniband_throttle_reboot:
        description: How many hosts may be down for a reboot at a time. 0 means all.
        type: int
        default: 1
      infiniband_reboot_timeout:
        description: How many seconds to wait for a host to come back from a reboot.
        type: int
        default: 1200
      infiniband_drain_tasks:
        description: >-
          The absolute path of your task file that takes a host out of service. It runs before a driver change, a burn, a reboot, a load
          test or the loss of a link. C(examples/slurm-drain.yml) is one for Slurm. See C(docs/scope.md). Default: no host is drained.
        type: str
      infiniband_resume_tasks:
        description: >-
          The absolute path of your task file that puts a drained host back into service. C(examples/slurm-resume.yml) is one for Slurm.
        type: str
      infiniband_allow_undrained:
        description: >-
          Whether a host that has no C(infiniband_drain_tasks) may be rebooted or upgraded whatever runs on it. If false, such a host is
          not rebooted while jobs use RDMA on it, and the playbook C(upgrade) refuses to start.
        type: bool
        default: false
      infiniband_allow_driver_reload:
        description: >-
          Whether a changed driver may be loaded without a reboot, if nothing uses the driver. Default: as C(infiniband_allow_reboot).
        type: bool
        default: "{{ infiniband_allow_reboot }}"
      infiniband_allow_downgrade:
        description: Whether to burn firmware that is older than the device's. In a bring-up, this also holds for switches and cables.
        type: bool
        default: false
      infiniband_allow_disconnect:
        description: Whether to remove an address that an ssh session uses, or to switch the protocol of a port that is in use.
        type: bool
        default: false
      infiniband_allow_vf_loss:
        description: Whether to destroy or rebind virtual functions that are in use.
        type: bool
        default: false
      infiniband_allow_firmware_updater:
        description: Whether to install packages that depend on C(mlnx-fw-updater). The updater is then told not to burn any adapter.
        type: bool
        default: false
  preview:
    short_description: Refuse bad input, and change nothing
  prepare:
    short_description: Install the driver, and bring the cards up to date
  reboot:
    short_description: Reboot the host if that is needed and allowed
  configure:
    short_description: Make the VFs, configure IPoIB, and tune the host
