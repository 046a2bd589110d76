---
# A stage by itself ends here.
- name: Finish the job
  ansible.builtin.import_playbook: finish.yml

- name: Fail the hosts that did not get through, if no report follows
  hosts: "{{ lookup('ibkit.infiniband.planned', 'hosts', 'verdict') }}"
  strategy: linear
  gather_facts: false
  become: true
  tasks:
    - name: Fail the host
      ansible.builtin.fail:
        msg: This host did not get through the stage. The lines above say why.
