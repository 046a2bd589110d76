"""Fabrics and their plans, as files for ib_fabric."""

import json

import fabric_files

from lab.fabric import Wiring

# The device's ID, the ports that it reports, and its model.
QM8700 = (0xD2F0, 41, "MQM8700")
SPLIT_QM8700 = (0xD2F0, 81, "MQM8700")
QM9700 = (0xD2F2, 65, "MQM9700")
SPLIT_QM9700 = (0xD2F2, 129, "MQM9700")
Q3400 = (0xD2F4, 145, "Q3400_RA")
UNNAMED = "Quantum Mellanox Technologies"
TITLES = "node,port,peer,peer_port"


class Site(Wiring):
    def __init__(self):
        super().__init__()
        self.device_ids = {}

    def switch(self, name, model=QM8700, description=None):
        device = self.add_switch(name, description or f"MF0;{name}:{model[2]}/U1", model[1])
        self.device_ids[device.guid] = model[0]

    def plug(self, host, device, switch, port, calls_itself=None, rate="4xHDR"):
        self.add_adapter(f"{host} {device}", f"{host} {calls_itself or device}")
        self.connect((switch, port), (f"{host} {device}", 1), rate)

    def move(self, moves):
        """Moves plugs from ports to others, all at once."""
        far = {to: self.peer(port) for port, to in moves.items()}
        fabric_files.unplug(self, *moves)
        for to, other in far.items():
            self.connect(to, other)

    def rows(self):
        ends = (sorted(cable, key=lambda end: not self.devices[end[0]].is_switch) for cable in self.cables())
        return [f"{a},{p},{b.replace(' ', ',')}" + ("" if " " in b else f",{q}") for (a, p), (b, q) in ends]

    def host_ports(self):
        hosts = {}
        for name, adapter in self.devices.items():
            if not adapter.is_switch:
                host, device = name.split()
                ports = hosts.setdefault(host, [])
                ports.append({"device": device, "guid": hex(adapter.port_guid()), "interface": f"ib{len(ports)}"})
        return [{"host": host, "ports": ports} for host, ports in hosts.items()]

    def compare(self, folder, rows, titles=TITLES, **options):
        snapshot = fabric_files.snapshot_of(self, abilities="1x 2x 4x EDR HDR")
        for node in snapshot["nodes"]:
            node["device_id"] = self.device_ids.get(int(node["guid"], 16), 0x101B)
        (folder / "found.json").write_text(json.dumps(snapshot))
        (folder / "plan.csv").write_text("\n".join([titles, *rows, ""]))
        return fabric_files.call(source=folder / "found.json", expected=folder / "plan.csv", fail_on="never", **options)


def rail_tree(hosts=8, rails=2, per_leaf=4, calls_itself=lambda rail: None):
    """Each group of hosts has a leaf for each rail, and each leaf a cable to each of two spines."""
    site = Site()
    leaves = [f"leaf{group}r{rail}" for group in range(-(-hosts // per_leaf)) for rail in range(rails)]
    for name in ["spine0", "spine1", *leaves]:
        site.switch(name)
    for index, leaf in enumerate(leaves):
        for spine in range(2):
            site.connect((leaf, 39 + spine), (f"spine{spine}", index + 1))
    for host in range(hosts):
        for rail in range(rails):
            leaf = f"leaf{host // per_leaf}r{rail}"
            site.plug(f"gpu{host:02}", f"mlx5_{rail}", leaf, host % per_leaf + 1, calls_itself(rail))
    return site


def only_finding(result):
    assert len(result.get("findings", [])) == 1, result
    return result["findings"][0]


def passes(result):
    assert result.get("findings") == [], result
    return True


def not_checked(result, start):
    return [line for line in result["not_checked"] if line.startswith(start)]
