"""Error rates, plugs and switches' sensors: from the lab's registers, and for rates that ibsim lacks from snapshots."""

import csv
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fabric_files import call, checks, snapshot_of

from lab.fabric import Wiring, fat_tree

UPLINK, ABOVE, HOST_PORT, HOST = ("leaf01", 21), ("spine01", 1), ("leaf01", 2), ("node02", 1)
MINUTE, HOUR, DAY = 60, 3600, 86_400


def tree(rate="4xHDR"):
    """Two leaves with four hosts each, and ports 21, 22 to spine01 and 23, 24 to spine02. leaf02 is unmanaged."""
    made = fat_tree(8, hosts_per_leaf=4, rate=rate)
    made.devices["leaf02"].managed = False
    return made


def managed(start, wiring, *pulled):
    fabric = start(wiring, registers=True)
    for end in pulled:
        fabric.pull(end)
    fabric.start_manager(sweep_interval=0, sweep_on_trap="FALSE")
    return fabric


@pytest.fixture(scope="module")
def shared(start_shared_fabric):
    return managed(start_shared_fabric, tree())


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "plan.csv").write_text(tree().cable_list())
    return tmp_path / "plan.csv"


@pytest.fixture
def registers(shared):
    shared.registers.renew()
    return shared.registers


@pytest.fixture
def scan(shared, tmp_path):
    """The result, with the snapshot's cable ends by (device, port) as `ends`."""

    def run(fabric=shared, **options):
        path = tmp_path / "fabric.json"
        result = fabric.succeed("ib_fabric", **{"snapshot": path, "fail_on": "never", "routing": False, **options})
        ends = json.loads(path.read_text())["cables"]
        return result | {"ends": {(end["node"].split()[0], end["port"]): end for end in ends}, "path": path}

    return run


def only(result, check):
    assert checks(result) == [check], result["findings"]
    return result["findings"][0]["message"]


def gaps(result):
    return [line for line in result["not_checked"] if any(word in line for word in ("Bit", "plugs", "unmanaged"))]


def test_a_sound_fabric_passes_and_every_end_is_read(scan, registers):
    result = scan()

    assert (result["verdict"], gaps(result), len(result["ends"])) == ("pass", [], 32)
    wanted = {"vendor": "Mellanox", "part_number": "MFS1S00-H010E", "type": "active cable", "length_m": 10}
    wanted |= {"firmware": "38.100.59", "temperature": 45.5, "raw_ber": 3e-9, "judged_ber": 0, "ber_limit": 1e-12}
    end = result["ends"][UPLINK]
    assert {key: end[key] for key in wanted} == wanted
    assert end["rx_power_dbm"] == pytest.approx([0.5, 0.1, -0.4, -0.9], abs=0.01)
    assert end["serial_number"] == result["ends"][ABOVE]["serial_number"] != result["ends"][HOST]["serial_number"]
    assert result["ends"][HOST]["temperature"] is None and "rx_power_dbm" not in result["ends"][HOST]


def test_nothing_is_written_or_cleared_and_a_device_gets_one_question_at_a_time(start_fabric, scan, plan):
    fabric = managed(start_fabric, tree(), ("leaf02", 21))
    fabric.registers.change_link(UPLINK, up_seconds=DAY, symbol_ber=1e-11)
    fabric.registers.change_device("leaf01", takes_ib_ports=False)

    scan(fabric, sample_seconds=0.01, clear_counters=True, expected=plan)

    requests = fabric.registers.requests()
    assert not [request for request in requests if request.alters or request.way not in ("blocks", "vendor")]
    assert {request.in_flight for request in requests} == {1}
    pages = {("PPCNT", 0x16), ("PPCNT", 0x12), ("PDDR", 1), ("PDDR", 3), ("PDDR", 6)}
    assert pages <= {(request.register, request.page) for request in requests}
    assert {"PMLP", "PLIB", "MTMP", "MFCR", "FORE", "MSPS"} <= {request.register for request in requests}


def test_never_asks_nothing(scan, registers, shared, tmp_path):
    assert gaps(scan(cable_details="never", sample_seconds=0.01)) == ["Bit error rates: cable_details is never."]
    assert registers.requests() == []
    assert "never" in shared.call("ib_fabric", cable_details="never", cable_inventory=tmp_path / "out.csv")["msg"]


