"""Debian's ibdmchk, which judges OpenSM's dumps and shares no code with OpenSM or with us."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from lab.process import LabError

DUMP_FLAGS = ("-D", "0x43")  # make OpenSM write the files that it reads
# It writes its figures to a fixed folder.
IN_OWN_FOLDER = ("unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind . /var/cache/ibutils && exec "$@"')


@dataclass(frozen=True)
class Verdict:
    pairs: int
    missing: int
    has_credit_loop: bool | None  # it does not look if paths are missing
    hops: dict[str, int]
    loads: dict[tuple[int, int], int]  # destination LIDs, by a switch's GUID and port


def judge_dumps(folder: Path, tables: str = "opensm.fdbs") -> Verdict:
    """Of each port's first LID. With an LMC as `-l`, release 1.5.7 gives up on any fabric."""
    files = ["-s", "opensm-subnet.lst", "-f", tables, "-m", "opensm.mcfdbs"]
    # It crashes after any verdict, so only its text counts.
    command = [*IN_OWN_FOLDER, "sh", "stdbuf", "-oL", "ibdmchk", *files]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False)
    broken = re.search(r"Found (\d+) missing paths out of:(\d+) paths", done.stdout)
    if broken:
        return Verdict(int(broken[2]), int(broken[1]), None, {}, {})
    scanned = re.search(r"Scanned:(\d+) CA to CA paths", done.stdout)
    loops = re.search(r"-E- credit loops in routing|-I- no credit loops found", done.stdout)
    histogram = re.search(r"LFT ROUTE HOP HISTOGRAM.*?NUM-CA-CA-PAIRS\n(.*?)\n--", done.stdout, re.DOTALL)
    if not (scanned and loops and histogram):
        raise LabError(f"ibdmchk gave no verdict:\n{done.stdout[-3000:]}{done.stderr[-1000:]}")
    hops = {count: int(pairs) for count, pairs in map(str.split, histogram[1].splitlines())}
    listed = (folder / "ibdmchk.sw_out_port_num_dlids").read_text()
    loads = {
        (int(guid, 16), int(port)): int(lids) for lids, guid, port in re.findall(r"(\d+) S(\w+)/U1/P(\d+)", listed)
    }
    return Verdict(int(scanned[1]), 0, loops[0].startswith("-E-"), hops, loads)
