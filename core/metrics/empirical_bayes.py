"""Empirical Bayes: estimate each question's true delta by learning, from all questions, how true rates are spread.

The prior is a distribution on a grid of (true student rate, true teacher rate), and each side's count is binomial.
`priors` fits it. This needs independent samples and k of 2 or more.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.data.measurement import Counts
from rarscope.core.data.patterns import CountPatterns, count_patterns, distinct
from rarscope.core.metrics.priors import GRID_POINTS, TINY, averaged_priors, free_prior
from rarscope.core.metrics.seed import SEED

LARGEST_K = 2048  # Past it the grid is coarser than the noise, and there is next to nothing to shrink.
_EXACT_OUTCOMES = 140  # A side with more distinct (correct, k) than this is pooled into bins for the fit.
_EXACT_STAGED_OUTCOMES = 700  # Staged rows crowd at the cut, where bins would blur them and widen the prior.
_FOLDS = 5
_PATTERNS_AT_ONCE = 20_000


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
        fold_frequency: The number of rows in each fold, as folds by patterns.
        fold_priors: The prior fitted without each fold.
    """

    patterns: CountPatterns
    rates: Floats
    prior: Floats
    posterior: Posterior
    fold_frequency: Ints
    fold_priors: Floats
    _likelihood: _Likelihood

    @property
    def true_delta(self) -> Floats:
        """The true delta at each point of the prior's grid."""
        return _delta_grid(self.rates)

    @property
    def student_rate(self) -> Floats:
        """For each pattern, the expected true student rate given the student's count alone."""
        student, marginal = self._likelihood.student, self.prior.sum(axis=1) + TINY
        return (student.exact @ (marginal * self.rates) / (student.exact @ marginal))[student.outcome]

    @property
    def teacher_rate(self) -> Floats:
        """For each pattern, the expected true teacher rate given both counts."""
        student, teacher = self._likelihood.student, self._likelihood.teacher
        chance = (student.exact @ (self.prior + TINY))[student.outcome] * teacher.exact[teacher.outcome]
        return chance @ self.rates / chance.sum(axis=1)

    def fold_of_row(self, clusters: Ints | None, pattern_of_row: Ints) -> Ints:
        """Deal the rows into their folds. `pattern_of_row` must hold either all of a pattern's rows or none."""
        present = np.unique(pattern_of_row)
        fold = np.empty(len(pattern_of_row), dtype=np.int32)
        order = np.lexsort((pattern_of_row,) if clusters is None else (clusters, pattern_of_row))
        fold[order] = np.repeat(np.tile(np.arange(_FOLDS), len(present)), self.fold_frequency.T[present].ravel())
        return fold

    def posterior_of(self, counts: Counts, without_fold: int | None = None) -> Posterior:
        """Return the posterior of other counts, which no gate has seen. Pass distinct patterns for speed."""
        prior = self.prior if without_fold is None else self.fold_priors[without_fold]
        return _posterior(prior, self.rates, _likelihood(counts, self.rates, None))

    def refitted(self, pattern_weights: Floats, truncation: Truncation | None, steps: int) -> list["Model"]:
        """Return a model for each of several sets of rows, whose prior has moved `steps` steps to fit that set.

        `pattern_weights` is sets by patterns. The fits start from the posterior of all the sets together. Pass the
        `truncation` if the sets hold only rows that passed a gate. The models' `posterior` is still the pooled one.
        """
        likelihood = _likelihood(self.patterns.counts, self.rates, truncation)
        shares = np.stack([likelihood.binned(each / each.sum()) for each in pattern_weights])
        start = self.mass_of(pattern_weights.sum(axis=0))
        priors = free_prior(likelihood.student.pooled, likelihood.teacher.pooled, start, shares, steps)
        return [replace(self, prior=prior, _likelihood=likelihood) for prior in priors]

    def mass_of(self, pattern_weights: Floats) -> Floats:
        """Return the posterior over the grid, summed over rows: `pattern_weights` of them from each pattern."""
        student, teacher = self._likelihood.student.pooled, self._likelihood.teacher.pooled
        marginal = student @ self.prior @ teacher.T
        return self.prior * (student.T @ (self._likelihood.binned(pattern_weights) / (marginal + TINY)) @ teacher)


