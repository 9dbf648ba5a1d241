"""Payoff against one rule's threshold, and against the fraction selected for every detector."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.results.bands import payoff_band
from rarscope.core.results.cuts import edge_of
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.core.results.store import PayoffReferences
from rarscope.dashboard.charts import bands, leaders, series, style
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.style import GREY
from rarscope.dashboard.charts.threshold import selection_mark, threshold_chart

_HEIGHT = 320
HEIGHT_BESIDE = _HEIGHT + 63  # This is for a chart that stands beside that one and its slider.
ORACLE_NOTE = "The hindsight oracle ranks by the measured deltas, luck included."
CEILING_NOTE = "The noise ceiling is for a detector that knows the true deltas."
_CURVE_NAMES = {
    Basis.UNBIASED: "Payoff",
    Basis.BIASED: "As measured, inflated",
    Basis.CORRECTED: "Corrected",
    Basis.IF_SHARED: "Corrected",
    Basis.PREDICTED: "Predicted",
    Basis.HELDOUT: "Held-out",
}


def by_threshold(rule: Rule, cost: float, *, corrected: bool) -> Chart:
    evaluation, colour = rule.evaluation(corrected), style.rule_colour(rule)
    first = evaluation.readings[0].basis
    curve, stroke = evaluation.curve(cost), {"color": colour, "width": 2.6}
    name, second, second_name = _CURVE_NAMES[first], rule.measured, "As measured"
    if evaluation.qini.readings:
        name, second = "If not from the graded answers", evaluation.readings[1]
        second_name = "If from the graded answers"

    def band() -> list[Series]:
        scores = rule.ranking.scores(np.arange(rule.ranking.n_groups))
        return bands.around(rule, payoff_band(rule, cost, corrected=corrected), scores)

    on_page, in_print = (list, band) if evaluation.basis is Basis.PREDICTED else (band, list)
    drawn = [series.line(name, curve.threshold, 100 * curve.payoff, stroke), *on_page()]
    if evaluation.qini.readings or not first.as_measured:
        other, dotted = second.curve(cost), {"color": colour, "width": 1.4, "dash": "dot"}
        drawn.append(series.line(second_name, other.threshold, 100 * other.payoff, dotted))
    drawn.append(series.reference("Random", curve.threshold, 100 * curve.random, "dash"))
    if curve.best_groups:
        best = curve.threshold[np.searchsorted(curve.groups, curve.best_groups)]
        diamond = {"symbol": "diamond-open", "color": GREY, "size": 12, "line": {"width": 2}}
        drawn.append(series.mark("Highest", best, 100 * curve.best_payoff, diamond))

    def marks(selection: Selection) -> list[Series]:
        return [selection_mark(edge_of(selection), _payoff(selection, corrected))]

    return threshold_chart("Payoff by threshold", rule, drawn, "Payoff (points)", marks, in_print, height=_HEIGHT)


def by_fraction(board: Leaderboard, references: PayoffReferences, chosen: Rule) -> Chart:
    cost, corrected = references.cost, board.corrected

    def points_of(rule: Rule) -> tuple[Floats, Floats]:
        curve = rule.evaluation(corrected).curve(cost)
        return np.append(0, 100 * curve.fraction), np.append(0, 100 * curve.payoff)

    standings = leaders.in_order(board.standings, chosen.name)
    lines = leading_curves(board, chosen, points_of)
    return Chart(
        "Payoff by fraction selected",
        [*lines, *_references(references)],
        "Questions selected (%)",
        "Corrected payoff (points)" if board.any_corrected else "Payoff (points)",
        height=HEIGHT_BESIDE,
        x_axis={"range": [-1, 101], "hoverformat": ".1f", "zeroline": False},
        layout=leaders.layout(standings),
        marks=lambda selection: [selection_mark(100 * selection.fraction, _payoff(selection, corrected))],
        bands=lambda: bands.of_leaders(
            standings,
            chosen,
            partial(payoff_band, cost=cost, corrected=corrected),
            lambda rule: 100 * rule.ranking.kept / len(rule.ranking),
        ),
    ).noting(leaders.note(lines), ORACLE_NOTE, CEILING_NOTE if references.ceiling else "")


def leading_curves(
    board: Leaderboard, chosen: Rule, points_of: Callable[[Rule], tuple[Floats, Floats]]
) -> list[Series]:
    """The detectors' curves, and in bold the chosen rule's, which need not be one of them."""

    def line(rule: Rule) -> Series:
        return series.line(_name(rule, board.corrected), *points_of(rule), leaders.stroke(rule, chosen.name))

    standings, rules = leaders.in_order(board.standings, chosen.name), {chosen.name: chosen}
    lines = leaders.drawn(standings, chosen.name, lambda entry: line(rules.get(entry.name, entry.detector._rule)))
    return lines if any(entry.name == chosen.name for entry in standings) else [*lines, line(chosen).labelled()]


def _payoff(selection: Selection, corrected: bool) -> float:
    payoff = selection._rule.evaluation(corrected).payoff(selection._groups, selection.cost)
    return 100 * payoff.values[0] if payoff else 0.0


def _name(rule: Rule, corrected: bool) -> str:
    if rule.is_detector:
        return leaders.line_name(rule, corrected=corrected)
    return f"{rule.name} ({'measured' if rule.evaluation(corrected).basis.as_measured else 'predicted'})"


def _references(references: PayoffReferences) -> list[Series]:
    oracle, ceiling = references.oracle, references.ceiling
    x, y = np.append(0, 100 * oracle.fraction), np.append(0, 100 * oracle.payoff)
    drawn = [
        series.reference("Random", [0, 100], [0, 100 * references.always], "dash"),
        series.reference("Hindsight oracle", x, y, "dot"),
    ]
    if ceiling is not None:
        payoff = 100 * ceiling.payoff(references.cost)
        drawn.append(series.reference("Noise ceiling", 100 * ceiling.fraction, payoff, "longdashdot"))
    return drawn
