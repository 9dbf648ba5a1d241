"""Detectors side by side: gain over random, AUC against oracle fraction, and AUC against payoff."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.auc import AucCurve
from rarscope.core.metrics.ceiling import NoiseCeiling
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.leaderboard import Standing
from rarscope.core.text.wording import percent
from rarscope.dashboard.charts import bands, leaders, series, style
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.payoff import CEILING_NOTE
from rarscope.dashboard.charts.series import Series

Standings = Sequence[Standing]
_HEIGHT = 350
_SLIDER = 63  # The AUC chart has one under it, and the two charts should end level.
_FEW_POINTS = 20


def _name(entry: Standing) -> str:
    return style.detector_label(entry.detector._rule, inflated=entry.inflated)


def _marker(entry: Standing) -> style.Style:
    hollow = leaders.is_reference(entry)
    colour = style.rule_colour(entry.detector._rule)
    return {"color": colour, "size": 9, "symbol": "circle" + ("-open" if hollow else ""), "line": {"width": 2 * hollow}}


def gain_over_random(standings: Standings, *, corrected: bool) -> Chart:
    drawn = []
    for place, entry in enumerate(standings):
        name = _name(entry)
        drawn.append(series.estimates_in_rows(name, [entry.qini], [name], [place], _marker(entry), showlegend=False))
    ranges = any(entry.qini.readings for entry in standings)
    return Chart(
        "Gain over random",
        drawn,
        "Corrected QINI (points)" if corrected else "QINI (points)",
        "",
        height=max(style.rows_height(len(standings)) - 40, _HEIGHT + _SLIDER),
        y_axis=style.rows_axis(list(map(_name, standings))),
        layout=leaders.layout(standings, dots=True, starred=False) | {"shapes": [style.upright(0, "dash")]},
    ).noting(
        (
            "Two dots give a score's gain if it was computed from the graded answers, and if it was not."
            if ranges
            else ""
        ),
        (
            "Open dots are references, which need the gold answer or the teacher."
            if any(map(leaders.is_reference, standings))
            else ""
        ),
    )


def _auc_line(name: str, curve: AucCurve | NoiseCeiling, fraction: Floats, n: int, stroke: style.Style) -> Series:
    # An AUC on a handful of positives or negatives swings from 0 to 1, and would set the scale of the chart.
    shown = np.minimum(fraction, 1 - fraction) >= min(max(20 / n, 0.005), 0.05) - 1e-12
    shown = shown if shown.any() else ~shown
    line = series.line(name, 100 * fraction[shown], curve.auc[shown], stroke, digits=3, xhoverformat=".1f")
    # With few distinct deltas the curve is a few real points, and a lone point has no line.
    return line.styled(mode="lines+markers", marker={"size": 5}) if shown.sum() <= _FEW_POINTS else line


def _auc_chart(standings: Standings, curves: Mapping[str, AucCurve], chosen: str | None, kind: str) -> Chart:
    def line(entry: Standing) -> Series:
        curve, stroke = curves[entry.name], leaders.stroke(entry.detector._rule, chosen)
        name = leaders.line_name(entry.detector._rule, corrected=True) if kind == "true" else _name(entry)
        return _auc_line(name, curve, curve.fraction, entry.detector.n, stroke)

    drawn = leaders.drawn(standings, chosen, line)
    return Chart(
        "AUC against oracle fraction",
        [*drawn, series.reference("Random", [0, 100], [0.5, 0.5], "dash", hoverinfo="skip")],
        f"Oracle fraction: top rows by {kind} delta (%)",
        "AUC for finding those rows",
        height=_HEIGHT,
        x_axis={"range": [0, 100]},
        layout=leaders.layout(standings, starred=kind == "true"),
        note=leaders.note(drawn),
    )


def corrected_auc(standings: Standings, chosen: str | None) -> Chart:
    """Of those detectors that have a corrected AUC."""
    curves = {entry.name: curve for entry in standings if (curve := entry.detector.corrected_auc_curve)}
    chart = _auc_chart([entry for entry in standings if entry.name in curves], curves, chosen, "true")
    return chart.noting("The true deltas are an empirical-Bayes estimate.")


def measured_auc(standings: Standings, chosen: str | None, ceiling: NoiseCeiling | None) -> Chart:
    """With the noise ceiling, or where there is only noise, with what that alone gives each named detector."""
    curves = {entry.name: entry.detector.auc_curve for entry in standings}
    chart, leader = _auc_chart(standings, curves, chosen, "measured"), standings[0].detector
    more: list[Series] = []
    for result in (entry.detector for entry in standings[: leaders.MOST_NAMED]):
        if noise := result.noise_only_auc_curve:
            stroke = {"color": style.rule_colour(result._rule), "dash": "dot", "width": 1.4}
            line = _auc_line(f"{result.name}, by noise alone", noise, noise.fraction, result.n, stroke)
            more.append(line.styled(name="By noise alone", showlegend=not more))
    if ceiling is not None:
        stroke = {"color": style.GREY, "dash": "longdashdot", "width": 1.6}
        more.append(_auc_line("Noise ceiling", ceiling, ceiling.oracle_fraction, len(leader._rule.labelled), stroke))
    fractions = _auc_line("", leader.auc_curve, leader.auc_curve.fraction, leader.n, {}).columns["x"] / 100
    chart = replace(chart, series=[*chart.series, *more], bands=lambda: bands.auc(leader, fractions))
    return chart.noting("AUC is as measured.", CEILING_NOTE if ceiling else "")


def with_oracle_fraction(chart: Chart, fraction: float) -> Chart:
    """The AUC chart, with a line at the top set that the leaderboard's AUC looks for."""
    line = style.upright(100 * fraction, "solid")
    shapes = [line | {"line": line["line"] | {"color": style.RED}}]
    return replace(chart, layout=chart.layout | {"shapes": shapes}).noting(
        f"The upright line marks the top {percent(fraction)} of rows."
    )


def auc_against_share(standings: Standings, aucs: Mapping[str, Estimate], chosen: str | None, x_title: str) -> Chart:
    """Of those detectors that have one AUC and one share."""

    def dot(entry: Standing) -> Series:
        auc, share = aucs[entry.name], shares[entry.name]
        hover = "AUC %{x:.3f}, share %{y:.0f}%"
        drawn = series.dots(_name(entry), [auc.value], [100 * share.value], _marker(entry), hovertemplate=hover)
        return drawn.with_intervals("x", [auc], scale=1).with_intervals("y", [share])

    shares = {
        each.name: share for each in standings if (share := each.performance.oracle_share) and not each.qini.readings
    }
    known = [
        entry for entry in standings if entry.name in shares.keys() & aucs.keys() and not aucs[entry.name].readings
    ]
    drawn = leaders.drawn(known, chosen, dot)
    return Chart(
        "AUC against payoff",
        drawn,
        x_title,
        "Share of the hindsight oracle's gain (%)",
        layout=leaders.layout(known, dots=True, starred=False) | {"shapes": [style.upright(0.5, "dash")]},
        note=leaders.note(drawn),
    )
