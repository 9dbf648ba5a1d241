import pytest

from rarscope.core import analyze, simulate
from rarscope.dashboard.paper import Paper


@pytest.fixture(scope="package")
def analysis():
    return analyze(simulate(rows=800, seed=3), detectors=["probe_strong", "probe_weak", "headroom"])


@pytest.fixture(scope="package")
def paper(analysis):
    return Paper(analysis, analysis.select("delta", 0.25), slices=["depth"])
