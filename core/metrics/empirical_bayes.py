"""Empirical Bayes: estimate each question's true delta by learning, from all questions, how true rates are spread.

The prior is a free-form distribution on a grid of (true student rate, true teacher rate), and each side's count is
binomial. This is the nonparametric maximum-likelihood mixture of Kiefer and Wolfowitz (1956), fitted by EM as in
Laird (1978), and smoothed only by stopping early. It needs independent samples and k of 2 or more.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.data.measurement import Counts
from rarscope.core.data.patterns import CountPatterns, count_patterns, distinct

LARGEST_K = 2048  # Past it the grid is coarser than the noise, and there is next to nothing to shrink.
_FEWEST_GRID_POINTS = 41
_EXACT_OUTCOMES = 140  # A side with more distinct (correct, k) than this is pooled into bins for the fit.
_STEPS = 100  # With momentum, these go as far as some 1,200 plain steps.
_FEWEST_STEPS = 12
_PATTERNS_AT_ONCE = 20_000
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Posterior:
    """What is known of the true rates behind each of some counts."""

    delta: Floats  # The mean of the true delta.
    variance: Floats  # Its variance.
    p_helps: Floats  # The chance that it is above zero.
    sample_variance: Floats  # The variance of one fresh teacher sample minus one fresh student sample.


@dataclass(frozen=True)
class Truncation:
    """A gate whose stopped rows are missing from the counts, and the number of student samples that it saw."""

    gate: float
    k: int

    def chance_of_passing(self, k: Ints, rates: Floats) -> Floats:
        """Return the chance that a row passes, with a row for each k and a column for each true student rate."""
        k = np.minimum(k, self.k)
        return np.asarray(special.bdtr(largest_passing_count(k, self.gate)[:, None], k[:, None], rates), np.float64)


@dataclass(frozen=True, eq=False)
class _Side:
    """One side's likelihoods: exact for each distinct (correct, k), and pooled into a bounded number of bins."""

    outcome: Ints  # Each pattern's row of `exact`.
    exact: Floats  # Outcomes by rates.
    bin: Ints  # Each pattern's row of `pooled`.
    pooled: Floats  # Bins by rates.


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """Both sides' likelihoods for some patterns of counts."""

    student: _Side
    teacher: _Side

    def binned(self, pattern_weights: Floats | Ints) -> Floats:
        """Sum the patterns' weights into a matrix of student bins by teacher bins."""
        shape = len(self.student.pooled), len(self.teacher.pooled)
        place = self.student.bin.astype(np.int64) * shape[1] + self.teacher.bin
        return np.bincount(place, pattern_weights, shape[0] * shape[1]).reshape(shape).astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted prior. Make it with `fit_model`.

    Attributes:
        patterns: The counts that it was fitted to.
        rates: The grid of true rates, the same for both sides.
        prior: The probability of each pair of rates, student by teacher.
        posterior: The posterior of each of `patterns`.
    """

    patterns: CountPatterns
    rates: Floats
    prior: Floats
    posterior: Posterior
    _likelihood: _Likelihood

    @property
    def true_delta(self) -> Floats:
        """The true delta at each point of the prior's grid."""
        return _delta_grid(self.rates)

    @property
    def student_rate(self) -> Floats:
        """For each pattern, the expected true student rate given the student's count alone."""
        student, marginal = self._likelihood.student, self.prior.sum(axis=1) + _TINY
        return (student.exact @ (marginal * self.rates) / (student.exact @ marginal))[student.outcome]

    def posterior_of(self, counts: Counts) -> Posterior:
        """Return the posterior of other counts, which no gate has seen. Pass distinct patterns for speed."""
        return _posterior(self.prior, self.rates, _likelihood(counts, self.rates, None))

    def mass_of(self, pattern_weights: Floats) -> Floats:
        """Return the posterior over the grid, summed over rows: `pattern_weights` of them from each pattern."""
        student, teacher = self._likelihood.student.pooled, self._likelihood.teacher.pooled
        marginal = student @ self.prior @ teacher.T
        return self.prior * (student.T @ (self._likelihood.binned(pattern_weights) / (marginal + _TINY)) @ teacher)


