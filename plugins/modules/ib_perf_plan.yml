---
DOCUMENTATION:
  module: ib_perf_plan
  short_description: Plan rounds of bandwidth and latency tests, and name what is slow
  description:
    - Runs on the controller. From the results so far it gives the next timetable for M(ibkit.infiniband.ib_perftest), which
      is one or more rounds of pairs, or the verdict.
    - Call it with I(hosts) and I(journal) to begin, and then with I(journal) and each timetable's I(results), until it returns
      C(finished). The other options count in the first call only, but for I(fabric_findings), I(soak_minutes) and
      I(later_snapshots).
    - It retests the ends and cables of a slow pair against parts that have proved good, and then blames one port, PCIe slot, cable
      or switch, or says that it cannot tell.
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common.read_only
  options:
    hosts:
      description: The hosts to pair. A host's first port on a fabric is on that fabric's first rail, and so on.
      type: list
      elements: dict
      suboptions:
        name:
          description: The host's name in the inventory.
          type: str
          required: true
        address:
          description: Where other hosts reach it for the handshake. The default is I(name).
          type: str
        devices:
          description: Its devices, from M(ibkit.infiniband.ib_facts).
          type: list
          elements: dict
          required: true
        only_devices:
          description: The names of the devices to measure, which may be RoCE devices or VFs.
          type: list
          elements: str
          default: []
        gpus:
          description: For a device's name, the index of the GPU whose memory its bandwidth tests use.
          type: dict
          default: {}
        findings:
          description: Its findings, from M(ibkit.infiniband.ib_host_check).
          type: list
          elements: dict
          default: []
        reference:
          description:
            - It is known to be sound. If any host is, the others are measured only against those, and no cable is loaded for its own sake.
            - The verdict is then on the other hosts. A fault that does not touch them only warns. It does not go with C(full) or a soak.
          type: bool
          default: false
    journal:
      description: The file that keeps the rounds and their results. I(hosts) replaces it. Check mode does not write it.
      type: str
      required: true
    results:
      description: The last timetable's C(results) of M(ibkit.infiniband.ib_perftest) on all hosts. A host without any has dropped out.
      type: list
      elements: dict
    schedule:
      description:
        - C(quick) has each port send and receive, and loads the cables between switches. That is one timetable.
        - C(full) first tests all pairs of each rail, in one round less than there are hosts, or as many if their number is odd.
          A timetable has up to 75 of those rounds and 150,000 ends, and fewer rounds if the tests have a C(duration).
        - Up to 8 timetables of one round follow if anything needs a retest.
      type: str
      choices: [quick, full]
      default: quick
    snapshot:
      description:
        - A snapshot of M(ibkit.infiniband.ib_fabric), which must stay as it is until the end. It tells each port's leaf switch.
        - If it was taken with I(forwarding_tables), it also tells the routes. Only then can a cable between switches be blamed.
      type: str
    fabrics:
      description:
        - Instead of I(snapshot), one for each fabric. Ports are paired only within a fabric.
        - Ports that no snapshot has are paired among themselves, within their rails.
      type: list
      elements: dict
      default: []
      suboptions:
        snapshot:
          description: As I(snapshot).
          type: str
          required: true
        routing_engine:
          description:
            - That of its master subnet manager. Under an adaptive one, such as C(ar_updn), the tables neither clear nor blame a cable.
            - Without it, the tables count unless the figures speak against them.
          type: str
    node_name_map:
      description: The one that the scan had.
      type: str
    fabric_findings:
      description:
        - The C(findings) of a scan after the tests, with the counters' growth. A finished journal is judged again with them.
        - Where names repeat among the I(fabrics), give each finding the key C(snapshot), with the path of its fabric's.
      type: list
      elements: dict
      default: []
    soak_minutes:
      description:
        - If not 0, plan a soak of that many minutes, at most 4320, instead of the measurements. Give it in each call of the soak.
        - Its timetables load every cable that routes between the I(hosts) use, in both directions at once. That takes
          I(snapshot) or I(fabrics). See C(docs/soak.md).
      type: float
      default: 0
    later_snapshots:
      description:
        - For the path of each snapshot that a soak began with, the path of one that was taken after it, with I(since) and
          I(forwarding_tables). A finished soak is judged again with them.
        - They tell which routes have changed, whose counters were read, and which failed flows a bad link explains.
      type: dict
      default: {}
    tcp_port:
      description: The handshake port of a host's first port. Each further one takes the next.
      type: int
      default: 18515
    settings:
      description: For the bandwidth tests. M(ibkit.infiniband.ib_perftest) describes them.
      type: dict
      suboptions:
        size:
          description: Bytes in a message. The default is 1 MiB.
          type: int
        iterations:
          description: How many messages.
          type: int
        duration:
          description: Seconds to run, instead of I(iterations).
          type: int
        queue_pairs:
          description: The default is 2.
          type: int
        gid_index:
          description: For RoCE. The latency tests get it too.
          type: int
        gpu_api:
          description: The kind of GPU.
          type: str
          choices: [cuda, rocm]
    start_delay:
      description: If not 0, C(start_at) is this many seconds ahead, so that all pairs of a timetable's first round
        load the fabric together.
      type: int
      default: 0
    floor_percent:
      description: A pair is slow below this share of what its slowest link or PCIe slot carries.
      type: float
      default: 85
    peer_percent:
      description: It is also slow below this share of the best pair with like hardware. The best tenth of them is set aside as noise.
      type: float
      default: 93
    latency_warning_us:
      description: A typical latency above this warns. Each switch after the first adds 0.25 to this limit and the next.
      type: float
      default: 2
    latency_p99_us:
      description: A port fails if the 99th percentile is above this in its last three tests.
      type: float
      default: 4.2
    latency_peer_factor:
      description: It also fails if its typical latency is this many times that of the best like pair with as many switches.
      type: float
      default: 2.1
    skip_known:
      description: Leave out the findings that only repeat the hosts' I(findings), the I(snapshot)'s, or the loss of a host.
      type: bool
      default: false
    most_findings:
      description: How many findings to return. One of each check is always among them.
      type: int
      default: 200

