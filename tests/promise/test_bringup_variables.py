"""Each variable of the bring-up, by what a playbook asks of the modules, runs on the hosts, prints and reports."""

import json
import re
import shutil

import pytest
import yaml
from effects import (
    THOROUGHNESS,
    Scene,
    Shows,
    assert_effects,
    declared_variables,
    documented_variables,
    variables_of,
)
from playing import OLDEST, Ansible
from running import CHECKOUT, succeed

from lab import BASE_URL, CardSpec, HostSpec

FIRMWARE = f"{BASE_URL}/firmware"
ADAPTER_IMAGE = f"{FIRMWARE}/fw-ConnectX6-20_31_1014.bin"
LAB = yaml.safe_load((CHECKOUT / "lab" / "variables.yml").read_text())
BASE = {
    "infiniband_stack": "inbox",
    **{name: LAB[name] for name in ("infiniband_mirror", "infiniband_download_mirror", "infiniband_skip_host_checks")},
}
SWITCHES = {"mlnxos_switch_hostname": "spine01", "mlnxos_switch_password": "my_admin_password"}
# Notes what goes to ssh's standard input. Ansible gives it a terminal when there is nothing to send.
SPY = """#!/bin/sh
[ -t 0 ] && exec ssh "$@"
printf '%s ' "$@" >"$0.$$.command"
tee "$0.$$.input" | ssh "$@"
"""


def option(module, name, value, sent=None):
    """The value reaches that option of the module on a host: as it is, or as `sent`."""
    return Shows(value, rf'(?m)^{module} .*"{name}": \[?{re.escape(json.dumps(value if sent is None else sent))}')


def download(prefix, module, version, *, installer=False):
    effects = {
        f"{prefix}_version": option(module, "version", version),
        f"{prefix}_package_url": Shows(
            f"file:///root/{prefix}.tgz", rf'(?m)^{module} .*"url": "[^"]*/root/{prefix}.tgz'
        ),
        f"{prefix}_checksum": option(module, "checksum", "sha256:" + prefix.encode().hex().ljust(64, "0")),
        f"{prefix}_dependencies": option(module, "dependencies", [f"for-{prefix}"]),
    }
    if installer:
        effects[f"{prefix}_install_options"] = option(module, "installer_options", [f"--for-{prefix}"])
    return effects


def only(value, line, *, but_no):
    return Shows(value, rf"(?m)\A(?!(?s:.*)^{but_no})(?s:.*)^{line}")


def limit(name, value):
    return Shows(value, rf'"{name}": ?{value}\b')


