"""pkey_mismatch, on keys that the real OpenSM has handed out."""

import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fabric_files
import pytest
from managing import eventually

from lab.fabric import Wiring, fat_tree

TENANTS = """\
Default=0x7fff, ipoib: ALL=limited, SELF=full;
red=0x10, defmember=full: {node2}, {node3}=limited, {node5};
blue=0x20: {node4}=both, {node6};
"""


def two_leaves():
    wiring = Wiring()
    hosts = [wiring.add_adapter(f"node{number}").name for number in range(1, 7)]
    wiring.connect((wiring.add_switch("leaf1").name, 9), (wiring.add_switch("leaf2").name, 9))
    for index, host in enumerate(hosts):
        wiring.connect((host, 1), (f"leaf{index // 3 + 1}", index % 3 + 1))
    return wiring


GUIDS = {name: f"{device.port_guid():#018x}" for name, device in two_leaves().devices.items()}


def mismatches(result):
    assert "findings" in result, result
    return [finding for finding in result["findings"] if finding["check"] == "pkey_mismatch"]


def nodes_of(finding):
    return sorted(end["node"].split()[0] for end in finding["ends"])


def gaps(result):
    return [line for line in result["not_checked"] if "artition" in line or "enforce" in line]


class Site:
    def __init__(self, fabric, library):
        self.fabric, self.snapshot = fabric, fabric.folder / "fabric.json"
        plain = fabric.client_environment
        self.keeps_bits = True

        def environment(host=None):
            own = plain(host)
            return own | {"LD_PRELOAD": f"{library} {own['LD_PRELOAD']}"} if self.keeps_bits else own

        fabric.client_environment = environment

    def file(self, text, name="wanted.conf"):
        (self.fabric.folder / name).write_bytes(text.format_map(GUIDS).encode())
        return self.fabric.folder / name

    def sweep(self, text, **options):
        self.fabric.sweep(partition_config_file=self.file(text, "told.conf"), **options)

    def manage(self, text, **options):
        return self.fabric.start_manager(partition_config_file=self.file(text, "told.conf"), **options)

    def scan(self, wanted=None, **options):
        (self.fabric.folder / "blocks-asked").write_bytes(b"")
        options |= {"partition_config": self.file(wanted)} if wanted else {}
        return self.fabric.succeed("ib_fabric", fail_on="never", snapshot=self.snapshot, counters=False, **options)

    def judge(self, wanted):
        """The last scan, against another file."""
        return fabric_files.call(source=self.snapshot, partition_config=self.file(wanted), fail_on="never")

    def blocks_asked(self):
        return sorted((self.fabric.folder / "blocks-asked").read_bytes())


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("enforcement") / "enforcement.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", built, Path(__file__).with_name("enforcement.c")], check=True)
    return built


@pytest.fixture
def site(start_fabric, library):
    return Site(start_fabric(two_leaves()), library)


def test_a_fabric_without_partitions_passes_for_one_block_of_each_hosts_switch_port(site):
    site.fabric.start_manager()
    result = site.scan()
    assert result["verdict"] == "pass" and gaps(result) == []
    assert site.blocks_asked() == [0] * 6
    assert result["partitions"] == [{"pkey": "0x7fff", "full": 8, "limited": 0}]
    assert site.scan(routing=False)["verdict"] == "pass" and site.blocks_asked() == []


@pytest.mark.parametrize(("options", "blocks"), [({"allow_both_pkeys": "TRUE"}, 6), ({"part_enforce": "off"}, 0)])
def test_tenants_with_a_limited_default_partition_pass(site, options, blocks):
    site.manage(TENANTS, **options)
    result = site.scan(TENANTS)
    assert result["verdict"] == "pass" and gaps(result) == []
    assert site.blocks_asked() == [0] * blocks
    result = site.scan()
    assert result["verdict"] == "pass" and "partition_config is not given" in gaps(result)[0]


@pytest.mark.full
def test_a_manager_on_a_switch_passes(site):
    site.keeps_bits = False
    site.manage(TENANTS, host="leaf2")
    assert site.scan(TENANTS)["verdict"] == "pass"


