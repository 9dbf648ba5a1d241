"""How many fresh samples a re-measurement needs.

With k fresh samples a side, the held-out mean has variance `between + within / k`. The first term is how much the
selected questions truly differ, so no k removes it.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from rarscope.core.data.errors import RarscopeError
from rarscope.core.metrics.estimate import critical_t, unit_totals
from rarscope.core.results.selection import Selection

_MOST_SAMPLES = 1_000_000


@dataclass(frozen=True)
class Plan:
    """Margins are half the width of the held-out mean's 95% interval."""

    n: int
    k: int | None  # fresh samples a side; None when no number reaches the goal
    margin: float | None  # expected at that k
    smallest_margin: float  # with unlimited samples
    goal_margin: float

    @property
    def generations(self) -> int | None:
        return None if self.k is None else 2 * self.k * self.n


@dataclass(frozen=True)
class RetestVariance:
    selection: Selection
    between: float
    within: float
    degrees_of_freedom: int

    @property
    def n(self) -> int:
        return self.selection.n

    def margin_at(self, k: float) -> float:
        return critical_t(self.degrees_of_freedom) * math.sqrt(self.between + self.within / k)

    def for_margin(self, margin: float) -> Plan:
        if not 0 <= margin <= 1:
            raise RarscopeError(f"The margin is {margin:g}; give it as an accuracy from 0 to 1, such as 0.02.")
        room = (margin / critical_t(self.degrees_of_freedom)) ** 2 - self.between
        k = max(1, math.ceil(self.within / room - 1e-9)) if room > 0 else None
        return Plan(self.n, k, None if k is None else self.margin_at(k), self.margin_at(math.inf), margin)

    def for_power(self, power: float, effect: float) -> Plan:
        """For the interval to exclude zero with this chance, where `effect` is the selection's predicted mean.

        The prediction's own error counts against the power: taking it as exact promises too much for small effects.
        """
        if not 0.5 <= power < 1:
            raise RarscopeError(f"The power is {power:g}; give a chance from 0.5 to below 1, such as 0.8.")
        doubt, quantile = self._doubt(), float(special.stdtrit(self.degrees_of_freedom, power))

        def affordable_margin(k: float) -> float:
            return abs(effect) - quantile * math.sqrt(doubt + self.within / k)

        k = bisect_left(range(_MOST_SAMPLES), True, lo=1, key=lambda k: self.margin_at(k) <= affordable_margin(k))
        unmet = Plan(self.n, None, None, self.margin_at(math.inf), max(affordable_margin(_MOST_SAMPLES), 0.0))
        if k == _MOST_SAMPLES:
            return unmet
        return replace(unmet, k=k, margin=self.margin_at(k), goal_margin=affordable_margin(k))

    def _doubt(self) -> float:
        """The variance of the prediction about the true mean of these very rows."""
        predicted = self.selection.predicted
        if predicted is None or predicted.se is None or not (predicted.above_zero or predicted.below_zero):
            raise RarscopeError(
                f"The predicted mean of {self.selection.description} cannot be told from zero, so no power can be "
                "promised. Plan for a margin instead."
            )
        # A detector's standard error also holds the rows' true spread, which the margin has counted already.
        return max(predicted.se**2 - self.between, 0.0) if self.selection.rule.is_detector else predicted.se**2


def retest_variance(selection: Selection) -> RetestVariance:
    evidence, rows = selection.rule.evidence, selection.members
    model, counts = evidence.model, evidence.measured.counts
    if model is None or counts is None:
        raise RarscopeError(f"A plan needs the noise model. {evidence.why_no_model}")
    clusters = None if evidence.clusters is None else evidence.clusters[rows]
    n, units = len(rows), len(unit_totals(np.ones(len(rows)), clusters)) if len(rows) else 0
    if units < 2:
        raise RarscopeError(f"{selection.description} keeps too few rows or clusters to plan for. Loosen it.")
    cell, posterior = evidence.model_cell[rows], model.cell_posterior
    within = posterior.sample_variance[cell].sum()

    def spread(values: np.ndarray) -> float:
        totals = unit_totals(values - values.mean(), clusters)
        return float(totals @ totals) * units / (units - 1)

    if selection.rule.noise is not None and selection.rule.noise.source == "independent":
        # The model has not seen the detector, so take these rows' own spread, less their own sampling noise.
        student, student_k, teacher, teacher_k = counts.take(rows).columns
        sides = [(correct / k * (1 - correct / k), k) for correct, k in ((student, student_k), (teacher, teacher_k))]
        if min(student_k.min(), teacher_k.min()) >= 2:
            within = sum((variance * k / (k - 1)).sum() for variance, k in sides)
        noise = sum((variance / np.maximum(k - 1, 1)).sum() for variance, k in sides)
        between = max(spread(evidence.delta[rows]) - noise, 0.0)
    else:
        between = spread(posterior.delta[cell]) + posterior.variance[cell].sum()
    return RetestVariance(selection, between / n**2, float(within) / n**2, units - 1)
