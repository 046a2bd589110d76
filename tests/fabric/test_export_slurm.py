"""topology.conf and the hosts to drain, from `ibkit export`, against Debian's real slurmctld."""

import itertools
import os
import re
import subprocess
import time

import pytest
from commanding import ibkit
from exporting import drained, expand, export, saved, switches
from fabric_files import unplug
from planning import SPLIT_QM8700, TITLES, Site, rail_tree
from running import CHECKOUT

from lab.fabric import fat_tree
from lab.slurm import Slurm

UNITS = {"leaf0r0": "gpu[00-03]", "leaf1r0": "gpu[04-07]"}
MISREAD = ["a,b", "n[1-9]", "x#y", "ALL", "-n", "k=v", "a\\", "localhost", "n" + "1" * 25, "é", "a\nSwitchName=x"]


def topology_of(folder, wiring, *flags):
    return export(saved(folder, wiring), "slurm", *flags).stdout


def plan_of(folder, site):
    (folder / "plan.csv").write_text("\n".join([TITLES, *site.rows(), ""]))
    return folder / "plan.csv"


def loaded(folder, topology, nodes):
    """Each switch's level and nodes, as Slurm has understood them without a complaint."""
    (folder / "slurm").mkdir()
    with Slurm(folder / "slurm", nodes, topology=topology) as slurm:
        shown = slurm.run("scontrol", "show", "topology")
        log = slurm.log()
    assert "Running as primary controller" in log
    assert [line for line in log.splitlines() if re.search(r"(?i)switch|topolog|hostlist|fatal|warning", line)] == []
    rows = re.findall(r"^SwitchName=(\S+) Level=(\d) .*?Nodes=(\S+)", shown, re.M)
    leaves = [node for _, level, hosts in rows if level == "0" for node in expand(hosts)]
    assert sorted(leaves) == sorted(nodes)
    return {name: (int(level), set(expand(hosts))) for name, level, hosts in rows}


@pytest.mark.parametrize(("name", "unit", "levels"), [("selene-compute-hdr.txt", 20, 2), ("dgx-ndr.txt", 18, 1)])
def test_slurm_loads_a_real_clusters_topology(tmp_path, sample, name, unit, levels):
    source = sample(f"ibnetdiscover/{name}")
    hosts = set(re.findall(r'^Ca.*# "(\S+) (?:mlx5_|HCA-)\d+ ?"', source.read_text(), re.M)) - {"localhost"}
    tree = loaded(tmp_path, export(source, "slurm").stdout, sorted(hosts))
    assert tree["fabric"] == (levels, hosts)
    assert max(len(nodes) for level, nodes in tree.values() if level == 0) == unit


def test_slurm_loads_rails_with_a_host_on_a_spine_and_names_that_it_would_misread(tmp_path):
    site = rail_tree(hosts=12, rails=4)
    site.plug("Login.example.org", "mlx5_0", "spine0", 30)
    site.devices["leaf1r0"].description = site.devices["leaf2r0"].description = "0 x,[1-2] #="
    site.devices["leaf0r0"].description = "fabric"
    names = [f"{name} mlx5_0" for name in MISREAD] + ["Mellanox Technologies Aggregation Node", "MT4123 ConnectX6 VPI"]
    for port, name in enumerate(names, start=10):
        site.add_adapter(f"odd{port}", name)
        site.connect(("leaf0r1", port), (f"odd{port}", 1))
    site.devices["odd20"].description = "a\nSwitchName=x Nodes=y"
    done = export(saved(tmp_path, site), "slurm")
    assert "Left out: 12 adapters without a host's name" in done.stderr

    tree = loaded(tmp_path, done.stdout, [*expand("gpu[00-11]"), "Login"])
    leaves = sorted(sorted(nodes) for level, nodes in tree.values() if level == 0)
    assert leaves == [["Login"], expand("gpu[00-03]"), expand("gpu[04-07]"), expand("gpu[08-11]")]


