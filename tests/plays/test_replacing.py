"""The files that the plugins replace keep their permissions, as the modules' do."""

import os
import shutil
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from plugins.plugin_utils.replacing import replacing
from plugins.plugin_utils.transfers import download, upload

ACCESS, NO_ID = "system.posix_acl_access", 2**32 - 1
# The owner and user 12345 may write, and the owning group may do nothing.
ENTRIES = [(1, 6, NO_ID), (2, 6, 12345), (4, 0, NO_ID), (16, 6, NO_ID), (32, 0, NO_ID)]
ACL = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in ENTRIES)


def local_action(folder):
    def execute(command):
        done = subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=False)
        return {"rc": done.returncode, "stdout": done.stdout, "stderr": done.stderr}

    shell = SimpleNamespace(tmpdir=str(folder), join_path=os.path.join)
    return SimpleNamespace(
        _connection=SimpleNamespace(fetch_file=shutil.copyfile, _shell=shell),
        _transfer_file=shutil.copyfile,
        _low_level_execute_command=execute,
        _remove_tmp_path=lambda _: None,
    )


def fetch(_, source, folder):
    assert download(local_action(source.parent), [str(source)], str(folder), []) == {"warnings": []}


def send(_, source, folder):
    upload(local_action(source.parent), {"file": str(source)}, str(folder))


def pack(ansible, _, folder):
    options = f'{{"hosts": [], "folder": "{folder}"}}'
    ansible.run("ansible", "localhost", "-m", "ibkit.infiniband.bug_report_pack", "-a", options)


def permissions(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode, {name: os.getxattr(path, name) for name in os.listxattr(path)}


@pytest.mark.parametrize("replace", [fetch, send, pack])
@pytest.mark.parametrize("has_acl", [True, False], ids=["own ACL", "folder's ACL"])
def test_a_replaced_file_keeps_its_permissions(ansible, tmp_path, replace, has_acl):
    source, folder = tmp_path / "bug-report.tar.gz", tmp_path / "reports"
    source.write_text("new")
    folder.mkdir()
    path = folder / source.name
    path.write_text("old")
    os.chown(path, 1234, 567)
    path.chmod(0o640)
    os.setxattr(path, "user.ticket", b"42")
    if has_acl:
        os.setxattr(path, ACCESS, ACL)
    else:
        os.setxattr(folder, "system.posix_acl_default", ACL)
    before = permissions(path)

    replace(ansible, source, folder)

    assert path.read_bytes() != b"old" and permissions(path) == before and list(folder.iterdir()) == [path]


def test_another_user_who_replaces_a_file_keeps_its_acl_but_not_for_their_own_group(tmp_path, monkeypatch):
    path = tmp_path / "report.html"
    path.write_text("old")
    os.chown(path, 1234, 567)
    for_group = [(tag, 6 if tag == 4 else rights, who) for tag, rights, who in ENTRIES]
    os.setxattr(path, ACCESS, ACL[:4] + b"".join(struct.pack("<HHI", *entry) for entry in for_group))
    tmp_path.chmod(0o777)
    monkeypatch.chdir(tmp_path)
    os.seteuid(12345)
    try:
        with replacing(Path(path.name)) as draft:
            draft.write_text("new")
    finally:
        os.seteuid(0)
    assert path.read_text() == "new" and os.getxattr(path, ACCESS) == ACL


def test_a_private_upload_is_its_owners_alone_whatever_an_earlier_copy_allowed(tmp_path):
    source, folder = tmp_path / "plan.xlsx", tmp_path / "uploads"
    source.write_text("new")
    send(None, source, folder)
    copy = folder / source.name
    assert copy.stat().st_mode & 0o777 == 0o644
    os.setxattr(copy, ACCESS, ACL)

    upload(local_action(tmp_path), {"plan": str(source)}, str(folder), private=["plan"])

    assert (folder.stat().st_mode & 0o777, copy.stat().st_mode & 0o777) == (0o700, 0o600)
    assert copy.read_text() == "new" and ACCESS not in os.listxattr(copy)
