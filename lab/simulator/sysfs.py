"""What /sys shows of a machine, and what writing to it does."""

import errno
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from lab.simulator import linux
from lab.simulator.fuse import Attribute
from lab.simulator.hardware import Function, Port
from lab.simulator.ipoib import ARPHRD_INFINIBAND, Interface
from lab.simulator.tree import Folder, Link, Node

if TYPE_CHECKING:
    from lab.simulator.machine import Machine

Entries = Iterator[tuple[str, Node]]

REAL_SYSFS = "/lab/real-sys"
SECURE_BOOT_VARIABLE = "firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
PORT_STATES = {"down": "1: DOWN", "init": "2: INIT", "armed": "3: ARMED", "active": "4: ACTIVE"}
LIVE_LINK_FILES = ("carrier", "flags", "ifindex", "iflink", "mtu", "operstate", "statistics")
COUNTERS = (
    "VL15_dropped",
    "excessive_buffer_overrun_errors",
    "link_downed",
    "link_error_recovery",
    "local_link_integrity_errors",
    "port_rcv_constraint_errors",
    "port_rcv_data",
    "port_rcv_errors",
    "port_rcv_packets",
    "port_rcv_remote_physical_errors",
    "port_rcv_switch_relay_errors",
    "port_xmit_constraint_errors",
    "port_xmit_data",
    "port_xmit_discards",
    "port_xmit_packets",
    "port_xmit_wait",
    "symbol_error",
)


def describe(machine: "Machine") -> Entries:
    for folder in ("fs/cgroup", "bus/pci/devices", "module", "block"):
        yield folder, Folder()
    for path in ("class/net/lo", "class/net/eth0", "devices/system", "devices/virtual"):
        yield path, Link(f"{REAL_SYSFS}/{path}")
    secure = machine.spec.secure_boot
    yield SECURE_BOOT_VARIABLE, bytes([6, 0, 0, 0, secure])
    yield (
        "kernel/security/lockdown",
        "none [integrity] confidentiality" if secure else "[none] integrity confidentiality",
    )
    yield from _modules(machine)
    for function in machine.functions():
        yield from _pci_function(machine, function)


def _modules(machine: "Machine") -> Entries:
    for name, module in machine.kernel.modules.items():
        folder = f"module/{name}"
        yield f"{folder}/initstate", "live"
        yield f"{folder}/refcnt", str(machine.kernel.references(name))
        yield f"{folder}/taint", "OE" if module.file.from_vendor else ""
        for field in ("version", "srcversion"):
            if value := module.file.field(field):
                yield f"{folder}/{field}", value
        yield f"{folder}/holders", Folder()
        for holder in machine.kernel.holders(name):
            yield f"{folder}/holders/{holder}", Link(f"module/{holder}")
        for parameter, value in module.parameters.items():
            yield f"{folder}/parameters/{parameter}", value
        if name == "ib_core":
            yield "class/infiniband", Folder()
        if name in ("mlx4_core", "mlx5_core", "vfio_pci"):
            driver = name.replace("vfio_", "vfio-")
            yield f"bus/pci/drivers/{driver}/module", Link(folder)
            yield f"bus/pci/drivers/{driver}/bind", _attribute(machine, partial(_bind, machine, driver))
            yield f"bus/pci/drivers/{driver}/unbind", _attribute(machine, partial(_unbind, machine, driver))


def _folder_of(function: Function) -> str:
    bus = f"{function.address[:5]}{max(int(function.address[5:7], 16) - 1, 0):02x}"
    return f"devices/pci{bus}/{bus}:01.1/{function.address}"


def _pci_class(function: Function) -> str:
    if function.card.model.driver == "mlx4":
        return "0x028000"  # A VPI card's, whatever its ports are set to.
    return "0x020700" if function.is_infiniband(function.ports[0]) else "0x020000"


