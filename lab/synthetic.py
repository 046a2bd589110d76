"""Made-up runs of any size, for the report's tests and benchmark. The fabric's findings are the real ib_fabric's."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any

from lab.fabric import Wiring, fat_tree
from lab.paths import CHECKOUT

Json = dict[str, Any]

RUN = "2026-03-02T09:30:00.000000Z"
HOSTS_PER_FAULT = 1000  # of each kind
GBPS, FLOOR_GBPS, LATENCY_US = 196.0, 170.0, 1.1


def call(module: str, **options: Any) -> Json:
    """The result, failed or not, of a built module on this machine."""
    done = subprocess.run(
        [CHECKOUT / "build" / "bin" / module, "-"],
        input=json.dumps(options, default=str).encode(),
        stdout=subprocess.PIPE,
        check=False,
    )
    return dict(json.loads(done.stdout))


def record(stage: str, host: str = "", status: str = "ok", message: str = "", **data: Any) -> Json:
    return {"run": RUN, "stage": stage, "host": host, "status": status, "message": message, "data": data}


def _damage(wiring: Wiring, leaf: str) -> None:
    """Narrows the leaf's first host link and its first uplink, and pulls its last uplink."""
    peers = wiring.devices[leaf].peers
    uplinks = [port for port, (peer, _) in sorted(peers.items()) if wiring.devices[peer].is_switch]
    wiring.set_rate((leaf, 1), "1xHDR")
    wiring.set_rate((leaf, uplinks[0]), "2xHDR")
    spine, port = peers.pop(uplinks[-1])
    del wiring.devices[spine].peers[port]


def scan_wiring(folder: Path, wiring: Wiring, **options: Any) -> Json:
    """Leaves fabric.json in `folder`, and returns ib_fabric's result."""
    lids = iter(range(1, 0xC000))
    head, *rest = wiring.net_file().split("lid 0 lmc 0")
    (folder / "net").write_text(head + "".join(f"lid {next(lids)} lmc 0{text}" for text in rest))
    spine = next(device for name, device in wiring.devices.items() if name.startswith("spine"))
    master = {"name": spine.name, "guid": f"{spine.guid:#018x}", "priority": 15}
    files = {"source": folder / "net", "snapshot": folder / "fabric.json"}
    return {**call("ib_fabric", fail_on="never", **files, **options), "master": master}


def _scan_with_faults(folder: Path, wiring: Wiring, damaged_leaves: int) -> Json:
    (folder / "plan.csv").write_text(wiring.cable_list())
    leaves = [name for name in wiring.devices if name.startswith("leaf")]
    for leaf in random.Random(1).sample(leaves, damaged_leaves):
        _damage(wiring, leaf)
    return scan_wiring(folder, wiring, expected=folder / "plan.csv")


