from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from rarscope.core import analyze, simulate
from rarscope.core.metrics.cumulative import Ladder
from rarscope.core.metrics.payoff import Checkpoints, checkpoints_of, payoff_curve, simultaneous_band
from tests.core.builders import X, random_scoring, scoring_of


def test_the_curve_with_a_cost_and_a_tie():
    curve = payoff_curve(scoring_of([2, 1, 1, 0], X), 0.1)
    assert curve.threshold.tolist() == [2, 1, 0]
    assert curve.fraction.tolist() == [0.25, 0.75, 1]
    assert curve.payoff == pytest.approx([0.1, 0.1125, 0.025])
    assert curve.random == pytest.approx(curve.fraction * 0.025)
    assert curve.best_groups == 2


def test_a_negative_mean_still_has_a_best_threshold_with_the_fewest_rows():
    curve = payoff_curve(scoring_of([4, 3, 2, 1], [0.25, 0, -0.25, -0.5]), 0)
    assert (curve.best_groups, curve.best_payoff) == (1, 0.0625)


def test_no_threshold_pays_above_the_largest_delta():
    curve = payoff_curve(scoring_of([4, 3, 2, 1], X), 0.5)
    assert (curve.best_groups, curve.best_payoff) == (0, 0)


def test_equal_deltas_lie_on_the_random_line_under_any_weights():
    curve = payoff_curve(scoring_of([4, 3, 2, 1], [0.2] * 4, weight=[0.5, 0.5, 1, 1]), 0)
    assert curve.random == pytest.approx(curve.payoff)


def test_thinning_keeps_the_optimum():
    curve = payoff_curve(scoring_of(-np.arange(5000), np.where(np.arange(5000) < 1234, 0.5, -0.5)), 0)
    assert len(curve.payoff) <= 201
    assert curve.groups[curve.payoff.argmax()] == curve.best_groups == 1234


@pytest.mark.parametrize("clustered", [False, True])
def test_checkpoints_agree_with_the_ladder(clustered):
    scoring = random_scoring(0, parts=3, clustered=clustered, rows=400, levels=120)
    points, ladder = checkpoints_of(scoring, 0.05), Ladder(scoring)
    payoffs = [ladder.payoff(groups, 0.05) for groups in points.groups]
    assert points.payoff == pytest.approx([payoff.value for payoff in payoffs])
    assert np.sqrt(np.diag(points.covariance)) == pytest.approx([payoff.se for payoff in payoffs], rel=1e-4)


@pytest.mark.parametrize(("covariance", "independent"), [(np.eye(20), 20), (np.ones((20, 20)), 1)])
def test_the_band_is_sidaks_for_independent_points_and_pointwise_for_identical_ones(covariance, independent):
    points = Checkpoints(np.arange(1, 21), 100 * np.arange(1, 21), np.zeros(20), covariance, 10**6)
    expected = stats.norm.isf((1 - 0.95 ** (1 / independent)) / 2)
    assert simultaneous_band(points).reach == pytest.approx(np.full(20, expected), rel=0.03)


def test_too_little_data_has_no_band():
    assert checkpoints_of(scoring_of([1, 2], [0.5, 0], clusters=[0, 0]), 0) is None
    assert simultaneous_band(checkpoints_of(scoring_of([4, 3, 2, 1], X), 0)) is None


def test_rows_give_the_band_of_clusters_of_one():
    scoring = analyze(simulate(rows=500, seed=1)).rule("headroom").corrected
    alone = replace(scoring, clusters=np.arange(len(scoring.ranking)))
    assert checkpoints_of(scoring, 0.01).covariance == pytest.approx(checkpoints_of(alone, 0.01).covariance)
