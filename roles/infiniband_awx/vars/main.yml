---
_infiniband_awx_project: ibkit.infiniband
_infiniband_awx_workflow: IB Cluster Bring-Up
_infiniband_awx_switch_credential: IB Switches
_infiniband_awx_credentials: >-
  {{ infiniband_awx_credentials.split(',') | map('trim') | list if infiniband_awx_credentials is string else infiniband_awx_credentials }}
_infiniband_awx_manager: "{{ infiniband_awx_host_manager | ibkit.infiniband.host_range }}"
_infiniband_awx_subnet_managers: "{{ infiniband_awx_subnet_managers | ibkit.infiniband.host_range }}"
_infiniband_awx_hosts: >-
  {{ (infiniband_awx_hosts | ibkit.infiniband.host_range + _infiniband_awx_manager + _infiniband_awx_subnet_managers) | unique(true) }}

# The job templates, in the workflow's order. Each playbook describes its own.
_infiniband_awx_plan:
  stage: bringup
  name: IB Plan
  description: The whole bring-up in check mode. It changes nothing, and ends with a table of what would change.
  job_type: check
  survey: all
  switches: true
_infiniband_awx_templates: "{{ 'bringup' | ibkit.infiniband.job_templates }}"
_infiniband_awx_stages: "{{ _infiniband_awx_templates | selectattr('in_workflow') | list }}"

# Each job takes the prefix off the variable of each answer that is not blank.
_infiniband_awx_host_questions:
  - variable: infiniband_survey_ofed_version
    question_name: MLNX_OFED version, from NVIDIA's tarball
    question_description: ofed_version, such as 5.6-1.0.3.3
  - variable: infiniband_survey_infiniband_ofed_version
    question_name: Driver version, from NVIDIA's repository
    question_description: infiniband_ofed_version, such as 24.10-1.1.4.0. Type a space after a short one, such as 24.10
  - variable: infiniband_survey_mft_version
    question_name: MFT version
    question_description: mft_version, such as 4.20.0-34
  - variable: infiniband_survey_hpcx_version
    question_name: HPC-X version
    question_description: hpcx_version, such as 2.11.0
  - variable: infiniband_survey_ufm_telemetry_package_url
    question_name: UFM Telemetry package
    question_description: ufm_telemetry_package_url
  - variable: infiniband_survey_hca_fw_image_url
    question_name: Adapter firmware image
    question_description: hca_fw_image_url. It also replaces infiniband_firmware_images, except on a host where that is empty
  - variable: infiniband_survey_hca_psid
    question_name: Adapter PSID
    question_description: hca_psid, such as MT_0000000228
_infiniband_awx_fabric_questions:
  - variable: infiniband_survey_mlnxos_image_url
    question_name: MLNX-OS image, for managed switches
    question_description: mlnxos_image_url. AWX shows this answer, so put no password in it
  - variable: infiniband_survey_switch_fw_image_url
    question_name: Firmware image, for unmanaged switches
    question_description: switch_fw_image_url
  - variable: infiniband_survey_switch_psid
    question_name: Switch PSID
    question_description: switch_psid, such as MT_0000000063
  - variable: infiniband_survey_iffu_image_url
    question_name: Cable firmware image
    question_description: iffu_image_url
  - variable: infiniband_survey_iffu_fw_version
    question_name: Cable firmware version
    question_description: iffu_fw_version, such as 38.100.121
  - variable: infiniband_survey_cable_part_number
    question_name: Cable part numbers
    question_description: cable_part_number, a regular expression
_infiniband_awx_answer: {type: text, required: false, min: 0, max: 2048}
_infiniband_awx_surveys:
  hosts:
    name: Versions and images
    description: A blank answer leaves the inventory's value in force.
    spec: "{{ _infiniband_awx_host_questions | map('combine', _infiniband_awx_answer) | list }}"
  all:
    name: Versions and images
    description: A blank answer leaves the inventory's value in force.
    spec: "{{ (_infiniband_awx_host_questions + _infiniband_awx_fabric_questions) | map('combine', _infiniband_awx_answer) | list }}"
