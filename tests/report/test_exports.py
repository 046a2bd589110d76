"""The exports that ib_report writes beside the report."""

from pathlib import Path

import pytest
from exporting import drained, saved, series_in, switches
from fabric_files import unplug
from planning import TITLES, Site, rail_tree

from lab.prometheus import scrape
from lab.synthetic import call, record

HOSTS = [f"gpu{number:02}" for number in range(8)]
UNITS = {"leaf0r0": "gpu[00-03]", "leaf1r0": "gpu[04-07]"}
WHOLE_ONLY = ["drain-hosts.tsv", "topology.conf", "netbox-cables.csv"]


def scan(folder, site, changes=None, **options):
    folder.mkdir(exist_ok=True)
    source = saved(folder, site, **changes or {})
    return call("ib_fabric", source=source, snapshot=folder / "fabric.json", fail_on="never", **options)


def report(folder, *records, hosts=HOSTS, flow="health", check=False, cluster_name=None, **exports):
    options = {"flow": flow, "hosts": hosts, "snapshot": folder / "fabric.json", "_ansible_check_mode": check}
    options["cluster_name"] = cluster_name
    checked = [one for one in records if one["stage"] == "host_checks"]
    required = ["host_checks"] if checked else []
    result = call("ib_report", records=records, dest=folder, exports=exports, required_stages=required, **options)
    assert not result.get("failed"), result
    return result, {Path(path).name: Path(path).read_text() for path in result["written"]}


def test_the_inventorys_hosts_are_found_by_their_guids(tmp_path):
    site = rail_tree()
    ports = site.host_ports()
    for name, device in site.devices.items():
        if name.startswith(("gpu00", "gpu01")):
            device.description = "MT4123 ConnectX6   Mellanox Technologies"
    site.devices["gpu02 mlx5_0"].description = "gpu07 mlx5_9"
    site.set_rate(("gpu02 mlx5_0", 1), "1xHDR")
    for port, host in enumerate(["storage", "gpu03", "gpu03", "gpu03"], start=10):
        site.plug(host, f"mlx5_{port}", "leaf1r0", port)
    claim = record("check", "gpu00", port_guids=[port["guid"] for port in ports[0]["ports"]])
    health = record("health", **scan(tmp_path, site))

    result, files = report(
        tmp_path, claim, health, hosts=[*HOSTS[:7], "new"], host_ports=ports[1:], maintenance=HOSTS[7:]
    )

    assert switches(files["topology.conf"]) == UNITS | {"unplaced": "new"}
    assert [warning.partition(".")[0] for warning in result["warnings"]] == ["No switch is known for new"]
    assert drained(files["drain-hosts.tsv"])["gpu02"] == "link_degraded" and "gpu07\t" not in files["drain-hosts.tsv"]
    assert ",gpu01,dcim.interface,mlx5_1," in files["netbox-cables.csv"]


def test_the_plan_places_hosts_that_are_off_and_a_clean_run_empties_the_list(tmp_path):
    site, plan = rail_tree(), tmp_path / "plan.csv"
    plan.write_text("\n".join([TITLES, *site.rows(), ""]))
    unplug(site, "gpu01 mlx5_0", "gpu01 mlx5_1", "leaf1r0", "leaf1r1")
    _, files = report(tmp_path, record("health", **scan(tmp_path, site, expected=plan)), expected=plan)
    assert switches(files["topology.conf"]) == UNITS
    assert drained(files["drain-hosts.tsv"]) == {"gpu01": "node_missing"}

    _, clean = report(tmp_path, record("health", **scan(tmp_path, rail_tree(), expected=plan)), expected=plan)
    assert (clean["drain-hosts.tsv"], clean["topology.conf"]) == ("", files["topology.conf"])


def test_a_hosts_own_error_lists_it_unless_most_have_it(tmp_path):
    def finding(check, severity="error"):
        return {"check": check, "severity": severity, "message": "one\ttwo\n" + "é" * 400}

    own = {"gpu00": [finding("pcie"), finding("driver")], "gpu01": [finding("peer"), finding("port_rate", "warning")]}
    records = [record("host_checks", host, findings=[finding("memory_lock"), *own.get(host, [])]) for host in HOSTS[:7]]
    lost = record("host_checks", "gpu07", "unreachable", "No route to host.")
    result, files = report(tmp_path, record("health", **scan(tmp_path, rail_tree())), *records, lost)
    assert drained(files["drain-hosts.tsv"]) == {"gpu00": "pcie"}
    assert files["drain-hosts.tsv"].endswith("éé... And 1 more error.\n")
    assert "share the error memory_lock: gpu[00-06]" in result["warnings"][0]


@pytest.mark.parametrize("how", ["refused", "failed", "unfinished", "partial", "check mode"])
def test_a_part_does_not_replace_the_whole(tmp_path, how):
    site = rail_tree()
    site.set_rate(("leaf0r0", 1), "1xHDR")
    _, before = report(tmp_path, record("health", **scan(tmp_path, site)))
    unplug(site, "leaf1r0", "leaf1r1")
    changes = {"unfinished": ["The time ran out."]} if how == "unfinished" else {}
    records = {
        "refused": [record("input", status="failed", message="A typo.")],
        "failed": [record("health", status="failed", message="No adapter.")],
    }.get(how, [record("health", **scan(tmp_path, site, changes)), record("scope", partial=how == "partial")])

    _, files = report(tmp_path, *records, check=how == "check mode")

    assert [(tmp_path / name).read_text() for name in WHOLE_ONLY] == [before[name] for name in WHOLE_ONLY]
    if how in ("partial", "check mode"):
        assert "infiniband-health.prom" not in files
    else:
        found = series_in(files["infiniband-health.prom"])
        assert found["ibkit_scan_success{}"] == 0 and found["ibkit_verdict{}"] >= 2


def test_two_fabrics_and_two_flows_are_served_together(tmp_path):
    storage = Site()
    storage.switch("leaf0r0")
    for port, host in enumerate([*HOSTS, "head"], start=1):
        storage.plug(host, "mlx5_9", "leaf0r0", port)
    results = [scan(tmp_path, storage), scan(tmp_path / "fabric-2", rail_tree())]
    scans = [{key: result[key] for key in ("summary", "findings", "finding_count")} for result in results]
    health = record("health") | {
        "scans": [{"fabric": number, "host": "head", "data": data} for number, data in enumerate(scans, start=1)]
    }
    report(tmp_path, health, flow="bringup", cluster_name="aurora")
    _, files = report(tmp_path, health, hosts=[*HOSTS, "head"], cluster_name="aurora")

    assert sorted(switches(files["topology.conf"]).values()) == [*UNITS.values(), "head"]
    assert [files[name].count("\n") - 1 for name in ("netbox-cables.csv", "netbox-cables-2.csv")] == [9, 24]
    served = scrape(tmp_path)
    assert "\nnode_textfile_scrape_error 0\n" in served and served.count('\nibkit_links{cluster="aurora"') == 4
    assert 'ibkit_verdict{cluster="aurora",flow="health"} 0\n' in served
