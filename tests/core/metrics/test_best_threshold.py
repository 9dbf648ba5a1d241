from dataclasses import replace

import numpy as np
import pytest

from rarscope.core.metrics.best_threshold import FOLDS, best_threshold, number_units, random_folds
from tests.core.builders import X, ranked_deltas


def test_ten_clusters_are_left_out_one_at_a_time():
    rng, cost = np.random.default_rng(0), 0.02
    scores, cluster = rng.integers(15, size=120), np.arange(120) % FOLDS
    delta = (scores - 7) / 50 + rng.normal(0, 0.3, 120)

    def best(rows):
        return max([np.inf, *set(scores)], key=lambda threshold: (delta - cost)[rows & (scores >= threshold)].sum())

    held = sum((delta - cost)[(cluster == c) & (scores >= best(cluster != c))].sum() for c in range(FOLDS)) / 120
    found = best_threshold(ranked_deltas(scores, delta, clusters=cluster).net_of(cost), cluster)
    assert found.threshold == best(cluster >= 0)
    assert found.in_sample.value == pytest.approx((delta - cost)[scores >= found.threshold].sum() / 120)
    assert found.cross_validated.value == pytest.approx(held)
    assert found.over_always.value == pytest.approx(held - delta.mean() + cost)


def test_on_noise_the_best_threshold_pays_only_in_sample():
    rng = np.random.default_rng(0)
    found = [
        best_threshold(ranked_deltas(rng.random(200), rng.normal(0, 0.2, 200)), random_folds(200)) for _ in range(200)
    ]
    assert np.mean([best.in_sample.value for best in found]) > 0.008
    assert np.mean([best.cross_validated.value for best in found]) == pytest.approx(0, abs=0.0025)


def test_always_using_the_teacher_has_one_interval_however_the_scores_were_made():
    deltas = ranked_deltas([4, 3, 2, 1], X)
    plain, cross_fitted = best_threshold(deltas, None), best_threshold(replace(deltas, variance_factor=2), None)
    assert plain.always == cross_fitted.always
    assert cross_fitted.in_sample.se == pytest.approx(plain.in_sample.se * 2**0.5)


def test_too_few_rows_are_not_cross_validated():
    found = best_threshold(ranked_deltas([4, 3, 2, 1], X), random_folds(4))
    assert (found.threshold, found.n, found.in_sample.value, found.cross_validated) == (3, 2, 0.1875, None)


def test_folds_are_equal_and_never_split_a_cluster():
    ranking = ranked_deltas([4, 3, 2, 1], X).ranking
    assert number_units(ranking, np.array([7, 2, 7, 4]), np.arange(4)).tolist() == [2, 0, 2, 1]
    assert np.bincount(random_folds(30)).tolist() == [3] * FOLDS


@pytest.mark.parametrize(("slope", "shift"), [(0, 0), (0.5, 0), (0.1, 0.3), (0.1, -0.5), (-0.3, 0.05)])
@pytest.mark.parametrize("decimals", [2, 8])
def test_skipping_blocks_finds_the_cuts_of_a_full_search(slope, shift, decimals):
    rng = np.random.default_rng(decimals)
    scores, fold = rng.standard_normal(3000).round(decimals), random_folds(3000)
    delta = np.clip(np.round(4 * (shift + slope * scores + rng.normal(0, 0.3, 3000))) / 4, -1, 1)
    thresholds, gained = np.append(np.inf, np.unique(scores)[::-1]), 0
    for held in range(FOLDS):
        best = thresholds[np.argmax((scores >= thresholds[:, None]) @ (delta * (fold != held)))]
        gained += delta[(fold == held) & (scores >= best)].sum()
    assert best_threshold(ranked_deltas(scores, delta), fold).cross_validated.value == pytest.approx(gained / 3000)


def test_units_follow_the_score_and_then_the_outcome():
    rng = np.random.default_rng(0)
    ranking, outcome = ranked_deltas(rng.integers(150, size=200), np.zeros(200)).ranking, rng.permutation(200)
    assert np.argsort(number_units(ranking, None, outcome)).tolist() == np.lexsort((outcome, ranking.group)).tolist()
