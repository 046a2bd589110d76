---
_infiniband_order: "{{ lookup('ibkit.infiniband.planned', 'order') }}"
_infiniband_manager: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

_infiniband_bundles: "{{ ('telemetry' in _infiniband_order) | ibkit.infiniband.nvidia_bundles }}"
_infiniband_bundle_results:
  ib_bundle mft: "{{ _infiniband_mft | default({}) }}"
  ib_bundle hpcx: "{{ _infiniband_hpcx | default({}) }}"
  ib_bundle ufm_telemetry: "{{ _infiniband_telemetry | default({}) }}"

# The user's drain tasks read this.
infiniband_drain_may_defer: "{{ 'may_defer' in _infiniband_order }}"

# The action plugin and the role infiniband read these.
infiniband_stage_rescue_unreachable: true
infiniband_stage_fetches_images: "{{ 'fetches_images' in _infiniband_order }}"
_infiniband_protocols_pending: "{{ 'protocols_pending' in _infiniband_order }}"
