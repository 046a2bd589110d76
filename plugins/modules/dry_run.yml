---
DOCUMENTATION:
  module: dry_run
  short_description: Run several compiled modules in check mode, in one ssh call
  description:
    - The result's C(modules) has the results of I(check), each with C(settled) and C(refused). Its own C(settled) is true if
      all modules answered, and none has anything to do. C(refusals) has the messages of those that refused their input.
  author: The ibkit maintainers
  options:
    settings:
      description: What the filter C(role_options) gives.
      type: dict
      required: true
    bundles:
      description: What the filter C(nvidia_bundles) gives. Its uploads are sent first.
      type: dict
    check:
      description: The names to run. Those that have no options are passed over.
      type: list
      elements: str
      required: true
    peek:
      description: The same, for modules that are tried only if the host has their binaries already.
      type: list
      elements: str
    reply:
      description: Whether the bring-up's planner gets the results too.
      type: bool
  extends_documentation_fragment: ibkit.infiniband.common.action

EXAMPLES: |
  - name: See whether the host has anything left to do
    ibkit.infiniband.dry_run:
      settings: "{{ ['ib_ipoib'] | ibkit.infiniband.role_options }}"
      check: [ib_ipoib]
