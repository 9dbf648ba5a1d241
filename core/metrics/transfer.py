"""What a threshold delivers on rows that did not choose it, and whether slices differ by more than their noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.metrics.estimate import LEVEL, Estimate, critical_t, from_influence, unit_totals
from rarscope.core.metrics.ranked_deltas import RankedDeltas


@dataclass(frozen=True)
class Delivery:
    """What a rule does on some questions.

    Attributes:
        fraction: The share of them that it sends to the teacher.
        payoff: The accuracy that it gains per question, less the cost: 0.1 is ten points.
        recovered: Its gain as a share of what always using the teacher gains, both at no cost. It is None unless
            always using the teacher is clearly better than never.
    """

    fraction: float
    payoff: Estimate | None
    recovered: Estimate | None


def delivery(deltas: RankedDeltas, groups: int | Ints, cost: float) -> Delivery:
    """Judge the rule that keeps the best `groups` tie groups. That may be a number of its own for each row.

    >>> from rarscope.core.metrics.ranked_deltas import Observations
    >>> from rarscope.core.metrics.ranking import rank
    >>> ranking, delta = rank(-np.arange(40.0)), np.repeat([0.75, 0.25], 20)
    >>> found = delivery(RankedDeltas(ranking, (Observations(ranking.group, delta, np.ones(40)),), None), 20, 0.0)
    >>> found.fraction, found.payoff.value, found.recovered.value
    (0.5, 0.375, 0.75)
    """
    gain = deltas.total(lambda seen: (seen.group < groups) * seen.weight * seen.delta)
    net = deltas.net_of(cost)
    payoff = net.ratio(net.total(lambda seen: (seen.group < groups) * seen.weight * seen.delta), net.row_weight)
    return Delivery(float(np.mean(deltas.ranking.group < groups)), payoff, _share_of_gain(deltas, gain))


def _share_of_gain(deltas: RankedDeltas, gain: Floats) -> Estimate | None:
    """The interval is Fieller's (1954): the shares r for which a t test cannot tell gain - r × whole from zero.

    A delta-method interval would be too short on one side in a small slice, whose whole gain is itself uncertain.
    """
    whole = deltas.total(lambda seen: seen.weight * seen.delta)
    sums = np.array([gain.sum(), whole.sum()])
    errors = np.array([gain, whole]) - np.outer(sums, deltas.row_weight / deltas.total_weight)
    total = from_influence(sums[1], errors[1], deltas.clusters, weight=deltas.row_weight, within=(-np.inf, np.inf))
    if not total.above_zero or total.degrees_of_freedom is None:
        return None
    share, t = float(sums[0] / sums[1]), critical_t(total.degrees_of_freedom)
    # The whole gain does not depend on the scores, so only the rest of the error is widened for a cross-fitted one.
    rest = (errors[0] - share * errors[1]) * deltas.variance_factor**0.5
    units = np.array([unit_totals(rest, deltas.clusters), unit_totals(errors[1], deltas.clusters)])
    (own, shared), (_, of_whole) = t**2 * (1 + 1 / total.degrees_of_freedom) * units @ units.T / sums[1] ** 2
    # Where few answers changed, one side of the threshold may hold none, and the share would seem exact. So allow for
    # one more changed answer of the usual size on each side, as Agresti and Coull (1998) do for a proportion.
    own += (t * (whole @ whole) / np.abs(whole).sum() / sums[1]) ** 2 * (share**2 + (1 - share) ** 2)
    middle, reach = share - shared / (1 - of_whole), np.sqrt(shared**2 + own * (1 - of_whole)) / (1 - of_whole)
    return Estimate(share, float(reach / t), float(middle - reach), float(middle + reach), total.degrees_of_freedom)


def only_on(deltas: RankedDeltas, rows: Mask) -> RankedDeltas:
    """The same ranking, in which the other rows have no weight."""
    return replace(deltas, observations=tuple(replace(seen, weight=seen.weight * rows) for seen in deltas.observations))


def weighted_mean(slices: Sequence[tuple[Estimate, int]]) -> Estimate:
    """The mean of independent estimates, each counted by its number of rows."""
    value, se, freedom, rows = _columns(slices)
    share = rows / rows.sum()
    return Estimate.with_se(share @ value, np.linalg.norm(share * se), float(freedom.sum()))  # type: ignore[arg-type]


def p_all_equal(slices: Sequence[tuple[Estimate, int]]) -> float:
    """Test whether two or more independent estimates have one true value, by Welch's (1951) analysis of variance.

    A small slice in which few answers changed has both a low gain and a low standard error, and would seem surely
    unlike the rest. So no slice's variance is taken to be below what the pooled variance of a row gives it.
    """
    value, se, freedom, rows = _columns(slices)
    count = len(value)
    weight = 1 / np.maximum(se**2, max(np.average(se**2 * rows, weights=rows), 1e-24) / rows)
    spread = weight @ (value - np.average(value, weights=weight)) ** 2 / (count - 1)
    unsure = ((1 - weight / weight.sum()) ** 2 / freedom).sum() / (count**2 - 1)
    return float(special.fdtrc(count - 1, 1 / (3 * unsure), spread / (1 + 2 * (count - 2) * unsure)))


def p_falls_short(here: Estimate, there: Estimate) -> float:
    """The one-sided p-value that an independent estimate `there` is below `here`.

    Each error is read off the end of its interval that faces the other, since a share's interval is lopsided.
    """
    top, bottom = min(here.values), max(there.values)
    error = np.hypot(top - np.float64(here.low), np.float64(there.high) - bottom) / special.ndtri(1 - LEVEL / 2)
    return float(special.ndtr((bottom - top) / max(error, 1e-12)))


def _columns(slices: Sequence[tuple[Estimate, int]]) -> Floats:
    """Values, errors, degrees of freedom and rows. The gain of a constant score has no error: it is exactly zero."""
    found = np.array([(each.value, each.se, each.degrees_of_freedom, rows) for each, rows in slices], dtype=np.float64)
    return np.where(np.isnan(found), [0, 0, 1e6, 0], found).T
