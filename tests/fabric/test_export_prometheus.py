"""The metrics of `ibkit export`, and the examples for them, against the real promtool, node_exporter and systemd."""

import json
import re
import shlex
import subprocess

import pytest
from commanding import IBKIT, ibkit
from exporting import export, saved, series_in
from planning import rail_tree
from running import CHECKOUT

from lab.fabric import fat_tree
from lab.prometheus import promtool, scrape

EXAMPLES = CHECKOUT / "examples"
HOSTILE = ['a"} 1\nevil{x="y', "back\\slash\\", "\\xff\\xfe\\x00", "{{ x }}", "\u202e\r\t\uffff", "twin", "twin", ""]


def accepted(metrics):
    done = promtool("check", "metrics", text=metrics)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    return series_in(metrics)


def test_hostile_names_and_duplicate_guids_are_served_beside_another_clusters(tmp_path):
    tree = fat_tree(8, radix=8)
    for number, text in enumerate(HOSTILE, start=1):
        tree.devices[f"node{number:02}"].description = text
        tree.set_rate((f"node{number:02}", 1), "1xHDR" if number < 4 else "4xHDR")
    tree.devices["leaf01"].description = HOSTILE[0]
    tree.devices["node07"].guid = tree.devices["node06"].guid
    counters = {(name, 1): {"symbol_error": 2**63, "VL15_dropped": 3} for name in tree.devices}
    source = saved(tmp_path, tree, counters=counters)
    (tmp_path / "served").mkdir()
    count = 0
    for number, name in enumerate(["one", HOSTILE[0]]):
        metrics = export(source, "prometheus", "--cluster-name", name).stdout
        (tmp_path / "served" / f"{number}.prom").write_text(metrics)
        count += len(accepted(metrics))

    served = scrape(tmp_path / "served")
    assert "\nnode_textfile_scrape_error 0\n" in served and "\nevil" not in served
    assert len(re.findall("^ibkit_", served, re.M)) == count > 100


def test_what_was_not_looked_at_has_no_series(tmp_path):
    found = accepted(export(EXAMPLES / "ibnetdiscover.txt", "prometheus").stdout)
    assert (found['ibkit_links{fabric="1"}'], found['ibkit_adapters{fabric="1"}']) == (8, 4)
    assert sorted(value for name, value in found.items() if "link_rate" in name) == [6.25e9] + [25e9] * 7
    assert not [name for name in found if re.search('_total|_ratio|timestamp|ports_read|area="hosts"', name)]

    half = export(saved(tmp_path, rail_tree(), unfinished=["The time ran out."]), "prometheus", status=3)
    found = accepted(half.stdout)
    assert (found["ibkit_verdict{}"], found["ibkit_scan_success{}"]) == (3, 0)
    assert not [name for name in found if re.match("ibkit_(links|findings|area)", name)]
    assert export(tmp_path / "absent", "prometheus", status=3).stdout == ""


def test_a_snapshot_has_the_verdict_of_its_scan(tmp_path):
    site, memory = rail_tree(), tmp_path / "memory.json"
    remember = ["--since", memory, "--snapshot", memory]
    ibkit("scan", "--source", saved(tmp_path, site), *remember, status=0)
    flapped = saved(tmp_path, site, counters={("leaf0r0", 39): {"link_downed": 1}}, scanned_at=1_700_000_300)
    ibkit("scan", "--source", flapped, *remember, status=2)
    ibkit("scan", "--source", memory, status=0)  # the growth cannot be found again

    piped = ibkit("export", "--source", "-", "--format", "prometheus", input=memory.read_text(), status=0)
    for done in (piped, export(memory, "prometheus", "--maintenance", "gpu01")):
        found = series_in(done.stdout)
        assert found["ibkit_verdict{}"] == 2
        assert found['ibkit_check_findings{check="counter_growth",severity="error"}'] == 1
        assert found['ibkit_scan_timestamp_seconds{fabric="1"}'] == 1_700_000_300

    site.set_rate(("leaf0r0", 1), "1xHDR")
    known = ["--acknowledged", '{"node": "gpu00"}', "--snapshot", tmp_path / "known.json"]
    ibkit("scan", "--source", saved(tmp_path, site), *known, status=0)
    for flags in ([], ["--maintenance", "gpu01"]):
        found = series_in(export(tmp_path / "known.json", "prometheus", *flags).stdout)
        assert (found["ibkit_verdict{}"], found["ibkit_acknowledged_findings{}"]) == (0, 1)


