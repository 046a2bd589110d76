---
- name: Run all modules in check mode
  ansible.builtin.import_tasks: dry_run.yml
  vars:
    _infiniband_peeks: [ib_repo, ib_ofed]

# A skipped task costs the controller about as much as one that runs, so a settled host skips the rest as one.
- name: Bring the host up to date
  ansible.builtin.include_tasks: converge.yml
  when: not _infiniband_dry_run.settled or ansible_facts.infiniband.reboot_reasons != []