@pytest.mark.full
def test_a_second_block_is_read_only_for_a_port_with_that_many_keys(site):
    text = "Default=0x7fff: ALL=full;\n" + "".join(f"p{key}={key}: {{node5}}=full;\n" for key in range(1, 41))
    site.manage(text)
    assert site.scan(text)["verdict"] == "pass"
    assert site.blocks_asked() == [0] * 6 + [1]


def test_each_way_to_differ_from_the_file_is_told_in_one_finding(site):
    site.manage(TENANTS)
    wanted = TENANTS.replace("{node3}=limited, {node5}", "{node3}, {node6}").replace("{node4}=both", "{node4}")

    (finding,) = mismatches(site.scan(wanted))

    assert finding["severity"] == "error" and nodes_of(finding) == ["node3", "node4", "node5", "node6"]
    for fact in (
        "0x0010 (red) is missing on node6 mlx5_0",
        "0x0010 (red) is not meant for node5 mlx5_0",
        "0x0010 (red) is limited, not full, on node3 mlx5_0",
        "0x0020 (blue) is full, not limited, on node4 mlx5_0",
    ):
        assert fact in finding["message"]
    assert mismatches(site.judge(wanted)) == [finding]
    assert mismatches(site.judge(TENANTS)) == []


@pytest.mark.full
def test_a_file_that_opensm_has_dropped_is_one_finding_that_marks_no_cable(start_fabric, tmp_path):
    fabric = start_fabric(fat_tree(60))
    file = tmp_path / "partitions.conf"
    file.write_bytes(b"Default=0x7fff:\r\n ALL=limited,\r\n SELF=full;\r\nred=0x10: ALL_CAS=full;\r\n")
    fabric.start_manager(partition_config_file=file)

    (finding,) = fabric.succeed("ib_fabric", partition_config=file, fail_on="never")["findings"]

    assert finding["ends"] == [] and "and 57 more" in finding["message"]
    assert "as without that file" in finding["message"] and "line 1 has a carriage return" in finding["message"]


def test_a_switch_port_that_enforces_an_old_table_is_named_and_kept_in_the_snapshot(site):
    site.sweep(TENANTS)
    changed = TENANTS.replace("{node3}=limited, {node5}", "{node3}, {node6}")
    site.keeps_bits = False  # So this sweep leaves the switches as they are.
    site.sweep(changed, part_enforce="off")
    site.keeps_bits = True

    (finding,) = mismatches(site.scan(changed))

    # The port of node5 has a key too many, as it would for a VF.
    assert nodes_of(finding) == ["node3", "node6"] and finding["severity"] == "error"
    assert finding["message"].startswith("leaf1 port 3 <-> node3 mlx5_0, leaf2 port 3 <-> node6 mlx5_0: the switch's")
    assert mismatches(site.judge(changed)) == [finding]
    site.sweep(changed, part_enforce="off")
    assert mismatches(site.scan(changed)) == []


def test_keys_that_the_manager_sets_in_mid_scan_are_no_finding(site):
    site.sweep("Default=0x7fff: ALL=full;\nold=0x30: ALL_CAS=full;\n")
    (site.fabric.folder / "hold").touch()
    with ThreadPoolExecutor() as pool:
        scan = pool.submit(site.scan, TENANTS)
        eventually((site.fabric.folder / "held").exists)
        site.sweep(TENANTS)
        (site.fabric.folder / "held").unlink()
        result = scan.result()
    assert mismatches(result) == [] and gaps(result) == []
    assert [partition["pkey"] for partition in result["partitions"]][:2] == ["0x0010", "0x0020"]


def test_a_partition_of_limited_members_warns_unless_its_full_member_is_elsewhere(site):
    text = TENANTS.replace("{node4}=both", "{node4}")
    site.manage(text)

    (finding,) = mismatches(site.scan())

    assert finding["severity"] == "warning" and nodes_of(finding) == ["node4", "node6"]
    assert len(mismatches(site.judge(text))) == 1
    assert mismatches(site.judge(text + "blue=0x20: 0x0c42a10300ffff01=full;")) == []
    # It follows from the file not being applied.
    assert [one["severity"] for one in mismatches(site.judge(TENANTS))] == ["error"]


