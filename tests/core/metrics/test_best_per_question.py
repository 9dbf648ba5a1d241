from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from rarscope.core.metrics.best_per_question import held_out_choice, left_out_choice

counts = st.integers(2, 5).flatmap(lambda k: st.tuples(st.integers(0, k), st.just(k)))


def by_enumeration(question):
    """Try every way to leave one sample of each condition out."""
    lists = [[1] * correct + [0] * (k - correct) for correct, k in question]
    scores = []
    for left_out in product(*lists):
        rest = [Fraction(correct - grade, k - 1) for (correct, k), grade in zip(question, left_out, strict=True)]
        scores.append(np.mean([grade for grade, rate in zip(left_out, rest, strict=True) if rate == max(rest)]))
    return np.mean(scores)


@given(
    st.integers(1, 4).flatmap(
        lambda size: st.lists(st.lists(counts, min_size=size, max_size=size), min_size=1, max_size=4)
    )
)
def test_the_left_out_choice_is_the_mean_over_every_way_to_leave_samples_out(questions):
    correct, k = np.array(questions).T
    assert left_out_choice(correct, k) == pytest.approx([by_enumeration(question) for question in questions])


def test_it_is_exactly_unbiased_among_identical_conditions():
    correct = np.array(list(product(range(5), repeat=3))).T
    chance = binom.pmf(correct, 4, 0.3).prod(axis=0)
    assert chance @ left_out_choice(correct, np.full(correct.shape, 4)) == pytest.approx(0.3)
    assert chance @ correct.max(axis=0) / 4 > 0.48


def test_the_held_out_choice_ignores_the_later_samples_when_it_chooses():
    rewards, later = np.array([[0.2, 1.0], [0.8, 1.0], [0.4, 0.0]]), np.array([[1.0, 0.5], [0.0, 0.0], [1.0, 1.0]])
    assert held_out_choice(rewards, later).tolist() == [0.0, 0.25]
