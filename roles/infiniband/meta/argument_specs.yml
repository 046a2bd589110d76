---
# The one declaration of the role's variables. scripts/lint --fix writes defaults/main.yml from it.
# Ansible evaluates an entry point's options before its first task. That would refuse a variable that refers to the
# role's own facts, or that this host has no use for. So they are listed under an entry point of their own.
argument_specs:
  main:
    short_description: Set up a host's InfiniBand driver, firmware, SR-IOV, IPoIB and tuning
    description:
      - It chains the entry points C(prepare), C(reboot) and C(configure). C(docs/role.md) has the details.
      - The entry point C(variables) lists the variables, which are the same for all.
  variables:
    short_description: Check the types of the role's variables, without a call to the host
    options:
      infiniband_configure_repos:
        description: Whether to set up NVIDIA's repository.
        type: bool
        default: true
      infiniband_apt_repository:
        description: A URL or a whole line of C(sources.list). Unset, it is derived from the host's OS and CPU.
        type: str
      infiniband_yum_repository:
        description: A URL. Unset, it is derived from the host's OS and CPU.
        type: str
      infiniband_gpg_key:
        description: A URL or a path on the host, or a list of them. Unset, it is derived.
        type: raw
      infiniband_mirror:
        description: The folder that holds C(mlnx_ofed/) and C(doca/), in place of NVIDIA's server.
        type: str
      infiniband_refresh_keys:
        description: Downloads the keys again. By default, as C(infiniband_upgrade).
        type: bool
        default: "{{ infiniband_upgrade }}"
      infiniband_apt_priority:
        description: The priority of the pin. Unset, there is no pin.
        type: int
      infiniband_apt_pin_release:
        description: What the pin applies to. By default, the stack's origin.
        type: str
        default: >-
          {{ 'release o=NVIDIA, l=DOCA' if infiniband_stack | default('') == 'doca' else 'release o=MLNX_OFED' }}
      infiniband_stack:
        description: By default, it follows from the package's name.
        type: str
        choices: [mlnx_ofed, doca, inbox]
      infiniband_ofed_version:
        description: The release to upgrade or downgrade to, such as C(24.10-1.1.4.0).
        type: raw
      infiniband_ofed_bundle:
        description: NVIDIA's tarball or ISO in place of the repository, as C(bundle) of M(ibkit.infiniband.ib_ofed).
        type: raw
      infiniband_upgrade:
        description: Upgrades the stack to the repository's newest.
        type: bool
        default: false
      infiniband_install_mlnx_ofed:
        description: Installs the stack's main package. By default, unless repository and kernel modules are both off.
        type: bool
        default: "{{ infiniband_configure_repos | bool or infiniband_install_kernel_modules | bool }}"
      infiniband_mlnx_ofed_flavor:
        description: The end of the main package's name.
        type: str
        default: "basic"
      infiniband_ofed_package:
        description: The main package, such as C(doca-ofed). By default, C(mlnx-ofed-) and the flavor.
        type: str
        default: >-
          {{ {'doca': 'doca-ofed', 'inbox': 'rdma-core'}.get(infiniband_stack | default(''),
          'mlnx-ofed-' ~ infiniband_mlnx_ofed_flavor) }}
      infiniband_install_kernel_modules:
        description: Installs, builds and loads them.
        type: bool
        default: true
      infiniband_kernel_headers_package:
        description: The running kernel's release is appended. Debian family only.
        type: str
        default: "linux-headers"
      infiniband_dkms_postinst:
        description: Installs a hook that builds the driver first for each new kernel. Debian family only.
        type: bool
        default: false
      infiniband_tools:
        description: Further packages.
        type: list
        default: ["infiniband-diags", "mstflint", "perftest"]
      infiniband_skip_driver_checks:
        description: C(cards), C(secure_boot) or C(storage), to install a driver that may not work on the host.
        type: list
        default: []
      infiniband_removable_packages:
        description: Packages outside the stack that an install may remove, as names or shell patterns.
        type: list
      infiniband_exclude_devices:
        description: >-
          Devices that are not the cluster's. They are not checked, measured, scanned from, burnt,
          given to MPI or taken by C(first_linked).
        type: list
        default: []
      infiniband_firmware_images:
        description: Adapter firmware, as C(images) of M(ibkit.infiniband.ib_hca_fw). Unset, nothing is burnt.
        type: raw
      infiniband_firmware_psid:
        description: One PSID or a list. Unset, every card that an image fits is burnt.
        type: raw
      infiniband_port_protocols:
        description: As C(port_protocols) of M(ibkit.infiniband.ib_tuning). Unset, no port is switched.
        type: list
      infiniband_ipoib_interfaces:
        description: As C(interfaces) of M(ibkit.infiniband.ib_ipoib). Unset, no interface is touched.
        type: list
      infiniband_ipoib_backend:
        description: As C(backend) of M(ibkit.infiniband.ib_ipoib).
        type: str
        default: "auto"
      infiniband_ipoib_source_routing:
        description: Makes each of several ports in one subnet answer for its own address.
        type: bool
      infiniband_ipoib_enhanced:
        description: RHEL family only. False makes connected mode with MTU 65520 the default.
        type: bool
        default: true
      infiniband_hca_devices:
        description: As C(devices) of M(ibkit.infiniband.ib_sriov).
        type: list
      infiniband_guid_scheme:
        description: C(unique) derives the VFs' GUIDs from the adapter's own.
        type: str
        choices: [prefix, unique]
        default: "prefix"
      infiniband_guid_prefix:
        description: As C(guid_prefix) of M(ibkit.infiniband.ib_sriov). Empty, it is 4d:69:6c:61:00, but for one host only.
        type: str
        default: ""
      infiniband_mpi_defaults:
        description: Keeps MPI on the InfiniBand ports. False removes these defaults.
        type: bool
      infiniband_mpi_ports:
        description: The ports for MPI, in place of the InfiniBand ports that have a link.
        type: list
      infiniband_open_mpi_homes:
        description: Further installations of Open MPI that get the defaults.
        type: list
      infiniband_mpi_environment:
        description: The MPI that logins get, which is C(doca), C(hpcx) or C(absent).
        type: str
      infiniband_mpi_home:
        description: That MPI's folder, in place of the newest.
        type: str
      infiniband_memlock:
        description: The memory lock limit, which is C(unlimited), a number of KiB, or C(absent).
        type: raw
      infiniband_firewall_ports:
        description: Ports to open in firewalld, such as C(18515-18520/tcp).
        type: list
      infiniband_firewall_zone:
        description: In place of firewalld's default zone.
        type: str
      infiniband_node_descriptions:
        description: Names each adapter C(HOST DEVICE) on the fabric.
        type: bool
      infiniband_install_command:
        description: Installs the command C(ibkit). If this is unset, a bring-up installs it on the hosts that scan.
        type: bool
      infiniband_command_path:
        description: Where it goes. By default, C(/usr/local/bin/ibkit).
        type: str
      infiniband_allow_reboot:
        description: If false, every run warns of the reboot that is still needed.
        type: bool
        default: true
      infiniband_throttle_reboot:
        description: How many hosts are down at a time. 0 is all.
        type: int
        default: 1
      infiniband_reboot_timeout:
        description: Seconds to wait for a host.
        type: int
        default: 1200
      infiniband_drain_tasks:
        description: The absolute path of a task file that runs before a reboot or a load test.
        type: str
      infiniband_resume_tasks:
        description: The absolute path of a task file that runs after it.
        type: str
      infiniband_allow_driver_reload:
        description: Loads a changed driver without a reboot. By default, as C(infiniband_allow_reboot).
        type: bool
        default: "{{ infiniband_allow_reboot }}"
      infiniband_allow_downgrade:
        description: Burns firmware that is older than the device's.
        type: bool
        default: false
      infiniband_allow_disconnect:
        description: Removes an address that an ssh session uses, or switches the protocol of a port in use.
        type: bool
        default: false
      infiniband_allow_vf_loss:
        description: Destroys or rebinds VFs that are in use.
        type: bool
        default: false
      infiniband_allow_firmware_updater:
        description: Accepts packages that depend on C(mlnx-fw-updater), which is then told not to flash.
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
