---
requires_ansible: ">=2.14.0"
plugin_routing:
  modules:
    ib_bundle:
      action_plugin: ibkit.infiniband.progress
    ib_cable_fw:
      action_plugin: ibkit.infiniband.progress
    ib_clusterkit:
      action_plugin: ibkit.infiniband.binary
    ib_fabric:
      action_plugin: ibkit.infiniband.binary
    ib_facts:
      action_plugin: ibkit.infiniband.binary
    ib_hca_fw:
      action_plugin: ibkit.infiniband.progress
    ib_host_check:
      action_plugin: ibkit.infiniband.binary
    ib_ipoib:
      action_plugin: ibkit.infiniband.binary
    ib_mlnxos:
      action_plugin: ibkit.infiniband.progress
    ib_ofed:
      action_plugin: ibkit.infiniband.progress
    ib_opensm:
      action_plugin: ibkit.infiniband.binary
    ib_perf_plan:
      action_plugin: ibkit.infiniband.binary
    ib_perftest:
      action_plugin: ibkit.infiniband.binary
    ib_planner:
      action_plugin: ibkit.infiniband.binary
    ib_record:
      action_plugin: ibkit.infiniband.binary
    ib_repo:
      action_plugin: ibkit.infiniband.binary
    ib_report:
      action_plugin: ibkit.infiniband.binary
    ib_sriov:
      action_plugin: ibkit.infiniband.binary
    ib_switch_fw:
      action_plugin: ibkit.infiniband.progress
    ib_tuning:
      action_plugin: ibkit.infiniband.binary
    ibkit:
      action_plugin: ibkit.infiniband.binary
