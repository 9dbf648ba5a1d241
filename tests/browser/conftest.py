import pytest

from benchmarks.browser import Dashboard, chromium, chromium_path, serve_dashboard
from tests.conftest import require


# Not for the whole session: Playwright keeps an event loop running, which later asyncio tests would trip over.
@pytest.fixture(scope="module")
def browser():
    require(chromium_path(), "no Chromium found: install it, or set CHROMIUM to its path")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def server(browser):
    with serve_dashboard() as started:
        yield started


@pytest.fixture
def open_tab(browser, server):
    tabs = []

    def open_tab(url=server.url, **options):
        tabs.append(Dashboard(browser, url, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        outside = [url for url in tab.requests if not url.startswith((server.url, "data:", "blob:", "file:"))]
        tab.close()
        assert not outside, "the dashboard must send nothing anywhere"


@pytest.fixture
def tab(open_tab):
    return open_tab()
