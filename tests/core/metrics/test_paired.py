import numpy as np
import pytest
from scipy import stats

from rarscope.core.metrics.paired import (
    best_first,
    choose_by_fold,
    copied_pairs,
    cross_validated_mean,
    paired_differences,
)


def ragged(seed=0, conditions=4, questions=60):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((conditions, questions)) < 0.2, np.nan, rng.integers(0, 6, (conditions, questions)) / 5)


@pytest.mark.parametrize("clusters", [None, np.arange(60)], ids=["no clusters", "a cluster each"])
def test_each_pair_is_scipys_paired_test_on_its_common_questions(clusters):
    rewards = ragged()
    found = paired_differences(rewards, clusters)
    assert len(found) == 6
    for pair in found:
        both = rewards[[pair.first, pair.second]]
        both = both[:, ~np.isnan(both).any(axis=0)]
        expected = stats.ttest_rel(*both)
        assert pair.n == both.shape[1]
        assert pair.difference.p_value == pytest.approx(expected.pvalue)
        assert (pair.difference.low, pair.difference.high) == pytest.approx(expected.confidence_interval())


def test_copying_each_question_within_its_cluster_adds_no_certainty():
    rewards = ragged()
    copied = paired_differences(np.tile(rewards, 5), np.tile(np.arange(60), 5))
    assert [pair.difference.se for pair in copied] == pytest.approx(
        [pair.difference.se for pair in paired_differences(rewards)]
    )


def test_identical_conditions_differ_by_exactly_nothing_but_not_with_certainty():
    (pair,) = paired_differences(np.tile(np.random.default_rng(0).random(30_000), (2, 1)))
    assert (pair.difference.value, pair.difference.p_value) == (0, 1)
    assert pair.difference.high == pytest.approx(3 / 30_000, rel=0.01)


@pytest.mark.parametrize("clusters", [None, np.arange(2)])
def test_conditions_with_no_common_question_have_no_difference(clusters):
    (pair,) = paired_differences(np.array([[1, np.nan], [np.nan, 0]]), clusters)
    assert (pair.n, pair.difference) == (0, None)


def test_easy_questions_do_not_make_a_condition_the_best():
    rewards = np.array([[0.8, 0.8, np.nan, np.nan], [0.9, 0.9, 0.1, 0.1], [1.0, 1.0, 0.2, 0.2]])
    assert np.nanmean(rewards, axis=1).argmax() == 0
    assert best_first(rewards).tolist() == [2, 1, 0]


def test_a_lead_that_one_fold_makes_is_lost_when_cross_validated():
    rewards = np.array([[1.0, 0.4, 0.4], [0.0, 0.5, 0.5], [0.0, 0.0, 0.0]])
    choice = choose_by_fold(rewards, np.arange(3))
    assert (choice.best.tolist(), choice.runner_up.tolist()) == ([0, 0.4, 0.4], [1, 0.5, 0.5])
    lead = cross_validated_mean(choice.best - choice.runner_up, choice, None)
    assert (lead.value, lead.se) == pytest.approx((-0.4, np.sqrt(2) * stats.sem([-1, -0.1, -0.1])))


def test_folds_that_agree_add_no_variance():
    assert choose_by_fold(np.array([[1.0, 0.9], [0.5, 0.5], [0.0, 0.0]]), np.arange(2)).variance_factor == 1


def test_shared_samples_are_found_and_equal_true_rates_are_not():
    rng = np.random.default_rng(0)
    grades = rng.random((4, 500, 8)) < rng.random((500, 1))
    grades[3, :, :5] = grades[1, :, :5]
    rewards = grades.mean(axis=2)
    assert list(copied_pairs(rewards, rewards * (1 - rewards) / 7)) == [(1, 3)]
