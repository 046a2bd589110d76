"""What keeps the package buildable and its promises true, without the minutes that building it takes."""

import json
import os
import re
import shlex
import subprocess
import sys
import tarfile

import pytest
from installing import copy_checkout, cut_down
from running import CHECKOUT

from lab import HostSpec

TOOLCHAIN = CHECKOUT / "build" / "toolchains" / "x86_64"


def portable(*words):
    script = 'set -euo pipefail; source scripts/common.sh; source scripts/portable.sh; "$@"'
    return subprocess.run(
        ["bash", "-c", script, "bash", *words], cwd=CHECKOUT, capture_output=True, text=True, check=False
    )


def package(clone, status=0, **environment):
    command = [clone / "scripts" / "package"]
    done = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def packed(clone):
    [tarball] = clone.glob("dist/*.tar.gz")
    with tarfile.open(tarball) as archive:
        return {member.name: member.mode for member in archive}


@pytest.fixture(scope="module")
def tiny(toolchains, tmp_path_factory):
    """A clone with tiny modules, in a folder whose name has a space, after scripts/package."""
    clone = cut_down(copy_checkout(tmp_path_factory.mktemp("package") / "a clone"))
    subprocess.run("git init --quiet && git add --all", shell=True, cwd=clone, check=True)
    (clone / "examples" / "my-inventory.yml").touch()
    (clone / "build").mkdir()
    (clone / "build" / "toolchains").symlink_to(toolchains)
    output = package(clone)
    assert output.count("need glibc 2.17") == 2 and "WARNING" not in output
    return clone


def test_the_tarball_has_both_cpus_and_no_leftovers(tiny):
    modes = packed(tiny)
    assert modes["binaries/x86_64/ib_facts"] == modes["binaries/aarch64/ib_facts"] == 0o755
    assert not {name.split("/")[0] for name in modes} & {"bench", "build", "dist", "lab", "molecule", "tests"}
    assert [name for name in modes if re.search(r"^\.|my-inventory|^playbooks/collections", name)] == []


def test_a_source_that_git_does_not_track_is_not_left_out_silently(tiny):
    (tiny / "roles" / "new.yml").touch()
    assert "Add or remove: roles/new.yml" in package(tiny, status=1)


@pytest.mark.full
def test_without_micromamba_and_git_it_packs_for_this_machines_glibc_and_says_so(tmp_path):
    clone = cut_down(copy_checkout(tmp_path))
    output = package(clone, PATH="/usr/bin:/usr/sbin")
    assert "need glibc 2.36" in output and "put micromamba on PATH" in output
    assert {"binaries/x86_64/ib_facts", "binaries/aarch64/ib_facts", "roles/infiniband"} <= set(packed(clone))


@pytest.mark.full
def test_what_uses_the_systems_headers_compiles_against_glibc_2_17(tiny, tmp_path):
    """For x86_64, whose kernel headers are the older ones."""
    commands = json.loads((tiny / "build" / "package" / "x86_64-2.17" / "compile_commands.json").read_text())
    words = shlex.split(next(one["command"] for one in commands if "module_utils.dir" in one["command"]))
    # The tiny clone has the options of two modules only.
    subprocess.run([sys.executable, CHECKOUT / "cmake" / "option_table.py", CHECKOUT, tmp_path], check=True)
    compile_command = [*words[: words.index("-o")], f"-I{tmp_path}"]
    files = [*CHECKOUT.glob("module_utils/**/*"), *CHECKOUT.glob("modules/*")]
    users = [
        path for path in files if path.suffix in (".h", ".cpp") and re.search(r"#include <.*\.h>", path.read_text())
    ]
    sources = sorted({path.with_suffix(".cpp") for path in users} & set(files))
    assert len(sources) > 10
    for folder in sorted({source.parent for source in sources}):
        joined = "".join(f'#include "{source}"\n' for source in sources if source.parent == folder)
        for text in joined.splitlines() if folder.name == "modules" else [joined]:
            subprocess.run([*compile_command, "-fsyntax-only", "-xc++", "-"], input=text, text=True, check=True)


@pytest.mark.parametrize(
    ("cpu", "options", "complaint"),
    [
        ("x86_64", [], ""),
        ("aarch64", [], "is not built for aarch64"),
        ("x86_64", ["-Wl,-rpath,/opt"], "has a library path of its own"),
        ("x86_64", ["-Wl,--no-as-needed", "-lstdc++"], "links libstdc++.so.6, which is not glibc"),
    ],
)
def test_the_package_takes_only_binaries_that_need_nothing_else(toolchains, tmp_path, cpu, options, complaint):
    compiler = [TOOLCHAIN / "bin" / "x86_64-conda-linux-gnu-gcc", f"-specs={TOOLCHAIN}/no-rpath.specs"]
    subprocess.run([*compiler, "-xc", "-", "-o", tmp_path / "program", *options], input=b"int main() {}", check=True)
    done = portable("check_portable", cpu, tmp_path / "program")
    assert done.returncode == bool(complaint) and complaint in done.stderr


def test_the_package_refuses_a_binary_that_needs_a_newer_glibc(toolchains):
    done = portable("check_portable", "x86_64", "build/bin/ib_facts")
    assert done.returncode == 1 and re.search(r"needs GLIBC_2\.3\d, which glibc 2\.17 lacks", done.stderr)


@pytest.mark.full
def test_a_host_without_glibc_gets_a_plain_message(user):
    """The module names a loader that the host lacks, as on one with musl."""
    copy_checkout(user.collection)
    program = user.collection / "binaries" / "x86_64" / "ib_facts"
    program.parent.mkdir(parents=True)
    program.write_bytes((CHECKOUT / "build" / "bin" / "ib_facts").read_bytes().replace(b"/lib64/ld-", b"/lib64/no-", 1))
    user.give(user.folder)
    task = ("ansible", "localhost", "--module-name", "ibkit.infiniband.ib_facts")

    assert user.run(*task, status=2).says("This host has no glibc")

    next(user.folder.glob(".cache/ibkit/bin/*")).chmod(0o600)
    stock = user.run(*task, "-vvv", "--extra-vars", "ansible_shell_executable=/bin/bash", status=2)
    assert stock.says("This host has no glibc") and stock.says("PUT")


def test_a_host_that_is_too_old_gets_a_plain_message(toolchains, ansible, start_cluster):
    """The module meets the real glibc 2.17, which lacks what this machine's compiler asks for."""
    cluster = start_cluster(HostSpec("node01"))
    host = cluster.hosts["node01"]
    host.run("mkdir /opt/old")
    host.write("/opt/old/libc.so.6", (TOOLCHAIN / "x86_64-conda-linux-gnu/sysroot/lib64/libc.so.6").read_bytes(), 0o755)
    task = {"ibkit.infiniband.ib_facts": {}, "environment": {"LD_LIBRARY_PATH": "/opt/old"}}
    message = "This host is too old for this build of ib_facts, which needs glibc 2.3"

    assert ansible.play(cluster, [task], status=2).says(message)

    host.run("chmod -x /var/cache/ibkit/bin/*")
    stock = ansible.play(cluster, [task], "-vvv", status=2)
    assert stock.says(message) and stock.says("PUT")
