---
DOCUMENTATION:
  module: ib_opensm
  short_description: Run the subnet manager OpenSM
  description:
    - Installs, configures, enables and starts OpenSM, in Debian's, RHEL's or NVIDIA's layout, and then asks the fabric who is
      master. A newly installed package is kept from starting until its files are in place.
    - A running OpenSM is reloaded where that is enough. It is restarted for an option that it reads only at its start, for
      an option that is taken out, and for a multicast group that changes or leaves a partition. A standby that ought to be
      master after a change is restarted once if the handover has not come in 30 seconds.
    - The module owns C(opensm.conf). The first options or partitions file that it replaces is kept as C(FILE.before-ibkit).
      A running OpenSM is not taken over unless I(options) has every option that the site's file sets.
    - The role C(infiniband_opensm) runs it on several hosts in the right order.
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common
  requirements:
    - systemd
  options:
    guid:
      description:
        - The InfiniBand port to manage the fabric from, by its GUID or as C(mlx5_0) or C(mlx4_0:1).
        - Several ports must be on separate fabrics. Each gets an OpenSM and the next subnet prefix, so list the fabrics
          in the same order on every manager.
        - If unset, each fabric that this host is on gets one OpenSM, on the port that is configured already or else on its first.
          A further fabric that has a foreign manager is left alone. C(docs/subnet-managers.md) has the rules.
        - An NVLink bridge is never used, nor a port that may not send subnet MADs. A multi-plane port, as of ConnectX-8,
          gets an SMI device, and needs NVIDIA's OpenSM.
      type: list
      elements: raw
      default: []
    exclude:
      description: Devices not to use unless I(guid) names them, by name or PCI address, as for M(ibkit.infiniband.ib_facts).
      type: list
      elements: str
      default: []
    subnet_prefixes:
      description:
        - A map from port GUIDs to subnet prefixes, by which the role has several managers agree. It counts only for a port that is
          not configured yet, and not with I(guid).
        - Any other such port keeps the prefix that its fabric has. On a new fabric it gets the first free one from
          C(subnet_prefix) of I(options) on.
      type: dict
      default: {}
    priority:
      description: From 0 to 15; the highest is master. If unset, it is C(sm_priority) of I(options), or else 0.
      type: int
    options:
      description:
        - A map of the options of C(opensm.conf). One that the installed OpenSM lacks, or a value that it would ignore, is refused.
        - Options whose names end in C(key) or C(_seed) are secrets. They appear in no result or diff, only root can read the
          file, and the service's informational messages, in which OpenSM prints them, are kept out of the journal.
          Setting the first of them therefore takes a restart.
        - C(lmc) is 0 unless set here, and helps only where switches have several paths between them. C(force_log_flush)
          is true unless set here.
        - C(partition_config_file) is where the partitions are written.
        - OpenSM's own word for none, "(null)", is taken for any path, so a whole C(opensm.conf) can be given. For
          C(partition_config_file) it means the usual file.
      type: raw
      default: {}
    partitions:
      description:
        - The partitions. Unless one has the key 0x7fff, every port is also a full member of that, with IPoIB.
        - With neither this nor I(partitions_conf), the host's file is checked and kept. Give C([]) for the default alone.
      type: list
      elements: dict
      suboptions:
        pkey:
          description: The key, such as C(0x8001). Only its low 15 bits count.
          type: str
          required: true
          aliases: [key]
        name:
          description: A word for OpenSM's log. Key 0x7fff is called Default.
          type: str
        ipoib:
          description: Create the broadcast group that IPoIB needs.
          type: bool
          default: false
        rate:
          description: The multicast groups' rate in Gb/s. OpenSM's default is 10. A slower port cannot join them.
          type: float
        mtu:
          description: The multicast groups' MTU in bytes, from 256 to 4096. OpenSM's default is 2048.
          type: int
        sl:
          description: The service level. It takes effect with the option C(qos).
          type: str
        scope:
          description: The multicast groups' scope.
          type: str
        index0:
          description: Put the key first in its members' tables.
          type: bool
          default: false
        membership:
          description: That of members that state none. Limited members can talk only to full ones.
          type: str
          choices: [full, limited, both]
          default: full
        members:
          description:
            - Each is a port GUID, or one of C(ALL), C(ALL_CAS), C(ALL_SWITCHES), C(ALL_ROUTERS) and C(SELF).
            - Write C(ALL=limited), or a map of C(guid) (or C(keyword)) and C(membership), for a membership of its own.
          type: list
          elements: raw
          default: []
        multicast_groups:
          description: Each is an MGID, or a map of C(mgid) and any of C(rate), C(mtu), C(sl), C(scope), C(q_key), C(tclass)
            and C(flow_label).
          type: list
          elements: raw
          default: []
          aliases: [mgids]
    partitions_conf:
      description:
        - The text of your own C(partitions.conf). Whatever OpenSM would refuse or skip in it is an error.
        - It is written as it is, unless OpenSM would misread its form, as with carriage returns. Then its rules are written anew.
      type: raw
    routing_engine:
      description: The engines to try in turn, such as C(ftree) or C(updn). A fall back to another than the first is warned of.
      type: list
      elements: str
      default: []
    root_guids:
      description: The GUIDs of the top switches, for those engines.
      type: list
      elements: raw
      default: []
    hosts_have_vfs:
      description:
        - Whether other hosts have VFs. If they or this host do, C(virt_enabled) is set to 2, and stays so until I(options) says
          otherwise. Only NVIDIA's OpenSM has it; any other gives a warning.
      type: bool
      default: false
    peers:
      description:
        - The port GUIDs of your other subnet managers. Any other manager is foreign.
        - If unset, a master on another host is only warned of.
      type: list
      elements: raw
    allow_takeover:
      description: Start although that may take the fabric from a foreign master, such as a switch, by a higher priority, an
        C(sm_key) or C(ignore_other_sm). Otherwise that is refused.
      type: bool
      default: false
    verify:
      description:
        - With C(strict), the task fails unless OpenSM answers on its port, the port is active, and the fabric has one master
          that is not foreign. With C(report), such faults are only returned.
        - With C(never), the fabric is not asked at all, so nothing guards against a takeover either, and no further fabric
          is found.
      type: str
      choices: [strict, report, never]
      default: strict
    timeout:
      description: Seconds to wait for the fabric to have its master and for this host's port to be active.
      type: int
      default: 180
    state:
      description:
        - C(prepared) only loads C(ib_umad) and makes the SMI devices that the ports need. C(installed) also installs the package.
        - C(stopped) stops and disables OpenSM, and keeps its options and partitions.
        - C(status) returns the I(instances) that run, as they are configured. It changes nothing, and
          sends nothing on the fabric.
      type: str
      choices: [started, prepared, installed, stopped, status]
      default: started

