import re

import pytest
from managing import QUICK_FAILOVER, eventually, group, guid_of, master, pids, pkeys, port_info
from running import CHECKOUT

from lab import CardSpec, HostSpec

ROLE = [{"ansible.builtin.import_role": {"name": "ibkit.infiniband.infiniband_opensm"}}]
GROUPS = {"ib_subnet_managers": ["node02", "node01"], "storage": ["node03"]}


@pytest.fixture
def cluster(start_cluster):
    return start_cluster(*(HostSpec(f"node0{number}") for number in (1, 2, 3)), fabric=True)


def started_at(host):
    return int(host.read(f"/proc/{pids(host)[0]}/stat").split()[21])


@pytest.mark.full
def test_the_example_gives_a_primary_a_standby_and_their_partitions(ansible, cluster):
    standby, primary, server = cluster.hosts.values()
    example = CHECKOUT / "examples" / "subnet-managers.yml"

    ansible.play(cluster, example, groups=GROUPS)

    assert master(cluster.fabric) == (guid_of(primary), 15) and len(pids(standby)) == 1
    assert not server.exists("/usr/sbin/opensm")
    assert standby.read("/etc/opensm/partitions.conf") == primary.read("/etc/opensm/partitions.conf")
    assert [pkeys(cluster.fabric, name) for name in ("node01", "node03")] == [{0xFFFF, 1}, {0xFFFF, 0x8001}]
    assert group(cluster.fabric, "ff12:601b:ffff::1:3") == (7, 4)

    again = ansible.play(cluster, example, "-vvv", groups=GROUPS)
    assert set(again.recap("changed").values()) == {0}
    assert [len(re.findall(rf"<{name}> SSH: EXEC", again.output)) for name in cluster.hosts] == [2, 2, 1]


def on_subnets(name, *subnets):
    return HostSpec(name, cards=[CardSpec(pci_address=f"0000:{at}1:00.0", subnet=on) for at, on in enumerate(subnets)])


def prefixes(host):
    """Those of its managers, by their port."""
    words = host.run("grep -hE '^(guid|subnet_prefix) ' /etc/opensm/opensm*.conf").stdout.split()
    return {guid: int(prefix[-2:], 16) for guid, prefix in zip(words[1::4], words[3::4], strict=True)}


def test_managers_agree_on_each_fabric_and_leave_a_strangers_alone(ansible, start_cluster):
    cluster = start_cluster(on_subnets("node01", 2, 1, 0, 3), on_subnets("node02", 0, 0, 1), fabric=True)
    fabric, (standby, primary) = cluster.fabric, cluster.hosts.values()
    fabric.start_manager("spine05", sm_priority=1)
    vendors = master(fabric, "spine05")

    ansible.play(cluster, ROLE, groups={"ib_subnet_managers": ["node02", "node01"]})

    assert prefixes(primary) == {guid_of(primary): 0, guid_of(primary, "mlx5_2"): 1}
    assert prefixes(standby) == {guid_of(standby, f"mlx5_{at}"): prefix for at, prefix in ((1, 1), (2, 0), (3, 2))}
    assert [master(fabric, f"spine0{number}") for number in (1, 3, 5, 7)] == [
        (guid_of(primary), 15),
        (guid_of(primary, "mlx5_2"), 15),
        vendors,
        (guid_of(standby, "mlx5_3"), 14),
    ]
    again = ansible.play(cluster, ROLE, groups={"ib_subnet_managers": ["node02", "node01"]})
    assert set(again.recap("changed").values()) == {0} and "WARNING" not in again.output


def test_a_strangers_manager_on_one_of_our_managers_hosts_keeps_its_fabric(ansible, start_cluster):
    cluster = start_cluster(on_subnets("node01", 0, 1), on_subnets("node02", 0, 1), fabric=True)
    (primary, standby), groups = cluster.hosts.values(), {"ib_subnet_managers": ["node01", "node02"]}
    ansible.play(cluster, ROLE, variables={"infiniband_opensm_guid": "mlx5_0"}, groups=groups)
    port = guid_of(primary, "mlx5_1")
    primary.run(f"systemd-run --unit ufm -E OSM_CACHE_DIR=/tmp opensm -F /dev/null -f /tmp/ufm.log -p 1 -g {port}")
    eventually(lambda: master(cluster.fabric, "spine03") == (port, 1))

    run = ansible.play(cluster, ROLE, groups=groups)

    assert set(run.recap("changed").values()) == {0} and list(prefixes(standby)) == [guid_of(standby)]
    assert master(cluster.fabric, "spine03") == (port, 1)


@pytest.mark.full
def test_managers_of_one_fabric_each_take_on_the_other_without_a_restart_or_a_new_prefix(ansible, start_cluster):
    cluster = start_cluster(on_subnets("node01", 0, 1, 2), on_subnets("node02", 1, 0, 2), fabric=True)
    hosts, groups = cluster.hosts.values(), {"ib_subnet_managers": ["node01", "node02"]}
    ansible.play(cluster, ROLE, variables={"infiniband_opensm_guid": "mlx5_0"}, groups=groups)
    running = [pids(host) for host in hosts]

    run = ansible.play(cluster, ROLE, variables={"infiniband_exclude_devices": ["mlx5_2"]}, groups=groups)

    assert all(set(old) < set(pids(host)) for old, host in zip(running, hosts, strict=True))
    assert [list(prefixes(host).values()) for host in hosts] == [[0, 0], [0, 0]] and "WARNING" not in run.output
    assert port_info(cluster.fabric, "spine03", "GidPrefix") == "0xfe80000000000000"
    assert master(cluster.fabric, "spine05") is None

    crossed = {"infiniband_opensm_guid": ["mlx5_0", "mlx5_1"]}
    assert ansible.play(cluster, ROLE, variables=crossed, groups=groups).says("would change a fabric's subnet prefix")


