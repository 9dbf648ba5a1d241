"""Which of several conditions is best, and is it worth choosing one for each question?"""

from dataclasses import dataclass, replace

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.conditions import ConditionResults, Correlation
from rarscope.core.text import conditions as words
from rarscope.core.text.wording import MISSING
from rarscope.dashboard.charts import conditions as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import basis, cells
from rarscope.dashboard.content.section import Readout, Section, TextTable, in_points, known
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.pipeline import conditions_for


@dataclass(frozen=True, eq=False)
class ConditionsSection(Section):
    """The deltas that are correlated are taken against `baseline`, for the interventions in `among` if it is given."""

    title = "Conditions"
    results: ConditionResults
    baseline: str
    among: tuple[str, ...] | None = None

    def verdict(self) -> str:
        return words.ranking_verdict(self.results)

    def remarks(self) -> list[str]:
        return [self.choice_verdict(), self.correlation_verdict()]

    def choice_verdict(self) -> str:
        return words.choice_verdict(self.results)

    def correlation_verdict(self) -> str:
        return words.correlation_verdict(self.results, self._correlations())

    def cautions(self) -> list[Notice]:
        return words.all_cautions(self.results)

    def rests_on(self, n: int | None) -> str:
        found = self.results.accuracies.values()
        k = basis.samples([k for each in found for k in each.k or ()], "", "question")
        rows = basis.span([n] if n else [each.n for each in found])
        return f"n = {rows} questions a condition; {k}.{basis.scope(self.results._checked.table.questions)}"

    def method(self) -> str:
        choice = self.results.best_per_question
        left_out = (
            " Choosing one for each question was scored on a left-out sample." if choice and choice.predicted else ""
        )
        return f"We compared {len(self.results.names)} conditions by Holm-adjusted paired tests.{left_out}"

    def readouts(self) -> list[Readout]:
        choice = self.results.best_per_question
        if choice is None:
            return []
        single = _in_percent("Best single", choice.best_single, f"The accuracy of {choice.best_name} alone.")
        return known(
            replace(single, note=f"on {count(choice.n, 'question')}"),
            _in_percent(
                "In hindsight", choice.hindsight, "Each question's best measured condition. Part of this is luck."
            ),
            _in_percent(
                "Predicted",
                choice.predicted,
                "Choose on all samples but one, and score on that one. It needs graded samples of every condition, so "
                "it is an upper guide for a router. Luck that all of a question's samples share stays in it.",
            ),
            in_points(
                "Predicted gain",
                choice.predicted_gain,
                "The prediction minus the best single condition, which is chosen by cross-validation.",
            ),
            _in_percent("Held-out", choice.heldout, "The hindsight choice, scored on later samples."),
        )

    def charts(self) -> list[Chart]:
        found = (self.accuracy_chart(), self.difference_chart(), self.choice_chart(), self.correlation_chart())
        return [chart for chart in found if chart is not None]

    def accuracy_chart(self) -> Chart:
        return charts.accuracies(self.results)

    def difference_chart(self, marked: tuple[str, str] | None = None) -> Chart:
        return charts.differences(self.results, marked)

    def choice_chart(self) -> Chart | None:
        """The hindsight figure is never drawn alone, since it rises with luck too."""
        choice = self.results.best_per_question
        return charts.best_per_question(choice) if choice and (choice.predicted or choice.heldout) else None

    def correlation_chart(self) -> Chart | None:
        """Nor are measured correlations, which the student's luck raises."""
        pairs = self._correlations()
        return charts.correlations(pairs) if any(pair.corrected for pair in pairs) else None

    def tables(self) -> list[TextTable]:
        found = (self.key_table(), self._difference_table(), self.choice_table(), self.correlation_table())
        return [table for table in found if len(table.cells)]

    def key_table(self) -> TextTable:
        results = self.results
        behind = {pair.b: pair for pair in results.pairs if pair.a == results.best}
        rows = [
            {
                "Condition": name,
                "Accuracy": cells.ratio(each.accuracy, ".1%"),
                "Questions": cells.whole(each.n),
                "k": basis.span(each.k) if each.k else MISSING,
                "Behind the first, points": cells.points(behind[name].difference) if name in behind else MISSING,
                "Holm p": cells.p_value(behind[name].p_adjusted) if name in behind else MISSING,
            }
            for name, each in results.accuracies.items()
        ]
        return TextTable(
            "Accuracy by condition", pd.DataFrame(rows), "Differences are paired, on common questions.", "conditions"
        )

    def _difference_table(self) -> TextTable:
        rows = [
            {
                "Condition": pair.a,
                "Minus": pair.b,
                "Difference, points": cells.points(pair.difference),
                "Holm p": cells.p_value(pair.p_adjusted),
                "Common questions": cells.whole(pair.n),
                "Real gap?": "yes" if pair.differs else "not tested" if pair.p_adjusted is None else "cannot tell",
            }
            for pair in self.results.pairs
        ]
        caption = "The p-values are adjusted over all pairs; the intervals are not."
        return TextTable("Paired differences between conditions", pd.DataFrame(rows), caption, "condition-pairs")

    def choice_table(self) -> TextTable:
        choice = self.results.best_per_question
        if choice is None:
            return TextTable("Best per question", pd.DataFrame())
        figures = (
            (f"Best single: {choice.best_name}", choice.best_single, choice.n),
            ("Per question, in hindsight", choice.hindsight, choice.n),
            ("Per question, predicted", choice.predicted, choice.n),
            ("Per question, held-out", choice.heldout, choice.n_heldout),
        )
        rows = [
            {"Choice": name, "Accuracy": cells.ratio(found, ".1%"), "Questions": cells.whole(n)}
            for name, found, n in figures
            if found is not None
        ]
        caption = "The hindsight figure includes luck; the prediction leaves one sample of each condition out."
        return TextTable("Best per question", pd.DataFrame(rows), caption, "best-per-question", n=choice.n)

    def correlation_table(self) -> TextTable:
        rows = [
            {
                "Intervention": pair.first[1],
                "With": pair.second[1],
                "As measured": cells.ratio(pair.measured),
                "Noise removed": cells.ratio(pair.corrected),
                "Questions": cells.whole(pair.n),
            }
            for pair in self._correlations()
        ]
        return TextTable(
            "Correlation of deltas", pd.DataFrame(rows), f"Deltas are against {self.baseline}.", "correlations"
        )

    def _correlations(self) -> list[Correlation]:
        return self.results.correlations(self.baseline, self.among)


def conditions_section(analysis: Analysis, choices: Choices) -> ConditionsSection | None:
    """None with two conditions. The baseline is the student."""
    results = conditions_for(analysis.table, choices)
    return ConditionsSection(analysis, results, analysis.table.reading.names[0]) if results else None


def _in_percent(label: str, estimate: Estimate | None, help: str) -> Readout:
    if estimate is None:
        return Readout(label, MISSING, "", help)
    note = "no interval" if estimate.low is None else f"95%: {estimate.low:.1%} to {estimate.high:.1%}"
    return Readout(label, f"{estimate:.1%}", note, help)
