"""The winner's curse: what a selection measured, against what it delivers."""

from functools import partial

import numpy as np

from rarscope.core.metrics.histogram import JointHistogram
from rarscope.core.results.budget import RuleAtBudget
from rarscope.core.results.cuts import edge_of
from rarscope.core.results.retest import CurseCurve
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.dashboard.charts import bands, series, style
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.deltas import joint_map
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import BLUE, GREEN, GREY, ORANGE, PINK, POINTS
from rarscope.dashboard.charts.threshold import selection_mark, threshold_chart

_NOTES = {
    "Measured": "Measured means rest on the samples that made the selection.",
    "Predicted": "Predicted is an empirical-Bayes estimate or, for a detector, its corrected mean.",
    "Split-half": "Split-half selects on half of the samples and measures on the rest.",
}


def across_thresholds(curve: CurseCurve, rule: Rule) -> Chart:
    heldout = "Held-out" if np.isnan(curve.new_rewrite).all() else "Held-out, same rewrite"
    ways = (
        ("Measured", curve.measured, {"color": ORANGE, "width": 2.6}),
        (heldout, curve.heldout, {"color": GREEN, "width": 2.6, "dash": "longdash"}),
        ("Held-out, new rewrite", curve.new_rewrite, {"color": PINK, "width": 2.6, "dash": "dashdot"}),
        ("Predicted", curve.predicted, {"color": BLUE, "width": 2.2, "dash": "4px,4px"}),
        ("Split-half", curve.split_half, {"color": GREY, "width": 1.6, "dash": "2px,5px"}),
    )
    drawn = [
        series.line(name, curve.threshold, 100 * mean, stroke, digits=1)
        for name, mean, stroke in ways
        if not np.isnan(mean).all()
    ]
    if (known := ~np.isnan(curve.predicted_low)).any():
        low, high = 100 * curve.predicted_low[known], 100 * curve.predicted_high[known]
        drawn.append(series.band("Predicted, 95% interval", curve.threshold[known], low, high, BLUE))
    from_zero = {"rangemode": "tozero"}
    return threshold_chart(
        "What a selection delivers",
        rule,
        drawn,
        "Their mean delta (points)",
        _marks,
        partial(bands.heldout_mean, rule),
        height=320,
        y_axis=from_zero,
    ).noting(*(_NOTES.get(each.name, "") for each in drawn))


def _marks(selection: Selection) -> list[Series]:
    assert selection.measured is not None
    edge = edge_of(selection)
    found = [selection_mark(edge, 100 * selection.measured.value)]
    # These dots are also the only sign of a held-out line where just the tightest threshold was re-measured.
    for name, mean, speaks_for_all, marker in (
        (
            "Held-out, selected",
            selection.heldout,
            selection.heldout_speaks_for_all,
            {"color": GREEN, "symbol": "square"},
        ),
        (
            "New rewrite, selected",
            selection.new_rewrite,
            selection.new_rewrite_speaks_for_all,
            {"color": PINK, "symbol": "diamond"},
        ),
    ):
        if mean is not None and speaks_for_all:
            dot = series.mark(name, edge, 100 * mean.value, marker | {"size": 9})
            found.append(dot.with_intervals("y", [mean]))
    return found


def retest_map(joint: JointHistogram) -> Chart:
    return joint_map(
        "Original against held-out delta", joint, f"Original delta ({POINTS})", f"Held-out delta ({POINTS})"
    ).noting("Only questions with held-out samples are drawn.")


def rules_at_budget(entries: list[RuleAtBudget]) -> Chart:
    ways = (
        ("Measured", "measured", ORANGE, "circle-open", -0.24),
        ("Predicted", "predicted", BLUE, "diamond", 0.0),
        ("Held-out", "heldout", GREEN, "circle", 0.24),
    )
    names, drawn = [entry.name + (" ↓" if entry.lower and entry.is_detector else "") for entry in entries], []
    for name, figure, colour, symbol, offset in ways:
        if rows := [
            (mean, each.name, at + offset) for at, each in enumerate(entries) if (mean := getattr(each, figure))
        ]:
            estimates, labels, places = zip(*rows, strict=True)
            marker, hover = {"color": colour, "symbol": symbol, "size": 8}, "%{text}: %{x:+.2f}"
            drawn.append(series.estimates_in_rows(name, estimates, labels, places, marker, cap=0, hovertemplate=hover))
    return Chart(
        "Every rule at one budget",
        drawn,
        f"Mean delta of the rule's top rows ({POINTS})",
        "↓ lower is better" if any("↓" in name for name in names) else "",
        height=120 + 36 * len(entries),
        y_axis=style.rows_axis(names),
        layout={"shapes": [style.upright(0)], "hovermode": "closest"},
    ).noting(*(_NOTES.get(each.name, "") for each in drawn))
