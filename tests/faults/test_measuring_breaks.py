"""The modules that measure and report, broken at each step: their files stay whole, and the next run is not held up."""

import pytest
from faults.tracing import trace
from running import CHECKOUT, install, succeed

from lab import HostSpec
from lab.synthetic import record

pytestmark = pytest.mark.xdist_group("measuring")
KILL, FULL_DISK = "signal=KILL", "error=ENOSPC"
each_fault = pytest.mark.parametrize(("fault", "figure"), [(KILL, "kill points"), (FULL_DISK, "full disks")])
OUT = "/root/out"
FABRIC_FILES = {name: f"{OUT}/{name}" for name in ("snapshot", "cable_list", "topology_file")} | {"fail_on": "never"}
REPORT = {"dest": OUT, "hosts": ["node01"]}
GOOD, BAD = ({"records": [record("check", "node01", status, status)]} for status in ("ok", "failed"))


@pytest.fixture(scope="module")
def hosts(start_shared_cluster):
    both = list(start_shared_cluster(HostSpec("node01"), HostSpec("node02")).hosts.values())
    for name in ("snapshot.json", "cables.csv"):
        both[0].write(f"/root/{name}", (CHECKOUT / "tests" / "formats" / "1" / name).read_bytes())
    return both


def points_of(run, fault):
    points = run.kill_points if fault == KILL else [each for each in run.calls if each.needs_space]
    assert points
    return points


@each_fault
@pytest.mark.parametrize(
    ("module", "folder", "earlier", "options"),
    [
        ("ib_record", "/var/lib/ibkit/records", GOOD, BAD),
        pytest.param("ib_report", OUT, REPORT | GOOD, REPORT | BAD, marks=pytest.mark.full),
        pytest.param(
            "ib_fabric",
            OUT,
            FABRIC_FILES | {"source": "/root/cables.csv"},
            FABRIC_FILES | {"source": "/root/snapshot.json"},
            marks=pytest.mark.full,
        ),
    ],
)
def test_results_are_wholly_old_or_new(hosts, module, folder, earlier, options, fault, figure, count):
    host = hosts[0]

    def files():
        return {file.name: file.read_bytes() for file in (host.root / folder[1:]).iterdir()}

    def rewind():
        host.run(["rm", "-rf", folder])
        succeed(host, module, **earlier)
        return files()

    old = rewind()
    points = points_of(trace(host, module, options), fault)
    new = files()
    assert old != new

    for point in points:
        assert rewind() == old
        broken = trace(host, module, options, at=point, fault=fault)

        assert broken.was_broken, point
        left = files()
        assert all(left[name] in (old[name], new[name]) for name in new), point
        if left != new:
            assert broken.result is None or broken.result["failed"], point
            succeed(host, module, **options)
        assert files() == new, point
    count(figure, len(points))


@pytest.mark.full
@each_fault
@pytest.mark.parametrize("state", ["started", "collected"])
def test_a_broken_round_of_perftest_does_not_spoil_the_next(hosts, state, fault, figure, count):
    server, client = hosts
    for host in hosts:
        host.run("command -v ib_write_bw || { apt-get update && apt-get install -y perftest; }")
        install(host, "ib_perftest")
    serve = {"ends": [{"role": "server"}], "state": "started"}

    def measure():
        succeed(server, "ib_perftest", **serve)
        return succeed(client, "ib_perftest", ends=[{"role": "client", "peer": "node01"}])["results"][0]

    def run(**how):
        if state == "started":
            return trace(server, "ib_perftest", serve, **how)
        measure()
        return trace(server, "ib_perftest", {"state": "collected"}, **how)

    wanted = measure()["bandwidth_gbps"]
    succeed(server, "ib_perftest", state="collected")
    points = points_of(run(children=False), fault)
    # How often it looks whether the server is up differs from run to run.
    points = [each for each in points if "/alive" not in each.text] + [
        each for each in points if "/alive" in each.text
    ][:1]
    succeed(server, "ib_perftest", state="cancelled")

    for point in points:
        assert run(at=point, fault=fault).was_broken, point

        assert measure()["bandwidth_gbps"] == wanted, point
        assert succeed(server, "ib_perftest", state="collected")["results"][0]["error"] is None, point
        assert server.run("ps -eo stat=,comm= | grep '^[^Z].* ib_'; ls -A /run/ibkit/jobs").stdout == "", point
    count(figure, len(points))
