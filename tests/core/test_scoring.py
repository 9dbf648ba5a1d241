from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import binom

from rarscope.core import analyze
from rarscope.core.data.patterns import cells_of
from rarscope.core.metrics.ranked_deltas import Ranked, StudentFunction, leave_one_out
from rarscope.core.metrics.ranking import rank
from tests.core.builders import counts_of, grades, simulated, simulated_analysis


def every_count(k, gate, score, lower=False):
    student, teacher = np.indices((k + 1 if gate is None else int(gate * k) + 1, k + 1)).reshape(2, -1)
    rewards = np.arange(k + 1) / k
    ranked = Ranked(rank(score(student / k), lower=lower), None, None)
    cells = cells_of(counts_of(student, teacher, k))
    return student, teacher, leave_one_out(ranked, StudentFunction(rewards, score(rewards)), cells, gate)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("gate", [None, 0.75])
def test_leave_one_out_equals_trying_every_sample_and_copy(gate, lower):
    k = 4
    student, teacher, scoring = every_count(k, gate, lambda reward: 1 - reward, lower)
    weight, gain = Counter(), Counter()
    for correct, taught in zip(student, teacher, strict=True):
        samples = grades(correct, k)
        for left_out, copied in permutations(range(k), 2):
            rest = correct - samples[left_out]
            if gate is None or rest < 3:
                score = 1 - (rest + samples[copied]) / k
                weight[score] += 1 / 12
                gain[score] += (taught / k - samples[left_out]) / 12
    levels = scoring.ranking.scores(np.arange(scoring.ranking.n_groups))
    for found, expected in zip(scoring.by_group(), (weight, gain), strict=True):
        assert found == pytest.approx([expected[level] for level in levels])


@pytest.mark.parametrize("score", [lambda reward: 1 - reward, lambda reward: reward * (1 - reward)])
@pytest.mark.parametrize("gate", [None, 0.75])
@pytest.mark.parametrize("k", [3, 8, 32])
def test_the_rank_says_nothing_of_the_delta_when_all_rows_are_alike(k, gate, score):
    student, teacher, scoring = every_count(k, gate, score)
    chance = binom.pmf(student, k, 0.6) * binom.pmf(teacher, k, 0.7)
    size = scoring.ranking.n_groups
    weight = sum(np.bincount(part.group, chance * part.weight, size) for part in scoring.parts)
    gain = sum(np.bincount(part.group, chance * part.weight * part.delta, size) for part in scoring.parts)
    assert gain / weight == pytest.approx(np.full(size, 0.1))


@pytest.mark.parametrize(
    ("options", "measured", "true"), [({"world": "no-effect", "remeasure": "none"}, 0.0028, 0), ({}, 0.0005, -0.0022)]
)
def test_headrooms_illusion_and_its_removal(options, measured, true):
    headroom = simulated_analysis(**options).detector("headroom")
    assert headroom.measured.qini.value == pytest.approx(measured, abs=0.0008)
    assert headroom.corrected.qini.value == pytest.approx(true, abs=0.0008)


def test_one_sample_leaves_none_to_leave_out():
    headroom = analyze(simulated(rows=300, k=1, gate=1.0)).detector("headroom")
    assert headroom.corrected is None
    assert headroom.inflated(corrected=True)
