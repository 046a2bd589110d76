"""Folders under build/lab/cache that are made once for each set of inputs."""

import fcntl
import hashlib
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

from lab.paths import CACHE, CLUSTERS

Input = str | Path


def cached(name: str, inputs: Iterable[Input], make: Callable[[Path], None]) -> Path:
    """Return the folder that `make` fills. An input is text, a source file or folder, or another cached folder."""
    folder = CACHE / f"{name}.{_digest(inputs)}"
    stamp = _stamp(folder)
    if stamp.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            print(f"lab: building {name}", file=sys.stderr, flush=True)
            started = time.monotonic()
            _discard_older_builds(name)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            folder.chmod(0o755)  # An inherited setgid bit would reach every folder inside, and dpkg-deb refuses it.
            make(folder)
            stamp.write_text(uuid.uuid4().hex)
            print(f"lab: built {name} in {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)
    return folder


def _stamp(folder: Path) -> Path:
    return folder.with_name(f".{folder.name}.built")


def _digest(inputs: Iterable[Input]) -> str:
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            digest.update(item.encode())
        elif item.parent == CACHE:
            # Builds are not reproducible (keys), so depend on this very build.
            digest.update(_stamp(item).read_bytes())
        else:
            for file in sorted(item.rglob("*")) if item.is_dir() else [item]:
                if file.is_file() and "__pycache__" not in file.parts:
                    digest.update(str(file.relative_to(item.parent)).encode() + file.read_bytes())
        digest.update(b"\0")
    return digest.hexdigest()[:12]


def _discard_older_builds(name: str) -> None:
    if any(CLUSTERS.glob("*")):
        return  # A cluster may be running on them.
    for folder in CACHE.glob(f"{name}.*"):
        _stamp(folder).unlink(missing_ok=True)
        shutil.rmtree(folder)
