"""A piece of real work for each module that changes something."""

from collections.abc import Callable
from dataclasses import dataclass, field

from faults.tracing import wait_for
from running import succeed

from lab import BASE_URL, CardSpec, HostSpec
from lab.mlnxos import image
from lab.repositories import vendor
from lab.spec import FabricSpec
from lab.subnet.outages import FOR_MANY_RESTARTS

CARD = CardSpec().pci_address
FIRMWARE, MIRROR, DOWNLOADS = f"{BASE_URL}/firmware", f"{BASE_URL}/repo", f"{BASE_URL}/downloads"
FABRIC = FabricSpec(leaves=["leaf01", "leaf02"], spines=["spine01", "spine02"], managed=["spine02"])
FLASH_TOOLS = "apt-get update && apt-get install -y mstflint libarchive13 libibumad3"


@dataclass(frozen=True)
class Scenario:
    module: str
    options: dict
    hosts: tuple = (HostSpec("node01"),)  # the module runs on the first
    fabric: FabricSpec | bool = False
    prepare: Callable = lambda cluster, host: None
    # Brings the cluster to the start, from any state. Without it, each trial gets a new cluster.
    rewind: Callable | None = None
    # What matters outside the host.
    look_around: Callable = lambda cluster, host: {}
    ignored: tuple = field(default=())


def converging(module, **options):
    return lambda cluster, host: succeed(host, module, **options)


def running(script):
    return lambda cluster, host: host.run(script)


def repository(cluster, host):
    succeed(host, "ib_repo", mirror=MIRROR)


def vendor_driver(cluster, host):
    repository(cluster, host)
    succeed(host, "ib_ofed", allow_reload=True)


def ipoib(backend, image_name):
    one, two = {"name": "ib0", "address": "10.1.0.2/24"}, {"name": "ib1", "address": "10.2.0.2/24"}
    moved = {**one, "address": "10.3.0.2/24", "mode": "connected", "mtu": 60000}
    if backend == "ifupdown":  # The containers' NetworkManager sets no routes.
        moved["routes"] = [{"to": "10.9.0.0/16", "via": "10.3.0.1"}]
    return Scenario(
        "ib_ipoib",
        {"backend": backend, "interfaces": [moved, two]},
        (HostSpec("node01", image=image_name, cards=[CardSpec(ports=2, connected_mode=True)]),),
        rewind=converging(
            "ib_ipoib",
            backend=backend,
            interfaces=[{**one, "mode": "datagram", "mtu": 2044}, {"name": "ib1", "state": "absent"}],
        ),
    )


def repo(image_name):
    def rewind(cluster, host):
        succeed(host, "ib_repo", mirror=MIRROR, version=vendor.OLDER_OFED.version)
        host.run("rm -rf /var/cache/ibkit")

    options = {
        "mirror": MIRROR,
        "priority": 90,
        "gpg_keys": [f"{BASE_URL}/keys/{key}.asc" for key in ("wrong", "vendor")],
    }
    return Scenario("ib_repo", options, (HostSpec("node01", image=image_name),), rewind=rewind)


def old_card(cluster, host):
    images = [f"{FIRMWARE}/fw-ConnectX6-20_28_1002.bin"]
    succeed(host, "ib_hca_fw", images=images, allow_downgrade=True, activate=True)
    host.run("rm -rf /var/cache/ibkit")


def untuned(cluster, host):
    succeed(
        host,
        "ib_tuning",
        port_protocols=[{"pci_address": CARD, "protocol": "ethernet"}],
        activate=True,
        mpi_defaults=False,
        memlock="1024",
        node_descriptions=False,
    )


def managed_fabric(cluster, host):
    host.run(FLASH_TOOLS)
    cluster.fabric.start_manager("spine02", **FOR_MANY_RESTARTS)


def new_devices(cluster, host):
    cluster.fabric.renew_devices()
    routed = "iblinkinfo; for lid in 1 2 3 4 5 6; do smpquery -t 100 nodedesc $lid | sed s,^,Active/,; done"
    wait_for(lambda: cluster.fabric.run("sh", "-c", routed, host="node01").count("Active/") == 12 + 6)
    host.run("rm -rf /var/lib/ibkit /var/cache/ibkit")


def devices(cluster, host):
    found = cluster.fabric.devices()
    return {
        f"{kind} {name}": str([each["running"], each["written"], each["restarts"]])
        for kind in ("switches", "plugs")
        for name, each in found[kind].items()
    }


def managed_switch(cluster, host):
    cluster.switches.start(["sw1"])
    host.write("/root/switches.pem", cluster.switches.certificates.read_text())


def new_switch(cluster, host):
    cluster.switches.renew()
    host.run("rm -rf /var/lib/ibkit")


def switch(cluster, host):
    state = cluster.switches.state()["sw1"]
    return {f"switch {key}": str(state[key]) for key in ("version", "reloads", "running_config", "saved_config")}


