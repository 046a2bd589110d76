"""The role, in a play as the users of mila.infiniband write it."""

import re

import pytest
from running import CHECKOUT
from software import by_hand, names

from lab import BASE_URL, CardSpec, HostSpec
from lab.repositories.distribution import DISPLACED
from lab.repositories.vendor import OLDER_OFED

PLAY = CHECKOUT / "examples" / "from-mila.yml"
CARD = "0000:41:00.0"
REPOSITORY = {
    "infiniband_apt_repository": f"deb {BASE_URL}/repo/mlnx_ofed/latest/debian12.5/x86_64/ ./",
    "infiniband_yum_repository": f"{BASE_URL}/repo/mlnx_ofed/latest/rhel9.4/$basearch/",
    "infiniband_gpg_key": f"{BASE_URL}/keys/vendor.asc",
    "infiniband_apt_priority": 490,
}
IPOIB = {"infiniband_ipoib_interfaces": [{"iface": "ib0", "offset": -3064461568, "prefix": 17}]}
SRIOV = {"infiniband_hca_devices": [{"device": "mlx5_0", "pci_bus": CARD, "sriov_en": True, "num_of_vfs": 8}]}
FAILOVER = {**SRIOV, "infiniband_guid_prefix": "4d:69:6c:61:00"}  # several hosts must say so
EVERYTHING = {**REPOSITORY, **IPOIB, **SRIOV}
INBOX = {"infiniband_stack": "inbox"}
GUIDS = [f"4d69:6c61:0000:000{number}" for number in range(8)]


def guids_in_use(host):
    return host.run(f"cat /sys/bus/pci/devices/{CARD}/virtfn?/infiniband/*/node_guid").stdout.split()


def configuration(host):
    return host.run("find /etc /usr/local /var/lib/dpkg/status -type f -printf '%p %T@\\n' | sort").stdout


