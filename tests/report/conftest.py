import pytest
from browsing import Browser
from reporting import PlannedCluster


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("chromium")) as running:
        yield running


@pytest.fixture
def browser(chromium):
    """Whatever a test does, its page must neither load anything nor complain."""
    chromium.page = None
    yield chromium
    if chromium.page:  # a skipped test has none
        assert (chromium.complaints, chromium.requests) == ([], [chromium.page.as_uri()])


@pytest.fixture
def cluster(tmp_path):
    return PlannedCluster(tmp_path)
