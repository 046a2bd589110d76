"""Each variable and entry point of the role infiniband, by what a dry run makes of it on a lab host."""

import json
import re

import pytest
from effects import (
    THOROUGHNESS,
    Hides,
    Scene,
    Shows,
    assert_effects,
    declared_variables,
    documented_variables,
    variables_of,
)
from playing import OLDEST, Ansible
from running import succeed

from lab import BASE_URL, CardSpec, HostSpec
from lab.repositories.vendor import OLDER_OFED

CARD = "0000:41:00.0"
OFED = f"{BASE_URL}/repo/mlnx_ofed"
REPOSITORY, WITHDRAWN_KEY = f"{OFED}/both/debian12.5/x86_64/", f"{BASE_URL}/files/withdrawn.asc"
MIRROR = {"infiniband_mirror": f"{BASE_URL}/repo"}
AS_SET_UP = {"infiniband_apt_repository": REPOSITORY, "infiniband_gpg_key": WITHDRAWN_KEY}
NO_DRIVER = {"infiniband_configure_repos": False, "infiniband_install_kernel_modules": False, "infiniband_tools": []}
OLD_IMAGE = [f"{BASE_URL}/firmware/fw-ConnectX6-20_28_1002.bin"]
ADDRESS = {"infiniband_ipoib_interfaces": [{"iface": "ib0", "address": "10.7.0.2/24"}]}
TO_ETHERNET = [{"pci_address": CARD, "protocol": "ethernet"}]


def vfs(count):
    return [{"device": "mlx5_0", "pci_bus": CARD, "sriov_en": True, "num_of_vfs": count}]


