---
# The one declaration of the checks. The build makes the table in checks.cpp from it, and scripts/lint --fix writes docs/checks.md.
# Findings of one severity are shown in this order, so a cause that affects much comes before its effects.
#
# For the code: name, area, title and traits, which checks.h explains. A check without an area takes that of the stage that found it.
# For the manual, in Markdown: severity, meaning and action. The code that makes a finding sets its severity.

Fabric:
  introduction: |-
    A [scan of the fabric](fabric.md) makes these findings. One cause gives one finding: a dead switch is not also reported as each host
    behind it. To accept a known fault, put it in [`infiniband_acknowledged`](fabric.md#accept-a-known-fault). The options named here
    are those of `ib_fabric`. In a playbook, set them in `infiniband_fabric_options`.
  checks:
    - name: scan_unfinished
      area: fabric
      title: Scan unfinished
      traits: [of_scan]
      severity: error
      meaning: The scan did not reach the whole fabric, so nothing is reported as missing. This finding cannot be acknowledged.
      action: Remove the cause that the message names, or raise the option `scan_seconds`. Then scan again.
    - name: source_incomplete
      area: fabric
      title: Source incomplete
      traits: [of_scan]
      severity: warning
      meaning: >-
        Some cables of [the cabling plan](plans.md) could not be read, or a file from `ibnetdiscover -p` lacks the lines of one node. A
        file that lacks more nodes is refused.
      action: Correct the rows that the message names, or write the file again.
    - name: ports_unreached
      area: fabric
      title: Ports that no scan reached
      traits: [of_scan]
      severity: error
      meaning: Some hosts' ports have a link, but every scan from those ports failed. There is one finding for each fabric.
      action: Remove the cause that the message names. If the devices are not the cluster's, put them in `infiniband_exclude_devices`.
    - name: ports_cut_off
      area: fabric
      title: Ports cut off from their fabric
      traits: [of_scan]
      severity: error
      meaning: Some hosts' ports have a link, but no longer a path to the rest of their fabric.
      action: >-
        Check the switches and cables between the two parts. If you split the fabric on purpose, give the new part a subnet manager and
        run the playbook `discover`.
    - name: fabric_gone
      area: fabric
      title: Fabric without a link
      traits: [of_scan]
      severity: error
      meaning: No host's port has a link to a fabric that an earlier run knew.
      action: >-
        Check the power of that fabric's switches. If you removed the fabric, name it once in `infiniband_accept_removed`, such as
        `fabric-2`.
    - name: plan_part_missing
      area: fabric
      title: Missing part of the plan
      traits: [of_scan]
      severity: error
      meaning: >-
        The cabling plan has a group of connected switches, and no scan found any of them. With `--limit`, the group is only listed as
        not checked.
      action: Check the power of those switches, and that a host of the cluster has a link to them.
    - name: no_master
      area: fabric
      title: No subnet manager
      traits: [of_scan]
      severity: error
      meaning: No subnet manager is master, so no link can become active.
      action: >-
        Put a host in the group [`ib_subnet_managers`](subnet-managers.md), or start a switch's subnet manager. If one runs already,
        read its log.
    - name: master_unexpected
      area: fabric
      title: Unexpected master subnet manager
      traits: [of_scan]
      severity: error
      meaning: The master is not one of the expected subnet managers. Those are the group `ib_subnet_managers`, or the option `managers`.
      action: Stop that subnet manager, or give the expected ones a higher priority.
    - name: masters_several
      area: fabric
      title: Several master subnet managers
      traits: [of_scan]
      severity: error
      meaning: More than one subnet manager is master.
      action: Give them all the same `sm_key`, or stop all but one.
    - name: duplicate_guid
      title: Duplicate GUID
      traits: [of_scan, takes_host_out, blames_host]
      severity: error
      meaning: Two nodes on the fabric, or the ports of two hosts, have the same GUID.
      action: Unplug all but one. Give each adapter the GUID on its label, with `mstflint sg`.
    - name: duplicate_lid
      area: fabric
      title: Duplicate LID
      traits: [of_scan]
      severity: error
      meaning: Two ports have the same LID, so packets go to the wrong one. The further LIDs that an LMC gives a port count too.
      action: Check that only one subnet manager is master, and make it sweep again (SIGHUP).
    - name: node_silent
      area: fabric
      title: Silent node
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error
      meaning: A link is up, but the node at its other end answers no query, or only some.
      action: Check that node's driver and M_Key, or restart the node.
    - name: node_missing
      area: fabric
      title: Missing node
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error
      meaning: >-
        A switch or host is not on the fabric, although the cabling plan has it. Without a plan, an earlier scan saw it. A host whose
        only cable is unplugged is a missing node.
      action: >-
        Check its power, its driver and its cables. If you removed it, take it out of the plan. Without a plan, name it once in
        `infiniband_accept_removed`.
    - name: node_replaced
      area: fabric
      title: Replaced node
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error
      meaning: The place of a planned node is taken by a node with another GUID and another name.
      action: Cable the planned node there, or correct the plan or the node's name.
    - name: link_swapped
      area: fabric
      title: Swapped cables
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error
      meaning: Two plugs, two switches or two hosts are in each other's places in [the cabling plan](plans.md).
      action: Exchange the plugs that the message names.
    - name: link_miswired
      area: fabric
      title: Miswired cables
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error
      meaning: Plugs are in other ports than [the cabling plan](plans.md) says. One mistake gives one finding.
      action: Move the plugs as the message says, or correct the plan.
    - name: link_missing
      area: fabric
      title: Missing cable
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error
      meaning: A cable has no link, although the cabling plan has it. Without a plan, an earlier scan saw it.
      action: >-
        Plug in, reseat or replace the cable. If you removed it, take it out of the plan. Without a plan, name it once in
        `infiniband_accept_removed`.
    - name: switch_restarted
      area: fabric
      title: Restarted switch
      traits: [of_scan]
      severity: error
      meaning: The links of one switch went down together. This finding replaces those about the switch's cables.
      action: Unless you restarted the switch on purpose, check its power and its log.
    - name: route_loop
      area: fabric
      title: Forwarding loop
      traits: [of_scan]
      severity: error
      meaning: These switches forward packets to each other in a circle.
      action: >-
        Make the subnet manager sweep again (SIGHUP). If it loads its routes from a file, make that file again. See
        [routing.md](routing.md).
    - name: route_missing
      area: fabric
      title: Missing routes
      traits: [of_scan]
      severity: error
      meaning: A switch has no route to a LID. Or its route leads to a port that is down, or to the wrong node.
      action: >-
        Make the subnet manager sweep again (SIGHUP). If the finding stays, [the routing engine](routing.md#engines-and-topologies) may
        not suit the topology.
    - name: credit_loop
      area: fabric
      title: Credit loop
      traits: [of_scan]
      severity: error or warning
      meaning: >-
        Routes wait for each other's buffers in a circle, so load can deadlock the fabric. It is a warning where the virtual lanes
        cannot be known: in a snapshot without them, or on cables between spines.
      action: Change the routing engine or the cabling, as [routing.md](routing.md#engines-and-topologies) describes.
    - name: pkey_mismatch
      area: fabric
      title: Partition keys
      traits: [of_scan, blames_host]
      severity: error or warning
      meaning: >-
        Ports' partition keys differ from `partitions.conf` or from their switch ports, or they keep a port from reaching the subnet
        manager. It is a warning if a partition has only limited members.
      action: Correct the partitions in the master subnet manager's configuration. [rails.md](rails.md#partitions) lists the cases.
    - name: route_broken
      area: fabric
      title: Broken route
      traits: [of_scan, ends_are_cables]
      severity: error
      meaning: The route that you asked to trace, with the option `route`, does not reach its destination.
      action: Make the subnet manager sweep again (SIGHUP), and read its log.
    - name: link_not_active
      area: fabric
      title: Link not active
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error or warning
      meaning: A link is up, but stuck in Init or Armed. It is a warning if a file without link states has ports without a LID.
      action: Look for these ports in the subnet manager's log, and make it sweep again (SIGHUP).
    - name: link_degraded
      area: fabric
      title: Degraded link
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error or warning
      meaning: >-
        A link is narrower or slower than the plan says or than both ends support, or a multi-plane cable has lost a plane. It is a
        warning where [the lower rate may be intended](fabric.md#rates), as for HDR100 adapters.
      action: >-
        If lanes are missing, reseat or replace the cable. Otherwise check which speed the cable and both ports are made and set for. If
        the rate is intended, put it in the plan.
    - name: link_flapping
      area: fabric
      title: Flapping link
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error or warning
      meaning: >-
        A link [flapped](fabric.md#history) three times in 30 days, or went down more than 10 times in its flaps. It is an error for 12
        hours after a flap, and then a warning. In [a soak](soak.md), or with the option `steady_links`, going down once is an error.
      action: Replace the cable. Or reseat it, and name it once in `infiniband_accept_mended`.
    - name: counter_growth
      area: fabric
      title: Errors on a link
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error or warning
      meaning: An error counter of a link grew by more than [its limit](fabric.md#counter-limits). The severity depends on the counter.
      action: Follow the message, which depends on the counter. Usually, reseat or replace the cable.
    - name: cable_errors
      area: fabric
      title: Cable errors
      traits: [of_scan, ends_are_cables, blames_host]
      severity: error
      meaning: >-
        A link's bit error rate is above [the limit for a bad link](physical-layer.md#limits). This finding replaces others about the
        link's rate, state or counters.
      action: Reseat or replace the cable.
    - name: link_marginal
      area: fabric
      title: Marginal link
      traits: [of_scan, ends_are_cables, blames_host]
      severity: warning
      meaning: >-
        A link's bit error rate is above [the limit for a marginal link](physical-layer.md#limits), or `symbol_error` grows too fast. Or
        a lane's optical power is outside the plug's own alarm limits.
      action: Clean and reseat the plugs. If the finding returns, replace the cable.
    - name: switch_health
      area: fabric
      title: Switch's fans, supplies or heat
      traits: [of_scan]
      severity: warning
      meaning: >-
        In an unmanaged switch, a fan is too slow or too fast, or the chip is above its temperature limit. Or a power supply gives no
        power, or its fan has failed. An empty bay is no fault.
      action: Check the fan, the power supply or the airflow that the message names.
    - name: rail_crossed
      area: fabric
      title: Crossed rails
      traits: [of_scan, ends_are_cables, blames_host]
      severity: warning
      meaning: A host's adapters are on other leaf switches than the same adapters of similar hosts. See [rails.md](rails.md).
      action: >-
        Exchange or move the plugs that the message names. If the host only numbers its devices differently, acknowledge the finding or
        give a cabling plan.
    - name: route_imbalance
      area: fabric
      title: Uneven routes
      traits: [of_scan]
      severity: warning
      meaning: An uplink carries far more than its share of the routes.
      action: >-
        On a leaf switch, restart the subnet manager, so that it routes afresh. On a spine, see
        [routing.md](routing.md#engines-and-topologies).
    - name: manager_missing
      area: fabric
      title: Missing subnet manager
      traits: [of_scan]
      severity: warning
      meaning: An expected standby subnet manager is not running, so it cannot take over.
      action: Start it, and check its host's link.
    - name: manager_unexpected
      area: fabric
      title: Unexpected subnet manager
      traits: [of_scan]
      severity: warning
      meaning: A subnet manager that is not expected is running, and may take over.
      action: Stop it, or add it to the group `ib_subnet_managers` or the option `managers`.
    - name: counters_unread
      area: fabric
      title: Counters unread
      traits: [of_scan]
      severity: warning
      meaning: A node's error counters could not be read, and no other error explains that.
      action: The routes may be out of date. Scan again after the subnet manager's next sweep.
    - name: uplinks_uneven
      area: fabric
      title: Uneven uplinks
      traits: [of_scan]
      severity: warning
      meaning: A leaf switch has fewer uplinks than most leaves. This is checked only if no cabling plan has the uplinks.
      action: Check that switch's uplink cables, or give a cabling plan.
    - name: cards_missing
      area: fabric
      title: Fewer cards than like hosts
      traits: [of_scan]
      severity: warning
      meaning: >-
        A host has fewer cabled ports than most similar hosts, but at least half as many. Hosts are similar if they have the same
        adapter model and their names differ only in digits. This is checked only if no cabling plan has the hosts.
      action: Look for the other adapters with `lspci`, and check their cables. Or give a cabling plan.
    - name: cable_hot
      area: fabric
      title: Hot cable
      traits: [of_scan, ends_are_cables, blames_host]
      severity: warning
      meaning: A plug is above its own temperature limit. Three or more plugs on one switch are one finding.
      action: Check the airflow, and the switch's fans.
    - name: node_extra
      area: fabric
      title: Extra node
      traits: [of_scan, ends_are_cables]
      severity: warning
      meaning: A switch or adapter is on the fabric, but not in the cabling plan.
      action: Unplug it, or add it to the plan.
    - name: link_extra
      area: fabric
      title: Extra cable
      traits: [of_scan, ends_are_cables]
      severity: warning
      meaning: A cable is on the fabric, but not in the cabling plan.
      action: Remove it, or add it to the plan.
    - name: counter_saturated
      area: fabric
      title: Saturated counter
      traits: [of_scan, ends_are_cables]
      severity: warning
      meaning: An error counter is at its maximum, so further errors cannot show.
      action: Reset the counters with the option `clear_counters`, and scan again.
    - name: firmware_mixed
      area: fabric
      title: Mixed firmware
      traits: [of_scan]
      severity: warning
      meaning: Devices of one model run different firmware versions.
      action: >-
        [Update](firmware.md) them to one version.
    - name: nodes_unnamed
      area: fabric
      title: Unnamed nodes
      traits: [of_scan]
      severity: warning
      meaning: >-
        Nodes have only their factory description. All that share a description are one finding. Aggregation nodes, and switches that
        the plan names, are left out.
      action: >-
        For hosts, set `infiniband_node_descriptions: true` or run `rdma-ndd`. Name unmanaged switches in `infiniband_node_name_map`.
    - name: duplicate_description
      area: fabric
      title: Duplicate node description
      traits: [of_scan]
      severity: warning
      meaning: Two nodes have the same node description.
      action: Give each its own host name or description.
    - name: counter_total
      area: fabric
      title: Counter total
      traits: [of_scan, ends_are_cables]
      severity: warning
      meaning: The total of an error counter is above [its limit](fabric.md#counter-limits). The errors may be old.
      action: Reset the counters with the option `clear_counters`. If the errors return, reseat or replace the cable.

Hosts:
  introduction: |-
    The stage `host_checks`, the nightly check and `ib_host_check` make the findings from `modules` to `peer`. To leave one of these
    checks out, name it in `infiniband_skip_host_checks`. A check that could not be finished gives a warning.

    Only [the nightly check](running.md#drift) makes the findings about drift, where a host differs from what the inventory asks for.
    `infiniband_skip_drift` leaves those out.
  checks:
    - name: modules
      area: hosts
      title: Kernel modules
      traits: [blames_host]
      severity: error
      meaning: A kernel module that InfiniBand needs is not loaded, or an adapter has no RDMA device.
      action: Load the module, and name it in `/etc/modules-load.d`. If it does not load, or does not take the adapter, read `dmesg`.
    - name: driver
      area: hosts
      title: Driver
      traits: [blames_host]
      severity: error or warning
      meaning: >-
        The loaded driver is not the installed one, or NVIDIA's driver is not built for the running kernel. It is a warning if the
        loaded driver is no longer installed for that kernel.
      action: Reload the driver or reboot. After a kernel update, run the playbook `prepare` again.
    - name: port_state
      area: hosts
      title: Port state
      traits: [blames_host]
      severity: error or warning
      meaning: >-
        A port is not active, or the host lacks a port that `infiniband_expected_ports` names. Without that variable, an unused port
        that is down is a warning if another port is active.
      action: >-
        [troubleshooting.md](troubleshooting.md#a-port-is-down-or-initializing) has the remedy for each state. If a port is meant to
        stay down, name the other ports in `infiniband_expected_ports`.
    - name: port_rate
      area: hosts
      title: Port rate
      traits: [blames_host]
      severity: error or warning
      meaning: >-
        A port is slower than `infiniband_expected_rate_gbps`. Without that variable, it is a warning if a port runs on one lane, or
        slower than the host's other ports of that model.
      action: >-
        If lanes are missing, reseat or replace the cable. Otherwise check which speed the cable, the adapter and the switch's port are
        made and set for.
    - name: pcie
      area: hosts
      title: PCIe link
      traits: [inside_host, blames_host]
      severity: error or warning
      meaning: >-
        [A PCIe link](hosts.md#pcie) between an adapter and the processor is slower or narrower than both its ends can run. It is a
        warning if the slot's abilities are unknown, as in a virtual machine.
      action: Reseat the adapter and its riser, and check the slot's settings in the BIOS.
    - name: gpudirect
      area: hosts
      title: GPUDirect
      traits: [blames_host]
      severity: warning
      meaning: >-
        The adapters cannot reach the GPUs' memory, or ACS sends that traffic through the processor. See [hosts.md](hosts.md#gpudirect).
      action: Load `nvidia_peermem`, or install NVIDIA's open GPU driver. Turn ACS off in the BIOS, unless the host runs virtual machines.
    - name: memory_registration
      area: hosts
      title: Memory registration
      traits: [inside_host, blames_host]
      severity: error or warning
      meaning: libibverbs cannot find a device, open it, or register memory with it. It is a warning if libibverbs is not installed.
      action: Load `ib_uverbs`. Install libibverbs and its providers from the same stack as the driver. Check the locked-memory limit.
    - name: memory_lock
      area: hosts
      title: Memory lock limit
      traits: [blames_host]
      severity: error or warning
      meaning: >-
        Logins, or a service that starts jobs, may lock less memory than the host has, so jobs can fail to register their memory. It is
        an error if the limit is below the option `memlock` of `ib_host_check`.
      action: >-
        Set `infiniband_memlock: unlimited`, run the playbook `configure`, and restart the service, such as `slurmd`.
    - name: address
      area: hosts
      title: IPoIB address
      traits: [inside_host, blames_host]
      severity: error
      meaning: >-
        An address of `infiniband_ipoib_interfaces` is missing, is on the wrong interface, has the wrong prefix length, or is in use by
        another host. Or an IPoIB interface with an address is down or has no carrier.
      action: Run the playbook `configure`. If there is no carrier, check the port's state and that the port is in the partition.
    - name: peer
      area: hosts
      title: Ping over IPoIB
      traits: [inside_host]
      severity: error or warning
      meaning: Another host does not answer a ping of full MTU over IPoIB. It is a warning if no ping could be tried.
      action: >-
        Check the other host's port and address, the partition and the firewalls. If only small pings are answered, give both hosts the
        same IPoIB mode and MTU.
    - name: driver_drift
      area: hosts
      title: Driver not as asked
      severity: warning
      meaning: >-
        The host's driver is not the stack in `infiniband_stack`, or not the release in `infiniband_ofed_version`, in `ofed_version` or
        in the tarball's name.
      action: Run the playbook `upgrade`, or correct the inventory.
    - name: firmware_drift
      area: hosts
      title: Firmware not as asked
      traits: [inside_host]
      severity: warning
      meaning: >-
        An adapter does not run the version of its image in `infiniband_firmware_images`, or cannot be compared with that image.
        Firmware that is written but not yet running counts too.
      action: Run the playbook `upgrade`, or correct the inventory.
    - name: ipoib_drift
      area: hosts
      title: IPoIB not as asked
      severity: warning
      meaning: The host's IPoIB settings differ from `infiniband_ipoib_interfaces`, now or after the next boot.
      action: Run the playbook `configure`.
    - name: vf_drift
      area: hosts
      title: VFs not as asked
      severity: warning
      meaning: An adapter's SR-IOV settings, its number of VFs or their GUIDs differ from `infiniband_hca_devices`.
      action: Run the playbook `configure`. A change to the adapter's own settings needs a reboot, so use `return_to_service` for that.
    - name: tuning_drift
      area: hosts
      title: Tuning not as asked
      severity: warning
      meaning: The ports' protocols, the locked-memory limit or other [tuning](role.md#tuning) differ from the inventory.
      action: Run the playbook `configure`. A change of protocol may need a reboot too.
    - name: drift_unknown
      area: hosts
      title: Not compared with the inventory
      severity: warning
      meaning: The host could not be compared with the inventory, because a variable is wrong.
      action: Correct the variable that the message names.

Performance:
  introduction: |-
    [The measurements](verification.md) of the stage `verify`, [the soak](soak.md) and ClusterKit make these findings. The measurements
    retest what is slow, and name the simplest cause that explains all their results. In `return_to_service`, a finding about a
    reference host is only a warning.
  checks:
    - name: no_active_port
      area: performance
      title: No active port
      traits: [blames_host]
      severity: error
      meaning: A host has no active port to measure.
      action: Check its cables, its driver and the subnet manager.
    - name: host_lost
      area: performance
      title: Host lost
      severity: error
      meaning: A host dropped out during the measurements or the soak. Its partners were tested with other hosts.
      action: Check that the host is up, and measure again.
    - name: handshake_blocked
      area: performance
      title: Handshake blocked
      severity: error
      meaning: Hosts cannot reach each other on perftest's TCP port. This says nothing about the InfiniBand link.
      action: >-
        Open TCP port 18515 in the firewall, and the next one for each further InfiniBand port. Or set `infiniband_perftest_address` to
        an address that the firewall trusts.
    - name: test_failed
      title: Test failed
      traits: [blames_host]
      severity: error or warning
      meaning: >-
        A test hung, could not start, or ended in an error. It is a warning if no retest failed. In a soak, flows failed and no other
        finding explains that.
      action: >-
        Read the error in the message, and the host's kernel log. If most hosts fail, check perftest's version, the locked-memory limit
        and the partitions.
    - name: slow_cable
      area: performance
      title: Slow cable
      traits: [ends_are_cables, blames_host]
      severity: error
      meaning: A cable between switches is slow. Or a host's port is slow, and its link has errors.
      action: Reseat or replace the cable.
    - name: slow_port
      area: performance
      title: Slow port
      traits: [ends_are_cables, blames_host]
      severity: error
      meaning: A port is slow with partners that do well with other ports.
      action: Check the host's load and its kernel log. Then reseat or replace the cable, and then the adapter.
    - name: slow_slot
      area: performance
      title: Slow PCIe slot
      traits: [inside_host, blames_host]
      severity: error or warning
      meaning: >-
        A PCIe link runs below what both its ends can do, and holds the port back. Or the port is slow, and the check `pcie` faults its
        slot. It is a warning if the slot runs at its own maximum, but three times as many adapters of that model get more.
      action: Reseat the adapter and its riser. Check the BIOS, and which slot the adapter is in.
    - name: slow_host
      area: performance
      title: Slow host
      traits: [inside_host, blames_host]
      severity: error
      meaning: Most ports of one host are slow.
      action: Check the host's load, its kernel log, its memory, and its BIOS and IOMMU settings.
    - name: slow_rail
      area: performance
      title: Slow rail
      severity: error
      meaning: >-
        The same adapter is slow in most hosts, while their other ports do well. The message also lists the leaf switches that could be
        the cause.
      action: >-
        Check what these adapters have in common: their slot, its BIOS settings, their firmware.
    - name: slow_switch
      area: performance
      title: Slow switch
      traits: [ends_are_cables]
      severity: error
      meaning: All the last tests through one switch were slow, and two bad ports or cables would not explain that.
      action: Check the switch's temperature, log and firmware.
    - name: slow_everywhere
      area: performance
      title: Slow everywhere
      severity: error or warning
      meaning: >-
        Most hosts are slow. Or similar pairs are all near the limit of `infiniband_floor_percent`, so that none stands out. That is an
        error if most of them are below the limit, and otherwise a warning.
      action: >-
        Look for what the hosts have in common: BIOS and PCIe settings, the IOMMU, firmware, or other load.
    - name: slow_unexplained
      area: performance
      title: Slow, cause unknown
      traits: [ends_are_cables]
      severity: error
      meaning: The retests were slow too, but did not show which part is at fault. The message lists the suspects.
      action: Check the suspects' error counters, and measure each against a host that is known to be good.
    - name: slow_at_times
      area: performance
      title: Slow at times
      severity: warning
      meaning: >-
        Some tests were far too slow, but no retest was. The message lists the suspects. Tests that got an even share of one uplink, as
        under [hash-based routing](verification.md#adaptive-routing), do not count.
      action: Look for other traffic, or for a fault that comes and goes.
    - name: link_rate
      area: performance
      title: Link rate
      traits: [ends_are_cables, blames_host]
      severity: error or warning
      meaning: >-
        Ports link at a lower rate than the same adapters on their rail. It is an error if the scan finds the link degraded, and no
        finding if the scan passes the link. Otherwise there is one warning for each rate.
      action: Unless the rate is intended, reseat or replace the cable.
    - name: latency
      area: performance
      title: Latency
      traits: [blames_host]
      severity: error or warning
      meaning: >-
        A port had a high latency in three tests in a row, while its partners did better with other ports. Or many pairs have a high
        latency. It is a warning if the tests exceed only `infiniband_latency_warning_us`, not [the other
        limits](verification.md#what-passes).
      action: Check the hosts' load and power saving. If no single port is named, check the switches too.
    - name: not_measured
      title: Not measured
      severity: error or warning
      meaning: >-
        A port was not measured in both directions, no cable between a fabric's switches was loaded, or nothing was measured at all. A
        host that the last measurements left out counts too. It is a warning if only cables or one direction are missing, if the port's
        rate is unknown, or if no other host is on the port's fabric. For a host that returns to service, it is always an error.
      action: >-
        Remove the cause that the message names, and run the playbook `verify` on all hosts. For a returning host, run
        `return_to_service` again.
    - name: clusterkit_bandwidth
      area: clusterkit
      title: ClusterKit bandwidth
      traits: [blames_host]
      severity: error
      meaning: >-
        In ClusterKit, a pair's bandwidth is below `infiniband_peer_percent` (93%) of the best pair's. A host that is slow with all its
        partners is named once.
      action: Run the playbook `verify`, which names the part at fault.
    - name: clusterkit_latency
      area: clusterkit
      title: ClusterKit latency
      traits: [blames_host]
      severity: error
      meaning: In ClusterKit, a pair's latency is above `infiniband_latency_peer_factor` (2.1) times the best pair's.
      action: Run the playbook `verify`, which names the part at fault.
    - name: clusterkit_floor
      area: clusterkit
      title: ClusterKit floor
      traits: [blames_host]
      severity: warning
      meaning: >-
        Even ClusterKit's best pair is below `infiniband_floor_percent` of what the links can carry. ClusterKit's own limits would pass
        such a cluster.
      action: >-
        Look for what the hosts have in common: BIOS and PCIe settings, the IOMMU, firmware, or other load.

Updates:
  introduction: |-
    The updates of [hosts' adapters](role.md#firmware), and of [switches, cables and adapters in band](firmware.md), make these
    findings.
  checks:
    - name: firmware_failed
      area: firmware
      title: Update failed
      traits: [blames_host]
      severity: error
      meaning: >-
        A device could not be brought to its target version. The message names the step and the device's state. A device that is newer
        than its image also fails, unless `infiniband_allow_downgrade` is true.
      action: Remove the cause, and run again. A device that has its image already is not burnt twice.
    - name: firmware_pending
      area: firmware
      title: Update not yet active
      severity: warning
      meaning: A device holds the new image, but does not run it yet.
      action: >-
        For an adapter, reboot its host. For a switch or cable, run again with `infiniband_allow_link_loss: true`.
    - name: firmware_waiting
      area: firmware
      title: Update waiting
      severity: warning
      meaning: A device was not updated. The rollout stopped before its turn, or its restart would cut off a host outside the run.
      action: Mend what stopped the rollout, and run again. Add the hosts that would be cut off to the run, or to `infiniband_maintenance`.
    - name: firmware_uncovered
      area: firmware
      title: No firmware image
      severity: warning
      meaning: >-
        None of the given images is for this device, so it keeps its version. It may also be a cable end that cannot be updated from its
        port.
      action: If the device is to be updated, give an image for its PSID or part number.
    - name: firmware_unreadable
      area: firmware
      title: Firmware unreadable
      severity: warning
      meaning: The firmware of an adapter could not be read on its own host.
      action: Read the tool's error in the message, and try `mstflint query` on that host.
    - name: firmware_unknown
      area: firmware
      title: Firmware unknown
      severity: warning
      meaning: The firmware of a device on the fabric could not be read, or reads as version 0. The device is not burnt.
      action: Remove the cause that the message names, and run again.
    - name: firmware_remark
      area: firmware
      title: Remark on an update
      severity: warning
      meaning: >-
        A device was updated, but something unusual happened. For example, a cable's burn ran out of time although the image had
        arrived.
      action: Read the message. The device runs its target version.
    - name: switch_commands
      area: firmware
      title: Switch commands
      severity: error
      meaning: The commands of `infiniband_mlnxos_commands` failed on a managed switch.
      action: Read the switch's answer in the message. Correct the command, and run again.

The run:
  introduction: |-
    These findings are about [a playbook's run](bringup.md) itself.
  checks:
    - name: input_refused
      area: hosts
      title: Input refused
      severity: error
      meaning: A variable or an input file is wrong. The run stopped before it changed anything.
      action: Correct what the message names, and run again.
    - name: unreachable
      area: hosts
      title: Unreachable
      traits: [takes_host_out]
      severity: error
      meaning: Ansible could not reach a host, so the later stages left the host out.
      action: Check the host and its ssh access, and run again. If the host is meant to be off, put it in `infiniband_maintenance`.
    - name: stage_failed
      title: Stage failed
      traits: [takes_host_out]
      severity: error or warning
      meaning: >-
        A stage failed, on one host or as a whole. The later stages leave a failed host out. It is a warning if a reference host of
        `return_to_service` failed in the measurements.
      action: Remove the cause that the message names, and run that stage again.
    - name: stage_missing
      title: Stage missing
      traits: [takes_host_out]
      severity: error
      meaning: A host or the fabric has no record of a stage that the run needs. In `return_to_service`, tags left out a stage.
      action: Check that the host and the manager host are reachable, and run that stage. Run `return_to_service` without tags.
    - name: duplicate_address
      area: hosts
      title: Duplicate address
      traits: [takes_host_out, blames_host]
      severity: error
      meaning: The inventory gives several hosts the same IPoIB address.
      action: Give each host its own address in `infiniband_ipoib_interfaces`.
    - name: shared_vf_guids
      area: hosts
      title: Shared VF GUIDs
      severity: warning
      meaning: Several hosts give their virtual functions the same GUIDs.
      action: >-
        Unless guests move between those hosts, set `infiniband_guid_scheme: unique`.
    - name: reboot_pending
      area: hosts
      title: Reboot pending
      severity: error or warning
      meaning: >-
        A host still needs a reboot, for the reason in the message. It is an error in `return_to_service`, where it keeps the host out
        of service.
      action: >-
        Reboot the host, or run again with `infiniband_allow_reboot: true`.
    - name: would_change
      area: hosts
      title: A real run would change the cluster
      severity: warning
      meaning: >-
        A run with `--check` found that a real run would change, update or reboot something. A version that check mode cannot tell
        counts too.
      action: Read the table of planned changes, and then run without `--check`.
    - name: nothing_checked
      area: hosts
      title: Nothing checked
      severity: error or warning
      meaning: The run checked neither the fabric nor the hosts. It is a warning if tags left out the stages that check.
      action: Turn on `infiniband_scan_fabric` or `infiniband_health_check_hosts`. After a run with tags, run the playbook `health`.
    - name: fabric_not_scanned
      title: Fabric not scanned
      severity: error
      meaning: The scan of the fabric failed.
      action: >-
        Remove the cause that the message names. If the hosts may not send management packets, set `infiniband_scan_fabric: false`.
    - name: more_findings
      title: More findings
      severity: error or warning
      meaning: >-
        There are more findings than the list holds. In `return_to_service` it is an error: the fabric has too many errors to judge the
        host's cables.
      action: The message says where the other findings are, such as in `fabric.json`. Mend the listed faults, and run again.
