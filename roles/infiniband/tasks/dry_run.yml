---
- name: Read the host
  ibkit.infiniband.ib_facts:
    exclude: "{{ infiniband_exclude_devices }}"
    counters: false

- name: See what is left to do
  ibkit.infiniband.dry_run:
    settings: "{{ _infiniband_settings }}"
    check: [ib_hca_fw, ib_sriov, ib_ipoib, ib_tuning, ibkit]
    peek: "{{ _infiniband_peeks }}"
  register: _infiniband_dry_run

- name: Check the variables of all hosts
  ansible.builtin.import_tasks: check_hosts.yml
