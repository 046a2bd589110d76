---
- name: Stop if an earlier host did not come back
  ibkit.infiniband.reboot:
  check_mode: true
  changed_when: false

- name: Drain the host
  ansible.builtin.include_tasks: "{{ infiniband_drain_tasks }}"
  when: infiniband_drain_tasks is defined and not ansible_check_mode

- name: Refuse a host that still has jobs
  ansible.builtin.fail:
    msg: The drain tasks have set infiniband_host_busy. They must wait for the jobs to end unless infiniband_drain_may_defer is true.
  when: infiniband_host_busy | default(false) | bool

- name: Do the work that the host was drained for
  block:
    - name: Bring the driver up to date
      ansible.builtin.include_tasks: driver.yml
      when: _infiniband_batch_updates

    - name: Bring the cards up to date
      ansible.builtin.include_tasks: cards.yml
      when: _infiniband_batch_updates

    - name: Reboot the host if it needs that
      ansible.builtin.include_tasks: restart.yml
      when: _infiniband_may_reboot and _infiniband_reboot_is_due

    - name: Configure the host before it takes jobs again
      ansible.builtin.include_tasks: configure.yml
      when: _infiniband_may_reboot and infiniband_resume_tasks is defined and not ansible_check_mode
  rescue:
    - name: Spare the other hosts the same fate
      ibkit.infiniband.reboot:
        work: "{{ 'reboot' if _infiniband_rebooted is defined else 'update' }}"
        failure: "{{ ansible_failed_result.msg | default('a task failed') }}"

- name: Resume the host, unless it was out of service already
  ansible.builtin.include_tasks: "{{ infiniband_resume_tasks }}"
  when: infiniband_resume_tasks is defined and not ansible_check_mode and not infiniband_already_drained | default(false) | bool