def test_bad_links_are_found_and_come_first_also_from_the_snapshot(scan, registers):
    registers.change_link(HOST, up_seconds=DAY, symbol_ber=3e-13)
    registers.change_link(ABOVE, up_seconds=DAY, symbol_ber=2e-11)
    registers.change_link(("spine02", 3), up_seconds=DAY, symbol_ber=2e-15)
    registers.change_module(("leaf02", 22), temperature=85)
    registers.change_device("leaf02", fans=[6000, 0])

    result = scan()

    assert checks(result) == ["cable_errors", "link_marginal", "switch_health", "cable_hot"]
    message = result["findings"][0]["message"]
    assert "spine01 port 1 has a bit error rate of 2e-11" in message and "part MFS1S00-H010E" in message
    first = [(end["node"].split()[0], end["port"]) for end in result["cables"]]
    assert (first[:4], first[6]) == ([ABOVE, UPLINK, HOST, HOST_PORT], ("spine02", 3))
    again = call(source=result["path"], fail_on="never", routing=False)
    assert (again["findings"], again["cables"]) == (result["findings"], result["cables"])
    assert checks(scan(max_bit_error_rate=1e-10)) == ["switch_health", "cable_hot"]
    assert checks(scan(max_bit_error_rate=1e-13))[:2] == ["cable_errors"] * 2


def test_a_soak_is_judged_by_what_grew_under_it(scan, registers):
    registers.add_errors(HOST, symbol=1_000_000)
    before = scan()
    registers.change_link(UPLINK, symbol_ber=1e-11)
    registers.advance(3 * MINUTE)

    result = scan(since=before["path"])

    assert "leaf01 port 21 has a bit error rate of 1e-11" in only(result, "cable_errors")
    assert result["ends"][HOST]["judged_ber"] == 0


def test_errors_between_two_samples_are_growth(scan, registers):
    registers.change_link(UPLINK, symbol_ber=1e-8)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(scan, sample_seconds=0.2)
        while not result.done():
            registers.advance(1)
            time.sleep(0.01)
    assert "errors in the last" in only(result.result(), "cable_errors")


def test_only_a_ports_own_lanes_are_judged_and_a_twin_plug_is_one_finding(scan, registers):
    registers.fit_twin(UPLINK, ("leaf01", 22))
    registers.change_module(UPLINK, rx_power_dbm=[0, 0, 0, 0, 1, -14, 1, 1])
    result = scan()
    assert "leaf01 port 22 receives -14.0 dBm on lane 2, below" in only(result, "link_marginal")
    assert result["ends"][UPLINK]["rx_power_dbm"] == [0, 0, 0, 0]

    registers.change_module(UPLINK, rx_power_dbm=[0] * 8, temperature=85)
    assert "The same plug serves leaf01 port 22" in only(scan(), "cable_hot")


def test_the_hot_plugs_of_a_switch_are_one_finding(scan, registers):
    for port in range(21, 25):
        registers.change_module(("leaf02", port), temperature=85)
    assert "leaf02: 4 plugs are above their own temperature limits, in ports 21, 22" in only(scan(), "cable_hot")


def test_what_a_plug_does_not_tell_raises_no_alarm(scan, registers):
    registers.change_module(UPLINK, temperature=85, temperature_limits=(0, 0))
    registers.change_module(("leaf01", 22), rx_power_dbm=[-20] * 4, rx_power_limits=(-40, -40))
    registers.change_module(("leaf01", 23), rx_power_dbm=[1, -40, -40, -40])
    registers.change_module(HOST, temperature=120, temperature_limits=(0, 1))
    registers.change_module(("leaf01", 24), readable=False)
    registers.change_device("leaf02", gives_microwatts=False, takes_ib_ports=False, supplies=["ok", "absent"])

    result = scan()

    assert checks(result) == [] and len(result["ends"]) == 32
    assert result["ends"]["leaf01", 23]["rx_power_dbm"] == [1, None, None, None]
    assert result["ends"]["leaf02", 21]["rx_power_dbm"][3] == -1
    assert [gap.split(":")[0] for gap in gaps(result)] == [
        "The plugs' temperature and optical power on 1 link (leaf01)"
    ]