def test_slurm_reads_our_ranges_as_we_mean_them(tmp_path):
    names = [f"n{end}" for end in (8, 9, 10, "09", "010", "011", "099", 100, 0, "00", "1a", "2a", "-", -1)]
    names += ["7", "8", "1.1", "1.2", "r1n1", "r2n1", f"n{2**32 - 1}", f"n{2**32}", "n" + "9" * 18]
    loaded(tmp_path, topology_of(tmp_path, fat_tree(names, radix=64)), names)


@pytest.mark.parametrize("rails", [2, 3, 8])
def test_a_dead_or_miswired_port_changes_nothing_and_nor_does_where_the_scan_starts(tmp_path, rails):
    site = rail_tree(rails=rails)
    healthy = topology_of(tmp_path, site)
    assert switches(healthy) == UNITS and switches(healthy, "Switches") == {"fabric": "leaf0r0,leaf1r0"}
    unplug(site, ("leaf0r0", 1), ("leaf1r1", 39))
    site.move({("leaf1r1", 2): ("leaf0r1", 9)})
    site.devices = dict(reversed(site.devices.items()))
    found = topology_of(tmp_path, site)
    # Of two rails, either may be the stray one.
    assert found == healthy or (rails, switches(found)) == (2, {"leaf0r0": "gpu[00-03,05]", "leaf1r0": "gpu[04,06-07]"})


def test_three_tiers_have_a_switch_for_each_pod_also_with_a_stray_uplink(tmp_path):
    tree = fat_tree(48, radix=8)
    healthy = topology_of(tmp_path, tree)
    assert switches(healthy, "Switches") == {
        "pod-leaf01": "leaf[01-04]",
        "pod-leaf05": "leaf[05-08]",
        "pod-leaf09": "leaf[09-12]",
        "fabric": "pod-leaf[01,05,09]",
    }
    one, other = tree.peer(("leaf01", 5)), tree.peer(("leaf05", 5))
    unplug(tree, one, other)
    tree.connect(("leaf01", 5), other)
    tree.connect(("leaf05", 5), one)
    assert topology_of(tmp_path, tree) == healthy


def test_the_compute_fabric_decides_and_a_fabric_without_a_common_host_is_apart(tmp_path):
    site = rail_tree(rails=4)
    site.switch("a-storage")
    site.switch("test")
    for port, host in enumerate([*expand("gpu[00-07]"), "head"], start=1):
        site.plug(host, "mlx5_9", "a-storage", port)
    site.plug("lab1", "mlx5_0", "test", 1)
    site.plug("lab2", "mlx5_0", "test", 2)
    done = export(plan_of(tmp_path, site), "slurm")
    assert switches(done.stdout) == UNITS | {"a-storage": "head", "test": "lab[1-2]"}
    above = {"pod-leaf0r0": "leaf0r0,leaf1r0", "fabric": "pod-leaf0r0,a-storage", "fabric_2": "test"}
    assert switches(done.stdout, "Switches") == above
    assert "2 fabrics that share no host" in done.stderr


def test_hosts_that_are_off_keep_their_place_or_are_said(tmp_path):
    site = rail_tree()
    healthy, plan, memory = topology_of(tmp_path, site), plan_of(tmp_path, site), tmp_path / "memory.json"
    remember = ["--since", memory, "--snapshot", memory]
    ibkit("scan", "--source", saved(tmp_path, site), *remember, status=0)
    unplug(site, "gpu01 mlx5_0", "gpu01 mlx5_1")
    judge = ["--expected", plan, "--maintenance", "gpu01", "--snapshot", tmp_path / "judged.json"]
    ibkit("scan", "--source", saved(tmp_path, site), *judge, status=0)
    assert export(tmp_path / "judged.json", "slurm").stdout == healthy
    unplug(site, "leaf1r0", "leaf1r1")
    ibkit("scan", "--source", saved(tmp_path, site), *judge, status=2)
    assert "Give --expected to place the hosts" in export(tmp_path / "judged.json", "slurm").stderr
    assert switches(topology_of(tmp_path, site)) == {"leaf0r0": "gpu[00,02-03]"}

    assert topology_of(tmp_path, site, "--expected", plan) == healthy
    assert topology_of(tmp_path, site, *remember) == healthy
    assert export(memory, "slurm").stdout == export(memory, "slurm", "--expected", plan).stdout == healthy

    done = export(saved(tmp_path, site), "slurm", "--slurm-nodes", "GPU[01-03]")
    assert switches(done.stdout) == {"leaf0r0": "GPU[02-03]", "unplaced": "GPU01"}
    assert "No switch is known for GPU01." in done.stderr


