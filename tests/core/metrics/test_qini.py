from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.study import truth
from rarscope.core.metrics.qini import rank_weighted_effect
from rarscope.core.metrics.ranked_deltas import RankedDeltas
from tests.core.builders import X, floats, random_ranked_deltas, ranked_deltas


@pytest.mark.parametrize(
    ("scores", "delta", "autoc", "qini"),
    [
        ((4, 3, 2, 1), X, 0.1875, 0.078125),
        ((1, 2, 3, 4), X, -0.1875, -0.078125),
        ((2, 1, 1, 0), X, 0.171875, 0.0703125),
        ((1, 1, 1, 1), X, 0, 0),
        ((4, 3, 2, 1), (0.25, 0, -0.25, -0.5), 0.1875, 0.078125),
    ],
)
def test_worked_values(scores, delta, autoc, qini):
    effect = rank_weighted_effect(ranked_deltas(scores, delta))
    assert (effect.autoc.value, effect.qini.value) == pytest.approx((autoc, qini), abs=1e-15)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(-8, 8)), min_size=1, max_size=40))
def test_areas_equal_their_definitions(rows):
    scores, delta = floats(rows).T / 8
    effect = rank_weighted_effect(ranked_deltas(scores, delta))
    assert effect.autoc.value == pytest.approx(truth.autoc(scores, delta), abs=1e-12)
    assert effect.qini.value == pytest.approx(truth.qini(scores, delta), abs=1e-12)


def test_a_weight_of_two_is_a_repeated_row():
    weighted = rank_weighted_effect(ranked_deltas([3, 2, 1, 0], X, weight=[2, 1, 0, 3]))
    assert weighted.qini.value == pytest.approx(truth.qini(floats([3, 3, 2, 0, 0, 0]), floats(X)[[0, 0, 1, 3, 3, 3]]))


@pytest.mark.parametrize("observations", [1, 3])
def test_influence_is_the_derivative_by_a_rows_weight(observations):
    deltas, nudge = random_ranked_deltas(1, observations=observations), 1e-6
    effect = rank_weighted_effect(deltas)
    for row in range(0, 60, 7):
        factor = 1 + nudge * (np.arange(60) == row)
        nudged = tuple(replace(seen, weight=seen.weight * factor) for seen in deltas.observations)
        slope = (
            rank_weighted_effect(RankedDeltas(deltas.ranking, nudged, None)).qini.value - effect.qini.value
        ) / nudge
        assert effect.qini_influence[row] == pytest.approx(slope, abs=1e-8)


@pytest.mark.parametrize("levels", [3, 10**9])
def test_errors_agree_with_a_jackknife_over_clusters(levels):
    rng = np.random.default_rng(0)
    cluster = np.arange(1000) // 5
    scores = floats(rng.integers(levels, size=200))[cluster] / levels
    delta = 0.3 * scores + rng.normal(0, 0.2, 200)[cluster] + rng.normal(0, 0.1, 1000)
    effect = rank_weighted_effect(ranked_deltas(scores, delta, clusters=cluster))
    for found, definition in ((effect.autoc, truth.autoc), (effect.qini, truth.qini)):
        without = [definition(scores[cluster != left], delta[cluster != left]) for left in range(200)]
        assert found.se == pytest.approx(np.std(without) * np.sqrt(199), rel=0.1)
