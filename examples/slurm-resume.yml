---
# For infiniband_resume_tasks: gives the node back to Slurm, if it is still out for the reason that slurm-drain.yml gave.
# The playbook return_to_service sets infiniband_resume_any_reason, and then an operator's reason is lifted too.
# The host needs no Python.
#
# It first waits up to a minute for slurmd. Slurm takes a node down again if it learns of a reboot after the resume.
- name: Resume the node, unless it is to stay out for another reason
  ansible.builtin.raw: |
    node={{ inventory_hostname | quote }}
    shown=$(scontrol show node "$node") || { printf '%s\n' "$shown"; exit 1; }
    end=$(($(date +%s) + 60))
    until SLURMD_NODENAME=$node scontrol show slurmd >/dev/null 2>&1 || test "$(date +%s)" -ge $end; do sleep 1; done
    shown=$(scontrol show node "$node") || exit
    state=$(printf '%s\n' "$shown" | sed -n 's/^ *State=\([^ ]*\).*/+\1+/p' | tr -c 'A-Z_' +)
    case $state in *+DRAIN+* | *+DOWN+* | *+FAIL+*) ;; *) exit 0 ;; esac
    {% if not infiniband_resume_any_reason | default(false) | bool %}
    printf '%s\n' "$shown" | grep -Eq {{ slurm_our_reason | quote }} || { echo result:left_out; exit 0; }
    {% endif %}
    scontrol update "NodeName=$node" State=RESUME && echo result:resumed
  vars:
    # Slurm adds who set the reason and when, and whether the node has stopped responding since.
    slurm_our_reason: '^ *Reason=InfiniBand bring-up( : Not responding)?( \[[^ ]*@[^]]*\])? *$'
  register: slurm_resume
  changed_when: "'result:resumed' in slurm_resume.stdout | default('')"

- name: Say whether the node is in service
  ansible.builtin.set_fact:
    infiniband_resumed: "{{ 'result:left_out' not in slurm_resume.stdout | default('') }}"
