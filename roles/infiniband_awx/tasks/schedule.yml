---
# Without `enabled`, a schedule that the user has switched off in AWX stays off. The first day is fixed, or each run would change it.
- name: Run the nightly check each night, or stop that
  awx.awx.schedule:
    name: IB Nightly Check
    description: Checks the hosts and the fabric, and changes nothing.
    organization: "{{ infiniband_awx_organization }}"
    unified_job_template: "{{ (_infiniband_awx_templates | selectattr('stage', '==', 'health') | first).name }}"
    rrule: >-
      DTSTART;TZID={{ infiniband_awx_time_zone | trim }}:20250101T{{ '%02d' % (infiniband_awx_nightly_hour | int) }}0000
      RRULE:FREQ=DAILY;INTERVAL=1
    state: "{{ infiniband_awx_nightly | bool | ternary('present', 'absent') }}"
