from dataclasses import astuple

import numpy as np
import pytest

from rarscope.core.metrics.best_threshold import FOLDS, best_threshold
from tests.core.builders import X, analysis_of, ranked_deltas


def test_an_analysis_takes_its_cost_and_its_clusters_to_the_cross_validation():
    """Ten clusters make ten folds of one cluster each, however they are dealt."""
    rng = np.random.default_rng(0)
    scores, cluster = rng.integers(15, size=120), np.arange(120) % FOLDS
    delta = ((scores - 7) / 50 + rng.normal(0, 0.25, 120)).clip(-1, 1)
    found = analysis_of(delta, cost=0.02, cluster=cluster, score=scores).best_threshold("score")
    expected = best_threshold(ranked_deltas(scores, delta - 0.02, clusters=cluster), cluster)
    assert found.threshold == expected.threshold
    assert astuple(found.cross_validated) == pytest.approx(astuple(expected.cross_validated))


def test_too_few_rows_are_not_cross_validated():
    found = analysis_of(X, score=[4, 3, 2, 1]).best_threshold("score")
    assert (found.threshold, found.n, found.in_sample.value, found.cross_validated) == (3, 2, 0.1875, None)


def test_one_evaluation_keeps_the_results_of_different_costs_apart():
    evaluation = analysis_of(X, score=[2, 1, 1, 0])._rule("score").measured
    for cost, payoff in ((0.0, 0.1875), (0.1, 0.1125), (0.0, 0.1875)):
        assert evaluation.curve(cost).payoff[1] == pytest.approx(payoff)
        assert evaluation.payoff(2, cost).value == pytest.approx(payoff)
        assert evaluation.mean(2).value == 0.25
