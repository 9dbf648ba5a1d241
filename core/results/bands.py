"""The 95% band around a rule's payoff curve, and the same band on the scale of accuracy."""

from dataclasses import dataclass, replace

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.results.accuracy import accuracy_after
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.retest import curse_curve
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection


@dataclass(frozen=True, eq=False)
class CurveBand:
    """A band at some of a rule's thresholds.

    Attributes:
        groups: The number of tie groups that each threshold keeps.
        low: The band's lower edge there.
        high: Its upper edge.
        simultaneous: Whether it holds at all the thresholds at once. Around a prediction it holds at each alone.
    """

    groups: Ints
    low: Floats
    high: Floats
    simultaneous: bool


def payoff_band(rule: Rule, cost: float, *, corrected: bool) -> CurveBand | None:
    """None where too few rows are kept for a band to hold."""
    evaluation = rule.evaluation(corrected)
    if evaluation.basis is Basis.PREDICTED:
        return _around_prediction(rule, cost)
    band, curve = evaluation.band(cost), evaluation.curve(cost)
    if band is None:
        return None
    inside = curve.groups >= band.groups[0]
    payoff, margin = curve.payoff[inside], band.margin_at(curve.groups[inside])
    return CurveBand(curve.groups[inside], payoff - margin, payoff + margin, simultaneous=True)


def accuracy_band(rule: Rule, *, corrected: bool) -> CurveBand | None:
    """The band of the gain over never using the teacher, added to the accuracy of never using it.

    The error of that accuracy is left out. It moves all the curves alike, so it has no bearing on their gaps.
    """
    if (band := payoff_band(rule, 0.0, corrected=corrected)) is None:
        return None
    basis = rule.evaluation(corrected).basis
    return replace(band, low=accuracy_after(rule, band.low, basis), high=accuracy_after(rule, band.high, basis))


def _around_prediction(rule: Rule, cost: float) -> CurveBand | None:
    cuts = curse_curve(rule)._groups
    payoffs = [Selection(rule, rule.threshold_for(int(groups)), cost).corrected_payoff for groups in cuts]
    ends = np.array([(each.low, each.high) if each else (None, None) for each in payoffs], dtype=np.float64)
    known = ~np.isnan(ends).any(axis=1)
    return CurveBand(cuts[known], ends[known, 0], ends[known, 1], simultaneous=False) if known.sum() > 1 else None
