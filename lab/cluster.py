"""A set of simulated hosts on a private network."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from lab import access
from lab.container import BRIDGE, GATEWAY, WEB_ROOT, Container
from lab.host import Host
from lab.images import image
from lab.mlnxos.control import ManagedSwitches
from lab.paths import CLUSTERS
from lab.process import LabError
from lab.repositories import bundles, website
from lab.sandbox import Sandbox, remove_cgroups
from lab.spec import FabricSpec, HostSpec
from lab.subnet.control import ClusterFabric

BASE_URL = "http://127.0.0.1:8080"
FIRST_HOST_NUMBER, LAST_HOST_NUMBER = 2, 254


def build(names: Iterable[str]) -> dict[str, image.Image]:
    """Bring the named images, their repositories and the downloads up to date."""
    if os.geteuid() != 0:
        raise LabError("The lab needs root.")
    umask = os.umask(0o022)
    try:
        website.downloads()
        images = {name: image.build(name) for name in sorted(set(names))}
        _vendor_downloads(images.values())
        return images
    finally:
        os.umask(umask)


def _vendor_downloads(images: Iterable[image.Image]) -> list[Path]:
    return [bundles.trees(), *map(bundles.installers, {each.family for each in images})]


def _one_for_each_subnet(fabric: bool | FabricSpec | Sequence[FabricSpec]) -> Sequence[FabricSpec]:
    if isinstance(fabric, bool):
        return [FabricSpec()] if fabric else []
    return [fabric] if isinstance(fabric, FabricSpec) else fabric


class Cluster:
    """`with Cluster(name, specs)` starts and removes one. `Cluster(name)` gives access to one that is up."""

    def __init__(
        self, name: str, specs: Sequence[HostSpec] = (), *, fabric: bool | FabricSpec | Sequence[FabricSpec] = False
    ) -> None:
        for word in (name, *(spec.name for spec in specs)):
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", word):
                raise LabError(f"Bad name {word!r}: use letters, digits, dots, dashes and underscores.")
        self.name = name
        self.folder = CLUSTERS / name
        self.inventory = self.folder / "inventory.yml"
        self.ssh_config = self.folder / "ssh_config"
        self.files = self.folder / "files"  # served as BASE_URL/files
        self.fabric = ClusterFabric(self.folder)
        self._specs = specs
        self._fabric_specs = _one_for_each_subnet(fabric)
        self._sandbox = Sandbox(self.folder)
        self.switches = ManagedSwitches(self.folder, self._sandbox, lambda: self.hosts)
        self._cgroup = f"ibkit-lab-{hashlib.sha256(bytes(self.folder)).hexdigest()[:12]}"

    def __enter__(self) -> Self:
        self.up()
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    @property
    def hosts(self) -> dict[str, Host]:
        if not self._sandbox.running:
            raise LabError(f"The cluster {self.name} is not up.")
        addresses = json.loads((self.folder / "addresses.json").read_text())
        return {
            name: Host(name, address, self.folder / "hosts" / name, self._sandbox)
            for name, address in addresses.items()
        }

    def up(self) -> None:
        numbers = {spec.name: number for number, spec in enumerate(self._specs, FIRST_HOST_NUMBER)}
        if len(numbers) != len(self._specs) or not numbers or max(numbers.values()) > LAST_HOST_NUMBER:
            raise LabError("A cluster has 1 to 253 hosts, each with a name of its own.")
        if self._sandbox.running:
            raise LabError(f"The cluster {self.name} is already up. Remove it with: scripts/lab down {self.name}")
        self.down()
        images = build(spec.image for spec in self._specs)
        umask = os.umask(0o022)
        try:
            self._start(images, numbers)
        except BaseException:
            self.down()
            raise
        finally:
            os.umask(umask)

    def down(self) -> None:
        if self._sandbox.running:
            access.close_connections(self._sandbox)
        self._sandbox.stop()
        remove_cgroups(self._cgroup)
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def _start(self, images: dict[str, image.Image], numbers: dict[str, int]) -> None:
        addresses = {name: f"{GATEWAY.rpartition('.')[0]}.{number}" for name, number in numbers.items()}
        self.files.mkdir(parents=True)
        (self.folder / "addresses.json").write_text(json.dumps(addresses))
        self._sandbox.start()
        sites = [website.downloads(), *{each.repositories for each in images.values()}]
        sites += _vendor_downloads(images.values())
        script = f"""
            ip link add {BRIDGE} address 02:00:00:00:00:01 up type bridge
            ip address add {GATEWAY}/24 dev {BRIDGE}
            ip netns add first  # sets /run/netns up, which hosts starting together would race to do
            mkdir {WEB_ROOT}
            mount -t overlay -o "lowerdir=$1" www {WEB_ROOT}
            mount --bind -o ro "$2" {WEB_ROOT}/files
        """
        self._sandbox.run("sh", "-ec", script, "sh", ":".join(map(str, sites)), self.files)
        access.write(self.folder, self._sandbox, addresses)
        if self._fabric_specs:
            self.fabric.start(self._sandbox, self._specs, numbers, self._fabric_specs)
        hosts = self.hosts

        def start(spec: HostSpec) -> None:
            host = hosts[spec.name]
            Container(
                self._sandbox, spec, images[spec.image], numbers[spec.name], addresses, host.state, self._cgroup
            ).start()
            host.wait_until_booted()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(start, self._specs))
