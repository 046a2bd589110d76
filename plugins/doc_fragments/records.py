"""The option that the modules which handle records have in common."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  records:
    description:
      - Records of a bring-up. Each says how one C(stage) went on one C(host), which is empty for the fabric as a whole.
      - C(run) is the time at which the run started, C(message) what went wrong, and C(data) the results.
      - C(status) is C(ok), C(failed), C(unreachable), or C(blocked) if an earlier stage had failed.
      - The record of a scan of several fabrics has C(scans), each with the C(fabric)'s number and its own C(data).
      - A record with a key that is not known is refused, at any depth, so that a misspelt finding cannot pass.
    type: list
    elements: dict
    default: []
"""
