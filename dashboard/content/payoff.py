"""Where do I set the threshold, and what does that buy?"""

from contextlib import suppress
from dataclasses import dataclass, replace

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.metrics.best_threshold import BestThreshold
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.core.text import cautions, verdicts
from rarscope.core.text.thresholds import kept_questions
from rarscope.core.text.wording import percent
from rarscope.dashboard.charts import leaders
from rarscope.dashboard.charts import payoff as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import basis
from rarscope.dashboard.content.section import Readout, Section, SelectionSection, in_points, kept_readout, known
from rarscope.dashboard.state.choices import Choices

USUAL_SHARE_OF_GAIN = 0.8
_HOW = {Basis.UNBIASED: "", Basis.BIASED: ", measured", Basis.PREDICTED: ", predicted", Basis.HELDOUT: ", held-out"}
_MEAN_HELP = "The mean delta of the kept rows, on the samples that were first drawn."
_PAYOFF_HELP = (
    "The accuracy gained per labelled question when only the kept rows get the teacher. It is their deltas, less the "
    "cost, summed and divided by all labelled questions that have a score."
)


class PayoffSection(SelectionSection):
    title = "Payoff"

    def verdict(self) -> str:
        return verdicts.payoff_verdict(self.selection, corrected=self.analysis.corrected, target=self.target)

    def readouts(self) -> list[Readout]:
        selection = self.selection
        evaluation = selection._rule.evaluation(self.analysis.corrected)
        first = evaluation.readings[0].basis  # A second reading alone widens the intervals, and corrects nothing.
        how, found = _HOW.get(first, ", corrected"), [kept_readout(selection)]
        if verdicts.saves_calls(selection, corrected=self.analysis.corrected):
            saved = percent(1 - selection.n / len(selection._rule.labelled))
            found.insert(0, Readout("Calls saved", saved, "against always calling", "The rows that skip the teacher."))
        if first.as_measured:
            mean = in_points(f"Their mean delta{how}", evaluation.mean(selection._groups), _MEAN_HELP)
            payoff = evaluation.payoff(selection._groups, selection.cost)
            return known(*found, mean, in_points(f"Payoff{how}", payoff, _PAYOFF_HELP))
        expected = selection.predicted if evaluation.basis is Basis.PREDICTED else evaluation.mean(selection._groups)
        return known(
            *found,
            in_points("Mean, measured", selection.measured, _MEAN_HELP),
            in_points(f"Mean{how}", expected, "What the kept rows should deliver on fresh samples."),
            in_points(f"Payoff{how}", selection.corrected_payoff, _PAYOFF_HELP),
        )

    def cautions(self) -> list[Notice]:
        return cautions.selection_cautions(self.selection, corrected=self.analysis.corrected)

    def method(self) -> str:
        aim = f", set to keep at least {percent(self.target)} of the gain" if self.target else ""
        net = f" Payoff is net of {self._cost}." if self.analysis.cost else ""
        return f"For payoff, we selected {kept_questions(self.selection)}{aim}.{net}"

    @property
    def _cost(self) -> str:
        return f"a cost of {100 * self.analysis.cost:g} points a call" if self.analysis.cost else "no cost"

    def charts(self) -> list[Chart]:
        found = [self.by_threshold(), self.by_fraction()] if self.has_curve else [self.by_fraction()]
        meaning = f"Payoff is the accuracy gained per question, at {self._cost}."
        return [chart.noting(meaning).marking(self.selection) for chart in found]

    def by_threshold(self) -> Chart:
        rule, corrected = self.selection._rule, self.analysis.corrected
        chart = charts.by_threshold(rule, self.analysis.cost, corrected=corrected)
        return replace(chart, n=len(rule.ranking)).noting(basis.corrections([rule], corrected=corrected))

    def by_fraction(self) -> Chart:
        analysis, rule = self.analysis, self.selection._rule
        references = analysis._store.payoff_references(rule, analysis.cost, corrected=analysis.corrected)
        return charts.by_fraction(analysis.leaderboard, references, rule).noting(curves_note(analysis, rule))


def curves_note(analysis: Analysis, chosen: Rule) -> str:
    """How the curves of a chart of many detectors were estimated."""
    rules = {entry.name: entry.detector._rule for entry in leaders.in_order(analysis.leaderboard.standings)}
    return basis.corrections(list((rules | {chosen.name: chosen}).values()), corrected=analysis.corrected)


def opening(analysis: Analysis, choices: Choices, selection: Selection) -> tuple[Choices, Selection]:
    """The choices and the selection that Payoff shows. Until rows are selected, that is by the best detector.

    With a cost it is at its best threshold. At no cost that would be nearly every row, so it is the fewest calls that
    keep most of the gain.
    """
    if choices.by or choices.amount or not (best := analysis.leaderboard.contenders(for_routing=True)):
        return choices, selection
    name = best[0].name
    if not analysis.cost:
        with suppress(RarscopeError):  # There may be no overall gain to keep a share of.
            target = {"recover": USUAL_SHARE_OF_GAIN}
            return choices.selecting(name, **target), analysis.select(name, recover=USUAL_SHARE_OF_GAIN)
    first = analysis.first_selection(name)
    threshold = first._rule.evaluation(analysis.corrected).best_threshold(analysis.cost).threshold
    return choices.selecting(name), first if threshold is None else first.at(threshold)


@dataclass(frozen=True, eq=False)
class BestThresholdSection(Section):
    title = "Best threshold"
    rule: Rule

    @property
    def best(self) -> BestThreshold:
        return self.rule.evaluation(self.analysis.corrected).best_threshold(self.analysis.cost)

    def verdict(self) -> str:
        return verdicts.best_threshold_verdict(self.rule, self.analysis.cost, corrected=self.analysis.corrected)

    def readouts(self) -> list[Readout]:
        best = self.best
        folds = "The threshold is chosen on nine tenths of the rows, or clusters, and scored on the rest, in turn."
        return known(
            in_points("Best, in sample", best.in_sample, f"The top of the curve of {self.rule.name}, which flatters."),
            in_points("Best, cross-validated", best.cross_validated, folds),
            in_points("Always", best.always, "The payoff of using the teacher on every row."),
        )


def best_threshold_section(analysis: Analysis, selection: Selection | None) -> BestThresholdSection | None:
    """It is worth stating for the selection's detector, or else for the best one that can route a new question."""
    if selection is not None and selection._rule.is_detector:
        return BestThresholdSection(analysis, selection._rule)
    best = analysis.leaderboard.best_for_routing
    return None if best is None else BestThresholdSection(analysis, analysis._rule(best.name, as_ranked=True))
