"""The 95% bands that a chart gains in print. On a page they would crowd it, and a readout gives the interval."""

from collections.abc import Callable, Sequence

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.bands import CurveBand
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.leaderboard import Standing
from rarscope.core.results.retest import curse_curve
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.dashboard.charts import series, style
from rarscope.dashboard.charts.series import Series

_AUC_POINTS = 25


def of_leaders(
    standings: Sequence[Standing],
    chosen: Rule,
    band_of: Callable[[Rule], CurveBand | None],
    x_of: Callable[[Rule], Floats],
) -> list[Series]:
    """The bands of the chosen rule and of the leading detector. More would hide the curves."""
    found = []
    for rule in dict.fromkeys([chosen, *(entry.detector._rule for entry in standings[:1])]):
        found += around(rule, band_of(rule), x_of(rule), style.detector_label(rule))
    return found


def around(rule: Rule, band: CurveBand | None, x: Floats, label: str = "") -> list[Series]:
    """`x` is the place on the chart of keeping the rule's best 1, 2, ... tie groups."""
    if band is None:
        return []
    name = f"{label}{', ' if label else ''}95% band" if band.simultaneous else "Predicted, 95% interval"
    return [series.band(name, x[band.groups - 1], 100 * band.low, 100 * band.high, style.rule_colour(rule))]


def heldout_mean(rule: Rule) -> list[Series]:
    selections = [Selection(rule, rule.threshold_for(int(groups))) for groups in curse_curve(rule)._groups]
    means = [each.heldout if each.heldout_speaks_for_all else None for each in selections]
    return _pointwise("Held-out, 95% interval", [each.threshold for each in selections], means, style.GREEN)


def auc(detector: DetectorResult, fractions: Floats) -> list[Series]:
    """At some of the fractions that the detector's curve passes through."""
    found = [detector.auc(float(fraction)) for fraction in _some(fractions)]
    name = f"{style.detector_label(detector._rule)}, 95% interval"
    x, colour = [100 * each.fraction for each in found], style.rule_colour(detector._rule)
    return _pointwise(name, x, [each.auc for each in found], colour, scale=1)


def _some(values: Floats) -> Floats:
    return values[np.unique(np.linspace(0, len(values) - 1, min(len(values), _AUC_POINTS)).astype(int))]


def _pointwise(
    name: str, x: Sequence[float], estimates: Sequence[Estimate | None], colour: str, scale: float = 100
) -> list[Series]:
    known = [(at, each.low, each.high) for at, each in zip(x, estimates, strict=True) if each and each.low is not None]
    if len(known) < 2:
        return []
    places, low, high = np.array(known, dtype=np.float64).T
    return [series.band(name, places, scale * low, scale * high, colour)]
