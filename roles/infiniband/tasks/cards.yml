---
- name: Burn the adapters' firmware
  ibkit.infiniband.ib_hca_fw:
  module_defaults:
    ibkit.infiniband.ib_hca_fw: "{{ _infiniband_options.ib_hca_fw | default({}) }}"
  when:
    - _infiniband_options.ib_hca_fw is defined
    - _infiniband_reboot_was_asked or not _infiniband_firmware_preview.settled
  register: _infiniband_firmware

- name: Store the ports' protocols
  ibkit.infiniband.ib_tuning:
    port_protocols: "{{ infiniband_port_protocols }}"
    allow_disconnect: "{{ infiniband_allow_disconnect }}"
  when:
    - _infiniband_options.ib_tuning.port_protocols is defined
    - _infiniband_disturbed or not _infiniband_tuning_preview.settled
  register: _infiniband_port_protocol
  failed_when:
    - _infiniband_port_protocol is failed
    - not (ansible_check_mode and _infiniband_ofed.changed and 'missing_prerequisite' in _infiniband_port_protocol)

- name: Store the adapters' SR-IOV settings
  ibkit.infiniband.ib_sriov:
    devices: "{{ infiniband_hca_devices }}"
    scope: firmware
    wait: 30
  when:
    - _infiniband_options.ib_sriov is defined
    - _infiniband_disturbed or not _infiniband_sriov_preview.settled
  register: _infiniband_card_settings
  failed_when:
    - _infiniband_card_settings is failed
    - not (_infiniband_looks_ahead and 'missing_prerequisite' in _infiniband_card_settings)
