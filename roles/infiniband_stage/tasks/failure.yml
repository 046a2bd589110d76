---
# A failure is recorded rather than raised, so that the report is always written and is what fails the run.
- name: Record the failure
  ibkit.infiniband.reply:
    failure: "{{ ansible_failed_result }}"
