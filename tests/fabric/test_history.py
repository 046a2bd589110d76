"""Each link's past, kept from scan to scan in the file `history`."""

import json
import random
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from fabric_files import call, checks, snapshot_of, unplug
from running import CHECKOUT

from lab.fabric import fat_tree

DAY, START = 86_400, 1_700_000_000  # 2023-11-14, late in the evening
HOST_PORT, UPLINK = ("leaf02", 1), ("leaf02", 21)  # the first leads to node05


class Site:
    """A fabric whose counters do what real ones do, scanned from snapshots."""

    def __init__(self, folder, wiring=None):
        self.wiring = wiring or fat_tree(16, hosts_per_leaf=4)
        self.folder, self.history, self.time = folder, folder / "history", START
        self.downs, self.errors, self.serials, self.boots = Counter(), Counter(), {}, Counter()
        self.options, self.tells_boots = {}, False

    def ends(self, end):
        return end, self.wiring.peer(end)

    def flap(self, end, times=1):
        self.downs.update(dict.fromkeys(self.ends(end), times))

    def restart(self, device, times=2, *, forgets=True):
        self.boots[device] += 1
        for port in self.wiring.devices[device].peers:
            self.flap((device, port), times)
            if forgets:
                self.downs[device, port] = self.errors[device, port] = 0

    def fit(self, end, serial):
        self.serials |= dict.fromkeys(self.ends(end), serial)

    def snapshot(self, seen=None, unread=()):
        ends = self.downs.keys() | self.errors.keys()
        counters = {end: {"link_downed": self.downs[end], "port_rcv_errors": self.errors[end]} for end in ends}
        found = snapshot_of(seen or self.wiring, counters, unread) | {"scanned_at": self.time}
        nodes = {int(node["guid"], 16): index for index, node in enumerate(found["nodes"])}
        found["cables"] = [
            {"at": [nodes[self.wiring.devices[name].guid], port], "serial_number": serial}
            for (name, port), serial in self.serials.items()
        ]
        return found

    def judge(self, found, **options):
        source = self.folder / "source.json"
        source.write_text(json.dumps(found))
        if self.tells_boots:
            options["host_boots"] = [
                {"boot_id": f"boot {self.boots[name]}", "guids": [f"{device.port_guid():#018x}"]}
                for name, device in self.wiring.devices.items()
                if not device.is_switch
            ]
        return call(**{"source": source, "history": self.history, "fail_on": "never", **self.options, **options})

    def scan(self, after=DAY, seen=None, unread=(), **options):
        self.time += after
        return self.judge(self.snapshot(seen, unread), **options)

    def with_since(self):
        self.options = dict.fromkeys(("since", "snapshot"), self.folder / "fabric.json")
        self.scan()

    def flap_on_three_nights(self, end=UPLINK):
        for _ in range(3):
            self.flap(end)
            result = self.scan()
        assert checks(result) == ["link_flapping"]


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    assert "Repeated flaps: the history starts with this scan." in site.scan()["not_checked"]
    return site


def events(result, kind=None):
    """The kinds and counts of all links' events."""
    listed = [event for link in result["history"]["links"] for event in link["events"]]
    return [(event["kind"], event.get("count")) for event in listed if kind in (None, event["kind"])]


def ends_of(finding):
    return {(end["node"].split()[0], end["port"]) for end in finding["ends"]}


@pytest.mark.parametrize(
    ("bad", "since", "boots"), [(UPLINK, True, False), (HOST_PORT, False, False), (HOST_PORT, True, True)]
)
def test_thirty_nights_find_the_link_that_flaps_and_blame_no_rebooted_host(site, bad, since, boots):
    site.tells_boots, chance, flaps = boots, random.Random(1), (4, 13, 22)
    if since:
        site.with_since()
    for night in range(1, 31):
        site.restart("node01", chance.randint(1, 4))
        site.restart("node09", chance.randint(2, 6) if boots else 2, forgets=False)
        site.restart(chance.choice(["node06", "node10", "node16"]), 3)
        if night in flaps:
            site.flap(bad)
        elif night % 5 == 0:
            site.restart(bad[0] if bad == UPLINK and not since else "node05", 2)

        result = site.scan()

        assert all(ends_of(finding) == set(site.ends(bad)) for finding in result["findings"]), night
        if night >= flaps[2]:
            assert (checks(result), result["verdict"]) == (["link_flapping"], "fail" if night == 22 else "warn")
        else:
            assert checks(result) == (["counter_growth"] if night in flaps and bad == UPLINK else [])
        if night in flaps and checks(result):
            nth = ("first", "second", "third")[flaps.index(night)]
            assert f"the {nth} flap in the last 30 days" in result["findings"][0]["message"]
    assert events(result, "flap") == [("flap", 1)] * 3


