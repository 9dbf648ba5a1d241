"""APGR and CPT, the routing literature's measures. Both divide by the mean delta, so they need it above zero."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.estimate import Estimate, critical_t, from_influence
from rarscope.core.metrics.payoff import Checkpoints, checkpoints_of, payoff_at_every_cut
from rarscope.core.metrics.qini import Areas
from rarscope.core.metrics.ranked_deltas import Scoring


@dataclass(frozen=True)
class Routing:
    apgr: Estimate  # 0.5 + QINI / mean delta
    cpt_50: Estimate  # the first fraction whose payoff reaches half the mean delta; an interval but no standard error
    cpt_80: Estimate


def routing_of(scoring: Scoring, areas: Areas) -> Routing | None:
    mean = scoring.mean
    mean_influence = scoring.sum_parts(lambda part: part.weight * (part.delta - mean)) / scoring.total_weight
    if not from_influence(mean, mean_influence, scoring.clusters).above_zero:
        return None
    points = checkpoints_of(scoring, 0.0)
    assert points is not None
    ratio = areas.qini.value / mean
    apgr = from_influence(0.5 + ratio, (areas.qini_influence - ratio * mean_influence) / mean, scoring.clusters)
    fraction, payoff = scoring.ranking.kept / len(scoring.ranking), payoff_at_every_cut(scoring, 0.0)
    return Routing(apgr, *(_cpt(fraction, payoff, points, share) for share in (0.5, 0.8)))


def _cpt(fraction: Floats, payoff: Floats, points: Checkpoints, share: float) -> Estimate:
    """The interval runs from where the payoff may first have reached its goal to where it surely has."""
    goal = share * payoff[-1]
    value = _first_reaching(fraction, payoff, goal)
    covariance = points.covariance
    variance = np.diag(covariance) - 2 * share * covariance[-1] + share**2 * covariance[-1, -1]
    reach = critical_t(points.degrees_of_freedom) * np.sqrt(np.maximum(variance, 0))
    low, high = (_first_reaching(points.rows / points.rows[-1], points.payoff + side * reach, goal) for side in (1, -1))
    return Estimate(value, None, min(low, value), max(high, value))


def _first_reaching(fraction: Floats, payoff: Floats, goal: float) -> float:
    reached = payoff >= goal * (1 - 1e-12)
    if not reached.any():
        return 1.0
    at = int(np.argmax(reached))
    fraction_before, payoff_before = (fraction[at - 1], payoff[at - 1]) if at else (0.0, 0.0)
    return float(np.interp(goal, [payoff_before, payoff[at]], [fraction_before, fraction[at]]))
