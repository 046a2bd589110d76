"""Copies files between the controller and a host. Unlike Ansible's copy and fetch, this needs no Python there."""

from __future__ import annotations

import shlex
import tempfile
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from .replacing import replacing


def uploaded_path(label: str, source: Path) -> str:
    # The name stays, since messages about the file quote it.
    return f"/var/cache/ibkit/uploads/{label}/{source.name}"


def upload(
    action: Any, files: dict[str, str], dest: str = "", *, large: bool = False, private: Container[str] = ()
) -> dict[str, Any]:
    """`files` maps labels to paths. The result's `paths` maps the same labels to the copies, in `dest` if given.

    A `large` file is not sent again if its copy has the same size and time. The labels in `private` get a folder
    and a copy that only their owner can read.
    """
    sources = {label: Path(path) for label, path in files.items()}
    for source in sources.values():
        if not source.is_file():
            raise AnsibleError(f"There is no file {source} on the controller. Correct the path.")
    copies = {label: f"{dest}/{path.name}" if dest else uploaded_path(label, path) for label, path in sources.items()}
    try:
        for label, source in sources.items():
            _send(action, source, copies[label], large, label in private)
    finally:
        action._remove_tmp_path(action._connection._shell.tmpdir)
    return {"paths": copies}


def _send(action: Any, source: Path, copy: str, large: bool, is_private: bool) -> None:
    status = source.stat()
    time = f"{status.st_mtime_ns // 10**9}.{status.st_mtime_ns % 10**9:09}"
    if large:
        found = action._low_level_execute_command(shlex.join(["stat", "-c", "%s %.9Y", copy]))["stdout"]
        if found.replace(",", ".").split()[-2:] == [str(status.st_size), time]:
            return
    shell = action._connection._shell
    staged = shell.join_path(shell.tmpdir or action._make_tmp_path(), "upload")
    action._transfer_file(str(source), staged)
    new, old, draft = map(shlex.quote, (staged, copy, f"{copy}.part"))
    if is_private:
        # The folder too, for the earlier copies that have other names.
        write = f"install -d -m 700 {shlex.quote(str(Path(copy).parent))} && install -m 600 {new} {draft}"
    else:
        write = (
            f"if [ -f {old} ]; then cp --attributes-only --preserve=all {old} {draft} "
            f"&& cat {new} >{draft}; else install -D -m 644 {new} {draft}; fi"
        )
    reply = action._low_level_execute_command(
        f"rm -f {draft} && {write} && touch -d @{time} {draft} && mv -f {draft} {old}"
    )
    if reply["rc"] != 0:
        raise AnsibleError(f"Cannot write {copy}: {reply['stderr'] or reply['stdout']}")


def download(action: Any, files: list[str], dest: str, keep: list[str], *, optional: bool = False) -> dict[str, Any]:
    """Puts `files` into the folder `dest`, but never replaces one of `keep`. The originals stay, so a failure warns.

    With `optional`, files that the host lacks or cannot be asked for are passed over.
    """
    inputs = {Path(path).resolve() for path in keep}
    warnings = []
    for source in files:
        if optional and not _exists(action, source):
            continue
        copy = Path(dest) / Path(source).name
        if copy.resolve() in inputs:
            warnings.append(f"{copy} is an input of this run, so it was not replaced by the host's {source}.")
            continue
        try:
            with replacing(copy) as draft:
                action._connection.fetch_file(source, str(draft))
        except (AnsibleError, OSError) as error:
            warnings.append(f"Cannot fetch {source} to {copy}: {error}")
    return {"warnings": warnings}


def relay(
    source: Callable[[], Any], target: Callable[[], Any], files: list[str], dest: str, optional: bool = False
) -> dict[str, Any]:
    """Makes `dest` on one host have what another has of `files`. The callables give the action, turned to each host.

    With `optional`, a file that the source lacks stays in `dest`.
    """
    with tempfile.TemporaryDirectory() as folder:
        for file in map(Path, files):
            copy = Path(folder) / file.name
            if source()._low_level_execute_command(shlex.join(["test", "-e", str(file)]))["rc"] == 0:
                source()._connection.fetch_file(str(file), str(copy))
                upload(target(), {file.name: str(copy)}, dest)
            elif not optional:
                target()._low_level_execute_command(shlex.join(["rm", "-f", f"{dest}/{file.name}"]))
    return {}


def _exists(action: Any, path: str) -> bool:
    try:
        return bool(action._low_level_execute_command(shlex.join(["test", "-r", path]), sudoable=False)["rc"] == 0)
    except AnsibleError:
        return False
