"""Several rounds in one task of ib_perftest, on hosts that do not keep in step."""

import json
import subprocess
import time
from collections import defaultdict

import pytest
from hosts.test_perftest import leftovers, wait_for
from running import CHECKOUT, install, refuse, succeed

from lab import HostSpec

CARD = "0000:41:00.0"
A, B, C, D = NAMES = [f"node0{number}" for number in range(1, 5)]
MEASURED, DROPPED, MISSED = [None, None], ["skipped", "skipped"], ["handshake", "skipped"]


@pytest.fixture(scope="module")
def cluster(start_shared_cluster):
    hosts = start_shared_cluster(*map(HostSpec, NAMES)).hosts
    for host in hosts.values():
        host.run("apt-get update && apt-get install -y perftest")
        install(host, "ib_perftest")
    return hosts


class Timetable:
    def __init__(self, hosts):
        self.hosts = hosts
        self.ends = defaultdict(list)

    def add(self, number, client, server, *, after=None, awaited_by=None, **settings):
        """Each round has its own size of message, so that perftest fails if it meets another round's."""
        for host, end, order in (
            (client, {"role": "client", "peer": server, "round": number}, {"after": after}),
            (server, {"role": "server", "round": number}, {"awaited_by": awaited_by}),
        ):
            bandwidth = end | order | settings | {"size": number << 20}
            self.ends[host] += [bandwidth, end | {"test": "write_lat", "follows": True}]

    def start(self, *names, **options):
        for name in names:
            options = {"wait": 200, "fail_on_error": False} | options
            succeed(self.hosts[name], "ib_perftest", state="started", ends=self.ends[name], **options)

    def collect(self, name):
        return succeed(self.hosts[name], "ib_perftest", state="collected", fail_on_error=False)["results"]

    def failures(self, *names):
        return [[result["failure"] for result in self.collect(name)] for name in names]

    def cancel(self, name):
        succeed(self.hosts[name], "ib_perftest", state="cancelled")


@pytest.fixture
def timetable(cluster):
    """Every test also shows that nothing is left running or stored."""
    for host in cluster.values():
        host.clear_logs()
    timetable = Timetable(cluster)
    yield timetable
    left = [leftovers(host) for host in cluster.values()]
    for name in NAMES:
        timetable.cancel(name)
    assert left == [""] * len(NAMES)


@pytest.fixture
def hang(cluster):
    yield lambda: cluster[A].change_card(CARD, perftest_hangs=True)
    cluster[A].change_card(CARD, perftest_hangs=False)


@pytest.mark.parametrize(("schedule", "names"), [("quick", NAMES[:3]), ("full", NAMES)])
def test_healthy_hosts_pass_in_one_timetable(timetable, cluster, tmp_path, schedule, names):
    def plan(**options):
        arguments = json.dumps({"journal": str(tmp_path / "journal.json"), **options})
        return json.loads(subprocess.check_output([CHECKOUT / "build/bin/ib_perf_plan", "-"], input=arguments.encode()))

    port = {"number": 1, "link_layer": "infiniband", "state": "active", "rate_gbps": 200}
    hosts = [{"name": name, "devices": [{"name": "mlx5_0", "ports": [port]}]} for name in names]
    first = plan(hosts=hosts, schedule=schedule)
    timetable.ends = first["ends"]

    timetable.start(*names, wait=first["wait"], start_at=first["start_at"])
    last = plan(results=[result for name in reversed(names) for result in timetable.collect(name)])

    assert (first["timetables"], last["finished"], last["judgement"]["verdict"]) == (1, True, "pass")
    assert last["judgement"]["rounds"] >= 3


def test_a_client_of_a_later_round_leaves_the_server_to_a_late_partner(timetable, cluster):
    timetable.add(1, A, B)
    timetable.add(2, C, B)
    timetable.add(3, D, B)
    timetable.start(D, C, B)
    wait_for(lambda: cluster[B].run("cat /proc/net/tcp").stdout.count(":4853 ") >= 3)  # it listens, and has two
    assert [cluster[name].calls("ib_write_bw") for name in (B, C, D)] == [[]] * 3

    timetable.start(A)

    assert timetable.failures(D, C, B, A) == [MEASURED, MEASURED, MEASURED * 3, MEASURED]


def test_a_pair_waits_for_the_earlier_one_on_its_cable(timetable, cluster):
    timetable.add(1, A, B, duration=2, awaited_by=1)
    timetable.add(2, C, D, after=[{"peer": B, "round": 1}])

    timetable.start(D, C, B, A)

    wait_for(lambda: cluster[C].calls("ib_write_bw"))
    assert cluster[A].calls("ib_write_lat")
    assert timetable.failures(A, B, C, D) == [MEASURED] * 4


@pytest.mark.parametrize("skewed", [A, B])
def test_a_clock_that_is_far_behind_holds_nobody_up(timetable, skewed):
    timetable.add(1, A, B)
    timetable.add(2, B, A)

    for name in (A, B):
        timetable.start(name, start_at=int(time.time()) + (3000 if name == skewed else 1))

    assert timetable.failures(A, B) == [MEASURED * 2] * 2