def test_an_unmanaged_switch_has_one_finding_for_its_fans_supplies_and_heat(scan, registers):
    for switch in ("leaf01", "leaf02"):  # a managed one watches itself
        registers.change_device(switch, fans=[6000, 0, 6000], supplies=["fan_failed", "no_power"], temperature=110)

    result = scan()

    message = only(result, "switch_health")
    assert result["verdict"] == "warn" and message.startswith("leaf02: A fan is too slow (tachometer 2)")
    assert all(part in message for part in ("fan of power supply 1", "supply 2 gives no power", "110 C (limit 105)"))


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ({"ignores": True}, "no answer"),
        ({"vendor_key": 7}, "no answer"),
        ({"refuses": True}, "refuses"),
        ({"reads_blocks": False}, "refuses"),
        ({"ignores": ["PPCNT", "PDDR", "MTMP", "MFCR", "MSPS"]}, "no answer"),
    ],
)
def test_a_device_that_does_not_tell_is_not_checked_after_a_few_questions(scan, registers, fault, why):
    registers.change_device("leaf02", **fault)

    result = scan(retries=1)

    rates, sensors = gaps(result)
    assert result["verdict"] == "pass" and len(result["ends"]) == 24
    assert rates.startswith("Bit error rates on 8 links (leaf02)") and why in rates and "(leaf02)" in sensors
    assert len([request for request in registers.requests() if request.device == "leaf02"]) <= 10


def test_a_fabric_that_ignores_the_questions_gets_few(start_fabric, scan):
    fabric = managed(start_fabric, fat_tree(60))
    for name in fabric.wiring.devices:
        fabric.registers.change_device(name, vendor_key=7)

    result = scan(fabric)

    assert result["verdict"] == "pass" and gaps(result)[0].startswith("Bit error rates on 120 links")
    assert len(fabric.registers.requests()) <= 2 * 2 * 8


def test_a_slow_or_busy_answer_counts(scan, registers, shared):
    for name in shared.wiring.devices:
        if name.startswith("node"):
            registers.change_device(name, delay=0.25)
    registers.change_device("leaf01", busy=2)
    assert gaps(scan()) == []


@pytest.mark.full
def test_slow_devices_keep_to_the_time_limit_and_the_scan_is_whole(scan, registers):
    registers.change_device("leaf01", delay=0.3)
    result = scan(cable_details_seconds=1)
    assert result["verdict"] == "pass" and "(leaf01): the time was up" in gaps(result)[0]


def test_a_finding_says_why_its_link_is_down_or_went_down(start_fabric, scan, plan):
    fabric = managed(start_fabric, tree(), UPLINK)
    fabric.set_counter(("leaf02", 23), "LinkDownedCounter", 20)
    fabric.registers.change_link(("leaf02", 23), last_down_reason=2)

    result = scan(fabric, expected=plan)

    assert checks(result) == ["link_missing", "counter_total"]
    missing, flapped = (finding["message"] for finding in result["findings"])
    assert "Why leaf01 port 21 is down: the cable is unplugged." in missing
    assert "Why leaf02 port 23 last went down: the error rate was too high." in flapped
    assert UPLINK not in result["ends"] and result["ends"][ABOVE]["part_number"] == "MFS1S00-H010E"
    assert [result["ends"][ABOVE][rate] for rate in ("raw_ber", "effective_ber", "symbol_ber")] == [None] * 3


def test_mstlink_reads_the_suspects_of_a_device_that_refuses(start_fabric, scan, plan, tmp_path):
    fabric = managed(start_fabric, tree(), ("leaf01", 23))
    fabric.set_counter(UPLINK, "SymbolErrorCounter", 500)
    fabric.registers.change_device("leaf01", refuses=True)
    sections = {"Module Info": {"Vendor Part Number": "P1"}, "Physical Counters and BER Info": {"Symbol BER": "3E-9"}}
    answer = json.dumps({"status": {"code": 0}, "result": {"output": sections}})
    (tmp_path / "mlxlink").write_text(f"#!/bin/sh\necho \"$7\" >> {tmp_path}/ports\necho '{answer}'\n")
    (tmp_path / "mlxlink").chmod(0o755)

    result = scan(fabric, expected=plan, env={"PATH": f"{tmp_path}:/usr/bin"})

    assert checks(result) == ["link_missing", "cable_errors"]
    assert "may be old" not in result["findings"][1]["message"]
    assert sorted((tmp_path / "ports").read_text().split()) == ["21", "23"]
    assert (result["ends"][UPLINK]["symbol_ber"], result["ends"]["leaf01", 23]["symbol_ber"]) == (3e-9, None)


def test_inner_links_have_no_cable(start_fabric, scan, tmp_path):
    made = Wiring()
    made.add_adapter("node01")
    made.add_adapter("sharp", "Mellanox Technologies Aggregation Node")
    for module in ("L01", "S01"):
        made.add_switch(module, f"MF0;core:MCS8500/{module}/U1", ports=41).managed = False
    for one, other in [(("node01", 1), ("L01", 1)), (("L01", 21), ("S01", 1)), (("L01", 41), ("sharp", 1))]:
        made.connect(one, other)
    fabric = managed(start_fabric, made)
    for end in (("L01", 41), ("sharp", 1), ("S01", 1)):
        fabric.registers.change_link(end, up_seconds=DAY, symbol_ber=1e-9)

    result = scan(fabric, cable_inventory=tmp_path / "inventory.csv")

    assert "Reseat the director's two modules" in only(result, "cable_errors") and gaps(result) == []
    assert len((tmp_path / "inventory.csv").read_text().splitlines()) == 1 + 2


