"""Payoff against one rule's threshold, and against the fraction selected for every detector.

In a chart that marks a selection, the first trace's custom data is the number of tie groups that each point keeps,
for a click to choose.
"""

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.results.evaluation import Basis, Evaluation
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.core.results.store import PayoffReferences
from rarscope.dashboard.charts import series, style
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import GREY, RED

_CURVE_NAMES = {
    Basis.UNBIASED: "Payoff",
    Basis.BIASED: "As measured, inflated",
    Basis.CORRECTED: "Corrected",
    Basis.PREDICTED: "Predicted",
}


def threshold_title(rule: Rule) -> str:
    if rule.is_test:
        return f"Level: keep rows with {rule.name} p below it"
    side, unit = "below" if rule.ranking.lower else "above", "" if rule.is_detector else " (0.25 is 25 points)"
    return f"Threshold: keep rows with {style.short(rule.name)} at or {side} it{unit}"


def threshold_axis(rule: Rule, thresholds: Floats) -> style.Style:
    logarithmic = rule.is_test and thresholds.min() > 0
    return {"type": "log", "exponentformat": "power", "hoverformat": ".3~g"} if logarithmic else {"hoverformat": ".5~g"}


def selection_mark(x: float, y: float) -> Series:
    return series.mark("Your selection", x, y, {"color": RED, "size": 12, "line": {"color": "white", "width": 1.5}})


def by_threshold(selection: Selection, *, corrected: bool, marked: bool = True) -> Chart:
    rule, cost = selection.rule, selection.cost
    evaluation, colour = rule.evaluation(corrected), style.rule_colour(rule)
    curve, shown = evaluation.curve(cost), evaluation.curve_through(selection.groups if marked else 0, cost)
    name, stroke = _CURVE_NAMES[evaluation.basis], {"color": colour, "width": 2.6}
    drawn = [series.line(name, shown.threshold, 100 * shown.payoff, stroke, customdata=shown.groups.tolist())]
    if evaluation.basis is not Basis.PREDICTED:
        drawn += _band(evaluation, cost, curve.threshold, colour)
    if not evaluation.basis.as_measured:
        measured, dotted = rule.measured.curve(cost), {"color": colour, "width": 1.4, "dash": "dot"}
        drawn.append(series.line("As measured", measured.threshold, 100 * measured.payoff, dotted))
    drawn.append(series.reference("Random", curve.threshold, 100 * curve.random, "dash"))
    if curve.best_groups:
        best = curve.threshold[np.searchsorted(curve.groups, curve.best_groups)]
        diamond = {"symbol": "diamond-open", "color": GREY, "size": 12, "line": {"width": 2}}
        drawn.append(series.mark("Best here", best, 100 * curve.best_payoff, diamond))
    if marked and selection.n:
        at = np.searchsorted(shown.groups, selection.groups)
        drawn.append(selection_mark(shown.threshold[at], 100 * shown.payoff[at]))
    return Chart(
        "Payoff by threshold",
        series.clickable(drawn),
        threshold_title(rule),
        "Payoff (points)",
        x_axis=threshold_axis(rule, shown.threshold),
        layout={"margin": style.fixed_margins()},
    )


def by_fraction(board: Leaderboard, references: PayoffReferences, selection: Selection | None) -> Chart:
    """Every detector's curve, with that of the selection's rule first and marked if a selection is given."""
    cost, corrected = references.cost, board.corrected
    drawn = []
    if selection is not None:
        rule, evaluation = selection.rule, selection.rule.evaluation(corrected)
        line, groups = (
            _curve(rule, selection.groups, cost, corrected),
            evaluation.curve_through(selection.groups, cost).groups,
        )
        drawn.append(line.styled(line=line.trace["line"] | {"width": 3.4}, customdata=[1, *groups.tolist()]))
        if rule.is_detector:
            drawn += _band(evaluation, cost, 100 * evaluation.curve(cost).fraction, style.rule_colour(rule))
    others = [result.rule for result in board.results if selection is None or result.name != selection.by]
    drawn += [*(_curve(rule, 0, cost, corrected) for rule in others), *_references(references)]
    if selection is not None and selection.n:
        payoff = selection.rule.evaluation(corrected).payoff(selection.groups, cost)
        drawn.append(selection_mark(100 * selection.fraction, 100 * payoff.value if payoff else 0))
    margin = style.fixed_margins(right=70 + 6 * max(len(each.name) for each in drawn)) | {"t": 24}
    return Chart(
        "Payoff by fraction selected",
        drawn if selection is None else series.clickable(drawn),
        "Questions selected (%)",
        "Corrected payoff (points)" if board.any_corrected else "Payoff (points)",
        x_axis={"range": [0, 101], "hoverformat": ".1f"},
        layout={"legend": style.LEGEND_BESIDE, "margin": margin},
    )


def _curve(rule: Rule, through: int, cost: float, corrected: bool) -> Series:
    evaluation = rule.evaluation(corrected)
    curve = evaluation.curve_through(through, cost)
    if rule.is_detector:
        name = style.detector_label(rule, inflated=rule.inflated(corrected=corrected))
        stroke = style.detector_stroke(rule)
    else:
        name, stroke = f"{rule.name} ({_CURVE_NAMES[evaluation.basis].lower()})", {"color": GREY}
    return series.line(name, np.append(0, 100 * curve.fraction), np.append(0, 100 * curve.payoff), stroke)


def _band(evaluation: Evaluation, cost: float, x: Floats, colour: str) -> list[Series]:
    """The band around the evaluation's curve, whose points lie at `x`."""
    band, curve = evaluation.band(cost), evaluation.curve(cost)
    if band is None:
        return []
    inside = curve.groups >= band.groups[0]
    payoff, margin = curve.payoff[inside], band.margin_at(curve.groups[inside])
    return [series.band("95% band", x[inside], 100 * (payoff - margin), 100 * (payoff + margin), colour)]


def _references(references: PayoffReferences) -> list[Series]:
    oracle, ceiling = references.oracle, references.ceiling
    x, y = np.append(0, 100 * oracle.fraction), np.append(0, 100 * oracle.payoff)
    drawn = [
        series.reference("Random", [0, 100], [0, 100 * references.always], "dash"),
        series.reference("Hindsight oracle, measured", x, y, "dot"),
    ]
    if ceiling is not None:
        payoff = 100 * ceiling.payoff(references.cost)
        drawn.append(series.reference("Noise ceiling", 100 * ceiling.fraction, payoff, "longdashdot"))
    return drawn