# Where each runs is a playbook and its flags.
SCENES = [
    Scene(
        "prepare --check",
        {
            **download("ofed", "ib_ofed", "5.6-1.0.3.3", installer=True),
            **download("mft", "ib_bundle", "4.20.0-34", installer=True),
            **download("hpcx", "ib_bundle", "2.11.0"),
            **download("ufm_telemetry", "ib_bundle", "1.10.5"),
            "infiniband_bundle_folder": option("ib_bundle", "folder", "/srv/bundles"),
            "hca_fw_image_url": option("ib_hca_fw", "images", ADAPTER_IMAGE),
            "hca_psid": option("ib_hca_fw", "psid", "MT_0000000228"),
        },
        {"infiniband_stack": "mlnx_ofed"},
    ),
    Scene(
        "prepare --check",
        {"infiniband_download_mirror": option("ib_bundle", "mirror", "/srv/mirror")},
        {"hpcx_version": "2.11.0"},
    ),
    Scene(
        "firmware --check",
        {
            "mlnxos_image_url": option("ib_mlnxos", "images", f"{BASE_URL}/files/image-X86_64-3.9.3124.img"),
            "mlnxos_switch_hostname": option("ib_mlnxos", "switches", "spine01"),
            "mlnxos_switch_username": option("ib_mlnxos", "username", "operator"),
            "infiniband_mlnxos_ca_file": Shows("switches.pem", r'(?m)^ib_mlnxos .*"ca_path": "/'),
            "infiniband_mlnxos_remove_old_images": option("ib_mlnxos", "remove_old_images", True),
            "infiniband_mlnxos_timeout": option("ib_mlnxos", "timeout", 1801),
            "pass_fail_criteria": option(
                "ib_mlnxos", "max_fail_percentage", {"mlnxos_upgrade": {"max_fail_percentage": 11}}, 11
            ),
        },
        SWITCHES | {"mlnxos_switch_hostname": "spine02"},
    ),
    Scene(
        "firmware --check",
        {
            "mlnxos_switch_password": option("ib_mlnxos", "password", "my_admin_password"),
            "infiniband_mlnxos_commands": option("ib_mlnxos", "commands", ["no ib sm"]),
            "infiniband_mlnxos_validate_certs": option("ib_mlnxos", "validate_certs", False),
            "switch_fw_image_url": option("ib_switch_fw", "images", f"{FIRMWARE}/fw-Quantum-27_2008_3328.bin"),
            "switch_psid": option("ib_switch_fw", "psid", "MT_0000000063"),
            "infiniband_in_band_adapters": option("ib_hca_fw", "devices", ["node02"]),
            "iffu_image_url": option("ib_cable_fw", "image", f"{FIRMWARE}/cable-38_100_121.bin"),
            "iffu_fw_version": option("ib_cable_fw", "version", "38.100.121"),
            "cable_part_number": option("ib_cable_fw", "part_number", "MFS1S00-H010E"),
            "iffu_auto_update": option("ib_cable_fw", "auto_update", True),
            "infiniband_allow_link_loss": option("ib_switch_fw", "allow_link_loss", True),
            "infiniband_allow_downgrade": option("ib_switch_fw", "allow_downgrade", True),
            "infiniband_rollout_options": option("ib_switch_fw", "settle_seconds", {"settle_seconds": 601}, 601),
        },
        {"mlnxos_switch_hostname": "spine01", "hca_fw_image_url": ADAPTER_IMAGE},
    ),
    Scene(
        "subnet_managers",
        {
            "infiniband_link_timeout": option("ib_fabric", "wait_for_master", 121),
            "infiniband_hosts": only("node01", "node01 +: ok=", but_no="node02 +: ok="),
        },
    ),
    Scene(
        "health",
        {
            "infiniband_report_dir": Shows("reports", "(?m)^reports/health/report.json"),
            "infiniband_cluster_name": Shows("aurora", 'ibkit_verdict{cluster="aurora"'),
            "infiniband_slurm_nodes": Shows("node[01-02],spare", "SwitchName=unplaced Nodes=spare"),
            "infiniband_expected_topology": Shows("plan.csv", "leaf77"),
            "infiniband_node_name_map": Shows("names.map", "first-leaf"),
            "infiniband_skip_drift": Shows(["vfs"], "`infiniband_skip_drift` has `vfs`"),
            "infiniband_acknowledged": Shows(
                [{"node": "leaf02", "port": 22, "reason": "ticket 7"}], "(?m)^ib_fabric .*ticket 7"
            ),
            "infiniband_accept_removed": option("ib_fabric", "accept_removed", ["leaf09"]),
            "infiniband_accept_mended": option("ib_fabric", "accept_mended", ["leaf01 port 21"]),
            "infiniband_maintenance": option("ib_fabric", "maintenance", "node02"),
            "infiniband_fabric_options": option("ib_fabric", "in_flight", {"in_flight": 7}, 7),
            "infiniband_expected_ports": option("ib_host_check", "ports", ["mlx5_0:1"]),
            "infiniband_expected_rate_gbps": option("ib_host_check", "rate_gbps", 400),
            "infiniband_ping_peers": option("ib_host_check", "peers", ["127.0.0.7"]),
            "infiniband_skip_host_checks": option("ib_host_check", "skip_checks", ["memory_lock"]),
        },
    ),
    Scene(
        "health",
        {
            "infiniband_health_check_hosts": only(False, "ib_fabric ", but_no="ib_host_check "),
            "infiniband_health_measure": Shows(True, "(?m)^ib_write_bw "),
        },
    ),
    Scene(
        "verify",
        {
            "infiniband_scan_fabric": only(False, "ib_write_bw ", but_no="ib_fabric "),
            "infiniband_perftest_schedule": Shows("full", r'"schedule": ?"full"'),
            "infiniband_perftest_settings": Shows({"size": 4096}, r"(?m)^ib_write_bw .*\b4096\b"),
            "infiniband_perftest_start_delay": limit("start_delay", 1),
            "infiniband_perftest_timeout": option("ib_perftest", "timeout", 121),
            "infiniband_perftest_tcp_port": Shows(19515, r"(?m)^ib_write_bw .*\b19515\b"),
            "infiniband_perftest_address": Shows("{{ inventory_hostname }}", r"(?m)^ib_write_bw .* node0\d"),
            "infiniband_perftest_devices": only(["mlx5_0"], "ib_write_bw .*mlx5_0", but_no="ib_write_bw .*mlx5_1"),
            "infiniband_perftest_gpus": Shows({"mlx5_0": 0}, "(?m)^ib_write_bw .*--use_cuda"),
            "infiniband_floor_percent": limit("floor_percent", 81),
            "infiniband_peer_percent": limit("peer_percent", 91),
            "infiniband_latency_warning_us": limit("latency_warning_us", 2.5),
            "infiniband_latency_p99_us": limit("latency_p99_us", 4.5),
            "infiniband_latency_peer_factor": limit("latency_peer_factor", 2.7),
        },
    ),
    Scene(
        "verify",
        {
            "infiniband_other_routing_engine": Shows("ar_ftree", "ar_ftree"),
            "infiniband_soak_minutes": Shows(0.05, r"(?ms)^Soak: 0.1 min. Loaded 4 of .*^ib_write_bw [^\n]* -D 4 "),
        },
    ),
    Scene(
        "clusterkit --check",
        {
            "clusterkit_hostname": Shows("node0[1-2]", r'(?m)^ib_clusterkit .*"hosts": .*node0'),
            "clusterkit_options": option("ib_clusterkit", "options", ["--traffic", "1"]),
            "clusterkit_path": option("ib_clusterkit", "path", "/srv/clusterkit.sh"),
            "ib_device": option("ib_clusterkit", "devices", "mlx5_0"),
            "infiniband_clusterkit_hpcx": option("ib_clusterkit", "home", "/srv/hpcx"),
            "infiniband_clusterkit_timeout": option("ib_clusterkit", "timeout", 14401),
        },
    ),
    Scene(
        "firmware --check",
        {"infiniband_firmware_fabrics": Shows(["storage"], "infiniband_firmware_fabrics has .*storage")},
        {"switch_fw_image_url": f"{FIRMWARE}/fw-Quantum-27_2008_3328.bin"},
    ),
    # These reach no module. The planner's unit tests and tests/plays/test_prepare.py see what they do to a rollout.
    Scene("prepare --check", {"infiniband_host_canary": Shows("maybe", "infiniband_host_canary.*maybe")}),
    Scene("prepare --check", {"infiniband_replace_canary": Shows("maybe", "infiniband_replace_canary.*maybe")}),
    Scene("prepare --check", {"infiniband_host_batch_size": Shows(0, "infiniband_host_batch_size.*from 1 up")}),
    Scene(
        "return_to_service --check --limit=node02",
        {"infiniband_reference_hosts": Shows("node01", "References: node01")},
    ),
    # tests/plays/test_upgrade.py and the planner's unit tests see what these do to an upgrade.
    Scene(
        "upgrade --check",
        {
            "infiniband_allow_undrained": Shows(True, "Would upgrade node"),
            "infiniband_max_out_of_service": Shows("100%", "At most 2 hosts would be out"),
            "infiniband_busy_poll_seconds": Shows(7, "asked every 7 s"),
            "infiniband_busy_wait_minutes": Shows(90, "for up to 90 minutes"),
        },
        {"hca_fw_image_url": ADAPTER_IMAGE},
    ),
    Scene(
        "upgrade --check",
        {"infiniband_busy_tasks": Shows("/absent.yml", "infiniband_busy_tasks is /absent.yml, but")},
        {"hca_fw_image_url": ADAPTER_IMAGE},
    ),
    Scene("upgrade --check", {"infiniband_allow_manager_outage": Shows("maybe", "allow_manager_outage.*maybe")}),
]
# These take a site's own task files, or a playbook that no scene runs. Their cases are in these files of tests/plays.
TESTED_ELSEWHERE = {
    "infiniband_already_drained": "test_scope.py",
    "infiniband_bug_report_timeout": "test_bug_report.py",
    "infiniband_drain_may_defer": "test_upgrade.py",
    "infiniband_host_busy": "test_upgrade.py",
    "infiniband_resume_any_reason": "test_return_to_service.py",
    "infiniband_resumed": "test_return_to_service.py",
}


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    cluster = start_shared_cluster(
        *(HostSpec(name, cards=[CardSpec(ports=2)]) for name in ("node01", "node02")), fabric=True
    )
    cluster.fabric.start_manager("spine02")
    cluster.switches.start(["spine01", "spine02"])
    for host in cluster.hosts.values():
        succeed(host, "ib_ofed", stack="inbox", tools=["infiniband-diags", "mstflint", "perftest", "libarchive13"])
        host.write("/lab/state/perftest-has-cuda", "")
    return cluster