@pytest.mark.parametrize("form", ["slurm", "drain", "netbox"])
def test_half_a_scan_is_not_exported(tmp_path, form):
    done = export(saved(tmp_path, rail_tree(), unfinished=["The time ran out."]), form, status=3)
    assert done.stdout == "" and "The time ran out." in done.stderr


def test_only_hosts_with_an_open_error_of_their_own_are_listed(tmp_path):
    site = rail_tree(hosts=16)
    plan = plan_of(tmp_path, site)
    assert export(saved(tmp_path, site), "drain", "--expected", plan).stdout == ""
    site.set_rate(("leaf0r0", 2), "1xHDR")
    site.set_rate(("leaf0r1", 39), "1xHDR")
    site.move({("leaf1r0", 1): ("leaf1r0", 2), ("leaf1r0", 2): ("leaf1r0", 1)})
    unplug(site, ("leaf2r1", 1), "leaf3r1")
    found = saved(tmp_path, site, counters={("leaf0r0", 1): {"symbol_error": 500}})

    listed = export(found, "drain", "--expected", plan).stdout
    wanted = {"gpu01": "link_degraded", "gpu04": "link_swapped", "gpu05": "link_swapped", "gpu08": "link_missing"}
    assert drained(listed) == wanted and "\t2023-11-14T22:13:20Z\t" in listed

    ibkit("scan", "--source", found, "--expected", plan, "--snapshot", tmp_path / "judged.json", status=2)
    assert export(tmp_path / "judged.json", "drain").stdout == listed
    for source in ([found, "drain", "--expected", plan], [tmp_path / "judged.json", "drain"]):
        spared = export(*source, "--maintenance", "gpu[04,08]", "--acknowledged", '{"node": "leaf0r0", "port": 2}')
        assert drained(spared.stdout) == {"gpu05": "link_swapped"}


def test_a_fault_of_all_hosts_lists_none(tmp_path):
    site = rail_tree()
    for name in site.devices:
        if name.endswith("mlx5_1"):
            site.set_rate((name, 1), "1xHDR")
    done = export(saved(tmp_path, site), "drain")
    assert done.stdout == "" and "so many share the error link_degraded: gpu[00-07]" in done.stderr


