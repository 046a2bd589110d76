---
# The one declaration of the bring-up's own variables. The planner checks the values against it, and takes the defaults from it.
# scripts/generate.py says how the comments "Subject:" and a last sentence "Default:" shape docs/variables.md.
argument_specs:
  variables:
    short_description: The variables that hold for a whole run
    description:
      - The role serves the playbook C(ibkit.infiniband.bringup) and its stages. Use the playbooks, not the role.
    author: The ibkit maintainers
    options:
      # Subject: Which hosts a run touches (scope.md)
      infiniband_hosts:
        description: >-
          The cluster's hosts, as an Ansible host pattern. Default: the groups C(infiniband), C(ib_subnet_managers) and
          C(ib_host_manager); without the group C(infiniband), all hosts.
        type: raw
      infiniband_maintenance:
        description: >-
          The hosts and switches to leave alone, by name, range, group or GUID. They are not changed, loaded or drained, and the nightly
          check does not visit them. Findings about their links count as acknowledged. Default: none.
        type: raw

      # Subject: Report and exports (report.md, running.md#exports)
      infiniband_report_dir:
        description: The folder on the controller that the report is written to.
        type: str
        default: infiniband-report
      infiniband_cluster_name:
        description: >-
          The cluster's name, in the report's title and as the label C(cluster) of the Prometheus metrics. By default, the title has the
          hosts' names, and the label is what most of those start with, or else C(infiniband).
        type: str
      infiniband_slurm_nodes:
        description: >-
          Slurm's nodes, such as C(gpu[001-128]), for C(topology.conf) and the list of hosts to drain. Set this if some hosts are not
          Slurm nodes, or if Slurm knows them by their short names. Default: all hosts, by their names in the inventory.
        type: str

      # Subject: Scanning the fabric (fabric.md, plans.md)
      infiniband_scan_fabric:
        description: Whether to scan the fabric. Set it to false where hosts may not send management packets, as in a guest with a VF.
        type: bool
        default: true
      infiniband_link_timeout:
        description: How many seconds to wait for a master subnet manager, and then for the ports to become active.
        type: int
        default: 120
      infiniband_expected_topology:
        description: >-
          The cabling plan, as a file on the controller: an Excel workbook, a cable list, the output of C(ibnetdiscover) or a snapshot.
          A workbook (C(.xlsx) or C(.xlsm)) needs openpyxl on the controller. Default: no plan.
        type: str
      infiniband_node_name_map:
        description: A node name map on the controller. It gives names to switches and adapters by their GUIDs.
        type: str
      infiniband_acknowledged:
        description: >-
          Known faults that are not to count towards the verdict, such as C([{node: leaf02, port: 22, reason: ticket 7}]). The value is
          the option C(acknowledged) of M(ibkit.infiniband.ib_fabric). Default: none.
        type: raw
      infiniband_accept_removed:
        description: >-
          The hosts, switches and cables that you removed on purpose, such as C([node07, leaf02 port 21]), or a whole fabric such as
          C(fabric-2). Give it for one run, and later runs no longer miss them. See C(accept_removed) of M(ibkit.infiniband.ib_fabric).
          Default: none.
        type: list
        elements: str
      infiniband_accept_mended:
        description: >-
          The cables that you reseated or cleaned, such as C([leaf02 port 21, gpu-041]), or C(all). Give it for one run, and their
          earlier flaps no longer count. See C(docs/running.md). Default: none.
        type: list
        elements: str
      infiniband_other_routing_engine:
        description: >-
          The routing engine of a master subnet manager that is not an OpenSM on one of the cluster's hosts, such as C(ar_updn) for UFM.
          The engine of an OpenSM on such a host is read from that host. See C(docs/verification.md). Default: the engine is not known.
        type: str
      infiniband_fabric_options:
        description: >-
          Any further options of M(ibkit.infiniband.ib_fabric), such as C(device), C(counter_limits) or C(m_key). Without C(m_key), the
          scan uses OpenSM's key. Default: none.
        type: dict

      # Subject: Updating switches, cables and adapters in band (firmware.md, bringup.md#the-stage-firmware)
      infiniband_allow_link_loss:
        description: >-
          Whether the stage C(firmware) may restart switches and activate cables, which drops links. If false, the images are written
          and stay pending. A managed switch then starts its new version at its next reload.
        type: bool
        default: false
      switch_fw_image_url:
        description: >-
          The firmware image for unmanaged switches, as a URL or a file on the controller. Default: no unmanaged switch is burnt.
        type: raw
      switch_psid:
        description: >-
          Burns only the unmanaged switches that have this PSID, or one of a list of PSIDs. Default: every switch that the image fits.
        type: raw
      infiniband_in_band_adapters:
        description: >-
          The hosts or GUIDs whose adapters get C(hca_fw_image_url) over the fabric, without a login. The firmware stays pending until
          those hosts reboot. True means all hosts outside the cluster, whatever C(--limit) is. True is refused if C(infiniband_hosts)
          leaves out hosts that would otherwise be the cluster's. Default: none.
        type: raw
      iffu_image_url:
        description: >-
          The firmware image for cables, as a URL or a file on the controller. It needs C(iffu_fw_version) and C(cable_part_number).
          Default: no cable is burnt.
        type: str
      iffu_fw_version:
        description: The firmware version that the cables' image holds, such as C(38.100.121).
        type: raw
      cable_part_number:
        description: The cables to update, as a regular expression that matches their whole part number.
        type: raw
      iffu_auto_update:
        description: >-
          Whether to update the cables switch by switch, rather than end by end. Use it on a large fabric. It is the option
          C(auto_update) of M(ibkit.infiniband.ib_cable_fw). Default: C(false).
        type: bool
      infiniband_firmware_fabrics:
        description: >-
          Further fabrics to update although their master subnet manager is on none of the cluster's hosts. Give their numbers from the
          report, such as C([2]), or C(all). Default: none.
        type: list
        elements: str
      infiniband_rollout_options:
        description: >-
          Further options for all modules of the stage C(firmware): C(batch_size), C(canary), C(exclude) and C(settle_seconds). Each
          device in C(exclude) must be on the fabric. To spare one that may be switched off, use C(infiniband_maintenance).
          Default: none.
        type: dict
      pass_fail_criteria:
        description: >-
          The share of devices that may fail in each step before the updates stop, such as
          C({mlnxos_upgrade: {max_fail_percentage: 10, action: stop}}). The steps are C(hca_fw_update) (the hosts' own adapters),
          C(mlnxos_upgrade), C(mlnxos_configure) (switch commands), C(ib_switch_fw_update), C(ib_hca_fw_update) (adapters in band) and
          C(ib_cable_fw_update). Default: no device may fail.
        type: raw

      # Subject: Managed switches (firmware.md, bringup.md#the-stage-firmware)
      mlnxos_switch_hostname:
        description: The host names of the managed switches, as a range expression.
        type: raw
      mlnxos_switch_username:
        description: >-
          The user that logs in to the managed switches. Default: C(admin).
        type: str
      mlnxos_switch_password:
        description: That user's password.
        type: raw
      mlnxos_image_url:
        description: >-
          The URL of the MLNX-OS image, or a list of URLs for an upgrade through several versions. Each switch fetches the image itself.
          Default: no managed switch is upgraded.
        type: raw
      infiniband_mlnxos_commands:
        description: >-
          Configuration commands for the managed switches: a list for all of them, or a map from range expressions to lists.
          Default: none.
        type: raw
      infiniband_mlnxos_ca_file:
        description: >-
          A PEM file on the controller, with the switches' certificate authority or their self-signed certificates. Default: the
          authorities that the manager host trusts.
        type: str
      infiniband_mlnxos_validate_certs:
        description: >-
          Whether to verify the switches' TLS certificates. Default: C(true).
        type: bool
      infiniband_mlnxos_remove_old_images:
        description: >-
          Whether to delete a switch's other image files, to make room for the new one. Default: C(false).
        type: bool
      infiniband_mlnxos_timeout:
        description: >-
          How many seconds a switch has for each of fetching the image, installing it and reloading. Default: C(1800).
        type: int

      # Subject: Canaries and batches of hosts (bundles.md#the-rollout)
      infiniband_host_canary:
        description: >-
          Whether a new driver or adapter firmware goes to canary hosts first. The other hosts get it once the canaries are healthy.
        type: bool
        default: true

      # Subject: Measuring bandwidth and latency (verification.md, soak.md)
      infiniband_perftest_schedule:
        description: >-
          Which pairs to measure. C(quick) tests each port as a sender and as a receiver, in a few rounds. C(full) tests all pairs of
          each rail. Default: C(quick).
        type: str
        choices: [quick, full]
      infiniband_perftest_settings:
        description: >-
          Settings of the bandwidth tests, as a map with any of C(size), C(iterations) or C(duration) (in seconds), C(queue_pairs),
          C(gid_index) and C(gpu_api). See C(settings) of M(ibkit.infiniband.ib_perf_plan). Default: none.
        type: dict
      infiniband_perftest_tcp_port:
        description: >-
          The TCP port for perftest's handshake on a host's first InfiniBand port. Each further InfiniBand port uses the next TCP port.
          Default: C(18515).
        type: int
      infiniband_perftest_start_delay:
        description: >-
          How many seconds after they are planned the tests start together, so that they load the whole fabric at once. With 0, each
          pair starts as soon as both its hosts are ready. Default: C(0).
        type: int
      infiniband_soak_minutes:
        description: >-
          How many minutes to load every cable after the measurements, up to 4320. The errors and flaps under that load are judged. 0
          means no soak.
        type: float
        default: 0

      # Subject: Limits of bandwidth and latency (verification.md#what-passes)
      infiniband_floor_percent:
        description: >-
          A test is slow below this percentage of what the slowest link on its path can carry, PCIe links included. Default: C(85).
        type: float
      infiniband_peer_percent:
        description: >-
          A test is slow below this percentage of the best pair with the same kind of hardware and memory. Default: C(93).
        type: float
      infiniband_latency_warning_us:
        description: >-
          A typical latency above this many microseconds is a warning. The limit is for a path through one switch, and each further
          switch adds 0.25. Default: C(2).
        type: float
      infiniband_latency_p99_us:
        description: >-
          A 99th percentile of latency above this many microseconds is an error. Each switch after the first adds 0.25. Default: C(4.2).
        type: float
      infiniband_latency_peer_factor:
        description: >-
          A latency is an error above this many times that of the best pair with the same kind of hardware and as many switches on its
          path. Default: C(2.1).
        type: float

      # Subject: ClusterKit (verification.md#clusterkit)
      clusterkit_hostname:
        description: >-
          The hosts that run NVIDIA's ClusterKit, as a range expression or a list. Default: the stage C(clusterkit) is left out.
        type: raw
      clusterkit_options:
        description: >-
          Further arguments for C(clusterkit.sh), such as C(["--traffic", "1"]). Default: none.
        type: raw
      clusterkit_path:
        description: >-
          The path of the script that starts ClusterKit. Default: HPC-X's C(clusterkit.sh).
        type: str
      ib_device:
        description: >-
          The devices that ClusterKit uses, such as C(mlx5_0) or C(mlx5_0:1,mlx5_1:1). Default: ClusterKit chooses.
        type: raw
      infiniband_clusterkit_hpcx:
        description: >-
          The folder of HPC-X on the hosts. Default: C(/opt/hpcx).
        type: str
      infiniband_clusterkit_timeout:
        description: >-
          How many seconds ClusterKit may run. Default: C(14400).
        type: int

      # Subject: The nightly check (running.md#every-night)
      infiniband_health_check_hosts:
        description: Whether the nightly check also checks each host. If false, it only scans the fabric.
        type: bool
        default: true
      infiniband_health_measure:
        description: >-
          Whether the nightly check also measures bandwidth and latency. That loads every link, so C(infiniband_drain_tasks) runs first.
        type: bool
        default: false

      # Subject: Upgrades and returning a host to service (running.md#upgrading-a-driver-or-firmware)
      infiniband_max_out_of_service:
        description: >-
          The most hosts that an upgrade has out of service at a time, as a number or as a share of the cluster such as C(5%). Raise
          C(infiniband_throttle_reboot) with it, or the hosts still reboot one by one.
        type: raw
        default: 1
      infiniband_busy_wait_minutes:
        description: >-
          How many minutes in all an upgrade waits for hosts that have jobs. It then resumes those hosts and ends. With 0, it upgrades
          only idle hosts.
        type: int
        default: 1440
      infiniband_busy_poll_seconds:
        description: How many seconds an upgrade pauses before it asks the busy hosts again.
        type: int
        default: 60
      infiniband_allow_manager_outage:
        description: Whether an upgrade may change the host of a fabric's only subnet manager. If false, that host is left as it is.
        type: bool
        default: false
      infiniband_reference_hosts:
        description: >-
          Two or three healthy hosts that C(return_to_service) measures against, by name, range or group. They must be on the same
          fabrics as the returning hosts, and as fast. They are loaded, but never changed. Default: none, and C(return_to_service) is
          refused.
        type: raw

      # Subject: Set by AWX's workflow, not by you (awx.md)
      infiniband_stage_in_bringup:
        description: True in the jobs of the workflow. These leave the verdict to the last job, which writes the report.
        type: bool
        default: false
      infiniband_stage_leave_adapters:
        description: True in the sliced job that prepares the hosts. That job leaves the adapters' firmware to the next job.
        type: bool
        default: false
  host_variables:
    short_description: The variables that may differ by host
    options:
      # Subject: Canaries and batches of hosts (bundles.md#the-rollout)
      infiniband_replace_canary:
        description: Whether to go on with another host as the canary, although the canary of an earlier run is still not healthy.
        type: bool
        default: false
      infiniband_host_batch_size:
        description: >-
          How many hosts get the change at a time, after the canaries. Default: a quarter of the hosts, but at least 20.
        type: int

      # Subject: Upgrades and returning a host to service (running.md#upgrading-a-driver-or-firmware)
      infiniband_busy_tasks:
        description: >-
          The absolute path of your task file that tells an upgrade whether a host has jobs. It must change nothing, and set
          C(infiniband_host_busy). C(examples/slurm-busy.yml) is one for Slurm.
        type: str

      # Subject: Checks of the hosts (checks.md#hosts, hosts.md)
      infiniband_expected_ports:
        description: >-
          The ports that must be active, such as C([mlx5_0, mlx5_1:1]). Other ports are not checked. Default: all InfiniBand ports; an
          unused port that is down is only a warning.
        type: raw
      infiniband_expected_rate_gbps:
        description: >-
          The lowest rate that an active port may have, in Gb/s. Default: a host's ports are compared with each other.
        type: float
      infiniband_ping_peers:
        description: >-
          The IPoIB addresses that the host pings. Default: the next host in each IPoIB subnet.
        type: raw
      infiniband_skip_host_checks:
        description: >-
          The checks to leave out: any of C(modules), C(driver), C(port_state), C(port_rate), C(pcie), C(gpudirect),
          C(memory_registration), C(memory_lock), C(address) and C(peer). This is the option C(skip_checks) of
          M(ibkit.infiniband.ib_host_check). Default: none.
        type: raw

      # Subject: The nightly check (running.md#every-night)
      infiniband_skip_drift:
        description: >-
          What the nightly check does not compare with the inventory: any of C(driver), C(firmware), C(addresses), C(vfs) and C(tuning).
          Default: none.
        type: list
        elements: str
        choices: [driver, firmware, addresses, vfs, tuning]

      # Subject: Measuring bandwidth and latency (verification.md, soak.md)
      infiniband_perftest_address:
        description: >-
          The address at which other hosts reach this host for perftest's TCP handshake. Default: the host's default IPv4 address.
        type: str
      infiniband_perftest_devices:
        description: >-
          The RDMA devices to measure. They may also be VFs or RoCE devices. Default: the host's InfiniBand ports that belong to the
          cluster.
        type: raw
      infiniband_perftest_gpus:
        description: >-
          The GPU whose memory each device uses in the tests, such as C({mlx5_0: 0, mlx5_1: 1}). perftest must be built with support for
          GPUs. Default: the tests use host memory.
        type: dict
      infiniband_perftest_timeout:
        description: >-
          How many seconds one test may take. Default: C(120).
        type: int
  task_variables:
    short_description: The variables that tasks read, rather than the planner
    options:
      # Subject: NVIDIA's downloads (bundles.md)
      hca_fw_image_url:
        description: NVIDIA's name for C(infiniband_firmware_images), with one image. If both are set, C(infiniband_firmware_images) wins.
        type: str
      hca_psid:
        description: NVIDIA's name for C(infiniband_firmware_psid).
        type: raw
      ofed_version:
        description: >-
          The version of MLNX_OFED to install from NVIDIA's tarball, in quotes, such as C("5.6-1.0.3.3"). The host is upgraded or
          downgraded to it.
        type: raw
      ofed_package_url:
        description: >-
          The URL or path of MLNX_OFED's tarball or ISO. Default: derived from C(ofed_version).
        type: raw
      ofed_checksum:
        description: The checksum of that file, such as C(sha256:) followed by the digits.
        type: raw
      ofed_dependencies:
        description: >-
          The packages to install before MLNX_OFED. Default: none.
        type: raw
      ofed_install_options:
        description: >-
          Further arguments for MLNX_OFED's installer, such as C(--hpc). Default: none.
        type: raw
      mft_version:
        description: The version of MFT to install, in quotes, such as C("4.20.0-34"). The host is upgraded or downgraded to it.
        type: raw
      mft_package_url:
        description: >-
          The URL or path of MFT's archive. Default: derived from C(mft_version).
        type: raw
      mft_checksum:
        description: The checksum of that file, such as C(sha256:) followed by the digits.
        type: raw
      mft_dependencies:
        description: >-
          The packages to install before MFT. Default: none.
        type: raw
      mft_install_options:
        description: >-
          Further arguments for MFT's installer, such as C(--without-kernel). Default: none.
        type: raw
      hpcx_version:
        description: The version of HPC-X to install, in quotes, such as C("2.11.0"). The host is upgraded or downgraded to it.
        type: raw
      hpcx_package_url:
        description: >-
          The URL or path of HPC-X's archive. Default: derived from C(hpcx_version).
        type: raw
      hpcx_checksum:
        description: The checksum of that file, such as C(sha256:) followed by the digits.
        type: raw
      hpcx_dependencies:
        description: >-
          The packages to install before HPC-X. Default: none.
        type: raw
      ufm_telemetry_version:
        description: >-
          The version of UFM Telemetry to install on the manager host, in quotes. UFM Telemetry has no public URL, so set
          C(ufm_telemetry_package_url) too.
        type: raw
      ufm_telemetry_package_url:
        description: The URL or path of UFM Telemetry's archive.
        type: raw
      ufm_telemetry_checksum:
        description: The checksum of that file, such as C(sha256:) followed by the digits.
        type: raw
      ufm_telemetry_dependencies:
        description: >-
          The packages to install before UFM Telemetry. Default: none.
        type: raw
      infiniband_download_mirror:
        description: >-
          Your mirror of NVIDIA's downloads: a URL, or a folder on the hosts, that holds C(ofed/), C(MFT/) and C(hpc/hpc-x/).
          Default: NVIDIA's server.
        type: str
      infiniband_bundle_folder:
        description: >-
          The folder that HPC-X and UFM Telemetry are unpacked in. Hosts may share it. A folder that every user may write to is refused.
          Default: C(/opt).
        type: str

      # Subject: In your drain and resume tasks (scope.md#drain-first-resume-last)
      infiniband_already_drained:
        description: Your drain tasks set this to true if the host was out of service already. The run then does not resume the host.
        type: bool
      infiniband_drain_may_defer:
        description: >-
          An upgrade sets this to true for your drain tasks. They may then set C(infiniband_host_busy) and return, instead of waiting
          for the host's jobs to end.
        type: bool
      infiniband_host_busy:
        description: Your drain tasks and C(infiniband_busy_tasks) set this to true if the host still has jobs.
        type: bool
      infiniband_resume_any_reason:
        description: >-
          The run sets this for your resume tasks. It is true if the host is to go back into service, whoever drained it. Only
          C(return_to_service) asks for that.
        type: bool
      infiniband_resumed:
        description: >-
          Your resume tasks may set this to false if they left the host out of service. The run then does not report the host as
          resumed.
        type: bool

      # Subject: Bug reports (troubleshooting.md#reporting-a-bug)
      infiniband_bug_report_timeout:
        description: >-
          How many seconds the playbook C(bug_report) waits for each host. Default: C(180).
        type: int
