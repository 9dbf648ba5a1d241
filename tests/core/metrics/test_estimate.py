import numpy as np
import pytest
from scipy import stats

from rarscope.core.metrics.estimate import holm, mean_of
from tests.core.builders import floats


def test_a_mean_is_students_t():
    values = np.random.default_rng(0).normal(0.3, 1, 12)
    found, reference = mean_of(values), stats.ttest_1samp(values, 0)
    assert (found.low, found.high) == pytest.approx(tuple(reference.confidence_interval()))
    assert found.p_value == pytest.approx(reference.pvalue)


def test_two_theories_widen_the_error():
    values = floats([0.5] * 4 + [-0.25] * 4)
    assert mean_of(values).se == pytest.approx(0.142, abs=5e-4)
    assert mean_of(values, np.repeat([0, 5], 4)).se == pytest.approx(0.375)


def test_no_information_is_null():
    assert mean_of(floats([])) is None
    assert mean_of(floats([0.5])).se is None
    assert mean_of(floats([0.5, 0.1]), np.array([3, 3])).se is None
    assert mean_of(floats([0.5]), weights=floats([0])) is None


def test_rows_of_weight_zero_are_absent():
    weighted = mean_of(floats([0.5, np.nan, 0.1, 0.0]), weights=floats([2, 0, 2, 2]))
    plain = mean_of(floats([0.5, 0.1, 0.0]))
    assert (weighted.value, weighted.low) == pytest.approx((plain.value, plain.low))


def test_holm_skips_the_tests_that_could_not_run():
    assert holm([0.01, None, 0.04, 0.03, 0.005]) == pytest.approx([0.03, None, 0.06, 0.06, 0.02])


def test_holm_is_the_closed_bonferroni_test():
    p_values = np.random.default_rng(0).random(6) ** 3
    subsets = [[i for i in range(6) if mask >> i & 1] for mask in range(1, 64)]
    closed = [max(min(1, len(rows) * p_values[rows].min()) for rows in subsets if i in rows) for i in range(6)]
    assert holm(list(p_values)) == pytest.approx(closed)


def test_two_rows_get_no_interval_past_the_possible_deltas():
    found = mean_of(np.array([1.0, 0.25]))
    assert (found.low, found.high) == (-1, 1)


def test_one_large_cluster_leaves_few_degrees_of_freedom():
    values, equal = np.random.default_rng(0).random(100), np.arange(100) // 10
    assert mean_of(values, equal).degrees_of_freedom == pytest.approx(9)
    assert mean_of(values, np.maximum(equal, 4)).degrees_of_freedom == pytest.approx(100**2 / (50**2 + 5 * 10**2) - 1)
