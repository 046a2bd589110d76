"""Each variable of the role infiniband_opensm, by what a run makes of it on a lab host."""

import pytest
from effects import THOROUGHNESS, Scene, Shows, assert_effects, declared_variables, documented_variables, variables_of
from playing import OLDEST, Ansible
from running import succeed

from lab import CardSpec, HostSpec

TASKS = [
    {"ansible.builtin.import_role": {"name": "ibkit.infiniband.infiniband_opensm"}},
    {"ansible.builtin.debug": {"msg": "OpenSM {{ infiniband_opensm_result.version }}"}},
]
GUID, ROOT = "0x0c42a10300a1b2c4", "0x0c42a10300000077"
# The switch's manager has priority 5.
TAKES_OVER = {"infiniband_opensm_allow_takeover": True}
SCENES = [
    Scene(
        "--check",
        {
            "infiniband_opensm_allow_takeover": Shows(True, r'"OpenSM \d'),
            "infiniband_opensm_priority": Shows(7, r"\+sm_priority 7"),
            "infiniband_opensm_options": Shows({"sweep_interval": 31}, r"\+sweep_interval 31"),
            "infiniband_opensm_partitions": Shows([{"pkey": "0x9", "members": ["node01"]}], r"\+.*=0x0009"),
            "infiniband_opensm_port_guids": Shows([GUID], rf"\+.*{GUID}"),
            "infiniband_opensm_routing_engine": Shows("updn", r"\+routing_engine updn"),
            "infiniband_opensm_root_guids": Shows([ROOT], rf"\+{ROOT}"),
        },
    ),
    Scene(
        "--check",
        {
            "infiniband_opensm_guid": Shows("mlx5_1", r"\+guid 0x\w+1\b"),
            "infiniband_opensm_partitions_file": Shows("own.conf", r"\+own=0x44"),
        },
        TAKES_OVER,
    ),
    Scene("--check", {"infiniband_opensm_timeout": Shows("soon", "timeout.*soon")}, TAKES_OVER),
]


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    cluster = start_shared_cluster(HostSpec("node01", cards=[CardSpec(ports=2)]), fabric=True)
    cluster.fabric.start_manager("spine02", sm_priority=5)
    succeed(cluster.hosts["node01"], "ib_opensm", state="installed")
    return cluster


def test_each_documented_variable_has_a_case():
    assert variables_of(SCENES) == declared_variables("infiniband_opensm") == documented_variables("Subnet managers")


@THOROUGHNESS
def test_each_variable_has_its_effect(cluster, tmp_path, thorough):
    (tmp_path / "own.conf").write_text("Default=0x7fff, ipoib: ALL=full;\nown=0x44: ALL=full;\n")

    def observe(flag, variables):
        options = {"variables": variables, "groups": {"ib_subnet_managers": ["node01"]}, "status": None}
        return Ansible(OLDEST, tmp_path).play(cluster, TASKS, flag, "--diff", **options).output

    assert_effects(SCENES, lambda runs: [observe(*run) for run in runs], thorough)
