---
# For infiniband_resume_tasks: gives the node back to Slurm, if it is still out for the reason that slurm-drain.yml gave.
# The host needs no Python.
#
# It first waits up to a minute for slurmd. Slurm takes a node down again if it learns of a reboot after the resume.
- name: Resume the node, unless it is out for another reason
  ansible.builtin.raw: |
    node={{ inventory_hostname | quote }}
    scontrol show node "$node" || exit
    end=$(($(date +%s) + 60))
    until SLURMD_NODENAME=$node scontrol show slurmd >/dev/null 2>&1 || test "$(date +%s)" -ge $end; do sleep 1; done
    shown=$(scontrol show node "$node") || exit
    printf '%s\n' "$shown" | grep -Eq {{ slurm_our_reason | quote }} || exit 0
    scontrol update "NodeName=$node" State=RESUME && echo result:resumed
  vars:
    # Slurm adds who set the reason and when, and whether the node has stopped responding since.
    slurm_our_reason: '^ *Reason=InfiniBand bring-up( : Not responding)?( \[[^ ]*@[^]]*\])? *$'
  register: slurm_resume
  changed_when: "'result:resumed' in slurm_resume.stdout | default('')"