@pytest.mark.full
def test_restarts_the_standby_first_and_only_after_every_hosts_input_is_checked(ansible, cluster):
    standby, primary, _ = cluster.hosts.values()
    tasks = [
        *ROLE,
        {
            "ansible.builtin.debug": {"var": "infiniband_opensm_result.instances[0].state"},
            "when": "'ib_subnet_managers' in group_names",
        },
    ]

    def play(*arguments, options=QUICK_FAILOVER, **more):
        variables = {"infiniband_opensm_options": options}
        return ansible.play(cluster, tasks, *arguments, variables=variables, groups=GROUPS, **more)

    wrong = {"node01": {"infiniband_opensm_options": {"lmcc": 1}}}
    run = play(host_variables=wrong, status=2)
    assert run.says("has no option lmcc") and run.says("node01 has failed, so the others are left as they are")
    assert not pids(primary) and not pids(standby)

    run = play()
    assert '"master"' in run.output and '"standby"' in run.output
    running = pids(primary), pids(standby)

    lonely = {"node01": {"infiniband_opensm_partitions": [{"pkey": 3, "members": ["node03=limited"]}]}}
    assert play(host_variables=lonely, status=2).says("would have different partitions")

    restarting = {**QUICK_FAILOVER, "lmc": 1, "sa_key": "0x5ec2e7"}
    preview = play("--check", "--diff", "-vvv", options=restarting)
    assert preview.says("+lmc 1") and "5ec2e7" not in preview.output
    assert preview.recap("changed") == {"node01": 1, "node02": 1, "node03": 0}
    assert (pids(primary), pids(standby)) == running

    broken = {"node01": {"infiniband_opensm_options": {**restarting, "log_file": "/nowhere/opensm.log"}}}
    assert play(options=restarting, host_variables=broken, status=2).says("the others are left as they are")
    assert pids(primary) == running[0]

    play(options=restarting)
    assert pids(standby) != running[1] and started_at(standby) < started_at(primary)
    assert master(cluster.fabric) == (guid_of(primary), 15)


@pytest.mark.full
def test_a_foreign_master_fails_the_role_and_stays(ansible, cluster):
    """Field fault: The new OpenSM runs but is not in charge."""
    cluster.fabric.start_manager("spine02", sm_priority=5)
    switch = master(cluster.fabric)

    assert ansible.play(cluster, ROLE, groups=GROUPS, status=2).says("could take it over")
    assert not any(pids(host) for host in cluster.hosts.values())

    run = ansible.play(cluster, ROLE, variables={"infiniband_opensm_priority": 1}, groups=GROUPS, status=2)
    assert run.says(f"({switch[0]}, priority 5), which is none of yours") and master(cluster.fabric) == switch

    ansible.play(cluster, ROLE, variables={"infiniband_opensm_allow_takeover": True}, groups=GROUPS)
    assert master(cluster.fabric) == (guid_of(cluster.hosts["node02"]), 15)


@pytest.mark.full
def test_hosts_outside_the_play_or_out_of_reach(ansible, cluster):
    standby, primary, server = cluster.hosts.values()
    assert set(ansible.play(cluster, ROLE).recap("changed").values()) == {0}

    variables = {"infiniband_opensm_partitions": [{"pkey": "0x9", "members": ["node03", "SELF=limited"]}]}
    run = ansible.play(cluster, ROLE, "--limit", "node02", variables=variables, groups=GROUPS)
    assert pkeys(cluster.fabric, "node03") == {0xFFFF, 0x8009} and not pids(standby)
    assert run.says("Not set up, and so perhaps left with other partitions: the subnet manager node01")

    down = {"node03": {"ansible_host": "nowhere"}}
    run = ansible.play(cluster, ROLE, variables=variables, host_variables=down, groups=GROUPS, status=2)
    assert run.says("A partition names node03, but no InfiniBand port of it could be read")
    down["node03"]["infiniband_opensm_port_guids"] = [guid_of(server)]
    assert (
        ansible.play(cluster, ROLE, variables=variables, host_variables=down, groups=GROUPS).recap("changed")["node02"]
        == 0
    )

    (ansible.folder / "own.conf").write_text("Default=0x7fff, ipoib: ALL=full;\nown=0x44: ALL=full;\n")
    variables = {"infiniband_opensm_partitions_file": "own.conf", "infiniband_stage_rescue_unreachable": True}
    rescued = [{"block": ROLE, "rescue": [{"ansible.builtin.debug": {"var": "ansible_failed_result.connection_lost"}}]}]
    run = ansible.play(
        cluster, rescued, variables=variables, host_variables={"node01": {"ansible_host": "nowhere"}}, groups=GROUPS
    )
    assert run.recap("rescued") == {"node01": 1, "node02": 0, "node03": 0}
    assert pkeys(cluster.fabric, "node03") == {0xFFFF, 0x8044} and master(cluster.fabric)[0] == guid_of(primary)
