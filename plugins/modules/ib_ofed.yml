---
DOCUMENTATION:
  module: ib_ofed
  short_description: Install and load MLNX_OFED, DOCA-OFED or the distribution's RDMA stack
  description:
    - Installs the stack and the tools from the host's repositories, with the headers of the running kernel where DKMS
      needs them. Loads mlx5_ib (mlx4_ib for ConnectX-3), ib_ipoib, ib_umad and ib_uverbs, now and at boot. Rebuilds
      an initramfs that holds the old driver.
    - If the host uses NFS over RDMA or NVMe-oF, or is set up to at boot, it also installs NVIDIA's modules for them.
    - Before anything changes, it refuses packages that would bring in a kernel or NVIDIA's firmware updater, or remove
      a package outside the stack. It also refuses a driver that does not support the host's cards, one that Secure Boot
      would not load, and any new driver under Lustre, BeeGFS or GPFS over RDMA.
    - With I(bundle), NVIDIA's own installer brings MLNX_OFED from its tarball or ISO. It never updates firmware, and builds
      the modules (C(--add-kernel-support)) on the RHEL family if the download does not list the running kernel. An install
      that was cut short is made again.
    - The package index is refreshed only if a package is missing, or with I(state=latest).
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common
  options:
    stack:
      description: The stack to install. NVIDIA's packages replace the distribution's. C(inbox) does not remove NVIDIA's.
      type: str
      choices: [mlnx_ofed, doca, inbox]
      default: mlnx_ofed
    version:
      description:
        - A release, such as C(24.10-1.1.4.0), or its start.
        - I(package), the driver, and NVIDIA's libraries and tools are upgraded or downgraded to it. OpenSM, MFT, MPI and mstflint
          move only as far as those require.
      type: str
    bundle:
      description:
        - Install from NVIDIA's tarball or ISO instead of a repository. I(package) and I(state) then have no effect.
        - The archive is fetched and examined as by M(ibkit.infiniband.ib_bundle), also in check mode.
      type: dict
      suboptions:
        version:
          description: A whole release, such as C(5.6-1.0.3.3). It is enough to find the download for the host's OS and CPU.
          type: str
        url:
          description: The URL, or the path on the host, of the C(.tgz) or C(.iso) file.
          type: str
        mirror:
          description: The URL, or the path on the host, of a copy of NVIDIA's server. It holds C(ofed/).
          type: str
        checksum:
          description: The file's, such as C(sha256:) and the digits.
          type: str
        dependencies:
          description: Packages to install first. The kernel's, such as C(kernel-devel), are taken at the running kernel's version.
          type: list
          elements: str
          default: []
        installer_options:
          description: For C(mlnxofedinstall), such as C(--with-nfsrdma). Those that write firmware are refused.
          type: list
          elements: str
          default: []
    state:
      description:
        - C(latest) upgrades the stack, within I(version) if that is set.
        - Of I(tools), only infiniband-diags and perftest follow it.
      type: str
      choices: [present, latest]
      default: present
    compare_only:
      description:
        - Only compare the installed driver with I(stack), I(version) and the release in the name of I(bundle), and return C(versions).
        - It changes nothing, reads no repository and fetches nothing.
      type: bool
      default: false
    package:
      description: The stack's main package. The default is C(mlnx-ofed-basic), C(doca-ofed) or C(rdma-core).
      type: str
    user_space:
      description: Whether to install I(package).
      type: bool
      default: true
    kernel_modules:
      description: Whether to install, build and load the kernel modules.
      type: bool
      default: true
    headers_package:
      description: The headers package on the Debian family, without the kernel's release.
      type: str
      default: linux-headers
    tools:
      description: Further packages.
      type: list
      elements: str
      default: [infiniband-diags, mstflint, perftest]
    dkms_hook:
      description: Install a hook that builds NVIDIA's driver first whenever a kernel's headers arrive. Debian family only.
      type: bool
      default: false
    ipoib_enhanced:
      description:
        - The option of NVIDIA's ib_ipoib. Connected mode needs it off. If unset, it is left alone.
        - From MLNX_OFED 23.07 on the driver ignores it, so it leads to no reload or reboot there.
      type: bool
    allow_reload:
      description:
        - After a change, swap the loaded driver for the new one. The links drop for a moment.
        - It is not done while other modules, programs, VFs or configured interfaces use the driver. These are then
          named, and a reboot is asked for.
        - Only the run that makes or finishes the change reloads. A later one asks for a reboot.
      type: bool
      default: false
    allow_firmware_updater:
      description:
        - Accept packages that depend on mlnx-fw-updater.
        - It is installed with C(RUN_FW_UPDATER=no). A release that ignores that setting flashes the cards.
      type: bool
      default: false
    removable_packages:
      description: Packages outside the stack that the install may remove. Shell patterns such as C(libopenmpi*) work.
      type: list
      elements: str
      default: []
    skip_checks:
      description: Checks of the new driver to skip. The host may then be left without a working driver, or without its storage.
      type: list
      elements: str
      choices: [cards, secure_boot, storage]
      default: []

EXAMPLES: |
  - name: Install the distribution's own stack
    ibkit.infiniband.ib_ofed:
      stack: inbox
    register: driver

  - name: Reboot if that is needed, one host at a time (ansible.builtin.reboot would take Python)
    ibkit.infiniband.reboot:
    when: driver.reboot_required | default(false)
    throttle: 1

RETURN:
  changes:
    description: What was done, or would be done in check mode.
    returned: success
    type: list
    elements: str
  versions:
    description:
      - One item, with the C(current) and the C(target) release, and what the change C(needs).
      - Its C(status) is current, planned, updated or pending. With I(compare_only) it is current, planned or unknown, and there is
        no item if I(user_space) and I(kernel_modules) are both off.
    returned: success
    type: list
    elements: dict
  set_up:
    description: Whether this module has set up the host's kernel modules before.
    returned: with I(compare_only)
    type: bool
  disrupts:
    description:
      - Whether the run does, or in check mode would do, anything for which a host is drained first. That is a change to
        the stack's packages, a run of NVIDIA's installer, or a build or reload of the driver.
      - Installing only I(tools), or the DKMS hook, does not count. Nor does a reboot, which is in C(reboot_required).
      - While the repository is missing, it is true unless the stack is known to be at its target.
    returned: success, and with C(missing_prerequisite)
    type: bool
  runs_installer:
    description: Whether MLNX_OFED's installer runs, or would run in check mode. It replaces an installed MFT.
    returned: success, and with C(missing_prerequisite)
    type: bool
  reboot_required:
    description: Whether the host needs a reboot, judged from its state in this run. No module reboots.
    returned: success
    type: bool
  reboot_reasons:
    description: Why. A reason that has already outlived a reboot fails the task instead.
    returned: success
    type: list
    elements: str
