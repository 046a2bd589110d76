"""The soak in the report."""

import json

import pytest

from lab.synthetic import call, record

CABLE = [{"node": "leaf01", "port": 1}, {"node": "a mlx5_0", "port": 1}]
OTHER = [{"node": "leaf01", "port": 2}, {"node": "b mlx5_0", "port": 1}]
FIGURES = {"minutes": 60, "cables": 2000, "routed_cables": 1999, "loaded_cables": 1999}
BITS = {"least_bits": 7.056e14, "least_loaded": "<b>leaf01</b> port 1"}


def finding(check, ends, severity="error"):
    return {"check": check, "severity": severity, "message": check, "ends": ends}


def report_on(folder, figures, under_soak=(), later=()):
    health = record("health", summary={"switches": 1, "adapters": 2, "links": 2}, findings=later)
    soak = record("soak", soak=figures) | {"scans": [{"fabric": 1, "data": {"findings": under_soak}}]}
    options = {"flow": "health", "snapshot": folder / "fabric.json"}
    result = call("ib_report", records=[health, soak], dest=folder, **options)
    return "\n".join(result["summary"]), json.loads((folder / "report.json").read_text())


def test_the_share_is_rounded_down_and_the_rate_up(tmp_path):
    summary, report = report_on(tmp_path, FIGURES | BITS)
    assert "Loaded 1999 of 2000 cables (99.9%)" in summary and "bit error rate above 4.3e-15" in summary
    assert report["verdict"] == "pass" and report["soak"]["bit_error_rate"] == pytest.approx(3 / 7.056e14, abs=0)


def test_what_is_not_known_is_said(tmp_path):
    summary, report = report_on(tmp_path, FIGURES | {"loaded_cables": 1000, "unknown_cables": 1000})
    assert "not known which were loaded" in summary and "rules out no bit error rate" in summary
    assert report["soak"]["bit_error_rate"] is None


def test_a_fault_that_the_last_scan_finds_again_is_one_finding(tmp_path):
    under_soak = [finding("link_flapping", CABLE), finding("counter_growth", OTHER, "warning")]
    later = [finding("counter_growth", CABLE[::-1]), finding("cable_errors", OTHER), finding("link_degraded", CABLE)]
    _, report = report_on(tmp_path, FIGURES, under_soak, later)
    assert sorted(one["check"] for one in report["findings"]) == ["cable_errors", "link_degraded", "link_flapping"]


@pytest.mark.full
def test_the_page_states_both_figures(browser, tmp_path):
    report_on(tmp_path, FIGURES | BITS)
    browser.open(tmp_path / "report.html")
    [text] = browser.texts("#soak")
    assert "(99.9%)" in text and "4.3e-15" in text and BITS["least_loaded"] in text
