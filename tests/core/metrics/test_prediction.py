from itertools import product

import numpy as np
import pytest

from rarscope.core.data.patterns import count_patterns
from rarscope.core.metrics.prediction import left_out_prediction
from tests.core.builders import counts_of, grades

K, GATE = 4, 0.75


def one_pair_at_a_time(student, teacher, clusters, fraction):
    """Leave out every pair of samples from the lists themselves."""
    seen = []
    for row, lists in enumerate(zip(student, teacher, strict=True)):
        s, t = (grades(correct, K) for correct in lists)
        seen += [
            (row, sum(t) - t[j] - sum(s) + s[i], t[j] - s[i])
            for i, j in product(range(K), repeat=2)
            if sum(s) - s[i] < 3
        ]
    row, score, delta = np.array(seen).T
    edge = np.sort(score)[::-1][int(fraction * len(score))]
    taken = (score > edge) + (score == edge) * (fraction * len(score) - (score > edge).sum()) / (score == edge).sum()
    value = taken @ delta / taken.sum()
    weight, error = (np.bincount(clusters[row], each) for each in (taken, taken * (delta - value)))
    units = weight.sum() ** 2 / (weight @ weight)
    return value, np.sqrt(error @ error * units / (units - 1)) / taken.sum()


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("fraction", [0.11, 0.37, 0.9])
def test_it_equals_leaving_out_each_pair_of_samples(fraction, size):
    rng = np.random.default_rng(0)
    student, teacher, clusters = rng.integers(4, size=80), rng.integers(5, size=80), np.arange(80) // size
    patterns = count_patterns(counts_of(student, teacher, K))
    found = left_out_prediction(patterns, clusters if size > 1 else None, GATE, lambda rest: rest.delta, lower=False)
    assert (found.at(fraction).value, found.at(fraction).se) == pytest.approx(
        one_pair_at_a_time(student, teacher, clusters, fraction)
    )


def test_the_interval_holds_both_its_own_estimate_and_the_models():
    rng = np.random.default_rng(0)
    patterns = count_patterns(counts_of(*rng.binomial(8, rng.random(500), (2, 500)), 8))
    found = left_out_prediction(patterns, None, None, lambda rest: rest.delta, lower=False)
    own, around = found.at(0.1), found.around(0.3, 0.1)
    assert around.low == own.low < 0 < own.high < around.value == 0.3 < around.high
