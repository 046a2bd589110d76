"""ib_ofed's bundle and ib_bundle, against real curl, libarchive, apt and dnf, and stand-ins of NVIDIA's installers."""

import hashlib
import io
import json
import subprocess
import tarfile
import time

import pytest
from running import call, install, refuse, succeed
from software import KERNEL, NEWER_KERNEL, by_hand, packages, runs_nvidias_driver, snapshot

from lab import BASE_URL, CardSpec, HostSpec
from lab.repositories import bundles

CARD = CardSpec().pci_address
MIRROR = f"{BASE_URL}/downloads"
OLD, NEW = "5.6-1.0.3.3", "24.10-1.1.4.0"
DEPENDENCIES = ["python3-devel", "createrepo", "kernel-rpm-macros", "kernel-modules-extra"]
MFT = {"name": "mft", "version": "4.20.0-34", "mirror": MIRROR}
HPCX = {"name": "hpcx", "version": "2.11.0", "mirror": MIRROR}
SYSTEM = ("/etc", "/boot", "/opt", "/usr/bin", "/var/lib")


def ofed(version=OLD, **bundle):
    return {"bundle": {"version": version, "mirror": MIRROR, **bundle}, "allow_reload": True}


def row(result):
    (only,) = result["versions"]
    return only["current"], only["target"], only["status"]


def converge(host, module, **options):
    """Check mode writes nothing and predicts the run, and a second run neither changes nor fetches anything."""
    install(host, module)
    host.clear_logs()
    before = snapshot(host, *SYSTEM)
    predicted = succeed(host, module, **options, check=True)
    assert snapshot(host, *SYSTEM) == before and row(predicted)[2] == "planned"

    result = succeed(host, module, **options)
    assert set(predicted["changes"]) <= set(result["changes"]) and row(result)[2] == "updated"
    if module == "ib_ofed":
        assert all(run["disrupts"] and run["runs_installer"] for run in (predicted, result))
    assert len([path for path in host.requests() if "/downloads/" in path or "/files/" in path]) <= 1

    host.run("rm -rf /var/cache/ibkit/downloads")
    host.clear_logs()
    again = succeed(host, module, **options)
    assert not again["changed"] and row(again)[2] == "current" and host.requests() == []
    assert not again.get("disrupts") and not again.get("runs_installer")
    return result


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.mark.full
def test_rhel_gets_the_release_built_for_its_kernel_and_keeps_kernel_and_firmware(start_host):
    host = start_host(image="rhel")
    options = ofed(dependencies=DEPENDENCIES)
    succeed(host, "ib_ofed", **options)

    assert host.calls("mlnxofedinstall") == [
        "mlnxofedinstall --without-fw-update --force --add-kernel-support --skip-repo"
    ]
    assert host.run("ofed_info -s").stdout.strip() == f"MLNX_OFED_LINUX-{OLD}:" and runs_nvidias_driver(host)
    assert f"kernel-modules-extra {KERNEL['rhel'].removesuffix('.x86_64')}" in packages(host)
    assert not [name for name in packages(host) if NEWER_KERNEL["rhel"].removesuffix(".x86_64") in name]
    assert host.hardware()["cards"][CARD]["burns"] == 0
    host.clear_logs()
    again = succeed(host, "ib_ofed", **options)
    assert not again["changed"] and row(again) == (OLD, OLD, "current") and host.requests() == []


def test_a_bare_debian_host_gets_all_from_versions_alone(start_host):
    host = start_host()
    assert row(converge(host, "ib_ofed", **ofed())) == (OLD, OLD, "updated")
    assert runs_nvidias_driver(host) and not host.exists(f"/boot/vmlinuz-{NEWER_KERNEL['debian']}")
    assert host.hardware()["cards"][CARD]["burns"] == 0

    converge(host, "ib_bundle", **MFT)
    assert "mft 4.20.0-34" in host.run("mst version").stdout

    converge(host, "ib_bundle", **HPCX)
    loaded = host.run(". /opt/hpcx/hpcx-init.sh && hpcx_load && cat $HPCX_DIR/VERSION", user="operator1")
    assert loaded.stdout == "HPC-X v2.11\n"

    result = converge(host, "ib_bundle", name="ufm_telemetry", url=f"{MIRROR}/{bundles.TELEMETRY}")
    assert result["home"] == "/opt/ufm-telemetry-1.10.5-5968674"
    assert host.run("/opt/ufm-telemetry/bin/run_bringup.sh").stdout == "CollectX\n"
    assert host.run("find /opt /var/cache/ibkit/unpacked -name '.ibkit-*' -o -name content").stdout == ""


