---
# The one declaration of the role's variables. scripts/lint --fix writes defaults/main.yml from it.
# Not under main: Ansible would then template them for every host, and before the role has read its facts.
argument_specs:
  main:
    short_description: Run OpenSM on the group ib_subnet_managers, as primary and standbys
    description:
      - It changes no other host. C(docs/subnet-managers.md) has the details.
      - The entry point C(variables) lists the variables.
  variables:
    short_description: Check the types of the role's variables, without a call to the host
    options:
      infiniband_opensm_guid:
        description: A port's GUID or name, or a list for several fabrics. By default, one port on each fabric.
        type: raw
        default: []
      infiniband_opensm_priority:
        description: By default 15, 14 and so on, by the host's place in the group.
        type: int
      infiniband_opensm_options:
        description: Any option of the installed OpenSM.
        type: dict
        default: {}
      infiniband_opensm_partitions:
        description: As C(partitions) of M(ibkit.infiniband.ib_opensm). Members may also be hosts and groups.
        type: list
      infiniband_opensm_partitions_file:
        description: A C(partitions.conf) on the controller, in place of the partitions.
        type: str
      infiniband_opensm_routing_engine:
        description: An engine or a list of them.
        type: raw
        default: []
      infiniband_opensm_root_guids:
        description: The root switches, for the engines that need them.
        type: raw
        default: []
      infiniband_opensm_allow_takeover:
        description: Takes the fabric from a master that is not in the group.
        type: bool
        default: false
      infiniband_opensm_timeout:
        description: Seconds to wait for a master and an active port.
        type: int
        default: 180
      infiniband_opensm_port_guids:
        description: A host's port GUIDs, for one that may be down while it is a partition's member or a manager.
        type: raw
