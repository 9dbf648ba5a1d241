"""Running sums down a ranking, so that any threshold's mean, payoff and intervals are a look-up."""

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import Estimate, unit_totals
from rarscope.core.metrics.ranked_deltas import Scoring


class Ladder:
    """For each cut, sums over the independent units of G, K and W and of their products.

    G is a unit's selected gain, K its selected weight and W its whole weight. An estimate's variance is a sum of
    squares of terms linear in these three, so the running products give it exactly.
    """

    def __init__(self, scoring: Scoring) -> None:
        n_groups = scoring.ranking.n_groups
        group, weight, gain, whole, first = _steps(scoring)

        def running(values: Floats) -> Floats:
            return np.append(0.0, np.cumsum(np.bincount(group, values, n_groups)))

        def before(values: Floats) -> Floats | float:
            """The step's unit's total so far."""
            if first is None:
                return 0.0
            earlier = np.cumsum(values) - values
            return earlier - earlier[first]

        gain_before, weight_before = before(gain), before(weight)
        self._g, self._k = running(gain), running(weight)
        self._gg = running(gain * (gain + 2 * gain_before))
        self._gk = running(gain * (weight + weight_before) + weight * gain_before)
        self._kk = running(weight * (weight + 2 * weight_before))
        alone = first is None  # a unit is then one step, and its selected weight is all its weight
        self._gw, self._kw = (self._gk, self._kk) if alone else (running(gain * whole), running(weight * whole))
        opens_unit = np.ones(len(group)) if first is None else (first == np.arange(len(group))).astype(np.float64)
        self._units = running(opens_unit).astype(np.int32)

    def weight(self, groups: int) -> float:
        return float(self._k[groups])

    def mean(self, groups: int) -> Estimate | None:
        """The mean delta of the selected rows, or None of none."""
        if not self._units[groups]:
            return None
        value = self._g[groups] / self._k[groups]
        squares = (self._gg[groups], -2 * value * self._gk[groups], value**2 * self._kk[groups])
        return _estimate(value, squares, self._k[groups], int(self._units[groups]))

    def payoff(self, groups: int, cost: float) -> Estimate | None:
        """The sum over the selected rows of delta minus cost, per row of the ranking."""
        if not self._units[-1]:
            return None
        value = (self._g[groups] - cost * self._k[groups]) / self._k[-1]
        squares = (
            self._gg[groups],
            -2 * cost * self._gk[groups],
            cost**2 * self._kk[groups],
            -2 * value * (self._gw[groups] - cost * self._kw[groups]),
            value**2 * self._kk[-1],
        )
        return _estimate(value, squares, self._k[-1], int(self._units[-1]))


def _steps(scoring: Scoring) -> tuple[Ints, Floats, Floats, Floats, Ints | None]:
    """Each weighted entry's group, weight, gain, its unit's whole weight, and its unit's first entry (None: itself)."""
    counted = [np.flatnonzero(part.weight > 0) for part in scoring.parts]
    pairs = list(zip(scoring.parts, counted, strict=True))
    group = np.concatenate([part.group[rows] for part, rows in pairs]).astype(np.intp)
    weight = np.concatenate([part.weight[rows] for part, rows in pairs])
    gain = weight * np.concatenate([part.delta[rows] for part, rows in pairs])
    if not len(group) or (scoring.clusters is None and len(pairs) == 1):
        return group, weight, gain, weight, None
    unit = np.concatenate(counted)
    if scoring.clusters is not None:
        unit = scoring.clusters[unit].astype(np.intp)
    order = np.argsort(unit * scoring.ranking.n_groups + group)
    unit, weight = unit[order], weight[order]
    starts = np.flatnonzero(np.diff(unit, prepend=-1))
    lengths = np.diff(starts, append=len(unit))
    whole = np.repeat(unit_totals(weight, unit), lengths)
    return group[order], weight, gain[order], whole, np.repeat(starts, lengths)


def _estimate(value: float, squares: tuple[float, ...], weight: float, units: int) -> Estimate:
    if units < 2:
        return Estimate(float(value))
    # Terms that cancel to within rounding mean identical rows, whose error is exactly zero.
    total = sum(squares) if sum(squares) > 1e-12 * max(map(abs, squares)) else 0.0
    return Estimate.with_se(value, np.sqrt(total * units / (units - 1)) / weight, units - 1)
