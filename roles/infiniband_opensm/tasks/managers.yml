---
- name: Work out this manager's place among the others
  ansible.builtin.set_fact:
    _infiniband_opensm_site: "{{ inventory_hostname | ibkit.infiniband.opensm_site(hostvars, groups) }}"

- name: Check the input before anything changes
  ibkit.infiniband.ib_opensm: &preview
    <<: &wanted
      guid: "{{ infiniband_opensm_guid }}"
      exclude: "{{ infiniband_exclude_devices | default([]) }}"
      subnet_prefixes: "{{ _infiniband_opensm_prefixes }}"
      priority: >-
        {{ infiniband_opensm_priority
           | default(omit if 'sm_priority' in infiniband_opensm_options else _infiniband_opensm_site.priority) }}
      options: "{{ infiniband_opensm_options }}"
      partitions: "{{ _infiniband_opensm_site.partitions if infiniband_opensm_partitions is defined else omit }}"
      partitions_conf: >-
        {{ lookup('ansible.builtin.file', infiniband_opensm_partitions_file, rstrip=false)
           if infiniband_opensm_partitions_file is defined else omit }}
      routing_engine: "{{ infiniband_opensm_routing_engine }}"
      root_guids: "{{ infiniband_opensm_root_guids }}"
      hosts_have_vfs: "{{ _infiniband_opensm_site.hosts_have_vfs }}"
      peers: "{{ _infiniband_opensm_site.serving_peers | default(_infiniband_opensm_site.peers) }}"
      allow_takeover: "{{ infiniband_opensm_allow_takeover }}"
    # A fault of the fabric must not stop the change that would cure it.
    verify: report
    timeout: 0
  check_mode: true
  diff: false
  changed_when: false
  register: _infiniband_opensm_preview

- name: Install OpenSM, which alone knows its options, and open the ports to their fabrics
  when:
    - not ansible_check_mode
    - _infiniband_opensm_preview.unknown is defined
      or _infiniband_opensm_preview.instances | default([]) | selectattr('peer_ports', 'none') | list | length > 0
    - not _infiniband_opensm_progress.objection
  block:
    - name: Install OpenSM without starting it
      ibkit.infiniband.ib_opensm:
        <<: *wanted
        state: installed
      register: _infiniband_opensm_install

    - name: Check the input against the installed OpenSM
      ibkit.infiniband.ib_opensm: *preview
      check_mode: true
      diff: false
      changed_when: false
      register: _infiniband_opensm_second_preview

- name: Decide the order, the peers, and each fabric's subnet prefix
  ansible.builtin.set_fact:
    _infiniband_opensm_prefixes: "{{ _infiniband_opensm_progress.prefixes }}"
    _infiniband_opensm_site: >-
      {{ _infiniband_opensm_site | combine({'serving_peers': _infiniband_opensm_progress.peers[inventory_hostname]}) }}
    _infiniband_opensm_order: "{{ _infiniband_opensm_progress.order }}"
    _infiniband_opensm_objection: "{{ _infiniband_opensm_progress.objection }}"

- name: Bring the standbys up to date, or start the primary of a fabric that has no master
  ibkit.infiniband.ib_opensm: &apply
    <<: *wanted
    verify: report
    timeout: "{{ infiniband_opensm_timeout }}"
  when:
    - not _infiniband_opensm_objection
    - inventory_hostname in _infiniband_opensm_order.early
  register: _infiniband_opensm_early

- name: Bring the master up to date, or start the standbys
  ibkit.infiniband.ib_opensm: *apply
  throttle: 1
  when:
    - inventory_hostname in _infiniband_opensm_order.late
    - not _infiniband_opensm_progress.objection
  register: _infiniband_opensm_late

- name: Stop if another manager has failed, or their partitions differ
  ansible.builtin.fail:
    msg: "{{ _infiniband_opensm_progress.objection }}"
  when: _infiniband_opensm_progress.objection | length > 0

- name: Warn of managers that took no part, or disagree on a subnet prefix
  ibkit.infiniband.warn:
    msg: "{{ _infiniband_opensm_progress.warning }}"
  run_once: true

- name: Ask the fabric who is master
  ibkit.infiniband.ib_opensm:
    <<: *wanted
    timeout: "{{ infiniband_opensm_timeout }}"
  when:
    - _infiniband_opensm_progress.changed or _infiniband_opensm_own.faults | default([]) | length > 0
    - not (ansible_check_mode and _infiniband_opensm_progress.changed)
  register: _infiniband_opensm_final

- name: Keep the result
  ansible.builtin.set_fact:
    infiniband_opensm_result: "{{ _infiniband_opensm_own }}"
