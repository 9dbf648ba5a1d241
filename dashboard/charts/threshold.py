"""Charts whose horizontal axis is a rule's threshold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.results.cuts import ScoreScale, scale_of
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.dashboard.charts import series, style
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.series import Series

_MARGIN = 0.025  # The axis runs this share of the scores' range past each end.
_RANK_TICKS = 6


def selection_mark(x: float, y: float) -> Series:
    ring = {"color": "white", "width": 1.5}
    return series.mark("Selection", x, y, {"color": style.RED, "size": 12, "line": ring})


def share_of_axis(places: Floats) -> Floats:
    """How far along the axis these places on a rule's scale are drawn."""
    return (places + _MARGIN) / (1 + 2 * _MARGIN)


def threshold_chart(
    title: str,
    rule: Rule,
    drawn: Sequence[Series],
    y_title: str,
    marks: Callable[[Selection], list[Series]],
    bands: Callable[[], list[Series]] = list,
    **options: Any,
) -> Chart:
    """Give `drawn`, `marks` and `bands` with raw scores as their x. They are put on the rule's scale and unit here."""
    scale, unit = scale_of(rule), rule.unit

    def placed(each: Series) -> Series:
        scores = np.asarray(each.trace["x"], dtype=np.float64)
        x = {"x": scale.places(scores), "customdata": scores} if scale.kind == "rank" else {"x": unit * scores}
        return replace(each.styled(**x), columns=each.columns | {"x": unit * np.asarray(each.columns["x"])})

    return Chart(
        title,
        [placed(each) for each in drawn],
        _axis_title(rule, scale),
        y_title,
        x_axis=_axis(scale, unit),
        marks=lambda selection: [placed(each) for each in marks(selection)],
        bands=lambda: [placed(each) for each in bands()],
        **options,
    )


def _axis_title(rule: Rule, scale: ScoreScale) -> str:
    spacings = {"linear": " (points)" if rule.on_deltas else "", "log": " (log scale)", "rank": " (spaced by rank)"}
    return f"Threshold on {rule.name}{' p' if rule.is_test else ''}{spacings[scale.kind]}"


def _axis(scale: ScoreScale, unit: int) -> style.Style:
    def padded(low: float, high: float) -> list[float]:
        return [low - _MARGIN * (high - low), high + _MARGIN * (high - low)]

    if scale.kind == "linear":
        return {"range": padded(*unit * scale.knots), "hoverformat": ".5~g", "zeroline": False}
    if scale.kind == "log":
        ticks = {"exponentformat": "power", "minorloglabels": "complete", "nticks": 6}
        return {"type": "log", "range": padded(*np.log10(scale.knots)), "hoverformat": ".3~g", **ticks}
    scores = scale.round_scores(_RANK_TICKS)
    ticks = {"tickvals": scale.places(np.array(scores)), "ticktext": [f"{score:.12g}" for score in scores]}
    return {"range": padded(0, 1), "unifiedhovertitle": {"text": "%{customdata:.5~g}"}, "zeroline": False, **ticks}
