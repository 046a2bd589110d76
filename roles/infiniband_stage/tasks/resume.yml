---
- name: Give the host back to the scheduler
  block:
    - name: Resume the host
      ansible.builtin.include_tasks: "{{ infiniband_resume_tasks }}"
      vars:
        infiniband_resume_any_reason: "{{ 'any_reason' in _infiniband_order }}"

    - name: Note on the host that it is in service again
      ibkit.infiniband.visit:
        task: resume
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: failure.yml