@pytest.mark.full
def test_rhel_from_an_iso_with_prebuilt_modules_and_then_another_kernel(start_cluster, tmp_path):
    cluster = start_cluster(HostSpec("node01", image="rhel"))
    host = cluster.hosts["node01"]
    (tarball,) = bundles.installers("rhel").rglob(f"*{NEW}*.tgz")
    subprocess.run(["tar", "-xf", tarball, "-C", tmp_path, "--strip-components=1"], check=True)
    subprocess.run(["genisoimage", "-quiet", "-R", "-J", "-o", cluster.files / "driver.iso", tmp_path], check=True)
    options = {"bundle": {"url": f"{BASE_URL}/files/driver.iso", "dependencies": DEPENDENCIES}, "allow_reload": True}

    assert row(succeed(host, "ib_ofed", **options)) == (NEW, NEW, "updated")
    assert host.calls("mlnxofedinstall") == ["mlnxofedinstall --without-fw-update --force"]
    assert not succeed(host, "ib_ofed", **options)["changed"]

    by_hand(host, f"kernel-{NEWER_KERNEL['rhel']}")
    host.reboot()
    succeed(host, "ib_ofed", **options)
    assert "--add-kernel-support" in host.calls("mlnxofedinstall")[-1] and runs_nvidias_driver(host)


@pytest.mark.full
def test_rhel_is_told_what_it_lacks_and_mft_brings_its_own_needs(start_host):
    host = start_host(image="rhel")
    message = call(host, "ib_ofed", **ofed())["msg"]
    assert "python3-devel" in message and "Add the packages that it names" in message
    converge(host, "ib_bundle", **MFT)
    assert row(succeed(host, "ib_bundle", **{**MFT, "version": "4.30.1-113"}))[0] == "4.30.1-113"


@pytest.mark.full
@pytest.mark.parametrize(
    ("without", "flag"), [("user_space", "--kernel-only"), ("kernel_modules", "--user-space-only")]
)
def test_one_half_is_installed_alone_and_the_other_when_it_is_wanted(start_host, without, flag):
    host = start_host()
    options = {**ofed(), "tools": []}
    half = {**options, without: False}

    assert not succeed(host, "ib_ofed", **half)["reboot_required"]
    assert flag in host.calls("mlnxofedinstall")[0].split()
    assert runs_nvidias_driver(host) == (flag == "--kernel-only") != host.exists("/usr/bin/mstflint")
    assert not succeed(host, "ib_ofed", **half)["changed"]

    assert not succeed(host, "ib_ofed", **options)["reboot_required"]
    assert runs_nvidias_driver(host) and host.exists("/usr/bin/mstflint")

    later = {**options, **ofed(installer_options=["--with-nfsrdma"])}
    again = succeed(host, "ib_ofed", **later)
    assert not again["changed"] and "installed without --with-nfsrdma" in again["warnings"][0]
    host.write("/var/lib/ibkit/bundles/mlnx_ofed", "")
    assert row(succeed(host, "ib_ofed", **later, check=True))[2] == "planned"


@pytest.mark.full
def test_secure_boot_refuses_a_rebuild(start_host):
    assert "Secure Boot is on" in refuse(start_host(image="rhel", secure_boot=True), "ib_ofed", **ofed())


@pytest.mark.parametrize(
    ("module", "options", "banner"),
    [("ib_bundle", MFT, "mst version"), pytest.param("ib_ofed", ofed(), "ofed_info -s", marks=pytest.mark.full)],
)
def test_an_install_that_failed_at_its_end_is_made_again(start_host, module, options, banner):
    host = start_host()
    (host.state / "installer-fails").touch()
    assert "starts over" in call(host, module, **options)["msg"]
    assert host.run(banner).returncode == 0
    assert "unfinished install" in str(succeed(host, module, **options, check=True, diff=True)["diff"])

    (host.state / "installer-fails").unlink()
    assert row(succeed(host, module, **options))[2] == "updated"
    assert not succeed(host, module, **options)["changed"]


@pytest.mark.full
@pytest.mark.parametrize("cut", ["connection", "power"])
def test_an_install_outlives_the_module_and_is_repeated_after_a_power_cut(start_host, cut):
    host = start_host()
    (host.state / "installer-waits").touch()
    host.write("/root/options", json.dumps(MFT))
    pid = host.run(f"{install(host, 'ib_bundle')} /root/options >/dev/null 2>&1 </dev/null & echo $!").stdout
    wait_for(lambda: host.exists("/usr/bin/mst"))
    host.run(f"kill -KILL {pid}")
    if cut == "power":
        host.reboot(power_cycle=True)
    (host.state / "installer-waits").unlink()

    assert succeed(host, "ib_bundle", **MFT)["changed"] == (cut == "power")
    assert len(host.calls("install.sh")) == (2 if cut == "power" else 1)


