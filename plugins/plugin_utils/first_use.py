"""Gets binaries for a copy of the collection that came without any, as one from git does."""

from __future__ import annotations

import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display

SOURCES = (
    "CMakeLists.txt",
    "cmake/*",
    "module_utils/**/*",
    "modules/*",
    "playbooks/bringup.yml",
    "plugins/doc_fragments/*.py",
    "plugins/modules/*.yml",
)
# Each with its package on Debian and on RHEL.
PROGRAMS = (("cmake", "cmake", "cmake"), ("ninja", "ninja-build", "ninja-build"), ("g++", "g++", "gcc-c++"))
OR_THE_TARBALL = "Or install the collection's tarball, which needs no build."


class BuildError(Exception):
    pass


def provide_binaries(collection: Path, run_folder: Path) -> Path:
    """A folder that holds CPU/MODULE. One worker of a run finds or builds it, and the others take its outcome."""
    found, failure = run_folder / "binaries", run_folder / "build-failure"
    if not found.exists():
        with _locked(run_folder / "lock"):
            if failure.exists():
                raise AnsibleActionFail(failure.read_text(encoding="utf-8"))
            try:
                if not found.exists():
                    found.symlink_to(_find_or_build(collection))
            except (BuildError, OSError) as error:
                message = f"{collection} has no binaries, and they cannot be built: {error}. {OR_THE_TARBALL}"
                failure.write_text(message, encoding="utf-8")
                raise AnsibleActionFail(message) from None
    return found


@contextmanager
def _locked(path: Path) -> Iterator[IO[str]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def _sources_digest(collection: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in SOURCES for path in collection.glob(pattern) if path.is_file()):
        digest.update(bytes(path.relative_to(collection)) + b"\0" + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _find_or_build(collection: Path) -> Path:
    sources = _sources_digest(collection)
    # A checkout that is an AWX project hides the copy that was installed from the tarball.
    copies = [Path(path, "ansible_collections/ibkit/infiniband") for path in AnsibleCollectionConfig.collection_paths]
    packaged = [copy for copy in copies if os.path.isdir(copy / "binaries")]
    for copy in packaged:
        if _sources_digest(copy) == sources:
            return copy.resolve() / "binaries"

    # The collection's own folder may be read-only, and several machines may share a home folder.
    builds = Path(constants.ANSIBLE_HOME).expanduser().resolve() / "ibkit"
    folder = builds / "-".join([sources[:16], platform.machine(), *platform.libc_ver()])
    with _locked(folder / "lock") as lock:
        try:
            if not (folder / "binaries").exists():
                _build(collection, folder, lock)
        except BuildError as error:
            unused = "".join(f". The binaries in {copy} are of another version" for copy in packaged)
            raise BuildError(f"{error}{unused}") from None
    return folder / "binaries"


def _build(collection: Path, folder: Path, lock: IO[str]) -> None:
    work, log = folder / "work", folder / "build.log"
    shutil.rmtree(work, ignore_errors=True)
    settings = [
        "-DIBKIT_ONE_OFF=ON",
        f"-DIBKIT_PYTHON={sys.executable}",
        f"-DCMAKE_RUNTIME_OUTPUT_DIRECTORY={work / 'binaries' / platform.machine()}",
    ]
    with log.open("wb") as output:

        def cmake(*arguments: str | Path) -> None:
            # The compilers hold the lock too, in case they outlive a run that was killed.
            subprocess.run(
                ["cmake", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[lock.fileno()],
                check=True,
            )

        try:
            cmake("-S", collection, "-B", work, "-G", "Ninja", *settings)
            Display().display(f"Building the modules of ibkit.infiniband, once. This takes some minutes: see {log}")
            cmake("--build", work)
        except (OSError, subprocess.CalledProcessError):
            raise BuildError(_lacking_packages(collection) or _first_error(log)) from None
    (work / "binaries").rename(folder / "binaries")
    shutil.rmtree(work)


def _lacking_packages(collection: Path) -> str:
    listed = (collection / "cmake" / "headers.cmake").read_text(encoding="utf-8")
    headers = re.findall(r"^use_header\((\S+) (\S+) (\S+)\)", listed, re.MULTILINE)
    lacking = [packages for program, *packages in PROGRAMS if not shutil.which(program)]
    lacking += [packages for header, *packages in headers if not os.path.exists(f"/usr/include/{header}")]
    if not lacking:
        return ""
    debian, rhel = (" ".join(sorted(set(names))) for names in zip(*lacking))
    return f"the controller lacks packages. Install {debian} (on RHEL: {rhel} libstdc++-static)"


def _first_error(log: Path) -> str:
    text = log.read_text(encoding="utf-8", errors="replace")
    error = re.search(r"^.*(error:|cannot find).*|^CMake Error.*(\n +.*)*", text, re.MULTILINE)
    return f"{' '.join(error[0].split()) if error else 'the build failed'} (see {log})"
