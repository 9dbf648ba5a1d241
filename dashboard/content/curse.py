"""If I keep the top rows, what will they really deliver?"""

from dataclasses import dataclass, replace

import pandas as pd

from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count, listed
from rarscope.core.results.retest import curse_curve, retest_histogram
from rarscope.core.text import cautions, verdicts
from rarscope.core.text.new_rewrite import new_rewrite_verdict
from rarscope.core.text.thresholds import kept_questions
from rarscope.core.text.wording import MISSING, percent
from rarscope.dashboard.charts import curse as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.leaders import MOST_SHOWN
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.section import (
    Readout,
    SelectionSection,
    TextTable,
    in_points,
    kept_readout,
    known,
)


@dataclass(frozen=True, eq=False)
class CurseSection(SelectionSection):
    title = "Winner's curse"
    with_proxy: bool = True  # Without it, the split-half figure is left out where there are held-out samples.

    def verdict(self) -> str:
        return " ".join(filter(None, (verdicts.curse_verdict(self.selection), new_rewrite_verdict(self.selection))))

    def readouts(self) -> list[Readout]:
        selection = self.selection
        predicted_help = (
            "What they should deliver on fresh samples, estimated without looking at any held-out sample. It takes "
            "each question's samples to be independent: luck that they all share, such as that of one good rewrite, "
            "cannot be told from a real effect."
        )
        found = [
            kept_readout(selection),
            in_points("Measured", selection.measured, "The kept rows' mean delta on the samples that selected them."),
            in_points("Predicted", selection.predicted, predicted_help),
        ]
        if (self.with_proxy or selection.heldout is None) and selection.predicted is not None:
            proxy_help = "As many rows are selected on a random half of the samples, and scored on the other half."
            found.append(in_points("Split-half", selection.split_half, proxy_help))
        if selection.heldout is not None:
            later_help = "Their mean delta on later samples, drawn afresh on both sides with the same rewrite."
            found += [
                in_points(self._on_rows("Held-out", selection.n_remeasured), selection.heldout, later_help),
                in_points(
                    "Curse",
                    selection.curse if selection.heldout_speaks_for_all else None,
                    "Original minus held-out, paired on the rows that have both.",
                ),
            ]
        if selection.new_rewrite is not None:
            new_help = (
                "Held-out too, but the teacher saw a new rewrite. Expect this if you will rephrase these questions "
                "afresh. It is never pooled with the samples that used the first rewrite."
            )
            found.append(
                in_points(self._on_rows("New rewrite", selection.n_new_rewrite), selection.new_rewrite, new_help)
            )
        return known(*found)

    def _on_rows(self, label: str, n: int) -> str:
        return label if n == self.selection.n else f"{label}, {count(n)}"

    def cautions(self) -> list[Notice]:
        return [
            *cautions.selection_cautions(self.selection, corrected=self.analysis.corrected),
            *cautions.heldout_cautions(self.selection),
        ]

    def method(self) -> str:
        selection = self.selection
        steps = {
            f"selected {kept_questions(selection)}": True,
            "predicted their true mean by empirical Bayes": selection.predicted and not selection._rule.is_detector,
            f"re-measured {selection.n_remeasured:,}": selection.n_remeasured,
            f"tried a new rewrite on {selection.n_new_rewrite:,}": selection.n_new_rewrite,
        }
        return f"For the winner's curse, we {listed(list(filter(steps.get, steps)))}."

    def charts(self) -> list[Chart]:
        curve = self.across_thresholds().marking(self.selection) if self.has_curve else None
        return [chart for chart in (curve, self.retest(), self.rules_chart() if self.can_compare else None) if chart]

    def across_thresholds(self) -> Chart:
        rule, remeasured = self.selection._rule, self.analysis.distribution.remeasured
        later = f"Held-out samples exist for {count(remeasured, 'question')}." if rule.heldout is not None else ""
        return replace(charts.across_thresholds(curse_curve(rule), rule), n=len(rule.ranking)).noting(later)

    def retest(self) -> Chart | None:
        joint = retest_histogram(self.analysis._labelled)
        return None if joint is None else charts.retest_map(joint)

    @property
    def can_compare(self) -> bool:
        """Without a prediction or held-out samples, the rules could only be compared on their luck."""
        labelled = self.analysis._labelled
        return bool(self.selection.n) and (not labelled.why_no_model or labelled.heldout_delta is not None)

    def rules_chart(self) -> Chart:
        return charts.rules_at_budget(self.analysis.compare_rules(self.selection.n)[:MOST_SHOWN]).noting(self._budget)

    @property
    def _budget(self) -> str:
        some = len(self.analysis.compare_rules(self.selection.n)) > MOST_SHOWN
        only = f" Only the {MOST_SHOWN} rules with the best prediction are shown." if some else ""
        return f"Every rule takes its top {count(self.selection.n)}; a tie at the edge is shared evenly.{only}"

    def tables(self) -> list[TextTable]:
        return [self.rules_table()] if self.can_compare else []

    def rules_table(self) -> TextTable:
        found = [
            {
                "Rule": entry.name + (" (lower is better)" if entry.lower and entry.is_detector else ""),
                "Measured, points": cells.points(entry.measured),
                "Predicted, points": cells.points(entry.predicted),
                "Held-out, points": cells.points(entry.heldout)
                if entry.heldout or not entry.coverage
                else f"only {percent(entry.coverage)} re-measured",
            }
            for entry in self.analysis.compare_rules(self.selection.n)[:MOST_SHOWN]
        ]
        frame = pd.DataFrame(found)
        filled = frame.loc[:, (frame.map(str) != MISSING).any()]
        return TextTable("Every rule at one budget", filled, self._budget, "rules-at-one-budget")
