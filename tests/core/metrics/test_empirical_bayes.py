import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.study import truth
from rarscope.core.metrics.empirical_bayes import fit_model
from tests.core.builders import counts_of, labelled_column, simulated_analysis


def test_momentum_lands_where_plain_em_does():
    table = simulated_analysis().table
    counts = table.original.counts
    model = fit_model(counts)
    plain = truth.plain_em_deltas(counts.student, counts.teacher, table.labelled, 32, steps=1200)
    assert np.abs(model.posterior.delta[model.patterns.of_row][table.labelled] - plain).mean() < 0.001


def test_the_posterior_is_bayes_rule_under_the_fitted_prior():
    model = simulated_analysis()._labelled.model
    mass = model.prior * np.outer(binom.pmf(3, 10, model.rates), binom.pmf(15, 20, model.rates))
    mass /= mass.sum()
    student, teacher = np.meshgrid(model.rates, model.rates, indexing="ij")
    mean = (mass * (teacher - student)).sum()
    found = model.posterior_of(counts_of([3], [15], 10, 20))
    assert found.delta[0] == pytest.approx(mean)
    assert found.variance[0] == pytest.approx((mass * (teacher - student - mean) ** 2).sum())
    assert found.p_helps[0] == pytest.approx(mass[teacher > student].sum())
    assert found.sample_variance[0] == pytest.approx((mass * (student - student**2 + teacher - teacher**2)).sum())


def test_the_chance_of_helping_is_roughly_calibrated():
    analysis = simulated_analysis()
    labelled, helps = analysis._labelled, labelled_column(analysis, "true_delta") > 0
    chance = labelled.model.posterior.p_helps[labelled.model_pattern]
    assert helps[chance > 0.9].mean() == pytest.approx(chance[chance > 0.9].mean(), abs=0.02)


@pytest.mark.parametrize("sizes", [(100,), (1024,), (4, 16, 64), tuple(range(20, 60))])
def test_large_and_mixed_k_predict_the_winners(sizes):
    rng = np.random.default_rng(0)
    k, student_rate = rng.choice(sizes, 6000), rng.uniform(0.1, 0.6, 6000)
    true_delta = rng.normal(0.05, 0.1, 6000).clip(-0.1, 0.4)
    counts = counts_of(rng.binomial(k, student_rate), rng.binomial(k, student_rate + true_delta), k)
    model, winners = fit_model(counts), counts.delta >= 0.2
    posterior = model.posterior.delta[model.patterns.of_row]
    assert posterior[winners].mean() == pytest.approx(true_delta[winners].mean(), abs=0.012)
    assert np.std(posterior - true_delta) < np.std(counts.delta - true_delta)


def test_the_student_rate_is_the_posterior_mean_under_a_known_beta_prior():
    rng = np.random.default_rng(0)
    rate = rng.beta(2, 3, 40_000)
    model = fit_model(counts_of(rng.binomial(8, rate), rng.binomial(8, rate), 8))
    assert np.abs(model.student_rate - (model.patterns.counts.student + 2) / (8 + 5)).max() < 0.015
