"""Payoff against one rule's threshold, and against the fraction selected for every detector."""

import numpy as np
import plotly.graph_objects as go

from rarscope.core.analysis import Analysis
from rarscope.core.metrics.ranked_deltas import Scoring
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.dashboard.charts import style
from rarscope.dashboard.charts.style import GREY, RED

_Y_TITLE = "Payoff (points)"


def threshold_title(rule: Rule) -> str:
    if rule.is_test:
        return f"Level: keep rows with {rule.name} p below it"
    unit = "" if rule.is_detector else " (0.25 is 25 points)"
    return (
        f"Threshold: keep rows with {style.short(rule.name)} at or {'below' if rule.ranking.lower else 'above'} "
        f"it{unit}"
    )


def threshold_axis(rule: Rule, thresholds: np.ndarray) -> dict[str, object]:
    logarithmic = rule.is_test and thresholds.min() > 0
    return {"type": "log", "exponentformat": "power", "hoverformat": ".3~g"} if logarithmic else {"hoverformat": ".5~g"}


def by_threshold(analysis: Analysis, selection: Selection, *, marked: bool = True) -> go.Figure:
    """The first trace's custom data is the number of tie groups that each point keeps, for a click to choose."""
    rule = selection.rule
    scoring, colour = rule.scoring(analysis.corrected), style.rule_colour(rule)
    curve = analysis.payoff_curve(scoring)
    groups, _, y = _through(analysis, scoring, selection if marked else None)
    x = rule.ranking.scores(groups - 1)
    stroke = {"color": colour, "width": 2.6}
    traces = [style.line(_scoring_name(rule, scoring), x, y, stroke, customdata=groups.tolist())]
    if rule.is_detector or scoring is rule.measured:
        traces += _band(analysis, scoring, colour, by_fraction=False)
    if scoring is not rule.measured:
        measured = analysis.payoff_curve(rule.measured)
        dotted = {"color": colour, "width": 1.4, "dash": "dot"}
        traces.append(style.line("As measured", measured.threshold, 100 * measured.payoff, dotted))
    traces.append(style.reference("Random", curve.threshold, 100 * curve.random, "dash"))
    if curve.best_groups:
        best = rule.ranking.scores(np.array([curve.best_groups - 1]))[0]
        traces.append(
            marker(
                "Best here",
                best,
                100 * curve.best_payoff,
                {"symbol": "diamond-open", "color": GREY, "size": 12, "line": {"width": 2}},
            )
        )
    if marked and selection.n:
        at = int(np.searchsorted(groups, selection.groups))
        traces.append(chosen_marker(x[at], y[at]))
    return style.figure(
        style.clickable(traces),
        threshold_title(rule),
        _Y_TITLE,
        x=threshold_axis(rule, x),
        margin=style.fixed_margins(),
    )


def by_fraction(analysis: Analysis, selection: Selection, *, marked: bool = True) -> go.Figure:
    """With `marked`, the selection's rule is the first trace, with custom data as in `by_threshold`."""
    rules = [analysis.detector(name).rule for name in analysis.detectors]
    chosen = selection.rule if marked else None
    traces = []
    for rule in dict.fromkeys([chosen, *rules] if chosen else rules):
        scoring = rule.scoring(analysis.corrected)
        groups, x, y = _through(analysis, scoring, selection if rule is chosen else None)
        if rule.is_detector:
            inflated = analysis.detector(rule.name).inflated(corrected=analysis.corrected)
            name, stroke = style.detector_label(rule, inflated=inflated), style.detector_line(analysis.table, rule.name)
        else:
            name, stroke = f"{rule.name} ({_scoring_name(rule, scoring).lower()})", {"color": GREY}
        trace = style.line(name, np.append(0, x), np.append(0, y), stroke)
        if rule is not chosen:
            traces.append(trace)
            continue
        traces.append(trace | {"line": stroke | {"width": 3.4}, "customdata": [1, *groups.tolist()]})
        if rule.is_detector:
            traces += _band(analysis, scoring, stroke["color"], by_fraction=True)
    traces += _references(analysis)
    if chosen and selection.n:
        payoff = chosen.ladder(chosen.scoring(analysis.corrected)).payoff(selection.groups, analysis.cost)
        traces.append(chosen_marker(100 * selection.fraction, 100 * payoff.value if payoff else 0))
    x_axis = {"range": [0, 101], "hoverformat": ".1f"}
    return style.figure(
        style.clickable(traces) if marked else traces,
        "Questions selected (%)",
        _Y_TITLE.replace("Payoff", "Corrected payoff") if analysis.corrects_detectors else _Y_TITLE,
        x=x_axis,
        legend=style.LEGEND_BESIDE,
        margin=style.fixed_margins(right=70 + 6 * max(len(trace["name"]) for trace in traces)) | {"t": 24},
    )


def _through(analysis: Analysis, scoring: Scoring, selection: Selection | None) -> tuple[np.ndarray, ...]:
    """The thinned curve as groups, per cent selected and points, passing exactly through the selection."""
    curve = analysis.payoff_curve(scoring)
    groups, fraction, payoff = curve.groups, curve.fraction, curve.payoff
    if selection is not None and selection.n and selection.groups not in groups:
        exact = selection.rule.ladder(scoring).payoff(selection.groups, analysis.cost)
        assert exact is not None
        at = np.searchsorted(groups, selection.groups)
        groups, fraction = np.insert(groups, at, selection.groups), np.insert(fraction, at, selection.fraction)
        payoff = np.insert(payoff, at, exact.value)
    return groups, 100 * fraction, 100 * payoff


def _scoring_name(rule: Rule, scoring: Scoring) -> str:
    if scoring is not rule.measured:
        return "Corrected" if rule.is_detector else "Predicted"
    return "Payoff" if scoring is rule.corrected else "As measured, inflated"


def _band(analysis: Analysis, scoring: Scoring, colour: str, *, by_fraction: bool) -> list[style.Trace]:
    band, curve = analysis.payoff_band(scoring), analysis.payoff_curve(scoring)
    if band is None:
        return []
    inside = curve.groups >= band.groups[0]
    reach = band.reach_at(curve.groups[inside])
    x, payoff = (100 * curve.fraction if by_fraction else curve.threshold)[inside], curve.payoff[inside]
    return [style.band("95% band", x, 100 * (payoff - reach), 100 * (payoff + reach), colour)]


def _references(analysis: Analysis) -> list[style.Trace]:
    oracle = analysis.payoff_curve(analysis.rule("delta").measured)
    traces = [
        style.reference("Random", [0, 100], [0, 100 * analysis.always_payoff], "dash"),
        style.reference(
            "Hindsight oracle, measured", np.append(0, 100 * oracle.fraction), np.append(0, 100 * oracle.payoff), "dot"
        ),
    ]
    if ceiling := analysis.ceiling:
        traces.append(
            style.reference("Noise ceiling", 100 * ceiling.fraction, 100 * ceiling.payoff(analysis.cost), "longdashdot")
        )
    return traces


def marker(name: str, x: float, y: float, look: dict[str, object]) -> style.Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": name,
        "x": [x],
        "y": [y],
        "marker": look,
        "hoverinfo": "skip",
    }


def chosen_marker(x: float, y: float) -> style.Trace:
    return marker("Your selection", x, y, {"color": RED, "size": 12, "line": {"color": "white", "width": 1.5}})
