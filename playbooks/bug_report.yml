---
# Changes nothing on the hosts. plugins/plugin_utils/bug_report.py lists all that it takes.
- name: Read the inventory
  ansible.builtin.import_playbook: common/inventory.yml

- name: Collect what a bug report needs
  hosts: "{{ lookup('ibkit.infiniband.planned', 'cluster') }}"
  strategy: linear
  gather_facts: false
  tasks:
    - name: Read the host
      ibkit.infiniband.bug_report_host:
        exclude: "{{ infiniband_exclude_devices | default([]) }}"
        skip_checks: "{{ infiniband_skip_host_checks | default([]) }}"
      become: true
      timeout: "{{ infiniband_bug_report_timeout | default(180) }}"
      # The archive says what is missing.
      ignore_errors: true
      ignore_unreachable: true

    - name: Write the archive
      ibkit.infiniband.bug_report_pack:
        hosts: "{{ ansible_play_hosts_all }}"
        # A relative path starts where the user is, since the playbook lies inside the collection.
        folder: "{{ ['.' | realpath, infiniband_report_dir | default('infiniband-report') | expanduser] | path_join }}"
      delegate_to: localhost
      register: _infiniband_bug_report
      run_once: true

    - name: Say where it is
      ansible.builtin.debug:
        msg:
          - "Wrote {{ _infiniband_bug_report.path }}. It names your hosts and addresses, so read it before you send it."
          - "Hosts that could not be read in full: {{ _infiniband_bug_report.incomplete }}"
      delegate_to: localhost
      run_once: true
