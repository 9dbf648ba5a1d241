"""Accuracy against the share of calls, or against spend, for every detector."""

from functools import partial

from rarscope.core.data.arrays import Floats
from rarscope.core.results.accuracy import AccuracyReferences, accuracy_curve, accuracy_of, spend_of
from rarscope.core.results.bands import accuracy_band
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.dashboard.charts import bands, leaders, series
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.payoff import HEIGHT_BESIDE, ORACLE_NOTE, leading_curves
from rarscope.dashboard.charts.series import Series
from rarscope.dashboard.charts.threshold import selection_mark


def by_spend(board: Leaderboard, references: AccuracyReferences, chosen: Rule) -> Chart:
    column, corrected, labelled = references.cost_column, board.corrected, chosen.labelled
    unit = 100 if column is None else 1

    def points_of(rule: Rule) -> tuple[Floats, Floats]:
        curve = accuracy_curve(rule, column, corrected=corrected)
        return unit * curve.spend, 100 * curve.accuracy

    standings, drawn = leaders.in_order(board.standings, chosen.name), leading_curves(board, chosen, points_of)
    random, oracle = references.random, references.oracle
    drawn += [
        series.reference("Random", unit * random.spend, 100 * random.accuracy, "dash", digits=1),
        series.reference("Hindsight oracle", unit * oracle.spend, 100 * oracle.accuracy, "dot", digits=1),
    ]

    def marks(selection: Selection) -> list[Series]:
        spend = selection.n / len(labelled) if selection.spend is None else selection.spend
        return [selection_mark(unit * spend, 100 * each) for each in selection.overall_accuracies(corrected=corrected)]

    accuracy, most = accuracy_of(labelled), unit * random.spend[-1]
    gated = accuracy is not None and accuracy.n > len(labelled)
    return Chart(
        "Accuracy by calls" if column is None else "Accuracy by spend",
        drawn,
        f"Calls to the teacher (%{' of labelled' if gated else ''})"
        if column is None
        else f"{column} per labelled question",
        f"Accuracy{' on all questions' if gated else ''} (%)",
        height=HEIGHT_BESIDE,
        x_axis={"range": [-0.02 * most, 1.02 * most], "hoverformat": ".3~g", "zeroline": False},
        y_axis={"zeroline": False},
        layout=leaders.layout(standings),
        marks=marks,
        bands=lambda: bands.of_leaders(
            standings, chosen, partial(accuracy_band, corrected=corrected), lambda rule: unit * spend_of(rule, column)
        ),
        note="Random runs from never using the teacher to always. Shading, where drawn, shows the uncertainty of the "
        "gain over the student alone, and leaves out that of the student's own accuracy.",
        n=accuracy.n if accuracy else None,
    ).noting(leaders.note(drawn), ORACLE_NOTE, ("Skipped questions keep the student's accuracy." if gated else ""))
