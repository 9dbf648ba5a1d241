"""Cumulative sums down a ranking, so that any threshold's mean, payoff and intervals are a look-up."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import Estimate, Range, effective_units, from_squares
from rarscope.core.metrics.ranked_deltas import NO_PAYOFF, RankedDeltas


@dataclass(frozen=True, eq=False)
class CumulativeSums:
    """Sums over the independent units. Entry g of each array is for the selection of the best g tie groups.

    A unit has a selected gain (its weighted sum of selected deltas), a selected weight and a whole weight. Its
    influence on a mean or a payoff is linear in these three, so the sums of their products give the variance exactly.
    """

    gain: Floats
    weight: Floats
    gain_squared: Floats
    gain_by_weight: Floats
    weight_squared: Floats
    gain_by_whole_weight: Floats
    units: Ints  # The number of units with some weight selected.
    clustered: bool
    delta_range: Range
    variance_factor: float

    def mean(self, groups: int) -> Estimate | None:
        """Estimate the mean delta of the best `groups` tie groups. None if they hold no weight."""
        if not self.units[groups]:
            return None
        value = self.gain[groups] / self.weight[groups]
        terms = (
            self.gain_squared[groups],
            -2 * value * self.gain_by_weight[groups],
            value**2 * self.weight_squared[groups],
        )
        return self._estimate(value, terms, groups)

    def payoff(self, groups: int) -> Estimate | None:
        """Estimate the accuracy gained per row of the ranking when the best `groups` tie groups use the teacher."""
        if not self.units[-1]:
            return None
        if not groups:
            return NO_PAYOFF
        value = self.gain[groups] / self.weight[-1]
        terms = (
            self.gain_squared[groups],
            -2 * value * self.gain_by_whole_weight[groups],
            value**2 * self.weight_squared[-1],
        )
        return self._estimate(value, terms, -1)

    def _estimate(self, value: float, terms: tuple[float, ...], groups: int) -> Estimate:
        """Finish a ratio whose denominator is the weight of the best `groups` tie groups."""
        weight, units = self.weight[groups], float(self.units[groups])
        if self.clustered and units >= 2:
            units = max(effective_units(weight, self.weight_squared[groups]), 2.0)
        # Terms that cancel to within rounding mean identical rows.
        squares = sum(terms) if sum(terms) > 1e-12 * max(map(abs, terms)) else 0.0
        return from_squares(value, self.variance_factor * squares / weight**2, units, self.delta_range)


def cumulative_sums(deltas: RankedDeltas) -> CumulativeSums:
    """Prepare look-ups that equal `deltas.selected_mean` and `deltas.payoff` at every whole number of tie groups.

    The observations are added one at a time, best first. Adding x to a unit whose total was s raises the sum of
    squared totals by x (x + 2 s), and the other products change likewise.
    """
    steps = _steps(deltas)
    gain, weight, first = steps.gain, steps.weight, steps.first_of_unit

    def running(values: Floats) -> Floats:
        return np.append(0.0, np.cumsum(np.bincount(steps.group, values, deltas.ranking.n_groups)))

    def unit_total_before(values: Floats) -> Floats | float:
        if first is None:
            return 0.0
        earlier = np.cumsum(values) - values
        return earlier - earlier[first]

    gain_before, weight_before = unit_total_before(gain), unit_total_before(weight)
    gain_by_weight = running(gain * (weight + weight_before) + weight * gain_before)
    opens_unit = np.ones(len(gain)) if first is None else (first == np.arange(len(gain))).astype(np.float64)
    return CumulativeSums(
        gain=running(gain),
        weight=running(weight),
        gain_squared=running(gain * (gain + 2 * gain_before)),
        gain_by_weight=gain_by_weight,
        weight_squared=running(weight * (weight + 2 * weight_before)),
        gain_by_whole_weight=gain_by_weight if first is None else running(gain * steps.whole_weight),
        units=running(opens_unit).astype(np.int32),
        clustered=deltas.clusters is not None,
        delta_range=deltas.delta_range,
        variance_factor=deltas.variance_factor,
    )


@dataclass(frozen=True, eq=False)
class _Steps:
    """The observations that have weight, sorted by unit and then by tie group."""

    group: Ints
    weight: Floats
    gain: Floats
    whole_weight: Floats  # The weight of the observation's whole unit.
    first_of_unit: Ints | None  # Where that unit starts. None if every unit is a single observation.


def _steps(deltas: RankedDeltas) -> _Steps:
    counted = [(seen, np.flatnonzero(seen.weight > 0)) for seen in deltas.observations]
    group = np.concatenate([seen.group[rows] for seen, rows in counted]).astype(np.intp)
    weight = np.concatenate([seen.weight[rows] for seen, rows in counted])
    gain = weight * np.concatenate([seen.delta[rows] for seen, rows in counted])
    if not len(group) or (deltas.clusters is None and len(counted) == 1):
        return _Steps(group, weight, gain, weight, None)
    unit = np.concatenate([rows for _, rows in counted])
    if deltas.clusters is not None:
        unit = deltas.clusters[unit].astype(np.intp)
    order = np.argsort(unit * deltas.ranking.n_groups + group)
    unit, weight = unit[order], weight[order]
    starts = np.flatnonzero(np.diff(unit, prepend=-1))
    lengths = np.diff(starts, append=len(unit))
    whole_weight = np.repeat(np.add.reduceat(weight, starts), lengths)
    return _Steps(group[order], weight, gain[order], whole_weight, np.repeat(starts, lengths))
