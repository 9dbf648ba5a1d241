"""Which detector is best, and is the gap real?"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from rarscope.core.data.errors import Notice
from rarscope.core.results.cuts import top_share
from rarscope.core.results.leaderboard import Standing
from rarscope.core.text import cautions
from rarscope.core.text.detectors import detectors_verdict
from rarscope.core.text.wording import percent
from rarscope.dashboard.charts import detectors as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.section import Section, TextTable

MOST_SHOWN = 20
_IF_SHARED = "QINI if shared"


@dataclass(frozen=True, eq=False)
class DetectorsSection(Section):
    """The verdict and the tests cover every detector. Charts show the leaders among those that match `search`."""

    title = "Detectors"
    search: str = ""

    @property
    def matching(self) -> list[Standing]:
        wanted = self.search.strip().casefold()
        return [entry for entry in self.analysis.leaderboard.standings if wanted in entry.name.casefold()]

    @property
    def shown(self) -> list[Standing]:
        return self.matching[:MOST_SHOWN]

    def remarks(self) -> list[str]:
        """Which detectors are shown, if not all."""
        shown, matching, detectors = len(self.shown), len(self.matching), len(self.analysis.detectors)
        if not matching and detectors:
            return ["No detector's name holds that text."]
        which = f"the {shown} leaders" if matching == detectors else f"{shown} of the {matching:,} that match"
        return [] if shown == detectors else [f"Showing {which}. The tests allow for all {detectors:,} detectors."]

    @property
    def top_set(self) -> float:
        """The share of rows that AUC takes as positives, which ties can make larger than the oracle fraction."""
        return top_share(self.analysis.rule("delta"), self.analysis.oracle_fraction)

    def verdict(self) -> str:
        return detectors_verdict(self.analysis.leaderboard)

    def cautions(self) -> list[Notice]:
        return cautions.detector_cautions(self.analysis.labelled, self.analysis.leaderboard)

    def charts(self) -> list[Chart]:
        if not self.analysis.detectors:
            return []
        auc = charts.with_oracle_fraction(self.auc_by_fraction(), self.top_set)
        return [self.gain_over_random(), auc, self.auc_against_share()]

    def gain_over_random(self) -> Chart:
        return charts.leaderboard(self.shown, corrected=self.analysis.leaderboard.any_corrected)

    def auc_by_fraction(self) -> Chart:
        return charts.auc_by_fraction(self.shown, self.analysis.ceiling)

    def auc_against_share(self) -> Chart:
        return charts.auc_against_share(self.shown, self.analysis.oracle_fraction)

    def tables(self) -> list[TextTable]:
        return [table for table in (self.leaderboard(), self.comparisons(), self.routing()) if len(table.frame)]

    def key_table(self) -> TextTable | None:
        return self.leaderboard() if self.analysis.detectors else None

    def further_tables(self) -> list[TextTable]:
        return [routing] if len((routing := self.routing()).frame) else []

    def leaderboard(self, standings: Sequence[Standing] | None = None) -> TextTable:
        """Of every detector, unless some are given."""
        analysis = self.analysis
        rows = [
            {
                "Detector": entry.name,
                "QINI, points": cells.points(entry.performance.qini),
                _IF_SHARED: cells.points(entry.if_shared),
                "AUTOC, points": cells.points(entry.performance.autoc),
                "Oracle share": cells.ratio(entry.performance.oracle_share, ".0%"),
                f"AUC, top {100 * analysis.oracle_fraction:g}%": cells.ratio(
                    entry.detector.auc(analysis.oracle_fraction).auc
                ),
                "Notes": _marks(entry, corrected=analysis.corrected),
            }
            for entry in standings or analysis.leaderboard.standings
        ]
        frame = pd.DataFrame(rows)
        if not any(entry.if_shared for entry in analysis.leaderboard.standings):
            frame = frame.drop(columns=_IF_SHARED, errors="ignore")
        return TextTable("Leaderboard", frame, self._caption(), file_stem="leaderboard")

    def _caption(self) -> str:
        """Say what the figures are, so that the leaderboard can stand alone in a paper."""
        analysis, board = self.analysis, self.analysis.leaderboard
        how = "All as measured"
        if board.any_corrected:
            how = "QINI, AUTOC and oracle share are corrected where possible; AUC is as measured"
        if any(entry.if_shared for entry in board.standings):
            how += (
                ". A score of undeclared origin is shown as if independent of the graded samples, and beside that as "
                "if it shared the student's luck"
            )
        complete = next((result for result in board.results if not result.rule.unscored), None)
        ties = ""
        if complete is not None:
            ties = f" With ties, AUC's top set is {percent(complete.auc(analysis.oracle_fraction).fraction)} of rows."
        clustered = ", cluster-robust" if analysis.table.cluster is not None else ""
        return f"{'Simulated data. ' * analysis.table.simulated}{how}. 95% intervals in brackets{clustered}.{ties}"

    def comparisons(self) -> TextTable:
        board = self.analysis.leaderboard
        inflated = {entry.name for entry in board.standings if entry.inflated}
        rows = [
            {
                "Detector": pair.a,
                "Minus": pair.b,
                "QINI difference, points": cells.points(pair.qini_difference),
                "Holm p": cells.p_value(pair.p_adjusted),
                "Common rows": cells.whole(pair.n),
                "Real gap?": "unfair: inflated"
                if inflated & {pair.a, pair.b}
                else "yes"
                if pair.differs
                else "cannot tell",
            }
            for pair in (board.compare(a.name, b.name) for a, b in combinations(self.shown, 2))
        ]
        return TextTable("Paired differences", pd.DataFrame(rows))

    def routing(self) -> TextTable:
        """It has no rows where the mean delta is not clearly above zero."""
        rows = [
            {
                "Detector": entry.name + " (inflated)" * entry.inflated,
                "APGR": cells.ratio(found.apgr),
                "CPT(50%)": cells.ratio(found.cpt_50, ".1%"),
                "CPT(80%)": cells.ratio(found.cpt_80, ".1%"),
            }
            for entry in self.shown
            if (found := entry.detector.routing(corrected=self.analysis.corrected))
        ]
        return TextTable("Routing measures", pd.DataFrame(rows))


def _marks(entry: Standing, *, corrected: bool) -> str:
    result = entry.detector
    marks = {
        "lower is better": result.lower,
        "inflated" if result.shares_noise else "may be inflated": entry.inflated,
        "shares noise; AUC inflated": result.shares_noise and not entry.inflated,
        "only if independent": entry.hinges_on_origin,
        "needs the gold answer": result.needs_answer and result.origin != "teacher",
        "needs the rewrite": result.needs_rewrite,
        f"{result.n:,} rows": result.rule.unscored > 0,
        "gate bias left in": corrected and not entry.inflated and result.corrected is None,
    }
    return "; ".join(mark for mark, applies in marks.items() if applies)
