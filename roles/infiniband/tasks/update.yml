---
- name: Set up the repository
  ansible.builtin.import_tasks: repository.yml

- name: See whether the host must be drained first
  ibkit.infiniband.dry_run:
    settings: "{{ _infiniband_settings }}"
    check: [ib_ofed, ib_hca_fw]
  when: infiniband_drain_tasks is defined and not ansible_check_mode
  register: _infiniband_disruption

- name: Update the host while it is in service
  when: not _infiniband_must_drain
  block:
    - name: Bring the driver up to date
      ansible.builtin.import_tasks: driver.yml

    - name: Bring the cards up to date
      ansible.builtin.import_tasks: cards.yml

- name: Drain and update the hosts, a batch at a time
  ansible.builtin.include_tasks: batches.yml
  vars:
    _infiniband_batch_updates: true
  when: _infiniband_must_drain
