"""rail_crossed: hosts that are cabled unlike their peers, told without a plan."""

import random

import fabric_files
import planning
import pytest
from planning import rail_tree


@pytest.fixture
def check(judge):
    return lambda site, **options: judge(fabric_files.snapshot_of(site), **options)


def crossed(result):
    assert "findings" in result, result
    return [finding for finding in result["findings"] if finding["check"] == "rail_crossed"]


def unsure(result):
    return [line for line in result["not_checked"] if line.startswith("The rails")]


def exchange(site, one, other):
    site.move({(one, 1): (other, 1), (other, 1): (one, 1)})


def mend(site, findings):
    """Moves each plug to where its finding says that it belongs."""
    ends = [end for finding in findings for end in finding["ends"] if "belongs" in end]
    site.move({(end["node"], end["port"]): (end["belongs"]["node"], end["belongs"]["port"]) for end in ends})


def site_with(hosts):
    """`hosts` has each host's leaves, by device. Cables take a leaf's next free port."""
    site = planning.Site()
    site.switch("spine")
    for host, leaves in hosts.items():
        for device, leaf in leaves.items():
            if leaf not in site.devices:
                site.switch(leaf)
                site.connect((leaf, 40), ("spine", len(site.devices["spine"].peers) + 1))
            site.plug(host, device, leaf, len(site.devices[leaf].peers))
    return site


def on(*leaves, names=range(8)):
    return {f"mlx5_{name}": f"leaf{leaf}" for name, leaf in zip(names, leaves, strict=False)}


def gpus(count, leaves_of, first=0, family="gpu"):
    return {f"{family}{number:02}": leaves_of(number) for number in range(first, first + count)}


@pytest.mark.parametrize("rails", [2, 4])
def test_two_crossed_cables_are_one_warning_that_says_which_plugs_to_exchange(check, rails):
    site = rail_tree(8, rails)
    assert crossed(check(site)) == [] and unsure(check(site)) == []
    exchange(site, "gpu05 mlx5_0", "gpu05 mlx5_1")

    result = check(site)

    (finding,) = result["findings"]
    assert (finding["check"], finding["severity"], finding["host"]) == ("rail_crossed", "warning", "gpu05")
    assert finding["message"] == (
        "gpu05 is cabled unlike its peers: mlx5_0 is on leaf1r1 port 2, not on leaf1r0; mlx5_1 is on leaf1r0 port 2, "
        "not on leaf1r1. Exchange the plugs in gpu05 mlx5_0 and gpu05 mlx5_1."
    )
    assert unsure(result) == []
    assert crossed(check(site, routing=False)) == []
    assert check(site, maintenance=["gpu05"])["verdict"] == "pass"


def test_the_advice_mends_any_order_of_a_hosts_cables(check):
    chance = random.Random(1)
    for _ in range(12):
        site = rail_tree(16, 8, per_leaf=8)
        right = sorted(site.rows())
        hosts = [f"gpu{number:02}" for number in (*chance.sample(range(8), 2), chance.randrange(8, 16))]
        for host in hosts:
            ports = [(f"{host} mlx5_{rail}", 1) for rail in range(8)]
            site.move(dict(zip(ports, chance.sample(ports, 8), strict=True)))
        findings = crossed(check(site))
        assert sorted(finding["host"] for finding in findings) == sorted(hosts)
        mend(site, findings)
        assert sorted(site.rows()) == right


@pytest.mark.parametrize("other", ["gpu02 mlx5_3", "gpu09 mlx5_1"], ids=["another rail", "another group"])
def test_cables_that_two_hosts_have_exchanged_are_one_finding(check, other):
    site = rail_tree(16, 4, per_leaf=8)
    exchange(site, "gpu01 mlx5_1", other)
    (finding,) = crossed(check(site))
    assert finding["message"].endswith(f"Exchange the plugs in gpu01 mlx5_1 and {other}.")


@pytest.mark.parametrize("leaf", ["leaf0r2", "leaf1r1"])
def test_one_cable_on_a_wrong_leaf_is_sent_to_the_gap_that_it_left(check, leaf):
    site = rail_tree(16, 4, per_leaf=8)
    site.move({("leaf0r1", 3): (leaf, 20)})
    (finding,) = crossed(check(site))
    assert finding["message"].endswith(f"Move the plug from {leaf} port 20 to leaf0r1 port 3.")

    site.plug("ufm", "mlx5_0", "leaf0r1", 3)
    assert crossed(check(site)) == [] and "gpu02" in unsure(check(site))[0]


