import numpy as np
import pytest

from rarscope.core.metrics.qini import rank_weighted_effect
from rarscope.core.metrics.routing import routing_measures
from tests.core.builders import X, ranked_deltas


def routing(scores, delta):
    deltas = ranked_deltas(scores, delta)
    return routing_measures(deltas, rank_weighted_effect(deltas))


def test_worked_values():
    found = routing([4, 3, 2, 1] * 50, X * 50)
    assert found.apgr.value == pytest.approx(0.5 + 0.078125 / 0.125)
    assert (found.cpt_50.value, found.cpt_80.value) == pytest.approx((0.125, 0.2))


def test_cpt_is_the_first_crossing():
    assert routing([3, 2, 1] * 100, [0.6, -0.6, 0.6] * 100).cpt_80.value == pytest.approx(0.8 / 3)


def test_a_score_that_knows_nothing_is_the_diagonal():
    found = routing([1] * 200, X * 50)
    assert (found.apgr.value, found.cpt_50.value, found.cpt_80.value) == pytest.approx((0.5, 0.5, 0.8))


def test_they_need_a_mean_clearly_above_zero():
    assert routing([4, 3, 2, 1], X) is None
    assert routing(range(200), [-0.5, 0] * 100) is None


def test_the_intervals_cover():
    """The mean delta at score u is 0.4 u, so G(q) = 0.2 (1 - (1 - q)^2), and APGR is 2/3."""
    rng, hits = np.random.default_rng(0), []
    for _ in range(200):
        scores = rng.random(500)
        found = routing(scores, 0.4 * scores + rng.normal(0, 0.3, 500))
        pairs = (found.apgr, 2 / 3), (found.cpt_50, 1 - 0.5**0.5), (found.cpt_80, 1 - 0.2**0.5)
        hits.append([estimate.low <= value <= estimate.high for estimate, value in pairs])
    assert np.mean(hits, axis=0) == pytest.approx([0.95] * 3, abs=0.04)
