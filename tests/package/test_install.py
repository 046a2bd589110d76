"""The tarball that scripts/package writes, and the whole way from each kind of install to a verified cluster."""

import json
import os
import re
import subprocess
import tarfile

import pytest
import yaml
from installing import COMPILERS
from running import CHECKOUT, largest_size_of

from lab import HostSpec

pytestmark = pytest.mark.full

CPUS = ("x86_64", "aarch64")
MODULES = sorted(path.stem for path in (CHECKOUT / "modules").glob("*.cpp"))
# The ELF header of an aarch64 program, and which of its bits count.
AARCH64 = (
    r"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00:"
    r"\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff"
)


def sysroot(cpu):
    return CHECKOUT / "build" / "toolchains" / cpu / f"{cpu}-conda-linux-gnu" / "sysroot"


@pytest.fixture(scope="module")
def collections(tarball, tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    with tarfile.open(tarball) as archive:
        archive.extractall(folder / "ansible_collections" / "ibkit" / "infiniband")
    return folder


def binary(collections, cpu, module):
    return collections / "ansible_collections" / "ibkit" / "infiniband" / "binaries" / cpu / module


def run_on_oldest_glibc(collections, cpu, module, **options):
    libraries = sysroot(cpu) / "lib64"
    loader = [libraries / "ld-2.17.so", "--inhibit-cache", "--library-path", libraries]
    command = [*(["/usr/bin/qemu-aarch64"] if cpu == "aarch64" else []), *loader, binary(collections, cpu, module), "-"]
    environment = {"GCONV_PATH": str(sysroot(cpu) / "usr" / "lib64" / "gconv")}
    done = subprocess.run(
        command, env=environment, input=json.dumps(options), capture_output=True, text=True, timeout=600, check=False
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def test_the_tarball_has_every_binary_and_no_leftovers(tarball):
    with tarfile.open(tarball) as archive:
        members = {member.name: member for member in archive}
    for path in (f"binaries/{cpu}/{module}" for cpu in CPUS for module in MODULES):
        assert members[path].mode == 0o755 and members[path].size < largest_size_of(path.rpartition("/")[2]), path
    assert not {name.split("/")[0] for name in members} & {"bench", "build", "dist", "lab", "molecule", "tests"}
    assert [name for name in members if re.search(r"^\.|__pycache__|\.o$|^playbooks/collections", name)] == []


@pytest.mark.parametrize("cpu", CPUS)
def test_every_binary_starts_on_glibc_2_17(collections, cpu):
    for module in MODULES:
        assert "no_such_option" in run_on_oldest_glibc(collections, cpu, module, no_such_option=1)["msg"]


@pytest.mark.parametrize("cpu", CPUS)
def test_on_glibc_2_17_the_answers_are_those_of_the_tested_build(collections, cpu, tmp_path):
    """The list is as a spreadsheet saves it: UTF-16, with names beyond ASCII."""
    rows = "".join(f"Blätter,{port},nœud{port},1\r\n" for port in range(1, 5))
    (tmp_path / "found.csv").write_text(f"node,port,peer,peer_port\r\n{rows}", encoding="utf-16")
    (tmp_path / "plan.csv").write_text(f"node,port,peer,peer_port\r\n{rows}Blätter,5,nœud5,1\r\n", encoding="utf-8")
    options = {"source": str(tmp_path / "found.csv"), "expected": str(tmp_path / "plan.csv"), "fail_on": "never"}
    usual = subprocess.check_output([CHECKOUT / "build" / "bin" / "ib_fabric", "-"], input=json.dumps(options).encode())

    result = run_on_oldest_glibc(collections, cpu, "ib_fabric", **options)

    assert result == json.loads(usual)
    assert "nœud5" in result["findings"][0]["message"]


def test_the_aarch64_binaries_load_with_pages_of_64_kb(collections):
    """RHEL 8 and NVIDIA's Grace have them, and qemu-user does not."""
    for module in MODULES:
        headers = subprocess.check_output(["readelf", "-lW", binary(collections, "aarch64", module)], text=True)
        assert set(re.findall(r"^ +LOAD .* (\w+)$", headers, re.M)) == {"0x10000"}


def pretend_host(folder, cpu):
    """A shell in namespaces of its own, with a cache of its own. The aarch64 one runs such programs with qemu-user."""
    (folder / "cache").mkdir(parents=True)
    (folder / "bin").mkdir()
    (folder / "bin" / "uname").write_text(f"#!/bin/sh\necho {cpu}\n")
    emulation = f"""
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        printf %s ':aarch64:M::{AARCH64}:/usr/bin/qemu-aarch64:' >/proc/sys/fs/binfmt_misc/register
        export QEMU_LD_PREFIX={sysroot(cpu)}"""
    (folder / "sh").write_text(f"""#!/usr/bin/env -S unshare --user --map-root-user --mount sh -e
        mount --bind {folder}/cache /var/cache
        {emulation if cpu == "aarch64" else ""}
        PATH={folder}/bin:$PATH exec /bin/sh "$@"
    """)
    (folder / "bin" / "uname").chmod(0o755)
    (folder / "sh").chmod(0o755)
    return {"ansible_connection": "local", "ansible_shell_executable": str(folder / "sh")}


def test_one_play_serves_both_cpus(each_ansible, collections, tmp_path):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 7):
        pytest.skip("before Linux 6.7, a namespace cannot have its own binfmt_misc")
    each_ansible.collections = collections
    hosts = {cpu: pretend_host(tmp_path / cpu, cpu) for cpu in CPUS}
    (tmp_path / "inventory.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    read = {"ibkit.infiniband.ib_facts": {}, "register": "facts"}
    looped = {**read, "delegate_to": "{{ item }}", "loop": list(CPUS), "run_once": True}
    tasks = [read, {"ansible.builtin.assert": {"that": "facts.ansible_facts.infiniband.devices is defined"}}, looped]
    (tmp_path / "play.yml").write_text(yaml.dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))

    each_ansible.run("ansible-playbook", "-i", "inventory.json", "play.yml")
    for cpu in CPUS:
        [cached] = (tmp_path / cpu).glob("cache/ibkit/bin/*")
        assert cached.read_bytes() == binary(collections, cpu, "ib_facts").read_bytes()
        cached.chmod(0o600)

    # With caches that cannot be used, the modules go Ansible's stock way.
    assert each_ansible.run("ansible-playbook", "-i", "inventory.json", "play.yml", "-vvv").says("PUT")


def test_a_checkout_without_a_compiler_runs_on_the_tarballs_binaries(user, tarball):
    """As an AWX project does."""
    user.hidden = COMPILERS
    user.install_tarball(tarball)
    play = user.clone() / "playbooks" / "facts.yml"
    play.write_text("- {hosts: localhost, gather_facts: false, tasks: [ibkit.infiniband.ib_facts: {}]}\n")
    assert user.run("ansible-playbook", play).recap("failed") == {"localhost": 0}


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_an_ordinary_user_installs_it_and_brings_up_a_cluster(user, start_cluster, source, request):
    if source == "tarball":
        user.hidden = COMPILERS
        user.install_tarball(request.getfixturevalue("tarball"))
    else:
        user.install_from_git(user.clone())
    cluster = start_cluster(HostSpec("node01"), HostSpec("node02", image="rhel"), fabric=True)
    user.join(cluster)
    example = yaml.safe_load((user.collection / "examples" / "inventory.yml").read_text())["all"]
    lab = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())
    (user.folder / "plan.csv").write_text(cluster.fabric.cable_list())
    variables = {
        **example["vars"],
        **lab,
        "infiniband_expected_topology": "plan.csv",
        "infiniband_report_dir": "report",
    }
    hosts = {name: example["children"]["infiniband"]["hosts"][name] for name in cluster.hosts}
    inventory = {
        "infiniband": {"hosts": hosts, "vars": variables},
        "ib_subnet_managers": {"hosts": {"node01": None}},
    }
    (user.folder / "inventory.json").write_text(json.dumps(inventory))

    run = user.run("ansible-playbook", "-i", "inventory.json", "ibkit.infiniband.bringup")

    assert run.output.count("Building the modules") == (source == "git")
    report = json.loads((user.folder / "report" / "report.json").read_text())
    assert (report["verdict"], report["findings"], len(report["pairs"]) > 0) == ("pass", [], True)
    assert cluster.hosts["node02"].addresses("ib0") == ["10.0.128.3/17"]
    assert cluster.hosts["node02"].hardware()["cards"]["0000:41:00.0"]["running_version"] == "20.31.1014"