def fit_model(counts: Counts, truncation: Truncation | None = None, *, staged: bool = False) -> Model:
    """Fit the prior to all rows, and give each pattern of counts its posterior.

    Include the rows that a gate stopped, with a teacher's k of 0: their student counts remove the gate's bias. If
    those rows are missing, pass `truncation`, and the likelihood is conditioned on passing the gate instead.

    Say `staged` where the rows' own counts decided how many samples they got. That fit is slower, and more exact.
    """
    patterns = count_patterns(counts)
    largest_k = max(counts.student_k.max(), counts.teacher_k.max())
    # On the arcsine scale binomial noise is 1 / (2 sqrt(k)) everywhere, and this spacing keeps up with it.
    points = max(GRID_POINTS, int(np.ceil(np.pi * np.sqrt(largest_k))) + 1)
    rates = np.sin(np.linspace(0, np.pi / 2, points)) ** 2
    likelihood = _likelihood(patterns.counts, rates, truncation, _EXACT_STAGED_OUTCOMES if staged else _EXACT_OUTCOMES)
    start = np.ones(points)
    if truncation is not None:
        start = truncation.chance_of_passing(patterns.counts.student_k.max(keepdims=True), rates)[0] + TINY
    # Patterns are dealt into folds, not rows, so that the order of the rows cannot matter.
    folds = np.random.default_rng(SEED).multinomial(patterns.frequency, np.full(_FOLDS, 1 / _FOLDS)).T
    binned = np.stack([likelihood.binned(fold) for fold in folds])
    priors = averaged_priors(likelihood.student.pooled, likelihood.teacher.pooled, start, binned)
    return Model(patterns, rates, priors[-1], _posterior(priors[-1], rates, likelihood), folds, priors[:-1], likelihood)


def _delta_grid(rates: Floats) -> Floats:
    return rates[None, :] - rates[:, None]


def _posterior(prior: Floats, rates: Floats, likelihood: _Likelihood) -> Posterior:
    student, teacher = likelihood.student, likelihood.teacher
    true_delta, spread = _delta_grid(rates), rates * (1 - rates)
    quantities: list[Floats | Mask | float] = [1.0, true_delta, true_delta**2, true_delta > 0, spread[:, None] + spread]
    by_student = [student.exact @ ((prior + TINY) * quantity) for quantity in quantities]
    sums = np.empty((len(quantities), len(student.outcome)))
    for first in range(0, sums.shape[1], _PATTERNS_AT_ONCE):
        block = slice(first, first + _PATTERNS_AT_ONCE)
        of_teacher = teacher.exact[teacher.outcome[block]]
        sums[:, block] = [np.einsum("ij,ij->i", each[student.outcome[block]], of_teacher) for each in by_student]
    delta, second, helps, sample_variance = sums[1:] / sums[0]
    return Posterior(delta, np.maximum(second - delta**2, 0), np.minimum(helps, 1), sample_variance)


def _likelihood(
    counts: Counts, rates: Floats, truncation: Truncation | None, most: int = _EXACT_OUTCOMES
) -> _Likelihood:
    student = _side(counts.student, counts.student_k, rates, truncation, most)
    return _Likelihood(student, _side(counts.teacher, counts.teacher_k, rates, None, most))


def _side(correct: Ints, k: Ints, rates: Floats, truncation: Truncation | None, most_exact: int) -> _Side:
    outcome, example = distinct(k, correct)
    correct, k = correct[example], k[example]
    log = special.xlogy(correct[:, None], rates) + special.xlogy((k - correct)[:, None], 1 - rates)
    if truncation is not None:
        log -= np.log(truncation.chance_of_passing(k, rates) + TINY)
    exact = np.exp(log - log.max(axis=1, keepdims=True))
    exact[exact < TINY] = 0  # Products that underflow are many times slower to compute.
    if len(example) <= most_exact:
        return _Side(outcome, exact, outcome, exact)
    # Bins half a standard error wide, within a doubling of k, lose about 2% of the information.
    doubling = np.frexp(k)[1]
    angle = np.arcsin(np.sqrt(correct / np.maximum(k, 1)))
    bins, _ = distinct(doubling, (angle * 4 * np.sqrt(2.0 ** (doubling - 1))).astype(np.int64))
    pooled = np.zeros((bins.max() + 1, len(rates)))
    np.add.at(pooled, bins, exact)
    return _Side(outcome, exact, bins[outcome], pooled / pooled.max(axis=1, keepdims=True))