def test_a_counter_has_series_for_its_highest_ports_only(tmp_path):
    tree = fat_tree(1100)
    hosts = [name for name in tree.devices if name.startswith("node")]
    counters = {(name, 1): {"port_xmit_wait": count} for count, name in enumerate(hosts, start=1)}
    found = series_in(export(saved(tmp_path, tree, counters=counters), "prometheus").stdout)
    waits = sorted(value for name, value in found.items() if name.startswith("ibkit_port_xmit_wait_total"))
    assert waits == list(range(101, 1101))
    assert found['ibkit_ports_above_zero{fabric="1",metric="ibkit_port_xmit_wait_total"}'] == 1100


def test_the_rules_fire_on_a_fault_and_on_a_stale_file_and_not_on_a_healthy_fabric(tmp_path):
    def case(metrics, alerts, keeps_time=True, minutes=90):
        lines = [line.rpartition(" ") for line in metrics.splitlines() if not line.startswith("#")]
        values = {"ibkit_verdict_timestamp_seconds": "0+60x" if keeps_time else "0+0x"}
        series = [
            {"series": name, "values": values.get(name.partition("{")[0], f"{value}+0x") + str(minutes)}
            for name, _, value in lines
        ]
        wanted = [{"labels": f'{{alertname="Infiniband{name}"}}', "value": 1} for name in alerts]
        query = {"expr": 'group by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "80m"}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [query | {"exp_samples": wanted}]}

    def metrics_of(status=0, **changes):
        return export(saved(tmp_path, site, **changes), "prometheus", status=status).stdout

    site = rail_tree(hosts=4)
    healthy = metrics_of()
    cases = [
        case(healthy, []),
        case(healthy, ["MetricsStale"], keeps_time=False),
        case(healthy.replace('flow="scan"', 'flow="health"'), [], keeps_time=False),
        case(healthy, ["MetricsMissing"], minutes=55),
        case(metrics_of(counters={("leaf0r0", 1): {"symbol_error": 500}}), ["Warning"]),
        case(metrics_of(unfinished=["The time ran out."], status=3), ["NotScanned"]),
    ]
    site.set_rate(("leaf0r0", 1), "1xHDR")
    cases.append(case(metrics_of(), ["Error"]))
    rules = EXAMPLES / "prometheus-alerts.yml"
    (tmp_path / "cases.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": cases}))
    for done in (promtool("check", "rules", rules), promtool("test", "rules", tmp_path / "cases.yml")):
        assert done.returncode == 0, done.stdout + done.stderr


def test_systemd_takes_the_units():
    units = [EXAMPLES / f"ibkit-metrics.{kind}" for kind in ("service", "timer")]
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_the_service_replaces_the_file_whatever_the_scan_comes_to(tmp_path, start_fabric):
    unit = (EXAMPLES / "ibkit-metrics.service").read_text().replace("\\\n", " ")
    command = shlex.split(re.search("^ExecStart=(.*)", unit, re.M)[1].replace("$$", "$"))
    metrics = tmp_path / "served" / "infiniband-scan.prom"
    metrics.parent.mkdir()
    env = dict(re.findall(r"^Environment=(\w+)=(.*)", unit, re.M))
    env |= {"PATH": f"{IBKIT.parent}:{env['PATH']}", "METRICS": str(metrics), "STATE": str(tmp_path)}
    fabric = start_fabric(fat_tree(4, radix=8, hosts_per_leaf=2), registers=True)
    fabric.start_manager()

    def served():
        assert list(metrics.parent.iterdir()) == [metrics]
        return accepted(metrics.read_text())

    fabric.run(*command, env=env)
    healthy = served()
    assert (healthy["ibkit_verdict{}"], healthy["ibkit_scan_success{}"]) == (0, 1)
    assert healthy['ibkit_ports_read{fabric="1",metric="ibkit_port_symbol_bit_error_ratio"}'] > 0
    assert [name for name in healthy if name.startswith("ibkit_port_raw_bit_error_ratio{")]

    fabric.set_counter(("leaf02", 5), "LinkDownedCounter", 1)
    fabric.run(*command, env=env)
    assert served()["ibkit_verdict{}"] == 2
    assert re.search(r'\nibkit_port_link_downed_total\{.*node="leaf02",port="5"\} 1\n', scrape(metrics.parent))

    assert (tmp_path / "history").read_text().startswith("ibkit link history")
    (tmp_path / "fabric.json").write_text("damaged")
    done = fabric.run(*command, env=env, check=False)
    assert done.returncode == 3 and "ibkit: since" in done.stderr
    assert served() == {
        "ibkit_verdict{}": 3,
        "ibkit_scan_success{}": 0,
        "ibkit_verdict_timestamp_seconds{}": pytest.approx(metrics.stat().st_mtime, abs=60),
    }