SOUND = {
    "a leaf for two rails": gpus(8, lambda _: on(0, 0, 1, 1)),
    "a leaf for each host": gpus(12, lambda host: on(*[host // 4] * 4)),
    "leaves filled in turn": gpus(20, lambda host: on(*((8 * host + rail) // 20 for rail in range(8)))),
    "rails filled in turn": gpus(30, lambda host: on(*((30 * rail + host) // 36 for rail in range(4)))),
    "every other host the other way round": gpus(12, lambda host: on(host % 2, 1 - host % 2)),
    "another naming": gpus(8, lambda _: on(0, 1, 2, 3)) | gpus(1, lambda _: on(1, 0, 2, 3, names=(0, 1, 4, 5)), 8),
    "another family": gpus(8, lambda _: on(0, 1)) | gpus(1, lambda _: on(1, 0), family="store"),
    "a host with half the cards": gpus(8, lambda _: on(0, 1, 2, 3)) | gpus(1, lambda _: on(1, 0), 8),
    "names shifted by a missing card": gpus(8, lambda host: on(0, 2, 3) if host == 3 else on(0, 1, 2, 3)),
    "storage on any rail's leaf": gpus(16, lambda host: on(0, 1, 2, 3, host % 4)),
    "storage on the next rail's leaf": gpus(16, lambda host: on(0, 1, 2, 3, host // 15)),
    "storage on a further leaf": gpus(16, lambda host: on(0, 1, 2, 3, 8 + host // 15)),
    "storage leaves of another size": gpus(32, lambda host: on(host // 16, 2 + host // 16, 8 + host // 17)),
    "too few peers": gpus(3, lambda host: on(0, 1) if host else on(1, 0)),
}


@pytest.mark.parametrize("design", SOUND)
def test_a_sound_design_has_no_finding(check, design):
    assert crossed(check(site_with(SOUND[design]))) == []


@pytest.mark.parametrize(
    "design", ["a leaf for two rails", "another naming", "storage on any rail's leaf", "storage on a further leaf"]
)
def test_crossed_cables_are_found_in_such_a_design_too(check, design):
    site = site_with(SOUND[design])
    exchange(site, "gpu02 mlx5_1", "gpu02 mlx5_2")
    assert [finding["host"] for finding in crossed(check(site))] == ["gpu02"]


@pytest.mark.parametrize("leaves", [on(1, 0, 3, names=(0, 1, 3)), on(1, 0, 2, 3, 9)], ids=["fewer", "more"])
def test_a_host_with_a_cable_fewer_or_more_is_still_compared(check, leaves):
    site = site_with(gpus(6, lambda host: leaves if host == 4 else on(0, 1, 2, 3)))
    assert [finding["host"] for finding in crossed(check(site))] == ["gpu04"]


def test_cards_of_another_model_are_not_compared(judge):
    site = rail_tree(4, 2)
    exchange(site, "gpu01 mlx5_0", "gpu01 mlx5_1")
    snapshot = fabric_files.snapshot_of(site)
    for node in snapshot["nodes"]:
        node["device_id"] += node["description"].startswith("gpu01")
    result = judge(snapshot)
    assert crossed(result) == [] and unsure(result)[0].startswith("The rails of 1 host (gpu01): too few like hosts")


def test_cables_that_go_to_any_leaf_have_no_finding(check):
    chance = random.Random(2)
    for ports, leaves, hosts in [(2, 8, 60), (4, 6, 24), (4, 30, 100), (8, 36, 70)] * 3:
        site = site_with(gpus(hosts, lambda _: on(*chance.sample(range(leaves), ports))))  # noqa: B023
        assert crossed(check(site)) == []
    pairs = gpus(72, lambda host: on(*chance.sample([host // 4 * 2, host // 4 * 2 + 1], 2)))
    assert crossed(check(site_with(pairs))) == []


def test_host_ports_name_the_adapters_that_have_no_name(check):
    site = rail_tree(4, 2)
    exchange(site, "gpu01 mlx5_0", "gpu01 mlx5_1")
    for device in site.devices.values():
        device.description = device.description if device.is_switch else "MT4123 ConnectX6   Mellanox Technologies"
    assert crossed(check(site)) == []
    (finding,) = crossed(check(site, host_ports=site.host_ports()))
    assert finding["message"].endswith("Exchange the plugs in gpu01 mlx5_0 and gpu01 mlx5_1.")


def test_a_plan_has_the_last_word_on_the_cables_that_it_tells(tmp_path):
    site = rail_tree(8, 2)
    right = site.rows()
    exchange(site, "gpu01 mlx5_0", "gpu01 mlx5_1")

    def checks(rows):
        return fabric_files.checks(site.compare(tmp_path, rows))

    assert checks(right) == ["link_swapped"]
    assert checks(site.rows()) == []
    assert checks([row for row in right if "gpu" not in row]) == ["rail_crossed"]
    assert checks([row.replace("mlx5_", "nic") for row in right]) == ["rail_crossed"]


def test_a_scan_finds_them(start_fabric):
    site = rail_tree(4, 2)
    exchange(site, "gpu02 mlx5_0", "gpu02 mlx5_1")
    fabric = start_fabric(site)
    fabric.start_manager()
    assert [finding["host"] for finding in crossed(fabric.succeed("ib_fabric"))] == ["gpu02"]


@pytest.mark.parametrize(
    ("file", "hosts"),
    [
        ("ibnetdiscover/dgx-ndr.txt", ["b08-p1-dgx-08-c01"]),  # its HCA-5 and HCA-6 are unlike those of 13 peers
        ("ibnetdiscover/selene-compute-hdr.txt", []),
        ("ibnetdiscover/putty-log-hdr.txt.gz", []),
        ("ibnetdiscover/lab-mixed-speeds.txt", []),
        ("ndt/director-hosts.ndt.gz", []),
    ],
)
def test_real_fabrics(sample, file, hosts):
    assert [one["host"] for one in crossed(fabric_files.call(source=sample(file), fail_on="never"))] == hosts
