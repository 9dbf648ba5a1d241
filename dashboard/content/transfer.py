"""Does a detector, and its threshold, hold on other data?"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.results.available import OUTCOME_RULES
from rarscope.core.results.transfer import AcrossSlices, Crossing
from rarscope.core.text.accuracy import spend_text
from rarscope.core.text.transfer import goal_in_words
from rarscope.core.text.wording import MISSING, percent
from rarscope.core.transfer import Transfer
from rarscope.dashboard.charts import transfer as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.section import Section, TextTable
from rarscope.dashboard.state.choices import Choices

_WITHIN, _POOLED = "Within slices", "Pooled"
_MOST_CROSSINGS = 36
_MOST_SLICES_ACROSS = 6


@dataclass(frozen=True, eq=False)
class TransferSection(Section):
    title = "Transfer"
    found: Transfer

    def verdict(self) -> str:
        return f"{self.found.verdict} {self.found.detectors_verdict}"

    def charts(self) -> list[Chart]:
        drawn = [each for each in self._crossings() if each.recovered]
        return [charts.heat_map(self.found, drawn)] if drawn else []

    def tables(self) -> list[TextTable]:
        return [*self.further_tables(), *filter(None, [self.key_table()])]

    def key_table(self) -> TextTable | None:
        """The heat map's figures. Of very many, those that recover least."""
        rows, rule = self._crossings(), f"A threshold on {self.found.by} {goal_in_words(self.found.goal)}."
        if not rows:
            return None
        if len(rows) > _MOST_CROSSINGS:
            rule += f" These are the {_MOST_CROSSINGS} of {len(rows):,} that recover least."
            rows = sorted(rows, key=lambda each: min(each.recovered.values) if each.recovered else math.inf)
        frame = pd.DataFrame(map(_row, rows[:_MOST_CROSSINGS]))
        needless = {"Chosen on": self.found.goal.way == "threshold", "Spend": not self.analysis.cost_column}
        frame = frame.drop(columns=[name for name in needless if needless[name]])
        return TextTable("Thresholds", frame, rule, "thresholds-by-slice")

    def further_tables(self) -> list[TextTable]:
        return [self.gains(), self.aucs()]

    def gains(self) -> TextTable:
        def row(each: AcrossSlices) -> dict[str, cells.Number]:
            figures = {self._heading(label): each.qini(label) for label in each.slices} | {
                _WITHIN: each.within,
                _POOLED: each.pooled.qini,
            }
            return dict(zip(figures, map(cells.points, figures.values()), strict=True))

        caption = (
            "Gain over random (QINI) in points. Within slices is their mean by size; the pooled "
            "gain also credits telling the slices apart."
        )
        return self._by_slice("Gain by slice", row, caption, "gain-by-slice")

    def aucs(self) -> TextTable:
        top = self.found.oracle_fraction

        def row(each: AcrossSlices) -> dict[str, cells.Number]:
            return {
                self._heading(label): cells.ratio(result.auc(top).auc, ".2f") for label, result in each.slices.items()
            }

        shares = [result.auc(top).fraction for result in self.found.table.detectors[self.found.by].slices.values()]
        share = " to ".join(dict.fromkeys(map(percent, (min(shares), max(shares)))))
        caption = f"AUC for finding each slice's top {share} of questions by measured delta."
        return self._by_slice("AUC by slice", row, caption, "auc-by-slice")

    def method(self) -> str:
        table = self.found.table
        learned = (
            " The learned detector was trained without the slice that judges it." if LEARNED in table.detectors else ""
        )
        return (
            f"We judged each detector, in one direction throughout, in the {len(table.slices.rows)} slices of "
            f"{table.slices.column} with 30 or more questions, and tested for differences between slices by Welch's "
            f"analysis of variance with Holm's correction. A threshold on {self.found.by} "
            f"{goal_in_words(self.found.goal)} was judged in every slice, by ten-fold cross-validation in a slice that "
            f"chose it, with Fieller intervals for the share of the gain recovered.{learned}"
        )

    def _crossings(self) -> list[Crossing]:
        chosen = self.found.goal.way != "threshold"
        return [each for each in self.found.crossings if chosen or each.chosen_on == each.judged_on]

    def _heading(self, label: str) -> str:
        return f"{label} (n = {self.found.table.slices.rows[label].sum():,})"

    def _by_slice(
        self, title: str, row: Callable[[AcrossSlices], dict[str, cells.Number]], caption: str, stem: str
    ) -> TextTable:
        """A row for each detector, or for each slice where there are too many to go across the page."""
        slices, detectors = self.found.table.slices, self.found.table.detectors.values()
        frame = pd.DataFrame(map(row, detectors), [f"{each.name} ↓" if each.lower else each.name for each in detectors])
        frame, heading = frame.fillna(MISSING), "Detector"
        if len(slices.rows) > _MOST_SLICES_ACROSS:
            frame, heading = frame.T, slices.column
        return TextTable(
            title, frame.reset_index(names=heading, allow_duplicates=True), f"{caption} ↓: lower is better.", stem
        )


def _row(each: Crossing) -> dict[str, object]:
    return {
        "Chosen on": each.chosen_on,
        "Judged on": each.judged_on,
        "Threshold": cells.Number(f"{each.threshold:.5g}".replace("-", "−"), each.threshold),
        "Calls": cells.Number(percent(each.fraction), 100 * each.fraction),
        "Gain recovered": cells.ratio(each.recovered, ".0%"),
        "Payoff, points": cells.points(each.payoff),
        "Spend": cells.Number(spend_text(each.spend), each.spend),
    }


def transfer_of(analysis: Analysis, choices: Choices, across: str) -> Transfer:
    """The selection's detector and amount are carried. A selection by the outcome has nothing to carry."""
    if choices.by not in analysis.table.detectors.keys() - OUTCOME_RULES:
        return analysis.transfer(across)
    return carrying(analysis, choices, across)


def carrying(analysis: Analysis, choices: Choices, across: str) -> Transfer:
    """The chosen amount, on the chosen detector or else on the best."""
    amount = choices.amount
    if "rows" in amount:
        amount = {"fraction": min(amount["rows"] / len(analysis._labelled), 1)}
    return analysis.transfer(across, choices.by, **amount)


def transfer_chosen(analysis: Analysis, choices: Choices) -> Transfer | None:
    return transfer_of(analysis, choices, choices.across) if choices.across else None


def transfer_section(analysis: Analysis, found: Transfer | None) -> TransferSection | None:
    return TransferSection(analysis, found) if found else None
