"""Estimates with their uncertainty, from influence functions.

A row's influence is its first-order share of an estimate's error. The variance is the sum of squared influences
over the independent units, which are the rows, or the clusters if rows come in groups. The influences of a paired
difference are the differences of the influences. See van der Vaart (1998), Asymptotic Statistics, chapter 20.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints

LEVEL = 0.05  # This is the level of every test, and intervals cover 1 - LEVEL.
_NEGLIGIBLE = 1e-14


@dataclass(frozen=True)
class Estimate:
    """A figure with its uncertainty. Deltas and payoffs are accuracies, so 0.1 is ten points.

    Attributes:
        value: The point estimate.
        se: Its standard error, or None where a single row or cluster is all there is.
        low: The lower end of the 95% interval, or None where there is no interval.
        high: The upper end.
        degrees_of_freedom: Those of the t distribution behind the interval.

    >>> gain = Estimate.with_se(0.1, 0.02, degrees_of_freedom=99)
    >>> round(gain.low, 3), round(gain.high, 3), gain.above_zero
    (0.06, 0.14, True)
    """

    value: float
    se: float | None = None
    low: float | None = None
    high: float | None = None
    degrees_of_freedom: int | None = None

    @classmethod
    def with_se(cls, value: float, se: float, degrees_of_freedom: int) -> "Estimate":
        """Return the estimate with a two-sided 95% t interval."""
        reach = critical_t(degrees_of_freedom) * se
        return cls(float(value), float(se), float(value - reach), float(value + reach), degrees_of_freedom)

    def __neg__(self) -> "Estimate":
        low, high = (None if bound is None else -bound for bound in (self.high, self.low))
        return replace(self, value=-self.value, low=low, high=high)

    def within(self, least: float, most: float) -> "Estimate":
        """Return the estimate with its interval cut to the values that the quantity can take."""
        if self.low is None or self.high is None:
            return self
        return replace(self, low=max(self.low, least), high=min(self.high, most))

    @property
    def p_value(self) -> float | None:
        """The two-sided p-value of a t test against zero."""
        if self.se is None or self.degrees_of_freedom is None:
            return None
        if abs(self.value) < _NEGLIGIBLE:
            return 1.0
        return float(2 * special.stdtr(self.degrees_of_freedom, -abs(self.value) / max(self.se, _NEGLIGIBLE)))

    @property
    def above_zero(self) -> bool:
        """Whether the whole interval lies above zero."""
        return self.low is not None and self.low > _NEGLIGIBLE

    @property
    def below_zero(self) -> bool:
        """Whether the whole interval lies below zero."""
        return self.high is not None and self.high < -_NEGLIGIBLE


def critical_t(degrees_of_freedom: int) -> float:
    """Return the half-width of a 95% t interval, in standard errors.

    >>> round(critical_t(9), 3)
    2.262
    """
    return float(special.stdtrit(degrees_of_freedom, 1 - LEVEL / 2))


def unit_totals(values: Floats, clusters: Ints | None) -> Floats:
    """Sum `values` within each cluster that is present. With no clusters, every row is its own unit."""
    if clusters is None:
        return values
    return np.bincount(clusters, values)[np.bincount(clusters) > 0].astype(np.float64, copy=False)


def count_units(rows: int, clusters: Ints | None) -> int:
    """Return the number of independent units among `rows` rows: the clusters present, or else the rows."""
    return rows if clusters is None else int(np.count_nonzero(np.bincount(clusters)))


def from_influence(value: float, influence: Floats, clusters: Ints | None) -> Estimate:
    """Give `value` its standard error and interval from each row's influence on it.

    With C units whose summed influences are u, the variance is C / (C - 1) * sum(u^2), on C - 1 degrees of freedom.
    This is the cluster-robust variance of Liang and Zeger (1986), and it needs the units to be independent.
    """
    totals = unit_totals(influence, clusters)
    units = len(totals)
    if units < 2:
        return Estimate(float(value))
    return Estimate.with_se(value, math.sqrt(totals @ totals * units / (units - 1)), units - 1)


def mean_of(values: Floats, clusters: Ints | None = None, weights: Floats | None = None) -> Estimate | None:
    """Return the weighted mean with its interval, or None if there are no rows.

    Rows of weight zero are absent, so their values may be NaN. Without clusters or weights this is the usual
    one-sample t interval.

    >>> found = mean_of(np.array([0.0, 0.5, 1.0]))
    >>> found.value, round(found.se, 4)
    (0.5, 0.2887)
    """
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
    """Adjust p-values by Holm's (1979) step-down method. A test that could not be run is None and does not count.

    Rejecting where the adjusted value is below a level keeps the chance of any false rejection below that level,
    however the tests depend on each other.

    >>> holm([0.01, None, 0.04])
    [0.02, None, 0.04]
    """
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    running = 0.0
    for rank, (p, index) in enumerate(tested):
        running = max(running, min(1.0, p * (len(tested) - rank)))
        adjusted[index] = running
    return adjusted