def test_the_inventory_keeps_a_plugs_text_as_text(scan, registers, tmp_path):
    registers.change_module(UPLINK, vendor='=1+1,"x', serial_number="{{ a }}\n")
    path = tmp_path / "inventory.csv"

    assert str(path) in scan(cable_inventory=path)["written"]

    rows = {(row["node"], row["port"]): row for row in csv.DictReader(path.read_text().splitlines())}
    row = rows["leaf01", "21"]
    assert len(rows) == 32 and (row["peer"], row["peer_port"], row["lowest_rx_power_dbm"]) == ("spine01", "1", "-0.90")
    assert (row["vendor"], row["serial_number"]) == (r"\x3d1+1\x2c\x22x", r"\x7b{ a }}")
    assert "would overwrite" in call(cable_inventory=path, topology_file=path)["msg"]


GBPS = {"4xFDR": 56, "4xEDR": 100, "4xHDR": 200, "4xNDR": 400, "4xXDR": 800}


def with_counts(rate, seconds, symbol=0, effective=0, downs=0):
    """A snapshot in which HOST_PORT has counted for so long, and the host opposite its `downs`."""
    counters = {HOST: {"link_downed": downs}}
    found = snapshot_of(tree(rate), counters, abilities=f"1x 4x {rate[2:]}")
    node = next(index for index, node in enumerate(found["nodes"]) if "leaf01" in node["description"])
    end = {"at": [node, 2], "bits": GBPS[rate] * 10**9 * seconds, "symbol_errors": symbol}
    return found | {"cables": [end | {"effective_errors": effective}], "scanned_at": found["scanned_at"] + seconds}


def grade(result):
    found = checks(result)
    return found[0] if found else "unjudged" if any("too few bits" in gap for gap in gaps(result)) else "good"


@pytest.mark.parametrize(
    ("rate", "seconds", "counts", "wanted"),
    [
        ("4xNDR", 125 * MINUTE, {"symbol": 14}, "good"),
        ("4xNDR", 125 * MINUTE, {"symbol": 16}, "link_marginal"),
        ("4xNDR", 125 * MINUTE, {"symbol": 31}, "cable_errors"),
        ("4xNDR", 125 * MINUTE, {"effective": 14_000}, "good"),
        ("4xNDR", 125 * MINUTE, {"effective": 16_000}, "link_marginal"),
        ("4xNDR", 125 * MINUTE, {"effective": 31_000}, "cable_errors"),
        ("4xNDR", 12 * MINUTE, {}, "unjudged"),
        ("4xNDR", 13 * MINUTE, {}, "good"),
        ("4xNDR", 30 * MINUTE, {"symbol": 500}, "unjudged"),
        ("4xNDR", 30 * MINUTE, {"symbol": 500_000}, "link_marginal"),
        ("4xNDR", 3 * HOUR, {"symbol": 500, "downs": 1}, "unjudged"),
        ("4xNDR", 30 * DAY, {"symbol": 100_000, "downs": 1}, "link_marginal"),
        ("4xHDR", DAY, {"symbol": 100, "effective": 10**9}, "good"),
        ("4xHDR", DAY, {"symbol": 2000}, "link_marginal"),
        ("4xHDR", DAY, {"symbol": 20_000}, "cable_errors"),
        ("4xXDR", DAY, {"symbol": 2000}, "link_marginal"),
        ("4xEDR", DAY, {"effective": 10_000}, "cable_errors"),
        ("4xEDR", DAY, {"symbol": 10_000}, "cable_errors"),
        ("4xFDR", DAY, {"effective": 2000}, "good"),
    ],
)
def test_the_limits_of_each_generation_since_clearing(judge, rate, seconds, counts, wanted):
    assert grade(judge(with_counts(rate, seconds, **counts))) == wanted


