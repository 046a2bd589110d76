"""What a change of driver keeps: storage, other packages, and a stack of one release. Against real apt and dnf."""

import pytest
from running import call, succeed
from software import (
    assert_stack_is,
    by_hand,
    loaded,
    names,
    ofed,
    packages,
    refused,
    runs_nvidias_driver,
    use_repository,
)

from lab import BASE_URL
from lab.repositories.distribution import DEPENDENT, DISPLACED, TIED
from lab.repositories.vendor import DOCA, LATEST_OFED, OLDER_OFED

MIRROR, DOWNLOADS = f"{BASE_URL}/repo", f"{BASE_URL}/downloads"
BUNDLE = {"version": LATEST_OFED.version, "mirror": DOWNLOADS}
NFS = "10.0.128.1:/home /home nfs4 noauto,vers=4.2,proto=rdma,port=20049 0 0\n"
LUSTRE = "10.0.128.1@o2ib:/scratch /scratch lustre noauto,_netdev 0 0\n"

rhel_in_full = pytest.mark.parametrize("image", ["debian", pytest.param("rhel", marks=pytest.mark.full)])


def use_storage(host):
    """NFS over RDMA and NVMe-oF from the next boot on, with an NVMe driver that the initramfs loads."""
    host.write("/etc/fstab", NFS)
    host.write("/etc/nvme/discovery.conf", "--transport=rdma --traddr=10.0.128.1 --trsvcid=4420\n")
    host.write("/etc/modules-load.d/disk.conf", "nvme_core\n")
    host.run(["modprobe", "nvme_core"])


def storage_works(host):
    return host.run(["modprobe", "-a", "rpcrdma", "nvme_rdma"], check=False).returncode == 0


def tarball_for(host):
    """With what reads the archive and what it needs, so that a refusal can change nothing."""
    if host.exists("/etc/redhat-release"):
        return {"bundle": {**BUNDLE, "dependencies": ["kernel-modules-extra"]}}
    by_hand(host, "libarchive13")
    return {"bundle": BUNDLE}


@pytest.mark.parametrize(
    ("image", "stack"),
    [
        ("debian", "mlnx_ofed"),
        pytest.param("rhel", "mlnx_ofed", marks=pytest.mark.full),
        pytest.param("rhel", "doca", marks=pytest.mark.full),
    ],
)
def test_storage_over_rdma_works_after_the_reboot(start, image, stack):
    """Field fault: the host comes back on NVIDIA's driver, without its mounts."""
    host = start(image, stack)
    use_storage(host)
    before = packages(host)
    predicted = ofed(host, stack=stack, allow_reload=True, check=True, diff=True)
    assert predicted["reboot_required"] and ofed(host, stack=stack, allow_reload=True)["reboot_required"]
    assert set(predicted["diff"][0]["after"].splitlines()) == packages(host) - before

    host.reboot()
    assert storage_works(host) and runs_nvidias_driver(host)
    again = ofed(host, stack=stack)
    assert not again["changed"] and not again["reboot_required"] and not again["disrupts"]


@pytest.mark.full
@rhel_in_full
def test_storage_that_comes_later_gets_the_modules_of_the_installed_release(start, image):
    host = start(image, version="both")
    ofed(host, version=OLDER_OFED.version, allow_reload=True)
    assert not [name for name in names(host) if "nfsrdma" in name or "nvme" in name]

    use_storage(host)
    predicted, result = ofed(host, check=True), ofed(host)
    assert all(run["reboot_required"] and run["disrupts"] for run in (predicted, result))
    assert_stack_is(host, OLDER_OFED)
    host.reboot()
    assert storage_works(host)


@pytest.mark.full
def test_no_reboot_is_asked_for_while_the_storages_module_is_not_built(start):
    host = start("rhel", "doca")
    host.write("/etc/fstab", NFS)
    (host.state / "dkms-build-fails").write_text("mlnx-nfsrdma")
    before = loaded(host)
    for _ in range(2):
        result = call(host, "ib_ofed", stack="doca", allow_reload=True)
        assert result["failed"] and "NFS over RDMA" in result["msg"] and not result.get("reboot_required")
    assert loaded(host) == before

    (host.state / "dkms-build-fails").unlink()
    ofed(host, stack="doca", allow_reload=True)
    host.run(["modprobe", "rpcrdma"])


