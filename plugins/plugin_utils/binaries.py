"""Finds a module's binaries on the controller, and writes the shell commands that keep one on a host."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.vars.clean import remove_internal_keys

from .first_use import provide_binaries

COLLECTION = Path(__file__).resolve().parents[2]
MARK = "IBKIT:"
ELF_MACHINES = {0x3E: "x86_64", 0xB7: "aarch64", 0x15: "ppc64le"}
PACKAGED_CPUS = ("x86_64", "aarch64")

# Only the user who runs the binary can write here.
_FOLDER = 'if [ "$(id -u)" = 0 ]; then d=/var/cache/ibkit/bin; else d="$HOME/.cache/ibkit/bin"; fi'
_OWN_FOLDER = '[ -O "$d" ] && [ ! -h "$d" ]'
# Ansible takes a command that leaves input unread for a lost connection.
_READ_THE_REST = "cat >/dev/null"


@dataclass(frozen=True)
class Binary:
    path: Path
    cpu: str
    digest: str

    @property
    def content(self) -> bytes:
        return self.path.read_bytes()


def run_folder() -> Path:
    """Each task runs in a process of its own. They share this folder, which ends with the run."""
    return Path(constants.DEFAULT_LOCAL_TMP) / "ibkit"


def find_binaries(module: str) -> dict[str, Binary]:
    """By CPU, as `uname -m` names it; never empty. A checkout's own build wins over packaged ones."""
    candidates = [*sorted(COLLECTION.glob(f"binaries/*/{module}")), COLLECTION / "build" / "bin" / module]
    paths = [path for path in candidates if path.is_file()]
    if not paths and not (COLLECTION / "build").exists():
        paths = sorted(provide_binaries(COLLECTION, run_folder()).glob(f"*/{module}"))
    if not paths:
        raise AnsibleActionFail(f"The module {module} is not built. Run {COLLECTION / 'scripts' / 'build'}.")
    return {binary.cpu: binary for binary in map(_identify, paths)}


def _identify(path: Path) -> Binary:
    """Reads a binary once a run. The note of it is a symbolic link, since that appears whole or not at all."""
    status = path.stat()
    note = run_folder() / f"{path.parent.name}-{path.name}-{status.st_size}-{status.st_mtime_ns}"
    with suppress(OSError):
        return Binary(path, *os.readlink(note).rsplit(" ", 1))
    content = path.read_bytes()
    cpu = ELF_MACHINES.get(int.from_bytes(content[18:20], "little"), path.parent.name)
    digest = hashlib.sha256(content).hexdigest()
    with suppress(OSError):
        note.parent.mkdir(exist_ok=True)
        note.symlink_to(f"{cpu} {digest}")
    return Binary(path, cpu, digest)


def for_cpu(module: str, binaries: dict[str, Binary], cpu: str) -> Binary:
    if cpu in binaries:
        return binaries[cpu]
    if cpu in PACKAGED_CPUS:
        advice = "Install the collection's tarball, which has binaries for it."
    else:
        advice = (
            f"Run a checkout's scripts/build on that CPU, and copy its build/bin to {COLLECTION / 'binaries' / cpu}."
        )
    raise AnsibleActionFail(f"This host's CPU is {cpu}, but {module} is built for {', '.join(binaries)} only. {advice}")


def why_it_cannot_start(module: str, errors: str) -> str | None:
    """Puts the error of a host's loader into plain words."""
    # The shell says this of a program that is there, if the loader that it names is not.
    if re.search(rf"/\w*{module}[-_]\w+: (.*not found|No such file or directory)\s*$", errors, re.MULTILINE):
        return f"This host has no glibc for its CPU, and {module} needs it. Use a host of the Debian or RHEL family."
    lacking = re.findall(r"version `GLIBC_(\d+)\.(\d+)[.\d]*' not found", errors)
    if not lacking:
        return None
    needed = max((int(major), int(minor)) for major, minor in lacking)
    if needed <= (2, 17):
        return f"This host is too old for {module}, which needs glibc 2.17 or later. Upgrade its operating system."
    return (
        f"This host is too old for this build of {module}, which needs glibc {needed[0]}.{needed[1]} or later. "
        "Install a tarball of the collection that was built for 2.17, as the released ones are."
    )


def run_command(module: str, binaries: dict[str, Binary], environment: str) -> str:
    """Runs the cached binary on the arguments on standard input.

    The last line printed is the mark and then `ran STATUS`, or `missing CPU` if there is no sound copy.
    """
    cases = " ".join(f"{shlex.quote(cpu)}) h={binary.digest};;" for cpu, binary in binaries.items())
    return (
        f'{_FOLDER}; c=$(uname -m); case $c in {cases} *) h=;; esac; f="$d"/{shlex.quote(module)}-$h; '
        f'if {_OWN_FOLDER} && [ -O "$f" ] && [ "$(sha256sum <"$f")" = "$h  -" ]; '
        f'then {environment} "$f" -; printf "\\n{MARK} ran %s\\n" $?; else echo "{MARK} missing $c"; fi; '
        f"{_READ_THE_REST}"
    )


def store_command(module: str, binary: Binary) -> str:
    """Stores the binary that is on standard input. Other builds stay for a month: another controller may use them."""
    name = shlex.quote(module)
    return (
        f'{_FOLDER}; umask 022 && mkdir -p "$d" && {_OWN_FOLDER} && chmod 700 "$d" && t=$(mktemp "$d"/{name}-XXXXXX) '
        f'&& cat >"$t" && chmod 700 "$t" && mv -f "$t" "$d"/{name}-{binary.digest} '
        f'&& find "$d" -name {name}"-*" -mtime +30 -delete; {_READ_THE_REST}'
    )


def parse_result(module: str, output: str, status: str, errors: str) -> dict[str, Any]:
    # A login script may have printed something first.
    last_line = output.strip().rpartition("\n")[2]
    try:
        result = dict(json.loads(last_line[last_line.index("{") :]))
    except ValueError:
        killed = f"{module} ended with status {status} and no result. It may have been killed; run the task again."
        message = why_it_cannot_start(module, errors) or killed
        return {"failed": True, "msg": message, "module_stderr": errors}
    remove_internal_keys(result)  # with add_host, one host could set how the controller reaches the others
    return result
