"""Runs ib_fabric on files, which takes no fabric."""

import json
import subprocess

from running import CHECKOUT

BINARY = CHECKOUT / "build" / "bin" / "ib_fabric"


def call(*wrapper, **options):
    arguments = json.dumps(options, default=str)
    return json.loads(subprocess.run([*wrapper, BINARY, "-"], input=arguments, capture_output=True, text=True).stdout)


def checks(result):
    assert "findings" in result, result
    return [finding["check"] for finding in result["findings"]]


def snapshot_of(wiring, counters=None, unread=(), abilities="1x 2x 4x SDR DDR QDR FDR EDR HDR"):
    """What a scan from the first device finds of a Wiring. `counters` are by end, and `unread` are devices."""
    names = [next(iter(wiring.devices))]
    for name in names:
        names += dict.fromkeys(peer for peer, _ in wiring.devices[name].peers.values() if peer not in names)
    nodes = []
    for lid, name in enumerate(names, start=1):
        device = wiring.devices[name]
        ports = [{"number": 0, "guid": hex(device.guid), "lid": lid}] if device.is_switch else []
        for number in range(1, device.port_count + 1):
            port = {"number": number, "state": "down"}
            if peer := device.peers.get(number):
                lanes, speed = device.rates[number].split("x")
                port |= {
                    "state": "active",
                    "peer": [names.index(peer[0]), peer[1]],
                    "lanes": int(lanes),
                    "speed": speed,
                }
                port |= {"supported": abilities, "enabled": abilities}
            if not device.is_switch:
                port |= {"guid": hex(device.port_guid()), "lid": lid}
            if name not in unread:
                port["counters"] = {"wide": True, **(counters or {}).get((name, number), {})}
            if peer or device.is_switch:
                ports.append(port)
        node = {"kind": "switch" if device.is_switch else "adapter", "guid": hex(device.guid), "ports": ports}
        nodes.append(node | {"description": device.description, "port_count": device.port_count, "device_id": 1})
    return {"format": "ibkit.infiniband.fabric", "version": 1, "scanned_at": 1_700_000_000, "nodes": nodes}


def unplug(wiring, *ends):
    """Each of `ends` is a port, or the name of a device for all its ports."""
    for end in ends:
        for name, port in [(end, port) for port in wiring.devices[end].peers] if isinstance(end, str) else [end]:
            peer = wiring.devices[name].peers.pop(port)
            del wiring.devices[peer[0]].peers[peer[1]]
