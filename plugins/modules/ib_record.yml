---
DOCUMENTATION:
  module: ib_record
  short_description: Keep the records through which the stages of a bring-up talk
  description:
    - Adds records to those in C(/var/lib/ibkit/records). A record of the stage C(check) from a new run drops the old run's.
    - Records are not configuration, so the task never reports a change.
    - It serves the collection's own playbooks, and may change in any release.
  author: The ibkit maintainers
  extends_documentation_fragment:
    - ibkit.infiniband.common.read_only
    - ibkit.infiniband.records
  options:
    scope:
      description:
        - C(host) is a host's own records. C(run) is those of all hosts, which the manager host keeps, and C(partial) is
          those of a run with C(--limit).
        - The others outlast a run. C(canaries) names the canaries that the host waits for, C(drain) says that a bring-up
          has drained it. On the manager host, C(claims) has each host's addresses and GUIDs, and C(maintenance) the names in
          maintenance that the fabric has had.
        - C(upgrade) says what a host had before an upgrade that it has not passed yet. On the manager host, C(rollout)
          lists the hosts that upgrades keep out of service.
      type: str
      choices: [host, run, partial, canaries, drain, claims, maintenance, upgrade, rollout]
      default: host
    replace:
      description: Whether I(records) take the place of all that are stored.
      type: bool
      default: false
    read:
      description: Whether to return the records.
      type: bool
      default: true
    run:
      description: The name of the only run whose records count. By default that is the run of the latest C(check).
      type: str
      default: ""
    fabric_only:
      description: Whether to return only the records of the fabric as a whole.
      type: bool
      default: false

EXAMPLES: |
  - name: See how the last bring-up went on this host
    ibkit.infiniband.ib_record:
    register: last_run

RETURN:
  records:
    description: The run's records, with the added ones.
    returned: when read is true
    type: list
    elements: dict
