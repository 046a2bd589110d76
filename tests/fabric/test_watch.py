"""`ibkit scan --watch`: on ibsim in a terminal, and on a file that changes."""

import copy
import json
import re
import signal

import pytest
from commanding import CLEAR_SCREEN, Session, without_colours
from fabric_files import snapshot_of, unplug

from lab.fabric import fat_tree

QUICKLY = ("scan", "--watch", "--interval", 0.1)
PLANTED = ["leaf02 port 22", "node02", "node03", "node04"]


def ticked(page):
    return [name for name in PLANTED if re.search(f"^mended: .*{name}", page, re.M)]


def test_three_planted_faults_are_shown_and_ticked_off_one_by_one(start_fabric, tmp_path):
    wiring = fat_tree(6, hosts_per_leaf=3)
    (tmp_path / "plan.csv").write_text(wiring.cable_list())
    fabric = start_fabric(wiring)
    uplink = ("leaf02", 22)

    for end in (("leaf01", 2), ("leaf01", 3), ("leaf02", 1), uplink):
        fabric.pull(end)
    for host, port in (("node03", ("leaf01", 2)), ("node02", ("leaf01", 3)), ("node04", ("leaf02", 9))):
        fabric.link((host, 1), port)
    manager = fabric.start_manager(host="spine01")

    def plug(*cables):
        for one, other in cables:
            fabric.link(one, other)
        manager.process.send_signal(signal.SIGHUP)

    client = {"env": fabric.client_environment(), "cwd": fabric.folder}
    with Session(*QUICKLY, "--expected", tmp_path / "plan.csv", "--reply-timeout-ms", 100, **client) as watch:
        modes = watch.modes()
        first = watch.screen("4 left, 0 mended")
        assert first.count("error: ") == 3 and all(text in first for text in ("swapped", "node04", "leaf02 port 22"))

        # A scan may catch a plug on its way, which is a passing fault of its own. So only these cables are counted.
        plug((uplink, wiring.peer(uplink)))
        assert ticked(watch.screen("mended: leaf02 port 22")) == ["leaf02 port 22"]

        fabric.pull(("node01", 1))  # the wrong plug: that of the host that scans
        page = watch.screen("own link went down")
        assert ticked(page) == ["leaf02 port 22"] and page.count("not seen: ") >= 3
        plug((("node01", 1), ("leaf01", 1)))
        watch.screen("swapped")

        fabric.pull(("leaf02", 9))
        assert ticked(watch.screen(r"node04[^\n]*missing")) == ["leaf02 port 22"]
        plug((("leaf02", 1), ("node04", 1)))
        assert ticked(watch.screen(r"mended: [^\n]*node04[^\x1b]*swapped")) == ["leaf02 port 22", "node04"]

        fabric.pull(("leaf01", 2))
        fabric.pull(("leaf01", 3))
        plug((("leaf01", 2), ("node02", 1)), (("leaf01", 3), ("node03", 1)))
        assert watch.end() == 0
        assert watch.modes() == modes
    last = without_colours(watch.output.rpartition(CLEAR_SCREEN)[2])
    assert "Nothing is left" in last and last.endswith("Verdict: pass\n") and "error: " not in last
    assert ticked(last) == PLANTED


class Rack:
    """A fabric in a file. Its plan is the wiring that it starts with."""

    def __init__(self, folder):
        self.folder, self.wiring = folder, fat_tree(12, hosts_per_leaf=4)
        (folder / "plan.csv").write_text(self.wiring.cable_list())
        self.plan = ("--expected", folder / "plan.csv")

    def move(self, host, port):
        leaf = self.wiring.peer((host, 1))[0]
        unplug(self.wiring, host)
        self.wiring.connect((leaf, port), (host, 1))

    def save(self, without=(), counters=None, **changes):
        wiring = copy.deepcopy(self.wiring)
        unplug(wiring, *without)
        (self.folder / "next").write_text(json.dumps(snapshot_of(wiring, counters) | changes))
        (self.folder / "next").rename(self.folder / "found.json")

    def watch(self, *flags, size=None):
        return Session(*QUICKLY, "--source", self.folder / "found.json", *flags, size=size)


@pytest.fixture
def rack(tmp_path):
    return Rack(tmp_path)


