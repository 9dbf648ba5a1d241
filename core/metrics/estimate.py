"""Estimates with their uncertainty, from influence functions.

An influence array holds each row's share of an estimate's error, so the variance is the sum of its squares: over
rows, or over clusters when rows share a theory. A paired difference subtracts two of them.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints

LEVEL = 0.05  # of every test; intervals cover 1 - LEVEL
_NEGLIGIBLE = 1e-14


@dataclass(frozen=True)
class Estimate:
    """A value with its standard error and 95% interval, which are None where one row or cluster is all there is."""

    value: float
    se: float | None = None
    low: float | None = None
    high: float | None = None
    degrees_of_freedom: int | None = None

    @classmethod
    def with_se(cls, value: float, se: float, degrees_of_freedom: int) -> "Estimate":
        reach = critical_t(degrees_of_freedom) * se
        return cls(float(value), float(se), float(value - reach), float(value + reach), degrees_of_freedom)

    def __neg__(self) -> "Estimate":
        low, high = (None if bound is None else -bound for bound in (self.high, self.low))
        return replace(self, value=-self.value, low=low, high=high)

    def within(self, least: float, most: float) -> "Estimate":
        """The interval cut to the values that the quantity can take."""
        if self.low is None or self.high is None:
            return self
        return replace(self, low=max(self.low, least), high=min(self.high, most))

    @property
    def p_value(self) -> float | None:
        """Two-sided, against zero."""
        if self.se is None or self.degrees_of_freedom is None:
            return None
        if abs(self.value) < _NEGLIGIBLE:
            return 1.0
        return float(2 * special.stdtr(self.degrees_of_freedom, -abs(self.value) / max(self.se, _NEGLIGIBLE)))

    @property
    def above_zero(self) -> bool:
        return self.low is not None and self.low > _NEGLIGIBLE

    @property
    def below_zero(self) -> bool:
        return self.high is not None and self.high < -_NEGLIGIBLE


def critical_t(degrees_of_freedom: int) -> float:
    return float(special.stdtrit(degrees_of_freedom, 1 - LEVEL / 2))


def unit_totals(values: Floats, clusters: Ints | None) -> Floats:
    """Sums over the independent units: the clusters present, or the rows themselves."""
    if clusters is None:
        return values
    return np.bincount(clusters, values)[np.bincount(clusters) > 0].astype(np.float64, copy=False)


def from_influence(value: float, influence: Floats, clusters: Ints | None) -> Estimate:
    totals = unit_totals(influence, clusters)
    units = len(totals)
    if units < 2:
        return Estimate(float(value))
    return Estimate.with_se(value, math.sqrt(totals @ totals * units / (units - 1)), units - 1)


def mean_of(values: Floats, clusters: Ints | None = None, weights: Floats | None = None) -> Estimate | None:
    """The mean, or None of no rows. Rows of weight zero are absent, so their values may be NaN."""
    if weights is None:
        if not len(values):
            return None
        mean = values.mean()
        return from_influence(mean, (values - mean) / len(values), clusters)
    present = np.flatnonzero(weights > 0)
    if not len(present):
        return None
    shares = weights[present] / weights.sum()
    values = values[present]
    mean = shares @ values
    return from_influence(mean, shares * (values - mean), None if clusters is None else clusters[present])


def holm(p_values: list[float | None]) -> list[float | None]:
    """Holm's step-down adjustment over the tests that could be run."""
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    running = 0.0
    for rank, (p, index) in enumerate(tested):
        running = max(running, min(1.0, p * (len(tested) - rank)))
        adjusted[index] = running
    return adjusted
