---
# Goes on until a turn ends it. Each time it takes more turns, which keeps the includes from nesting deeply.
- name: Take some turns
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ range(_infiniband_turn.turns) | list }}"
  loop_control:
    loop_var: _infiniband_turn_number

- name: Take more turns
  ansible.builtin.include_tasks: turns.yml