@pytest.mark.full
def test_switches_as_full_members_do_not_let_limited_hosts_talk(site):
    site.manage("Default=0x7fff: ALL=full;\nred=0x10: ALL_SWITCHES=full, {node2}, {node3};\n")
    (finding,) = mismatches(site.scan())
    assert nodes_of(finding) == ["node2", "node3"]


@pytest.mark.full
def test_a_manager_that_is_a_limited_member_is_one_error(site):
    site.manage("Default=0x7fff: SELF=full, ALL=limited;\n")
    (finding,) = mismatches(site.scan())
    assert finding["severity"] == "error" and "manager on node1 mlx5_0 is a limited member" in finding["message"]


@pytest.mark.full
def test_members_of_a_partition_without_a_key_are_listed_as_not_checked(site):
    text = TENANTS + "green: {node2}=full, {node3}=full;\n"
    site.manage(text)
    result = site.scan(text)
    assert result["verdict"] == "pass" and "leaves the key to OpenSM" in gaps(result)[0]


def with_keys(keys):
    snapshot = fabric_files.snapshot_of(two_leaves())
    for node in snapshot["nodes"]:
        if own := keys.get(node["description"].split()[0], [0xFFFF]):
            node["ports"][0]["pkeys"] = own
    return snapshot


def test_a_port_without_the_default_key_is_an_error(judge):
    (finding,) = mismatches(judge(with_keys({"node2": [0x8010], "node3": [0x7FFF, 0x10]})))
    assert finding["severity"] == "error" and finding["message"].startswith("node2 mlx5_0: the default key 0x7fff")


def test_keys_that_are_not_known_are_not_checked(judge):
    result = judge(with_keys({"node2": None, "node3": [0xFFFF, 0x10], "node4": [0xFFFF, 0x10]}))
    assert mismatches(result) == []
    assert gaps(result)[0] == "Partitions of 1 port: their keys were not read."
    assert gaps(result)[1].startswith("Whether each partition has a full member")
    assert gaps(judge(fabric_files.snapshot_of(two_leaves()))) == [
        "Partitions: the source does not tell the ports' keys."
    ]


def test_a_file_that_is_missing_or_broken_is_refused_before_the_scan(tmp_path):
    file = tmp_path / "partitions.conf"
    assert "no such file" in fabric_files.call(partition_config=file)["msg"]
    file.write_text("Default=0x7fff: ALL=full;\nred=0x1g: ALL;\n")
    assert f"partition_config {file}, line 2: '0x1g'" in fabric_files.call(partition_config=file)["msg"]
    assert "would overwrite" in fabric_files.call(partition_config=file, snapshot=file)["msg"]


def random_file(chance):
    members = ["ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF", "NONE", *(f"{{{name}}}" for name in GUIDS)]
    kinds = ["", "=full", "=limited", "=both"]
    rules = []
    for key in chance.choices([0x7FFF, 0xFFFF, 0x10, 0x8010, 0x20], k=chance.randint(1, 5)):
        flag = chance.choice(["", ", defmember=full", ", defmember=both", ", indx0"])
        own = ", ".join(chance.choice(members) + chance.choice(kinds) for _ in range(chance.randint(1, 5)))
        rules.append(f"p={key:#x}{flag}: {own};\n")
    return "".join(rules)


def hosts_keys(snapshot):
    tables = [
        node["ports"][0]["pkeys"] for node in json.loads(snapshot.read_text())["nodes"] if node["kind"] != "switch"
    ]
    return [{key for key in table if key & 0x8000 or key | 0x8000 not in table} for table in tables]


@pytest.mark.parametrize("count", [2, pytest.param(100, marks=pytest.mark.full)])
def test_a_file_fits_exactly_where_opensm_makes_the_same_keys_of_it(site, count):
    chance = random.Random(count)
    keys = {}
    for text in (random_file(chance) for _ in range(count)):
        manager = site.manage(text, allow_both_pkeys=chance.choice(["TRUE", "FALSE"]))
        site.scan(routing=False)
        manager.kill()
        keys[text] = hosts_keys(site.snapshot)
        for other in [text, *chance.sample(list(keys), min(3, len(keys)))]:
            differs = any("differ from" in one["message"] for one in mismatches(site.judge(other)))
            assert differs == (keys[other] != keys[text]), (text, other)
