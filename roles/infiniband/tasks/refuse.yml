---
# What only the driver's installation or a port's new protocol can settle is let through.
- name: Refuse bad input before anything changes
  ansible.builtin.fail:
    msg: "{{ _infiniband_dry_run.refusals | join(' ') }}"
  when: _infiniband_dry_run.refusals | length > 0
