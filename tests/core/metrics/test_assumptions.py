import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from rarscope.core.metrics import assumptions
from tests.core.builders import counts_of

RNG = np.random.default_rng(0)
RATE = expit(2 * RNG.standard_normal(1000))
LISTS = (RNG.random((1000, 8)) < RATE[:, None]).astype(np.uint8)
STUDENT, TEACHER, AGAIN = LISTS.sum(axis=1, dtype=np.int64), RNG.binomial(8, RATE), RNG.binomial(8, RATE, (2, 1000))
K = np.full(1000, 8)


def test_a_task_that_is_nearly_always_failed_is_not_greedy_decoding():
    assert assumptions.nearly_all_constant(8 * LISTS[:, 0].astype(int), K)
    assert not assumptions.nearly_all_constant(np.random.default_rng(1).binomial(8, 0.001, 1000), K)
    assert not assumptions.nearly_all_constant(STUDENT, K)


@given(st.integers(1, 5))
def test_the_number_of_copies_is_found(copies):
    assert assumptions.common_factor(copies * STUDENT, copies * K) == copies


def test_copied_neighbours_are_told_from_sorted_and_from_fresh_lists():
    assert assumptions.neighbours_agree(LISTS[:, [0, 0, 1, 1, 1, 2, 3, 3]])
    assert not assumptions.neighbours_agree(np.sort(LISTS))
    assert not assumptions.neighbours_agree(LISTS)


def test_a_cut_is_told_from_a_hard_task():
    assert assumptions.top_rows_missing(counts_of(STUDENT[STUDENT <= 6], TEACHER[STUDENT <= 6], 8))
    assert not assumptions.top_rows_missing(counts_of(*np.random.default_rng(1).binomial(8, 0.1, (2, 1000)), 8))


@pytest.mark.parametrize(
    ("score", "knows"),
    [
        (TEACHER - STUDENT + AGAIN[0] - AGAIN[1], True),
        (TEACHER - STUDENT + RNG.standard_normal(1000), True),
        (-STUDENT + 8 * RATE + 0.5 * AGAIN[0] - 4 * RATE, True),
        (AGAIN[0] - AGAIN[1], False),
        (-STUDENT + RNG.standard_normal(1000), False),
        (RATE, False),
    ],
    ids=["pooled", "jittered", "blended with ease", "another run", "the student's luck alone", "the true rate"],
)
def test_only_a_score_that_would_pass_both_readings_by_luck_is_taken_for_the_teachers(score, knows):
    counts = counts_of(STUDENT, TEACHER, 8)
    assert assumptions.knows_the_teachers_luck(score.astype(float), counts, gated=False) == knows


def test_flags_drawn_at_random_seldom_seem_to_depend_on_anything():
    rng = np.random.default_rng(1)
    alarms = [assumptions.depends_on(rng.random(1000) < 0.1, RATE, level=0.05) for _ in range(1000)]
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.02)