def fit_model(counts: Counts, truncation: Truncation | None = None) -> Model:
    """Fit the prior to all rows, and give each pattern of counts its posterior.

    Include the rows that a gate stopped, with a teacher's k of 0: their student counts remove the gate's bias. If
    those rows are missing, pass `truncation`, and the likelihood is conditioned on passing the gate instead.
    """
    patterns = count_patterns(counts)
    largest_k = max(counts.student_k.max(), counts.teacher_k.max())
    # On the arcsine scale binomial noise is 1 / (2 sqrt(k)) everywhere, and this spacing keeps up with it.
    points = max(_FEWEST_GRID_POINTS, int(np.ceil(np.pi * np.sqrt(largest_k))) + 1)
    rates = np.sin(np.linspace(0, np.pi / 2, points)) ** 2
    likelihood = _likelihood(patterns.counts, rates, truncation)
    start = np.ones((points, points))
    if truncation is not None:
        start *= truncation.chance_of_passing(patterns.counts.student_k.max(keepdims=True), rates).T + _TINY
    prior = _fit_prior(likelihood, start, likelihood.binned(patterns.frequency))
    return Model(patterns, rates, prior, _posterior(prior, rates, likelihood), likelihood)


def _delta_grid(rates: Floats) -> Floats:
    return rates[None, :] - rates[:, None]


def _fit_prior(likelihood: _Likelihood, start: Floats, binned: Floats) -> Floats:
    """Run EM with Nesterov momentum on the log prior.

    The number of steps is fixed, not run to convergence: the exact optimum is a few spikes and predicts no better.
    """
    student, teacher = likelihood.student.pooled, likelihood.teacher.pooled
    shares = binned / binned.sum()
    fitted = ahead = np.log(start / start.sum())
    # A finer grid has more weights to overfit, and its sharper likelihoods converge sooner.
    for step in range(max(_FEWEST_STEPS, round(_STEPS * (_FEWEST_GRID_POINTS / len(start)) ** 2))):
        prior = np.exp(ahead)
        prior *= student.T @ (shares / (student @ prior @ teacher.T + _TINY)) @ teacher
        previous, fitted = fitted, np.log(prior + _TINY)
        ahead = fitted + step / (step + 3) * np.clip(fitted - previous, -1, 1)
    return prior


def _posterior(prior: Floats, rates: Floats, likelihood: _Likelihood) -> Posterior:
    student, teacher = likelihood.student, likelihood.teacher
    true_delta, spread = _delta_grid(rates), rates * (1 - rates)
    quantities: list[Floats | Mask | float] = [1.0, true_delta, true_delta**2, true_delta > 0, spread[:, None] + spread]
    by_student = [student.exact @ ((prior + _TINY) * quantity) for quantity in quantities]
    sums = np.empty((len(quantities), len(student.outcome)))
    for first in range(0, sums.shape[1], _PATTERNS_AT_ONCE):
        block = slice(first, first + _PATTERNS_AT_ONCE)
        of_teacher = teacher.exact[teacher.outcome[block]]
        sums[:, block] = [np.einsum("ij,ij->i", each[student.outcome[block]], of_teacher) for each in by_student]
    delta, second, helps, sample_variance = sums[1:] / sums[0]
    return Posterior(delta, np.maximum(second - delta**2, 0), np.minimum(helps, 1), sample_variance)


def _likelihood(counts: Counts, rates: Floats, truncation: Truncation | None) -> _Likelihood:
    student = _side(counts.student, counts.student_k, rates, truncation)
    return _Likelihood(student, _side(counts.teacher, counts.teacher_k, rates, None))


def _side(correct: Ints, k: Ints, rates: Floats, truncation: Truncation | None) -> _Side:
    outcome, example = distinct(k, correct)
    correct, k = correct[example], k[example]
    log = special.xlogy(correct[:, None], rates) + special.xlogy((k - correct)[:, None], 1 - rates)
    if truncation is not None:
        log -= np.log(truncation.chance_of_passing(k, rates) + _TINY)
    exact = np.exp(log - log.max(axis=1, keepdims=True))
    exact[exact < _TINY] = 0  # Products that underflow are many times slower to compute.
    if len(example) <= _EXACT_OUTCOMES:
        return _Side(outcome, exact, outcome, exact)
    # Bins half a standard error wide, within a doubling of k, lose about 2% of the information.
    doubling = np.frexp(k)[1]
    angle = np.arcsin(np.sqrt(correct / np.maximum(k, 1)))
    bins, _ = distinct(doubling, (angle * 4 * np.sqrt(2.0 ** (doubling - 1))).astype(np.int64))
    pooled = np.zeros((bins.max() + 1, len(rates)))
    np.add.at(pooled, bins, exact)
    return _Side(outcome, exact, bins[outcome], pooled / pooled.max(axis=1, keepdims=True))
