import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from rarscope.core.metrics.auc import auc_at, auc_curve
from rarscope.core.metrics.ranking import rank
from tests.core.builders import floats


def tied_data(rows=200):
    rng = np.random.default_rng(0)
    delta = rng.integers(-4, 9, rows) / 8
    return np.round(delta + rng.normal(0, 0.5, rows), 1), delta


def test_a_backwards_detector_is_not_flipped():
    assert auc_at(rank(floats([1, 2, 3, 4])), rank(floats([1, 1, 0, 0])), 0.5, None).auc.value == 0


def test_every_cut_matches_scikit_learn():
    scores, delta = tied_data()
    curve = auc_curve(rank(scores), rank(delta))
    assert curve.smallest_delta.tolist() == sorted(set(delta), reverse=True)[:-1]
    assert curve.auc == pytest.approx([roc_auc_score(delta >= cut, scores) for cut in curve.smallest_delta])
    assert curve.fraction == pytest.approx([np.mean(delta >= cut) for cut in curve.smallest_delta])


@pytest.mark.parametrize(("fraction", "positives"), [(0.07, 7), (0.071, 8), (0.001, 1), (0.29, 29)])
def test_the_top_set_rounds_up_but_not_for_float_noise(fraction, positives):
    ranking = rank(np.arange(100.0))
    assert auc_at(ranking, ranking, fraction, None).fraction == positives / 100


def test_the_error_is_delongs():
    scores, delta = tied_data()
    found = auc_at(rank(scores), rank(delta), 0.2, None)
    positive = delta >= np.sort(delta)[-40]
    wins = (np.sign(scores[positive, None] - scores[~positive]) + 1) / 2
    variance = wins.mean(axis=1).var(ddof=1) / wins.shape[0] + wins.mean(axis=0).var(ddof=1) / wins.shape[1]
    assert (found.auc.value, found.auc.se, found.fraction) == pytest.approx(
        (wins.mean(), variance**0.5, positive.mean())
    )


def test_copies_of_a_row_in_one_cluster_add_no_precision():
    scores, delta = tied_data()
    once = auc_at(rank(scores), rank(delta), 0.2, None).auc
    copied = auc_at(rank(scores.repeat(4)), rank(delta.repeat(4)), 0.2, np.arange(200).repeat(4)).auc
    assert copied.se == pytest.approx(once.se, rel=0.02)


def test_no_negatives_is_no_auc_and_one_positive_is_no_error():
    scores = rank(floats([1, 2, 3]))
    assert auc_at(scores, rank(floats([0, 0, 0])), 0.1, None).auc is None
    assert auc_at(scores, scores, 0.1, None).auc.se is None


def test_pair_counts_past_two_billion():
    scores, delta = tied_data(120_000)
    found, curve = auc_at(rank(scores), rank(delta), 0.5, None), auc_curve(rank(scores), rank(delta))
    expected = roc_auc_score(delta >= found.smallest_delta, scores)
    assert found.auc.value == pytest.approx(expected)
    assert curve.auc[curve.smallest_delta == found.smallest_delta] == pytest.approx([expected])


def test_three_positives_ranked_perfectly_do_not_prove_an_auc_of_one():
    scores = np.arange(30.0)
    found = auc_at(rank(scores), rank(scores), 0.1, None).auc
    assert 0.5 < found.low < 0.75 < found.value == found.high == 1
