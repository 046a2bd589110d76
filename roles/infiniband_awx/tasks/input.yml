---
- name: Expand the hosts' names
  ansible.builtin.set_fact:
    _infiniband_awx_batches: "{{ _infiniband_awx_hosts | batch(100) | list }}"  # AWX creates at most 100 in a request

- name: Refuse what cannot work
  ansible.builtin.assert:
    that: item.holds
    fail_msg: "{{ item.otherwise }}"
    quiet: true
  loop:
    - holds: "{{ not ansible_check_mode }}"
      otherwise: This playbook has no check mode, since awx.awx cannot refer to objects that it did not create. Leave out --check.
    - holds: "{{ _infiniband_awx_manager | length <= 1 }}"
      otherwise: infiniband_awx_host_manager names {{ _infiniband_awx_manager | length }} hosts. Name one.
    - holds: "{{ infiniband_awx_slices | int >= 1 and infiniband_awx_forks | int >= 1 }}"
      otherwise: infiniband_awx_slices and infiniband_awx_forks must be at least 1.
    - holds: "{{ infiniband_awx_nightly_hour | int(-1) in range(24) }}"
      otherwise: infiniband_awx_nightly_hour is {{ infiniband_awx_nightly_hour }}, but must be a whole hour from 0 to 23.
    - holds: "{{ infiniband_awx_time_zone | trim is match('[A-Za-z][A-Za-z0-9_/+-]*$') }}"
      otherwise: infiniband_awx_time_zone is '{{ infiniband_awx_time_zone }}', but must be a zone's name, such as Europe/Oslo.
    - holds: "{{ (mlnxos_switch_username is defined) == (mlnxos_switch_password is defined) }}"
      otherwise: Give both mlnxos_switch_username and mlnxos_switch_password, or neither.
    - holds: "{{ 'mlnxos_switch_password' not in infiniband_awx_variables | default({}, true) }}"
      otherwise: >-
        infiniband_awx_variables has mlnxos_switch_password, which all who can read the inventory would see. Set it and
        mlnxos_switch_username outside that map, and they become a credential.
  loop_control:
    label: input

- name: Look for the credentials
  ansible.builtin.assert:
    that: query('awx.awx.controller_api', 'credentials', query_params={'name':item}) | length == 1
    fail_msg: AWX has no credential named '{{ item }}', or more than one. Create it, or correct infiniband_awx_credentials.
    quiet: true
  loop: "{{ _infiniband_awx_credentials }}"