def test_converges_under_its_tag_and_then_does_nothing(each_ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    host = cluster.hosts["node01"]

    run = each_ansible.play(cluster, PLAY, "--tags", "role::infiniband", variables=EVERYTHING)

    assert host.addresses("ib0") == ["10.0.128.2/17"]
    assert guids_in_use(host) == GUIDS
    assert "Pin-Priority: 490" in host.read("/etc/apt/preferences.d/priority-infiniband")
    assert host.reboots == 1
    assert run.says("SRIOV_EN=1 NUM_OF_VFS=8 is stored in the card")
    assert not run.says("share the default infiniband_guid_prefix")
    assert host.hardware()["cards"][CARD]["burns"] == 0

    each_ansible.play(cluster, PLAY, "--check", variables=EVERYTHING)
    host.clear_logs()
    again = each_ansible.play(cluster, PLAY, "-vvv", variables=EVERYTHING)

    assert again.recap("changed") == {"node01": 0}
    assert again.output.count("SSH: EXEC") == 2
    assert host.requests() == []
    assert host.reboots == 1

    host.run("rm /etc/apt/preferences.d/priority-infiniband")
    assert each_ansible.play(cluster, PLAY, variables=EVERYTHING).recap("changed") == {"node01": 1}


@pytest.mark.full
def test_takes_over_from_the_old_role_with_facts_gathered(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01", image="debian-python", cards=[CardSpec(sriov_en=True, num_of_vfs=8)]))
    host = cluster.hosts["node01"]
    vfs = "class/infiniband/mlx5_0/device"
    lines = [f"{vfs}/sriov_numvfs = 8"]
    lines += [f"{vfs}/sriov/{n}/{kind} = 4d:69:6c:61:00:00:00:0{n}" for n in range(8) for kind in ("node", "port")]
    host.write("/etc/apt/sources.list.d/infiniband.list", REPOSITORY["infiniband_apt_repository"] + "\n")
    host.run(f"""set -e
        curl -so /etc/apt/trusted.gpg.d/infiniband.gpg {BASE_URL}/keys/vendor.gpg
        apt-get update
        apt-get install -y --no-install-recommends mlnx-ofed-basic mlnx-ofed-kernel-dkms mlnx-ofed-kernel-utils \\
            linux-headers-$(uname -r) infiniband-diags mstflint perftest sysfsutils
        sed -i '1i source /etc/network/interfaces.d/ib0.cfg' /etc/network/interfaces
        systemctl enable sysfsutils""")
    host.write("/etc/sysfs.d/mlx5_0_sriov.conf", "\n".join(lines) + "\n")
    stanza = "auto ib0\niface ib0 inet static\n  address   10.0.128.2\n  netmask   255.255.128.0\n"
    host.write("/etc/network/interfaces.d/ib0.cfg", stanza)
    host.reboot()
    interfaces = host.read("/etc/network/interfaces")
    host.run("ip monitor address >/run/addresses.log 2>&1 </dev/null & disown")
    tasks = [{"ansible.builtin.setup": {}}, {"ansible.builtin.import_role": {"name": "ibkit.infiniband.infiniband"}}]

    ansible.play(cluster, tasks, variables=EVERYTHING)

    assert host.reboots == 1
    assert host.addresses("ib0") == ["10.0.128.2/17"]
    assert "10.0.128.2" not in host.read("/run/addresses.log")
    assert host.read("/etc/network/interfaces") == interfaces
    assert guids_in_use(host) == GUIDS
    assert not host.exists("/etc/sysfs.d/mlx5_0_sriov.conf")
    assert not host.exists("/etc/apt/trusted.gpg.d/infiniband.gpg")
    host.run(["apt-get", "update", "--error-on=any"])


def test_an_appliance_keeps_its_own_stack(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    host = cluster.hosts["node01"]
    modules = host.hardware()["modules"]
    appliance = {"infiniband_configure_repos": False, "infiniband_install_kernel_modules": False}

    ansible.play(cluster, PLAY, variables=appliance)

    assert host.run("dpkg-query -W | grep -E 'mlnx|dkms|headers'", check=False).stdout == ""
    assert host.run("find /etc -name '*infiniband*' -o -name '*ib0*'").stdout == ""
    assert host.hardware()["modules"] == modules
    assert host.addresses("ib0") == []
    host.run("command -v mstflint")

    run = ansible.play(cluster, PLAY, variables={**appliance, "infiniband_install_mlnx_ofed": True}, status=2)
    assert run.says("mlnx-ofed-basic is in no enabled repository")


def test_bad_input_is_refused_before_the_first_change(ansible, start_cluster):
    device = SRIOV["infiniband_hca_devices"][0]
    cases = {
        "network address": {"infiniband_ipoib_interfaces": [{"iface": "ib0", "offset": -3064461570, "prefix": 17}]},
        "ib0 (mlx5_0 port 1)": {"infiniband_ipoib_interfaces": [{"iface": "ib7", "offset": 1, "prefix": 17}]},
        "cannot do connected mode": {
            "infiniband_ipoib_interfaces": [{"iface": "ib0", "address": "10.0.0.2/24", "mode": "connected"}]
        },
        "not the same function": {"infiniband_hca_devices": [{**device, "pci_bus": "0000:42:00.0"}]},
        "infiniband_allow_reboot is 'maybe'": {"infiniband_allow_reboot": "maybe"},
        "five hexadecimal bytes": {"infiniband_guid_prefix": "4d:69:6c"},
    }
    cluster = start_cluster(HostSpec("node01"))
    before = configuration(cluster.hosts["node01"])
    for cause, variables in cases.items():
        assert ansible.play(cluster, PLAY, variables={**EVERYTHING, **variables}, status=2).says(cause)
    assert configuration(cluster.hosts["node01"]) == before


def test_variables_may_be_null_omitted_unused_or_refer_to_the_roles_facts(each_ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    variables = {
        "infiniband_stack": "Inbox",
        "infiniband_configure_repos": "no",
        "infiniband_install_kernel_modules": 0,
        "infiniband_tools": [],
        "infiniband_upgrade": "{{ omit }}",
        "infiniband_firmware_images": "{{ omit }}",
        "infiniband_apt_priority": "",
        "infiniband_allow_vf_loss": None,
        "infiniband_yum_repository": "{{ only_on_rhel }}",
        "infiniband_hca_devices": "{{ only_on_hypervisors }}",
        "infiniband_ipoib_source_routing": "{{ ansible_facts.infiniband.devices | length > 1 }}",
        "infiniband_ipoib_interfaces": {"iface": "ib0", "offset": "-3064461568", "prefix": "17", "mtu": "{{ omit }}"},
    }
    each_ansible.play(cluster, PLAY, variables=variables)
    assert cluster.hosts["node01"].addresses("ib0") == ["10.0.128.2/17"]

    run = each_ansible.play(cluster, PLAY, variables={**variables, "infiniband_ipoib_backend": "{{ slip }}"}, status=2)
    assert run.says("infiniband_ipoib_backend refers to something undefined") and run.says("'slip'")
    run = each_ansible.play(cluster, PLAY, variables={**variables, "infiniband_hca_devices": "{{ 1 // 0 }}"}, status=2)
    assert run.says("by zero")


@pytest.mark.full
def test_the_entry_point_variables_checks_their_types(ansible, start_cluster):
    tasks = [{"ansible.builtin.import_role": {"name": "ibkit.infiniband.infiniband", "tasks_from": "variables"}}]
    cluster = start_cluster(HostSpec("node01"))
    ansible.play(cluster, tasks, variables=EVERYTHING)
    assert ansible.play(cluster, tasks, variables={"infiniband_reboot_timeout": "soon"}, status=2).says("to int")


@pytest.mark.full
def test_a_request_for_a_reboot_is_withdrawn_once_the_driver_is_loaded_by_hand(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    host = cluster.hosts["node01"]
    assert ansible.play(cluster, PLAY, variables={**REPOSITORY, "infiniband_allow_reboot": False}).says(
        "needs a reboot"
    )
    host.run("/etc/init.d/openibd restart")

    ansible.play(cluster, PLAY, variables=REPOSITORY)
    ansible.play(cluster, "ibkit.infiniband.reboot", variables=REPOSITORY)
    assert host.reboots == 0


def test_a_forbidden_reboot_is_reported_until_it_is_done(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    host = cluster.hosts["node01"]
    variables = {**REPOSITORY, **SRIOV, "infiniband_allow_reboot": False}

    for _ in range(2):
        assert ansible.play(cluster, PLAY, variables=variables).says("node01 needs a reboot")
    assert host.reboots == 0
    assert host.exists("/var/lib/ibkit/reboot/ib_sriov")

    host.reboot()
    assert guids_in_use(host) == GUIDS
    run = ansible.play(cluster, PLAY, variables=variables)
    assert not run.says("node01 needs a reboot")
    assert run.recap("changed") == {"node01": 0}
    assert not host.exists("/var/lib/ibkit/reboot/ib_sriov")


def test_a_reboot_that_does_not_help_is_not_repeated(ansible, start_cluster):
    """Field fault: the host reboots for ever, because its firmware ignores a warm reboot."""
    cluster = start_cluster(HostSpec("node01", cards=[CardSpec(ignores_warm_reboot=True)]))
    for _ in range(2):
        assert ansible.play(cluster, PLAY, variables={**INBOX, **SRIOV}, status=2).says("power cycle")
    assert cluster.hosts["node01"].reboots == 1


@pytest.mark.full
def test_a_host_that_comes_back_broken_stops_further_reboots(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01", cards=[CardSpec(ignores_warm_reboot=True)]), HostSpec("node02"))
    run = ansible.play(cluster, PLAY, "--forks=1", variables={**REPOSITORY, **FAILOVER}, status=2)
    assert run.says("Not rebooted, because the reboot of node01 failed")
    assert [host.reboots for host in cluster.hosts.values()] == [1, 0]


def test_reboots_are_throttled_drained_and_stop_at_a_lost_host(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"), HostSpec("node02", returns_from_reboot=False), HostSpec("node03"))
    variables = {**REPOSITORY, **FAILOVER, "infiniband_reboot_timeout": 12}
    for step in ("drain", "resume"):
        path = ansible.folder / f"{step}.yml"
        path.write_text(f"- ansible.builtin.raw: echo {step} $(ls -d /sys/class/infiniband/* | wc -l) >>/root/steps\n")
        variables[f"infiniband_{step}_tasks"] = str(path)

    # With one fork the batches come in the inventory's order.
    run = ansible.play(cluster, PLAY, "--forks=1", variables=variables, status=2)

    reboots = [task for task in run.output.split("TASK [") if task.startswith("ibkit.infiniband.infiniband : Reboot]")]
    assert [re.findall(r"^\w+: \[(\w+)\]", task, re.M) for task in reboots] == [["node01"], ["node02"]]
    first, last = cluster.hosts["node01"], cluster.hosts["node03"]
    assert first.read("/root/steps") == "drain 1\nresume 9\n"  # with its VFs
    assert guids_in_use(first) == GUIDS
    assert run.says("Not rebooted, because the reboot of node02 failed")
    assert last.reboots == 0
    assert not last.exists("/root/steps")


@pytest.mark.full
def test_reboots_are_throttled_under_the_strategy_free_too(ansible, start_cluster, monkeypatch):
    cluster = start_cluster(*(HostSpec(name, returns_from_reboot=False) for name in ("node01", "node02")))
    monkeypatch.setenv("ANSIBLE_STRATEGY", "free")

    run = ansible.play(cluster, PLAY, variables={**REPOSITORY, **FAILOVER, "infiniband_reboot_timeout": 30}, status=2)

    failures = set(re.findall(r"^fatal: \[(\w+)\].*?(Not rebooted|Timed out)", run.output, re.M))
    assert sorted(cause for _, cause in failures) == ["Not rebooted", "Timed out"]


@pytest.mark.full
def test_without_enhanced_ipoib_rhel_gets_connected_mode(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01", image="rhel"))
    host = cluster.hosts["node01"]
    older = f"{BASE_URL}/repo/mlnx_ofed/{OLDER_OFED.version}/rhel9.4/$basearch/"
    variables = {**REPOSITORY, **IPOIB, "infiniband_yum_repository": older, "infiniband_ipoib_enhanced": False}

    ansible.play(cluster, PLAY, variables=variables)

    assert host.read("/sys/class/net/ib0/mode").strip() == "connected"
    assert "mtu 65520" in host.run(["ip", "link", "show", "ib0"]).stdout
    assert ansible.play(cluster, PLAY, variables=variables).recap("changed") == {"node01": 0}


def test_lustre_and_a_missing_epel_are_refused_before_the_repository_is_set_up(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"), HostSpec("node02", image="rhel"))
    cluster.hosts["node01"].write("/etc/fstab", "10.0.128.1@o2ib:/scratch /scratch lustre noauto 0 0\n")
    cluster.hosts["node02"].run(["rpm", "--erase", "epel-release"])
    variables = {"infiniband_stack": "doca", "infiniband_mirror": f"{BASE_URL}/repo"}

    run = ansible.play(cluster, PLAY, variables=variables, status=2)

    assert run.says("node01: This host uses Lustre") and run.says("node02: This driver is built with DKMS")
    for host in cluster.hosts.values():
        assert host.run("find /etc/apt /etc/yum.repos.d -name '*infiniband*'", check=False).stdout == ""


@pytest.mark.full
def test_its_variables_allow_a_removal_and_a_new_driver_under_lustre(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    host = cluster.hosts["node01"]
    host.write("/etc/fstab", "10.0.128.1@o2ib:/scratch /scratch lustre noauto 0 0\n")
    by_hand(host, DISPLACED)
    variables = {**REPOSITORY, "infiniband_skip_driver_checks": ["storage"], "infiniband_allow_reboot": False}
    assert ansible.play(cluster, PLAY, variables=variables, status=2).says(f"would remove {DISPLACED}")

    ansible.play(cluster, PLAY, variables={**variables, "infiniband_removable_packages": [DISPLACED]})

    assert DISPLACED not in names(host) and "mlnx-ofed-basic" in names(host) and host.reboots == 0


@pytest.mark.full
def test_doca_is_derived_from_the_package_on_a_host_without_a_driver(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01", driver_loaded=False))
    variables = {**IPOIB, **SRIOV, "infiniband_ofed_package": "doca-ofed", "infiniband_mirror": f"{BASE_URL}/repo"}
    before = configuration(cluster.hosts["node01"])

    assert ansible.play(cluster, PLAY, "--check", variables=variables).recap("changed")["node01"] > 0
    assert configuration(cluster.hosts["node01"]) == before
    ansible.play(cluster, PLAY, variables=variables)

    assert cluster.hosts["node01"].addresses("ib0") == ["10.0.128.2/17"]
    assert "/doca/latest/debian12/" in cluster.hosts["node01"].read("/etc/apt/sources.list.d/infiniband.list")