@pytest.mark.parametrize(("nights", "flaps"), [(3, (1, 2, 3)), pytest.param(30, (4, 13, 22), marks=pytest.mark.full)])
def test_live_scans_of_ibsim(start_fabric, tmp_path, nights, flaps):
    """Nobody turns the clock here, so the nights are of one day. ibsim counts no downs by itself."""
    site = Site(tmp_path, fat_tree(8, hosts_per_leaf=4))
    fabric = start_fabric(site.wiring, registers=True)
    fabric.start_manager(sweep_interval=0)
    options = {"history": site.history, "fail_on": "never", "routing": False}
    assert checks(fabric.succeed("ib_fabric", **options)) == []
    for night in range(1, nights + 1):
        before = site.downs.copy()
        site.restart(f"node0{night % 3 + 2}", forgets=night % 2 == 0)
        if night in flaps:
            site.flap(UPLINK)
        for end, count in site.downs.items() - before.items():
            fabric.set_counter(end, "LinkDownedCounter", count)

        result = fabric.succeed("ib_fabric", **options)

        assert [ends_of(finding) for finding in result["findings"]] == [set(site.ends(UPLINK))] * (night >= flaps[2])
    assert checks(result) == ["link_flapping"] and "(3 downs" in result["findings"][0]["message"]

    fabric.registers.change_module(UPLINK, serial_number="NEW1")
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: fabric.succeed("ib_fabric", **options), range(3)))
    assert [(checks(result), len(events(result, "replaced"))) for result in results] == [([], 1)] * 3

    fabric.succeed("ib_fabric", clear_counters=True, **options)
    for end in site.ends(UPLINK):
        fabric.set_counter(end, "LinkDownedCounter", 3)
    assert events(fabric.succeed("ib_fabric", **options), "flap")[-1] == ("flap", 3)


def test_a_flapping_link_warns_until_its_first_flap_is_thirty_days_old(site):
    site.flap_on_three_nights()
    [finding] = site.scan(28 * DAY - 1)["findings"]
    assert finding["severity"] == "warning"
    assert "3 flaps in the last 30 days (3 downs, found on 2023-11-18, 2023-11-17, 2023-11-16)" in finding["message"]
    assert checks(site.scan(1)) == []


def test_a_burst_of_downs_is_flapping_at_once(site):
    site.flap(UPLINK, 11)
    assert checks(site.scan(300)) == ["link_flapping"]


def test_acknowledging_old_flaps_does_not_hide_new_errors(site):
    site.with_since()
    site.flap_on_three_nights()
    known = [{"node": "leaf02", "port": 21, "check": "link_flapping"}]
    assert checks(site.scan(acknowledged=known)) == []
    site.errors[UPLINK] = 900_000
    assert checks(site.scan(acknowledged=known)) == ["counter_growth"]


@pytest.mark.parametrize("how", ["replaced", "mended"])
def test_a_new_or_mended_cable_starts_afresh_and_its_plugging_is_no_flap(site, how):
    site.fit(UPLINK, "OLD1")
    site.with_since()
    site.flap_on_three_nights()
    assert checks(site.scan(accept_mended=["leaf02 port 22"])) == ["link_flapping"]
    site.flap(UPLINK, 2)
    site.fit(UPLINK, "NEW1" if how == "replaced" else "OLD1")

    result = site.scan(accept_mended=["leaf02 port 21"] * (how == "mended"))

    assert checks(result) == [] and events(result) == [("flap", 1)] * 3 + [(how, None), ("restart", 2)]
    assert any("accept_mended is set" in gap for gap in result["not_checked"]) == (how == "mended")
    site.flap(UPLINK)
    [finding] = site.scan()["findings"]
    assert finding["check"] == "counter_growth" and "the first flap" in finding["message"]


def test_a_serial_number_that_was_not_read_is_no_new_cable(site):
    site.fit(UPLINK, "OLD1")
    site.flap_on_three_nights()
    site.serials.clear()
    site.scan()
    site.fit(UPLINK, "OLD1")
    assert checks(site.scan()) == ["link_flapping"]


