"""The winner's curse: what a selection measured, against what it delivers."""

import numpy as np
import plotly.graph_objects as go

from rarscope.core.analysis import Analysis
from rarscope.core.results.budget import RuleAtBudget
from rarscope.core.results.deltas import Joint
from rarscope.core.results.selection import Selection
from rarscope.dashboard.charts import style
from rarscope.dashboard.charts.deltas import heat_map
from rarscope.dashboard.charts.payoff import chosen_marker, marker, threshold_axis, threshold_title
from rarscope.dashboard.charts.style import BLUE, GREEN, GREY, ORANGE, POINTS


def across_thresholds(analysis: Analysis, selection: Selection) -> go.Figure:
    """The first trace's custom data is the number of tie groups that each point keeps, for a click to choose."""
    curve = analysis.curse_curve(selection.by)
    ways = (
        ("Measured", curve.measured, {"color": ORANGE, "width": 2.6}),
        ("Held-out", curve.heldout, {"color": GREEN, "width": 2.6}),
        ("Predicted", curve.predicted, {"color": BLUE, "width": 2.2, "dash": "dash"}),
        ("Split-half (a proxy)", curve.split_half, {"color": GREY, "width": 1.6, "dash": "dot"}),
    )
    traces = [
        style.line(name, curve.threshold, 100 * mean, stroke, digits=1)
        for name, mean, stroke in ways
        if not np.isnan(mean).all()
    ]
    traces[0]["customdata"] = curve.groups.tolist()
    if selection.measured is not None:
        edge = selection.rule.ranking.scores(np.array([selection.groups - 1]))[0]
        traces.append(chosen_marker(edge, 100 * selection.measured.value))
        if selection.heldout is not None and selection.heldout_speaks_for_all:
            # Also the only sign of the held-out line where just the tightest threshold was re-measured.
            dot = marker("Held-out, selected", edge, 100 * selection.heldout.value, {"color": GREEN, "size": 9})
            traces.append(dot | {"error_y": style.error_bars([selection.heldout], GREEN), "showlegend": False})
    x_axis = threshold_axis(selection.rule, curve.threshold)
    return style.figure(
        style.clickable(traces),
        threshold_title(selection.rule),
        "Their mean delta (points)",
        x=x_axis,
        y={"rangemode": "tozero"},
        margin=style.fixed_margins(),
    )


def retest_map(joint: Joint) -> go.Figure:
    return heat_map(joint, f"Original delta ({POINTS})", f"Held-out delta ({POINTS})")


def rules_at_budget(entries: list[RuleAtBudget]) -> go.Figure:
    traces = []
    ways = (
        ("Measured", "measured", ORANGE, "circle-open", -0.24),
        ("Predicted", "predicted", BLUE, "diamond", 0.0),
        ("Held-out", "heldout", GREEN, "circle", 0.24),
    )
    for name, way, colour, symbol, offset in ways:
        known = [(place, entry) for place, entry in enumerate(entries) if getattr(entry, way) is not None]
        estimates = [getattr(entry, way) for _, entry in known]
        if known:
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "name": name,
                    "x": [100 * estimate.value for estimate in estimates],
                    "y": [place + offset for place, _ in known],
                    "text": [style.literal(entry.name) for _, entry in known],
                    "error_x": style.error_bars(estimates, colour) | {"width": 0},
                    "marker": {"color": colour, "symbol": symbol, "size": 8},
                    "hovertemplate": "%{text}: %{x:+.2f}",
                }
            )
    rows = style.rows_axis([style.short(entry.name) for entry in entries])
    title = f"Mean delta of the rule's top rows, with 95% interval ({POINTS})"
    return style.figure(
        traces, title, "", y=rows, height=120 + 36 * len(entries), shapes=[style.upright(0)], hovermode="closest"
    )
