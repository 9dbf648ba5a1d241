"""Empirical Bayes: a free-form prior on (true student rate, true teacher rate), fitted to the counts by EM."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.data.measurement import Counts
from rarscope.core.data.patterns import Cells, cells_of, distinct
from rarscope.core.metrics.seed import SEED

LARGEST_K = 2048  # past it the grid is coarser than the noise, and there is next to nothing to shrink
_FEWEST_GRID_POINTS = 41
_EXACT_OUTCOMES = 140  # a side with more distinct (correct, k) is pooled into bins for the fit
_STEPS = 100  # with momentum, as far as some 1,200 plain steps
_FEWEST_STEPS = 12
_RESAMPLES = 32
_CELLS_AT_ONCE = 20_000
_TINY = 1e-30


@dataclass(frozen=True, eq=False)
class Posterior:
    """What is known of each entry's true rates."""

    delta: Floats
    variance: Floats  # of the true delta
    p_helps: Floats  # the chance that the true delta is above zero
    sample_variance: Floats  # of one fresh teacher sample minus one fresh student sample


@dataclass(frozen=True, eq=False)
class _Side:
    """One side's likelihoods: exact for each distinct outcome, and pooled into a bounded number of bins."""

    outcome: Ints  # of each entry
    exact: Floats  # outcomes x grid
    bin: Ints  # of each entry
    pooled: Floats  # bins x grid


