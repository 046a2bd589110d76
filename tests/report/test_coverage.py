"""The page tells what its verdict is on, and what it leaves out."""

import json

from reporting import PlannedCluster

LINKS = "[data-name=links]"


def tile(browser, area):
    return browser.texts(f".tiles [data-area={area}] > *")[1:]


def test_an_acknowledged_link_is_shown_as_such_and_counted_beside_the_verdict(browser, cluster):
    cluster.narrow("leaf01", 1)

    report = cluster.run(acknowledged=[{"node": "leaf01", "port": 1, "reason": "ticket 7"}])
    browser.open(cluster.page)

    assert (report["verdict"], report["acknowledged_count"]) == ("pass", 1)
    assert browser.texts("#verdict p")[0] == "No open finding."
    assert browser.texts("#acknowledged-count") == ["1 acknowledged finding"]
    first_row = browser.texts(f"{LINKS} tr:first-child td")
    assert (first_row[0], first_row[-1]) == ("AAcknowledged: Degraded link", "1xHDR")
    assert browser.texts("#acknowledged td:last-child") == ["ticket 7"]
    assert browser.texts(".marker text") == ["A"]


def test_a_dead_leaf_is_drawn_with_its_cables_and_its_hosts(browser, cluster):
    cluster.switch_off("leaf02")

    report = cluster.run()
    browser.open(cluster.page)

    assert sorted(tier for _, tier, *_ in report["missing_nodes"]) == [0, 0, 0, 0, 1]
    assert browser.texts(".node.switch.missing text") == ["leaf02"]
    assert browser.texts(".map .lacking") == ["1 missing", "4 missing"]
    assert "0 of 4" in browser.texts(".node.missing text")
    assert len(browser.texts(".map path.missing")) == 8
    assert browser.texts(f"{LINKS} .badge.fail") == ["✕Missing with its switch"] * 8
    assert "1 missing switch; 4 adapters behind a missing switch" in tile(browser, "fabric")[-1]
    assert browser.is_in_view(".map .lacking ~ .lacking", scroll=True)
    browser.type("#search", "C-021")
    assert browser.texts("[data-name='its findings'] td[data-title=Check]") == ["node_missing"]


def test_a_dead_spine_is_drawn_from_an_earlier_scan_alone(browser, cluster, tmp_path):
    cluster.run(plan=False)
    earlier = json.loads((tmp_path / "fabric.json").read_text()) | {"scanned_at": 1_700_000_000}
    (tmp_path / "earlier.json").write_text(json.dumps(earlier))
    cluster.switch_off("spine02")

    cluster.run(plan=False, since=tmp_path / "earlier.json")
    browser.open(cluster.page)

    assert browser.texts(".node.switch text") == ["spine01", "spine02", "leaf01", "leaf02", "leaf03", "leaf04"]
    assert browser.texts(".node.switch.missing text") == ["spine02"]
    assert len(browser.texts(f"{LINKS} .badge.fail")) == 8


def test_a_tile_says_what_it_counts(browser, cluster):
    card = {"kind": "adapter", "name": "mlx5_0", "model": "MT_0000000228", "current": "20.31.1014", "status": "current"}

    cluster.run(versions=[card], maintenance=["node16"], skipped_checks=["pcie"], plan=False)
    browser.open(cluster.page)

    assert tile(browser, "firmware") == [
        "✓Pass",
        "15 of 15 drivers at the target version",
        "Left out: 15 adapters without a target version; 1 host in maintenance.",
    ]
    assert tile(browser, "hosts") == [
        "\u2013Checked in part",
        "15 of 15 hosts checked",
        "Left out: the checks PCIe link; 1 host in maintenance.",
    ]
    assert tile(browser, "fabric")[1:] == ["6 switches and 32 links", "Left out: the cabling against a plan."]
    assert tile(browser, "performance") == ["\u2013Not checked"]


def test_with_99_of_100_hosts_unreachable_no_tile_but_the_fabrics_passes(browser, tmp_path):
    cluster = PlannedCluster(tmp_path, hosts=100, radix=20)

    cluster.run(unreachable=cluster.hosts[1:])
    browser.open(cluster.page)

    assert tile(browser, "firmware") == [
        "\u2013Checked in part",
        "1 of 1 driver at the target version",
        "Left out: 99 unread hosts.",
    ]
    assert tile(browser, "hosts")[:2] == ["✕Fail", "1 of 100 hosts checked"]
    assert browser.texts("#unchecked-count")[0].startswith("Not checked: 99 of 100 hosts")
    assert browser.texts("#skipped .notice") == ["Hosts that were not checked: node[002-100]"]


def test_what_was_checked_is_listed_in_plain_words(browser, cluster):
    cabling, pcie = "The cables are where the plan has them", "Each card's PCIe link has its full width and speed"
    cluster.run()
    browser.open(cluster.page)
    assert {cabling, f"{pcie} (16 of 16 hosts)"} <= set(browser.texts("#checked li"))

    report = cluster.run(plan=False, skipped_checks=["pcie"])
    browser.open(cluster.page)

    checked = " ".join(browser.texts("#checked li"))
    assert "Each port is Active" in checked
    # A saved file has no counters.
    assert not any(words in checked for words in (cabling, pcie, "error counters", "bandwidth"))
    assert browser.texts("#skipped td") == report["skipped"]
    assert browser.texts("#unchecked-count") == [f"Not checked: {len(report['skipped'])} items"]


def test_the_title_and_the_tab_name_the_cluster_and_its_fabric(browser, cluster):
    cluster.run()
    browser.open(cluster.page)

    assert browser.texts(".title b, .fabrics") == ["InfiniBand bring-up of aurora", "Fabric 1 (master spine01)"]
    title = "Pass: InfiniBand bring-up of aurora, fabric 1 (master spine01), 2026-03-01 02:00 UTC"
    assert browser.evaluate("document.title") == title
