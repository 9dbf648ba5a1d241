import pytest

from benchmarks.browser import Dashboard, chromium, chromium_path, serve_dashboard
from tests.conftest import require


# Not for the whole session: Playwright keeps an event loop running, which later asyncio tests would trip over.
@pytest.fixture(scope="package")
def browser():
    require(chromium_path(), "no Chromium found: install it, or set CHROMIUM to its path")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def server(browser):
    with serve_dashboard() as started:
        yield started


@pytest.fixture(scope="package")
def shared_tab(browser, server):
    """A new tab takes several seconds to compile Streamlit's scripts, so the tests take turns in one."""
    tab = Dashboard(browser, server.url)
    yield tab
    outside = [url for url in tab.requests if not url.startswith((server.url, "data:", "blob:", "file:"))]
    assert not outside, "the dashboard must send nothing anywhere"


@pytest.fixture
def tab(shared_tab, server):
    """A new session on the sample."""
    shared_tab.start(server.url)
    return shared_tab