@pytest.mark.full
def test_the_stock_setting_of_an_nfs_server_changes_no_driver_by_itself(start):
    host = start("rhel", version=OLDER_OFED.version)
    ofed(host, allow_reload=True)
    host.write("/etc/nfs.conf", "[nfsd]\nrdma=y\nrdma-port=20049\n")
    host.run("ln -s /usr/lib/systemd/system/nfs-server.service /etc/systemd/system/multi-user.target.wants/")
    result = ofed(host)
    assert not result["changed"] and not result["disrupts"]

    use_repository(host)
    ofed(host, state="latest", allow_reload=True)
    host.run(["modprobe", "rpcrdma"])


@pytest.mark.full
def test_refuses_a_release_that_lacks_the_storages_package(start):
    host = start("rhel")
    host.write("/etc/fstab", NFS)
    host.run("echo 'exclude=*nfsrdma*' >>/etc/yum.repos.d/infiniband.repo")
    message = refused(host)
    assert all(word in message for word in ("NFS over RDMA", "/etc/fstab", "mlnx-nfsrdma", "skip_checks"))
    assert ofed(host, skip_checks=["storage"])["changed"]


@rhel_in_full
def test_the_installer_brings_the_storages_modules(start_host, image):
    host = start_host(image=image)
    use_storage(host)
    options = tarball_for(host)
    assert ofed(host, **options)["reboot_required"]
    assert {"--with-nfsrdma", "--with-nvmf"} <= set(host.calls("mlnxofedinstall")[0].split())
    host.reboot()
    assert storage_works(host) and not ofed(host, **options)["changed"]


@pytest.mark.full
def test_the_installer_runs_once_more_for_later_storage_and_is_not_believed(start_host):
    host = start_host()
    options = {**tarball_for(host), "allow_reload": True}
    ofed(host, **options)
    host.write("/etc/fstab", NFS)
    (host.state / "installer-skips-storage").touch()
    for _ in range(2):
        result = call(host, "ib_ofed", **options)
        assert result["failed"] and "NFS over RDMA" in result["msg"] and not result.get("reboot_required")
    assert ["--with-nfsrdma" in line for line in host.calls("mlnxofedinstall")] == [False, True]


def test_refuses_to_change_the_driver_under_lustre_until_told_to(start_host):
    host = start_host()
    host.write("/etc/fstab", LUSTRE)
    messages = [refused(host, "ib_repo", mirror=MIRROR, check_driver=["storage"]), refused(host, bundle=BUNDLE)]
    use_repository(host)
    messages += [refused(host), refused(host, check=True)]
    for message in messages:
        assert all(word in message for word in ("Lustre", "/etc/fstab", "inbox", "infiniband_skip_driver_checks"))

    assert ofed(host, skip_checks=["storage"])["reboot_required"]
    assert "Lustre" in refused(host), "the role would reboot the host"
    host.reboot()
    assert not ofed(host, state="latest")["changed"]
    succeed(host, "ib_repo", mirror=MIRROR, check_driver=["storage"], priority=600)


@rhel_in_full
def test_removes_a_package_outside_the_stack_only_if_it_is_listed(start_host, image):
    host = start_host(image=image)
    by_hand(host, DISPLACED)
    use_repository(host)
    for options in ({"check": True}, {"removable_packages": ["another"]}):
        message = refused(host, **options)
        assert DISPLACED in message and "removable_packages" in message
    ofed(host, removable_packages=["site-*"])
    assert DISPLACED not in names(host)


@rhel_in_full
def test_the_installer_removes_a_package_outside_the_stack_only_if_it_is_listed(start_host, image):
    host = start_host(image=image)
    by_hand(host, DEPENDENT, "perftest")
    options = tarball_for(host)
    assert f"remove {DEPENDENT}, which" in refused(host, **options)
    ofed(host, **options, removable_packages=[DEPENDENT])
    assert DEPENDENT not in names(host)


