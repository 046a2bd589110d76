---
_infiniband_settings: >-
  {{ ['ib_repo', 'ib_ofed', 'ib_hca_fw', 'ib_sriov', 'ib_ipoib', 'ib_tuning', 'ibkit'] | ibkit.infiniband.role_options }}
_infiniband_options: "{{ _infiniband_settings.options }}"

_infiniband_firmware_preview: "{{ _infiniband_dry_run.modules.ib_hca_fw | default({'settled': true}) }}"
_infiniband_sriov_preview: "{{ _infiniband_dry_run.modules.ib_sriov | default({'settled': true}) }}"
_infiniband_ipoib_preview: "{{ _infiniband_dry_run.modules.ib_ipoib | default({'settled': true}) }}"
_infiniband_tuning_preview: "{{ _infiniband_dry_run.modules.ib_tuning | default({'settled': true}) }}"

# A module that cannot tell what it would do counts as disrupting.
_infiniband_must_drain: >-
  {{ 'modules' in _infiniband_disruption
     and (_infiniband_disruption.modules.ib_ofed.disrupts | default(true)
          or _infiniband_disruption.modules.ib_hca_fw.changed | default(false)) }}

# Only a real run of the module that asked for a reboot withdraws a request that has become needless.
_infiniband_reboot_was_asked: "{{ ansible_facts.infiniband.reboot_reasons | length > 0 }}"

# What a preview found holds only while the driver and the cards stay as they were.
_infiniband_disturbed: >-
  {{ _infiniband_ofed.changed or _infiniband_firmware.changed | default(false) or _infiniband_rebooted | default(false)
     or _infiniband_reboot_was_asked }}

# Check mode has not installed what the later tasks need, so they may not be able to tell what they would do.
# Nor can they work on a port whose new protocol waits for a reboot.
_infiniband_looks_ahead: >-
  {{ (ansible_check_mode and _infiniband_ofed.changed | default(false))
     or _infiniband_port_protocol.reboot_required | default(_infiniband_protocols_pending | default(false)) }}

_infiniband_reboot_reasons: >-
  {{ _infiniband_ofed.reboot_reasons | default([])
     + _infiniband_firmware.reboot_reasons | default([])
     + _infiniband_port_protocol.reboot_reasons | default([])
     + _infiniband_card_settings.reboot_reasons | default([])
     if _infiniband_ofed is defined else ansible_facts.infiniband.reboot_reasons }}
_infiniband_reboot_is_due: >-
  {{ infiniband_allow_reboot | bool and _infiniband_rebooted is not defined and _infiniband_reboot_reasons | length > 0 }}

# What the role has done so far, for the bring-up's planner.
_infiniband_results:
  ib_repo: "{{ _infiniband_repo | default({}) }}"
  ib_ofed: "{{ _infiniband_ofed | default({}) }}"
  ib_hca_fw: "{{ _infiniband_firmware | default({}) }}"
  ib_tuning protocols: "{{ _infiniband_port_protocol | default({}) }}"
  ib_sriov firmware: "{{ _infiniband_card_settings | default({}) }}"
  ib_sriov: "{{ _infiniband_sriov | default({}) }}"
  ib_ipoib: "{{ _infiniband_ipoib | default({}) }}"
  ib_tuning: "{{ _infiniband_tuning | default({}) }}"
  ibkit: "{{ _infiniband_command | default({}) }}"
  reboot: {changed: "{{ _infiniband_rebooted is defined }}"}
