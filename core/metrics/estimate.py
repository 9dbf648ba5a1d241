"""Estimates with their uncertainty, from influence functions.

A row's influence is its first-order share of an estimate's error. The variance is the sum of squared influences
over the independent units, which are the rows, or the clusters if rows come in groups. The influences of a paired
difference are the differences of the influences. See van der Vaart (1998), Asymptotic Statistics, chapter 20.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.shown import Shown

LEVEL = 0.05  # This is the level of every test, and intervals cover 1 - LEVEL.
_NEGLIGIBLE = 1e-14

Range = tuple[float, float]  # The least and the most that a quantity can be.
DELTA_RANGE: Range = (-1.0, 1.0)


@dataclass(frozen=True)
class Estimate(Shown):
    """A figure with its uncertainty. Deltas and payoffs are accuracies, so 0.1 is ten points.

    Attributes:
        value: The point estimate. It is NaN where there are `readings` instead.
        se: Its standard error, or None where a single row or cluster is all there is, or the value is fixed by design.
        low: The lower end of the 95% interval, or None where there is no interval.
        high: The upper end.
        degrees_of_freedom: Those of the t distribution behind the interval.
        readings: Where the figure depends on a score's undeclared origin, its value if the score is independent and
            that if it shares the student's luck. The interval spans both.

    It converts and formats as its value.

    >>> gain = Estimate.with_se(0.1, 0.02, degrees_of_freedom=99)
    >>> round(gain.low, 3), round(gain.high, 3), gain.above_zero
    (0.06, 0.14, True)
    >>> float(gain), f"{gain:+.1%}"
    (0.1, '+10.0%')
    """

    value: float
    se: float | None = None
    low: float | None = None
    high: float | None = None
    degrees_of_freedom: float | None = None
    readings: tuple[float, float] | None = None

    @property
    def values(self) -> tuple[float, ...]:
        """Both `readings`, or else the one value."""
        return self.readings or (self.value,)

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        return " to ".join(format(value, spec) for value in sorted(self.values)) if spec else str(self)

    @classmethod
    def with_se(cls, value: float, se: float, degrees_of_freedom: float) -> "Estimate":
        """Return the estimate with a two-sided 95% t interval."""
        reach = critical_t(degrees_of_freedom) * se
        return cls(float(value), float(se), float(value - reach), float(value + reach), degrees_of_freedom)

    def __neg__(self) -> "Estimate":
        low, high = (None if bound is None else -bound for bound in (self.high, self.low))
        return replace(self, value=-self.value, low=low, high=high)

    def within(self, least: float, most: float) -> "Estimate":
        """Return the estimate with its interval cut to the values that the quantity can take."""
        if self.low is None or self.high is None or least <= self.low <= self.value <= self.high <= most:
            return self
        return replace(self, low=min(max(self.low, least), self.value), high=max(min(self.high, most), self.value))

    def spanning(self, other: "Estimate | None") -> "Estimate":
        """Return the estimate with its interval widened to hold another's value and interval as well.

        >>> Estimate(0.2, 0.05, 0.1, 0.3).spanning(Estimate(0.0, 0.05, -0.1, 0.1)).low
        -0.1
        """
        if other is None or self.low is None or self.high is None:
            return self
        low, high = (other.value if end is None else end for end in (other.low, other.high))
        return replace(self, low=min(self.low, low), high=max(self.high, high))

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


@lru_cache(maxsize=256)
def critical_t(degrees_of_freedom: float) -> float:
    """Return the half-width of a 95% t interval, in standard errors.

    >>> round(critical_t(9), 3)
    2.262
    """
    return float(special.stdtrit(degrees_of_freedom, 1 - LEVEL / 2))


def unit_totals(values: Floats, clusters: Ints | None) -> Floats:
    """Sum `values` within each cluster, which gives 0 for one that is absent. With no clusters, a row is a unit."""
    return values if clusters is None else np.bincount(clusters, values).astype(np.float64, copy=False)


def count_units(rows: int, clusters: Ints | None) -> int:
    """Return the number of independent units among `rows` rows: the clusters present, or else the rows."""
    return rows if clusters is None else int(np.count_nonzero(np.bincount(clusters)))


def effective_units(total_weight: float, squared_weights: float) -> float:
    """Return how many equal units would hold as much information as units of unequal weight.

    It is Kish's effective sample size: the squared sum of the weights over the sum of their squares.

    >>> effective_units(1 + 1 + 4, 1 + 1 + 16)
    2.0
    """
    return float(total_weight**2 / squared_weights)


def degrees_of_freedom_of(weight: Floats | None, clusters: Ints | None, rows: int) -> float:
    """Return the degrees of freedom of a weighted mean over `rows` rows, which is 0 for a single row or cluster.

    A few large clusters carry most of the variance, so with clusters their effective number counts, not the actual one.
    """
    if clusters is None:
        return rows - 1
    sizes = np.bincount(clusters, weight).astype(np.float64, copy=False)
    return max(effective_units(sizes.sum(), float(sizes @ sizes)), 2.0) - 1 if np.count_nonzero(sizes) > 1 else 0


def from_squares(value: float, squares: float, units: float, within: Range = DELTA_RANGE) -> Estimate:
    """Give `value` its interval from the sum of the units' squared influences, and their effective number C.

    The variance is C / (C - 1) times that sum, on C - 1 degrees of freedom, and the interval stays `within` the
    possible range. Units that are all alike do not prove that the next would be: a share of up to 1 - 0.05^(1/C) could
    differ unseen (the rule of three), so the interval then reaches that share of the way to each end of the range.

    >>> round(from_squares(0.0, 0.0, 40).high, 3)
    0.072
    """
    if units < 2:
        return Estimate(float(value))
    se = math.sqrt(squares * units / (units - 1))
    if se > _NEGLIGIBLE:
        return Estimate.with_se(value, se, units - 1).within(*within)
    low, high = (float(value + (1 - LEVEL ** (1 / units)) * (end - value)) for end in within)
    toward_zero = value - low if value > 0 else high - value
    return Estimate(float(value), float(toward_zero) / critical_t(units - 1), low, high, units - 1)


def from_influence(
    value: float,
    influence: Floats,
    clusters: Ints | None,
    *,
    weight: Floats | None = None,
    within: Range = DELTA_RANGE,
    variance_factor: float = 1.0,
) -> Estimate:
    """Give `value` its standard error and interval from each row's influence on it.

    Influences are summed within clusters first, which gives the cluster-robust variance of Liang and Zeger (1986).
    The rows, or the clusters, must be independent. See `from_squares` for the rest.

    Args:
        value: The estimate.
        influence: Each row's influence.
        clusters: Each row's cluster, if any.
        weight: Each row's weight in the estimate, if they differ. It sets the clusters' effective number.
        within: The values that the quantity can take.
        variance_factor: What to multiply the variance by, where the units are known not to be quite independent.
    """
    totals = unit_totals(influence, clusters)
    units = degrees_of_freedom_of(weight, clusters, len(influence)) + 1
    return from_squares(value, variance_factor * float(totals @ totals), units, within)


def mean_of(
    values: Floats, clusters: Ints | None = None, weights: Floats | None = None, variance_factor: float = 1.0
) -> Estimate | None:
    """Return the weighted mean with its interval, or None if there are no rows.

    Rows of weight zero are absent, so their values may be NaN. Without clusters or weights this is the usual
    one-sample t interval, for values from -1 to 1.

    >>> found = mean_of(np.array([0.0, 0.5, 1.0]))
    >>> found.value, round(found.se, 4)
    (0.5, 0.2887)
    """
    if weights is None:
        if not len(values):
            return None
        mean = values.mean()
        return from_influence(mean, (values - mean) / len(values), clusters, variance_factor=variance_factor)
    present = np.flatnonzero(weights > 0)
    if not len(present):
        return None
    shares = weights[present] / weights.sum()
    values = values[present]
    mean = shares @ values
    return from_influence(
        mean,
        shares * (values - mean),
        None if clusters is None else clusters[present],
        weight=shares,
        variance_factor=variance_factor,
    )


def holm(p_values: list[float | None]) -> list[float | None]:
    """Adjust p-values by Holm's (1979) step-down method. A test that could not be run is None and does not count.

    Rejecting where the adjusted value is below a level keeps the chance of any false rejection below that level,
    however the tests depend on each other.

    >>> holm([0.01, None, 0.04])
    [0.02, None, 0.04]
    """
    adjusted = holm_adjusted(np.array(p_values, dtype=np.float64))
    return [None if math.isnan(p) else p for p in adjusted.tolist()]


def holm_adjusted(p_values: Floats) -> Floats:
    """The same for an array of any shape, in which a test that could not be run is NaN."""
    order = np.argsort(p_values, axis=None)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(p_values.shape, np.nan)
    adjusted.flat[order] = np.maximum.accumulate(np.minimum(p_values.flat[order] * np.arange(len(order), 0, -1), 1))
    return adjusted


def with_leverage(influence: Floats, clusters: Ints | None) -> Floats:
    """Divide each row's influence by one minus its cluster's share of the rows, as a jackknife of clusters would.

    A statistic of ranks is centred on both the scores and the deltas, so a large cluster hides more of its own error
    than it does in a mean. Without clusters nothing changes.
    """
    if clusters is None:
        return influence
    return influence / np.maximum(1 - np.bincount(clusters) / len(clusters), 0.5)[clusters]
