"""A made-up cluster whose runs the real ib_fabric and ib_report judge."""

import itertools
import json

from lab import synthetic
from lab.fabric import fat_tree
from lab.synthetic import call

DRIVER = {"kind": "driver", "current": "24.10-1.1.4.0", "target": "24.10-1.1.4.0", "status": "current"}


def finding(check, message, severity="error", **location):
    return {"check": check, "severity": severity, "message": message, **location}


class PlannedCluster:
    """A fat tree that starts as its plan has it.

    With 16 hosts, leaf01 has node01 to node04, and uplinks from port 5 on. The plan numbers the cables from C-001
    on, and has a rack for each node.
    """

    def __init__(self, folder, hosts=16, radix=8):
        self.folder = folder
        self.page = folder / "report.html"
        self._size = (hosts, radix)
        self._nights = itertools.count(1)
        self.mend()
        self.hosts = [name for name, device in self.wiring.devices.items() if not device.is_switch]
        title, *rows = self.wiring.cable_list().splitlines()
        rows = [f"{row},C-{number:03},R-{row.split(',')[0]}" for number, row in enumerate(rows, 1)]
        (folder / "plan.csv").write_text("\n".join([f"{title},cable_id,from_rack", *rows, ""]))

    def mend(self):
        self.wiring = fat_tree(*self._size)

    def narrow(self, switch, port):
        self.wiring.set_rate((switch, port), "1xHDR")

    def pull(self, node, port):
        peer, peer_port = self.wiring.devices[node].peers.pop(port)
        del self.wiring.devices[peer].peers[peer_port]

    def swap(self, switch, one, other):
        peers = [self.wiring.peer((switch, port)) for port in (one, other)]
        for port in (one, other):
            self.pull(switch, port)
        for peer, port in zip(peers, (other, one), strict=True):
            self.wiring.connect(peer, (switch, port))

    def switch_off(self, switch):
        for port in list(self.wiring.devices[switch].peers):
            self.pull(switch, port)
        self.wiring.devices = {name: device for name, device in self.wiring.devices.items() if device.peers}

    def _host_records(self, host, findings, skipped_checks, versions):
        stages = ("check", "reboot", "subnet_managers", "configure")
        skipped = [
            {"check": check, "reason": "It is in skip_checks.", "cause": "skip_checks"} for check in skipped_checks
        ]
        return [
            *(synthetic.record(stage, host) for stage in stages),
            synthetic.record("prepare", host, versions=versions),
            synthetic.record("host_checks", host, findings=findings, not_checked=skipped),
        ]

    def run(self, plan=True, maintenance=(), unreachable=(), findings=None, skipped_checks=(), versions=(), **scan):
        """A bring-up without the stage verify. `findings` are by host, and `scan` has further options of ib_fabric."""
        if plan:
            scan["expected"] = self.folder / "plan.csv"
        scanned = synthetic.scan_wiring(self.folder, self.wiring, maintenance=list(maintenance), **scan)
        assert not scanned.get("failed"), scanned
        hosts = [host for host in self.hosts if host not in maintenance]
        records = [
            synthetic.record("scope", maintenance=list(maintenance), skipped_stages=["verify"]),
            synthetic.record("health", **scanned),
        ]
        for host in hosts:
            if host in unreachable:
                records.append(synthetic.record("check", host, "unreachable", "No route to host"))
            else:
                own = (findings or {}).get(host, [])
                records += self._host_records(host, own, skipped_checks, [DRIVER, *versions])
        return self.report_on(records, hosts, snapshot=self.folder / "fabric.json")

    def refuse(self):
        return self.report_on([synthetic.record("input", "", "failed", "infiniband_rebot is not known.")], self.hosts)

    def report_on(self, records, hosts, **options):
        run = f"2026-03-{next(self._nights):02}T02:00:00.000000Z"
        result = call(
            "ib_report", records=records, hosts=hosts, dest=self.folder, run=run, cluster_name="aurora", **options
        )
        assert not result.get("failed") and not result.get("warnings"), result
        return json.loads((self.folder / "report.json").read_text())


def changes(report, kind="finding"):
    """What differs from the previous run, as the change and the check."""
    return sorted((one["change"], one.get("check")) for one in report["previous"]["differences"] if one["kind"] == kind)
