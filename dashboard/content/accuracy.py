"""What accuracy does the threshold buy, and at what price?"""

from rarscope.core.analysis import Analysis
from rarscope.core.results.accuracy import accuracy_references, always_accuracy, never_accuracy
from rarscope.core.results.selection import Selection
from rarscope.core.text.accuracy import accuracy_text, accuracy_verdict, spend_text
from rarscope.core.text.wording import percent
from rarscope.dashboard.charts import accuracy as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content.payoff import curves_note
from rarscope.dashboard.content.section import Readout, SelectionSection


class AccuracySection(SelectionSection):
    title = "Accuracy"

    @property
    def _always(self) -> float:
        return always_accuracy(self.selection._rule, corrected=self.analysis.corrected)

    def verdict(self) -> str:
        return accuracy_verdict(self.selection, corrected=self.analysis.corrected, target=self.target)

    def readouts(self) -> list[Readout]:
        selection, accuracy = self.selection, self.analysis.accuracy
        assert accuracy is not None
        reached, n_labelled = (
            selection.overall_accuracies(corrected=self.analysis.corrected),
            len(self.analysis._labelled),
        )
        never = never_accuracy(self.analysis._labelled, selection._rule.evaluation(self.analysis.corrected).basis)
        over = f"on {accuracy.n:,} questions"
        found = [
            Readout("Never", accuracy_text(never), over, "The accuracy of the student alone."),
            Readout(
                "Your selection",
                accuracy_text(*reached),
                f"{percent(selection.n / n_labelled)} of the calls",
                "The accuracy when only the kept rows get the teacher. Skipped questions keep the student's.",
            ),
            Readout(
                "Always",
                accuracy_text(self._always),
                "all calls",
                "The accuracy when every labelled row gets the teacher.",
            ),
        ]
        if selection.spend is not None:
            spend_help = "The kept rows' costs, summed and divided by the number of labelled questions."
            found.append(Readout("Spend", spend_text(selection.spend), "per labelled question", spend_help))
        return found

    def charts(self) -> list[Chart]:
        return [self.by_spend().marking(self.selection)]

    def by_spend(self) -> Chart:
        analysis = self.analysis
        references = accuracy_references(self.selection._rule, analysis.cost_column, corrected=analysis.corrected)
        chart = charts.by_spend(analysis.leaderboard, references, self.selection._rule)
        return chart.noting(curves_note(analysis, self.selection._rule))


def accuracy_section(analysis: Analysis, selection: Selection | None) -> AccuracySection | None:
    """There is none without a selection, or for a file that has only deltas."""
    return None if selection is None or analysis.accuracy is None else AccuracySection(analysis, selection)