def subnet(cluster, host):
    return {
        f"fabric {query}": cluster.fabric.run("sh", "-c", script, host="node02")
        for query, script in {
            "keys": "smpquery --Direct pkeys 0 | head -1",
            "lmc": "smpquery --Direct portinfo 0 | grep ^LMC",
            "manager": "sminfo | grep -o 'priority.*'",
        }.items()
    }


PAIR = (HostSpec("node01"), HostSpec("node02"))
IN_BAND = {"hosts": PAIR, "fabric": FABRIC, "prepare": managed_fabric, "rewind": new_devices, "look_around": devices}
READY = (HostSpec("node01", cards=[CardSpec(sriov_en=True, num_of_vfs=4)], driver_in_initramfs=False),)
SRIOV = {"pci_bus": CARD, "sriov_en": True}

SCENARIOS = {
    "ipoib_ifupdown": ipoib("ifupdown", "debian"),
    "ipoib_networkmanager": ipoib("networkmanager", "rhel"),
    "repo_apt": repo("debian"),
    "repo_dnf": repo("rhel"),
    "ofed_apt": Scenario("ib_ofed", {"ipoib_enhanced": False, "tools": ["perftest"]}, prepare=repository),
    "ofed_dnf": Scenario(
        "ib_ofed", {"allow_reload": True, "tools": []}, (HostSpec("node01", image="rhel"),), prepare=repository
    ),
    "bundle": Scenario(
        "ib_bundle",
        {"name": "hpcx", "version": "2.11.0", "mirror": DOWNLOADS},
        prepare=converging("ib_bundle", name="hpcx", version="2.11.0", mirror=DOWNLOADS),
        rewind=running("rm -rf /opt/* /opt/.ibkit* /var/lib/ibkit /var/cache/ibkit"),
    ),
    "sriov_functions": Scenario(
        "ib_sriov",
        {"devices": [{**SRIOV, "num_of_vfs": 2, "policy": "Up"}], "guid_prefix": "02:00:00:00:01"},
        READY,
        prepare=vendor_driver,
        rewind=converging("ib_sriov", devices=[{**SRIOV, "num_of_vfs": 1}]),
    ),
    "sriov_firmware": Scenario(
        "ib_sriov",
        {"devices": [{**SRIOV, "num_of_vfs": 2}]},
        (HostSpec("node01", driver_in_initramfs=False),),
        prepare=vendor_driver,
        rewind=converging("ib_sriov", devices=[{**SRIOV, "sriov_en": False}]),
    ),
    "hca_fw": Scenario(
        "ib_hca_fw",
        {"images": [f"{FIRMWARE}/fw-ConnectX6-20_31_1014.bin.zip"], "activate": True},
        prepare=running(FLASH_TOOLS),
        rewind=old_card,
    ),
    "tuning": Scenario(
        "ib_tuning",
        {
            "port_protocols": [{"pci_address": CARD, "protocol": "infiniband"}],
            "mpi_defaults": True,
            "memlock": "unlimited",
            "node_descriptions": True,
        },
        prepare=running(FLASH_TOOLS),
        rewind=untuned,
    ),
    "command": Scenario(
        "ibkit",
        {"path": "/opt/bin/ibkit", "host_options": {"exclude": ["mlx5_1"]}},
        rewind=running("rm -rf /opt/bin /var/lib/ibkit/command"),
    ),
    "opensm": Scenario(
        "ib_opensm",
        {
            "timeout": 10,
            "priority": 9,
            "options": {"lmc": 1},
            "partitions": [{"pkey": "0x2", "name": "a", "members": ["ALL_CAS"]}],
        },
        PAIR,
        True,
        rewind=converging("ib_opensm", priority=1, options={}, partitions=[]),
        look_around=subnet,
    ),
    "switch_fw": Scenario(
        "ib_switch_fw",
        {
            "images": [f"{FIRMWARE}/fw-Quantum-27_2008_3328.bin"],
            "exclude": ["leaf01", "leaf02"],
            "allow_link_loss": True,
            "settle_seconds": 30,
        },
        **IN_BAND,
    ),
    "cable_fw": Scenario(
        "ib_cable_fw",
        {
            "image": f"{FIRMWARE}/cable-38_100_121.bin",
            "version": "38.100.121",
            "part_number": "MFS1S00-H010E",
            "exclude": ["leaf01", "spine02"],
            "allow_link_loss": True,
            "settle_seconds": 30,
        },
        **IN_BAND,
    ),
    "mlnxos": Scenario(
        "ib_mlnxos",
        {
            "switches": "sw1",
            "password": "my_admin_password",
            "ca_path": "/root/switches.pem",
            "images": f"{BASE_URL}/files/{image.file_name('3.9.3124')}",
            "commands": ["ntp server 10.0.0.1"],
            "allow_link_loss": True,
            "settle_seconds": 30,
        },
        prepare=managed_switch,
        rewind=new_switch,
        look_around=switch,
    ),
}
