---
- name: Ask the scheduler about the host
  block:
    - name: Forget its last answer
      ansible.builtin.set_fact:
        infiniband_host_busy: false
        infiniband_already_drained: "{{ _infiniband_before_asking }}"
        _infiniband_drained_at_first: "{{ _infiniband_before_asking }}"
      vars:
        _infiniband_before_asking: "{{ _infiniband_drained_at_first | default(infiniband_already_drained | default(false)) }}"

    - name: Drain the host, or look for its jobs
      ansible.builtin.include_tasks: "{{ 'drain.yml' if 'drain' in _infiniband_order else infiniband_busy_tasks }}"

    - name: Record whether the host is busy
      ibkit.infiniband.visit:
        task: busy
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: failure.yml
