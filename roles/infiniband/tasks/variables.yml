---
# Ansible makes the check from meta/argument_specs.yml.
[]
