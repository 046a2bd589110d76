---
# scripts/lint --fix writes this from meta/argument_specs.yml. Edit that file.
infiniband_awx_project_branch: ""
infiniband_awx_organization: Default
infiniband_awx_inventory: IB Cluster Inventory
infiniband_awx_hosts: ""
infiniband_awx_host_manager: ""
infiniband_awx_subnet_managers: ""
infiniband_awx_slices: 1
infiniband_awx_forks: 50
infiniband_awx_nightly: true
infiniband_awx_nightly_hour: 2
infiniband_awx_time_zone: UTC
