"""APGR and CPT, the measures that RouteLLM (Ong et al., 2024) uses for a router between two models."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.estimate import LEVEL, Estimate, critical_t, from_influence
from rarscope.core.metrics.payoff import PayoffGrid, payoff_at_every_cut, payoff_grid
from rarscope.core.metrics.qini import RankWeightedEffect
from rarscope.core.metrics.ranked_deltas import RankedDeltas


@dataclass(frozen=True)
class Routing:
    """All are shares, not accuracies.

    Attributes:
        apgr: The average performance gap recovered: the share of the mean delta that is gained, averaged over all
            fractions of rows sent to the teacher. A random ranking has 0.5.
        cpt_50: The call-performance threshold: the smallest fraction of rows that gains half the mean delta. It has
            an interval but no standard error.
        cpt_80: The same for 80% of the mean delta.
    """

    apgr: Estimate
    cpt_50: Estimate
    cpt_80: Estimate


def routing_measures(deltas: RankedDeltas, effect: RankWeightedEffect) -> Routing | None:
    """Return APGR, which is 0.5 + QINI / mean delta, and CPT. `effect` must come from the same `deltas`.

    Both divide by the mean delta, so the result is None unless its whole interval lies above zero.
    """
    mean = deltas.mean
    mean_influence = deltas.total(lambda seen: seen.weight * (seen.delta - mean)) / deltas.total_weight
    if not from_influence(mean, mean_influence, deltas.clusters, weight=deltas.row_weight).above_zero:
        return None
    grid = payoff_grid(deltas)
    assert grid is not None
    ratio = effect.qini.value / mean
    reach = 0.25 / mean  # This is the largest QINI over the mean. APGR can pass 1 where the teacher also does harm.
    influence = (effect.qini_influence - ratio * mean_influence) / mean
    apgr = deltas.estimate(0.5 + ratio, influence, (0.5 - reach, 0.5 + reach))
    fraction, payoff = deltas.ranking.kept / len(deltas.ranking), payoff_at_every_cut(deltas)
    return Routing(apgr, *(_cpt(fraction, payoff, grid, share) for share in (0.5, 0.8)))


def surely_recovering(deltas: RankedDeltas, share: float, whole: float | None = None) -> int:
    """Return the fewest tie groups that recover `share` of the whole gain on new rows too, or 0 if none does.

    The first cut to reach its goal on these rows would fall short on new ones half the time. So this is the first at
    which the one-sided 95% lower bound of (payoff - share × whole) reaches zero.

    Args:
        deltas: The ranking and its deltas, at no cost.
        share: The share to recover, above 0 and at most 1.
        whole: The whole gain, if it is not the payoff of keeping every ranked row.
    """
    payoff, grid = payoff_at_every_cut(deltas), payoff_grid(deltas)
    if grid is None:
        return 0
    margin = special.stdtrit(grid.degrees_of_freedom, 1 - LEVEL) * grid.se_beyond(share)
    lower_bound = payoff - np.interp(deltas.ranking.kept, grid.n_selected, margin)
    enough = lower_bound >= share * (payoff[-1] if whole is None else whole) - 1e-9
    return int(enough.argmax()) + 1 if enough.any() else 0


def _cpt(fraction: Floats, payoff: Floats, grid: PayoffGrid, share: float) -> Estimate:
    """The interval runs from where the payoff may first have reached its goal to where it surely has."""
    goal = share * payoff[-1]
    value = _first_reaching(fraction, payoff, goal)
    margin = critical_t(grid.degrees_of_freedom) * grid.se_beyond(share)
    grid_fraction = grid.n_selected / grid.n_selected[-1]
    low, high = (_first_reaching(grid_fraction, grid.payoff + side * margin, goal) for side in (1, -1))
    low, high = min(low, value), max(high, value)
    return Estimate(value, None, low, high) if high - low > 1e-9 else Estimate(value)


def _first_reaching(fraction: Floats, payoff: Floats, goal: float) -> float:
    reached = payoff >= goal * (1 - 1e-12)
    if not reached.any():
        return 1.0
    at = int(np.argmax(reached))
    fraction_before, payoff_before = (fraction[at - 1], payoff[at - 1]) if at else (0.0, 0.0)
    return float(np.interp(goal, [payoff_before, payoff[at]], [fraction_before, fraction[at]]))
