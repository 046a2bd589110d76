---
- name: Create the job templates
  awx.awx.job_template:
    name: "{{ item.name }}"
    description: "{{ item.description }}"
    organization: "{{ infiniband_awx_organization }}"
    project: "{{ _infiniband_awx_project }}"
    playbook: playbooks/{{ item.stage }}.yml
    inventory: "{{ _infiniband_awx_inventory.id }}"
    credentials: "{{ _infiniband_awx_credentials + (_infiniband_awx_switch_logins if item.switches | default(false) else []) }}"
    job_type: "{{ item.job_type | default('run') }}"
    extra_vars: "{{ item.extra_vars | default(omit) }}"
    forks: "{{ infiniband_awx_forks }}"
    job_slice_count: 1
    ask_job_slice_count_on_launch: "{{ item.sliced | default(false) }}"
    ask_limit_on_launch: true
    ask_variables_on_launch: true
    survey_enabled: "{{ item.survey is defined }}"
    survey_spec: "{{ _infiniband_awx_surveys[item.survey] if item.survey is defined else omit }}"
  loop: "{{ [_infiniband_awx_plan] + _infiniband_awx_templates }}"
  loop_control:
    label: "{{ item.name }}"

- name: Create the workflow
  awx.awx.workflow_job_template:
    name: "{{ _infiniband_awx_workflow }}"
    description: Takes cabled servers to a verified InfiniBand cluster.
    organization: "{{ infiniband_awx_organization }}"
    # The stages then record their failures, and it is the report that fails the workflow.
    extra_vars: {infiniband_stage_in_bringup: true}
    ask_limit_on_launch: true
    ask_variables_on_launch: true
    survey_enabled: true
    survey_spec: "{{ _infiniband_awx_surveys.all }}"
    workflow_nodes: >-
      {{ _infiniband_awx_stages | ibkit.infiniband.workflow_nodes(infiniband_awx_organization, infiniband_awx_slices | int) }}

# Among workflow_nodes, an approval would be reported as changed by every run. Nor can one call both create and link it.
- name: Put the plan and the approval before the first stage, or take them out
  awx.awx.workflow_job_template_node:
    workflow_job_template: "{{ _infiniband_awx_workflow }}"
    organization: "{{ infiniband_awx_organization }}"
    lookup_organization: "{{ infiniband_awx_organization }}"
    identifier: "{{ item.identifier }}"
    approval_node: "{{ item.approval | default(omit) }}"
    unified_job_template: "{{ item.template | default(omit) }}"
    success_nodes: "{{ item.on_success | default(omit) }}"
    always_nodes: "{{ item.in_any_case | default(omit) }}"
    state: "{{ infiniband_awx_approval | bool | ternary('present', 'absent') }}"
  loop:
    - identifier: approval
      approval:
        name: Approve the IB plan
        description: Read the output of IB Plan. Approving lets the workflow install drivers, write firmware and reboot hosts.
    - identifier: approval
      on_success: ["{{ _infiniband_awx_stages[0].stage }}"]
    - identifier: plan
      template: "{{ _infiniband_awx_plan.name }}"
      in_any_case: [approval]  # a fault in one host is for the approver to weigh
  loop_control:
    label: "{{ item.identifier }}"
  when: infiniband_awx_approval | default(none) is not none