def module_calls(folder):
    for command in folder.glob("ssh.*.command"):
        modules = re.findall(r'"\$d"/(\w+)-\$h', command.read_text())
        lines = command.with_suffix(".input").read_bytes().splitlines()
        if all(line.startswith(b"{") for line in lines):  # else it was a binary
            yield from (
                f"{module} {json.dumps(json.loads(line))}" for module, line in zip(modules, lines, strict=False)
            )


def observe(cluster, folder, where, variables):
    folder.mkdir()
    (folder / "ssh").write_text(SPY)
    (folder / "ssh").chmod(0o755)
    (folder / "plan.csv").write_text(cluster.fabric.cable_list().replace("leaf02", "leaf77"))
    leaf = re.search(r'switchguid=(0x\w+).*\n.*"leaf01"', cluster.fabric.run("ibnetdiscover"))[1]
    (folder / "names.map").write_text(f'{leaf} "first-leaf"\n')
    shutil.copy(cluster.switches.certificates, folder / "switches.pem")
    for host in cluster.hosts.values():
        host.run("rm -rf /var/lib/ibkit/records /var/lib/ibkit/reports /var/lib/ibkit/fabric")
        host.clear_logs()
    playbook, *flags = where.split()
    if "infiniband_hosts" in variables:
        flags += ["--extra-vars", f"infiniband_hosts={variables['infiniband_hosts']}"]
    variables = {**BASE, **variables, "ansible_ssh_executable": str(folder / "ssh")}

    run = Ansible(OLDEST, folder).play(
        cluster, f"ibkit.infiniband.{playbook}", *flags, variables=variables, status=None
    )

    files = [path for name in ("report.json", "journal.json", "*.prom", "topology.conf") for path in folder.rglob(name)]
    reports = [f"{path.relative_to(folder)}\n{path.read_text()}" for path in files]
    tests = [line for host in cluster.hosts.values() for line in host.calls("ib_write_bw")]
    return "\n".join([run.output, *module_calls(folder), *tests, *reports])


def test_each_documented_variable_has_a_case():
    for name, file in TESTED_ELSEWHERE.items():
        assert name in (CHECKOUT / "tests" / "plays" / file).read_text()
    documented = documented_variables("Bring-up")
    assert documented == declared_variables("infiniband_stage")
    public = {name for name in documented if not name.startswith("infiniband_stage_")}
    assert public <= variables_of(SCENES) | TESTED_ELSEWHERE.keys()


@THOROUGHNESS
@pytest.mark.parametrize("scene", SCENES, ids=lambda scene: scene.where.split()[0])
def test_each_variable_has_its_effect(cluster, tmp_path, scene, thorough):
    def observe_each(runs):
        return [observe(cluster, tmp_path / str(number), *run) for number, run in enumerate(runs)]

    assert_effects([scene], observe_each, thorough)