def _pci_function(machine: "Machine", function: Function) -> Entries:
    card, folder = function.card, _folder_of(function)
    yield f"bus/pci/devices/{function.address}", Link(folder)
    yield f"{folder}/subsystem", Link("bus/pci")
    yield f"{folder}/vendor", "0x15b3"
    yield f"{folder}/device", f"{card.model.pci_device + bool(function.parent):#06x}"
    yield f"{folder}/class", _pci_class(function)
    yield f"{folder}/numa_node", str(card.spec.numa_node)
    yield f"{folder}/current_link_speed", "Unknown" if function.parent else f"{card.spec.pcie_speed_gts:.1f} GT/s PCIe"
    yield f"{folder}/current_link_width", "0" if function.parent else str(card.spec.pcie_width)
    yield f"{folder}/max_link_speed", f"{max(card.model.pcie_speed_gts, card.spec.pcie_speed_gts):.1f} GT/s PCIe"
    yield f"{folder}/max_link_width", "16"
    if not function.parent:
        yield from _root_port(function)
    if function.driver:
        yield f"{folder}/driver", Link(f"bus/pci/drivers/{function.driver}")
        yield f"bus/pci/drivers/{function.driver}/{function.address}", Link(folder)
    for port in function.ports if function.driver == "mlx4_core" and not function.parent else []:
        store, show = partial(function.set_port_type, port), partial(_show_port_type, function, port)
        yield f"{folder}/mlx4_port{port.number}", _attribute(machine, store, show)
    if function.parent:
        yield f"{folder}/physfn", Link(_folder_of(function.parent))
    elif card.total_vfs:
        yield from _sriov(machine, function)
    if function.device_name:
        yield from _rdma_device(machine, function)


def _root_port(function: Function) -> Entries:
    """The other end of the card's link. It can do all that the card can, so a slower link is a fault."""
    card, folder = function.card, _folder_of(function).rpartition("/")[0]
    yield f"{folder}/uevent", f"PCI_SLOT_NAME={folder.rpartition('/')[2]}"
    yield f"{folder}/current_link_speed", f"{card.spec.pcie_speed_gts:.1f} GT/s PCIe"
    yield f"{folder}/current_link_width", str(card.spec.pcie_width)
    yield f"{folder}/max_link_speed", "64.0 GT/s PCIe"
    yield f"{folder}/max_link_width", "16"


def _sriov(machine: "Machine", function: Function) -> Entries:
    folder = _folder_of(function)
    yield f"{folder}/sriov_totalvfs", str(function.card.total_vfs)
    yield (
        f"{folder}/sriov_numvfs",
        _attribute(machine, partial(_set_vf_count, function), lambda: str(len(function.vfs))),
    )
    has_vendor_files = machine.kernel.runs_vendor(function.driver or "")
    if has_vendor_files:
        yield f"{folder}/sriov", Folder()
    for index, vf in enumerate(function.vfs):
        yield f"{folder}/virtfn{index}", Link(_folder_of(vf))
        if has_vendor_files:
            for name in ("node", "port", "policy"):
                store, show = partial(_store_vf_setting, vf, name), partial(_show_vf_setting, vf, name)
                yield f"{folder}/sriov/{index}/{name}", _attribute(machine, store, show)


def _rdma_device(machine: "Machine", function: Function) -> Entries:
    card = function.card
    folder = f"{_folder_of(function)}/infiniband/{function.device_name}"
    yield f"class/infiniband/{function.device_name}", Link(folder)
    yield f"{folder}/device", Link(_folder_of(function))
    yield f"{folder}/board_id", card.spec.psid
    yield f"{folder}/fw_ver", card.running_version
    yield f"{folder}/hca_type", f"MT{card.model.pci_device + bool(function.parent)}"
    yield f"{folder}/hw_rev", "0x0"
    yield f"{folder}/node_type", "1: CA"
    yield f"{folder}/node_desc", _node_description(machine, function)
    yield f"{folder}/node_guid", function.node_guid.to_bytes(8).hex(":", 2)
    yield f"{folder}/sys_image_guid", card.guid.to_bytes(8).hex(":", 2)
    for port in function.ports:
        for name, text in _port_files(function, port):
            yield f"{folder}/ports/{port.number}/{name}", text
        if port.interface:
            yield from _interface(machine, function, port, port.interface)


def _show_port_type(function: Function, port: Port) -> str:
    return "ib" if function.is_infiniband(port) else "eth"


