"""However a run is broken, no file is left half written, it does not say ok wrongly, and the next one finishes."""

import json
import subprocess
from pathlib import Path

import pytest
from faults.scenarios import FLASH_TOOLS, SCENARIOS
from faults.tracing import trace, wait_for
from running import call, install

from lab import CardSpec

NONSENSE = r"printf 'Segmentation \377\000 {{ [[ -1 : = \n\033[2J 99999999999999999999\n'; exit 0"
TOOLS_OWN_NOTES = ("file /run/network/ifstate*", "unit openibd.service")  # missing where a tool only claims success
HANG = "while :; do printf x >>/lab/state/clock; sleep 0.02; done"
GATE = "touch /lab/state/reached; until [ -e /lab/state/go ]; do sleep 0.02; done"


@pytest.fixture
def spread(request):
    """Picks all points, or four in CI's fixed part."""
    if request.config.option.markexpr != "not full":
        return lambda points: points
    return lambda points: points[len(points) // 8 :: max(1, len(points) // 4)][:4]


def break_each(rig, points, fault):
    """How many of the calls were met. One that follows a wait may have another ordinal from run to run."""
    met = []

    def trial(point):
        broken = trace(rig.host, rig.module, rig.options, at=point, fault=fault)
        met.append(broken.was_broken)
        why = broken.calls[-1] if broken.result is None else point
        if broken.result:
            rig.assert_no_wrong_ok(broken.result, why)
        rig.assert_files_are_whole(why)
        rig.assert_the_next_run_finishes(why)

    rig.try_each(points, trial)
    assert sum(met) > 0.7 * len(points)
    return sum(met)


def test_a_kill_at_each_change_and_child(rig, spread, count):
    count("kill points", break_each(rig, spread(rig.unbroken.kill_points), "signal=KILL"))


def test_a_disk_that_is_full_at_each_write(rig, spread, count):
    points = [point for point in rig.unbroken.calls if point.needs_space and point.name != "fsync"]
    count("full disks", break_each(rig, spread(points), "error=ENOSPC"))


def test_a_read_only_etc(rig, count):
    rig.rewind()
    rig.host.run("mount --bind /etc /etc && mount -o remount,bind,ro /etc")
    try:
        result = call(rig.host, rig.module, **rig.options)
    finally:
        rig.host.run("umount --lazy /etc")
    rig.assert_no_wrong_ok(result, "read-only")
    rig.assert_the_next_run_finishes(result)
    count("read-only /etc")


@pytest.fixture(scope="session")
def clock_jumps(tmp_path_factory):
    library = tmp_path_factory.mktemp("clock") / "clock_jumps.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("clock_jumps.c")], check=True)
    return library.read_bytes()


@pytest.mark.parametrize("script", [pytest.param(NONSENSE, id="nonsense"), pytest.param(HANG, id="hang")])
def test_each_tool_that_misbehaves(rig, script, clock_jumps, count, monkeypatch):
    monkeypatch.setattr(rig, "excused", TOOLS_OWN_NOTES)

    def trial(tool):
        (rig.host.state / "clock_jumps.so").write_bytes(clock_jumps)
        result = rig.end(rig.begin(rig.wrap_tool(tool, script), "LD_PRELOAD=/lab/state/clock_jumps.so"))
        (rig.host.state / "clock").unlink(missing_ok=True)
        rig.assert_no_wrong_ok(result, tool)
        if result.get("reboot_required"):  # A reload that failed is not tried again before that reboot.
            rig.assert_no_wrong_ok(rig.run(), tool)
        else:
            rig.assert_the_next_run_finishes((tool, result.get("msg")))

    rig.try_each(rig.tools, trial)
    count("tools that hang or print nonsense", len(rig.tools))


def close_gate(rig):
    """Holds a run in its last tool."""
    rig.rewind()
    for name in ("reached", "go"):
        (rig.host.state / name).unlink(missing_ok=True)
    if not rig.tools:
        pytest.skip("the module runs no program at which it could be held")
    return rig.wrap_tool(rig.tools[-1], GATE)


def test_two_runs_at_once(rig, count):
    first = rig.begin(close_gate(rig))
    wait_for((rig.host.state / "reached").exists)
    second = rig.begin()
    with pytest.raises(subprocess.TimeoutExpired):
        second.wait(1)
    (rig.host.state / "go").touch()

    results = rig.end(first), rig.end(second)

    assert not any(result.get("failed") for result in results), results
    rig.assert_is_done(results[1], results)
    count("pairs of runs at once")


def test_a_dropped_ssh_connection(rig, count):
    command = ["env", close_gate(rig), install(rig.host, rig.module), "-"]
    with subprocess.Popen(["ssh", "-F", rig.cluster.ssh_config, "node01", *command], stdin=subprocess.PIPE) as client:
        client.stdin.write(json.dumps(rig.options).encode())
        client.stdin.close()
        wait_for((rig.host.state / "reached").exists)
        rig.host.run("kill $(pgrep --full '^sshd: root')")
        client.wait(60)
    (rig.host.state / "go").touch()

    rig.assert_the_next_run_finishes("ssh")
    count("dropped connections")


@pytest.mark.full
@pytest.mark.parametrize("name", ["hca_fw", "sriov_firmware"])
def test_a_kill_does_not_lose_the_word_that_a_reboot_will_not_help(start_host, name, count):
    module, options = (
        SCENARIOS[name].module,
        SCENARIOS[name].options | ({"activate": False} if name == "hca_fw" else {}),
    )

    def start():
        host = start_host(cards=[CardSpec(asks_for_power_cycle=True)])
        host.run(FLASH_TOOLS)
        return host

    points = trace(start(), module, options).kill_points
    host = start()
    after_the_start = next(point for point in points if point.name == "close" and "/alive>" in point.text)
    assert trace(host, module, options, at=after_the_start).was_broken

    result = call(host, module, **options)

    assert not any(change.startswith(("burn", "store")) for change in result["changes"])
    assert not result["reboot_required"] and "power cycle" in result["msg"].lower()
    count("kill points")
