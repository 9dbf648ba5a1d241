"""Detectors side by side: the leaderboard, AUC against oracle fraction, and AUC against payoff."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rarscope.core.data.arrays import Floats, Mask
from rarscope.core.metrics.ceiling import NoiseCeiling
from rarscope.core.results.leaderboard import Standing
from rarscope.core.results.rules import Rule
from rarscope.core.text.wording import percent
from rarscope.dashboard.charts import bands, series, style
from rarscope.dashboard.charts.chart import Chart

Standings = Sequence[Standing]
_BELOW_ITS_ROW = 0.2


def _marker(rule: Rule, *, hollow: bool) -> style.Style:
    symbol = style.detector_symbol(rule) + "-open" * hollow
    return {"color": style.rule_colour(rule), "size": 9, "symbol": symbol, "line": {"width": 2 * hollow}}


def _height(standings: Standings) -> int:
    """The leaderboard and the AUC chart stand side by side, so they share a height."""
    return max(style.rows_height(len(standings)), 400)


def leaderboard(standings: Standings, *, corrected: bool) -> Chart:
    drawn = []
    for place, entry in enumerate(standings):
        rule = entry.detector.rule
        name, marker = style.detector_label(rule, inflated=entry.inflated), _marker(rule, hollow=entry.inflated)
        drawn.append(
            series.estimates_in_rows(name, [entry.performance.qini], [name], [place], marker, showlegend=False)
        )
    labels = [each.name for each in drawn]
    drawn += _second_readings(standings, labels)
    place_of_label = {"x": 0, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    return Chart(
        "Gain over random",
        drawn,
        f"{'Corrected ' * corrected}QINI (points)",
        "",
        height=_height(standings),
        y_axis=style.rows_axis(labels),
        layout={
            "shapes": [style.upright(0, "dash")],
            "annotations": [{"text": "random", "font": {"color": style.GREY}, **place_of_label}],
            "hovermode": "closest",
            "legend": style.LEGEND_BELOW,
        },
    )


def _second_readings(standings: Standings, labels: list[str]) -> list[series.Series]:
    """For each score of undeclared origin, its reading as shared, and the range from there to its other reading."""
    both = {place: entry.if_shared for place, entry in enumerate(standings) if entry.if_shared is not None}
    ranges = []
    for place, shared in both.items():
        entry = standings[place]
        stroke = {"color": style.translucent(style.rule_colour(entry.detector.rule), 0.3), "width": 16}
        ends = [100 * shared.value, 100 * entry.performance.qini.value]
        line = series.line(f"{labels[place]}, range", ends, [place] * 2, stroke, hoverinfo="skip", showlegend=False)
        ranges.append(replace(line, columns=line.columns | {"y": [labels[place]] * 2}))
    if not both:
        return []
    marker, rows = {"color": style.GREY, "size": 7, "symbol": "diamond"}, [labels[place] for place in both]
    places = [place + _BELOW_ITS_ROW for place in both]
    return [
        *ranges,
        series.estimates_in_rows(
            "If it shares the student's luck (dot: if not)", list(both.values()), rows, places, marker, cap=0
        ),
    ]


def _enough_rows(fraction: Floats, n: int) -> Mask:
    """An AUC on a handful of positives or negatives swings from 0 to 1, and would set the scale of the chart."""
    return np.minimum(fraction, 1 - fraction) >= min(max(20 / n, 0.005), 0.05) - 1e-12


def auc_by_fraction(standings: Standings, ceiling: NoiseCeiling | None) -> Chart:
    drawn = []
    for entry in standings:
        rule, curve = entry.detector.rule, entry.detector.auc_curve
        name = style.detector_label(rule, inflated=not rule.is_independent)
        shown = _enough_rows(curve.fraction, entry.detector.n)
        line = series.line(name, 100 * curve.fraction[shown], curve.auc[shown], style.detector_stroke(rule), digits=3)
        # With few distinct deltas the curve is a few real points, and a lone point has no line.
        drawn.append(line.styled(mode="lines+markers", marker={"size": 6}) if shown.sum() <= 20 else line)
    drawn.append(series.reference("Random", [0, 100], [0.5, 0.5], "dash", hoverinfo="skip"))
    if ceiling is not None:
        shown = _enough_rows(ceiling.oracle_fraction, len(standings[0].detector.rule.labelled))
        x, auc = 100 * ceiling.oracle_fraction[shown], ceiling.auc[shown]
        drawn.append(series.reference("Noise ceiling", x, auc, "longdashdot", digits=3))
    return Chart(
        "AUC against oracle fraction",
        drawn,
        "Oracle fraction: top rows by delta (%)",
        "AUC for finding those rows",
        height=_height(standings),
        x_axis={"range": [0, 100], "hoverformat": ".1f"},
        layout={"legend": style.LEGEND_BELOW},
        bands=lambda: bands.auc(standings[0].detector, drawn[0].columns["x"] / 100),
    )


def with_oracle_fraction(chart: Chart, fraction: float) -> Chart:
    """The AUC chart, with a line at the top set that the leaderboard's AUC looks for."""
    line = style.upright(100 * fraction, "solid")
    note = f"The upright line marks the top {percent(fraction)} of rows, at which the leaderboard's AUC is taken."
    return replace(
        chart, note=note, layout=chart.layout | {"shapes": [line | {"line": line["line"] | {"color": style.RED}}]}
    )


def auc_against_share(standings: Standings, oracle_fraction: float) -> Chart:
    drawn = []
    for entry in standings:
        rule = entry.detector.rule
        auc, share = entry.detector.auc(oracle_fraction).auc, entry.performance.oracle_share
        if auc is not None and share is not None:
            hollow = not rule.is_independent
            name, marker = style.detector_label(rule, inflated=hollow), _marker(rule, hollow=hollow)
            hover = "AUC %{x:.3f}, share %{y:.0f}%"
            dot = series.dots(name, [auc.value], [100 * share.value], marker, hovertemplate=hover)
            drawn.append(dot.with_intervals("x", [auc], scale=1).with_intervals("y", [share]))
    return Chart(
        "AUC against payoff",
        drawn,
        f"AUC for the top {100 * oracle_fraction:g}% of rows by delta",
        "Share of the oracle's QINI (%)",
        layout={"shapes": [style.upright(0.5, "dash")], "hovermode": "closest", "legend": style.LEGEND_BESIDE},
    )
