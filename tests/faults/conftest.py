import itertools
import os

import pytest
from faults.rig import Rig
from faults.scenarios import SCENARIOS

from lab import Cluster

IN_CI = ("ipoib_ifupdown", "hca_fw", "sriov_functions")
LONGEST_FIRST = sorted(SCENARIOS, key=lambda name: name not in ("cable_fw", "mlnxos", "switch_fw"))
_numbers = itertools.count()


def _marks(name):
    return [pytest.mark.xdist_group(name), *([] if name in IN_CI else [pytest.mark.full])]


@pytest.fixture(scope="session", params=[pytest.param(name, marks=_marks(name)) for name in LONGEST_FIRST])
def rig(request):
    def make_cluster(hosts, fabric):
        return Cluster(f"f{os.getpid()}-{next(_numbers)}", hosts, fabric=fabric)

    made = Rig(SCENARIOS[request.param], make_cluster)
    request.addfinalizer(made.close)
    made.learn()
    return made


@pytest.fixture
def count(request):
    """Adds to a figure that is printed after the tests."""
    return lambda what, number=1: request.node.user_properties.append((what, number))


def pytest_terminal_summary(terminalreporter):
    totals = {}
    for report in terminalreporter.stats.get("passed", []):
        for what, number in report.user_properties:
            totals[what] = totals.get(what, 0) + number
    for what, number in sorted(totals.items()):
        terminalreporter.write_line(f"{what}: {number}")
