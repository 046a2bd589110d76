---
# The one declaration of the bring-up's own variables. The planner checks the values against it, and takes the defaults from it.
argument_specs:
  variables:
    short_description: The variables that hold for a whole run
    description:
      - The role serves the playbook C(ibkit.infiniband.bringup) and its stages. Use the playbooks, not the role.
    author: The ibkit maintainers
    options:
      infiniband_hosts:
        description: The cluster's hosts, as a pattern. By default the group C(infiniband) and the managers' groups, or else all.
        type: raw
      infiniband_report_dir:
        description: The folder on the controller that the report is written to.
        type: str
        default: infiniband-report
      infiniband_cluster_name:
        description: The label C(cluster) of the metrics. By default, what most hosts' names start with.
        type: str
      infiniband_slurm_nodes:
        description: Slurm's nodes, such as C(gpu[001-128]), for the topology and the hosts to drain. By default, all hosts.
        type: str
      infiniband_maintenance:
        description: Hosts and switches that are left alone, by name, range, group or GUID.
        type: raw
      infiniband_reference_hosts:
        description: The sound hosts that C(return_to_service) measures against, by name, range or group. They are loaded, but not changed.
        type: raw
      infiniband_host_canary:
        description: Whether a new driver or adapter firmware goes to canary hosts first.
        type: bool
        default: true
      infiniband_max_out_of_service:
        description: The most hosts that are out of service during an upgrade, as a number or as a share such as C(5%).
        type: raw
        default: 1
      infiniband_busy_wait_minutes:
        description: How long an upgrade waits for busy hosts, in all. With 0 it takes only those that are idle.
        type: int
        default: 1440
      infiniband_busy_poll_seconds:
        description: How long an upgrade waits before it asks busy hosts again.
        type: int
        default: 60
      infiniband_allow_undrained:
        description: Whether an upgrade may change hosts that have no drain tasks, whatever runs on them.
        type: bool
        default: false
      infiniband_allow_manager_outage:
        description: Whether an upgrade may take down a fabric's only subnet manager.
        type: bool
        default: false
      infiniband_link_timeout:
        description: Seconds to wait for a master subnet manager, and then for active ports.
        type: int
        default: 120
      infiniband_scan_fabric:
        description: False where hosts may not send management packets.
        type: bool
        default: true
      infiniband_expected_topology:
        description: >-
          The cabling plan on the controller: an Excel workbook (C(.xlsx) or C(.xlsm), which takes openpyxl there), or
          any file that C(expected) of M(ibkit.infiniband.ib_fabric) reads.
        type: str
      infiniband_node_name_map:
        description: A node name map on the controller.
        type: str
      infiniband_acknowledged:
        description: Known faults, as C(acknowledged) of M(ibkit.infiniband.ib_fabric).
        type: raw
      infiniband_accept_removed:
        description: What was removed on purpose, as C(accept_removed) of M(ibkit.infiniband.ib_fabric), or a whole C(fabric-2).
        type: list
        elements: str
      infiniband_accept_mended:
        description: The cables that were mended, as C(accept_mended) of M(ibkit.infiniband.ib_fabric).
        type: list
        elements: str
      infiniband_fabric_options:
        description: Further options of M(ibkit.infiniband.ib_fabric).
        type: dict
      infiniband_other_routing_engine:
        description: The routing engine of a master subnet manager that is no OpenSM on a host of the cluster, such as UFM.
        type: str
      infiniband_health_check_hosts:
        description: Whether the nightly check visits the hosts.
        type: bool
        default: true
      infiniband_health_measure:
        description: Whether the nightly check measures bandwidth and latency.
        type: bool
        default: false
      infiniband_allow_link_loss:
        description: Whether the stage firmware may restart switches and activate cables.
        type: bool
        default: false
      infiniband_firmware_fabrics:
        description: The numbers of further fabrics that get firmware although their master is on no host of the cluster, or C(all).
        type: list
        elements: str
      infiniband_rollout_options:
        description: Further options for the modules of the stage firmware, such as C(batch_size).
        type: dict
      pass_fail_criteria:
        description: The share of devices that may fail, by step.
        type: raw
      mlnxos_image_url:
        description: The MLNX-OS image, or a list of them.
        type: raw
      mlnxos_switch_hostname:
        description: The managed switches, as a range expression.
        type: raw
      mlnxos_switch_username:
        description: Their user. By default, C(admin).
        type: str
      mlnxos_switch_password:
        description: Their password.
        type: raw
      infiniband_mlnxos_commands:
        description: Commands for the managed switches.
        type: raw
      infiniband_mlnxos_ca_file:
        description: A PEM file on the controller, with the switches' authority.
        type: str
      infiniband_mlnxos_validate_certs:
        description: Whether to verify the switches' certificates. By default, true.
        type: bool
      infiniband_mlnxos_remove_old_images:
        description: Whether to delete a switch's other image files.
        type: bool
      infiniband_mlnxos_timeout:
        description: Seconds for each of fetching, installing and reloading.
        type: int
      switch_fw_image_url:
        description: The unmanaged switches' image.
        type: raw
      switch_psid:
        description: The only PSIDs of switches to burn.
        type: raw
      infiniband_in_band_adapters:
        description: The hosts or GUIDs whose adapters are burnt in band, or true for all outside the cluster.
        type: raw
      iffu_image_url:
        description: The cables' image.
        type: str
      iffu_fw_version:
        description: Its version.
        type: raw
      iffu_auto_update:
        description: As C(auto_update) of M(ibkit.infiniband.ib_cable_fw).
        type: bool
      cable_part_number:
        description: The cables to update, as a regular expression.
        type: raw
      infiniband_perftest_schedule:
        description: C(quick), the default, or C(full) for all pairs.
        type: str
        choices: [quick, full]
      infiniband_perftest_settings:
        description: C(settings) of M(ibkit.infiniband.ib_perf_plan).
        type: dict
      infiniband_perftest_tcp_port:
        description: The first rail's TCP port. By default, 18515.
        type: int
      infiniband_perftest_start_delay:
        description: Seconds from planning the tests to their common start.
        type: int
      infiniband_soak_minutes:
        description: After the measurements, load every cable for this long, and judge errors and flaps. 0 is no soak.
        type: float
        default: 0
      infiniband_floor_percent:
        description: A pair is slow below this share of what its slower link or PCIe slot carries. By default, 85.
        type: float
      infiniband_peer_percent:
        description: A pair is slow below this share of the best such pair. By default, 93.
        type: float
      infiniband_latency_warning_us:
        description: A typical latency above this warns. By default, 2.
        type: float
      infiniband_latency_p99_us:
        description: A 99th percentile above this fails. By default, 4.2.
        type: float
      infiniband_latency_peer_factor:
        description: A port fails above this many times the latency of the best such pair. By default, 2.1.
        type: float
      clusterkit_hostname:
        description: The hosts that run ClusterKit, as a range expression or a list.
        type: raw
      clusterkit_options:
        description: Arguments of C(clusterkit.sh).
        type: raw
      clusterkit_path:
        description: Another script in place of HPC-X's.
        type: str
      ib_device:
        description: The devices that ClusterKit uses.
        type: raw
      infiniband_clusterkit_hpcx:
        description: Where HPC-X is.
        type: str
      infiniband_clusterkit_timeout:
        description: Seconds for ClusterKit.
        type: int
      infiniband_stage_in_bringup:
        description: Set by AWX's workflow, whose last job is the report.
        type: bool
        default: false
      infiniband_stage_leave_adapters:
        description: Set by AWX's sliced job, which leaves the cards to the next one.
        type: bool
        default: false
  host_variables:
    short_description: The variables that may differ by host
    options:
      infiniband_replace_canary:
        description: Whether to try another host when an earlier run's canary is still not healthy.
        type: bool
        default: false
      infiniband_busy_tasks:
        description: The absolute path of a task file that changes nothing, and sets C(infiniband_host_busy) if the host has jobs.
        type: str
      infiniband_host_batch_size:
        description: How many hosts follow the canaries at a time. By default a quarter of them, but at least 20.
        type: int
      infiniband_expected_ports:
        description: The ports that must be active.
        type: raw
      infiniband_expected_rate_gbps:
        description: Their rate.
        type: float
      infiniband_ping_peers:
        description: Addresses to ping. By default, the next host in each IPoIB subnet.
        type: raw
      infiniband_skip_host_checks:
        description: As C(skip_checks) of M(ibkit.infiniband.ib_host_check).
        type: raw
      infiniband_skip_drift:
        description: What the nightly check does not compare with the inventory.
        type: list
        elements: str
        choices: [driver, firmware, addresses, vfs, tuning]
      infiniband_perftest_address:
        description: Where other hosts reach this one for the handshake.
        type: str
      infiniband_perftest_devices:
        description: The devices to measure.
        type: raw
      infiniband_perftest_gpus:
        description: The GPU whose memory each device uses.
        type: dict
      infiniband_perftest_timeout:
        description: Seconds for a test. By default, 120.
        type: int
  task_variables:
    short_description: The variables that tasks read, rather than the planner
    options:
      infiniband_already_drained:
        description: The drain tasks set this for a host that was out of service already.
        type: bool
      infiniband_resume_any_reason:
        description: Set for the resume tasks. True if the host is to go back into service whoever has drained it.
        type: bool
      infiniband_resumed:
        description: The resume tasks set this to whether the host is in service again.
        type: bool
      infiniband_drain_may_defer:
        description: An upgrade sets this for the drain tasks. They may then set C(infiniband_host_busy) instead of waiting for jobs.
        type: bool
      infiniband_host_busy:
        description: The drain tasks and C(infiniband_busy_tasks) set this for a host that still has jobs.
        type: bool
      infiniband_download_mirror:
        description: A URL or a folder in place of NVIDIA's server for downloads.
        type: str
      infiniband_bundle_folder:
        description: Where HPC-X and UFM Telemetry go. By default, C(/opt).
        type: str
      infiniband_bug_report_timeout:
        description: Seconds for each host of a bug report. By default, 180.
        type: int
      hca_fw_image_url:
        description: NVIDIA's name for C(infiniband_firmware_images).
        type: str
      hca_psid:
        description: NVIDIA's name for C(infiniband_firmware_psid).
        type: raw
