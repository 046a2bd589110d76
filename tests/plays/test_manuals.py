import re

import pytest
import yaml
from running import CHECKOUT

from lab import BASE_URL, HostSpec

MODULES = sorted(path.stem for path in (CHECKOUT / "modules").glob("*.cpp"))


@pytest.mark.full
def test_the_manuals_examples_run(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"), fabric=True)
    order = "facts repo ofed bundle hca_fw sriov opensm fabric switch_fw cable_fw ipoib tuning host_check perftest"
    order += " perf_plan record report"
    order += " mlnxos clusterkit"
    assert sorted(f"ib_{name}" for name in [*order.split(), "planner"]) == MODULES  # which every play runs
    tasks = []
    for name in order.split():
        manual = yaml.safe_load((CHECKOUT / "plugins" / "modules" / f"ib_{name}.yml").read_text())
        examples = manual["EXAMPLES"].replace("http://mirror.example.com/mlnx-os", f"{BASE_URL}/files")
        tasks += yaml.safe_load(examples.replace("/tmp/", f"{ansible.folder}/"))
    images = "{fw-ConnectX6-20_31_1014.bin.zip,fw-Quantum-27_2008_3328.bin.zip,cable-38_100_121.bin}"
    preparation = [{"ansible.builtin.raw": f"curl -so '/root/#1' '{BASE_URL}/firmware/{images}'"}]
    defaults = {
        "ibkit.infiniband.ib_repo": {"mirror": f"{BASE_URL}/repo"},
        "ibkit.infiniband.ib_bundle": {"mirror": f"{BASE_URL}/downloads"},
        "ibkit.infiniband.ib_ofed": {"tools": ["mstflint", "perftest", "unzip"]},
    }

    cluster.switches.start(["spine01", "spine02"])
    cluster.hosts["node01"].write("/root/switches.pem", cluster.switches.certificates.read_text())
    login = {"mlnxos_switch_password": "my_admin_password"}

    ansible.play(cluster, [{"block": preparation + tasks, "module_defaults": defaults}], variables=login)

    assert cluster.hosts["node01"].hardware()["cards"]["0000:41:00.0"]["flash_version"] == "20.31.1014"


def test_every_variable_of_the_roles_is_in_the_manual():
    used = set()
    for path in (CHECKOUT / "roles").rglob("*.yml"):
        used |= set(re.findall(r"(?<![\w.])infiniband_(?!stage)\w+", path.read_text()))
    manual = "".join(path.read_text() for path in (CHECKOUT / "docs").glob("*.md"))
    assert len(used) > 30
    assert {name for name in used if f"`{name}`" not in manual} == set()


def test_no_play_on_the_cluster_takes_the_sites_strategy():
    """Under free, run_once runs for every host, and so would a rollout of firmware."""
    files = [path for folder in (".", "common", "stages") for path in (CHECKOUT / "playbooks" / folder).glob("*.yml")]
    plays = [play for path in files for play in yaml.safe_load(path.read_text())]
    assert {play.get("strategy") for play in plays if play.get("hosts", "localhost") != "localhost"} == {"linear"}
