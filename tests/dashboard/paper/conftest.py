import pytest

from benchmarks.browser import chromium_path
from rarscope.core import analyze, simulate
from rarscope.dashboard.paper import Paper
from tests.conftest import require


@pytest.fixture(scope="package")
def analysis():
    return analyze(simulate(rows=800, seed=3), detectors=["probe_strong", "probe_weak", "headroom"])


@pytest.fixture(scope="package")
def paper(analysis):
    return Paper(analysis, analysis.select("delta", 0.25), slices=["depth"])


@pytest.fixture
def browser_path(monkeypatch):
    require(chromium_path(), "no Chromium found: install it, or set CHROMIUM to its path")
    monkeypatch.setenv("BROWSER_PATH", chromium_path())
