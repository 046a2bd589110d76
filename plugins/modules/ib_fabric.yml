---
DOCUMENTATION:
  module: ib_fabric
  short_description: Scan the fabric, check its health, and compare it with the intended cabling
  description:
    - Scans the fabric from one port of this host, or reads it from a file. Each finding names the cable, what is wrong
      and what to do. C(docs/fabric.md) lists the checks and the file formats.
    - A scan needs no subnet manager, except for counters and routes.
    - Only I(clear_counters) changes the fabric, and only that reports a change. The files that the module writes are
      records of what it saw, not configuration. Check mode scans, but writes no file and clears nothing.
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common
  requirements:
    - libibumad, to scan
    - mstlink or MFT's mlxlink, for the bit error rates of devices that do not answer the scan's own questions
    - gzip, for gzipped files
  options:
    source:
      description:
        - Read the fabric from this file on the host instead of scanning it.
        - A snapshot, the output of C(ibnetdiscover) or C(iblinkinfo), ibdiagnet's C(db_csv), a C(.topo) file, or a table of
          cables as CSV. It may be gzipped.
      type: path
    expected:
      description:
        - The intended cabling, as any file that I(source) takes. Nodes are matched by GUID or by name.
        - A table may be a cable list, NVIDIA's P2P sheet, UFM's NDT, one of NetBox's, or any whose titles tell the two ends.
          See C(docs/plans.md). Save a workbook as CSV; only the playbooks take C(.xlsx).
      type: path
    host_ports:
      description:
        - The hosts' RDMA ports, as M(ibkit.infiniband.ib_facts) gives them. With them, a host's end in I(expected) may be
          C(ib0), C(HCA-1) or C(mlx5_0), whatever the adapter calls itself on the fabric.
        - List all ports of a host, those with Ethernet too, since C(HCA-1) and its like count all devices.
      type: list
      elements: dict
      default: []
      suboptions:
        host:
          description: The host's name in the inventory. Findings about its cables have it as C(host).
          type: str
          required: true
        hostname:
          description: The name that the host gives itself, which the plan may use as well.
          type: str
        ports:
          description: Its ports.
          type: list
          elements: dict
          default: []
          suboptions:
            device:
              description: The RDMA device, such as C(mlx5_0).
              type: str
              required: true
            port:
              description: The port's number.
              type: int
              default: 1
            guid:
              description: The port's GUID. Leave it out for an Ethernet port.
              type: str
            interface:
              description: Its IPoIB interface, such as C(ib0).
              type: str
    snapshot:
      description:
        - Where to write a snapshot, which holds the whole fabric and all findings. It is written also when the task fails
          on findings.
        - If the file there was written with I(since), what it remembers is handed on, also by a run without I(since).
      type: path
    cable_list:
      description: Where to write the cables as CSV. Not written after a scan that could not finish.
      type: path
    cable_inventory:
      description:
        - Where to write what was read of each cable end, as CSV. Not written after a scan that could not finish.
        - It has the part number, serial, length, temperature, optical power and bit error rates.
      type: path
    topology_file:
      description:
        - Where to write the fabric in the format of C(ibnetdiscover), which ibsim loads. Not written after a scan that
          could not finish.
      type: path
    fail_on:
      description: The least severity of a finding that fails the task. Bad input, and a host that cannot scan, always fail it.
      type: str
      choices: [error, warning, never]
      default: error
    node_name_map:
      description:
        - A file of lines such as C(0x0002c90400000010 "leaf-01"), as infiniband-diags read it. Its names replace the nodes'
          descriptions.
      type: path
    managers:
      description:
        - The port GUIDs of the subnet managers that should run. It is an error if the master is none of them.
        - An item may be a list of one host's ports, of which any one will do.
        - If this is empty, any master will do.
      type: list
      elements: raw
      default: []
    managers_only:
      description: Only ask who manages the fabric, and check only that. This sends far fewer packets, and writes no files.
      type: bool
      default: false
    one_of_several:
      description:
        - The cluster has other fabrics too, and I(expected), I(managers) and I(acknowledged) may be about those as well.
        - Parts of the plan and managers' ports that are not on this fabric are left out. Whether each is on some fabric is for
          the caller to tell, from C(plan_parts) and C(reached_ports).
        - If unset, parts of the plan are left out only if its cables between switches show that they are other fabrics. They are
          then listed in C(not_checked). If false, the whole plan must be on this fabric.
      type: bool
    wait_for_master:
      description:
        - First wait up to this many seconds until there is a master (with I(managers), one of those), and this host's port is active.
        - If none comes, the checks go ahead and report that.
      type: int
      default: 0
    acknowledged:
      description:
        - Known faults. They are returned as acknowledged, and do not count towards the verdict.
        - A finding about several cables is acknowledged only if each of them is. A scan that could not finish never is.
      type: list
      elements: dict
      default: []
      suboptions:
        node:
          description: A switch, a host, an adapter such as C(gpu-041 mlx5_2), or a GUID. Either end of a cable will do.
          type: str
        port:
          description: Only this port of the node.
          type: int
        check:
          description: Only findings of this check, such as C(link_degraded). Without I(node), all of them.
          type: str
        reason:
          description: Shown with the finding, such as a ticket's number.
          type: str
    maintenance:
      description:
        - Hosts, adapters or switches in maintenance, by name, GUID or a range such as C(node[04-05]). Findings about them
          and their cables are acknowledged.
        - Commas, semicolons and line ends part names. Blanks do if the whole means no node, but each word does.
      type: list
      elements: str
      default: []
    counters:
      description: Whether to read the error counters.
      type: bool
      default: true
    sample_seconds:
      description: Read the counters a second time after this long, and judge their growth. With 0 they are read once.
      type: float
      default: 0
    since:
      description:
        - An earlier snapshot, to judge the counters' growth since then. It may be the same path as I(snapshot).
        - Without I(expected), what it has and the fabric lacks is an error. The new I(snapshot) remembers that until it is back.
        - If the file does not exist yet, or is of another fabric, both are listed as not checked.
      type: path
    accept_removed:
      description:
        - Hosts, adapters and switches that were removed on purpose, named as in I(maintenance). C(leaf01 port 21) is one cable,
          and C(all) is all that is gone.
        - Their missing cables, and what lay behind them, are no finding, and the new I(snapshot) forgets them. Give it for one run.
      type: list
      elements: str
      default: []
    history:
      description:
        - The file that keeps each link's flaps, restarts, errors and serial numbers from scan to scan. Each fabric needs its own.
        - A link with three flaps in 30 days is C(link_flapping). It needs no I(since). See C(docs/fabric.md).
        - Scans with the same file take turns. A damaged file is set aside, and any other file is left as it is, each with a warning.
      type: path
    accept_mended:
      description:
        - Cables that were mended, whose flaps so far the I(history) no longer holds against them. Give it for one run.
        - They are named as in I(accept_removed). A cable with a new serial number needs no entry.
      type: list
      elements: str
      default: []
    host_boots:
      description: Which boot each host is in, by which the I(history) tells its restarts from flaps. The playbooks give it.
      type: list
      elements: dict
      default: []
      suboptions:
        boot_id:
          description: Any text that changes when the host or its driver restarts, such as C(boot_id) of M(ibkit.infiniband.ib_facts).
          type: str
          required: true
        guids:
          description: The GUIDs of the host's ports.
          type: list
          elements: str
          default: []
    links_restarted:
      description:
        - Which links were taken down on purpose, those of C(hosts) or C(all). For a run with I(snapshot) and without I(since).
        - The counters of those that went down, at most 4 times, then count from this scan on.
      type: str
      choices: [hosts, all]
    steady_links:
      description:
        - No link was meant to go down after the earlier sample, as under a soak.
        - One that did is C(link_flapping), also if it is a host's, and whatever I(counter_limits) says of C(link_downed).
      type: bool
      default: false
    counter_limits:
      description:
        - Replaces the default limits, which C(docs/fabric.md) lists, of the counters that it names.
        - Several items may name one counter. An item with neither I(growth) nor I(total) turns its limits off.
      type: list
      elements: dict
      default: []
      suboptions:
        counter:
          description: The counter, as sysfs names it, such as C(symbol_error).
          type: str
          required: true
        growth:
          description: The most that it may grow.
          type: int
        per_seconds:
          description: Makes I(growth) a rate. A sample shorter than this may still grow by all of I(growth).
          type: int
        severity:
          description: Of more growth than that.
          type: str
          choices: [error, warning]
          default: error
        total:
          description: A total above this is a warning, however old it is.
          type: int
    clear_counters:
      description: After the checks, reset the counters of the ports that have counted errors. The snapshot has them as zero.
      type: bool
      default: false
    cable_details:
      description:
        - Which links C(mstlink) reads, if their devices do not tell the scan their bit error rates and cables.
        - C(suspect) means those with a finding about their rate, state or counters. C(mstlink) runs once for each end.
        - With C(never), neither the scan nor C(mstlink) reads error rates, cables or the switches' sensors.
          See C(docs/physical-layer.md).
      type: str
      choices: [suspect, all, never]
      default: suspect
    cable_details_seconds:
      description: The time that reading error rates, cables and sensors may take. The rest is listed as not checked.
      type: int
      default: 120
    max_bit_error_rate:
      description:
        - The highest bit error rate after error correction that passes, in place of the limits of each generation.
        - By default an NDR link is marginal above 5e-15 and bad above 1e-14. C(docs/physical-layer.md) has the others.
      type: float
    routing:
      description:
        - Whether to check the routes, rails and partitions. See C(docs/routing.md).
        - Routes take a scan, or a snapshot that was written with I(forwarding_tables).
      type: bool
      default: true
    partition_config:
      description:
        - The master subnet manager's C(partitions.conf), on this host, to compare the ports' keys with. See C(docs/rails.md).
        - A file that OpenSM would refuse is an error.
      type: path
    route:
      description: Trace the route between two hosts through the switches' forwarding tables.
      type: dict
      suboptions:
        from:
          description: A host, an adapter such as C(gpu-041 mlx5_2), or a port GUID. Of a host, its first active port is taken.
          type: str
          required: true
        to:
          description: The same, for the other end.
          type: str
          required: true
    forwarding_tables:
      description:
        - Also put the switches' forwarding tables into the I(snapshot). Its routes can then be checked as a I(source), and
          M(ibkit.infiniband.ib_perf_plan) follows them.
      type: bool
      default: false
    device:
      description: Scan from this RDMA device. By default, from the first InfiniBand port whose link is up.
      type: str
    port:
      description: Scan from this port number.
      type: int
    guid:
      description: Scan from the port that has this GUID.
      type: raw
    exclude:
      description:
        - Devices of this host not to scan from, by name or PCI address, as for M(ibkit.infiniband.ib_facts).
        - An NVLink bridge needs no entry, since it is used only if I(device) or I(guid) names it.
      type: list
      elements: str
      default: []
    m_key:
      description:
        - The fabric's M_Key, such as C(0x1234). It is never returned. Set C(no_log) on the task to keep it out of Ansible's
          own logs.
      type: str
    in_flight:
      description: How many questions may await their answer at once. The scan sends fewer while answers get lost.
      type: int
      default: 64
    in_flight_per_node:
      description: How many of those may go to one node. Switches drop management packets when flooded.
      type: int
      default: 2
    retries:
      description: How often a question that gets no answer is asked again.
      type: int
      default: 6
    reply_timeout_ms:
      description: How long to wait for an answer.
      type: int
      default: 500
    scan_seconds:
      description: The time that the scan may take. A scan that is cut short is an error finding.
      type: int
      default: 600

