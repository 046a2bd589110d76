---
DOCUMENTATION:
  module: ib_clusterkit
  short_description: Run NVIDIA's ClusterKit, and judge its results
  description:
    - Runs C(clusterkit.sh) of HPC-X from this host, and judges the bandwidth and latency of each pair by ClusterKit's rules.
    - The run is stopped at its time limit, and if the task's connection closes, as on Ctrl-C.
    - The last run's output and results stay in C(/var/lib/ibkit/clusterkit).
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common.read_only
  requirements:
    - HPC-X in the same folder on all hosts
    - ssh among the hosts without a password, for the user who runs the task
  options:
    hosts:
      description: An even number of hosts, as ssh knows them. Ranges such as C(ib-node-0[1-2]) work.
      type: list
      elements: str
      required: true
    options:
      description: Further arguments of C(clusterkit.sh), one word an item, such as C([--traffic, 1]).
      type: list
      elements: str
      default: []
    devices:
      description: The adapters to use, such as C(mlx5_0) or C(mlx5_0:1). By default ClusterKit chooses.
      type: list
      elements: str
      default: []
    home:
      description: The folder of HPC-X.
      type: str
      default: /opt/hpcx
    path:
      description: The script to run. The default is C(clusterkit/bin/clusterkit.sh) in I(home).
      type: str
    timeout:
      description: Seconds after which ClusterKit is stopped.
      type: int
      default: 14400
    peer_percent:
      description: A pair fails below this share of the best pair's bandwidth.
      type: float
      default: 93
    latency_peer_factor:
      description: A pair fails above this many times the best pair's latency.
      type: float
      default: 2.1
    floor_percent:
      description: It warns if even the best pair is below this share of what this host's slowest port carries.
      type: float
      default: 85
    fail_on_error:
      description: Whether the verdict C(fail) fails the task. A run that fails without results always does.
      type: bool
      default: true

EXAMPLES: |
  - name: Show how two hosts would be loaded for a minute
    ibkit.infiniband.ib_clusterkit:
      hosts: node0[1-2]
      options: [--traffic, 1]
    check_mode: true

RETURN:
  command:
    description: The command line.
    returned: success
    type: list
    elements: str
  verdict:
    description: C(pass), C(warn) or C(fail).
    returned: unless in check mode
    type: str
  findings:
    description: Up to 200 of C(finding_count), and one of every check. Each has C(check), C(severity) and C(message), and
      C(host) if one is to blame.
    returned: unless in check mode
    type: list
    elements: dict
  pairs:
    description:
      - Up to 20,000 of C(pair_count), the bad ones first, with C(server), C(client), C(gbps), C(latency_us) and C(ok).
      - By ClusterKit's default, C(gbps) is the sum of both directions.
    returned: unless in check mode
    type: list
    elements: dict
  limits:
    description: The limits that the pairs were judged by.
    returned: if there are pairs
    type: dict
  folder:
    description: Where ClusterKit's result files are, on this host.
    returned: unless in check mode
    type: str
