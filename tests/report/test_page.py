"""The report's page, in Chromium."""

import csv
import json
import re
from xml.etree import ElementTree

import pytest

from lab import synthetic
from lab.fabric import Wiring, fat_tree
from lab.synthetic import call

LINKS = "[data-name=links]"


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of a run."""
    page = tmp_path / "report.html"

    def write_and_open(options, **view):
        result = call("ib_report", **options)
        assert not result.get("failed"), result
        browser.open(page, **view)
        if view.get("scripts", True):
            browser.wait_for("#verdict")
        return json.loads((tmp_path / "report.json").read_text())

    return write_and_open


def run_on(folder, hosts, radix=40, faults=True):
    return synthetic.bring_up(folder, synthetic.scan_fat_tree(folder, hosts, faults, radix), faults)


def element_count(browser):
    return browser.evaluate("document.querySelectorAll('*').length")


def test_a_small_cluster_shows_each_fault_in_the_list_on_the_map_and_in_the_heat_map(browser, show, tmp_path):
    report = show(run_on(tmp_path, 8, radix=8))

    assert browser.texts(".title b, #verdict h1") == ["InfiniBand bring-up of node[01-08]", "Fail"]
    assert sorted(browser.texts(".todo p")) == sorted(one["message"] for one in report["findings"])
    assert browser.texts(".map .tier") == ["Spine", "Leaf", "Adapters"]
    assert sorted(browser.texts(".marker text")) == [str(number + 1) for number in range(len(report["todo"]))]
    assert len(browser.texts(".map .missing")) == 1
    assert len(browser.texts(".heat .cell")) == 2 * 8
    slow = [f"✕{port['bandwidth_gbps']:.0f}" for port in report["ports"] if port["status"] == "slow"]
    assert [text for text in browser.texts(".cell") if "✕" in text] == slow
    assert "20.28.1002" in browser.texts("[data-name='versions in use'] tr:has(.warn)")[0]
    assert browser.texts("#changed td:first-child") == ["install mlnx-ofed-hpc", "reboot"]
    assert browser.texts("#skipped td") == report["skipped"]
    # Nothing is told by colour alone.
    assert all(re.fullmatch(r"[✓!✕\u2013]\w.+", text) for text in browser.texts(".badge"))


def test_the_top_says_which_hosts_stay_drained_and_that_a_run_was_partial(browser, show, tmp_path):
    options = run_on(tmp_path, 8, radix=8)
    options["records"].append(synthetic.record("scope", left_drained=["node2", "node5"], partial=True))

    report = show(options)

    assert (report["left_drained"], report["partial"]) == (["node2", "node5"], True)
    assert browser.texts("#left-drained") == ["Left drained by the bring-up: node[2,5]"]
    assert "not on the whole cluster" in browser.texts("#partial")[0]
    assert browser.texts(".todo h3")[:2] == ["Missing cable", "Degraded link"]


def test_the_top_says_which_hosts_are_back_in_service(browser, show, tmp_path):
    options = run_on(tmp_path, 8, radix=8, faults=False)
    options["records"] += [synthetic.record("return", host, message="Back in service") for host in ("node01", "node02")]

    show(options | {"flow": "return_to_service"})

    assert browser.texts(".returned") == ["Back in service: node[01-02]"]


def test_tables_sort_search_and_follow_the_map(browser, show, tmp_path):
    report = show(run_on(tmp_path, 48, radix=16))
    figures = sorted(port["bandwidth_gbps"] for port in report["ports"])

    for expected in (figures[:5], figures[::-1][:5]):
        browser.click("[data-name=ports] th:nth-child(4) button")
        assert [float(text) for text in browser.texts("[data-name=ports] td:nth-child(4)")] == expected
    browser.click("[data-name=ports] .action")
    assert len(browser.texts("[data-name=ports] tbody tr")) == 48

    browser.type(f"{LINKS} input", "1XHDR  leaf")
    assert browser.texts(f"{LINKS} td:last-child") == ["1xHDR"]
    browser.click(".node.switch")
    assert browser.texts(f"{LINKS} td:nth-child(3)") == ["spine01"] * 12
    # Only the first few hosts of a change are shown.
    browser.type("[data-name=changes] input", "node47 reboot")
    assert browser.texts("#changed td:first-child") == ["reboot"]


def test_a_pass_is_compared_with_the_run_before_and_fits_a_phone(browser, show, tmp_path):
    call("ib_report", **run_on(tmp_path, 8, radix=8), run="before")
    show(run_on(tmp_path, 8, radix=8, faults=False), width=380)

    assert browser.texts("#verdict h1") == ["Pass"] and browser.texts(".marker") == []
    assert "✓Gone" in browser.texts("#previous .badge")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_run_that_got_nowhere_has_a_page(browser, show, tmp_path):
    show({"hosts": ["node01"], "dest": tmp_path})
    assert "node01 has no record of the stage check" in " ".join(browser.texts(".todo p"))


def test_two_hosts_without_a_switch_have_a_page(browser, show, tmp_path):
    wiring = Wiring()
    for name in ("node01", "node02"):
        wiring.add_adapter(name)
    wiring.connect(("node01", 1), ("node02", 1))
    (tmp_path / "net").write_text(wiring.net_file())
    scan = call("ib_fabric", source=tmp_path / "net", snapshot=tmp_path / "fabric.json", fail_on="never")
    show(synthetic.bring_up(tmp_path, scan))
    assert browser.texts(f"{LINKS} td:last-child") == ["4xHDR"]


def test_without_scripts_the_closing_lines_are_shown(browser, show, tmp_path):
    show(run_on(tmp_path, 8, radix=8), scripts=False)
    assert "Verdict: fail" in browser.evaluate("document.body.innerText")


@pytest.mark.parametrize(
    ("description", "shown"),
    [
        (b"</script><img src=x onerror=alert(1)><!--", "</script><img src=x onerror=alert(1)><!--"),
        (b"=1+1 @REPORT@ @SUMMARY@ ]]> &lt;", "=1+1 @REPORT@ @SUMMARY@ ]]> &lt;"),
        (b"a\xff\xc3(\x1b b", r"a\xff\xc3(\x1b b"),
    ],
)
def test_a_nodes_description_stays_text(browser, show, tmp_path, description, shown):
    wiring = fat_tree(8, radix=8)
    wiring.devices["leaf01"].description = "NAME"
    wiring.set_rate(("leaf01", 1), "1xHDR")
    (tmp_path / "net").write_bytes(wiring.net_file().encode().replace(b"NAME", description))
    scan = call("ib_fabric", source=tmp_path / "net", snapshot=tmp_path / "fabric.json", fail_on="never")

    show(synthetic.bring_up(tmp_path, scan, faults=False))

    assert any(text.startswith(f"{shown} port 1 <->") for text in browser.texts(".todo p"))
    assert shown in browser.texts(".node title") and shown in browser.texts(f"{LINKS} td")
    assert browser.texts("img") == []
    assert shown in "".join(ElementTree.parse(tmp_path / "report.xml").getroot().itertext())
    rows = list(csv.reader((tmp_path / "report.csv").read_text(encoding="utf-8-sig").splitlines()))
    cells = [cell for row in rows for cell in row]
    assert ("'" + shown if shown.startswith("=") else shown) in cells
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_selene_has_the_three_tiers_that_its_switches_names_tell(browser, show, sample, tmp_path):
    source = sample("ibnetdiscover/selene-compute-hdr.txt")
    scan = call("ib_fabric", source=source, snapshot=tmp_path / "fabric.json", fail_on="never")

    report = show(synthetic.bring_up(tmp_path, scan))

    tiers = {(name[:2], tier) for name, tier, _ in report["nodes"] if tier > 0}
    assert tiers == {("LG", 1), ("ML", 1), ("CS", 2), ("MS", 2), ("CC", 3)}
    assert browser.texts(".map .tier") == ["Core", "Spine", "Leaf", "Adapters", "Pod"]
    assert "666 links of these inside switches, for SHARP" in browser.texts(".tiles p")
    assert len(browser.texts(".chip")) == 666 and element_count(browser) < 5000


@pytest.mark.full
def test_10000_hosts_are_grouped(browser, show, tmp_path):
    report = show(run_on(tmp_path, 10000))

    assert browser.texts(".map .count") == ["400", "500", "500", "10,000"]
    assert len(browser.texts(".map .bad")) == len(report["todo"]) == 40
    assert len(browser.texts(".heat .cell")) == 2 * 500 and element_count(browser) < 7000
    browser.click(".heat .shade4")
    assert len(browser.texts(".opened .cell")) == 20
    browser.type(f"{LINKS} input", "node09999")
    assert browser.texts(f"{LINKS} td:nth-child(3)") == ["leaf00500"]
    browser.click(".marker[href='#item-33']")
    assert browser.texts(".todo > li:target .number") == ["33"]


@pytest.mark.full
def test_10000_hosts_with_8_rails_have_a_page_of_at_most_15_mb(browser, show, tmp_path):
    report = show(synthetic.bring_up_on_rails(tmp_path, 10000))

    assert len(report["ports"]) == 80_000 and (tmp_path / "report.html").stat().st_size <= 15_000_000
    browser.type("#search", "node09999")
    assert len(browser.texts("[data-name='its links'] tbody tr")) == 8
    assert len(browser.texts("[data-name='its measurements'] tbody tr")) == 8