EXAMPLES: |
  - name: Keep today's good fabric as the plan
    ibkit.infiniband.ib_fabric:
      cable_list: /tmp/cables.csv
      snapshot: /tmp/fabric.json

  - name: Compare the fabric with the plan, and judge the errors since then
    ibkit.infiniband.ib_fabric:
      expected: /tmp/cables.csv
      since: /tmp/fabric.json
      maintenance: [gpu-041]

  - name: Wait for a subnet manager
    ibkit.infiniband.ib_fabric:
      managers_only: true
      wait_for_master: 120

RETURN:
  verdict:
    description: C(fail) with an error finding, C(warn) with only warnings, else C(pass).
    returned: once the fabric has been read, like all that follows
    type: str
  summary:
    description:
      - The numbers of C(switches), C(adapters) and C(links), as C(ibnetdiscover) counts them. A cable counts once.
      - A multi-plane switch or cable counts as one.
      - Also C(aggregation_nodes), which are among the adapters, C(hosts) by name, and the links by C(rates).
    returned: with verdict, unless I(managers_only)
    type: dict
    sample: {switches: 54, adapters: 648, links: 1296, aggregation_nodes: 0, hosts: 648, rates: {4xHDR: 1296}}
  findings:
    description:
      - At most 200, the worst first, each with C(check), C(severity) and C(message). Each check that found something has one.
      - Its C(ends) are the C(node) and C(port) of the cable ends that it is about. Of more than 16, C(end_count) is the number.
      - An end has the panel's C(label), and the plan's C(rack), C(unit) and C(cable_id), where those are known. If its plug is in
        the wrong port, C(belongs) is the right one.
      - A finding about the cables of one host has that C(host), and about one of them also its C(device) and C(port).
    returned: with verdict
    type: list
    elements: dict
  finding_count:
    description: The number of all findings, also those left out.
    returned: with verdict
    type: int
  counts:
    description: The same, as C(error) and C(warning).
    returned: with verdict
    type: dict
  acknowledged:
    description: At most 200 findings that I(acknowledged) or I(maintenance) cover, each with its C(reason).
    returned: with verdict
    type: list
    elements: dict
  acknowledged_count:
    description: The number of all of those.
    returned: with verdict
    type: int
  unmatched_maintenance:
    description: The names in I(maintenance), with ranges expanded, that mean no node of the fabric, I(expected) or I(since).
    returned: with verdict
    type: list
    elements: str
  maintenance_guids:
    description: For each name in I(maintenance) that means adapters, the GUIDs of those and of their ports.
    returned: with verdict
    type: dict
  reached_ports:
    description: The GUIDs of all adapters' ports that were found.
    returned: with I(one_of_several)
    type: list
    elements: str
  plan_parts:
    description:
      - Each part of I(expected), which is switches that cables join, with its C(name) and whether it was C(found) on this fabric.
      - The names are the same in every scan with that plan.
    returned: with I(one_of_several), or if parts of the plan were left out
    type: list
    elements: dict
    sample: [{name: leaf01, found: true}, {name: store-leaf01, found: false}]
  unused_acknowledgements:
    description: The indexes of the items of I(acknowledged) that cover no finding on this fabric.
    returned: with I(one_of_several)
    type: list
    elements: int
  checked:
    description:
      - For programs, what was judged. C(whole) means that the scan got everywhere.
      - The others are C(managers), C(expected_managers), C(plan), C(earlier_scan), C(guids), C(lids), C(states), C(rates),
        C(abilities), C(firmware), C(counters), C(counter_growth), C(history), C(rails), C(partitions), C(partition_config)
        and C(route).
    returned: with verdict
    type: list
    elements: str
  not_checked:
    description: What could not be judged, and why, a sentence each. The verdict says nothing about these.
    returned: with verdict
    type: list
    elements: str
  not_checked_causes:
    description: For programs, the cause of each of C(not_checked), as C(no_cabling_plan), C(not_asked_for) or C(other).
    returned: with verdict
    type: list
    elements: str
  read_as:
    description: How I(expected) and I(source) were read, a sentence each. It names a table's format, and the columns that were used.
    returned: with verdict, if a file was read
    type: list
    elements: str
  unused_sheets:
    description:
      - The sheets that have no table of the plan, each with its C(number), from 1, and a C(stand_in). That is a line which gives
        the same findings as the sheet's rows. The playbooks copy it to the hosts in their place.
    returned: if I(source) is the text of a workbook with such sheets
    type: list
    elements: dict
  managers:
    description:
      - The subnet managers, the master first, each with C(guid), C(priority), C(state) and C(name). Null if the source does
        not tell.
    returned: with verdict
    type: list
    elements: dict
  master:
    description: The master among them, or null.
    returned: with verdict
    type: dict
    sample: {guid: "0x0002c90300000011", priority: 15, state: master, name: node01 mlx5_0}
  partitions:
    description: Each C(pkey) that ports hold, with its numbers of C(full) and C(limited) members. At most 200.
    returned: with summary
    type: list
    elements: dict
  cables:
    description:
      - What was read of at most 200 cable ends, first those with findings and then those with the highest error rates.
      - Each has C(node), C(port), C(part_number), C(serial_number), C(temperature), C(raw_ber), C(effective_ber) and C(symbol_ber).
      - A link that is down has no rates. I(snapshot) and I(cable_inventory) have all ends, and more of each.
    returned: with summary
    type: list
    elements: dict
  route:
    description:
      - Whether it C(arrives), and its C(hops).
      - Each hop has its C(link), C(rate), the C(findings) about it, and its C(health), which is ok, warning, error or not checked.
    returned: with I(route)
    type: dict
  routing:
    description:
      - The numbers of C(pairs) of an adapter's port and another's LID, of C(missing_pairs), and of pairs by C(hops).
      - Whether there are C(credit_loops), as C(none), C(found) or C(not checked).
      - Of a tree, its C(bisection_gbps) and its C(oversubscription). Else these are null.
    returned: with summary, if the routes were checked
    type: dict
    sample: {pairs: 56, missing_pairs: 0, hops: {"2": 8, "4": 48}, credit_loops: none, bisection_gbps: 800, oversubscription: 1}
  limits:
    description: The counter limits that were applied, as items of I(counter_limits).
    returned: with summary
    type: list
    elements: dict
  history:
    description:
      - When the history C(started_at) and was last C(scanned_at), in seconds since 1970, and the C(link_count) of links with a past.
      - At most 20 of those C(links), the worst first, each with its C(ends), its C(flaps) in 30 days and its C(events).
        I(snapshot) has 1,000.
    returned: with summary, if the scan could be added to I(history)
    type: dict
  written:
    description: The files that were written, or would be in check mode.
    returned: with summary
    type: list
    elements: str
  cleared_ports:
    description: The number of ports whose counters were reset, or would be in check mode.
    returned: with I(clear_counters)
    type: int