def tarball(*members):
    """Of (name, text) for a file and (name, None, target) for a link."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as tar:
        for name, text, *target in (("hpcx-v2.11/hpcx-init.sh", ""), *members):
            member = tarfile.TarInfo(name)
            member.size = len(text or "")
            if target:
                member.type, member.linkname = tarfile.SYMTYPE, target[0]
            tar.addfile(member, io.BytesIO((text or "").encode()))
    return data.getvalue()


@pytest.fixture(scope="module")
def shared(start_shared_cluster):
    cluster = start_shared_cluster(HostSpec("node01"))
    by_hand(cluster.hosts["node01"], "libarchive13")
    for module in ("ib_bundle", "ib_ofed"):
        install(cluster.hosts["node01"], module)
    return cluster


def refused(host, module="ib_bundle", **options):
    before = snapshot(host, *SYSTEM)
    message = refuse(host, module, **options)
    assert snapshot(host, *SYSTEM) == before and host.run("ls -A /opt").stdout == ""
    return message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "404"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "a web page"),
        (b"", "neither a tarball nor an ISO"),
        (tarball(("hpcx-v2.11/big", "".join(map(str, range(99999)))))[:-9000], "cut short"),
        (tarball(("hpcx-v2.11/../../../../etc/planted", "x")), "leaves its folder"),
        (tarball(("hpcx-v2.11/etc", None, "/etc"), ("hpcx-v2.11/etc/planted", "x")), "goes through its link"),
    ],
    ids=["missing", "page", "empty", "truncated", "climbs", "link"],
)
def test_a_bad_download_is_refused_and_not_cached(shared, request, content, cause):
    host, file = shared.hosts["node01"], shared.files / f"{request.node.callspec.id}.tbz"
    if content is not None:
        file.write_bytes(content)
    options = {"name": "hpcx", "url": f"{BASE_URL}/files/{file.name}"}
    message = refused(host, **options)
    assert cause in message and file.name in message and message.startswith("node01: ")

    file.write_bytes(tarball())
    assert row(succeed(host, "ib_bundle", **options, check=True)) == (None, "2.11", "planned")


def test_an_archive_that_unpacks_to_100_gb_is_refused(shared):
    host = shared.hosts["node01"]
    host.run("cd /root && truncate -s 100G huge && tar --sparse -czf huge.tgz huge && rm huge")
    assert "absurd for its size" in refused(host, name="hpcx", url="/root/huge.tgz")


@pytest.mark.parametrize(("folder", "cause"), [("/var/cache/ibkit", "probably full"), ("/opt", "too full")])
def test_a_full_disk_is_named(shared, folder, cause):
    host = shared.hosts["node01"]
    (shared.files / "large.tgz").write_bytes(tarball(("hpcx-v2.11/big", "".join(map(str, range(99999))))))
    host.run(f"mkdir -p {folder} && mount -t tmpfs -o size=64k,mode=755 tmpfs {folder}")
    try:
        message = refused(host, name="hpcx", url=f"{BASE_URL}/files/large.tgz")
    finally:
        host.run(["umount", folder])
    assert cause in message and folder in message


def test_the_wrong_thing_is_refused(shared):
    host = shared.hosts["node01"]
    telemetry = f"{MIRROR}/{bundles.TELEMETRY}"
    assert "some other archive" in refused(host, name="mft", url=telemetry)
    assert "instead of sha256:000" in refused(host, name="ufm_telemetry", url=telemetry, checksum="0" * 64)
    assert "Every user may write to /tmp" in refused(host, **HPCX, folder="/tmp")
    assert "no public address" in refused(host, name="ufm_telemetry", version="1.10.5")
    assert "never writes" in refused(host, "ib_ofed", **ofed(installer_options=["--force-fw-update"]))
    assert "stack is doca" in refused(host, "ib_ofed", **ofed(), stack="doca")

    files = {"mlnxofedinstall": "", ".mlnx": OLD, "distro": "rhel8.2"}
    bundles.pack(shared.files / "rhel.tgz", "driver", files)
    assert "is for rhel8.2, but this host is debian" in refused(
        host, "ib_ofed", **ofed(url=f"{BASE_URL}/files/rhel.tgz")
    )
    assert f"holds the version {OLD}" in refused(host, "ib_ofed", **ofed(NEW, url=f"{BASE_URL}/files/rhel.tgz"))


def test_hpcx_changes_its_version_by_the_link_and_is_mended(shared):
    host = shared.hosts["node01"]
    (archive,) = bundles.trees().rglob("hpcx-v2.11-*ubuntu*")
    old = {**HPCX, "folder": "/srv/apps/", "checksum": hashlib.sha256(archive.read_bytes()).hexdigest()}
    first = succeed(host, "ib_bundle", **old)["home"]
    succeed(host, "ib_bundle", **{**HPCX, "folder": "/srv/apps", "version": "v2.21.2"})
    assert host.read("/srv/apps/hpcx/VERSION") == "HPC-X v2.21.2\n" and host.exists(f"{first}/VERSION")

    for damage in ("true", "rm /srv/apps/hpcx", f"rm -r {first}"):
        host.run(damage)
        assert succeed(host, "ib_bundle", **old)["changed"]
        assert host.read("/srv/apps/hpcx/VERSION") == "HPC-X v2.11\n"
