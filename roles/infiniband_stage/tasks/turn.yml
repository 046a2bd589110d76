---
# One turn of an upgrade. Each host that has an order goes as far as it can without waiting for jobs.
- name: See whether to go on, to wait, or to end
  ibkit.infiniband.plan:
    step: upgrade.look
  register: _infiniband_turn
  run_once: true

- name: End the work on these hosts
  ansible.builtin.meta: end_batch
  when: _infiniband_turn.is_over

- name: Wait before the hosts are asked again
  ansible.builtin.pause:
    seconds: "{{ _infiniband_turn.pause }}"
  when: _infiniband_turn.pause > 0

- name: See which hosts have jobs
  ansible.builtin.include_tasks: ask.yml
  when: "'look' in _infiniband_order"

- name: Choose the hosts to drain, within the limit
  ibkit.infiniband.plan:
    step: upgrade.drain
  run_once: true

- name: Drain them
  ansible.builtin.include_tasks: ask.yml
  when: "'drain' in _infiniband_order"

- name: Choose among the drained hosts that have no jobs
  ibkit.infiniband.plan:
    step: upgrade.change
  run_once: true

- name: Upgrade them
  ansible.builtin.include_tasks: change.yml
  when: "'change' in _infiniband_order"

- name: List the hosts to check
  ibkit.infiniband.plan:
    step: upgrade.check
  run_once: true

- name: Check the driver, the firmware, the links and the addresses
  ibkit.infiniband.visit:
    task: check
  when: "'check' in _infiniband_order"
  ignore_errors: true

- name: See which hosts go back into service
  ibkit.infiniband.plan:
    step: upgrade.resume
  run_once: true

- name: Note on the host that it has passed
  ibkit.infiniband.visit:
    task: passed
  when: "'passed' in _infiniband_order"
  ignore_errors: true

- name: Resume them
  ansible.builtin.include_tasks: resume.yml
  when: "'resume' in _infiniband_order"
