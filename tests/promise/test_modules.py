"""Each module takes its documented options, and returns its documented values with their types."""

import json

import pytest
import yaml
from running import CHECKOUT, call, succeed

from lab import BASE_URL, HostSpec

PLUMBING = {"ib_record", "ib_inventory_check", "ib_planner", "ibkit"}
TYPES = {"str": str, "int": int, "float": (int, float), "bool": bool, "list": list, "dict": dict}
FIRMWARE = f"{BASE_URL}/firmware"
ADAPTER_IMAGE = f"{FIRMWARE}/fw-ConnectX6-20_31_1014.bin"
REBOOT = "changes reboot_required reboot_reasons"
ROLLOUT = "versions findings changes"
SWITCH = {"switches": "spine01", "username": "admin", "password": "my_admin_password", "ca_path": "/root/switches.pem"}
PAIR = [{"role": "server"}, {"role": "client", "peer": "localhost"}]


def planned_hosts(count):
    port = {"number": 1, "link_layer": "infiniband", "state": "active", "rate_gbps": 200, "lanes": 4, "speed": "HDR"}
    return [
        {
            "name": f"node0{number}",
            "devices": [{"name": "mlx5_0", "ports": [port | {"guid": f"0x{number:016x}"}]}],
            "only_devices": ["mlx5_0"],
            "gpus": {"mlx5_0": 0},
        }
        for number in range(1, count + 1)
    ]


# For each module, calls as (options, the values that it must return).
CALLS = {
    "ib_facts": [({"exclude": ["mlx5_9"], "counters": False, "wait_for_links": 1}, "ansible_facts")],
    "ib_repo": [
        ({"check": True, "mirror": f"{BASE_URL}/repo", "version": "24.10-1.1.4.0", "priority": 490}, "url changes")
    ],
    "ib_ofed": [
        ({"check": True, "stack": "inbox", "headers_package": "linux-headers"}, f"versions {REBOOT}"),
        ({"compare_only": True}, "versions set_up"),
    ],
    "ib_bundle": [({"name": "hpcx", "version": "2.11.0", "mirror": f"{BASE_URL}/downloads"}, "changes home versions")],
    "ib_hca_fw": [
        ({"check": True, "images": [ADAPTER_IMAGE], "psid": "MT_0000000228"}, f"cards uncovered pending {REBOOT}"),
        ({"check": True, "images": [ADAPTER_IMAGE], "in_band": True}, ROLLOUT),
    ],
    "ib_switch_fw": [
        ({"check": True, "images": [f"{FIRMWARE}/fw-Quantum-27_2008_3328.bin"], "psid": "MT_0000000063"}, ROLLOUT)
    ],
    "ib_cable_fw": [
        (
            {
                "check": True,
                "image": f"{FIRMWARE}/cable-38_100_121.bin",
                "version": "38.100.121",
                "part_number": "MFS1S00-H010E",
            },
            ROLLOUT,
        )
    ],
    "ib_mlnxos": [
        ({**SWITCH, "check": True, "images": [f"{BASE_URL}/files/image-X86_64-3.9.3124.img"]}, "versions changes"),
        ({**SWITCH, "commands": ["no ib sm"]}, "configuration_errors changes"),
    ],
    "ib_sriov": [
        (
            {
                "check": True,
                "guid_scheme": "unique",
                "several_hosts": True,
                "devices": [{"device": "mlx5_0", "sriov_en": True, "num_of_vfs": 8, "policy": "Follow"}],
            },
            f"devices guids {REBOOT}",
        )
    ],
    "ib_ipoib": [
        (
            {
                "check": True,
                "base_address": "192.168.121.9",
                "interfaces": [{"name": "ib0", "offset": -3064461568, "prefix": 17}],
            },
            "interfaces addresses changes",
        )
    ],
    "ib_tuning": [
        (
            {
                "check": True,
                "mpi_defaults": True,
                "mpi_environment": "hpcx",
                "node_descriptions": True,
                "persist": False,
            },
            f"mpi_ports mpi_home {REBOOT}",
        )
    ],
    "ib_opensm": [
        (
            {
                "check": True,
                "priority": 15,
                "partitions": [{"pkey": "0x8001", "index0": True, "membership": "limited", "members": ["ALL"]}],
            },
            "instances faults version layout partitions_checksum changes",
        )
    ],
    "ib_fabric": [
        ({"fail_on": "never", "source": "/root/workbook"}, "unused_sheets"),
        (
            {
                "fail_on": "never",
                "counters": True,
                "sample_seconds": 0,
                "clear_counters": True,
                "route": {"from": "node01", "to": "node02"},
                "counter_limits": [{"counter": "symbol_error", "growth": 5, "per_seconds": 60}],
                "in_flight": 8,
                "in_flight_per_node": 1,
                "scan_seconds": 120,
                "cable_details_seconds": 60,
                "max_bit_error_rate": 1e-12,
            },
            "verdict summary findings finding_count counts acknowledged acknowledged_count not_checked managers master "
            "partitions cables route limits written cleared_ports checked",
        ),
        ({"fail_on": "never", "one_of_several": True}, "reached_ports plan_parts unused_acknowledgements"),
        ({"fail_on": "never", "cable_list": "/root/plan.csv"}, "written"),
        ({"fail_on": "never", "history": "/root/history"}, "history"),
        ({"fail_on": "never", "expected": "/root/plan.csv", "host_ports": [{"host": "node01"}]}, "read_as"),
    ],
    "ib_host_check": [
        (
            {"fail_on": "never", "rate_gbps": 200, "services": ["ssh"]},
            "verdict findings finding_count not_checked installed",
        )
    ],
    "ib_perftest": [({"ends": PAIR, "start_in": 0.1}, "results commands")],
    "ib_perf_plan": [
        (
            {
                "journal": "/root/journal",
                "hosts": planned_hosts(2),
                "start_delay": 1,
                "latency_peer_factor": 3,
                "settings": {"gpu_api": "cuda"},
            },
            "finished round fixed_rounds ends wait start_at",
        ),
        ({"journal": "/root/journal", "hosts": planned_hosts(1)}, "finished judgement wants_counters"),
        (
            {"journal": "/root/journal", "hosts": planned_hosts(2), "snapshot": "/root/pair.json", "soak_minutes": 1},
            "duration progress",
        ),
        ({"journal": "/root/journal", "results": [], "later_snapshots": {}, "soak_minutes": 1}, "judgement"),
    ],
    "ib_clusterkit": [
        (
            {"hosts": "node0[1-2]", "home": "/opt/hpcx", "latency_peer_factor": 3},
            "command verdict findings pairs limits folder",
        )
    ],
    "ib_report": [
        (
            {"dest": "/root/report", "hosts": ["node01"], "required_stages": ["firmware"], "cluster_name": "aurora"},
            "verdict findings finding_count summary written",
        ),
        ({"check": True, "dest": "/root/report", "hosts": ["node01"]}, "plan"),
    ],
}
FACTS = ["devices", "interfaces", "cards", "driver", "os", "kernel", "default_ipv4", "reboot_reasons", "rdma_jobs"]
# These take a failed change on a real kernel, and a bring-up's records. The tiers kernel and report read them.
NOT_REACHED = {"ib_sriov": {"default_prefix_refused"}, "ib_ipoib": {"rolled_back"}, "ib_report": {"plan_file"}}


