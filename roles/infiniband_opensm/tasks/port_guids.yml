---
- name: Forget the results of an earlier set-up
  ansible.builtin.set_fact:
    _infiniband_opensm_partitions: "{{ infiniband_opensm_partitions | default([]) }}"
    _infiniband_opensm_prefixes: {}
    _infiniband_opensm_preview: {failed: true, msg: its variables could not be worked out}
    _infiniband_opensm_install: {skipped: true}
    _infiniband_opensm_second_preview: {skipped: true}
    _infiniband_opensm_early: {skipped: true}
    _infiniband_opensm_late: {skipped: true}
    _infiniband_opensm_final: {skipped: true}
  when: inventory_hostname in _infiniband_opensm_managers

- name: List the hosts whose ports are not known yet
  ansible.builtin.set_fact:
    _infiniband_opensm_unknown: >-
      {{ dict.fromkeys(_infiniband_opensm_managers | ibkit.infiniband.opensm_unknown_hosts(hostvars, groups), true) }}
  run_once: true

# A host that cannot be read matters only if a partition names it, and is then reported by the managers.
- name: Read their ports
  ibkit.infiniband.ib_facts:
    exclude: "{{ infiniband_exclude_devices | default([]) }}"
    counters: false
  when: lookup('ibkit.infiniband.part', '_infiniband_opensm_unknown', inventory_hostname, default=false)
  failed_when: false
  ignore_unreachable: true

- name: Read the ports of those outside this play
  ibkit.infiniband.ib_facts:
    exclude: "{{ hostvars[_infiniband_opensm_host].infiniband_exclude_devices | default([]) }}"
    counters: false
  loop: "{{ _infiniband_opensm_unknown | list | difference(ansible_play_batch) | list }}"
  loop_control:
    loop_var: _infiniband_opensm_host
  delegate_to: "{{ _infiniband_opensm_host | default(inventory_hostname) }}"
  delegate_facts: true
  run_once: true
  failed_when: false
  ignore_unreachable: true