def test_the_example_drains_and_keeps_an_operators_reason(tmp_path):
    site = rail_tree()
    site.devices["leaf0r0"].description = 'it\'s "$(touch made)" State=IDLE `x` * %s'
    for port in (1, 2):
        site.set_rate(("leaf0r0", port), "1xHDR")
    fresh = export(saved(tmp_path, site, scanned_at=int(time.time())), "drain").stdout
    stale = export(saved(tmp_path, site, scanned_at=int(time.time()) - 7200), "drain").stdout
    nodes = expand("gpu[00-02]")

    with Slurm(tmp_path, nodes) as slurm:

        def apply(text, status=0, **variables):
            env = {"PATH": f"{slurm.programs}:{os.environ['PATH']}", **variables}
            command = [CHECKOUT / "examples" / "slurm-apply-drain-list.sh", "-"]
            done = subprocess.run(command, input=text, env=env, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == status, done
            return done.stdout + done.stderr

        slurm.update("gpu01", "DRAIN", "bad DIMM")
        before = [slurm.show(node) for node in nodes]
        first = fresh.splitlines(keepends=True)[0]
        assert apply("") == ""
        assert "more than 60 minutes ago" in apply(stale, status=1)
        assert "does not say when" in apply(re.sub(r"\t\S+\t", "\tunknown\t", fresh), status=1)
        assert "2 nodes to drain, more than 1" in apply(fresh + first.replace("gpu00", "gpu02"), 1, MAX_NODES="1")
        assert "is no list" in apply(fresh + "gpu02\n", status=1)
        for name in ("ALL", "gpu[00-02]", "gpu0."):
            assert "not a node of Slurm" in apply(first.replace("gpu00", name))
        assert [slurm.show(node) for node in nodes] == before

        assert apply(fresh, MAX_NODES="1") == "gpu00: drained\ngpu01: out already, and keeps its reason\n"
        reason = "InfiniBand: " + first.rstrip("\n").split("\t")[2]
        assert [slurm.show(node) for node in nodes] == [("IDLE+DRAIN", reason), *before[1:]]
        assert "$(touch made)" in reason and not (tmp_path / "made").exists()
        assert ": drained" not in apply(fresh) + apply(stale, MAX_AGE_MINUTES="180")


@pytest.mark.parametrize("example", ["slurm-apply-drain-list.sh", "slurm-health-check.sh"])
def test_the_examples_do_not_take_a_node_that_saves_power_for_one_that_is_out(example):
    [pattern] = re.findall(r"grep -Eq '(.*?State=.*?)'", (CHECKOUT / "examples" / example).read_text())
    states = ["IDLE+POWERED_DOWN", "MIXED+POWERING_DOWN", "IDLE+POWERED_DOWN+DRAIN", "DOWN*", "IDLE+FAIL", "IDLE"]
    shown = "".join(f"   State={state} Reason=DOWN\n" for state in states)
    out = subprocess.run(["grep", "-E", pattern], input=shown, capture_output=True, text=True, check=True).stdout
    assert re.findall(r"State=(\S+)", out) == states[2:5]


@pytest.mark.parametrize(("name", "nodes"), [("localhost", "gpu[00-03]"), ("ubuntu", "ubuntu,gpu[00-03]")])
def test_a_planned_host_keeps_its_leaf_whatever_is_plugged_in_its_place(tmp_path, name, nodes):
    site = rail_tree()
    plan = plan_of(tmp_path, site)
    for device in ("mlx5_0", "mlx5_1"):
        site.devices[f"gpu01 {device}"].description = f"{name} {device}"
    topology = export(saved(tmp_path, site), "slurm", "--expected", plan).stdout
    assert sorted(expand(switches(topology)["leaf0r0"])) == sorted(expand(nodes))


def test_of_two_fabrics_that_are_as_fast_the_one_with_more_leaves_decides(tmp_path):
    site = rail_tree(rails=1)
    site.switch("a-storage")
    for host in range(8):
        site.plug(f"gpu{host:02}", "mlx5_1", "a-storage", host + 1)
    topology = export(plan_of(tmp_path, site), "slurm").stdout
    assert switches(topology) == {"leaf0r0": "gpu[00-03]", "leaf1r0": "gpu[04-07]"}


@pytest.mark.full
def test_ten_thousand_hosts_with_eight_rails(tmp_path):
    site = Site()
    site.switch("core", SPLIT_QM8700)
    for unit, rail in itertools.product(range(320), range(8)):
        leaf, spine = f"leaf{unit}r{rail}", f"spine{unit // 32}r{rail}"
        site.switch(leaf)
        if spine not in site.devices:
            site.switch(spine)
            site.connect((spine, 40), ("core", unit // 32 * 8 + rail + 1))
        site.connect((leaf, 40), (spine, unit % 32 + 1))
        for port in range(1, 33):
            site.plug(f"gpu{unit * 32 + port:05}", f"mlx5_{rail}", leaf, port)
    topology = export(plan_of(tmp_path, site), "slurm").stdout
    assert switches(topology) == {f"leaf{u}r0": f"gpu[{u * 32 + 1:05}-{u * 32 + 32:05}]" for u in range(320)}
    assert len(switches(topology, "Switches")) == 11
