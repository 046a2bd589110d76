---
# For infiniband_drain_tasks: takes the node out of Slurm, and waits for its jobs to end. The host needs no Python.
# In an upgrade it does not wait, but says that the node is busy, and is asked again.
# The Slurm node is taken to have the inventory's name.
#
# A node that is out for somebody else's reason is left as it is. If it is down but not drained, Slurm's ReturnToService
# may bring it back during the run: drain such a node yourself.
- name: Drain the node, unless it is out already
  ansible.builtin.raw: |
    node={{ inventory_hostname | quote }}
    shown=$(scontrol show node "$node") || { printf '%s\n' "$shown"; exit 1; }
    state=$(printf '%s\n' "$shown" | sed -n 's/^ *State=\([^ ]*\).*/+\1+/p' | tr -c 'A-Z_' +)
    if printf '%s\n' "$shown" | grep -Eq {{ slurm_our_reason | quote }}; then
      case $state in *+DRAIN+*) exit 0 ;; esac
    else
      case $state in *+DRAIN+* | *+DOWN+* | *+FAIL+*) echo result:out_already; exit 0 ;; esac
    fi
    scontrol update "NodeName=$node" State=DRAIN 'Reason=InfiniBand bring-up' && echo result:drained
  vars:
    # Slurm adds who set the reason and when, and whether the node has stopped responding since.
    slurm_our_reason: '^ *Reason=InfiniBand bring-up( : Not responding)?( \[[^ ]*@[^]]*\])? *$'
  register: slurm_drain
  changed_when: "'result:drained' in slurm_drain.stdout | default('')"

- name: Say whether the node was out already
  ansible.builtin.set_fact:
    infiniband_already_drained: "{{ 'result:out_already' in slurm_drain.stdout | default('') }}"

# The variables would hide jobs. Only the exit status is judged, since ssh may mix other text into the output.
- name: Wait for the node's jobs to end
  ansible.builtin.raw: |
    unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS SQUEUE_STATES SQUEUE_USERS
    running=$(squeue --all --noheader --format=%i --nodelist={{ inventory_hostname | quote }}) || exit
    test -z "$running" || { echo Jobs on the node: $running; exit 75; }
  register: slurm_jobs
  vars:
    slurm_answers: "{{ [0, 75] if infiniband_drain_may_defer | default(false) else [0] }}"
  until: slurm_jobs is skipped or slurm_jobs.rc | default(1) in slurm_answers
  retries: "{{ slurm_drain_retries | default(5 if infiniband_drain_may_defer | default(false) else 1440) }}"
  delay: "{{ slurm_drain_delay | default(60) }}"
  changed_when: false
  failed_when: slurm_jobs.rc | default(1) not in slurm_answers

- name: Say whether the node still has jobs
  ansible.builtin.set_fact:
    infiniband_host_busy: "{{ slurm_jobs.rc | default(0) == 75 }}"
