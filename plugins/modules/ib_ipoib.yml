---
DOCUMENTATION:
  module: ib_ipoib
  short_description: Configure IPoIB interfaces, partitions and bonds, now and at boot
  description:
    - Writes each interface into the network manager's files, applies it, and reads it back from the kernel. If that
      fails, the files and the interfaces of the whole task are put back as they were.
    - An interface that is as asked is never taken down. Interfaces that are not listed are left alone, and so are
      addresses and routes that other software added.
    - An interface that someone else's file configures is refused, with the name of that file. The file may know the
      port by a name, a pattern, its hardware address, its driver, its path or its type.
    - A file of the interface's own, such as C(ifcfg-ib0), is taken over, and some others are put out of force. If that
      would lose a line, such as a hook, a route or an unknown key, the task is refused with the file and the line.
    - Hooks and drop-ins in other files stay. One that sets another MTU or mode than the item is refused.
    - A port without a link is configured and reported as waiting.
  author: The ibkit maintainers
  extends_documentation_fragment: ibkit.infiniband.common
  options:
    interfaces:
      description:
        - Each item is a port, a partition of a port (I(pkey)), or a bond (I(bond)).
        - A port is named by one of I(name), I(device), I(guid), I(pci_address), I(slot) and I(first_linked).
      type: list
      elements: dict
      required: true
      suboptions:
        name:
          description: The interface's name. C(ib0.8001) is short for C(ib0) with that I(pkey).
          type: str
          aliases: [iface]
        device:
          description: The RDMA device, such as C(mlx5_0).
          type: str
        pci_address:
          description: The PCI function, such as C(0000:41:00.0).
          type: str
        port:
          description: The port of I(device) or I(pci_address). The default is 1.
          type: int
        guid:
          description: The port's GUID.
          type: raw
        slot:
          description:
            - A slot and a port, as in the C(IB_NIC_NAME) of Dell Omnia. Ports count across a card's functions.
            - The forms are C(InfiniBand.PCIe.Slot.7-1), C(InfiniBand.Slot.7-1), C(NIC.InfiniBand.7-1) and
              C(InfiniBand.Single-1).
          type: str
        first_linked:
          description:
            - Takes the physical port that has the address already, or else the first that has a link, or else the
              only one. Among several without a link, the task fails.
            - On a host without InfiniBand, or with all of it in I(exclude), the item is passed over.
            - It goes with neither I(pkey) nor C(absent).
          type: bool
        pkey:
          description:
            - A partition key, such as C(0x8001). The item then means the port's child interface, C(ib0.8001), which is
              created. In a bond it applies to every member.
            - The top bit is always set, so C(0x0001) is the same partition.
          type: raw
        address:
          description: One IPv4 or IPv6 address with its prefix length, or a list of them.
          type: list
          elements: str
        offset:
          description: Instead of I(address), a number that is added to I(base_address). It needs I(prefix).
          type: int
        prefix:
          description: The prefix length, for I(offset) and for addresses that are written without one.
          type: int
        mode:
          description:
            - If unset, the interface keeps its mode, which is datagram unless someone has changed it. In a bond it
              applies to every member.
            - Enhanced IPoIB, the default on ConnectX-4 and later, cannot do connected mode.
          type: str
          choices: [datagram, connected]
        mtu:
          description:
            - Up to 2044 in datagram mode, or 4092 on a 4K partition. Up to 65520 in connected mode.
            - The partition's limit shows only once the port has a link.
            - If unset, the live MTU is left alone, and a bond gets 2044 or 65520.
          type: int
        dns:
          description:
            - Addresses of DNS servers.
            - ifupdown needs resolvconf or systemd-resolved for this, and systemd-networkd needs systemd-resolved.
              NetworkManager takes a server only if the interface has an address of the same IP version.
          type: list
          elements: str
        routes:
          description: Static routes that leave by this interface.
          type: list
          elements: dict
          suboptions:
            to:
              description: The destination, such as C(10.20.0.0/16), or C(default).
              type: str
              required: true
            via:
              description: The gateway. Without one, the destination is on the link.
              type: str
            metric:
              description: The lowest wins. A default route needs one if the host has another.
              type: int
        bond:
          description: Makes the item a bond, whose name is I(name). A port is down for a moment when it joins.
          type: dict
          suboptions:
            members:
              description:
                - The ports. Each is a name, or a map of I(device), I(pci_address), I(port), I(guid) or I(slot).
                - They get no items of their own, and lose the addresses that this module gave them.
              type: list
              elements: raw
              required: true
            mode:
              description: Any other than C(active-backup) is refused, since the kernel bonds IPoIB in no other.
              type: str
              default: active-backup
            primary:
              description: The member that carries the traffic whenever it has a link, written like the members.
              type: raw
            miimon:
              description: Milliseconds between looks at the members' links.
              type: int
              default: 100
            updelay:
              description: Milliseconds before a link that is back is used. A multiple of I(miimon).
              type: int
              default: 0
            downdelay:
              description: Milliseconds before a lost link is given up. A multiple of I(miimon).
              type: int
              default: 0
            use_carrier:
              description: Judge a link by the driver's carrier flag. systemd-networkd cannot turn this off.
              type: bool
              default: true
        bridge:
          description: Always refused. IPoIB carries no Ethernet frames, so it cannot join a bridge.
          type: raw
        state:
          description:
            - C(absent) removes the interface's files, addresses and routes. A partition or a bond is deleted, and a
              port goes down unless something else is on it. The item's other settings are ignored.
            - Someone else's file is not removed if it has a hook or an unknown key.
            - The default is the module's I(state).
          type: str
          choices: [present, absent]
    state:
      description: The state of the items that name none.
      type: str
      choices: [present, absent]
      default: present
    backend:
      description:
        - C(auto) keeps the interface where it is configured today. Otherwise it takes netplan if that is in use, then
          systemd-networkd if that manages the default route's interface, then NetworkManager, ifupdown and ifcfg.
        - Naming another back end moves the interface there.
      type: str
      choices: [auto, networkmanager, ifupdown, ifcfg, netplan, networkd]
      default: auto
    source_routing:
      description:
        - For several ports in one subnet. Each item gets a routing table, a rule for each of its addresses, and the
          ARP settings that make it answer for its own addresses only.
        - Turning it off takes these away again.
      type: bool
      default: false
    base_address:
      description: What an I(offset) is added to. The default is the host's default IPv4 address.
      type: str
    exclude:
      description:
        - Devices that I(first_linked) never takes, as I(exclude) of M(ibkit.infiniband.ib_facts). An item that names
          its port may still name one of them.
      type: list
      elements: str
      default: []
    allow_disconnect:
      description:
        - Remove an address although an ssh session is using it, which may be Ansible's own.
        - Where a change needs it, reload systemd-networkd although that reconfigures other interfaces too.
      type: bool
      default: false
    wait:
      description: Seconds to wait, at most, for an interface to appear after its driver was loaded.
      type: int
      default: 15

EXAMPLES: |
  - name: Give ib0 the address 10.0.128.2/17 on the host 192.168.121.2
    ibkit.infiniband.ib_ipoib:
      interfaces:
        - name: ib0
          offset: -3064461568
          prefix: 17

  - name: Remove a partition and a bond
    ibkit.infiniband.ib_ipoib:
      state: absent
      interfaces:
        - name: ib0
          pkey: 0x8001
        - name: bond0

RETURN:
  interfaces:
    description:
      - Each item's real C(name), C(addresses), C(mode), C(mtu), C(backend), and whether it is C(waiting) for a link.
      - In check mode, the C(mtu) of an item that sets none may be the port's rather than the partition's.
      - A bond also has C(members). An item that is absent has only C(name), no C(addresses), and C(state).
    returned: success
    type: list
    elements: dict
  addresses:
    description: All the addresses.
    returned: whenever they can be worked out, also if an interface is missing
    type: list
    elements: str
  changes:
    description: What was done, or would be done in check mode.
    returned: success
    type: list
    elements: str
  rolled_back:
    description: Whether everything was put back as it was.
    returned: when a change failed
    type: bool
