"""A ranking together with the deltas that it is judged on. Every payoff, curve and area starts from one.

As measured, each row is one observation of weight 1. A bias correction turns a row into a few weighted observations,
which may fall in different tie groups. All the statistics are weighted sums over observations, so each correction
gets its curves and intervals from the same code.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import DELTA_RANGE, Estimate, Range, from_influence
from rarscope.core.metrics.ranking import Cut, Ranking

NO_PAYOFF = Estimate(0.0)  # Selecting nothing pays exactly nothing.


@dataclass(frozen=True, eq=False)
class WeightedDeltas:
    """Each row's delta, and how much the row counts."""

    delta: Floats
    weight: Floats
    variance_factor: float = 1.0  # It is above 1 where the deltas rest on an estimate that other rows supply.


@dataclass(frozen=True, eq=False)
class Observations:
    """One weighted observation for each row: the tie group that it falls in, and the delta that it shows."""

    group: Ints
    delta: Floats
    weight: Floats


def net_gain(delta: Floats | float, cost: Floats | float) -> Floats:
    """Return what using the teacher on each row is worth: its delta less the cost, both as accuracies.

    This is the only place where a cost is applied. It may be one number, or one for each row.
    """
    return np.subtract(delta, cost, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class RankedDeltas:
    """Weighted observations of the deltas, in the tie groups of a ranking.

    Attributes:
        ranking: The rows in order of their score.
        observations: One or more observations for each row of the ranking.
        clusters: Each row's cluster, or None if the rows are independent.
        delta_range: The least and the most that a delta can be.
        variance_factor: What every variance is multiplied by, for a ranking whose rows depend on each other.
        row_weight: Each row's weight, summed over its observations.
        total_weight: The sum of all weights.
    """

    ranking: Ranking
    observations: tuple[Observations, ...]
    clusters: Ints | None
    delta_range: Range = DELTA_RANGE
    variance_factor: float = 1.0
    row_weight: Floats = field(init=False)
    total_weight: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "row_weight", self.total(lambda seen: seen.weight))
        object.__setattr__(self, "total_weight", float(self.row_weight.sum()))

    @property
    def mean(self) -> float:
        """The weighted mean delta of all rows."""
        return float(sum(seen.weight @ seen.delta for seen in self.observations)) / self.total_weight

    def net_of(self, cost: float | Floats) -> "RankedDeltas":
        """Return the same ranking with the cost taken off every delta, so that sums of deltas are payoffs."""
        if not np.any(cost):
            return self
        net = tuple(replace(seen, delta=net_gain(seen.delta, cost)) for seen in self.observations)
        least, most = self.delta_range
        return replace(self, observations=net, delta_range=(float(np.min(net_gain(least, cost))), most))

    def less_qini(self, qini: float) -> "RankedDeltas":
        """Return these deltas tilted against the ranking, so that QINI falls by `qini` and their mean stays."""
        share = self.sum_by_group(lambda seen: seen.weight) / self.total_weight
        if np.count_nonzero(share) < 2:  # Rows that are all tied have no order to tilt against.
            return self
        height = 0.5 - np.cumsum(share) + share / 2
        tilt = qini * height / (share @ height**2)
        tilted = tuple(replace(seen, delta=seen.delta - tilt[seen.group]) for seen in self.observations)
        return replace(self, observations=tilted)

    def total(self, of: Callable[[Observations], Floats]) -> Floats:
        """Add up the arrays that `of` gives for each set of observations."""
        total = of(self.observations[0])
        for seen in self.observations[1:]:
            total = total + of(seen)
        return total

    def by_group(self) -> tuple[Floats, Floats]:
        """Return each tie group's weight, and its weighted sum of deltas."""
        return self.sum_by_group(lambda seen: seen.weight), self.sum_by_group(lambda seen: seen.weight * seen.delta)

    def sum_by_group(self, of: Callable[[Observations], Floats]) -> Floats:
        """Sum a quantity of the observations within each tie group."""
        n_groups = self.ranking.n_groups
        return self.total(lambda seen: np.bincount(seen.group, of(seen), n_groups).astype(np.float64, copy=False))

    def estimate(self, value: float, influence: Floats, within: Range) -> Estimate:
        """Give a figure of the whole ranking its interval, from each row's influence on it."""
        return from_influence(
            value, influence, self.clusters, weight=self.row_weight, within=within, variance_factor=self.variance_factor
        )

    def ratio(self, top: Floats, bottom: Floats) -> Estimate | None:
        """Estimate sum(top) / sum(bottom) over the rows, with a delta-method interval. None if no row counts."""
        present = bottom > 0
        if not present.all():
            top, bottom = top[present], bottom[present]
        if not len(top):
            return None
        total = bottom.sum()
        value = top.sum() / total
        clusters = self.clusters if self.clusters is None or len(top) == len(present) else self.clusters[present]
        influence, within = (top - value * bottom) / total, self.delta_range
        return from_influence(
            value, influence, clusters, weight=bottom, within=within, variance_factor=self.variance_factor
        )

    def payoff(self, cut: Cut) -> Estimate | None:
        """Estimate the accuracy gained per row of the ranking when only the rows within `cut` use the teacher."""
        return NO_PAYOFF if cut == Cut(0) else self.ratio(self._selected_gain(cut), self.row_weight)

    def selected_mean(self, cut: Cut) -> Estimate | None:
        """Estimate the mean delta of the rows within `cut`. None if there are none."""
        return self.ratio(self._selected_gain(cut), self.total(lambda seen: cut.weights(seen.group) * seen.weight))

    def _selected_gain(self, cut: Cut) -> Floats:
        return self.total(lambda seen: cut.weights(seen.group) * seen.weight * seen.delta)