def test_the_cables_of_one_finding_are_ticked_off_singly(rack):
    for number in (8, 7, 6, 5):
        rack.move(f"node0{number}", number - 3)
    rack.save()
    with rack.watch(*rack.plan) as watch:
        assert watch.expect(".*4 left, 0 mended").count("error: ") == 1
        for number in (5, 6, 7, 8):
            rack.move(f"node0{number}", number - 4)
            rack.save()
            watch.expect(rf"mended: leaf02 port {number - 4} <-> node0{number}[^\n]*\n")
            watch.expect(f"{8 - number or 'Nothing is'} left, {number - 4} mended")
        assert watch.end() == 0
    assert "\x1b" not in watch.output and watch.output.count("mended: ") == 4


def test_what_was_not_seen_is_not_ticked_off_and_a_new_fault_is_shown(rack):
    rack.save(without=["node06"])
    with rack.watch(*rack.plan) as watch:
        watch.expect("1 left, 0 mended")
        rack.save(without=["node06"], unfinished=["The scan reached its time limit of 1 s."])
        watch.expect(r"could not finish.*not seen: [^\n]*node06.*1 left, 0 mended")
        rack.save(without=["leaf02"])
        watch.expect("error: leaf02.* is missing.*2 left, 0 mended")
        (rack.folder / "found.json").unlink()
        watch.expect("The scan failed: .*no such file")
        rack.save(without=["node06"])
        watch.expect("mended: [^\n]*leaf02.*1 left, 1 mended")
        rack.save()
        watch.expect("mended: [^\n]*node06")
        assert watch.end() == 0


def test_without_a_plan_pulling_a_bad_cable_does_not_mend_it(rack):
    rack.wiring.set_rate(("node06", 1), "1xHDR")
    rack.save()
    with rack.watch() as watch:
        watch.expect("1 left")
        rack.save(without=["node06"])
        watch.expect(r"not seen: [^\n]*node06.*1 left, 0 mended")
        rack.wiring.set_rate(("node06", 1), "4xHDR")
        rack.save(without=["node07"])
        watch.expect(r"mended: [^\n]*node06.*gone since the watch began: node07")
        assert watch.end() == 1


def test_it_waits_for_an_extra_cable_but_not_for_counters_that_replugging_has_raised(rack):
    rack.wiring.add_adapter("stray")
    rack.wiring.connect(("leaf01", 9), ("stray", 1))
    counters = {("node02", 1): {"link_downed": 40}}
    rack.save(counters=counters)
    with rack.watch(*rack.plan) as watch:
        watch.expect("warning: [^\n]*stray.*Not waited for.*node02.*1 left")
        rack.save(without=["stray"], counters=counters)
        assert watch.end() == 1
    assert watch.output.endswith("Verdict: warn (1 warning)\n")


def test_it_ends_once_a_stranger_with_a_bad_cable_is_unplugged(rack):
    rack.wiring.add_adapter("stray")
    rack.wiring.connect(("leaf01", 9), ("stray", 1))
    rack.wiring.set_rate(("stray", 1), "1xHDR")
    rack.save()
    with rack.watch(*rack.plan) as watch:
        watch.expect("1xHDR.*Unplug it.*1 left")
        rack.save(without=["stray"])
        assert watch.end() == 0


def test_it_ends_once_the_planned_switch_has_taken_a_strangers_place(rack):
    def save(text):
        (rack.folder / "next").write_text(text)
        (rack.folder / "next").rename(rack.folder / "found.json")

    save(rack.wiring.cable_list().replace("leaf03", "stray"))
    with rack.watch(*rack.plan) as watch:
        watch.expect("leaf03 in the place of stray.*1 left")
        rack.save(without=["leaf03"])
        watch.expect("leaf03.* is missing.*left, 0 mended")
        rack.save()
        assert watch.end() == 0
    save(rack.wiring.cable_list().replace("leaf03", "stray"))
    with rack.watch(*rack.plan) as watch:
        watch.expect("1 left")
        rack.save()
        assert watch.end() == 0


def test_ctrl_c_leaves_the_last_page_and_gives_its_status(rack):
    rack.save(without=[f"node{number:02}" for number in range(2, 13) if number % 4 != 1])
    with rack.watch(*rack.plan, size=(12, 60)) as watch:
        page = watch.screen("9 left")
        assert "More is left" in page and len(page.splitlines()) < 12 and max(map(len, page.splitlines())) <= 60
        watch.press_ctrl_c()
        assert watch.end() == 2
    with rack.watch(*rack.plan) as watch:
        watch.expect("9 left")
        (rack.folder / "found.json").unlink()
        watch.expect("The scan failed.*9 left")
        watch.send(signal.SIGTERM)
        assert watch.end() == 3
