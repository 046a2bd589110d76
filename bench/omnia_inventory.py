"""Shows that the time to load a mapping file is proportional to its rows. See README.md."""

import ipaddress
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SMALL, LARGE = 2_000, 20_000
TURNS = 11
LIMIT = 1.5 * LARGE / SMALL
NODES_A_RACK = 40
NETWORK_SPEC = """Networks:
  - admin_network: {subnet: 172.16.0.0, netmask_bits: "16"}
  - ib_network: {subnet: 10.20.0.0, netmask_bits: "16", dns: [10.20.255.254]}
"""


def write_inventory(folder: Path, rows: int) -> Path:
    folder.mkdir()
    example = CHECKOUT / "examples" / "omnia"
    lines = (example / "pxe_mapping_file.csv").read_text().splitlines()[:1]
    for row in range(1, rows + 1):
        admin, infiniband = (ipaddress.ip_address(start) + row for start in ("172.16.0.0", "10.20.0.0"))
        lines.append(f"compute,rack{row // NODES_A_RACK},,,node{row},,{admin},,,InfiniBand.Slot.7-1,{infiniband}")
    (folder / "pxe_mapping_file.csv").write_text("\n".join(lines))
    (folder / "network_spec.yml").write_text(NETWORK_SPEC)
    source = folder / "cluster.omnia.yml"
    source.write_text((example / source.name).read_text())
    return source


def seconds_to_load(source: Path, rows: int) -> float:
    """Processor time, which a busy machine disturbs less than the clock."""
    environment = {
        **os.environ,
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / "playbooks" / "collections"),
    }
    command = ["ansible-inventory", "-i", str(source), "--host", f"node{rows}"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        sources = {rows: write_inventory(Path(folder, str(rows)), rows) for rows in (1, SMALL, LARGE)}
        # In turns, since the machine's speed drifts by more than the smaller file takes.
        turns = [[seconds_to_load(source, rows) for rows, source in sources.items()] for _ in range(TURNS)]
    start, *least = map(min, zip(*turns, strict=True))
    small, large = (seconds - start for seconds in least)
    print(f"Ansible's own start: {start:.2f} s. On top, {SMALL} rows: {small:.2f} s; {LARGE} rows: {large:.2f} s.")
    if small <= 0:
        print("The machine is too busy to tell the smaller file from Ansible's own start.")
        return 1
    print(f"{LARGE // SMALL} times the rows take {large / small:.1f} times as long (target: at most {LIMIT:.0f}).")
    return int(large / small > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
