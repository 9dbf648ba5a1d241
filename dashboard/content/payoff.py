"""Where do I set the threshold, and what does that buy?"""

from dataclasses import dataclass

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import Notice
from rarscope.core.metrics.best_threshold import BestThreshold
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.selection import Selection
from rarscope.core.text import cautions, verdicts
from rarscope.dashboard.charts import payoff as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content.section import (
    Readout,
    Section,
    SelectionSection,
    in_points,
    kept_readout,
)

_MEAN_HELP = "The mean delta of the kept rows, with its 95% interval."
_PAYOFF_HELP = (
    "The kept rows' deltas, less the cost, summed and divided by all labelled questions that have a score: the "
    "accuracy that the labelled set gains."
)


class PayoffSection(SelectionSection):
    title = "Payoff"

    def verdict(self) -> str:
        verdict = verdicts.payoff_verdict(self.selection, corrected=self.analysis.corrected)
        return self.analysis.table.reading.in_own_names(verdict)

    def readouts(self) -> list[Readout]:
        selection = self.selection
        evaluation = selection.rule.evaluation(self.analysis.corrected)
        basis = evaluation.basis
        if basis.as_measured:
            how = ", measured" if basis is Basis.BIASED else ""
            mean = in_points(f"Their mean delta{how}", selection.measured, _MEAN_HELP, "no rows")
            return [kept_readout(selection), mean, in_points(f"Payoff{how}", selection.payoff, _PAYOFF_HELP)]
        how = "predicted" if basis is Basis.PREDICTED else "corrected"
        expected = selection.predicted if basis is Basis.PREDICTED else evaluation.mean(selection.groups)
        fresh_help = "What the kept rows should deliver on fresh samples."
        return [
            kept_readout(selection),
            in_points("Mean, measured", selection.measured, _MEAN_HELP, "no rows"),
            in_points(f"Mean, {how}", expected, fresh_help, "no rows"),
            in_points(f"Payoff, {how}", selection.corrected_payoff, _PAYOFF_HELP),
        ]

    def cautions(self) -> list[Notice]:
        return cautions.selection_cautions(self.selection, corrected=self.analysis.corrected)

    def charts(self) -> list[Chart]:
        return [chart.marking(self.selection) for chart in (self.by_threshold(), self.by_fraction())]

    def by_threshold(self) -> Chart:
        return charts.by_threshold(self.selection.rule, self.analysis.cost, corrected=self.analysis.corrected)

    def by_fraction(self) -> Chart:
        analysis = self.analysis
        references = analysis.evidence.payoff_references(analysis.cost, corrected=analysis.corrected)
        return charts.by_fraction(analysis.leaderboard, references, self.selection.rule)


@dataclass(frozen=True, eq=False)
class BestThresholdSection(Section):
    title = "Best threshold"
    detector: str

    @property
    def best(self) -> BestThreshold:
        return self.analysis.best_threshold(self.detector)

    def verdict(self) -> str:
        rule = self.analysis.detector(self.detector).rule
        verdict = verdicts.best_threshold_verdict(rule, self.analysis.cost, corrected=self.analysis.corrected)
        return self.analysis.table.reading.in_own_names(verdict)

    def readouts(self) -> list[Readout]:
        best = self.best
        return [
            in_points(
                "Best, in sample", best.in_sample, "The top of the curve. It is itself a winner, so it flatters."
            ),
            in_points(
                "Best, cross-validated",
                best.cross_validated,
                "The threshold is chosen on nine tenths of the rows, or clusters, and scored on the rest, in turn.",
                "too few rows",
            ),
            in_points("Always", best.always, "The payoff of using the teacher on every row."),
            Readout("Never", "0.00 pts", "by definition", "The payoff of using the teacher on no row."),
        ]


def best_threshold_section(analysis: Analysis, selection: Selection | None) -> BestThresholdSection | None:
    """The best threshold is worth stating for the selection's detector, or else for the best one, if any."""
    if selection is not None and selection.rule.is_detector:
        return BestThresholdSection(analysis, selection.by)
    best = analysis.leaderboard.best
    return None if best is None else BestThresholdSection(analysis, best.name)
