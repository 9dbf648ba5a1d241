from collections import Counter
from dataclasses import astuple
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import binom

from rarscope.core.data.patterns import count_patterns
from rarscope.core.metrics.left_out import StudentFunction, groups_after, remove_gate_bias, replace_a_student_sample
from rarscope.core.metrics.ranked_deltas import Observations, RankedDeltas
from rarscope.core.metrics.ranking import rank
from tests.core.builders import counts_of, grades


def every_count(k, gate, score, lower=False):
    student, teacher = np.indices((k + 1 if gate is None else int(gate * k) + 1, k + 1)).reshape(2, -1)
    rewards = np.arange(k + 1) / k
    ranking, function = rank(score(student / k), lower=lower), StudentFunction(rewards, score(rewards))
    patterns = count_patterns(counts_of(student, teacher, k))
    observations = tuple(
        Observations(
            groups_after(each.step, ranking, function, patterns.counts, patterns.of_row), *astuple(each.deltas)[:2]
        )
        for each in replace_a_student_sample(patterns, gate)
    )
    return student, teacher, RankedDeltas(ranking, observations, None)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("gate", [None, 0.75])
def test_leaving_one_out_equals_trying_every_sample_and_copy(gate, lower):
    k = 4
    student, teacher, deltas = every_count(k, gate, lambda reward: 1 - reward, lower)
    weight, gain = Counter(), Counter()
    for correct, taught in zip(student, teacher, strict=True):
        samples = grades(correct, k)
        for left_out, copied in permutations(range(k), 2):
            rest = correct - samples[left_out]
            if gate is None or rest < 3:
                score = 1 - (rest + samples[copied]) / k
                weight[score] += 1 / 12
                gain[score] += (taught / k - samples[left_out]) / 12
    levels = deltas.ranking.scores(np.arange(deltas.ranking.n_groups))
    for found, expected in zip(deltas.by_group(), (weight, gain), strict=True):
        assert found == pytest.approx([expected[level] for level in levels])


@pytest.mark.parametrize("score", [lambda reward: 1 - reward, lambda reward: reward * (1 - reward)])
@pytest.mark.parametrize("gate", [None, 0.75])
@pytest.mark.parametrize("k", [3, 8, 32])
def test_the_rank_says_nothing_of_the_delta_when_all_rows_are_alike(k, gate, score):
    student, teacher, deltas = every_count(k, gate, score)
    chance = binom.pmf(student, k, 0.6) * binom.pmf(teacher, k, 0.7)
    size = deltas.ranking.n_groups
    weight = sum(np.bincount(seen.group, chance * seen.weight, size) for seen in deltas.observations)
    gain = sum(np.bincount(seen.group, chance * seen.weight * seen.delta, size) for seen in deltas.observations)
    assert gain / weight == pytest.approx(np.full(size, 0.1))


def test_only_rows_on_the_edge_change():
    found = remove_gate_bias(counts_of([23, 24], [28, 28], 32), 0.75)
    assert (found.delta.tolist(), found.weight.tolist()) == ([5 / 32, -4 / 32], [1, 0.75])


@pytest.mark.parametrize("k", [2, 5, 32])
@pytest.mark.parametrize(("student_rate", "teacher_rate"), [(0.8, 0.8), (0.6, 0.9), (0.95, 0.1)])
def test_the_correction_is_exactly_unbiased_at_any_rates(k, student_rate, teacher_rate):
    student, teacher = np.indices((int(0.75 * k) + 1, k + 1)).reshape(2, -1)
    found = remove_gate_bias(counts_of(student, teacher, k), 0.75)
    chance = binom.pmf(student, k, student_rate) * binom.pmf(teacher, k, teacher_rate)
    assert np.average(found.delta, weights=chance * found.weight) == pytest.approx(teacher_rate - student_rate)
