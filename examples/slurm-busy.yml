---
# For infiniband_busy_tasks: says whether the node has jobs, and changes nothing. With it, an upgrade sees a node fall idle
# without draining it. The host needs no Python. The Slurm node is taken to have the inventory's name.
#
# The variables would hide jobs. Only the exit status is judged, since ssh may mix other text into the output.
- name: Look for jobs on the node
  ansible.builtin.raw: |
    unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_STATES SQUEUE_USERS
    running=$(squeue --all --noheader --format=%i --nodelist={{ inventory_hostname | quote }}) || exit
    test -z "$running" || exit 75
  register: slurm_look
  changed_when: false
  failed_when: slurm_look.rc | default(1) not in [0, 75]

- name: Say whether the node has jobs
  ansible.builtin.set_fact:
    infiniband_host_busy: "{{ slurm_look.rc | default(0) == 75 }}"
