---
- name: Create the credential type
  awx.awx.credential_type:
    name: MLNX-OS Switch
    description: The login of managed InfiniBand switches.
    kind: cloud
    inputs:
      fields:
        - {id: username, label: Username, type: string}
        - {id: password, label: Password, type: string, secret: true}
      required: [username, password]
    injectors:
      extra_vars:
        mlnxos_switch_username: !unsafe "{{ username }}"
        mlnxos_switch_password: !unsafe "{{ password }}"
  register: _infiniband_awx_switch_type

# AWX does not show a password, so it cannot be compared. The second pass sends it in any case, and cannot tell a change.
- name: Store the login
  awx.awx.credential:
    name: "{{ _infiniband_awx_switch_credential }}"
    organization: "{{ infiniband_awx_organization }}"
    credential_type: "{{ _infiniband_awx_switch_type.id }}"
    inputs:
      username: "{{ mlnxos_switch_username | string }}"
      password: "{{ mlnxos_switch_password | string }}"
    update_secrets: "{{ item == 'password' }}"
  loop: [username, password]
  register: _infiniband_awx_login
  changed_when: item == 'username' and _infiniband_awx_login is changed
  when: mlnxos_switch_password is defined

# Without one the jobs get none, since its blank values would hide the inventory's.
- name: Find it, also if it was made by hand or by an earlier run
  ansible.builtin.set_fact:
    _infiniband_awx_switch_logins: >-
      {{ query('awx.awx.controller_api', 'credentials', return_ids=true,
               query_params={'name': _infiniband_awx_switch_credential, 'credential_type': _infiniband_awx_switch_type.id,
                             'organization__name': infiniband_awx_organization}) }}
