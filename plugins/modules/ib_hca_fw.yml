---
DOCUMENTATION:
  module: ib_hca_fw
  short_description: Burn adapter firmware
  description:
    - Burns each image onto the cards that have exactly its PSID, as read from the image and the card, unless their flash
      already holds that version. A host's cards are burnt at the same time, and a burn outlives a lost connection.
    - Cards that no image covers, or that refuse the firmware tool, are listed and warned of.
    - A card is left alone, and not listed, if all its devices are in I(exclude_local_devices). So is an NVLink bridge,
      unless I(devices) or I(psid) names it, and it is never reset.
    - With I(in_band), it burns the cards of the fabric's hosts instead, as a rollout (see C(docs/firmware.md)). The options
      that choose a port and shape the rollout count only then.
  author: The ibkit maintainers
  extends_documentation_fragment:
    - ibkit.infiniband.common
    - ibkit.infiniband.rollout
  requirements:
    - mstflint or MFT
    - curl, for URLs
    - libarchive, for zipped images
  options:
    images:
      description:
        - Each item is the URL, or the path on the host, of a C(.bin) or C(.bin.zip) file.
        - It may also be a map of C(url) (or C(path)) and C(checksum), such as C(sha256:) and the digits, of that file.
        - A URL is downloaded once. Give a checksum if its content may change.
      type: list
      elements: raw
      required: true
    psid:
      description:
        - Burn only cards with this PSID, or one of these.
        - It is an error if no image has it, or if such a card cannot be read.
      type: list
      elements: str
      default: []
    devices:
      description:
        - Burn only these cards, by RDMA device or PCI address. It is an error if one cannot be burnt.
        - With I(in_band), these are hosts, adapters such as C(gpu-041 mlx5_2), or GUIDs. One that is absent or unreadable
          counts as failed.
      type: list
      elements: str
      default: []
    allow_downgrade:
      description: Burn an image that is older than a card's firmware. Otherwise that is an error.
      type: bool
      default: false
    activate:
      description:
        - Reset the cards to start the new firmware. Their links drop, and their VFs and addresses need setting again.
        - The firmware stays pending, with a reboot asked for, if this is false, if the reset fails, or if ssh sessions,
          guests, storage or RDMA programs use the card. So it does on a card that takes a hot reset of its PCI bus, as
          one with a PCIe switch inside does.
      type: bool
      default: false
    in_band:
      description:
        - Burn through the fabric, for hosts that cannot be logged in to. That takes a subnet manager.
        - The firmware stays pending until each host reboots. The result has C(versions), C(findings) and C(changes) only.
      type: bool
      default: false

EXAMPLES: |
  - name: Flash the ConnectX-6 cards
    ibkit.infiniband.ib_hca_fw:
      images:
        - /root/fw-ConnectX6-20_31_1014.bin.zip
      psid: MT_0000000228
    register: firmware

  - name: Reboot if that is needed, one host at a time (ansible.builtin.reboot would take Python)
    ibkit.infiniband.reboot:
    when: firmware.reboot_required | default(false)
    throttle: 1

RETURN:
  cards:
    description:
      - Each card's C(pci_address), C(devices), C(psid), C(flash_version), C(running_version), C(image_version) and C(error).
      - Its C(status) is up_to_date, outdated, pending, uncovered or unreadable.
      - Its C(actions) has C(burn) and C(reset) if this run did that to the card or tried to, or would in check mode.
    returned: once the images have been read
    type: list
    elements: dict
  uncovered:
    description: The PCI addresses of the cards that no image covers.
    returned: with cards
    type: list
    elements: str
  pending:
    description: The PCI addresses of the cards whose new firmware is not running yet.
    returned: with cards
    type: list
    elements: str
  versions:
    description: Each card, as M(ibkit.infiniband.ib_switch_fw) lists switches. C(needs) is C(reboot).
    returned: with in_band, also on failure
    type: list
    elements: dict
  findings:
    description: A warning for each card whose firmware is unknown.
    returned: with versions
    type: list
    elements: dict
  changes:
    description: What was done, or would be done in check mode.
    returned: success
    type: list
    elements: str
  change_kinds:
    description: For each of C(changes), C(burn) or C(reset).
    returned: with cards
    type: list
    elements: str
  reboot_required:
    description: Whether the host needs a reboot, judged from its state in this run. No module reboots.
    returned: success
    type: bool
  reboot_reasons:
    description: Why. A reason that has already outlived a reboot fails the task instead.
    returned: success
    type: list
    elements: str
