---
- name: Install and burn
  block:
    - name: Set up the repository
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband
        tasks_from: repository
        rolespec_validate: false

    - name: Install the driver
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband
        tasks_from: driver
        rolespec_validate: false

    # After the driver, whose installer replaces MFT.
    - name: Install MFT
      ibkit.infiniband.ib_bundle:
      module_defaults:
        ibkit.infiniband.ib_bundle: "{{ _infiniband_bundles.modules['ib_bundle mft'] | default({}) }}"
      when: "'ib_bundle mft' in _infiniband_order"
      register: _infiniband_mft

    - name: Install HPC-X
      ibkit.infiniband.ib_bundle:
      module_defaults:
        ibkit.infiniband.ib_bundle: "{{ _infiniband_bundles.modules['ib_bundle hpcx'] | default({}) }}"
      when: "'ib_bundle hpcx' in _infiniband_order"
      register: _infiniband_hpcx

    - name: Install UFM Telemetry on the manager host
      ibkit.infiniband.ib_bundle:
      module_defaults:
        ibkit.infiniband.ib_bundle: "{{ _infiniband_bundles.modules['ib_bundle ufm_telemetry'] | default({}) }}"
      when: "'ib_bundle ufm_telemetry' in _infiniband_order"
      register: _infiniband_telemetry

    - name: Bring the cards up to date
      ansible.builtin.import_role:
        name: ibkit.infiniband.infiniband
        tasks_from: cards
        rolespec_validate: false
      when: "'cards' in _infiniband_order"
  always:
    # A canary's reboot registers them anew.
    - name: Record what was installed and burnt
      ibkit.infiniband.reply:
        task: install
        results: "{{ _infiniband_results | combine(_infiniband_bundle_results) }}"