# Where each runs is a host and an entry point.
SCENES = [
    Scene(
        "debian main",
        {
            "infiniband_mirror": Shows(f"{BASE_URL}/repo", f"{BASE_URL}/repo/doca"),
            "infiniband_stack": Shows("doca", "/doca/latest/"),
            "infiniband_apt_priority": Shows(491, "Pin-Priority: 491"),
            "infiniband_apt_pin_release": Shows("release o=Ours", "Pin: release o=Ours"),
        },
        {"infiniband_mirror": f"{BASE_URL}/files"},
    ),
    Scene(
        "debian prepare",
        {
            "infiniband_apt_repository": Shows(REPOSITORY, "/both/debian12.5/"),
            "infiniband_ofed_version": Shows(OLDER_OFED.version, f'"target": "{OLDER_OFED.version}"'),
            "infiniband_ofed_package": Shows("our-ofed", "our-ofed is in no enabled repository"),
        },
        MIRROR,
    ),
    Scene("debian prepare", {"infiniband_gpg_key": Shows(WITHDRAWN_KEY, "Cannot download .*withdrawn.asc")}, MIRROR),
    Scene(
        "debian prepare",
        {
            "infiniband_configure_repos": Hides(False, "infiniband.list"),
            "infiniband_skip_driver_checks": Shows(["colour"], "skip_checks.*colour"),
        },
        MIRROR,
    ),
    Scene(
        "debian prepare",
        {"infiniband_removable_packages": Shows([{"no": "name"}], "removable_packages")},
        MIRROR,
    ),
    Scene(
        "debian prepare",
        {"infiniband_ofed_bundle": Shows({"url": "/root/ofed.tgz"}, "/root/ofed.tgz does not exist")},
        MIRROR,
    ),
    Scene(
        "rhel main",
        {
            "infiniband_yum_repository": Shows(f"{OFED}/both/rhel9.4/x86_64/", "/both/rhel9.4/"),
            "infiniband_ipoib_enhanced": Shows(False, "connected mode"),
        },
        {**MIRROR, **ADDRESS},
    ),
    Scene(
        "in_use prepare",
        {
            "infiniband_upgrade": Shows(True, r"mlnx-ofed-basic\W+24\.10"),
            "infiniband_tools": Shows(["unzip"], "unzip"),
            "infiniband_dkms_postinst": Shows(True, "header_postinst.d"),
            "infiniband_allow_driver_reload": Shows(False, r"allow_\w*reload"),
        },
        {**AS_SET_UP, "infiniband_refresh_keys": False},
    ),
    Scene("in_use prepare", {"infiniband_refresh_keys": Shows(True, "Cannot download .*withdrawn.asc")}, AS_SET_UP),
    Scene(
        "in_use prepare",
        {
            "infiniband_mlnx_ofed_flavor": Shows("hpc", "mlnx-ofed-hpc"),
            "infiniband_allow_firmware_updater": Shows(True, '"install the packages"'),
        },
        AS_SET_UP,
    ),
    Scene("in_use prepare", {"infiniband_kernel_headers_package": Shows("our-headers", "our-headers-6")}, AS_SET_UP),
    Scene(
        "in_use prepare",
        {
            "infiniband_install_mlnx_ofed": Shows(False, '"install the packages"'),
            "infiniband_install_kernel_modules": Shows(False, '"install the packages"'),
        },
        {
            **AS_SET_UP,
            "infiniband_ofed_package": "lost",
            "infiniband_kernel_headers_package": "lost",
            "infiniband_tools": ["unzip"],
        },
    ),
    Scene(
        "in_use preview",
        {
            "infiniband_firmware_images": Shows(OLD_IMAGE, "the images are for MT_0000000228"),
            "infiniband_firmware_psid": Shows("MT_0000000999", "psid is MT_0000000999"),
            "infiniband_firewall_ports": Shows(["lots"], "firewall_ports.*lots"),
            "infiniband_exclude_devices": Hides(["mlx5_0"], '"name": "mlx5_0"'),
        },
    ),
    Scene(
        "in_use configure",
        {"infiniband_firewall_zone": Shows("two words", "firewall_zone.*two words")},
        {"infiniband_firewall_ports": ["18515/tcp"]},
    ),
    Scene(
        "in_use main",
        {
            "infiniband_allow_downgrade": Shows(True, "burn 20.28.1002"),
            "infiniband_allow_reboot": Hides(False, '"rebooted": true'),
        },
        {**NO_DRIVER, "infiniband_firmware_images": OLD_IMAGE},
    ),
    Scene(
        "in_use main",
        {
            "infiniband_port_protocols": Shows(TO_ETHERNET, "store LINK_TYPE_P1=2"),
            "infiniband_allow_disconnect": Shows(True, "store LINK_TYPE_P1=2"),
        },
        NO_DRIVER,
    ),
    Scene(
        "in_use configure",
        {
            "infiniband_hca_devices": Shows(vfs(3), "give mlx5_0 3 VFs"),
            "infiniband_allow_vf_loss": Shows(True, "give mlx5_0 3 VFs"),
            "infiniband_guid_prefix": Shows("02:00:00:00:07", "02:00:00:00:07:00:00:02"),
            "infiniband_ipoib_interfaces": Shows(
                ADDRESS["infiniband_ipoib_interfaces"], "write /etc/network/interfaces.d/ib0"
            ),
            "infiniband_ipoib_source_routing": Shows(True, "arp_ignore"),
            "infiniband_mpi_defaults": Shows(True, "UCX_NET_DEVICES"),
            "infiniband_mpi_ports": Shows(["mlx5_1:1"], "UCX_NET_DEVICES=mlx5_1:1"),
            "infiniband_open_mpi_homes": Shows(["/srv/openmpi"], "write /srv/openmpi/etc"),
            "infiniband_mpi_environment": Shows("doca", "write /etc/profile.d/ibkit-mpi.sh"),
            "infiniband_mpi_home": Shows("/srv/mpi", "/srv/mpi/bin"),
            "infiniband_memlock": Shows(4096, "memlock 4096"),
            "infiniband_node_descriptions": Shows(True, "ibkit-node-descriptions"),
            "infiniband_install_command": Shows(True, "write /srv/bin/ibkit"),
            "infiniband_command_path": Shows("/srv/bin/ibkit", "write /srv/bin/ibkit"),
        },
    ),
    Scene(
        "in_use configure",
        {
            "infiniband_guid_scheme": Shows("unique", '"guids": \\["02:0c:42:a1'),
            "infiniband_ipoib_backend": Shows("networkd", "write /etc/systemd/network"),
        },
        {**ADDRESS, "infiniband_hca_devices": vfs(4), "infiniband_allow_vf_loss": True},
    ),
    Scene("in_use configure", {"infiniband_allow_disconnect": Shows("maybe", "allow_disconnect.*maybe")}, ADDRESS),
]
# A dry run neither drains nor reboots, so these have real runs.
DRAINING = {f"infiniband_{step}_tasks": f"{{{{ playbook_dir }}}}/{step}.yml" for step in ("drain", "resume")}
REBOOTING = {"infiniband_throttle_reboot": 2, "infiniband_reboot_timeout": 1}
UNDRAINED = {"infiniband_allow_undrained": True}


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    """The host in_use has an older driver, an address, and a VF that a guest holds."""
    cards = [CardSpec(sriov_en=True, num_of_vfs=4), CardSpec(pci_address="0000:81:00.0", psid="MT_0000000223")]
    cluster = start_shared_cluster(HostSpec("debian"), HostSpec("rhel", image="rhel"), HostSpec("in_use", cards=cards))
    host, key = cluster.hosts["in_use"], cluster.files / "withdrawn.asc"
    key.write_text(host.run(["curl", "--fail", f"{BASE_URL}/keys/vendor.asc"]).stdout)
    succeed(host, "ib_repo", url=REPOSITORY, gpg_keys=WITHDRAWN_KEY)
    key.unlink()
    succeed(host, "ib_ofed", version=OLDER_OFED.version, allow_reload=True)
    succeed(host, "ib_sriov", devices=vfs(4))
    host.bind_to_vfio("0000:41:00.1")
    host.run("ip address add 10.7.0.2/24 dev ib0")
    for home in ("/srv/openmpi", "/srv/mpi"):
        host.write(f"{home}/bin/mpirun", "", 0o755)
        host.write(f"{home}/etc/openmpi-mca-params.conf", "")
    return cluster


