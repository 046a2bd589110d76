---
# scripts/lint --fix writes this from meta/argument_specs.yml. Edit that file.
infiniband_configure_repos: true
infiniband_refresh_keys: >-
  {{ infiniband_upgrade }}
infiniband_apt_pin_release: >-
  {{ 'release o=NVIDIA, l=DOCA' if infiniband_stack | default('') == 'doca' else 'release o=MLNX_OFED' }}
infiniband_upgrade: false
infiniband_install_mlnx_ofed: >-
  {{ infiniband_configure_repos | bool or infiniband_install_kernel_modules | bool }}
infiniband_mlnx_ofed_flavor: basic
infiniband_ofed_package: >-
  {{ {'doca': 'doca-ofed', 'inbox': 'rdma-core'}.get(infiniband_stack | default(''), 'mlnx-ofed-' ~ infiniband_mlnx_ofed_flavor) }}
infiniband_install_kernel_modules: true
infiniband_kernel_headers_package: linux-headers
infiniband_dkms_postinst: false
infiniband_tools:
  - infiniband-diags
  - mstflint
  - perftest
infiniband_skip_driver_checks: []
infiniband_exclude_devices: []
infiniband_ipoib_backend: auto
infiniband_ipoib_enhanced: true
infiniband_guid_scheme: prefix
infiniband_guid_prefix: ""
infiniband_allow_reboot: true
infiniband_throttle_reboot: 1
infiniband_reboot_timeout: 1200
infiniband_allow_undrained: false
infiniband_allow_driver_reload: >-
  {{ infiniband_allow_reboot }}
infiniband_allow_downgrade: false
infiniband_allow_disconnect: false
infiniband_allow_vf_loss: false
infiniband_allow_firmware_updater: false
