"""What a run may touch, end to end. tests/unit/bringup has each rule's other cases."""

import json
import re

import pytest
import yaml
from running import CHECKOUT, succeed

from lab import BASE_URL, CardSpec, HostSpec

BRINGUP = "ibkit.infiniband.bringup"
CARD = CardSpec().pci_address
LAB = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())
NO_FABRIC = {**LAB, "infiniband_scan_fabric": False}
INBOX = {"infiniband_stack": "inbox", "infiniband_skip_host_checks": LAB["infiniband_skip_host_checks"]}
FILES = "find /etc /var/lib/dpkg/status /var/lib/ibkit -type f -printf '%p %T@\\n' 2>/dev/null | sort"


def nodes(count):
    return [HostSpec(f"node{number:02}") for number in range(1, count + 1)]


def report(ansible, folder=""):
    return json.loads((ansible.folder / "infiniband-report" / folder / "report.json").read_text())


def with_scheduler(ansible):
    """The tasks log how far the run has come on the host. An operator's drain is the file /root/repair."""
    state = "$(dpkg-query -W 'mlnx-ofed-basic' 2>/dev/null | wc -l) $(grep -c ib_write_bw /lab/state/calls.log)"
    drain = [
        {"ansible.builtin.raw": f"echo drain {state} >>/root/log; ls /root", "register": "files"},
        {"ansible.builtin.set_fact": {"infiniband_already_drained": "{{ 'repair' in files.stdout }}"}},
    ]
    (ansible.folder / "drain.yml").write_text(yaml.dump(drain))
    (ansible.folder / "resume.yml").write_text(yaml.dump([{"ansible.builtin.raw": f"echo resume {state} >>/root/log"}]))
    return {f"infiniband_{step}_tasks": str(ansible.folder / f"{step}.yml") for step in ("drain", "resume")}


def scheduler_log(host):
    """Each step, whether the driver was installed by then, and whether the host had been loaded."""
    lines = host.read("/root/log").splitlines() if host.exists("/root/log") else []
    return [(step, int(driver) > 0, int(tests) > 0) for step, driver, tests in map(str.split, lines)]


def test_hosts_in_maintenance_or_without_infiniband_are_not_touched(ansible, start_cluster):
    cluster = start_cluster(HostSpec("ether01", cards=[CardSpec(ethernet_ports=[1])]), *nodes(4))
    spared = [cluster.hosts[name] for name in ("ether01", "node03", "node04")]
    before = [host.run(FILES).stdout for host in spared]
    variables = {**NO_FABRIC, **INBOX, **with_scheduler(ansible), "infiniband_maintenance": "node[03-04]"}

    run = ansible.play(cluster, BRINGUP, variables=variables)

    assert [host.reboots for host in cluster.hosts.values()] == [0, 1, 1, 0, 0]
    assert [host.run(FILES).stdout for host in spared] == before
    for host in spared:
        assert (host.hardware()["cards"][CARD]["burns"], host.calls("ib_write_bw"), scheduler_log(host)) == (0, [], [])
    assert run.says("hosts in maintenance: node[03-04].") and run.says("no InfiniBand port: ether01.")
    assert (report(ansible)["verdict"], report(ansible)["host_names"]) == ("pass", ["node01", "node02"])


def test_maintenance_holds_under_a_name_of_the_name_map_that_is_set_outside_the_cluster(ansible, start_cluster):
    cluster = start_cluster(*nodes(3), fabric=True)
    guid = cluster.hosts["node02"].read("/sys/class/infiniband/mlx5_0/node_guid").strip().replace(":", "")
    (ansible.folder / "names").write_text(f'0x{guid} "rack7-u12"\n')
    cluster.hosts["node01"].run("apt-get update && apt-get install --yes infiniband-diags")
    variables = {**INBOX, "infiniband_hosts": "all:!node03", "infiniband_node_name_map": "names"}
    outside = {"node03": {"infiniband_maintenance": "rack7-u12"}}

    run = ansible.play(cluster, "ibkit.infiniband.prepare", variables={**LAB, **variables}, host_variables=outside)

    assert [host.hardware()["cards"][CARD]["burns"] for host in cluster.hosts.values()] == [1, 0, 0]
    assert run.says("hosts in maintenance: node02.")


def test_a_host_is_drained_before_its_driver_and_resumed_last_if_it_passed_and_we_drained_it(ansible, start_cluster):
    cluster = start_cluster(*nodes(4))
    cluster.hosts["node03"].change_card(CARD, bandwidth_gbps=90)
    cluster.hosts["node04"].write("/root/repair", "")
    variables = {**NO_FABRIC, **with_scheduler(ansible), "hca_fw_image_url": ""}

    run = ansible.play(cluster, BRINGUP, variables=variables, status=2)

    drained, resumed = ("drain", False, False), ("resume", True, True)
    assert [scheduler_log(host) for host in cluster.hosts.values()] == [[drained, resumed]] * 2 + [[drained]] * 2
    assert re.search(r"^Left drained by the bring-up: node03\b", run.output, re.M)
    nightly = ansible.play(cluster, "ibkit.infiniband.health", variables=variables)
    assert nightly.says("An earlier run left these hosts drained: node03.")


