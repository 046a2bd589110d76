from contextlib import ExitStack

import pytest

from lab.kernel import Guest, GuestSpec


def pytest_itemcollected(item):
    """The tests of a shared guest go to one worker. The others go to whichever is free."""
    if "start_shared_guest" in item.fixturenames:
        item.add_marker(pytest.mark.xdist_group(item.path.stem))


def _guests():
    with ExitStack() as running:
        yield lambda **fields: running.enter_context(Guest(GuestSpec(**fields)))


@pytest.fixture
def start_guest():
    """Boots a guest from the fields of a GuestSpec. It ends with the test."""
    yield from _guests()


@pytest.fixture(scope="module")
def start_shared_guest():
    """The same for a whole file, since a boot is the dearest part of most tests."""
    yield from _guests()
