---
# scripts/lint --fix writes this from meta/argument_specs.yml. Edit that file.
infiniband_opensm_guid: []
infiniband_opensm_options: {}
infiniband_opensm_routing_engine: []
infiniband_opensm_root_guids: []
infiniband_opensm_allow_takeover: false
infiniband_opensm_timeout: 180
