---
DOCUMENTATION:
  module: ib_report
  short_description: Give the verdict on a bring-up, and write its report
  description:
    - Runs on the controller. Judges a run's records, and writes C(report.html), C(report.json), C(report.xml) (JUnit)
      and C(report.csv), and C(cable-inventory.csv) if the scan has read cables. The manual's page on the report describes them.
    - In check mode it leaves C(dest) alone, and its C(summary) starts with a table of the versions that a real run would change.
      If anything would change, the verdict is at least C(warn).
    - The task does not fail on a bad verdict, and never reports a change.
  author: The ibkit maintainers
  extends_documentation_fragment:
    - ibkit.infiniband.common.read_only
    - ibkit.infiniband.records
  options:
    dest:
      description: The folder to write to. An earlier report there is compared with this one, and replaced.
      type: str
      required: true
    flow:
      description: What the records are of. A health check needs no record of a host's stage, unless C(required_stages) names it.
      type: str
      choices: [bringup, health, return_to_service]
      default: bringup
    run:
      description: The run's name, if not that of the records.
      type: str
    cluster_name:
      description: The cluster's name, on the page and in the metrics. By default, it is made from the hosts' names.
      type: str
    snapshot:
      description:
        - The snapshot of the run's last scan, on the controller. It gives the map, the plan's labels, the routes' figures, the
          cables' readings, and the findings that the record has no room for.
        - Those of further fabrics are read from C(fabric-2/fabric.json) and so on, in the same folder.
        - If it cannot be read, or is of another scan, the report says so and has no map. If findings or cables are then
          left out, it has the warning C(more_findings).
      type: str
    node_name_map:
      description: The node name map that the scan used, on the controller.
      type: str
    hosts:
      description: The hosts that the run should have covered. One without records is an error.
      type: list
      elements: str
      default: []
    fabric:
      description: Whether the run was to scan the fabric. If so, it is an error that no scan is on record.
      type: bool
      default: true
    required_stages:
      description: The further stages that the run was to have, such as C(firmware), or in a health check C(host_checks)
        and C(verify). One without a record is an error.
      type: list
      elements: str
      default: []
    exports:
      description:
        - Also writes C(topology.conf), C(drain-hosts.tsv), C(infiniband-FLOW.prom) and C(netbox-cables.csv). The manual's page
          on running a cluster describes them.
        - A file that the run could fill only in part stays as it is.
      type: dict
      suboptions:
        expected:
          description: The cabling plan, on the controller. It places the hosts that are off, and has the names for NetBox.
          type: str
        host_ports:
          description: As for M(ibkit.infiniband.ib_fabric). An adapter is the host's that has its GUID, whatever it calls itself.
          type: list
          elements: dict
          default: []
        maintenance:
          description: The cluster's hosts besides I(hosts). They have a place in the topology, and are never listed for draining.
          type: list
          elements: str
          default: []
        slurm_nodes:
          description: Slurm's nodes, such as C(gpu[001-128]). By default, all of the cluster's hosts.
          type: str

EXAMPLES: |
  - name: Write the report
    ibkit.infiniband.ib_report:
      records: "{{ last_run.records }}"
      dest: /tmp/infiniband-report
    delegate_to: localhost

RETURN:
  verdict:
    description: C(pass), C(warn) or C(fail).
    returned: success
    type: str
  findings:
    description: At most 200, the worst first and one of every check, each with C(check), C(severity) and C(message). The report has all.
    returned: success
    type: list
    elements: dict
  finding_count:
    description: How many findings there are in all.
    returned: success
    type: int
  summary:
    description: A few lines to print, with the verdict, the to-do list, what was not checked, and the report's path.
    returned: success
    type: list
    elements: str
  written:
    description: The paths of the report's files. Empty in check mode.
    returned: success
    type: list
    elements: str
  plan:
    description:
      - At most 200 of the devices that are not at their target, with the keys of C(versions) in C(report.json).
      - C(takes) is the table's column of that name.
    returned: in check mode
    type: list
    elements: dict
  plan_file:
    description: A CSV file in the controller's cache, with all of those devices, and the hosts that would reboot for another reason.
    returned: in check mode, if there are any
    type: str