@pytest.mark.parametrize(
    ("old", "seconds", "new", "downs", "wanted"),
    [
        (0, 5 * MINUTE, 12, 0, "cable_errors"),
        (0, 5 * MINUTE, 7, 0, "link_marginal"),
        (0, 1, 2, 0, "good"),  # by the day before
        (0, 10 * MINUTE, 6, 0, "link_marginal"),
        (0, HOUR, 17, 0, "link_marginal"),
        (0, HOUR, 10, 0, "unjudged"),
        (0, DAY, 1000, 1, "unjudged"),
        (0, DAY, 100_000, 1, "link_marginal"),
        (10**6, 13 * MINUTE, 0, 0, "good"),
        (10**6, MINUTE, 0, 0, "unjudged"),
        (10**3, 1, 0, 0, "link_marginal"),
    ],
)
def test_growth_on_ndr_counts_as_soon_as_it_proves_a_rate(judge, tmp_path, old, seconds, new, downs, wanted):
    (tmp_path / "since.json").write_text(json.dumps(with_counts("4xNDR", DAY, old)))
    now = with_counts("4xNDR", DAY + seconds, old + new, downs=downs)
    assert grade(judge(now, since=tmp_path / "since.json")) == wanted


@pytest.mark.parametrize(("new", "downs"), [(10, 0), (2900, 1)])
def test_a_long_clean_past_does_not_pass_a_link_whose_errors_have_just_grown(judge, tmp_path, new, downs):
    (tmp_path / "since.json").write_text(json.dumps(with_counts("4xNDR", 30 * DAY)))
    now = with_counts("4xNDR", 30 * DAY + HOUR, new, downs=downs)
    assert grade(judge(now, since=tmp_path / "since.json")) == "unjudged"


def test_a_ports_own_count_of_downs_excuses_errors_after_the_standard_counters_were_cleared(judge):
    found = with_counts("4xNDR", DAY, symbol=100_000)
    assert grade(judge(found)) == "cable_errors"
    found["cables"][0]["link_downs"] = 1
    assert grade(judge(found)) == "link_marginal"


def test_an_acknowledged_total_does_not_hide_a_hot_plug(judge):
    found = with_counts("4xNDR", DAY, downs=200)
    found["cables"][0] |= {"temperature": 90, "temperature_limit": 70}
    assert checks(judge(found, acknowledged=[{"check": "counter_total"}])) == ["cable_hot"]


@pytest.mark.parametrize(
    ("rate", "seconds", "counters", "wanted"),
    [
        ("4xNDR", 12 * MINUTE, {HOST_PORT: {"symbol_error": 2}}, []),
        ("4xNDR", 12 * MINUTE, {HOST_PORT: {"symbol_error": 3}}, ["link_marginal"]),
        ("4xNDR", 125 * MINUTE, {HOST_PORT: {"symbol_error": 3}}, []),
        ("4xNDR", 125 * MINUTE, {HOST_PORT: {"symbol_error": 4}, HOST: {"symbol_error": 40}}, ["link_marginal"]),
        ("4xNDR", HOUR, {HOST_PORT: {"symbol_error": 400}, HOST: {"symbol_error": 4}}, ["counter_growth"]),
        ("4xNDR", DAY, {HOST_PORT: {"symbol_error": 10}}, []),
        ("4xNDR", HOUR, {HOST_PORT: {"link_downed": 1}, HOST: {"symbol_error": 9}}, []),
        ("4xFDR", HOUR, {HOST_PORT: {"symbol_error": 9}}, []),
    ],
)
def test_the_standard_symbol_error_counter_is_judged_by_the_links_rate(
    judge, tmp_path, rate, seconds, counters, wanted
):
    before, now = (snapshot_of(tree(rate), each, abilities=f"1x 4x {rate[2:]}") for each in ({}, counters))
    (tmp_path / "since.json").write_text(json.dumps(before))
    now["scanned_at"] += seconds
    assert checks(judge(now, since=tmp_path / "since.json")) == wanted
    own = [{"counter": "symbol_error", "growth": 1000}]
    assert checks(judge(now, since=tmp_path / "since.json", counter_limits=own)) == []


def test_the_errors_of_a_restart_between_two_nights_are_excused(judge, tmp_path):
    path = tmp_path / "fabric.json"
    judge(snapshot_of(tree()), since=path, snapshot=path)
    restarted = snapshot_of(tree(), {HOST_PORT: {"link_downed": 1, "symbol_error": 9}, HOST: {"symbol_error": 9}})
    judge(restarted, snapshot=path)
    assert checks(judge(restarted, since=path)) == []


@pytest.mark.parametrize("end", [{"at": [999, 1]}, {"at": [0, 1], "bits": -1}, {"at": [0, 1], "vendor": 5}])
def test_a_damaged_reading_is_refused(judge, end):
    assert "source.json" in judge(snapshot_of(tree()) | {"cables": [end]})["msg"]
