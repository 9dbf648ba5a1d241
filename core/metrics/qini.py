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

    autoc: Estimate  # This weighs the very top of the ranking most.
    qini: Estimate  # This weighs all of the ranking evenly.
    # Each row's influence on QINI, for paired differences and ratios. These arrays are the largest thing kept of a
    # detector and feed only standard errors, so single precision is enough.
    stored_influence: NDArray[np.float32]
    variance_factor: float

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
    ranking, total, mean = deltas.ranking, deltas.total_weight, deltas.mean
    weight, gain = deltas.by_group()
    excess = gain - mean * weight
    group_excess = np.divide(excess, weight, out=np.zeros(len(weight)), where=weight > 0)
    # Each tie group covers the fractions from `start` to `end`.
    end = np.cumsum(weight) / total
    start = np.append(0.0, end[:-1])
    autoc = _summed_toc(ranking.sizes, weight, group_excess) / total
    qini = excess @ (1 - start - end) / (2 * total)

    def influence(slope_within: Floats, slope_at_end: Floats) -> Floats:
        """Return each row's influence on an area: its rank-weighted delta, plus its effect on other rows' ranks.

        An area is the integral over fractions u of H'(u) times the centred delta at u, where H(u) = -u log u for
        AUTOC and u (1 - u) / 2 for QINI. The arguments are H' averaged over each tie group, and H' at its end.
        """
        drop = (group_excess - np.append(group_excess[1:], 0.0)) * slope_at_end
        shift = np.cumsum(drop[::-1])[::-1] - (group_excess + mean) * slope_within
        raw = deltas.total(lambda seen: seen.weight * (seen.delta * slope_within[seen.group] + shift[seen.group]))
        return with_leverage((raw - deltas.row_weight * (raw.sum() / total)) / total, deltas.clusters)

    log_end = np.log(np.maximum(end, 1e-300))
    rise = np.diff(-end * log_end, prepend=0.0) * total
    autoc_slope = np.divide(rise, weight, out=np.zeros(len(weight)), where=weight > 0)
    autoc_influence = influence(autoc_slope, np.where(end > 0, -log_end - 1, 0.0))
    qini_influence = influence((1 - start - end) / 2, 0.5 - end)
    stored = qini_influence.astype(np.float32)
    if ranking.n_groups == 1:
        # A constant score is a random ranking by definition, so there is nothing to estimate.
        return RankWeightedEffect(Estimate(0.0), Estimate(0.0), stored, deltas.variance_factor)
    return RankWeightedEffect(
        deltas.estimate(autoc, autoc_influence, (-_LARGEST_AUTOC, _LARGEST_AUTOC)),
        deltas.estimate(qini, qini_influence, (-_LARGEST_QINI, _LARGEST_QINI)),
        stored,
        deltas.variance_factor,
    )


def _summed_toc(sizes: Ints, weight: Floats, group_excess: Floats) -> float:
    """Sum TOC over the rows. Each stands for an equal share of its tie group, so row order cannot move the sum."""
    step, step_excess = weight / sizes, group_excess
    if (sizes > 1).any():
        step, step_excess = np.repeat(step, sizes), np.repeat(group_excess, sizes)
    taken = np.cumsum(step)
    return float(step @ np.divide(np.cumsum(step * step_excess), taken, out=np.zeros(len(step)), where=taken > 0))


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
