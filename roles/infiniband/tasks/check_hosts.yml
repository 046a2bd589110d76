---
- name: Look for misspelt variables and shared GUIDs
  ibkit.infiniband.check_hosts:
  run_once: true