@pytest.fixture(scope="module")
def host(start_shared_cluster):
    cluster = start_shared_cluster(HostSpec("node01"), HostSpec("node02"), fabric=True)
    host = cluster.hosts["node01"]
    cluster.switches.start(["spine01"])
    host.write("/root/switches.pem", cluster.switches.certificates.read_text())
    ends = [{"number": 1, "guid": hex(index + 1), "peer": [1 - index, 1]} for index in range(2)]
    nodes = [{"kind": "adapter", "description": "", "ports": [end]} for end in ends]
    host.write("/root/pair.json", json.dumps({"format": "ibkit.infiniband.fabric", "version": 1, "nodes": nodes}))
    host.write("/root/workbook", "#sheet: Cover\nHall 2\n#sheet: Links\nnode,port,peer,peer_port\nleaf01,1,spine01,1\n")
    succeed(host, "ib_ofed", stack="inbox")
    succeed(host, "ib_opensm", priority=15)
    succeed(host, "ib_bundle", **CALLS["ib_bundle"][0][0])
    return host


def assert_as_documented(values, documented):
    for name, entry in documented.items():
        assert name in values, f"{name} is documented, but no call returns it"
        assert isinstance(values[name], TYPES[entry["type"]]), f"{name} is {values[name]!r}"
        if entry["type"] == "dict":
            assert_as_documented(values[name], entry.get("contains", {}))


def test_each_module_is_called():
    assert set(CALLS) == {path.stem for path in (CHECKOUT / "modules").glob("*.cpp")} - PLUMBING


def test_a_rollout_on_a_numbered_fabric_takes_the_maintenance_of_the_others(host):
    options = CALLS["ib_switch_fw"][0][0] | {"maintenance": ["far-leaf"]}
    assert "far-leaf" in str(succeed(host, "ib_switch_fw", **options)["warnings"])
    assert "far-leaf" not in str(succeed(host, "ib_switch_fw", fabric=2, **options).get("warnings"))


@pytest.mark.parametrize("module", CALLS)
def test_a_module_returns_what_its_manual_says(host, module):
    returned = {}
    for options, names in CALLS[module]:
        result = succeed(host, module, **options)
        assert set(names.split()) <= set(result)
        returned |= result

    documented = yaml.safe_load((CHECKOUT / "plugins" / "modules" / f"{module}.yml").read_text())["RETURN"]
    assert_as_documented(
        returned, {name: documented[name] for name in documented.keys() - NOT_REACHED.get(module, set())}
    )


def test_several_hosts_do_not_get_the_default_vf_guids(host):
    devices = [{"device": "mlx5_0", "sriov_en": True, "num_of_vfs": 8}]
    assert call(host, "ib_sriov", check=True, devices=devices, several_hosts=True)["default_prefix_refused"]


def test_the_facts_have_their_documented_parts(host):
    assert set(FACTS) <= set(succeed(host, "ib_facts")["ansible_facts"]["infiniband"])