def role(entry_point):
    return [{"ansible.builtin.import_role": {"name": "ibkit.infiniband.infiniband", "tasks_from": entry_point}}]


def dry_runs(ansible, cluster, runs):
    """Each run is an alias of its lab host, so that one ansible-playbook serves all. Gives what it printed for each."""
    texts, groups = {}, {}
    for number, (where, variables) in enumerate(runs):
        host, entry_point = where.split()
        texts[f"run{number}"] = ""
        groups.setdefault(entry_point, {"hosts": {}})["hosts"][f"run{number}"] = {"ansible_host": host, **variables}
    # A play that loses all its hosts would end the playbook.
    rescue = [{"ansible.builtin.meta": "noop"}]
    plays = [
        {"hosts": name, "gather_facts": False, "tasks": [{"block": role(name), "rescue": rescue}]} for name in groups
    ]
    (ansible.folder / "runs.json").write_text(json.dumps(groups))
    (ansible.folder / "play.yml").write_text(json.dumps(plays))

    run = ansible.run(
        "ansible-playbook", "-i", cluster.inventory, "-i", "runs.json", "play.yml", "--check", "--diff", "-v"
    )

    # A diff stands before the line that names its host.
    results = r"(.*?^(?:ok|changed|fatal|skipping): \[(\w+)\](?: => \{\n.*?^\}|[^\n]*))"
    for text, name in re.findall(results, run.output, re.M | re.S):
        texts[name] += re.sub(r"^(TASK|PLAY|included:|skipping:) .*", "", text, flags=re.M)
    return list(texts.values())


def test_each_documented_variable_has_a_case():
    tested = variables_of(SCENES) | {*DRAINING, *REBOOTING, *UNDRAINED}
    assert tested == declared_variables("infiniband") == documented_variables("Hosts")


@THOROUGHNESS
def test_each_variable_has_its_effect(cluster, tmp_path, thorough):
    assert_effects(SCENES, lambda runs: dry_runs(Ansible(OLDEST, tmp_path), cluster, runs), thorough)


def needing_a_reboot(cluster):
    for host in cluster.hosts.values():
        succeed(host, "ib_ofed", stack="inbox", user_space=False, kernel_modules=False, tools=["mstflint"])
        assert succeed(host, "ib_sriov", devices=vfs(2), scope="firmware")["reboot_required"]
    return cluster


def test_the_drain_and_resume_tasks_run_around_a_reboot(start_cluster, tmp_path):
    cluster = needing_a_reboot(start_cluster(HostSpec("node01")))
    for step in ("drain", "resume"):
        note = f"echo {step} $(wc -l </lab/state/boots.log) >>/root/steps"
        (tmp_path / f"{step}.yml").write_text(json.dumps([{"ansible.builtin.raw": note}]))

    Ansible(OLDEST, tmp_path).play(cluster, role("reboot"), variables={**NO_DRIVER, **DRAINING})

    assert cluster.hosts["node01"].read("/root/steps") == "drain 1\nresume 2\n"


def test_a_host_with_a_job_is_rebooted_undrained_only_if_that_is_allowed(start_cluster, tmp_path):
    cluster = needing_a_reboot(start_cluster(HostSpec("node01")))
    host, ansible = cluster.hosts["node01"], Ansible(OLDEST, tmp_path)
    host.run("modprobe ib_uverbs && mkdir -p /dev/infiniband && install -m 666 /dev/null /dev/infiniband/uverbs9")
    host.run("systemd-run --uid=nobody -p Type=exec -p StandardInput=file:/dev/infiniband/uverbs9 sleep 600")
    host.hold_module("ib_uverbs")
    assert succeed(host, "ib_facts")["ansible_facts"]["infiniband"]["rdma_jobs"] == ["sleep"]

    run = ansible.play(cluster, role("reboot"), variables=NO_DRIVER, status=2)

    # Over ssh, the lab's root may not look into other users' processes, so the job has no name there.
    assert run.says("Not rebooted, because jobs use RDMA on this host") and host.reboots == 0

    ansible.play(cluster, role("reboot"), variables={**NO_DRIVER, **UNDRAINED})

    assert host.reboots == 1


def test_two_hosts_reboot_at_once_and_are_given_up_after_the_timeout(start_cluster, tmp_path):
    """With the default throttle, the first lost host would stop the second's reboot."""
    names = {"node01", "node02"}
    cluster = needing_a_reboot(start_cluster(*(HostSpec(name, returns_from_reboot=False) for name in sorted(names))))

    run = Ansible(OLDEST, tmp_path).play(cluster, role("reboot"), variables=REBOOTING, status=2)

    assert set(re.findall(r"^fatal: \[(\w+)\].*Timed out .*timeout=1\)", run.output, re.M)) == names, run.output