@pytest.mark.parametrize("switches", [["spine01"], ["leaf02"], ["leaf02", "spine01"]])
@pytest.mark.parametrize("forgets", [True, False])
def test_a_switchs_restart_is_no_flap(site, switches, forgets):
    for _ in range(3):
        for switch in switches:
            site.restart(switch, 1, forgets=forgets)
        result = site.scan()
    assert checks(result) == [] and events(result, "flap") == [] and events(result, "restart")


def test_a_host_that_is_off_or_starting_during_a_scan_has_not_flapped(site):
    without = fat_tree(16, hosts_per_leaf=4)
    unplug(without, "node05")
    for during in ({"seen": without}, {"unread": ["node05"]}):
        site.flap(HOST_PORT)
        site.scan(300, **during)
        site.flap(HOST_PORT)
        assert events(site.scan(300), "flap") == []
    site.flap(HOST_PORT)
    assert events(site.scan(1201), "flap") == [("flap", 1)]


def test_a_scan_between_the_downs_of_one_boot_finds_no_flap_but_downs_that_go_on_are_flaps(site):
    site.restart("node05", 2, forgets=False)
    site.scan(300)
    site.flap(HOST_PORT)
    assert events(site.scan(300), "flap") == []
    for _ in range(10):
        site.flap(HOST_PORT)
        result = site.scan(300)
    assert checks(result) == ["link_flapping"]


@pytest.mark.parametrize("name", ["localhost", "ubuntu"])
def test_hosts_that_share_a_name_reboot_each_by_itself(tmp_path, name):
    site = Site(tmp_path)
    for host in ("node05", "node09"):
        site.wiring.devices[host].description = f"{name} mlx5_0"
    site.scan()
    site.restart("node05", 2, forgets=False)
    assert events(site.scan()) == [("restart", 2)]


def test_hosts_that_have_stayed_up_are_not_excused_by_their_neighbours(tmp_path):
    site = Site(tmp_path)
    site.tells_boots = True
    for name, device in (("node01", "mlx5_0"), ("node09", "mlx5_1")):
        site.wiring.devices[name].description = f"gpu01 {device}"
    site.scan()
    for name in ("node01", "node09", "node05", "node06", "node07"):
        site.flap((name, 1), 4)
    assert events(site.scan()) == [("flap", 4)] * 5


def test_a_misspelt_name_of_a_mended_cable_is_named(site):
    [warning] = site.scan(accept_mended=["leaf2x Port 21", "leaf02 port 21", "node05"])["warnings"]
    assert "accept_mended names leaf2x, which" in warning


def test_a_cable_between_running_switches_that_comes_back_has_flapped(site):
    without = fat_tree(16, hosts_per_leaf=4)
    unplug(without, UPLINK)
    site.flap(UPLINK)
    site.scan(300, seen=without)
    assert events(site.scan(300)) == [("flap", 1)]


def test_a_hosts_other_ports_tell_its_restart_from_a_flap(tmp_path):
    site = Site(tmp_path)
    for name, device in (("node05", "mlx5_0"), ("node09", "mlx5_1")):
        site.wiring.devices[name].description = f"gpu01 {device}"
    site.scan()
    for name in ("node05", "node09"):
        site.restart(name, 5, forgets=False)
    assert events(site.scan(), "flap") == []
    site.flap(HOST_PORT, 2)
    assert events(site.scan(), "flap") == [("flap", 2)]


def test_a_boot_id_tells_two_flaps_from_a_reboot_and_one_from_a_reload(site):
    site.tells_boots = True
    site.scan()
    site.restart("node05", 1, forgets=False)
    assert events(site.scan(), "flap") == []
    site.flap(HOST_PORT, 2)
    assert events(site.scan(), "flap") == [("flap", 2)]


def test_drivers_that_are_reloaded_all_over_a_leaf_are_no_flaps(site):
    for name in ("node05", "node06", "node07"):
        site.restart(name, 1, forgets=False)
    assert events(site.scan(), "flap") == []


def test_our_own_restarts_and_maintenance_are_no_flaps(site):
    site.flap(UPLINK, 4)
    site.scan(links_restarted="all")
    site.flap(HOST_PORT, 4)
    site.scan(links_restarted="hosts")
    site.flap(UPLINK, 30)
    site.scan(maintenance=["spine01"])
    site.flap(UPLINK)  # before the maintenance has ended
    assert events(site.scan(), "flap") == []
    site.flap(UPLINK)
    assert events(site.scan(links_restarted="hosts"), "flap") == [("flap", 1)]


