---
- name: Number the hosts
  ansible.builtin.set_fact:
    _infiniband_places: "{{ dict(ansible_play_batch | zip(range(ansible_play_batch | length))) }}"
  run_once: true

# Hosts with the same item run the file together, and one such batch after the other.
- name: Take a batch of hosts out of service at a time
  ansible.builtin.include_tasks: batch.yml
  loop:
    - >-
      {{ lookup('ibkit.infiniband.part', '_infiniband_places', inventory_hostname) // infiniband_throttle_reboot | int
         if infiniband_throttle_reboot | int else 0 }}
  loop_control:
    loop_var: _infiniband_batch
