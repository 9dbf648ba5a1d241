"""The rounds of staged sampling, and the planner's arithmetic against sampling for real."""

import numpy as np
import pytest
from scipy.stats import binom

from rarscope.core import RarscopeError
from rarscope.core.metrics import staging
from rarscope.core.metrics.designs import Population, population_of
from rarscope.core.metrics.empirical_bayes import fit_model
from tests.core.builders import counts_of
from tests.core.staged_runs import GENERATIONS, KEEP, ROWS, counts_at, staged_run

RATES = np.array([0.1, 0.4, 0.9])
PRIOR = np.array([[0.3, 0.1, 0.05], [0.05, 0.2, 0.05], [0.0, 0.05, 0.2]])


def test_a_run_spends_its_budget_and_no_more_and_most_of_it_near_the_cut():
    truth, grades, rounds = staged_run()
    k = rounds.sum(axis=0)
    assert 0.995 * GENERATIONS < staging.generations_in(counts_at(grades, k)) == 2 * k.sum() + ROWS <= GENERATIONS
    assert len(set(rounds[0])) == 1
    near = np.abs(truth - np.sort(truth)[-KEEP]) < 0.05
    assert k[near].mean() > 2 * k[truth < 0].mean()


@pytest.mark.parametrize("seed", range(4))
def test_no_budget_is_passed_and_every_run_ends(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(2, 12))
    keep, generations = int(rng.integers(1, rows)), rows * int(rng.choice([5, 8, 30, 5000]))
    grades = rng.random((2, rows, 300)) < rng.choice([0, 0.5, 1], (2, rows, 1))
    k = np.zeros(rows, dtype=np.int64)
    while (more := staging.next_round(counts_at(grades, k), keep=keep, generations=generations)).any():
        k = k + more
    assert 2 <= k.min() <= k.max() <= staging.DEEPEST
    assert 2 * k.sum() + rows <= generations


def test_rows_without_samples_come_first_and_rows_without_a_teacher_get_none():
    counts = counts_of([1, 0, 4, 2], [3, 0, 0, 2], np.array([4, 0, 4, 4]), np.array([4, 0, 0, 4]))
    assert staging.next_round(counts, keep=1, generations=108).tolist() == [0, 4, 0, 0]
    later = staging.next_round(counts.take(np.array([0, 2, 3])), keep=1, generations=108)
    assert later.any()
    assert later[1] == 0


@pytest.mark.parametrize(
    ("keep", "generations", "message"),
    [(0, 900, "Keep at least one"), (10, 900, "fewer than all"), (2, 49, "takes 50"), (2, 10**400, "limit")],
)
def test_impossible_plans_are_refused(keep, generations, message):
    with pytest.raises(RarscopeError, match=message):
        staging.first_round_k(10, keep=keep, generations=generations)


def posterior_means(student, teacher, k):
    """Straight from Bayes' rule, under the true prior."""
    of_student, of_teacher = (binom.pmf(each[:, None], k[:, None], RATES) for each in (student, teacher))
    joint = of_student[:, :, None] * PRIOR * of_teacher[:, None, :]
    joint /= joint.sum(axis=(1, 2), keepdims=True)
    delta, spread = RATES - RATES[:, None], RATES * (1 - RATES)
    mean, second, noise = ((joint * each).sum(axis=(1, 2)) for each in (delta, delta**2, spread + spread[:, None]))
    return np.array([mean, np.maximum(second - mean**2, 0), noise])


def questions(rng, rows):
    return RATES[np.array(np.unravel_index(rng.choice(PRIOR.size, rows, p=PRIOR.ravel()), PRIOR.shape))]


def test_the_flat_design_is_what_sampling_gives():
    rng, rows = np.random.default_rng(0), 400_000
    rates, k = questions(rng, rows), np.full(rows, 4)
    student, teacher = rng.binomial(k, rates)
    best = np.argsort(-np.where(student <= 2, posterior_means(student, teacher, k)[0], -1))[: rows // 8]
    found = Population(RATES, PRIOR).flat(4, 0.5, 1 / 8)
    assert found == pytest.approx((np.mean(student <= 2), (rates[1] - rates[0])[best].mean()), abs=0.006)


def test_the_staged_design_is_what_running_its_rounds_gives():
    rng, rows, per_question = np.random.default_rng(0), 30_000, 9
    rates, k = questions(rng, rows), np.full(rows, staging.first_k_at(per_question))
    counts = rng.binomial(k, rates)
    while (left := per_question * rows - 2 * k.sum() - rows) > staging.NOT_WORTH_A_ROUND * per_question * rows:
        spend = staging.round_size(left, per_question * rows)
        chosen = staging.shares_to_sample(posterior_means(*counts, k), k, np.ones(rows), rows // 8, spend) > 0
        more = staging.step_after(k) * chosen
        counts, k = counts + rng.binomial(more, rates), k + more
    best = np.argsort(-posterior_means(*counts, k)[0])[: rows // 8]
    population = Population(RATES, PRIOR)
    assert population.staged(per_question, 1 / 8) == pytest.approx((rates[1] - rates[0])[best].mean(), abs=0.012)
    assert population.staged(per_question, 1 / 8) > population.flat(4, 1, 1 / 8)[1] + 0.04


def test_no_gain_is_imagined_behind_a_gate():
    rng = np.random.default_rng(0)
    student = rng.binomial(32, rng.choice([0.2, 0.7], 2000))
    passed = student <= 12
    counts = counts_of(student, rng.binomial(32, 0.2, 2000) * passed, 32, 32 * passed)
    assert abs(population_of(fit_model(counts)).staged(60, 0.1)) < 0.03