def test_cleared_saturated_and_unread_counters_invent_nothing(site):
    site.flap(UPLINK, 2)
    site.errors[UPLINK] = 500
    before = events(site.scan())
    assert before == [("flap", 2), ("errors", 500)]
    site.scan(unread=["leaf02"])
    site.scan()
    site.downs.clear()
    site.errors.clear()
    assert events(site.scan()) == before

    site.flap(UPLINK, 255)
    narrow = json.loads(json.dumps(site.snapshot()).replace('"wide": true', '"wide": false'))
    for day in (1, 2):
        result = site.judge(narrow | {"scanned_at": site.time + day * DAY})
        assert events(result) == before and checks(result) == ["counter_saturated"]


def test_a_cable_that_is_moved_and_moved_back_has_not_flapped(site):
    far = site.wiring.peer(UPLINK)
    for old, new in ((UPLINK, ("leaf02", 30)), (("leaf02", 30), UPLINK)):
        site.flap(old)
        unplug(site.wiring, old)
        site.wiring.connect(new, far)
        assert events(site.scan(), "flap") == []


def test_a_scan_that_must_not_count_leaves_the_file_as_it_is(site):
    old = site.snapshot()
    site.flap(UPLINK)
    site.scan()
    kept = site.history.read_bytes()
    assert events(site.scan(0)) == [("flap", 1)]
    site.flap(UPLINK)
    site.time += DAY
    other = fat_tree(8, hosts_per_leaf=4)
    for device in other.devices.values():
        device.guid += 1 << 32

    for found, why in (
        (old, "older"),
        (site.snapshot() | {"unfinished": ["Out of time."]}, "did not get everywhere"),
        (site.snapshot(seen=other), "another fabric"),
        (site.snapshot(unread=site.wiring.devices), "reads the error counters"),
    ):
        assert any(why in gap for gap in site.judge(found)["not_checked"] if gap.startswith("Repeated flaps"))
    predicted = site.scan(0, _ansible_check_mode=True)

    assert site.history.read_bytes() == kept
    assert predicted == site.scan(0) and events(predicted) == [("flap", 1)] * 2


def test_check_mode_makes_no_file(tmp_path):
    site = Site(tmp_path)
    path = tmp_path / "new" / "history"
    assert site.scan(history=path, _ansible_check_mode=True)["written"] == [str(path)]
    assert not path.parent.exists()


def test_a_damaged_history_is_set_aside_and_so_is_the_next(site):
    whole = site.history.read_bytes()
    damages = [whole[:200], whole[:5], whole.replace(b" 21 ", b" 22 ", 1), bytes(500), b"garbage", b""]
    for damaged in damages:
        site.history.write_bytes(damaged)
        result = site.scan()
        assert result["verdict"] == "pass" and "set aside" in result["warnings"][0]
        assert "warnings" not in site.scan()
    assert sorted(path.read_bytes() for path in site.folder.glob("history.damaged-*")) == sorted(damages)


@pytest.mark.parametrize(("text", "cause"), [("ibkit link history 2\n", "later release"), ("notes", "not a history")])
def test_a_later_history_or_another_file_is_left_alone(site, text, cause):
    path = site.folder / "own"
    path.write_text(text)
    for _ in range(2):
        result = site.scan(history=path)
        assert cause in result["warnings"][0] and any(cause in gap for gap in result["not_checked"])
    assert path.read_text() == text and not list(site.folder.glob("own?*"))


@pytest.mark.parametrize("option", ["since", "snapshot", "expected", "cable_list", "cable_inventory", "node_name_map"])
def test_the_history_is_no_other_options_file(site, option):
    kept = site.history.read_bytes()
    assert "would overwrite" in site.scan(**{option: site.history})["msg"] and site.history.read_bytes() == kept


def test_the_first_releases_history_goes_on(site):
    shutil.copy(CHECKOUT / "tests" / "formats" / "1" / "history", site.history)
    site.flap(UPLINK, 3)
    result = site.scan(10 * DAY)
    assert "warnings" not in result and "the third flap" in result["findings"][0]["message"]
    assert {kind for kind, _ in events(result)} == {"flap", "restart", "errors", "replaced", "recabled", "mended"}


