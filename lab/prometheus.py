"""Debian's real promtool and node_exporter."""

import shlex
import subprocess
from pathlib import Path

from lab.cache import cached
from lab.debian import unpack_packages
from lab.process import run

PACKAGES = ("prometheus", "prometheus-node-exporter")
FETCH = """
import sys, time, urllib.request
for _ in range(600):
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        sys.stdout.buffer.write(opener.open("http://127.0.0.1:9100/metrics").read())
        break
    except urllib.error.URLError as error:
        if not isinstance(error.reason, ConnectionError):
            raise
        time.sleep(0.1)
else:
    sys.exit("node_exporter does not answer")
"""


def _program(name: str) -> Path:
    return cached("prometheus", PACKAGES, lambda folder: unpack_packages(PACKAGES, folder)) / "usr/bin" / name


def promtool(*words: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
    command = [_program("promtool"), *words]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False, timeout=120)


def scrape(folder: Path) -> str:
    """What node_exporter serves of the folder's files, in namespaces that have only a loopback interface."""
    exporter = shlex.join(
        [
            str(_program("prometheus-node-exporter")),
            "--web.listen-address=127.0.0.1:9100",
            "--collector.disable-defaults",
            "--collector.textfile",
            f"--collector.textfile.directory={folder}",
        ]
    )
    script = f'ip link set lo up; {exporter} >&2 & exec /usr/bin/python3 -c "$0"'
    return run("unshare", "--net", "--pid", "--fork", "--kill-child", "sh", "-ec", script, FETCH)