def _node_description(machine: "Machine", function: Function) -> Attribute:
    def store(text: str) -> None:
        function.node_description = text[:64]  # The kernel keeps a final newline too.

    default = function.card.spec.node_description or f"{machine.spec.name} {function.device_name}"
    return _attribute(machine, store, lambda: function.node_description or default)


def _gid(function: Function, port: Port) -> bytes:
    return (0xFE80 << 112 | function.guid_of(port)).to_bytes(16)


def _port_files(function: Function, port: Port) -> Iterator[tuple[str, str]]:
    card, state = function.card, function.state_of(port)
    managed = state == "active" and function.is_infiniband(port)
    link = card.link_of(port)
    unplugged = link.state == "down"
    yield "state", PORT_STATES[state]
    yield "phys_state", "2: Polling" if unplugged else "5: LinkUp"
    yield "link_layer", "InfiniBand" if function.is_infiniband(port) else "Ethernet"
    yield (
        "rate",
        "10 Gb/sec (4X SDR)" if unplugged else f"{card.rate_gbps:g} Gb/sec ({card.spec.lanes}X {card.spec.speed})",
    )
    unassigned_lid = "0xffff" if function.is_infiniband(port) else "0x0"
    yield "lid", hex(link.lid) if managed else unassigned_lid
    yield "sm_lid", hex(link.sm_lid) if managed else "0x0"
    yield "sm_sl", "0"
    yield "lid_mask_count", "0"
    yield "cap_mask", "0xa651e848"
    yield "gids/0", _gid(function, port).hex(":", 2)
    yield "pkeys/0", "0xffff"
    if not function.parent:
        for counter in COUNTERS:
            yield f"counters/{counter}", "0"


def _interface(machine: "Machine", function: Function, port: Port, interface: Interface) -> Entries:
    folder = f"{_folder_of(function)}/net/{interface.name}"
    flags_and_queue_pair = bytes([0x80 if interface.can_connect else 0, 0, 0x10, 0x28 + port.number])
    yield f"class/net/{interface.name}", Link(folder)
    yield f"{folder}/device", Link(_folder_of(function))
    yield f"{folder}/type", str(ARPHRD_INFINIBAND)
    yield f"{folder}/dev_port", str(port.number - 1)
    yield f"{folder}/addr_len", "20"
    yield f"{folder}/address", (flags_and_queue_pair + _gid(function, port)).hex(":")
    yield f"{folder}/pkey", "0xffff"
    yield f"{folder}/mode", _attribute(machine, interface.set_mode, lambda: interface.mode)
    for name in LIVE_LINK_FILES:
        yield f"{folder}/{name}", Link(f"{REAL_SYSFS}/class/net/{interface.name}/{name}")


def _attribute(machine: "Machine", store: Callable[[str], None], show: Callable[[], str] | None = None) -> Attribute:
    def store_and_settle(text: str) -> None:
        with machine.changing():
            store(text)

    return Attribute(store_and_settle, show)


def _bind(machine: "Machine", driver: str, text: str) -> None:
    function = machine.function(text.strip())
    if function is None or driver not in (function.card.core_module, "vfio-pci"):
        raise linux.error(errno.ENODEV)
    if function.driver:
        raise linux.error(errno.EBUSY)
    function.bind(driver)


def _unbind(machine: "Machine", driver: str, text: str) -> None:
    function = machine.function(text.strip())
    if function is None or function.driver != driver:
        raise linux.error(errno.ENODEV)
    function.unbind()


def _set_vf_count(function: Function, text: str) -> None:
    if not re.fullmatch(r"[0-9]+\n?", text):
        raise linux.error(errno.EINVAL)
    function.set_vf_count(int(text))


def _store_vf_setting(vf: Function, name: str, text: str) -> None:
    value = text.strip()
    if name == "policy" and value in ("Down", "Up", "Follow"):
        vf.settings.policy = value
    elif name != "policy" and re.fullmatch(r"[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){7}", value):
        setattr(vf.settings, name, int(value.replace(":", ""), 16))
    else:
        raise linux.error(errno.EINVAL)


def _show_vf_setting(vf: Function, name: str) -> str:
    if name == "policy":
        return vf.settings.policy
    return (vf.settings.node if name == "node" else vf.settings.port).to_bytes(8).hex(":")
