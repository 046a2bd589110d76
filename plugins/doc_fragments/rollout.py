"""The options of the modules that update the fabric's devices."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  allow_link_loss:
    description:
      - Restart switches and activate cables, which cuts hosts off for a while. Otherwise images are written, and stay
        pending.
    type: bool
    default: false
  batch_size:
    description: How many devices are updated at the same time, at most. Fewer are where they stand in for each other.
    type: int
    default: 2
  canary:
    description:
      - Update one device of each model first, alone. Its failure stops the rollout, whatever I(max_fail_percentage) is.
    type: bool
    default: true
  max_fail_percentage:
    description: Stop, and fail, when the share of failed devices among those that have a target is greater than this.
    type: float
    default: 0
  exclude:
    description:
      - Switches, hosts or adapters to leave alone, with their cables, by name, range expression or GUID.
      - A name that means no device is an error, since the device that was meant would be burnt.
    type: list
    elements: str
    default: []
  maintenance:
    description:
      - As I(exclude), for devices that may be switched off. A name that means no device is at most a warning.
      - A device that did not come back from its restart counts as failed in every later run, until it is back, or a run
        has named it here.
    type: list
    elements: str
    default: []
  may_cut_off:
    description:
      - The hosts that may lose a link, by name, range expression or port GUID. Unset, all may. If empty, none may.
      - A switch or cable whose restart would cut off a port that is neither here nor in I(maintenance) is neither
        written nor restarted, whatever I(allow_link_loss) is. Its status is C(waiting), which is no failure. The same
        goes for a managed switch that is not found on the fabric.
      - It has no effect on adapters, which a rollout never restarts.
    type: list
    elements: str
  settle_seconds:
    description:
      - How long to wait for a restarted device, and then for its links to be as they were, in state and
        rate. A device whose links stay away has failed.
    type: int
    default: 600
  node_name_map:
    description: A file on the host that names nodes by GUID, as for M(ibkit.infiniband.ib_fabric).
    type: path
  device:
    description: Reach the fabric through this RDMA device. By default, through the first port whose link is up.
    type: str
  port:
    description: Reach the fabric through this port number.
    type: int
  guid:
    description: Reach the fabric through the port that has this GUID.
    type: raw
  exclude_local_devices:
    description: This host's devices to leave unused and untouched, as I(exclude) of M(ibkit.infiniband.ib_facts).
    type: list
    elements: str
    default: []
  fabric:
    description:
      - Where this host updates several fabrics, give each a number of its own, from 1. The host notes the
        devices that have not come back from a restart by that number. Without one, it is 1.
      - A name in I(maintenance) may then be of another fabric, and is not warned of.
    type: int
  m_key:
    description:
      - The fabric's M_Key, for scanning. It is never returned.
      - NVIDIA's tools take theirs from the subnet manager's C(/var/cache/opensm). So work in band is refused until
        C(/etc/mft/mft.conf) has the lines C(mkey_enable=yes) and C(sm_config_dir=), in that order.
    type: str
"""
