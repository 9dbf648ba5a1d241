"""The statistics alone, on a table already in memory. Every repeat starts with nothing cached."""

import statistics
import subprocess
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.speed.files import DETECTORS, Files, with_scores
from benchmarks.speed.lines import Line, faster
from rarscope.core import analyze, read_table

ROWS = 20_801
_PEER = [".venv-peers/bin/python", str(Path(__file__).with_name("econml_peer.py"))]


def _median_time(work: Callable[[], object], repeats: int) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def curves(files: Files) -> Iterator[Line]:
    frame = with_scores(ROWS, gate=1, remeasure="none")
    table = read_table(frame, cluster="none")  # EconML knows no clusters.

    def ours() -> list[object]:
        found = map(analyze(table, detectors=DETECTORS).detector, DETECTORS)
        return [(each._rule.measured.curve(0), each._rule.measured.band(0), each.measured.qini) for each in found]

    arrays = files.folder / "peer.npy"
    np.save(arrays, frame[["delta_rar", *DETECTORS]].to_numpy().T.copy())
    # One call gives one curve, its band and one area.
    peer = statistics.median(float(subprocess.check_output([*_PEER, arrays])) for _ in range(3))
    yield faster(f"Curves, bands and QINI, {ROWS:,} rows × 8", _median_time(ours, 15), peer, 100)


def auc(files: Files) -> Iterator[Line]:
    # A larger k than the card's, so that the deltas have 50 distinct cuts for both to compute.
    frame = with_scores(ROWS, k=64, gate=1, remeasure="none")
    table, delta = read_table(frame), frame["delta_rar"].to_numpy()
    cuts = np.unique(delta)[::-1][20:70]

    def ours() -> list[np.ndarray]:
        return [found.auc_curve.auc[20:70] for found in map(analyze(table, detectors=DETECTORS).detector, DETECTORS)]

    def peer() -> list[list[float]]:
        return [[roc_auc_score(delta >= cut, frame[name].to_numpy()) for cut in cuts] for name in DETECTORS]

    np.testing.assert_allclose(ours(), peer(), atol=1e-12)
    yield faster("AUC at 50 oracle fractions × 8", _median_time(ours, 15), _median_time(peer, 3), 30)
