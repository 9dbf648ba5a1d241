"""If I keep the top rows, what will they really deliver?"""

from dataclasses import dataclass

import pandas as pd

from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.results.retest import retest_histogram
from rarscope.core.text import cautions, verdicts
from rarscope.core.text.new_rewrite import new_rewrite_verdict
from rarscope.core.text.wording import MISSING, percent
from rarscope.dashboard.charts import curse as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.detectors import MOST_SHOWN
from rarscope.dashboard.content.section import (
    Readout,
    SelectionSection,
    TextTable,
    in_points,
    kept_readout,
)


@dataclass(frozen=True, eq=False)
class CurseSection(SelectionSection):
    title = "Winner's curse"
    with_proxy: bool = True  # Without it, the split-half figure is left out where there are held-out samples.

    def verdict(self) -> str:
        return " ".join(filter(None, (verdicts.curse_verdict(self.selection), new_rewrite_verdict(self.selection))))

    def readouts(self) -> list[Readout]:
        selection = self.selection
        why = "not available" if selection.n else "no rows"
        predicted_help = (
            "What they should deliver on fresh samples, estimated without looking at any held-out sample. It takes "
            "each question's samples to be independent: luck that they all share, such as that of one good rewrite, "
            "cannot be told from a real effect."
        )
        found = [
            kept_readout(selection),
            in_points(
                "Measured", selection.measured, "The kept rows' mean delta on the samples that selected them.", why
            ),
            in_points("Predicted", selection.predicted, predicted_help, why),
        ]
        if self.with_proxy or selection.heldout is None:
            proxy_help = (
                "A proxy: select as many rows on a random half of the samples, and score them on the other half."
            )
            found.append(in_points("Split-half", selection.split_half, proxy_help, why))
        if selection.heldout is not None:
            some = "" if selection.n_remeasured == selection.n else f", {count(selection.n_remeasured)}"
            later_help = "Their mean delta on later samples, drawn afresh on both sides with the same rewrite."
            found += [
                in_points(f"Held-out{some}", selection.heldout, later_help),
                in_points(
                    "Curse",
                    selection.curse if selection.heldout_speaks_for_all else None,
                    "Original minus held-out, paired on the rows that have both.",
                    "no fair sample",
                ),
            ]
        if selection.new_rewrite is not None:
            some = "" if selection.n_new_rewrite == selection.n else f", {count(selection.n_new_rewrite)}"
            new_help = (
                "Held-out too, but the teacher saw a new rewrite. Expect this if you will rephrase these questions "
                "afresh. It is never pooled with the samples that used the first rewrite."
            )
            found.append(in_points(f"New rewrite{some}", selection.new_rewrite, new_help))
        return found

    def cautions(self) -> list[Notice]:
        return [
            *cautions.selection_cautions(self.selection, corrected=self.analysis.corrected),
            *cautions.heldout_cautions(self.selection),
        ]

    def charts(self) -> list[Chart]:
        rules = self.rules_chart() if self.selection.n else None
        return [chart for chart in (self.across_thresholds().marking(self.selection), self.retest(), rules) if chart]

    def across_thresholds(self) -> Chart:
        return charts.across_thresholds(self.analysis.curse_curve(self.selection.by), self.selection.rule)

    def retest(self) -> Chart | None:
        joint = retest_histogram(self.analysis.labelled)
        return None if joint is None else charts.retest_map(joint)

    def rules_chart(self) -> Chart:
        return charts.rules_at_budget(self.analysis.compare_rules(self.selection.n)[:MOST_SHOWN])

    def tables(self) -> list[TextTable]:
        return [self.rules_table()] if self.selection.n else []

    def rules_table(self) -> TextTable:
        found = [
            {
                "Rule": entry.name,
                "Measured, points": cells.points(entry.measured),
                "Predicted, points": cells.points(entry.predicted),
                "Held-out, points": cells.points(entry.heldout)
                if entry.heldout or not entry.coverage
                else f"only {percent(entry.coverage)} re-measured",
            }
            for entry in self.analysis.compare_rules(self.selection.n)[:MOST_SHOWN]
        ]
        frame = pd.DataFrame(found)
        known = frame.loc[:, (frame.map(str) != MISSING).any()]
        return TextTable(f"Each rule's top {count(self.selection.n)}", known, file_stem="rules-at-one-budget")
