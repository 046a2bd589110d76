---
- name: Ask the host what it needs a reboot for
  ibkit.infiniband.ib_facts:
    exclude: "{{ infiniband_exclude_devices }}"
    counters: false
  when: _infiniband_ofed is not defined

- name: Check the variables, if this is the role's first task
  ansible.builtin.include_tasks: check_hosts.yml
  when: _infiniband_dry_run is not defined

- name: Reboot the hosts that need it
  ansible.builtin.include_tasks: batches.yml
  vars:
    _infiniband_batch_updates: false
    _infiniband_may_reboot: true
  when: _infiniband_reboot_is_due

- name: Say that a reboot is still needed
  ibkit.infiniband.warn:
    msg: "{{ inventory_hostname }} needs a reboot: {{ _infiniband_reboot_reasons | join('; ') }}."
  when: _infiniband_reboot_reasons | length > 0
