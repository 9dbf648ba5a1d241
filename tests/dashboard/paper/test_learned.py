import numpy as np

from benchmarks.study.transfer import World
from rarscope.core import analyze, simulate
from rarscope.core.results.slices import filter_table
from rarscope.dashboard.paper import Paper


def test_a_learned_detector_brings_its_charts_and_its_method():
    analysis = analyze(simulate(rows=400, seed=1, k=8), detectors=[]).learn(["depth"])
    found = Paper(analysis)
    assert "cross-fitted in five folds" in found.caption("calibration")
    assert "ridge regression on depth" in found.methods
    caption = Paper(analyze(filter_table(analysis.table, {"depth": ["D4", "D5"]}), detectors=[])).caption("calibration")
    assert f"n = {len(analysis._labelled)} questions, all that are labelled; k = 8 original samples a side" in caption
    assert "Only questions" not in caption


def test_a_transfer_brings_its_heat_map_and_its_tables():
    analysis = analyze(World([300] * 3).draw(np.random.default_rng(0)))
    transfer = analysis.transfer("dataset", fraction=0.4)
    found = Paper(analysis, transfer=transfer)
    assert np.allclose(
        found.data("choose-here-judge-there")["recovered, %"], 100 * transfer.to_frame()["recovered_value"]
    )
    assert "set 02 (n = 300)" in found.latex("table-gain-by-slice")
    assert "Fieller" in found.methods
