---
# The one declaration of the role's variables. scripts/lint --fix writes defaults/main.yml from it.
argument_specs:
  main:
    short_description: Create the bring-up's project, inventory, job templates and workflow in AWX
    description:
      - It needs the collection C(awx.awx), which finds AWX by C(CONTROLLER_HOST) and C(CONTROLLER_OAUTH_TOKEN), or by its other means.
      - With C(mlnxos_switch_username) and C(mlnxos_switch_password) it also creates the credential C(IB Switches).
    author: The ibkit maintainers
    options:
      infiniband_awx_project_url:
        description: Where AWX clones this repository from.
        type: str
        required: true
      infiniband_awx_credentials:
        description: The names of the credentials that every job gets. One of them is the machine credential for the hosts.
        type: list
        elements: str
        required: true
      infiniband_awx_project_branch:
        description: A branch, tag or commit. Empty means the repository's default branch.
        type: str
        default: ""
      infiniband_awx_project_credential:
        description: The name of a source control credential.
        type: str
      infiniband_awx_organization:
        description: The organization that all is created in. It must exist.
        type: str
        default: Default
      infiniband_awx_image:
        description: The image of an execution environment that has this collection's binaries.
        type: str
      infiniband_awx_inventory:
        description: The inventory's name.
        type: str
        default: IB Cluster Inventory
      infiniband_awx_variables:
        description: Replaces the inventory's variables.
        type: dict
      infiniband_awx_hosts:
        description: Hosts to add, such as C(ib-node-0[1-2],ib-node-05). Those that AWX has already stay as they are.
        type: raw
        default: ""
      infiniband_awx_host_manager:
        description: Becomes the one host of the group C(ib_host_manager).
        type: str
        default: ""
      infiniband_awx_subnet_managers:
        description: Become the hosts of the group C(ib_subnet_managers).
        type: raw
        default: ""
      infiniband_awx_approval:
        description: Whether the workflow first shows a plan, and waits for an approval.
        type: bool
        default: false
      infiniband_awx_slices:
        description: The number of slices that the workflow runs the stages C(prepare) and C(configure) in.
        type: int
        default: 1
      infiniband_awx_forks:
        description: The number of hosts that a job works on at a time.
        type: int
        default: 50
      infiniband_awx_nightly:
        description: Whether AWX runs the nightly check on a schedule.
        type: bool
        default: true
      infiniband_awx_nightly_hour:
        description: The hour at which it starts, from 0 to 23.
        type: int
        default: 2
      infiniband_awx_time_zone:
        description: The zone of that hour, such as C(Europe/Oslo).
        type: str
        default: UTC