def scan_fat_tree(folder: Path, hosts: int, faults: bool = True, radix: int = 40) -> Json:
    return _scan_with_faults(folder, fat_tree(hosts, radix), max(1, hosts // HOSTS_PER_FAULT) if faults else 0)


def add_readings(path: Path) -> None:
    """Gives each cable end of a snapshot its plug and its error rates."""
    snapshot = json.loads(path.read_text())
    ends = [
        ([index, port["number"]], port["peer"])
        for index, node in enumerate(snapshot["nodes"])
        for port in node["ports"]
        if "peer" in port
    ]
    snapshot["cables"] = [
        {"at": at, "vendor": "Mellanox", "part_number": f"MFS1S00-H0{min(at, peer)[1]:02}E", "type": "active cable"}
        | {"serial_number": "MT{:06}{:02}".format(*min(at, peer)), "temperature": 45.5, "rx_power_dbm": [0.5, -0.9]}
        | {"raw_ber": 3e-9, "effective_ber": 0, "symbol_ber": 0, "judged_ber": index * 1e-18, "ber_limit": 1e-12}
        for index, (at, peer) in enumerate(ends)
    ]
    path.write_text(json.dumps(snapshot))


def _rail_tree(hosts: int, rails: range, radix: int) -> Wiring:
    """Each leaf has one adapter of each of its hosts."""
    names = [f"node{number:0{len(str(hosts))}}" for number in range(1, hosts + 1)]
    per_leaf = next(count for count in range(radix // 2, 0, -1) if hosts % count == 0)
    groups = [names[first : first + per_leaf] for first in range(0, hosts, per_leaf)]
    wiring = fat_tree([f"{name} mlx5_{rail}" for group in groups for rail in rails for name in group], radix, per_leaf)
    for device in wiring.devices.values():
        device.guid += rails[0] << 24
        if not device.is_switch:
            device.description = device.name
    return wiring


def _ports_in(snapshot: Path) -> list[Json]:
    names = {node["description"] for node in json.loads(snapshot.read_text())["nodes"] if node["kind"] == "adapter"}
    return [
        {"host": name.split()[0], "device": name.split()[1], "port": 1}
        for name in sorted(names)
        if len(name.split()) == 2
    ]


def _endpoint(port: Json) -> Json:
    return {key: port[key] for key in ("host", "device", "port")}


def _performance(ports: list[Json], slow: list[Json], narrow: set[str], noise: random.Random) -> Json:
    results = []
    for port in ports:
        is_slow = port in slow
        gbps = round((noise.uniform(0.3, 0.8) if is_slow else noise.uniform(0.98, 1)) * GBPS, 1)
        latency = round(LATENCY_US * noise.uniform(1, 1.7 if is_slow else 1.15), 2)
        if "{host} {device}".format_map(port) in narrow:
            is_slow, gbps = True, GBPS / 4
        results.append({**port, "gbps": gbps, "latency_us": latency, "status": "slow" if is_slow else "good"})
    pairs = [
        {
            "server": _endpoint(server),
            "client": _endpoint(client),
            "gbps": min(server["gbps"], client["gbps"]),
            "floor_gbps": FLOOR_GBPS,
            "latency_us": max(server["latency_us"], client["latency_us"]),
            "latency_p99_us": round(1.3 * max(server["latency_us"], client["latency_us"]), 2),
            "ok": server["status"] == client["status"] == "good",
        }
        for server, client in zip(results[::2], [*results[1::2], results[0]], strict=False)
    ]
    text = "{host} {device}: {gbps} Gb/s with two good partners, below the floor of 170.0. Replace its cable."
    findings = [
        {**_endpoint(port), "check": "slow_port", "severity": "error", "message": text.format_map(port)}
        for port in results
        if port["status"] == "slow" and "{host} {device}".format_map(port) not in narrow
    ]
    limits = {"floor_percent": 85, "peer_percent": 93, "latency_warning_us": 2, "latency_p99_us": 4.2}
    return record("performance", ports=results, pairs=pairs, findings=findings, limits=limits)


def _host_records(host: str, devices: list[str], firmware: str) -> list[Json]:
    version = {"kind": "driver", "current": "24.10-1.1.4.0", "target": "24.10-1.1.4.0", "status": "updated"}
    adapters = [{"name": name, "psid": "MT_0000000228", "firmware_version": firmware} for name in devices]
    return [
        *(record(stage, host) for stage in ("check", "subnet_managers", "configure", "verify")),
        record("prepare", host, changes=["install mlnx-ofed-hpc"], versions=[version]),
        record("reboot", host, changes=["reboot"]),
        record("host_checks", host, installed={"kernel": "5.14.0-427.13.1.el9_4.x86_64", "devices": adapters}),
    ]


def _bring_up(folder: Path, health: Json, ports: list[Json], findings: list[Json], faults: bool) -> Json:
    devices: dict[str, list[str]] = {}
    for port in ports:
        devices.setdefault(port["host"], []).append(port["device"])
    noise = random.Random(2)
    count = max(1, len(devices) // HOSTS_PER_FAULT) if faults else 0
    outdated = noise.sample(list(devices), count)
    narrow = {end["node"] for one in findings if one["check"] == "link_degraded" for end in one["ends"]}
    records = [health, _performance(ports, noise.sample(ports, count), narrow, noise)]
    for host, own in devices.items():
        records += _host_records(host, own, "20.28.1002" if host in outdated else "20.31.1014")
    return {"records": records, "hosts": list(devices), "snapshot": folder / "fabric.json", "dest": folder}


def bring_up(folder: Path, scan: Json, faults: bool = True) -> Json:
    """The options of ib_report, for a run on the fabric whose snapshot is in `folder`."""
    return _bring_up(folder, record("health", **scan), _ports_in(folder / "fabric.json"), scan["findings"], faults)


def bring_up_on_rails(folder: Path, hosts: int) -> Json:
    """The same for hosts with 8 rails, on two fabrics: one has too few LIDs for 10,000 such hosts.

    As in a playbook's run, every cable was read and the exports are asked for.
    """
    scans, ports = [], []
    for number, own in enumerate((folder, folder / "fabric-2"), 1):
        own.mkdir(exist_ok=True)
        wiring = _rail_tree(hosts, range(4 * number - 4, 4 * number), radix=80)
        scan = _scan_with_faults(own, wiring, max(1, hosts // HOSTS_PER_FAULT // 2))
        del scan["changed"]
        add_readings(own / "fabric.json")
        ports += _ports_in(own / "fabric.json")
        scans.append({"fabric": number, **ports[-1], "data": scan})
    findings = [finding for scan in scans for finding in scan["data"]["findings"]]
    return _bring_up(folder, {**record("health"), "scans": scans}, ports, findings, faults=True) | {"exports": {}}
