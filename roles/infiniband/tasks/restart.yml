---
- name: Say why the host is rebooted
  ansible.builtin.debug:
    msg: "{{ _infiniband_reboot_reasons }}"

- name: Reboot
  ibkit.infiniband.reboot:
    reboot_timeout: "{{ infiniband_reboot_timeout }}"
    spare_jobs: "{{ not (infiniband_drain_tasks | default(false) or infiniband_allow_undrained | bool) }}"
  throttle: "{{ infiniband_throttle_reboot }}"

- name: Finish the work, and see that the reboot had its effect
  when: not ansible_check_mode
  block:
    - name: Note the reboot
      ansible.builtin.set_fact:
        _infiniband_rebooted: true

    - name: Bring the driver up to date
      ansible.builtin.import_tasks: driver.yml

    - name: Bring the cards up to date
      ansible.builtin.import_tasks: cards.yml