class Model:
    """The prior fitted to all rows; a skipped row adds its student count, which removes the gate's bias.

    Pass `cut_at`, the gate, when the rows that it stopped are missing from `counts`, and `gate_k` if the gate saw
    only that many of the student's samples.
    """

    def __init__(
        self, counts: Counts, clusters: Ints | None = None, cut_at: float | None = None, gate_k: int = LARGEST_K
    ) -> None:
        self.cells: Cells = cells_of(counts)
        self._clusters = clusters
        self._cut_at, self._gate_k = cut_at, gate_k
        largest_k = max(counts.student_k.max(), counts.teacher_k.max())
        # On the arcsine scale binomial noise is 1 / (2 sqrt(k)) everywhere; this spacing keeps up with it.
        points = max(_FEWEST_GRID_POINTS, int(np.ceil(np.pi * np.sqrt(largest_k))) + 1)
        self.rates: Floats = np.sin(np.linspace(0, np.pi / 2, points)) ** 2
        self.true_delta: Floats = self.rates[None, :] - self.rates[:, None]  # student x teacher
        self._student, self._teacher = self._sides(self.cells.counts, cut=cut_at is not None)
        self._shape = len(self._student.pooled), len(self._teacher.pooled)
        self._bin = self._student.bin.astype(np.int64) * self._shape[1] + self._teacher.bin
        # A finer grid has more weights to overfit, and its sharper likelihoods converge sooner.
        self._steps = max(_FEWEST_STEPS, round(_STEPS * (_FEWEST_GRID_POINTS / points) ** 2))
        self.prior: Floats = self._fit(self._table(self.cells.size)[None])[0]

    @lazy
    def cell_posterior(self) -> Posterior:
        return self._posterior(self._student, self._teacher)

    def posterior_of(self, counts: Counts) -> Posterior:
        """For counts that no gate has seen, under the fitted prior. Pass distinct cells for speed."""
        return self._posterior(*self._sides(counts, cut=False))

    def mass_of(self, cell_weights: Floats) -> Floats:
        """The posterior over the grid, summed over rows: `cell_weights` of them from each cell."""
        student, teacher = self._student.pooled, self._teacher.pooled
        marginal = student @ self.prior @ teacher.T
        return self.prior * (student.T @ (self._table(cell_weights) / (marginal + _TINY)) @ teacher)

    def refitted_means(self, cell_weights: Floats) -> Floats:
        """The mean posterior delta of those rows under each resampled prior."""
        table = self._table(cell_weights)
        return np.tensordot(self._resampled_deltas, table / table.sum())

    @lazy
    def _resampled_deltas(self) -> Floats:
        """Posterior deltas by bin after refitting to rows, or clusters, drawn again. Random weights lose no cell."""
        rng = np.random.default_rng(SEED)
        tables = []
        for _ in range(_RESAMPLES):
            if self._clusters is None:
                weights = rng.gamma(self.cells.size)
            else:
                drawn = rng.exponential(size=self._clusters.max() + 1)
                weights = np.bincount(self.cells.of_row, drawn[self._clusters]).astype(np.float64)
            tables.append(self._table(weights))
        priors = self._fit(np.array(tables))
        student, teacher = self._student.pooled, self._teacher.pooled
        return (student @ (priors * self.true_delta) @ teacher.T) / (student @ priors @ teacher.T + _TINY)

    def _table(self, cell_weights: Floats | Ints) -> Floats:
        totals = np.bincount(self._bin, cell_weights, minlength=self._shape[0] * self._shape[1])
        return totals.reshape(self._shape).astype(np.float64, copy=False)

    def _fit(self, tables: Floats) -> Floats:
        """EM with Nesterov momentum on the log prior, for a stack of tables at once.

        The step count is fixed, not run to convergence: the exact optimum is a few spikes and predicts no better.
        """
        student, teacher = self._student.pooled, self._teacher.pooled
        shares = tables / tables.sum(axis=(1, 2), keepdims=True)
        start = np.ones_like(self.true_delta)
        if self._cut_at is not None:
            start *= self._passing(self.cells.counts.student_k.max(keepdims=True)).T + _TINY
        fitted = np.log(np.broadcast_to(start / start.sum(), (len(tables), *start.shape)))
        ahead = fitted
        for step in range(self._steps):
            prior = np.exp(ahead)
            prior *= student.T @ (shares / (student @ prior @ teacher.T + _TINY)) @ teacher
            previous, fitted = fitted, np.log(prior + _TINY)
            ahead = fitted + step / (step + 3) * np.clip(fitted - previous, -1, 1)
        return prior

    def _posterior(self, student: _Side, teacher: _Side) -> Posterior:
        spread = self.rates * (1 - self.rates)
        quantities: list[Floats | Mask | float] = [
            1.0,
            self.true_delta,
            self.true_delta**2,
            self.true_delta > 0,
            spread[:, None] + spread,
        ]
        by_student = [student.exact @ ((self.prior + _TINY) * quantity) for quantity in quantities]
        sums = np.empty((len(quantities), len(student.outcome)))
        for first in range(0, sums.shape[1], _CELLS_AT_ONCE):
            block = slice(first, first + _CELLS_AT_ONCE)
            likelihood = teacher.exact[teacher.outcome[block]]
            sums[:, block] = [np.einsum("ij,ij->i", part[student.outcome[block]], likelihood) for part in by_student]
        delta, second, helps, sample_variance = sums[1:] / sums[0]
        return Posterior(delta, np.maximum(second - delta**2, 0), np.minimum(helps, 1), sample_variance)

    def _sides(self, counts: Counts, *, cut: bool) -> tuple[_Side, _Side]:
        student = self._side(counts.student, counts.student_k, cut=cut)
        return student, self._side(counts.teacher, counts.teacher_k, cut=False)

    def _side(self, correct: Ints, k: Ints, *, cut: bool) -> _Side:
        outcome, example = distinct(k, correct)
        correct, k = correct[example], k[example]
        log = special.xlogy(correct[:, None], self.rates) + special.xlogy((k - correct)[:, None], 1 - self.rates)
        if cut:
            log -= np.log(self._passing(k) + _TINY)
        exact = np.exp(log - log.max(axis=1, keepdims=True))
        exact[exact < _TINY] = 0  # products that underflow are many times slower to compute
        if len(example) <= _EXACT_OUTCOMES:
            return _Side(outcome, exact, outcome, exact)
        # Bins half a standard error wide, within a doubling of k, lose about 2% of the information.
        doubling = np.frexp(k)[1]
        angle = np.arcsin(np.sqrt(correct / np.maximum(k, 1)))
        bins, _ = distinct(doubling, (angle * 4 * np.sqrt(2.0 ** (doubling - 1))).astype(np.int64))
        pooled = np.zeros((bins.max() + 1, len(self.rates)))
        np.add.at(pooled, bins, exact)
        return _Side(outcome, exact, bins[outcome], pooled / pooled.max(axis=1, keepdims=True))

    def _passing(self, k: Ints) -> Floats:
        """The chance of passing the gate, for each k and true student rate."""
        assert self._cut_at is not None
        k = np.minimum(k, self._gate_k)
        return np.asarray(
            special.bdtr(largest_passing_count(k, self._cut_at)[:, None], k[:, None], self.rates), np.float64
        )
