import itertools
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from playing import ansible, each_ansible  # noqa: F401 (fixtures)
from running import CHECKOUT

from lab import Cluster, HostSpec

_numbers = itertools.count()


def pytest_itemcollected(item):
    if "sample" in item.fixturenames:
        item.add_marker("samples")


@pytest.fixture
def sample():
    """Finds a file of captured output. These lie beside the checkout, and a clone without them skips the test."""
    folder = Path(os.environ.get("IBKIT_SAMPLES", CHECKOUT.parent / "shared" / "samples"))

    def find(path):
        if not folder.exists():
            pytest.skip(f"the captured samples are not at {folder}")
        return (folder / path).resolve(strict=True)

    return find


def _clusters():
    with ExitStack() as running:

        def start(*specs, fabric=False):
            return running.enter_context(Cluster(f"t{os.getpid()}-{next(_numbers)}", list(specs), fabric=fabric))

        yield start


@pytest.fixture
def start_cluster():
    """Starts lab hosts from HostSpecs. They end with the test."""
    yield from _clusters()


@pytest.fixture(scope="module")
def start_shared_cluster():
    """The same for a whole file, for tests that leave the hosts as they found them."""
    yield from _clusters()


@pytest.fixture
def start_host(start_cluster):
    """Starts one host, from the fields of a HostSpec."""
    return lambda **fields: start_cluster(HostSpec("node01", **fields)).hosts["node01"]
