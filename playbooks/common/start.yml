---
# Every job starts here. It learns the cluster, and refuses bad input before anything changes.
- name: Read the inventory
  ansible.builtin.import_playbook: inventory.yml

# These names win over NVIDIA's, which the answers have. In a play of its own, this costs a job without such answers nothing.
- name: Apply the answers about adapters, if AWX's survey has any
  hosts: "{{ lookup('ibkit.infiniband.planned', 'cluster') if _infiniband_image or _infiniband_psid else '!all' }}"
  strategy: linear
  gather_facts: false
  vars:
    _infiniband_image: "{{ infiniband_survey_hca_fw_image_url | default('', true) | trim }}"
    _infiniband_psid: "{{ infiniband_survey_hca_psid | default('', true) | trim }}"
  tasks:
    - name: Replace the inventory's images, unless it spares the host
      ansible.builtin.set_fact:
        infiniband_firmware_images: ["{{ _infiniband_image }}"]
      when: _infiniband_image | length > 0 and infiniband_firmware_images | default(true) is truthy
      no_log: true  # a URL may hold a password

    - name: Replace the inventory's PSIDs
      ansible.builtin.set_fact:
        infiniband_firmware_psid: "{{ _infiniband_psid }}"
      when: _infiniband_psid | length > 0

- name: Read the cluster
  hosts: "{{ lookup('ibkit.infiniband.planned', 'cluster') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    # An answer is an extra variable, and would hide the inventory's value even when it is blank. So it has a name of its own.
    - name: Let the answers to AWX's survey replace the inventory's values  # noqa: var-naming[no-jinja]
      ansible.builtin.set_fact:
        "{{ _infiniband_answer | regex_replace('^infiniband_survey_') }}": "{{ lookup('ansible.builtin.vars', _infiniband_answer) | trim }}"
      loop: "{{ query('ansible.builtin.varnames', '^infiniband_survey_') }}"
      loop_control:
        loop_var: _infiniband_answer
      when: lookup('ansible.builtin.vars', _infiniband_answer) | default('', true) | trim | length > 0
      run_once: true
      no_log: true  # a URL may hold a password

    - name: Check the variables and the cabling plan
      ibkit.infiniband.plan:
        step: start
        playbook: "{{ _infiniband_playbook }}"
      run_once: true

    - name: Read the host's ports and records
      ibkit.infiniband.visit:
        task: read
      ignore_errors: true

    - name: Leave out the hosts without InfiniBand, and choose the manager host
      ibkit.infiniband.plan:
        step: cluster
      run_once: true

    - name: Read the run's records from the manager host
      ibkit.infiniband.plan:
        step: join
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"
      register: _infiniband_planned
      run_once: true

    - name: Stop if the input is refused
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband_stage
        tasks_from: refuse

- name: See what the hosts need
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'join') }}"
  strategy: linear
  gather_facts: false
  become: true
  roles: [ibkit.infiniband.infiniband_stage]
  tasks:
    - name: Try all modules in check mode
      block:
        # This also fetches and examines each download that the host needs, so a bad one shows before any host changes.
        - name: See what is left to do
          ibkit.infiniband.dry_run:
            settings: "{{ _infiniband_settings }}"
            bundles: "{{ _infiniband_bundles if 'software' in _infiniband_order else {} }}"
            check: "{{ _infiniband_order }}"
            reply: true
          register: _infiniband_dry_run
      rescue:
        - name: Record the failure
          ansible.builtin.import_role:
            name: ibkit.infiniband.infiniband_stage
            tasks_from: failure

    - name: Look for shared GUIDs, since no stage check does
      ibkit.infiniband.check_hosts:
      when: _infiniband_playbook == 'prepare'
      run_once: true

- name: Look for duplicate addresses and GUIDs
  hosts: "{{ lookup('ibkit.infiniband.planned', 'planner') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: List the hosts outside the limit that must be read
      ibkit.infiniband.plan:
        step: outside
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"

    - name: Read their ports
      ibkit.infiniband.visit:
        task: read
        host: "{{ item }}"
      loop: "{{ lookup('ibkit.infiniband.planned', 'outside') }}"
      delegate_to: "{{ item | default(inventory_hostname) }}"
      ignore_errors: true

    - name: Compare the addresses and GUIDs
      ibkit.infiniband.plan:
        step: duplicates
      delegate_to: "{{ lookup('ibkit.infiniband.planned', 'manager') }}"
