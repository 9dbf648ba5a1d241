import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from rarscope.core.data.patterns import count_patterns
from rarscope.core.metrics.ranking import rank
from rarscope.core.metrics.true_auc import noise_only_auc
from tests.core.builders import counts_of


def test_the_auc_of_noise_is_that_of_shuffling_each_rows_samples_between_the_sides():
    rng = np.random.default_rng(0)
    rate = rng.random(3000)
    student, teacher = rng.binomial(8, rate, (2, 3000))
    passed = student <= 6
    total, score = (student + teacher)[passed], (rate + rng.normal(0, 0.2, 3000))[passed]
    patterns = count_patterns(counts_of(student[passed], teacher[passed], 8))
    shuffled = rng.hypergeometric(8, 8, total, (400, len(total)))
    chance = ((total - 2 * shuffled >= 2) & (shuffled <= 6)).sum(axis=0) / (shuffled <= 6).sum(axis=0)
    expected = roc_auc_score(
        np.repeat([1, 0], len(total)), np.tile(score, 2), sample_weight=np.append(chance, 1 - chance)
    )
    found = noise_only_auc(patterns, 0.75, patterns.of_row, rank(score), np.array([0.5, 0.25]))
    assert found[1] == pytest.approx(expected, abs=0.003)
    assert expected > 0.6
