---
DOCUMENTATION:
  module: ib_repo
  short_description: Set up the apt or dnf repository of MLNX_OFED or DOCA
  description:
    - Writes the repository C(infiniband), its keys and its pin, at the paths that the role mila.infiniband used.
    - Before it writes anything, it reads the repository and checks a signature. If that fails, the old state stays.
    - A host that is as asked downloads nothing.
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common
  options:
    url:
      description:
        - The repository's URL. For apt it may also be a whole line of sources.list.
        - If unset, it is derived from I(mirror), I(stack), I(version) and the host's OS and CPU.
        - A login in it is kept out of results, and stored where only root reads it. For apt that is
          /etc/apt/auth.conf.d/ibkit-infiniband.conf. For dnf it is the repository's file, which other users' dnf then skips.
        - A URL with a query, such as C(?token=), is refused.
      type: str
    gpg_keys:
      description:
        - URLs, or paths on the host, of the signing keys, armoured or binary. apt trusts them for this repository only.
          dnf imports them into rpm when it first installs from it, so those that rpm refuses are left out.
        - If unset, the keys are looked for below I(mirror), unless the apt line has its own C(signed-by).
      type: list
      elements: str
      default: []
    refresh_keys:
      description:
        - Download the keys again and check the repository against them, although nothing else changes.
        - For a key that was renewed at the same URL.
      type: bool
      default: false
    priority:
      description:
        - apt's pin priority, or dnf's repository priority.
        - If unset, apt gets no pin, and dnf gets 50, which keeps the distribution's RDMA packages out of NVIDIA's stack.
      type: int
    pin:
      description: What apt's pin applies to. The default is C(release o=MLNX_OFED), or C(release o=NVIDIA, l=DOCA).
      type: str
    stack:
      description: Whose repository and keys to derive.
      type: str
      choices: [mlnx_ofed, doca]
      default: mlnx_ofed
    version:
      description:
        - The release's folder, such as C(24.10-1.1.4.0), C(3.2.2) or C(latest-24.10).
        - C(24.10) stands for C(latest-24.10), as does C(latest) for MLNX_OFED. DOCA's C(3.2) stands for C(latest-3.2-LTS). On
          a mirror without that folder, the version is taken as it is.
      type: str
      default: latest
    mirror:
      description: The server that holds the folders C(mlnx_ofed) and C(doca).
      type: str
      default: https://linux.mellanox.com/public/repo
    check_driver:
      description:
        - For a host that is to get the repository's driver. These checks of M(ibkit.infiniband.ib_ofed) are then made before
          the repository is set up or changed.
        - C(dkms) refuses a driver that needs DKMS, if no repository has that. C(storage) refuses another driver under Lustre,
          BeeGFS or GPFS.
      type: list
      elements: str
      choices: [dkms, storage]
      default: []
    state:
      description:
        - C(absent) removes the repository, its keys, its pin and its login.
        - Installed packages stay, and so do keys that dnf has imported into rpm.
      type: str
      choices: [present, absent]
      default: present

EXAMPLES: |
  - name: Use NVIDIA's repository of one release
    ibkit.infiniband.ib_repo:
      version: 24.10-1.1.4.0
      priority: 490

RETURN:
  url:
    description: The repository's URL, given or derived.
    returned: success, when state is present
    type: str
  changes:
    description: What was done, or would be done in check mode.
    returned: success
    type: list
    elements: str