@pytest.mark.full
def test_the_role_drains_before_the_driver_too_and_leaves_an_operators_drain(ansible, start_cluster):
    cluster = start_cluster(*nodes(2))
    cluster.hosts["node02"].write("/root/repair", "")
    role = [{"ansible.builtin.import_role": {"name": "ibkit.infiniband.infiniband"}}]
    ansible.play(cluster, role, variables={**LAB, **with_scheduler(ansible)})
    drained = ("drain", False, False)
    assert [scheduler_log(host) for host in cluster.hosts.values()] == [[drained, ("resume", True, False)], [drained]]


def test_a_limit_keeps_off_other_hosts_switches_addresses_and_report(ansible, start_cluster):
    cluster = start_cluster(*nodes(2), fabric=True)  # each on a leaf of its own
    first, second = cluster.hosts.values()
    first.run("apt-get update && apt-get install --yes infiniband-diags mstflint libarchive13")
    cluster.fabric.start_manager("spine01")
    variables = {
        **INBOX,
        "switch_fw_image_url": f"{BASE_URL}/firmware/fw-Quantum-27_2008_3328.bin",
        "infiniband_allow_link_loss": True,
    }

    run = ansible.play(cluster, "ibkit.infiniband.firmware", "--limit=node01", variables=variables)

    switches = cluster.fabric.devices()["switches"]
    assert [(switches[name]["burns"], switches[name]["restarts"]) for name in ("leaf01", "leaf02")] == [(1, 1), (0, 0)]
    assert re.search("warning: .*leaf02.*node02", run.output)

    interfaces = [{"name": "ib0", "address": "10.0.0.9/24"}]
    succeed(second, "ib_ipoib", interfaces=interfaces)
    twin = {"node01": {"infiniband_ipoib_interfaces": interfaces}}
    ansible.play(cluster, BRINGUP, "--limit=node01", variables=INBOX, host_variables=twin, status=2)

    assert first.addresses("ib0") == []
    assert "duplicate_address" in [one["check"] for one in report(ansible, "partial")["findings"]]
    assert not (ansible.folder / "infiniband-report" / "report.json").exists()


@pytest.mark.full
def test_tags_choose_the_stages_and_the_inventory_the_hosts(ansible, start_cluster):
    cluster = start_cluster(*nodes(3))
    variables = {**NO_FABRIC, **INBOX, "infiniband_hosts": "all:!node03"}

    run = ansible.play(cluster, BRINGUP, "--skip-tags=reboot,verify", variables=variables)

    assert [(host.hardware()["cards"][CARD]["burns"], host.reboots) for host in cluster.hosts.values()] == [
        *[(1, 0)] * 2,
        (0, 0),
    ]
    assert "node03" not in run.output and any("reboot" in line for line in report(ansible)["skipped"])

    ansible.play(cluster, BRINGUP, "--tags=verify", variables=variables)
    assert len(report(ansible)["pairs"]) == 2 and [host.reboots for host in cluster.hosts.values()] == [0, 0, 0]


@pytest.mark.parametrize("playbook", [BRINGUP, CHECKOUT / "examples" / "from-mila.yml"], ids=["bringup", "role"])
def test_a_misspelt_variable_is_refused_before_anything_changes(ansible, start_cluster, playbook):
    cluster = start_cluster(*nodes(2))
    slip = {"node02": {"infiniband_allow_reboots": False}}
    run = ansible.play(cluster, playbook, variables={**LAB, "infiniband_rack": 7}, host_variables=slip, status=2)
    assert run.says("Did you mean infiniband_allow_reboot?") and not run.says("infiniband_rack")
    assert set(run.recap("changed").values()) == {0}


@pytest.mark.full
def test_a_drain_that_loses_its_connection_still_ends_in_a_report(ansible, start_cluster):
    cluster = start_cluster(*nodes(2))
    lost = {"ansible_ssh_args": "-F /dev/null -o ProxyCommand=false"}
    (ansible.folder / "drain.yml").write_text(yaml.dump([{"ansible.builtin.raw": "true", "vars": lost}]))
    variables = {**NO_FABRIC, **INBOX, "infiniband_drain_tasks": str(ansible.folder / "drain.yml")}

    run = ansible.play(cluster, BRINGUP, variables=variables, status=None)

    assert run.status in (2, 4)  # which of the failure and the lost host counts depends on Ansible's release
    assert report(ansible)["verdict"] == "fail" and run.says("node02 was unreachable in the stage prepare")
    assert [host.hardware()["cards"][CARD]["burns"] for host in cluster.hosts.values()] == [0, 0]


def test_a_host_that_an_earlier_play_has_lost_fails_the_report_and_nothing_else(ansible):
    (ansible.folder / "hosts").write_text("a\nb\n[all:vars]\nansible_ssh_args='-F /dev/null -o ProxyCommand=false'\n")
    own = {"hosts": "all", "gather_facts": False, "tasks": [{"fail": {}, "when": "inventory_hostname == 'a'"}]}
    (ansible.folder / "site.yml").write_text(yaml.dump([own, {"import_playbook": BRINGUP}]))
    run = ansible.run("ansible-playbook", "-i", "hosts", "site.yml", status=2)
    assert run.says("a was unreachable in the stage check: Ansible has dropped it")
    assert report(ansible)["host_names"] == ["a", "b"]