def test_the_command_needs_only_the_history(site):
    for _ in range(3):
        site.flap(UPLINK)
        site.time += 300
        (site.folder / "now.json").write_text(json.dumps(site.snapshot()))
        command = [
            CHECKOUT / "build/bin/ibkit",
            "scan",
            "--source",
            site.folder / "now.json",
            "--history",
            site.history,
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "the third flap in the last 30 days" in " ".join(done.stdout.split())


def test_nightly_errors_do_not_push_out_the_flaps(site):
    site.flap_on_three_nights()
    for _ in range(20):
        site.errors[UPLINK] += 7
        result = site.scan()
    [link] = result["history"]["links"]
    assert checks(result) == ["link_flapping"]
    assert (len(link["events"]), link["earlier"]) == (16, {"flap": 0, "restart": 0, "errors": 7 * 7})


def test_the_worst_that_can_happen_to_60000_links_stays_under_50_mb(tmp_path):
    """Each link has its own line, so the longest that one can be bounds the file."""
    site = Site(tmp_path, fat_tree(4, hosts_per_leaf=2))
    site.time, cables, sizes = 4_000_000_000, site.wiring.cables(), []
    for night in range(40):
        for one, other in cables:
            site.serials |= {one: f"{night} {{{{\n" * 99, other: f"<{night}>" * 99} if night >= 20 else {}
            for end in (one, other):
                site.downs[end] += 200_000_000
                site.errors[end] += 10**16
        assert "history" in site.scan()
        sizes.append(max(map(len, site.history.read_bytes().splitlines())) + 1)
    assert sizes[-1] == sizes[-10] and 64_000 * max(sizes) < 50_000_000
    assert len(site.history.read_bytes().splitlines()) == len(cables) + 3


def test_a_link_that_is_gone_is_forgotten_after_a_year(site):
    lines = len(site.history.read_text().splitlines())
    unplug(site.wiring, "node05")
    site.scan(365 * DAY)
    assert len(site.history.read_text().splitlines()) == lines
    site.scan()
    assert len(site.history.read_text().splitlines()) == lines - 1


@pytest.mark.full
def test_a_year_of_nights_with_reboots_and_errors(tmp_path):
    site, chance = Site(tmp_path, fat_tree(40)), random.Random(2)
    cables = site.wiring.cables()
    for number, (end, _) in enumerate(cables):
        site.fit(end, f"MT2216VS{number:05}")
    for night in range(365):
        for host in (name for name in site.wiring.devices if name.startswith("node") and chance.random() < 1 / 30):
            site.restart(host, chance.randint(2, 3))
        for end, _ in cables[::10]:
            site.errors[end] += 1
        assert set(checks(site.scan())) <= {"counter_total"}, night
    size = site.history.stat().st_size / len(cables) * 60_000
    print(f"{size / 1e6:.1f} MB for 60,000 such links")
    assert size < 25_000_000


def large_fabric(folder, hosts):
    """The text of a snapshot, with marks for the time, the errors and the serial numbers."""
    net, source = folder / "net", folder / "source.json"
    net.write_text(fat_tree(hosts, radix=64).net_file())
    call(source=net, snapshot=source)
    snapshot = json.loads(source.read_text()) | {"scanned_at": "@TIME@", "cables": []}
    for index, node in enumerate(snapshot["nodes"]):
        for port in (port for port in node["ports"] if "peer" in port):
            port["counters"] = {"wide": True, "link_downed": "@DOWNS@", "symbol_error": "@ERRORS@"}
            snapshot["cables"].append({"at": [index, port["number"]], "serial_number": "MT2216VS01234567"})
    return json.dumps(snapshot)


@pytest.mark.full
def test_60000_links_that_all_flap_and_err_for_a_year_stay_under_50_mb(tmp_path):
    """A link's line is full after eight scans, so the year is scanned every 36 days."""
    text, source, history = large_fabric(tmp_path, 20_000), tmp_path / "source.json", tmp_path / "history"
    for scan in range(11):
        marks = {'"@TIME@"': START + scan * 36 * DAY, '"@DOWNS@"': scan * 5000, '"@ERRORS@"': scan * 10**12}
        source.write_text(re.sub('"@[A-Z]+@"', lambda mark, marks=marks: str(marks[mark[0]]), text))
        result = call(source=source, history=history, routing=False)
    print(f"{history.stat().st_size / 1e6:.1f} MB for {result['history']['link_count']} links")
    assert result["history"]["link_count"] >= 60_000 and history.stat().st_size < 50_000_000
