"""Routes, rails, partitions and the cables' readings in the report, from scans of simulated fabrics."""

import csv
import json

import fabric_files
import planning
import pytest
from routing import Tables, engine_flags, ring, two_tiers
from running import CHECKOUT

from lab import synthetic
from lab.fabric import Fabric, fat_tree
from lab.synthetic import call, record

DAY = 86_400
WORST, MODELS, PLUGS = (f"[data-name='{name}']" for name in ("worst links", "cable models", "cable inventory"))


class Nights:
    """One health check after the other."""

    def __init__(self, folder):
        self.folder, self.snapshot, self.count = folder, folder / "fabric.json", 0

    def scan(self, fabric, **options):
        arguments = json.dumps({"snapshot": self.snapshot, "fail_on": "never", **options}, default=str)
        return self.report(json.loads(fabric.run(CHECKOUT / "build/bin/ib_fabric", "-", input=arguments).stdout))

    def read(self, found, **options):
        (self.folder / "found.json").write_text(json.dumps(found))
        options |= {"source": self.folder / "found.json", "snapshot": self.snapshot}
        return self.report(call("ib_fabric", fail_on="never", **options))

    def report(self, scan):
        """What has become of each finding of the night before, and what is new."""
        self.count += 1
        options = {"records": [record("health", **scan)], "snapshot": self.snapshot, "dest": self.folder}
        self.result = call("ib_report", flow="health", run=f"night {self.count}", **options)
        assert not self.result.get("failed") and "warnings" not in self.result, self.result
        earlier, self.json = getattr(self, "json", {"findings": []}), json.loads(self.text("report.json"))
        checks = {one["message"]: one["check"] for one in earlier["findings"] + self.json["findings"]}
        differences = (self.json["previous"] or {"differences": []})["differences"]
        return {checks[one["text"]]: one["change"] for one in differences if one["kind"] == "finding"}

    def text(self, name):
        return (self.folder / name).read_text("utf-8-sig")

    def rows(self, name):
        return list(csv.DictReader(self.text(name).splitlines()))

    def keep(self):
        """So that several later nights can be compared with this one."""
        kept, report = self.text("report.json"), self.json

        def go_back():
            (self.folder / "report.json").write_text(kept)
            self.json = report

        return go_back


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


@pytest.fixture(scope="module")
def shared():
    wiring = fat_tree(8, hosts_per_leaf=4)
    wiring.devices["leaf02"].managed = False
    with Fabric(wiring, registers=True) as running:
        running.start_manager(sweep_interval=0)
        yield running


@pytest.fixture
def fabric(shared):
    shared.registers.renew()
    return shared


def test_the_page_has_the_routes_the_worst_links_and_the_inventory(browser, nights, fabric, tmp_path):
    fabric.registers.change_link(("node02", 1), up_seconds=DAY, symbol_ber=3e-13)
    fabric.registers.change_link(("leaf02", 21), up_seconds=DAY, raw_ber=4e-6)
    fabric.registers.change_module(("leaf01", 21), part_number="=1+1", serial_number="<img src=x>")
    fabric.registers.change_device("leaf02", fans=[6000, 0])

    nights.scan(fabric, cable_inventory=tmp_path / "own.csv")
    browser.open(tmp_path / "report.html")

    assert "Routes: pairs: 56, without a route: 0, credit loops: none, bisection" in nights.result["summary"][2]
    assert browser.texts(".routes") == [
        "Routes between 56 pairs of ports: 24 over 2 cables, 32 over 4 cables, none missing. Credit loops: none. "
        "Bisection bandwidth: 800 Gb/s."
    ]
    assert browser.texts(".todo h3") == ["Marginal link", "Switch's fans, supplies or heat"]
    assert sorted(browser.texts(".marker text")) == ["1", "2"]
    assert browser.texts(f"{WORST} tbody td:first-child")[:2] == ["node02 mlx5_0 port 1", "leaf02 port 21"]
    assert browser.texts(f"{WORST} tbody tr:first-child td")[1:4] == ["leaf01 port 2", "3e-13", "1e-12"]
    assert browser.texts(f"{WORST} [role=status]") == ["10 of 16 rows"]
    assert sorted(browser.texts(f"{MODELS} tbody td:last-child")) == ["1", "8", "8"]
    browser.type(f"{PLUGS} input", "<img")
    assert browser.texts(f"{PLUGS} tbody td")[:4] == ["leaf01 port 21", "spine01 port 1", "=1+1", "<img src=x>"]
    assert browser.texts("img") == [] and browser.complaints == []

    assert nights.text("cable-inventory.csv") == nights.text("own.csv")
    assert str(tmp_path / "cable-inventory.csv") in nights.result["written"]
    plugs = nights.rows("cable-inventory.csv")
    assert len(plugs) == 32 and not any(plug["part_number"].startswith("=") for plug in plugs)
    serial = next(plug["serial_number"] for plug in plugs if plug["node"] == "node02 mlx5_0")
    assert [(row["check"], row["node"], row["serial_number"]) for row in nights.rows("report.csv")] == [
        ("link_marginal", nights.json["findings"][0]["places"][0][0]["node"], serial),
        ("switch_health", "leaf02", ""),
    ]


def test_a_link_or_switch_is_mended_only_if_it_was_read_again(nights, fabric):
    fabric.registers.change_link(("node02", 1), up_seconds=DAY, symbol_ber=3e-13)
    fabric.registers.change_device("leaf02", fans=[6000, 0])
    nights.scan(fabric)
    go_back = nights.keep()

    fabric.registers.renew()
    assert nights.scan(fabric) == {"link_marginal": "gone", "switch_health": "gone"}
    go_back()
    fabric.registers.change_link(("node02", 1), up_seconds=1)
    fabric.registers.change_device("leaf02", refuses=["FORE"])
    assert nights.scan(fabric) == {"link_marginal": "unchecked", "switch_health": "unchecked"}


