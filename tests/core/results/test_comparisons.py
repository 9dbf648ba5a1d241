from dataclasses import astuple
from itertools import combinations, product

import numpy as np
import pytest

from rarscope.core import analyze, read_table, simulate
from rarscope.core.metrics.estimate import holm
from rarscope.core.metrics.qini import qini_difference


def one_pair_at_a_time(a, b, corrected):
    """The difference, and the largest p-value among the listed and the least kind readings."""
    everyone = np.ones(len(a.labelled), dtype=bool)
    common = np.logical_and(*(everyone if rule.ranked.has_score is None else rule.ranked.has_score for rule in (a, b)))
    a, b = a.restrict(common), b.restrict(common)
    pairs = list(product(*([reading.effect for reading in rule.evaluation(corrected).readings] for rule in (a, b))))
    listed, *_ = differences = [qini_difference(*pair, a.ranked.clusters) for pair in pairs]
    unkind = (min if listed.value >= 0 else max)(differences, key=lambda found: found.value)
    return listed, max(listed.p_value, unkind.p_value) if (listed.value > 0) == (unkind.value > 0) else 1.0


@pytest.mark.parametrize(("cluster", "corrected"), [("none", True), ("theory_id", True), ("none", False)])
def test_all_pairs_at_once_equal_one_pair_at_a_time(cluster, corrected):
    frame = simulate(rows=600, seed=2, k=8, remeasure="none")
    even, strong = frame.index % 2 == 0, frame["probe_strong"]
    frame = frame.assign(
        twin=2 * strong,
        near_twin=strong + 1e-3 * frame["random_score"],
        half=strong.where(even),
        same_half=frame["probe_weak"].where(even),
        most=frame["difficulty"].where(frame.index > 50),
    )
    analysis = analyze(read_table(frame, cluster=cluster))
    board = (analysis if corrected else analysis.as_measured()).leaderboard
    slow = [one_pair_at_a_time(a._rule, b._rule, corrected) for a, b in combinations(board.results, 2)]
    assert [pair.p_adjusted for pair in board.comparisons] == pytest.approx(holm([p for _, p in slow]), rel=1e-7)
    assert 0 < sum(pair.differs for pair in board.comparisons) < len(slow)
    for pair, (difference, _) in zip(board.comparisons, slow, strict=True):
        assert astuple(pair.qini_difference)[:5] == pytest.approx(astuple(difference)[:5], rel=1e-9, abs=1e-14)
        assert board.compare(pair.b, pair.a) == pair.swapped()
