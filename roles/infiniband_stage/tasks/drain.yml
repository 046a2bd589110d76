---
# The note comes first, so that the run after a Ctrl-C knows of the host.
- name: Note on the host that it is being drained
  ibkit.infiniband.visit:
    task: drain

- name: Drain the host
  ansible.builtin.include_tasks: "{{ infiniband_drain_tasks }}"

- name: Refuse a host that still has jobs
  ansible.builtin.fail:
    msg: The drain tasks have set infiniband_host_busy. They must wait for the jobs to end unless infiniband_drain_may_defer is true.
  when: infiniband_host_busy | default(false) | bool and not infiniband_drain_may_defer

- name: Record that the host is drained
  ibkit.infiniband.visit:
    task: "{{ 'found_drained' if infiniband_already_drained | default(false) | bool else 'drained' }}"