@pytest.mark.full
def test_a_credit_loop_is_marked_on_the_map_and_mended_only_if_the_routes_were_checked(browser, nights, tmp_path):
    with Fabric(ring(5)) as fabric:
        manager = fabric.start_manager()
        nights.scan(fabric, cable_details="never")
        go_back = nights.keep()
        browser.open(tmp_path / "report.html")
        assert browser.texts(".todo h3") == ["Credit loop"] and len(browser.texts(".map .bad")) == 5
        assert "Credit loops: found." in browser.texts(".routes")[0]
        assert browser.texts("#cables p") == ["No cable was read."] and browser.complaints == []
        assert len(nights.rows("report.csv")) == 5

        assert nights.scan(fabric, cable_details="never", routing=False) == {"credit_loop": "unchecked"}
        go_back()
        manager.kill()
        fabric.start_manager(*engine_flags(fabric, "updn", ["s1"]))
        assert nights.scan(fabric, cable_details="never") == {"credit_loop": "gone"}


@pytest.mark.full
def test_missing_routes_are_mended_only_if_every_table_was_read(nights):
    with Fabric(two_tiers(2, 1)) as fabric:
        fabric.sweep(*engine_flags(fabric, "minhop"))
        tables = Tables(fabric)
        tables.ports["spine0"][tables.lid("leaf1-h1")] = 1
        manager = fabric.start_manager(*tables.save())
        nights.scan(fabric, cable_details="never")
        assert [one["check"] for one in nights.json["findings"]] == ["route_loop"]
        go_back = nights.keep()
        manager.kill()
        fabric.start_manager()

        assert nights.scan(fabric, cable_details="never") == {"route_loop": "gone"}
        go_back()
        fabric.drop("spine0", 100, attribute=0x19)
        assert nights.scan(fabric, cable_details="never", counters=False)["route_loop"] == "unchecked"


def test_crossed_rails_are_two_rows_of_the_work_sheet_and_are_mended_by_moving_the_plugs(nights):
    site = planning.rail_tree(4, 2)
    right = fabric_files.snapshot_of(site)
    one, other = ("gpu01 mlx5_0", 1), ("gpu01 mlx5_1", 1)
    site.move({one: other, other: one})
    nights.read(fabric_files.snapshot_of(site))
    go_back = nights.keep()

    assert [(row["item"], row["host"], row["recabling"]) for row in nights.rows("report.csv")] == [
        ("1", "gpu01", "Move the plug from gpu01 mlx5_0 port 1 to gpu01 mlx5_1 port 1."),
        ("1", "gpu01", "Move the plug from gpu01 mlx5_1 port 1 to gpu01 mlx5_0 port 1."),
    ]
    assert nights.read(right) == {"rail_crossed": "gone"}
    go_back()
    assert nights.read(right, routing=False) == {"rail_crossed": "unchecked"}
    for host in ("gpu02", "gpu01"):  # A peer is off, and then the host too.
        go_back()
        fabric_files.unplug(site, f"{host} mlx5_0", f"{host} mlx5_1")
        assert nights.read(fabric_files.snapshot_of(site)) == {"rail_crossed": "unchecked"}


def test_keys_are_mended_only_against_the_file(nights, tmp_path):
    found = fabric_files.snapshot_of(fat_tree(4))
    for node in found["nodes"]:
        node["ports"][0]["pkeys"] = [0xFFFF]
    file = tmp_path / "partitions.conf"
    file.write_text(f"Default=0x7fff: ALL=full;\nred=0x10: {found['nodes'][0]['ports'][0]['guid']}=full;\n")
    nights.read(found, partition_config=file)
    go_back = nights.keep()

    assert [(row["check"], row["node"]) for row in nights.rows("report.csv")] == [("pkey_mismatch", "node01 mlx5_0")]
    assert nights.read(found) == {"pkey_mismatch": "unchecked"}
    go_back()
    found["nodes"][0]["ports"][0]["pkeys"].append(0x8010)
    assert nights.read(found, partition_config=file) == {"pkey_mismatch": "gone"}


def test_a_work_sheet_has_the_serial_numbers_that_the_record_has_no_room_for(nights, tmp_path):
    scan = synthetic.scan_fat_tree(tmp_path, 8, radix=8)
    synthetic.add_readings(nights.snapshot)
    nights.report(scan)
    serials = [row["serial_number"] for row in nights.rows("report.csv") if row["check"] == "link_degraded"]
    assert len(serials) == 2 and all(serial.startswith("MT") for serial in serials)


@pytest.mark.full
def test_30000_cables_can_be_searched_and_sorted(browser, nights, tmp_path):
    scan = synthetic.scan_fat_tree(tmp_path, 10000, faults=False)
    synthetic.add_readings(nights.snapshot)
    nights.report(scan)
    browser.open(tmp_path / "report.html")

    assert len(nights.rows("cable-inventory.csv")) == 60_000
    assert (tmp_path / "report.html").stat().st_size < 8e6
    assert browser.texts(f"{WORST} [role=status]") == ["10 of 30,000 rows"]
    assert browser.texts(f"{WORST} tbody td:nth-child(3)")[0] == "6e-14"
    browser.click(f"{PLUGS} th:nth-child(4) button")
    browser.type(f"{PLUGS} input", "node09999")
    assert len(browser.texts(f"{PLUGS} tbody tr")) == 2
    assert browser.evaluate("document.querySelectorAll('*').length") < 7000 and browser.complaints == []
