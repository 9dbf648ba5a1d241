"""AUTOC and QINI: how much better than random a ranking puts the large deltas first.

They are the rank-weighted average treatment effects of Yadlowsky, Fleming, Shah, Brunskill and Wager (2025), as the R
package grf computes them.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import Estimate, from_influence, with_leverage
from rarscope.core.metrics.ranked_deltas import RankedDeltas

# The largest areas come from deltas of +1 on the top rows and -1 on the others.
_LARGEST_AUTOC, _LARGEST_QINI = 2 / math.e, 0.25
DIFFERENCE_RANGE = -2 * _LARGEST_QINI, 2 * _LARGEST_QINI


@dataclass(frozen=True, eq=False)
class RankWeightedEffect:
    """Both are accuracies, and both are zero for a random ranking."""

    deltas: RankedDeltas
    qini: Estimate  # This weighs all of the ranking evenly.
    # Each row's influence on QINI, for paired differences and ratios. These arrays are the largest thing kept of a
    # detector and feed only standard errors, so single precision is enough.
    stored_influence: NDArray[np.float32]

    @property
    def autoc(self) -> Estimate:
        """This weighs the very top of the ranking most. No verdict needs it, so it is computed on request."""
        return Estimate(0.0) if self.deltas.ranking.n_groups == 1 else _autoc(self.deltas, _tie_groups(self.deltas))

    @property
    def variance_factor(self) -> float:
        return self.deltas.variance_factor

    @property
    def qini_influence(self) -> Floats:
        return self.stored_influence.astype(np.float64)


def rank_weighted_effect(deltas: RankedDeltas) -> RankWeightedEffect:
    """Return AUTOC and QINI with their intervals.

    Let G(q) be the payoff of using the teacher on the top fraction q of rows, and D = G(1) the mean delta. The
    targeting operator characteristic is TOC(q) = G(q) / q - D. AUTOC is its mean over q, and QINI is the mean of
    q TOC(q): the average height of the payoff curve above random selection. Tied rows share their group's mean delta.

    Both are valid only if the ranking did not see the samples that the deltas come from.

    >>> from rarscope.core.metrics.ranked_deltas import Observations
    >>> from rarscope.core.metrics.ranking import rank
    >>> delta = np.array([0.5, 0.25, 0, -0.25])
    >>> perfect = rank(delta)
    >>> found = rank_weighted_effect(RankedDeltas(perfect, (Observations(perfect.group, delta, np.ones(4)),), None))
    >>> found.autoc.value, found.qini.value
    (0.1875, 0.078125)
    """
    groups = _tie_groups(deltas)
    if deltas.ranking.n_groups == 1:
        # A constant score is a random ranking by definition, so there is nothing to estimate.
        nothing = np.zeros(len(deltas.ranking), dtype=np.float32)
        return RankWeightedEffect(deltas, Estimate(0.0), nothing)
    slope = 0.5 - groups.end + groups.weight / (2 * deltas.total_weight)
    influence = _influence(deltas, groups, slope, 0.5 - groups.end)
    value = float((groups.weight * groups.excess) @ slope) / deltas.total_weight
    qini = deltas.estimate(value, influence, (-_LARGEST_QINI, _LARGEST_QINI))
    return RankWeightedEffect(deltas, qini, influence.astype(np.float32))


@dataclass(frozen=True, eq=False)
class _TieGroups:
    weight: Floats
    excess: Floats  # A group's mean delta minus that of all rows.
    end: Floats  # The share of all weight that lies in this group and the better ones.


def _tie_groups(deltas: RankedDeltas) -> _TieGroups:
    weight, gain = deltas.by_group()
    excess = np.divide(gain - deltas.mean * weight, weight, out=np.zeros(len(weight)), where=weight > 0)
    return _TieGroups(weight, excess, np.cumsum(weight) / deltas.total_weight)


def _autoc(deltas: RankedDeltas, groups: _TieGroups) -> Estimate:
    total, weight, end = deltas.total_weight, groups.weight, groups.end
    value = _summed_toc(deltas.ranking.sizes, weight, groups.excess) / total
    slope_at_end = np.where(end > 0, -1 - np.log(np.maximum(end, 1e-300)), 0.0)
    slope = np.diff(end * (slope_at_end + 1), prepend=0.0) * total
    np.divide(slope, weight, out=slope, where=weight > 0)
    return deltas.estimate(value, _influence(deltas, groups, slope, slope_at_end), (-_LARGEST_AUTOC, _LARGEST_AUTOC))


def _influence(deltas: RankedDeltas, groups: _TieGroups, slope: Floats, slope_at_end: Floats) -> Floats:
    """Return each row's influence on an area: its rank-weighted delta, plus its effect on other rows' ranks.

    An area is the integral over fractions u of H'(u) times the centred delta at u, where H(u) = -u log u for AUTOC and
    u (1 - u) / 2 for QINI. The slopes are H' averaged over each tie group, and H' at its end.
    """
    shift = np.cumsum((np.diff(-groups.excess, append=0.0) * slope_at_end)[::-1])[::-1]
    shift -= (groups.excess + deltas.mean) * slope
    influence = deltas.total(lambda seen: (slope.take(seen.group) * seen.delta + shift.take(seen.group)) * seen.weight)
    influence -= deltas.row_weight * (influence.sum() / deltas.total_weight)
    influence /= deltas.total_weight
    return with_leverage(influence, deltas.clusters)


def _summed_toc(sizes: Ints, weight: Floats, group_excess: Floats) -> float:
    """Sum TOC over the rows. Each stands for an equal share of its tie group, so row order cannot move the sum."""
    step, step_excess = weight / sizes, group_excess
    if (sizes > 1).any():
        step, step_excess = np.repeat(step, sizes), np.repeat(group_excess, sizes)
    taken, toc = np.cumsum(step), np.cumsum(step * step_excess)
    return float(step @ np.divide(toc, taken, out=toc, where=taken > 0))


def qini_difference(first: RankWeightedEffect, second: RankWeightedEffect, clusters: Ints | None) -> Estimate:
    """Return the first QINI minus the second, paired row by row. Both must rest on the same rows in the same order."""
    return from_influence(
        first.qini.value - second.qini.value,
        first.qini_influence - second.qini_influence,
        clusters,
        within=DIFFERENCE_RANGE,
        variance_factor=max(first.variance_factor, second.variance_factor),
    )


def oracle_share(detector: RankWeightedEffect, oracle: RankWeightedEffect, clusters: Ints | None) -> Estimate | None:
    """Return the detector's QINI as a share of the oracle's on the same rows, with a delta-method interval.

    There is no share when the oracle's QINI is zero, which is when all deltas are equal.
    """
    if oracle.qini.value <= 1e-12:
        return None
    share = detector.qini.value / oracle.qini.value
    influence = (detector.qini_influence - share * oracle.qini_influence) / oracle.qini.value
    return from_influence(share, influence, clusters, variance_factor=detector.variance_factor)
