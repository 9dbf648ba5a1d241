from rarscope.core import analyze, simulate
from rarscope.core.results import parallel


def test_threads_change_no_figure(monkeypatch):
    frame = simulate(rows=400, seed=1, k=4)
    alone = analyze(frame).to_dict()
    monkeypatch.setattr(parallel, "_FEWEST_ROWS", 1)
    monkeypatch.setattr(parallel.os, "cpu_count", lambda: 4)
    assert analyze(frame).to_dict() == alone
