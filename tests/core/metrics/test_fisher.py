import numpy as np
import pytest
from scipy import stats

from rarscope.core.data.patterns import count_patterns
from rarscope.core.metrics.fisher import adjust, fisher_p, significant
from rarscope.core.metrics.ranking import rank
from tests.core.builders import counts_of


@pytest.mark.parametrize(
    ("student", "teacher", "p_value", "tolerance"),
    [(0, 5, 0.026412, 2e-5), (0, 4, 0.056596, 2e-5), (0, 32, 5.4567e-19, 2e-5), (16, 21, 0.156, 4e-3)],
)
def test_worked_values(student, teacher, p_value, tolerance):
    assert fisher_p(counts_of([student], [teacher], 32))[0] == pytest.approx(p_value, rel=tolerance, abs=0)


@pytest.mark.parametrize("largest_k", [3, 40, 400])
def test_mixed_and_unequal_k_match_scipy(largest_k):
    rng = np.random.default_rng(0)
    k, teacher_k = rng.integers(1, largest_k + 1, (2, 60))
    student, teacher = rng.integers(k + 1), rng.integers(teacher_k + 1)
    tables = np.array([[teacher, teacher_k - teacher], [student, k - student]]).transpose(2, 0, 1)
    expected = [stats.fisher_exact(table, alternative="greater").pvalue for table in tables]
    np.testing.assert_allclose(fisher_p(counts_of(student, teacher, k, teacher_k)), expected, rtol=1e-9)


@pytest.mark.parametrize("k", [32, 100, 1024])
def test_mirrored_tables_tie(k):
    rng = np.random.default_rng(0)
    student = rng.integers(k + 1, size=300)
    teacher = np.minimum(student + rng.integers(k // 4, size=300), k)
    group = rank(fisher_p(counts_of(np.r_[student, k - teacher], np.r_[teacher, k - student], k))).group
    assert group[:300].tolist() == group[300:].tolist()


def test_adjustments_over_patterns_equal_those_over_rows():
    rng = np.random.default_rng(0)
    patterns = count_patterns(counts_of(rng.binomial(10, 0.2, 300), rng.binomial(10, 0.6, 300), 10))
    p_values = fisher_p(patterns.counts)
    by_row = p_values[patterns.of_row]
    bh, bonferroni = (adjust(p_values, patterns.frequency, test)[patterns.of_row] for test in ("bh", "bonferroni"))
    assert bh == pytest.approx(stats.false_discovery_control(by_row))
    assert bonferroni == pytest.approx(np.minimum(300 * by_row, 1))


def test_exactly_five_percent_is_not_significant():
    assert significant(fisher_p(counts_of([0, 0], [3, 4], np.array([3, 4]))), 0.05).tolist() == [False, True]
