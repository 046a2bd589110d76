---
# The one declaration of the role's variables. scripts/lint --fix writes defaults/main.yml from it.
# Not under main: Ansible would then template them for every host, and before the role has read its facts.
# scripts/generate.py says how the comments "Subject:" and a last sentence "Default:" shape docs/variables.md.
argument_specs:
  main:
    short_description: Run OpenSM on the group ib_subnet_managers, as primary and standbys
    description:
      - It changes no other host. C(docs/subnet-managers.md) has the details.
      - The entry point C(variables) lists the variables.
  variables:
    short_description: Check the types of the role's variables, without a call to the host
    options:
      # Subject: OpenSM (subnet-managers.md)
      infiniband_opensm_guid:
        description: >-
          The port that OpenSM runs on, as a port GUID or a name such as C(mlx5_0) or C(mlx4_0:1). For several fabrics give a list, in
          the same order on each host. No other port is then used. Default: one port on each fabric.
        type: raw
        default: []
      infiniband_opensm_priority:
        description: >-
          The subnet manager's priority. C(sm_priority) in C(infiniband_opensm_options) also sets it. Default: 15 for the group's first
          host, 14 for the second, and so on.
        type: int
      infiniband_opensm_options:
        description: Any options of the installed OpenSM, as a map. Keep C(m_key) and the other keys in a vault.
        type: dict
        default: {}
      infiniband_opensm_routing_engine:
        description: >-
          The routing engine, or a list of engines to try in turn. The role warns if OpenSM falls back to another engine.
          Default: C(minhop); C(ar_updn) for NVIDIA's OpenSM from 5.10 on.
        type: raw
        default: []
      infiniband_opensm_root_guids:
        description: The GUIDs of the root switches, for the routing engines that need them.
        type: raw
        default: []
      infiniband_opensm_allow_takeover:
        description: Whether to take the fabric over from a master subnet manager that is not in the group C(ib_subnet_managers).
        type: bool
        default: false
      infiniband_opensm_timeout:
        description: How many seconds to wait for a master subnet manager and an active port.
        type: int
        default: 180

      # Subject: Partitions (subnet-managers.md#partitions)
      infiniband_opensm_partitions:
        description: >-
          The partitions, as in the option C(partitions) of M(ibkit.infiniband.ib_opensm). A member may also be a host or a group of the
          inventory. Default: the host's file stays; without one, every port is in 0x7fff.
        type: list
      infiniband_opensm_partitions_file:
        description: Your own C(partitions.conf) on the controller, instead of C(infiniband_opensm_partitions).
        type: str
      infiniband_opensm_port_guids:
        description: >-
          The GUIDs of a host's ports. Set this for a partition's member or a subnet manager that may be down during a run.
          Default: read from the host.
        type: raw
