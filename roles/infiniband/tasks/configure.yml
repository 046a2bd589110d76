---
- name: Read the host
  ibkit.infiniband.ib_facts:
    exclude: "{{ infiniband_exclude_devices }}"
    counters: false
  when: ansible_facts.infiniband is not defined

- name: Set up the virtual functions
  ibkit.infiniband.ib_sriov:
    wait: 30
  module_defaults:
    ibkit.infiniband.ib_sriov: "{{ _infiniband_options.ib_sriov | default({}) }}"
  when:
    - _infiniband_options.ib_sriov is defined
    - _infiniband_follows_preview is not defined or _infiniband_disturbed
      or not _infiniband_sriov_preview.settled
  register: _infiniband_sriov
  failed_when:
    - _infiniband_sriov is failed
    - not (_infiniband_looks_ahead and 'missing_prerequisite' in _infiniband_sriov)

- name: Configure the IPoIB interfaces
  ibkit.infiniband.ib_ipoib:
  module_defaults:
    ibkit.infiniband.ib_ipoib: "{{ _infiniband_options.ib_ipoib | default({}) }}"
  when:
    - _infiniband_options.ib_ipoib is defined
    - _infiniband_follows_preview is not defined or _infiniband_disturbed
      or not _infiniband_ipoib_preview.settled
  register: _infiniband_ipoib
  failed_when:
    - _infiniband_ipoib is failed
    - not (_infiniband_looks_ahead and 'missing_prerequisite' in _infiniband_ipoib)

- name: Tune the host
  ibkit.infiniband.ib_tuning:
    port_protocols: []
  module_defaults:
    ibkit.infiniband.ib_tuning: "{{ _infiniband_options.ib_tuning | default({}) }}"
  when:
    - _infiniband_options.ib_tuning is defined
    - _infiniband_follows_preview is not defined or _infiniband_disturbed
      or not _infiniband_tuning_preview.settled
  register: _infiniband_tuning
  failed_when:
    - _infiniband_tuning is failed
    - not (_infiniband_looks_ahead and 'missing_prerequisite' in _infiniband_tuning)

- name: Install the command ibkit
  ibkit.infiniband.ibkit:
  module_defaults:
    ibkit.infiniband.ibkit: "{{ _infiniband_options.ibkit | default({}) }}"
  when: _infiniband_options.ibkit is defined
  register: _infiniband_command