EXAMPLES: |
  - name: Plan the first round
    ibkit.infiniband.ib_perf_plan:
      journal: /tmp/performance.json
      hosts:
        - name: node01
          devices: "{{ ansible_facts.infiniband.devices }}"
    delegate_to: localhost

RETURN:
  finished:
    description: Whether no further round is needed.
    returned: success
    type: bool
  round:
    description: The number of the last round in C(ends), or of the last that was run.
    returned: success
    type: int
  fixed_rounds:
    description: How many rounds C(full) takes for all pairs, whatever their results. It is 0 for C(quick).
    returned: success
    type: int
  timetables:
    description: How many timetables are certain to come whatever the results, this one included. At most 8 more follow them.
    returned: success
    type: int
  ends:
    description:
      - For the name of each host that is in this timetable, its I(ends) for M(ibkit.infiniband.ib_perftest).
      - Each has a C(round), and the ends of one round run together.
    returned: success
    type: dict
  wait:
    description: For M(ibkit.infiniband.ib_perftest). It leaves the time to start all hosts.
    returned: until finished
    type: int
  start_at:
    description: For M(ibkit.infiniband.ib_perftest).
    returned: until finished
    type: int
  duration:
    description: The seconds that this timetable's flows run. The I(timeout) of M(ibkit.infiniband.ib_perftest) must be longer.
    returned: until a soak is finished
    type: int
  progress:
    description: One line on how far the soak is.
    returned: until a soak is finished
    type: str
  judgement:
    description:
      - The C(verdict) (pass, warn or fail), C(schedule), C(rounds), C(limits), C(settings), and what was C(skipped).
      - C(findings), the worst of C(finding_count). Each has C(check), C(severity), C(message) and C(culprit) (port, slot, cable,
        switch, host or unknown), and where that is as C(host), C(device) and C(port), or as C(ends) on the fabric.
      - C(ports), each with its C(leaf), C(gbps), C(latency_us) and C(status) (good, slow, untested or unknown).
      - C(pairs), up to 20,000 of C(pair_count). The C(client) sends. A pair that was a little behind once is still C(ok).
      - Of a soak, only the C(verdict), the C(findings) about failed flows, C(finding_count), C(skipped), and C(soak) with the
        figures that C(docs/soak.md) lists.
    returned: when finished
    type: dict
  wants_counters:
    description: Whether I(fabric_findings) could add to the blame.
    returned: when finished
    type: bool
