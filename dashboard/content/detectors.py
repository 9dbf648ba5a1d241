"""Which detector is best, and is the gap real?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.cuts import top_share
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.leaderboard import Standing
from rarscope.core.text import cautions
from rarscope.core.text.detectors import detectors_verdict
from rarscope.core.text.wording import MISSING, percent, with_interval
from rarscope.dashboard.charts import detectors as charts
from rarscope.dashboard.charts import leaders
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import basis, cells
from rarscope.dashboard.content.section import Section, TextTable

QINI = "QINI, the gain over random, is the mean height of the payoff curve above random selection."
AUC = "AUC is the chance that a detector scores one of the top rows by delta above another row."
_AUTOC = "AUTOC weighs the top of the ranking more. Oracle share is QINI over that of ranking by the measured deltas."
_ROUTING = (
    "APGR is the share of the teacher's gain that is recovered, on average over all budgets; random is 0.5. CPT is the "
    "share of the calls that recovers the given share of that gain."
)


@dataclass(frozen=True, eq=False)
class DetectorsSection(Section):
    """The verdict and the tests cover every detector. Charts show the leaders among those that match `search`.

    Attributes:
        chosen: The detector that rows are selected by, which is always shown and named.
        prefer_measured_auc: Whether to give the AUC as measured even where it can be corrected.
    """

    title = "Detectors"
    chosen: str | None = None
    search: str = ""
    prefer_measured_auc: bool = False

    @property
    def shown(self) -> list[Standing]:
        wanted, standings = self.search.strip().casefold(), self.analysis.leaderboard.standings
        return leaders.in_order((entry for entry in standings if wanted in entry.name.casefold()), self.chosen)

    def remarks(self) -> list[str]:
        shown, detectors = len(self.shown), len(self.analysis.detectors)
        return [f"{shown} of {detectors:,} detectors are shown. The tests allow for all."] if shown < detectors else []

    def verdict(self) -> str:
        return detectors_verdict(self.analysis.leaderboard)

    def cautions(self) -> list[Notice]:
        return cautions.detector_cautions(self.analysis._labelled, self.analysis.leaderboard)

    def method(self) -> str:
        compared = count(len(self.analysis.detectors), "detector")
        method = f"We compared {compared} by QINI (Holm-adjusted) and by {self.auc_name}. {self._corrections()}"
        return method if self.analysis.detectors else ""

    def _corrections(self) -> str:
        rules = [entry.detector._rule for entry in self.analysis.leaderboard.standings]
        return basis.corrections(rules, corrected=self.analysis.corrected)

    # AUC

    @property
    def can_correct_auc(self) -> bool:
        results = self.analysis.leaderboard.results
        return self.analysis.corrected and any(result.corrected_auc_curve for result in results)

    @property
    def corrects_auc(self) -> bool:
        return not self.prefer_measured_auc and self.can_correct_auc

    @property
    def has_auc_curve(self) -> bool:
        """With one sample a side there are only two ways to take a top set, which make no curve."""
        return self.analysis._rule("delta").ranking.n_groups > 3

    @property
    def top_set(self) -> float:
        """The share of rows that AUC takes as positives. Ties in the measured deltas can enlarge it."""
        fraction = self.analysis.oracle_fraction
        return fraction if self.corrects_auc else top_share(self.analysis._rule("delta"), fraction)

    @property
    def auc_name(self) -> str:
        return f"{'corrected ' if self.corrects_auc else ''}AUC for the top {percent(self.top_set)} of rows"

    def auc(self, result: DetectorResult) -> Estimate | None:
        fraction = self.analysis.oracle_fraction
        return result.corrected_auc(fraction) if self.corrects_auc else result.auc(fraction).auc

    # Charts

    def charts(self) -> list[Chart]:
        if not self.analysis.detectors:
            return []
        by_fraction = [charts.with_oracle_fraction(self.auc_by_fraction(), self.top_set)] if self.has_auc_curve else []
        found = [self.gain_over_random(), *by_fraction, self.auc_against_share()]
        return [chart.noting(*self.remarks()) for chart in found if chart.series]

    def gain_over_random(self) -> Chart:
        chart = charts.gain_over_random(self.shown, corrected=self.analysis.leaderboard.any_corrected)
        return chart.noting(QINI, self._corrections())

    def auc_by_fraction(self) -> Chart:
        if self.corrects_auc:
            return charts.corrected_auc(self.shown, self.chosen).noting(AUC)
        return charts.measured_auc(self.shown, self.chosen, self.analysis.ceiling).noting(AUC)

    def auc_against_share(self) -> Chart:
        aucs = {entry.name: auc for entry in self.shown if (auc := self.auc(entry.detector))}
        chart = charts.auc_against_share(self.shown, aucs, self.chosen, self.auc_name[0].upper() + self.auc_name[1:])
        return chart.noting(AUC, QINI, self._corrections())

    # Tables

    def tables(self) -> list[TextTable]:
        return [table for table in (self.leaderboard(), self.comparisons(), self.routing()) if len(table.frame)]

    def key_table(self) -> TextTable | None:
        return self.leaderboard() if self.analysis.detectors else None

    def further_tables(self) -> list[TextTable]:
        return [routing] if len((routing := self.routing()).frame) else []

    def leaderboard(self, standings: Sequence[Standing] | None = None) -> TextTable:
        """Of every detector, unless some are given."""
        standings = standings or sorted(self.analysis.leaderboard.standings, key=leaders.is_reference)
        rows = [
            {
                "Detector": entry.name,
                "QINI, points": cells.points(entry.qini),
                "AUTOC, points": cells.points(None if entry.qini.readings else entry.performance.autoc),
                "Oracle share": cells.ratio(None if entry.qini.readings else entry.performance.oracle_share, ".0%"),
                f"AUC, top {percent(self.top_set)}": cells.ratio(self.auc(entry.detector)),
                "Notes": "; ".join((["lower is better"] if entry.detector.lower else []) + self.marks(entry)),
            }
            for entry in standings
        ]
        caption = f"AUC is {'corrected for sampling noise' if self.corrects_auc else 'as measured'}."
        note = f"{QINI} {_AUTOC} {AUC} {self._corrections()}"
        return TextTable("Leaderboard", pd.DataFrame(rows), caption, "leaderboard", note)

    def marks(self, entry: Standing) -> list[str]:
        """What to know of one detector's figures."""
        result, fraction = entry.detector, self.analysis.oracle_fraction
        by_noise = result.auc_noise_only(fraction)
        marks = {
            "inflated by the samples' luck": entry.inflated,
            "depends on how it was computed": bool(entry.qini.readings) or entry.hinges_on_origin,
            "needs the teacher" if result.origin == "teacher" else "needs the gold answer": result.needs_answer,
            "needs the rewrite": result.needs_rewrite,
            f"noise alone gives an AUC of {by_noise or 0:.3f}": by_noise is not None,
        }
        found = [mark for mark, applies in marks.items() if applies]
        if result._rule.unscored:
            top = f", top {percent(result.auc(fraction).fraction)} for AUC" if not self.corrects_auc else ""
            found.append(count(result.n) + top)
        return found

    def gap_to_the_leader(self, entry: Standing) -> str:
        """Its gap to the first rival, on the rows that both score."""
        board = self.analysis.leaderboard
        rivals = board.contenders(for_routing=True) or board._field(for_routing=True)
        if entry not in board._field(for_routing=True) or entry is rivals[0]:
            return MISSING
        pair = board.compare(entry.name, rivals[0].name)
        return with_interval(pair.qini_difference) + (" unclear" if not pair.differs else "")

    def comparisons(self) -> TextTable:
        board, fair = self.analysis.leaderboard, [entry.name for entry in self.shown if not entry.inflated]
        rows = [
            {
                "Detector": pair.a,
                "Minus": pair.b,
                "QINI difference, points": cells.points(pair.qini_difference),
                "Holm p": cells.p_value(pair.p_adjusted),
                "Common rows": cells.whole(pair.n),
                "Real gap?": "yes" if pair.differs else "cannot tell",
            }
            for pair in (board.compare(a, b) for a, b in combinations(fair, 2))
        ]
        caption = "The p-values are Holm-adjusted over all pairs; the intervals are not."
        note = " ".join([QINI, self._corrections(), *self.remarks()])
        return TextTable(
            "Paired differences between detectors", pd.DataFrame(rows), caption, "paired-differences", note
        )

    def routing(self) -> TextTable:
        """It has no rows where the mean delta is not clearly above zero."""
        rows = [
            {
                "Detector": entry.name
                + (" (lower is better)" if entry.detector.lower else "")
                + (" (inflated)" if entry.inflated else ""),
                "APGR": cells.ratio(found.apgr),
                "CPT(50%)": cells.ratio(found.cpt_50, ".1%"),
                "CPT(80%)": cells.ratio(found.cpt_80, ".1%"),
            }
            for entry in self.shown
            if not entry.qini.readings and (found := entry.detector.routing(corrected=self.analysis.corrected))
        ]
        note = " ".join([self._corrections(), *self.remarks()])
        return TextTable("Routing measures", pd.DataFrame(rows), _ROUTING, "routing-measures", note)