EXAMPLES: |
  - name: Manage the fabric from this host
    ibkit.infiniband.ib_opensm:
      priority: 15
      options:
        sweep_interval: 30
      partitions:
        - pkey: 0x7fff
          ipoib: true
          rate: 40
          mtu: 2048
          members: [ALL, ALL_SWITCHES]
          multicast_groups: ["ff12:401b::ffff:ffff", "ff12:601b::1:3"]
        - name: storage
          pkey: 0x8001
          members: [SELF, ALL_CAS=limited, "0x0c42a10300a1b2c4"]

RETURN:
  instances:
    description:
      - Each OpenSM's C(guid), C(device), C(port), C(unit), C(priority) and C(subnet_prefix).
      - Its C(state) on the fabric is master, standby, discovering or inactive, and null if it does not run or was not asked.
      - C(routing_engine) is the one that a master's log names, or else the first that is configured, or else the default, which
        is ar_updn for NVIDIA's OpenSM from 5.10 on and minhop for any other. Only the master's is in effect.
      - C(master) holds the C(guid), C(priority) and C(description) of the fabric's master, and whether it is one of C(ours).
      - C(peer_ports) are those of I(peers) that are on its fabric, or null if that was not asked. C(prefix_is_settled) is false
        for a prefix that is only the first free one.
      - With I(state=status) there is nothing on the master, the peers or the prefix, and C(state) is told from the port's LIDs.
        An OpenSM that this module has set up then has the path of its C(partitions_file), and in C(partitions_error) what is wrong
        with that file. Otherwise these are null.
    returned: with state status, and with state started once OpenSM is installed
    type: list
    elements: dict
  left_alone:
    description: For each fabric that gets no OpenSM, the C(guid), C(device) and C(port) that lead to it, and its C(master) or null.
    returned: with instances, for state started
    type: list
    elements: dict
  faults:
    description: What I(verify=strict) would have failed on.
    returned: with instances, for state started
    type: list
    elements: str
  version:
    description: OpenSM's version.
    returned: with instances, for state started
    type: str
  layout:
    description: debian, rhel or nvidia.
    returned: with instances, for state started
    type: str
  partitions_checksum:
    description: Equal on hosts that have the same partitions file.
    returned: with instances, for state started
    type: str
  changes:
    description: What was done, or would be done in check mode.
    returned: success
    type: list
    elements: str
