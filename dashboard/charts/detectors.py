"""Detectors side by side: the leaderboard, AUC against oracle fraction, and AUC against payoff."""

import numpy as np
import plotly.graph_objects as go

from rarscope.core.analysis import Analysis
from rarscope.core.data.arrays import Floats, Mask
from rarscope.core.results.leaderboard import Standing
from rarscope.dashboard.charts import style


def _dot(analysis: Analysis, entry: Standing, x: float, y: float, *, hollow: bool) -> style.Trace:
    colour = style.detector_line(analysis.table, entry.name)["color"]
    marker = {
        "color": colour,
        "size": 9,
        "symbol": "circle-open" if hollow else "circle",
        "line": {"width": 2 * hollow},
    }
    name = style.detector_label(entry.detector.rule, inflated=hollow)
    return {"type": "scatter", "mode": "markers", "name": name, "x": [x], "y": [y], "marker": marker}


def _height(analysis: Analysis) -> int:
    """The leaderboard and the AUC chart stand side by side."""
    return max(style.rows_height(len(analysis.detectors)), 440)


def leaderboard(analysis: Analysis) -> go.Figure:
    standings = analysis.leaderboard.standings
    traces: list[style.Trace] = []
    for place, entry in enumerate(standings):
        qini = entry.performance.qini
        dot = _dot(analysis, entry, 100 * qini.value, place, hollow=entry.inflated)
        bars = style.error_bars([qini], dot["marker"]["color"])
        traces.append(
            dot | {"error_x": bars, "text": [dot["name"]], "hovertemplate": "%{text}: %{x:+.2f}<extra></extra>"}
        )
    rows = style.rows_axis([trace["name"] for trace in traces])
    at_zero = {
        "text": "random",
        "x": 0,
        "y": 1,
        "yref": "paper",
        "yanchor": "bottom",
        "showarrow": False,
        "font": {"color": style.GREY},
    }
    height = _height(analysis)
    return style.figure(
        traces,
        f"{'Corrected ' * analysis.corrects_detectors}QINI (points)",
        "",
        y=rows,
        height=height,
        shapes=[style.upright(0, "dash")],
        annotations=[at_zero],
        hovermode="closest",
        showlegend=False,
    )


def _enough_rows(fraction: Floats, n: int) -> Mask:
    """An AUC on a handful of positives or negatives swings from 0 to 1, and would set the scale of the chart."""
    return np.minimum(fraction, 1 - fraction) >= min(max(20 / n, 0.005), 0.05) - 1e-12


def auc_by_fraction(analysis: Analysis) -> go.Figure:
    traces: list[style.Trace] = []
    for entry in analysis.leaderboard.standings:
        result = entry.detector
        curve, stroke = result.auc_curve, style.detector_line(analysis.table, entry.name)
        name = style.detector_label(result.rule, inflated=result.noise.source != "independent")
        shown = _enough_rows(curve.fraction, result.n)
        # With few distinct deltas the curve is a few real points, and a lone point has no line.
        points: style.Trace = {"mode": "lines+markers", "marker": {"size": 6}} if shown.sum() <= 20 else {}
        traces.append(style.line(name, 100 * curve.fraction[shown], curve.auc[shown], stroke, digits=3, **points))
    traces.append(style.reference("Random", [0, 100], [0.5, 0.5], "dash", hoverinfo="skip"))
    if ceiling := analysis.ceiling:
        shown = _enough_rows(ceiling.oracle_fraction, len(analysis.evidence))
        x, auc = 100 * ceiling.oracle_fraction[shown], ceiling.auc[shown]
        traces.append(style.reference("Noise ceiling", x, auc, "longdashdot", digits=3))
    title = "Oracle fraction: top rows by delta (%)"
    x_axis = {"range": [0, 100], "hoverformat": ".1f"}
    return style.figure(
        traces, title, "AUC for finding those rows", x=x_axis, height=_height(analysis), legend=style.LEGEND_BELOW
    )


def auc_against_share(analysis: Analysis) -> go.Figure:
    traces: list[style.Trace] = []
    for entry in analysis.leaderboard.standings:
        auc, share = entry.detector.auc(analysis.oracle_fraction).auc, entry.performance.oracle_share
        if auc is not None and share is not None:
            dot = _dot(
                analysis, entry, auc.value, 100 * share.value, hollow=entry.detector.noise.source != "independent"
            )
            colour = dot["marker"]["color"]
            bars = {"error_x": style.error_bars([auc], colour, 1), "error_y": style.error_bars([share], colour)}
            traces.append(dot | bars | {"hovertemplate": "AUC %{x:.3f}, share %{y:.0f}%"})
    title = f"AUC for the top {100 * analysis.oracle_fraction:g}% of rows by delta"
    return style.figure(
        traces,
        title,
        "Share of the oracle's QINI (%)",
        shapes=[style.upright(0.5, "dash")],
        hovermode="closest",
        legend=style.LEGEND_BESIDE,
    )
