"""A whole server: its cards, its kernel, and how it boots."""

import contextlib
import itertools
import re
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from lab.simulator import fabric, module_files, sysfs
from lab.simulator.hardware import Card, Function, Port
from lab.simulator.ipoib import Interface
from lab.simulator.kernel import Kernel, ModuleError, requested_at_boot
from lab.simulator.module_files import ModuleFile
from lab.simulator.tree import Tree
from lab.spec import HostSpec

BOOT_ID = Path("/lab/run/boot_id")
KERNEL_RELEASE = Path("/lab/run/osrelease")
LINK_FIGURES = Path("/lab/run/links")
ISLANDS = Path("/lab/run/islands")
BOOT_LOG = Path("/lab/state/boots.log")


class Machine:
    def __init__(self, spec: HostSpec, number: int, tree: Tree, devices: Tree | None) -> None:
        self.spec = spec
        self.cards = [Card(card, number, index) for index, card in enumerate(spec.cards)]
        self.kernel = Kernel("", rejects_vendor_modules=False)
        self.boots = 0
        self.loses_power_at_next_boot = False
        self.active_connections: dict[Interface, str] = {}  # NetworkManager's profiles, by UUID
        self._tree = tree
        self._devices = devices  # /dev/infiniband, on a fabric
        self._lock = threading.RLock()
        self._ipoib_loaded_at = 0.0

    def functions(self) -> list[Function]:
        physical = [function for card in self.cards for function in card.functions]
        return [*physical, *(vf for function in physical for vf in function.vfs)]

    def function(self, address: str) -> Function | None:
        return next((function for function in self.functions() if function.address == address), None)

    def interfaces(self) -> dict[str, Interface]:
        ports = (port for function in self.functions() for port in function.ports)
        return {port.interface.name: port.interface for port in ports if port.interface}

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Serialises a change, then lets devices, links and /sys follow it. Never wait for a process in here."""
        with self._lock:
            try:
                yield
            finally:
                self._settle()

    def boot(self) -> None:
        with self.changing():
            for card in self.cards:
                for function in card.functions:
                    function.unbind()
                warm_reboot_suffices = not (card.spec.ignores_warm_reboot or card.spec.asks_for_power_cycle)
                if warm_reboot_suffices or self.loses_power_at_next_boot:
                    card.activate_firmware()
            self.loses_power_at_next_boot = False
            release = _newest_kernel()
            locked_down = self.spec.secure_boot and not self.spec.module_key_enrolled
            self.kernel = Kernel(release, rejects_vendor_modules=locked_down)
            KERNEL_RELEASE.write_text(f"{release}\n")
            BOOT_ID.write_text(f"{uuid.uuid4()}\n")
            self._load_boot_modules()
        self.boots += 1
        with BOOT_LOG.open("a") as log:
            print(release, file=log)

    def load(self, name: str, available: Mapping[str, ModuleFile], options: Sequence[str] = ()) -> None:
        before = set(self.kernel.modules)
        try:
            self.kernel.load(name, available, options)
        finally:
            added = self.kernel.modules.keys() - before
            if "ib_ipoib" in added:
                self._ipoib_loaded_at = time.monotonic()
            for card in self.cards:
                if card.core_module in added:
                    self.probe(card)
                    self._try_to_load([f"{card.model.driver}_ib"], available)  # as udev does

    def probe(self, card: Card) -> None:
        for function in card.functions:
            if card.core_module in self.kernel.modules and not function.driver:
                function.bind(card.core_module)

    def _load_boot_modules(self) -> None:
        release = self.kernel.release
        initramfs = module_files.initramfs_path(release)
        if self.boots == 0:
            module_files.write_initramfs(initramfs, release, with_driver=self.spec.driver_in_initramfs)
            if not self.spec.driver_loaded:
                return
        drivers = [card.core_module for card in self.cards]
        if initramfs.exists():
            early = [name for name in requested_at_boot() if name == "nvme_core"]  # as for a root on an NVMe disk
            self._try_to_load([*drivers, *early], module_files.read_initramfs(initramfs))
        by_hand = ["ib_ipoib", "ib_umad"] if self.boots == 0 and self.cards else []
        self._try_to_load([*drivers, *requested_at_boot(), *by_hand], module_files.installed(release))

    def _try_to_load(self, names: Iterable[str], available: Mapping[str, ModuleFile]) -> None:
        for name in names:
            with contextlib.suppress(ModuleError):
                self.load(name, available)

    def _settle(self) -> None:
        loaded = self.kernel.modules
        for function in self.functions():
            if function.driver and function.driver.replace("-", "_") not in loaded:
                function.unbind()
        for function in self.functions():
            card = function.card
            if function.driver != card.core_module or f"{card.model.driver}_ib" not in loaded:
                function.remove_device()
                continue
            function.device_name = function.device_name or self._device_name(function)
            if "ib_ipoib" not in loaded:
                function.remove_interfaces()
                continue
            for port in filter(function.is_infiniband, function.ports):
                self._settle_interface(function, port)
        self._publish_link_figures()
        entries = dict(sysfs.describe(self))
        if self._devices:
            entries.update([*fabric.describe_sysfs(self), *fabric.describe_gids(self, entries)])
        self._tree.update(entries.items())
        if self._devices:
            self._devices.update(fabric.describe_devices(self))

    def _settle_interface(self, function: Function, port: Port) -> None:
        if not port.interface:
            wait = self._ipoib_loaded_at + function.card.spec.interface_delay_seconds - time.monotonic()
            if wait > 0:
                threading.Timer(wait, self._settle_later).start()
                return
            port.interface = Interface(self._interface_name(function, port), can_connect=self._can_connect(function))
        port.interface.set_carrier(present=function.state_of(port) == "active")

    def _settle_later(self) -> None:
        with self._lock:
            self._settle()

    def _can_connect(self, function: Function) -> bool:
        if function.card.spec.connected_mode is not None:
            return function.card.spec.connected_mode
        ipoib = self.kernel.modules["ib_ipoib"]
        enhanced = ipoib.parameters.get("ipoib_enhanced") != "0" or "Non-functional" in ipoib.file.field("parm")
        return function.card.model.driver == "mlx4" or not enhanced

    def _device_name(self, function: Function) -> str:
        chosen, index = function.card.spec.device_names, function.ports[0].number_on_card - 1
        if not function.parent and index < len(chosen):
            return chosen[index]
        return _first_free(f"{function.card.model.driver}_", {other.device_name for other in self.functions()})

    def _interface_name(self, function: Function, port: Port) -> str:
        chosen, index = function.card.spec.interface_names, port.number_on_card - 1
        if not function.parent and index < len(chosen):
            return chosen[index]
        return _first_free("ib", self.interfaces())

    def _publish_link_figures(self) -> None:
        """The perftest stand-in runs in the host, and reads from here how fast each port is and what it reaches."""
        lines = [
            f"{function.device_name} {card.achievable_gbps} {card.spec.latency_us} {int(card.spec.perftest_hangs)}\n"
            for function in self.functions()
            for card in [function.card]
            if function.device_name
        ]
        islands = [
            f"{function.device_name} {port.number} {_island_of(function, port)}\n"
            for function in self.functions()
            for port in function.ports
            if function.device_name and function.state_of(port) == "active"
        ]
        for file, rows in ((LINK_FIGURES, lines), (ISLANDS, islands)):
            draft = file.with_suffix(".new")
            draft.write_text("".join(rows))
            draft.replace(file)


def _island_of(function: Function, port: Port) -> str:
    return function.card.link_of(port).island if function.is_infiniband(port) else "ethernet"


def _first_free(prefix: str, taken: Iterable[str | None]) -> str:
    names = set(taken)
    return next(name for number in itertools.count() if (name := f"{prefix}{number}") not in names)


def _newest_kernel() -> str:
    releases = [file.name.removeprefix("vmlinuz-") for file in Path("/boot").glob("vmlinuz-*")]
    return max(releases, key=lambda release: [int(number) for number in re.findall(r"\d+", release)])
