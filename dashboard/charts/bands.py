"""The 95% bands that a chart gains in print. On a page they would crowd it, and a readout gives the interval."""

from collections.abc import Sequence

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.retest import curse_curve
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.dashboard.charts import series, style
from rarscope.dashboard.charts.series import Series

_AUC_POINTS = 25


def predicted_payoff(rule: Rule, cost: float, *, by_fraction: bool) -> list[Series]:
    selections = _selections(rule, cost)
    x = [100 * each.fraction if by_fraction else each.threshold for each in selections]
    payoffs = [each.corrected_payoff for each in selections]
    return _pointwise("Predicted, 95% interval", x, payoffs, style.rule_colour(rule))


def heldout_mean(rule: Rule) -> list[Series]:
    selections = _selections(rule, 0.0)
    means = [each.heldout if each.heldout_speaks_for_all else None for each in selections]
    return _pointwise("Held-out, 95% interval", [each.threshold for each in selections], means, style.GREEN)


def auc(detector: DetectorResult, fractions: Floats) -> list[Series]:
    """At some of the fractions that the detector's curve passes through."""
    found = [detector.auc(float(fraction)) for fraction in _some(fractions)]
    name = f"{style.detector_label(detector.rule)}, 95% interval"
    x, colour = [100 * each.fraction for each in found], style.rule_colour(detector.rule)
    return _pointwise(name, x, [each.auc for each in found], colour, scale=1)


def _some(values: Floats) -> Floats:
    return values[np.unique(np.linspace(0, len(values) - 1, min(len(values), _AUC_POINTS)).astype(int))]


def _selections(rule: Rule, cost: float) -> list[Selection]:
    return [Selection(rule, rule.threshold_for(int(groups)), cost) for groups in curse_curve(rule).groups]


def _pointwise(
    name: str, x: Sequence[float], estimates: Sequence[Estimate | None], colour: str, scale: float = 100
) -> list[Series]:
    known = [(at, each.low, each.high) for at, each in zip(x, estimates, strict=True) if each and each.low is not None]
    if len(known) < 2:
        return []
    places, low, high = np.array(known, dtype=np.float64).T
    return [series.band(name, places, scale * low, scale * high, colour)]
