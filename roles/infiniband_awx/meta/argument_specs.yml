---
# The one declaration of the role's variables. scripts/lint --fix writes defaults/main.yml from it.
# scripts/generate.py says how the comments "Subject:" and a last sentence "Default:" shape docs/variables.md.
argument_specs:
  main:
    short_description: Create the bring-up's project, inventory, job templates and workflow in AWX
    description:
      - It needs the collection C(awx.awx), which finds AWX by C(CONTROLLER_HOST) and C(CONTROLLER_OAUTH_TOKEN), or by its other means.
      - With C(mlnxos_switch_username) and C(mlnxos_switch_password) it also creates the credential C(IB Switches).
    author: The ibkit maintainers
    options:
      # Subject: Project and credentials (awx.md)
      infiniband_awx_project_url:
        description: The URL that AWX clones this repository from.
        type: str
        required: true
      infiniband_awx_credentials:
        description: The names of the AWX credentials that every job gets. One of them must be the machine credential for the hosts.
        type: list
        elements: str
        required: true
      infiniband_awx_project_branch:
        description: >-
          The branch, tag or commit that AWX checks out. It must have the sources that the binaries were built from. Default: the
          repository's default branch.
        type: str
        default: ""
      infiniband_awx_project_credential:
        description: The name of the source control credential that AWX clones with.
        type: str
      infiniband_awx_organization:
        description: The AWX organization that everything is created in. It must exist.
        type: str
        default: Default
      infiniband_awx_image:
        description: >-
          The image of an execution environment that has this collection's binaries. It becomes the project's default. Default: AWX's
          default image.
        type: str

      # Subject: Inventory (awx.md)
      infiniband_awx_inventory:
        description: The name of the inventory in AWX.
        type: str
        default: IB Cluster Inventory
      infiniband_awx_variables:
        description: >-
          A map of the bring-up's and the roles' variables. It replaces the variables of the inventory in AWX. Default: the inventory's
          variables stay as they are.
        type: dict
      infiniband_awx_hosts:
        description: The hosts to add to the inventory, such as C(ib-node-0[1-2],ib-node-05). No host is changed or removed.
        type: raw
        default: ""
      infiniband_awx_host_manager:
        description: >-
          The manager host, which becomes the only host of the group C(ib_host_manager). The workflow refuses to start while that group
          is empty. Default: the group stays as it is.
        type: str
        default: ""
      infiniband_awx_subnet_managers:
        description: >-
          The hosts of the group C(ib_subnet_managers), as a range expression. Default: the group stays as it is.
        type: raw
        default: ""

      # Subject: Workflow and schedule (awx.md#the-workflow)
      infiniband_awx_approval:
        description: >-
          Whether the workflow first shows what it would change, and then waits for an approval. Default: the workflow stays as it is,
          and a new one has no approval.
        type: bool
      infiniband_awx_slices:
        description: How many parallel jobs (slices) the workflow splits each of the stages C(prepare) and C(configure) into.
        type: int
        default: 1
      infiniband_awx_forks:
        description: How many hosts each job works on at a time.
        type: int
        default: 50
      infiniband_awx_nightly:
        description: >-
          Whether the schedule C(IB Nightly Check) runs the template C(IB Health) every night. If you switch the schedule off in AWX, it
          stays off.
        type: bool
        default: true
      infiniband_awx_nightly_hour:
        description: The hour at which the nightly check starts, from 0 to 23.
        type: int
        default: 2
      infiniband_awx_time_zone:
        description: The time zone of that hour, such as C(Europe/Oslo).
        type: str
        default: UTC
