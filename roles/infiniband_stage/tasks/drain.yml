---
# The note comes first, so that the run after a Ctrl-C knows of the host.
- name: Note on the host that it is being drained
  ibkit.infiniband.visit:
    task: drain

- name: Drain the host
  ansible.builtin.include_tasks: "{{ infiniband_drain_tasks }}"

- name: Record that the host is drained
  ibkit.infiniband.visit:
    task: "{{ 'found_drained' if infiniband_already_drained | default(false) | bool else 'drained' }}"
