"""The links' past in the report, from one night to the next."""

import json

from fabric_files import snapshot_of

from lab.fabric import fat_tree
from lab.synthetic import call, record

PAST = '[data-name="the links\' past"]'


def test_the_report_shows_a_links_past_and_its_replacement(browser, tmp_path):
    wiring, snapshot, source = fat_tree(8, hosts_per_leaf=4), tmp_path / "fabric.json", tmp_path / "source.json"
    wiring.devices["leaf01"].description = "<img src=x>"
    days = iter(range(100))

    def night(downs, serial="OLD1", history=tmp_path / "history"):
        day = next(days)
        found = snapshot_of(wiring, {end: {"link_downed": downs} for end in (("leaf01", 21), ("spine01", 1))})
        leaf = next(index for index, node in enumerate(found["nodes"]) if node["description"] == "<img src=x>")
        found |= {"scanned_at": 1_700_000_000 + 86_400 * day, "cables": [{"at": [leaf, 21], "serial_number": serial}]}
        source.write_text(json.dumps(found))
        scan = call("ib_fabric", source=source, snapshot=snapshot, history=history, fail_on="never")
        records = [record("health", **scan)]
        call("ib_report", flow="health", run=f"night {day}", records=records, snapshot=snapshot, dest=tmp_path)
        return json.loads((tmp_path / "report.json").read_text())

    def changes(report):
        return [(one["kind"], one["change"]) for one in report["previous"]["differences"]]

    for downs in range(4):
        report = night(downs)
    [item] = report["todo"]
    assert item["check"] == "link_flapping" and "the third flap in the last 30 days" in item["lines"][0]
    assert changes(night(3, history="")) == [("finding", "unchecked")]
    assert night(3)["verdict"] == "warn"

    report = night(4, "NEW1")

    assert report["verdict"] == "pass" and changes(report) == [("finding", "gone"), ("cable", "changed")]
    assert report["previous"]["differences"][1]["text"].endswith(": OLD1 was replaced")
    browser.open(tmp_path / "report.html")
    assert browser.texts(f"{PAST} tbody td")[:3] == ["<img src=x> port 21 <-> spine01 port 1", "0", "NEW1"]
    assert browser.texts(f"{PAST} tbody td div") == [
        "2023-11-20: 1 down by a restart, OLD1 was replaced",
        *(f"2023-11-{day}: 1 flap (1 down)" for day in (17, 16, 15)),
    ]
    assert browser.texts("img") == []
    assert changes(night(4, "NEW1")) == []