@rhel_in_full
def test_mfts_installer_does_not_replace_the_mft_that_the_stack_needs(start, image):
    host = start(image)
    by_hand(host, "mlnx-ofed-basic", *(["libarchive13"] if image == "debian" else []))
    options = {"name": "mft", "version": "4.20.0-34", "mirror": DOWNLOADS, "installer_options": ["--without-kernel"]}
    message = refused(host, "ib_bundle", **options)
    assert "mlnx-ofed-basic" in message and "removable_packages" in message
    assert succeed(host, "ib_bundle", **options, removable_packages=["mlnx-ofed-basic"], check=True)["changed"]


@rhel_in_full
@pytest.mark.full
def test_an_upgrade_moves_the_libraries_and_tools_too(start, image):
    host = start(image, version=OLDER_OFED.version)
    host.write("/etc/fstab", NFS)
    ofed(host, allow_reload=True)
    use_repository(host, version=LATEST_OFED.version)
    assert ofed(host, version=LATEST_OFED.version, allow_reload=True)["versions"][0]["status"] == "updated"
    assert_stack_is(host, LATEST_OFED)
    host.run(["modprobe", "rpcrdma"])


@pytest.mark.full
def test_libraries_that_an_upgrade_left_behind_catch_up(start):
    host = start(version=OLDER_OFED.version)
    ofed(host, allow_reload=True)
    succeed(host, "ib_repo", mirror=MIRROR, priority=490)
    by_hand(host, "mlnx-ofed-basic")
    assert ofed(host, allow_reload=True)["disrupts"]
    assert_stack_is(host, LATEST_OFED)


@pytest.mark.full
def test_an_apt_pin_below_500_keeps_the_distributions_libraries(start_host):
    host = start_host()
    succeed(host, "ib_repo", mirror=MIRROR, priority=490)
    for state in ("present", "latest"):
        ofed(host, state=state)
        assert {"rdma-core 44.0-2", "perftest 4.5+0.17-1"} <= packages(host)


@pytest.mark.full
def test_an_upgrade_leaves_a_package_that_apt_has_frozen(start):
    host = start(version=OLDER_OFED.version)
    ofed(host)
    host.write("/etc/apt/preferences.d/site", "Package: perftest\nPin: version 5.8*\nPin-Priority: 1001\n")
    use_repository(host)
    ofed(host, state="latest")
    assert {"rdma-core 2410mlnx54-1", "perftest 5.8.0-1"} <= packages(host)


@pytest.mark.full
def test_dnf_names_a_package_that_conflicts_with_nvidias_libraries(start_host):
    host = start_host(image="rhel")
    by_hand(host, TIED)
    use_repository(host)
    assert f"would remove {TIED}." in refused(host)
    ofed(host, removable_packages=[TIED])
    assert_stack_is(host, LATEST_OFED)


@pytest.mark.parametrize("by_us", [True, False])
@pytest.mark.full
def test_doca_installs_beside_the_distributions_newer_perftest(start, by_us):
    """Field fault: on EL 9.8, dnf finds no solution for DOCA with perftest."""
    host = start("rhel", "doca")
    if not by_us:
        host.run("sed -i /^priority=/d /etc/yum.repos.d/infiniband.repo")
        by_hand(host, "perftest-26.1.0")
    ofed(host, stack="doca")
    assert_stack_is(host, DOCA)
    if by_us:
        host.run(["dnf", "upgrade", "--assumeyes", "--exclude=kernel*"])


@pytest.mark.full
def test_a_missing_epel_is_refused_with_the_command_that_enables_it(start_host):
    host = start_host(image="rhel")
    host.run(["rpm", "--erase", "epel-release"])
    options = {"mirror": MIRROR, "check_driver": ["dkms"]}
    assert "`dnf install epel-release`" in refused(host, "ib_repo", **options, stack="doca")
    assert succeed(host, "ib_repo", **options, check=True)["changed"], "MLNX_OFED's modules come built"
    use_repository(host, "doca")
    assert "`dnf install epel-release`" in refused(host, stack="doca")

    by_hand(host, "epel-release")
    assert succeed(host, "ib_repo", **options, stack="doca", version="3.2.1")["changed"]
