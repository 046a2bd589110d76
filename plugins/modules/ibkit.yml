---
DOCUMENTATION:
  module: ibkit
  short_description: Install the command ibkit, and leave a bring-up's settings for it
  description:
    - The module is the command itself, which C(docs/command.md) describes. It copies itself to I(path).
    - It replaces only a release of itself. If anything else is there, or the folder is read-only, it warns.
    - It serves the collection's own roles and playbooks, and its options may change in any release.
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common
  options:
    install:
      description: Whether to install the command.
      type: bool
      default: true
    path:
      description: Where it goes.
      type: path
      default: /usr/local/bin/ibkit
    host_options:
      description: Options of M(ibkit.infiniband.ib_host_check), which C(ibkit host) then takes by default.
      type: dict
    scan:
      description: What C(ibkit scan) takes by default. It is a record of a run, so storing it is not reported as a change.
      type: dict
      suboptions:
        run:
          description: The run's name.
          type: str
          default: ""
        options:
          description: Options of M(ibkit.infiniband.ib_fabric), without a secret. The plan and the name map are copied.
          type: dict
          required: true
        fabrics:
          description: The fabrics that this host scanned, each with its C(number) and the C(options) that are for it alone.
          type: list
          elements: dict
          default: []
        has_m_key:
          description: Whether the run scanned with an M_Key.
          type: bool
          default: false
    read_host_ports:
      description: Whether to return the C(host_ports) that were stored before.
      type: bool
      default: false

EXAMPLES: |
  - name: Install the command
    ibkit.infiniband.ibkit:

RETURN:
  changes:
    description: What was done, or would be done in check mode.
    returned: success
    type: list
    elements: str
  host_ports:
    description: As M(ibkit.infiniband.ib_fabric) takes them.
    returned: with I(read_host_ports)
    type: list
    elements: dict
