"""The real mstlink and mstreg read the same registers as the scanner, and must give the same figures."""

import json
import os
import re

import pytest

from lab.fabric import fat_tree
from lab.fabric.pci import run_on_pci

IN_BAND_MSTLINK = os.environ.get("IBKIT_IN_BAND_MSTLINK")
ACTIVE, SECOND_TWIN, TRANSCEIVER, COPPER = ("leaf01", 21), ("leaf02", 22), ("node02", 1), ("node03", 1)
OLD_FIRMWARE = ("spine01", 1)
ENDS = [ACTIVE, *(pytest.param(end, marks=pytest.mark.full) for end in (TRANSCEIVER, COPPER, OLD_FIRMWARE))]


@pytest.fixture(scope="module")
def fabric(start_shared_fabric):
    wiring = fat_tree(4, hosts_per_leaf=2)
    wiring.devices["leaf01"].managed = False
    fabric = start_shared_fabric(wiring, registers=True)
    fabric.sweep()
    registers = fabric.registers
    registers.stop_clock()
    registers.fit_twin(("leaf02", 21), SECOND_TWIN)
    registers.fit(TRANSCEIVER, "transceiver")
    registers.change_module(TRANSCEIVER, length_m=2.5, temperature=-4.25)
    registers.change_module(ACTIVE, length_m=100, temperature=61.25, rx_power_dbm=[2.1, -3.2, -7.9, 4.0])
    registers.change_device(OLD_FIRMWARE[0], gives_microwatts=False, takes_ib_ports=False)
    registers.change_device("leaf01", temperature=71.625, fans=[6000, 900, 6000, 6000, 24000])
    for number, end in enumerate((ACTIVE, SECOND_TWIN, TRANSCEIVER, COPPER, OLD_FIRMWARE), 2):
        rates = {"raw_ber": number * 1e-4, "effective_ber": (number + 1) * 1e-6, "symbol_ber": (number + 2) * 1e-13}
        registers.change_link(end, up_seconds=9000 * number, **rates)  # Some counts need more than 32 bits.
    return fabric


@pytest.fixture(scope="module")
def snapshot(fabric, tmp_path_factory):
    path = tmp_path_factory.mktemp("oracle") / "snapshot.json"
    fabric.succeed("ib_fabric", snapshot=path, fail_on="never")
    return json.loads(path.read_text())


def reading(snapshot, end):
    (found,) = (each for each in snapshot["cables"] if (each["node"].split()[0], each["port"]) == end)
    return found


def mstlink_arguments(fabric, end):
    return [*(["-p", end[1]] if fabric.wiring.devices[end[0]].is_switch else []), "-m", "-c", "--json"]


def mstreg(fabric, device, register, **indexes):
    chosen = ["--indexes", ",".join(f"{name}={value}" for name, value in indexes.items())] if indexes else []
    printed = run_on_pci(fabric, device, "mstreg", "--reg_name", register, *chosen, "--get")
    fields = re.findall(r"^(\S+) +\| (0x\w+)", printed, re.MULTILINE)
    # It prints PPCNT as each group in turn, and a later one repeats names of the statistics.
    return {name: int(value, 16) for name, value in reversed(fields)}


def numbers(text):
    """Of "0,-3 [-10..5]": the values, and then the limits."""
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]


def assert_same(ours, printed, dbm_tolerance):
    output = json.loads(printed)["result"]["output"]
    module, counters = output["Module Info"], output["Physical Counters and BER Info"]
    texts = {"vendor": "Vendor Name", "part_number": "Vendor Part Number", "serial_number": "Vendor Serial Number"}
    assert {key: ours[key] for key in texts} == {key: module[name] for key, name in texts.items()}
    assert ours.get("firmware", "N/A") == module["FW Version"]
    assert ours.get("length_m", 0) == float(module["Transfer Distance [m]"])
    figures = {
        "raw_ber": "Raw Physical BER",
        "effective_ber": "Effective Physical BER",
        "symbol_ber": "Symbol BER",
        "effective_errors": "Effective Physical Errors",
        "symbol_errors": "Symbol Errors",
    }
    assert {key: ours[key] for key in figures} == {key: float(counters[name]) for key, name in figures.items()}
    assert ours["seconds"] / 60 == float(counters["Time Since Last Clear [Min]"])
    if module["Cable Type"] == "Passive copper cable":
        assert ours["temperature"] is None
        assert "rx_power_dbm" not in ours
        return
    degrees, _, limit = numbers(module["Temperature [C]"])
    assert (ours["temperature"], ours["temperature_limit"]) == (pytest.approx(degrees, abs=0.99), limit)
    for way in ("rx", "tx"):
        theirs = numbers(module[f"{way.title()} Power Current [dBm]"])
        powers = [*ours[f"{way}_power_dbm"], ours[f"{way}_low"], ours[f"{way}_high"]]
        assert powers == pytest.approx(theirs, abs=dbm_tolerance)


@pytest.mark.parametrize("end", ENDS, ids=lambda end: end[0])
def test_mstlink_prints_the_scanners_figures(fabric, snapshot, end):
    """Debian's asks for whole dBm, and takes every port's lanes for the module's first."""
    printed = run_on_pci(fabric, end[0], "mstlink", *mstlink_arguments(fabric, end))

    assert_same(reading(snapshot, end), printed, dbm_tolerance=0.51)


@pytest.mark.skipif(not IN_BAND_MSTLINK, reason="IBKIT_IN_BAND_MSTLINK names no mstlink that works in band")
@pytest.mark.parametrize("end", [ACTIVE, SECOND_TWIN, TRANSCEIVER, COPPER, OLD_FIRMWARE], ids=lambda end: end[0])
def test_mstlink_in_band_prints_the_scanners_figures(fabric, snapshot, end):
    lid = re.search(r" lid (\d+) ", fabric.console(f'Dump "{end[0]}"'))[1]

    printed = fabric.run(IN_BAND_MSTLINK, "-d", f"lid-{lid}", *mstlink_arguments(fabric, end)).stdout

    assert_same(reading(snapshot, end), printed, dbm_tolerance=0.002)


def test_mstreg_counts_the_same_bits(fabric, snapshot):
    port = {"local_port": ACTIVE[1], "pnat": 1, "lp_msb": 0, "swid": 0, "port_type": 0}
    group = {"grp": 0x16, "prio_tc": 0, "grp_profile": 0}

    fields = mstreg(fabric, ACTIVE[0], "PPCNT", **port, **group)

    bits = fields["phy_received_bits_high"] << 32 | fields["phy_received_bits_low"]
    assert reading(snapshot, ACTIVE)["bits"] == bits > 1 << 32


@pytest.mark.full
def test_mstreg_shows_the_same_temperature_and_fans(fabric, snapshot):
    sensor, alarms = mstreg(fabric, "leaf01", "MTMP", sensor_index=0, slot_index=0), mstreg(fabric, "leaf01", "FORE")

    (ours,) = snapshot["switch_health"]
    assert ours["temperature"] == sensor["temperature"] / 8 == 71.625
    assert ours["temperature_limit"] == sensor["temperature_threshold_hi"] / 8
    assert (ours["slow_fans"], ours["fast_fans"]) == (alarms["fan_under_limit"], alarms["fan_over_limit"]) == (4, 32)
