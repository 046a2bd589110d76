---
# The stages' plays list this role for its variables, and for those of the role infiniband.
- name: Load the variables of the role infiniband
  ansible.builtin.import_role:
    name: ibkit.infiniband.infiniband
    tasks_from: variables
    rolespec_validate: false