def test_a_partner_that_never_starts_costs_only_its_own_tests(timetable):
    timetable.add(1, B, A, awaited_by=1)
    timetable.add(2, B, C)
    timetable.add(3, C, D, after=[{"peer": A, "round": 1}])
    timetable.add(4, A, D)

    # They wait for longer than a test may take. While only B is being collected, D must stop waiting too.
    timetable.start(D, C, B, timeout=5, wait=3000)

    assert timetable.failures(B, C, D) == [MISSED + MEASURED, MEASURED * 2, MEASURED + MISSED]


def test_a_partner_that_dies_in_a_test_holds_nobody_up(timetable, cluster, hang):
    hang()
    timetable.add(1, A, B)
    timetable.add(2, A, C)
    timetable.add(3, C, D)
    timetable.start(*NAMES, timeout=3000)
    wait_for(lambda: cluster[A].calls("ib_write_bw"))

    timetable.cancel(A)

    assert timetable.failures(D, C) == [MEASURED, DROPPED + MEASURED]
    timetable.cancel(B)


@pytest.mark.full
def test_a_host_that_falls_silent_is_missed_by_those_that_wait_for_it(timetable, cluster, hang):
    hang()
    timetable.add(1, A, B)
    timetable.add(2, A, C)
    timetable.add(3, C, D)
    timetable.start(*NAMES, timeout=3000)
    wait_for(lambda: cluster[A].calls("ib_write_bw"))

    cluster[A].run("ip link set eth0 down")
    try:
        assert timetable.failures(D, C) == [MEASURED, DROPPED + MEASURED]
    finally:
        cluster[A].run("ip link set eth0 up")
        for name in (A, B):
            timetable.cancel(name)


def test_a_partner_that_comes_after_the_wait_spoils_no_other_test(timetable, cluster):
    timetable.add(1, C, D, duration=3)
    timetable.add(1, A, B)
    timetable.add(2, C, B)
    timetable.start(C, D)
    timetable.start(B, wait=2)
    wait_for(lambda: ":4853 00000000:0000 0A" not in cluster[B].run("cat /proc/net/tcp").stdout)

    timetable.start(A, wait=8)

    assert timetable.failures(C, D, B, A) == [MEASURED * 2, MEASURED, MISSED + MEASURED, MISSED]


def test_what_an_interrupted_run_left_is_not_taken_for_a_partner(timetable):
    timetable.add(1, A, B, timetable="old")
    timetable.start(A)
    timetable.ends.clear()
    timetable.add(1, A, B, timetable="new")

    timetable.start(B, wait=2)

    assert timetable.failures(B) == [MISSED]
    timetable.start(B, A)
    assert timetable.failures(A, B) == [MEASURED] * 2


def test_a_port_that_is_down_keeps_its_partner_from_waiting(timetable):
    timetable.add(1, A, B)
    timetable.add(2, B, A)
    timetable.ends[B][0]["device"] = "mlx5_7"

    timetable.start(A, B)

    assert timetable.failures(A, B) == [DROPPED + MEASURED, ["unusable"] * 2 + MEASURED]


def test_a_port_that_hangs_three_times_skips_the_rest(timetable, cluster, hang):
    hang()
    for number, partner in enumerate([B, C, D, B], 1):
        timetable.add(number, partner, A)
    timetable.add(5, B, C)

    timetable.start(*NAMES, timeout=2)

    hung, second, third, _ = timetable.failures(*NAMES)
    assert hung == ["timeout", "skipped"] * 3 + DROPPED
    assert (second[2:], third[2:]) == (DROPPED + MEASURED, MEASURED)


def test_closing_the_connection_ends_the_whole_timetable(timetable, cluster, hang):
    hang()
    timetable.add(1, B, A)
    timetable.add(2, B, A)
    timetable.start(A, B, timeout=3000)
    wait_for(lambda: cluster[B].calls("ib_write_bw"))

    for name in (A, B):
        cluster[name].run("""echo '{"state": "collected"}' | ib_perftest - | true""", check=False)

    assert leftovers(cluster[A]) == leftovers(cluster[B]) == ""


@pytest.mark.parametrize(
    ("end", "expected"),
    [
        ({}, "Give one to all ends"),
        ({"round": 2}, "both listen on TCP port 18515"),
        ({"round": 3, "follows": True}, "follows an end of another round"),
        ({"round": 3, "after": [{"peer": B, "round": 3}]}, "not of an earlier round"),
        ({"round": 3, "first_round": 4}, "first_round"),
        ({"awaited_by": 1}, "has a place in a timetable but no round"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_timetable_that_cannot_be_kept_is_refused(timetable, cluster, end, expected):
    assert expected in refuse(
        cluster[A], "ib_perftest", ends=[{"role": "server", "round": 2}, {"role": "server"} | end]
    )
