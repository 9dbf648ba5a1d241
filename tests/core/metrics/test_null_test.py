from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import stats

from rarscope.core.data.patterns import count_patterns
from rarscope.core.metrics.null_test import noise_only
from tests.core.builders import counts_of

EDGES = np.linspace(-1.01, 1.01, 12)


def splits(student, k, teacher, teacher_k, gate):
    """(chance, delta, p-value) of each way that the row's total could fall, by brute force over the samples."""
    total = student + teacher
    ways = Counter(sum(order[:k]) for order in product((0, 1), repeat=k + teacher_k) if sum(order) == total)
    passing = {s: count for s, count in ways.items() if gate is None or s / k <= gate}
    return [
        (
            count / sum(passing.values()),
            (total - s) / teacher_k - s / k,
            stats.hypergeom.cdf(s, k + teacher_k, total, k),
        )
        for s, count in passing.items()
    ]


def reference_of(rows, gate):
    student, k, teacher, teacher_k = np.array(rows).T
    return noise_only(count_patterns(counts_of(student, teacher, k, teacher_k)), gate, EDGES)


def exact_p_value(rows, gate):
    sums = {0.0: 1.0}
    for row in rows:
        grown = Counter()
        for (so_far, chance), (own, delta, _) in product(sums.items(), splits(*row, gate)):
            grown[round(so_far + delta**2, 9)] += chance * own
        sums = grown
    observed = sum((teacher / teacher_k - student / k) ** 2 for student, k, teacher, teacher_k in rows)
    return sum(chance for total, chance in sums.items() if total >= observed - 1e-7)


@pytest.mark.parametrize("gate", [None, 0.75])
def test_expectations_equal_enumeration(gate):
    rows = [(0, 4, 4, 4), (3, 4, 4, 4), (3, 4, 4, 4), (1, 5, 3, 6), (2, 3, 0, 2), (0, 6, 5, 6), (0, 1, 1, 1)]
    chance, delta, p_value = np.array([split for row in rows for split in splits(*row, gate)]).T
    found = reference_of(rows, gate)
    assert found.mean == pytest.approx(chance @ delta / len(rows), abs=1e-12)
    assert found.helped == pytest.approx(chance[delta > 0].sum())
    assert found.fisher_significant == pytest.approx(chance[p_value < 0.0499999].sum())
    assert found.histogram == pytest.approx(np.histogram(delta, EDGES, weights=chance)[0])


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 3, 3, 3)],
        [(0, 2, 2, 2)] * 2,
        [(0, 2, 2, 2)] * 6 + [(1, 2, 1, 2)] * 4,
        [(0, 3, 3, 3)] * 3 + [(1, 3, 2, 3)] * 7,
        [(0, 5, 4, 5)] * 2 + [(1, 5, 3, 5)] * 9 + [(2, 5, 3, 5)] * 9,
    ],
)
@pytest.mark.parametrize("gate", [None, 0.75])
def test_the_tail_is_near_the_exact_one_on_a_few_rows(rows, gate):
    assert reference_of(rows, gate).p_value == pytest.approx(exact_p_value(rows, gate), rel=0.3)


def test_one_sample_a_side_allows_no_test():
    found = reference_of([(0, 1, 1, 1), (1, 1, 0, 1), (1, 1, 1, 1)], None)
    assert found.p_value is None
    assert not found.finds_nothing
