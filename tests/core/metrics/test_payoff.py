from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from rarscope.core.metrics.cumulative import cumulative_sums
from rarscope.core.metrics.payoff import PayoffGrid, payoff_curve, payoff_grid, simultaneous_band
from tests.core.builders import X, random_ranked_deltas, ranked_deltas


def test_the_curve_with_a_cost_and_a_tie():
    curve = payoff_curve(ranked_deltas([2, 1, 1, 0], X).net_of(0.1))
    assert curve.threshold.tolist() == [2, 1, 0]
    assert curve.fraction.tolist() == [0.25, 0.75, 1]
    assert curve.payoff == pytest.approx([0.1, 0.1125, 0.025])
    assert curve.random == pytest.approx(curve.fraction * 0.025)
    assert curve.best_groups == 2


def test_a_negative_mean_still_has_a_best_threshold_with_the_fewest_rows():
    curve = payoff_curve(ranked_deltas([4, 3, 2, 1], [0.25, 0, -0.25, -0.5]))
    assert (curve.best_groups, curve.best_payoff) == (1, 0.0625)


def test_no_threshold_pays_above_the_largest_delta():
    curve = payoff_curve(ranked_deltas([4, 3, 2, 1], X).net_of(0.5))
    assert (curve.best_groups, curve.best_payoff) == (0, 0)


def test_equal_deltas_lie_on_the_random_line_under_any_weights():
    curve = payoff_curve(ranked_deltas([4, 3, 2, 1], [0.2] * 4, weight=[0.5, 0.5, 1, 1]))
    assert curve.random == pytest.approx(curve.payoff)


def test_thinning_keeps_the_optimum():
    curve = payoff_curve(ranked_deltas(-np.arange(5000), np.where(np.arange(5000) < 1234, 0.5, -0.5)))
    assert len(curve.payoff) <= 201
    assert curve.groups[curve.payoff.argmax()] == curve.best_groups == 1234


@pytest.mark.parametrize("clustered", [False, True])
def test_the_grid_agrees_with_the_cumulative_sums(clustered, monkeypatch):
    monkeypatch.setattr("rarscope.core.metrics.payoff._CLUSTERS_AT_ONCE", 7)
    deltas = random_ranked_deltas(0, observations=3, clustered=clustered, rows=400, levels=120).net_of(0.05)
    grid, sums = payoff_grid(deltas), cumulative_sums(deltas)
    payoffs = [sums.payoff(groups) for groups in grid.groups]
    assert grid.payoff == pytest.approx([payoff.value for payoff in payoffs])
    assert np.sqrt(np.diag(grid.covariance)) == pytest.approx([payoff.se for payoff in payoffs], rel=1e-4)


@pytest.mark.parametrize(("covariance", "independent"), [(np.eye(20), 20), (np.ones((20, 20)), 1)])
def test_the_band_is_sidaks_for_independent_points_and_pointwise_for_identical_ones(covariance, independent):
    grid = PayoffGrid(np.arange(1, 21), 100 * np.arange(1, 21), np.zeros(20), covariance, 10**6)
    expected = stats.norm.isf((1 - 0.95 ** (1 / independent)) / 2)
    assert simultaneous_band(grid).margin == pytest.approx(np.full(20, expected), rel=0.03)


def test_too_little_data_has_no_band():
    assert payoff_grid(ranked_deltas([1, 2], [0.5, 0], clusters=[0, 0])) is None
    assert simultaneous_band(payoff_grid(ranked_deltas([4, 3, 2, 1], X))) is None


def test_rows_give_the_band_of_clusters_of_one():
    deltas = random_ranked_deltas(1, observations=3, rows=400, levels=30).net_of(0.01)
    alone = replace(deltas, clusters=np.arange(len(deltas.ranking)))
    assert payoff_grid(deltas).covariance == pytest.approx(payoff_grid(alone).covariance, rel=1e-3)
