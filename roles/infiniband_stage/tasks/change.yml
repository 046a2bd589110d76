---
- name: Do what the planner has ordered
  block:
    - name: Drain the host first
      ansible.builtin.include_tasks: drain.yml
      when: "'drain' in _infiniband_order"

    - name: Note on the host what it has before its upgrade
      ibkit.infiniband.visit:
        task: note
      when: "'note' in _infiniband_order"

    - name: Install the driver and the tools, and burn the cards
      ansible.builtin.include_tasks: install.yml
      when: "'install' in _infiniband_order"

    - name: Reboot the host
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband
        tasks_from: restart
        rolespec_validate: false
      when: "'reboot' in _infiniband_order and _infiniband_reboot_is_due"

    - name: Configure the host before it takes jobs again
      ansible.builtin.include_role:
        name: ibkit.infiniband.infiniband
        tasks_from: configure
        rolespec_validate: false
      when: "'configure' in _infiniband_order"

    - name: Wait for the links that the canary had
      ibkit.infiniband.visit:
        task: links
      when: "'links' in _infiniband_order"
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: failure.yml
  always:
    - name: Record the results
      ibkit.infiniband.reply:
        task: change
        results: "{{ _infiniband_results }}"
