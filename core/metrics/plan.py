"""How many fresh samples a re-measurement needs.

With k fresh samples a side, the held-out mean has variance `between + within / k`. The first term is how much the
selected questions truly differ, so no k removes it.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.measurement import Counts
from rarscope.core.metrics.empirical_bayes import Posterior
from rarscope.core.metrics.estimate import count_units, critical_t, degrees_of_freedom_of, unit_totals

_MOST_SAMPLES = 1_000_000


@dataclass(frozen=True)
class Plan:
    """A re-measurement. Margins are half the width of the held-out mean's 95% interval, as accuracies.

    Attributes:
        n: The rows to re-measure.
        k: Fresh samples a side, or None when no number reaches the goal.
        margin: The margin expected at that k.
        smallest_margin: The margin with unlimited samples.
        goal_margin: The margin that was asked for, or that the power asked for needs.
    """

    n: int
    k: int | None
    margin: float | None
    smallest_margin: float
    goal_margin: float

    @property
    def generations(self) -> int | None:
        """The samples to draw in all, over both sides of every row."""
        return None if self.k is None else 2 * self.k * self.n


@dataclass(frozen=True)
class RetestVariance:
    """The two parts of the variance of `n` rows' held-out mean."""

    n: int
    between: float
    within: float
    degrees_of_freedom: float

    def margin_at(self, k: float) -> float:
        """Return the margin expected from k fresh samples a side."""
        return critical_t(self.degrees_of_freedom) * math.sqrt(self.between + self.within / k)

    def for_margin(self, margin: float) -> Plan:
        """Plan the fewest samples whose expected margin is no more than this."""
        room = (margin / critical_t(self.degrees_of_freedom)) ** 2 - self.between
        k = max(1, math.ceil(self.within / room - 1e-9)) if room > 0 else None
        return Plan(self.n, k, None if k is None else self.margin_at(k), self.margin_at(math.inf), margin)

    def for_power(self, power: float, effect: float, effect_variance: float) -> Plan:
        """Plan the fewest samples for which the interval excludes zero with chance `power`.

        `effect` is the rows' predicted mean delta, and `effect_variance` its variance about their true mean. That
        error counts against the power: taking the prediction as exact promises too much for small effects.
        """
        quantile = float(special.stdtrit(self.degrees_of_freedom, power))

        def affordable_margin(k: float) -> float:
            return abs(effect) - quantile * math.sqrt(effect_variance + self.within / k)

        k = bisect_left(range(_MOST_SAMPLES), True, lo=1, key=lambda k: self.margin_at(k) <= affordable_margin(k))
        unmet = Plan(self.n, None, None, self.margin_at(math.inf), max(affordable_margin(_MOST_SAMPLES), 0.0))
        if k == _MOST_SAMPLES:
            return unmet
        return replace(unmet, k=k, margin=self.margin_at(k), goal_margin=affordable_margin(k))


def variance_from_posterior(posterior: Posterior, pattern_of_row: Ints, clusters: Ints | None) -> RetestVariance:
    """Return the variance for rows that were selected by their own counts, taking both parts from the posterior.

    The rows must span at least two independent units.
    """
    between = _spread(posterior.delta[pattern_of_row], clusters) + posterior.variance[pattern_of_row].sum()
    return _of_the_mean(between, posterior.sample_variance[pattern_of_row].sum(), len(pattern_of_row), clusters)


def variance_from_samples(counts: Counts, modelled_within: float, clusters: Ints | None) -> RetestVariance:
    """Return the variance for rows that were selected without seeing their counts, from those counts.

    The between part is the deltas' own spread less their sampling noise. The within part is the sum of the sample
    variances, or `modelled_within` where some side has a single sample and so no variance of its own.
    """
    student, student_k, teacher, teacher_k = counts.columns
    sides = [(correct / k * (1 - correct / k), k) for correct, k in ((student, student_k), (teacher, teacher_k))]
    within = modelled_within
    if min(student_k.min(), teacher_k.min()) >= 2:
        within = sum((variance * k / (k - 1)).sum() for variance, k in sides)
    noise = sum((variance / np.maximum(k - 1, 1)).sum() for variance, k in sides)
    return _of_the_mean(max(_spread(counts.delta, clusters) - noise, 0.0), within, len(counts), clusters)


def _spread(values: Floats, clusters: Ints | None) -> float:
    """Estimate the variance of the values' sum."""
    totals = unit_totals(values - values.mean(), clusters)
    units = count_units(len(values), clusters)
    return float(totals @ totals) * units / (units - 1)


def _of_the_mean(between: float, within: float, n: int, clusters: Ints | None) -> RetestVariance:
    return RetestVariance(n, between / n**2, float(within) / n**2, degrees_of_freedom_of(None, clusters, n))
