import re

import pytest
import yaml
from running import CHECKOUT

from lab import BASE_URL, HostSpec

MODULES = sorted(path.stem for path in (CHECKOUT / "modules").glob("*.cpp"))
MANUALS = {name: yaml.safe_load((CHECKOUT / "plugins" / "modules" / f"{name}.yml").read_text()) for name in MODULES}


@pytest.mark.full
def test_the_manuals_examples_run(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"), fabric=True)
    order = "facts repo ofed bundle hca_fw sriov opensm fabric switch_fw cable_fw ipoib tuning host_check perftest"
    order += " perf_plan record report"
    order += " mlnxos clusterkit"
    assert {f"ib_{name}" for name in order.split()} == set(MODULES) - {"ib_planner", "ibkit"}  # a bring-up runs those
    tasks = []
    for name in order.split():
        examples = MANUALS[f"ib_{name}"]["EXAMPLES"].replace("http://mirror.example.com/mlnx-os", f"{BASE_URL}/files")
        tasks += yaml.safe_load(examples.replace("/tmp/", f"{ansible.folder}/"))
    images = "{fw-ConnectX6-20_31_1014.bin.zip,fw-Quantum-27_2008_3328.bin.zip,cable-38_100_121.bin}"
    preparation = [{"ansible.builtin.raw": f"curl -so '/root/#1' '{BASE_URL}/firmware/{images}'"}]
    defaults = {
        "ibkit.infiniband.ib_repo": {"mirror": f"{BASE_URL}/repo"},
        "ibkit.infiniband.ib_bundle": {"mirror": f"{BASE_URL}/downloads"},
        "ibkit.infiniband.ib_ofed": {"tools": ["mstflint", "perftest", "libarchive13"]},
    }

    cluster.switches.start(["spine01", "spine02"])
    cluster.hosts["node01"].write("/root/switches.pem", cluster.switches.certificates.read_text())
    login = {"mlnxos_switch_password": "my_admin_password"}

    ansible.play(cluster, [{"block": preparation + tasks, "module_defaults": defaults}], variables=login)

    assert cluster.hosts["node01"].hardware()["cards"]["0000:41:00.0"]["flash_version"] == "20.31.1014"


@pytest.mark.parametrize("module", [name for name in MODULES if "reboot_required" in MANUALS[name].get("RETURN", {})])
def test_a_module_that_can_ask_for_a_reboot_shows_one_without_python(module):
    tasks = yaml.safe_load(MANUALS[module]["EXAMPLES"])
    results = {f"{task['register']}.reboot_required | default(false)" for task in tasks if "register" in task}
    (reboot,) = [task for task in tasks if "ibkit.infiniband.reboot" in task]
    assert reboot["when"] in results and reboot["throttle"] == 1


@pytest.mark.full
def test_the_example_of_a_reboot_works_without_python(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    host = cluster.hosts["node01"]
    host.run("apt-get update && apt-get install -y mstflint libarchive13")
    host.run(f"cd /root && curl -fsSO {BASE_URL}/firmware/fw-ConnectX6-20_31_1014.bin.zip")
    assert host.run("compgen -c python", check=False).stdout == ""
    for arguments, reboots in ((["--check"], 0), ([], 1), ([], 1)):
        ansible.play(cluster, yaml.safe_load(MANUALS["ib_hca_fw"]["EXAMPLES"]), *arguments)
        assert host.reboots == reboots
    assert host.hardware()["cards"]["0000:41:00.0"]["running_version"] == "20.31.1014"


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
