"""Can a detector be learned, and what does it rest on?"""

from dataclasses import dataclass, replace

import pandas as pd

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import Notice
from rarscope.core.data.phrases import count
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.learn.learned import CAUTIONS, Learned
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.text import cautions, learning
from rarscope.core.text.wording import MISSING, points
from rarscope.dashboard.charts import learning as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.charts.style import rule_colour, short
from rarscope.dashboard.content import basis
from rarscope.dashboard.content.section import Readout, Section, TextTable, in_points


@dataclass(frozen=True, eq=False)
class LearnSection(Section):
    title = "Learn"
    learned: Learned

    @property
    def board(self) -> Leaderboard:
        """The detectors shown, with `learned` among them even if the user has hidden it."""
        return self.analysis.showing(LEARNED).leaderboard

    @property
    def found_something(self) -> bool:
        return learning.standing_of(self.board).beats_random

    def verdict(self) -> str:
        return learning.learned_verdict(self.learned, self.board)

    def remarks(self) -> list[str]:
        return [self.calibration_verdict(), self.curve_verdict(), learning.folds_line(self.learned)]

    def calibration_verdict(self) -> str:
        return learning.calibration_verdict(self.learned.calibration)

    def curve_verdict(self) -> str:
        return learning.curve_verdict(self.learned.curve)

    def readouts(self) -> list[Readout]:
        standing, pair = learning.standing_of(self.board), learning.against_best_single(self.board)
        routing = standing.detector.routing(corrected=self.analysis.corrected)
        qini = "QINI: how far its payoff curve lies above random selection, on average over all fractions."
        rival = "Its QINI minus that of the best other detector shown, on the rows that both score."
        apgr = "The share of the always-teacher gain that it recovers, on average over all fractions. Random is 0.5."
        return [
            in_points("Gain over random", standing.qini, qini),
            in_points(
                f"Against {short(pair.b)}" if pair else "Against the best single detector",
                None if pair is None else pair.qini_difference,
                rival,
                "no other to compare",
            ),
            Readout("APGR", MISSING, "the teacher is not clearly better", apgr)
            if routing is None
            else Readout(
                "APGR", f"{routing.apgr.value:.3f}", f"95%: {routing.apgr.low:.3f} to {routing.apgr.high:.3f}", apgr
            ),
        ]

    def cautions(self) -> list[Notice]:
        own = [notice for notice in self.analysis.table.notices if notice.code in CAUTIONS]
        return [*own, *cautions.basis_cautions(self.analysis._labelled)]

    def charts(self) -> list[Chart]:
        note = "The detector is cross-fitted in five folds. Any gate's bias is removed."
        return [replace(chart, n=self.learned.n).noting(note) for chart in (self.calibration(), self.curve())]

    def method(self) -> str:
        return (
            f"The learned detector is a ridge regression on {basis.some(list(self.learned.inputs), 'input')}, "
            f"cross-fitted in five folds{' with one student sample left out' if self.learned._left_out else ''}, with "
            "all tuning done inside the training folds."
        )

    def rests_on(self, n: int | None) -> str:
        """It learns from the whole file, whatever the filter or samples."""
        if n is None:
            return super().rests_on(n)
        table, everyone = self.analysis.table, f"{count(n, 'question')}, all that are labelled"
        return basis.described(table, everyone, self.learned.k_range, "original ") + basis.clusters(table)

    def calibration(self) -> Chart:
        return charts.calibration(self.learned.calibration, rule_colour(self.analysis._rule(LEARNED)))

    def curve(self) -> Chart:
        return charts.learning_curve(self.learned.curve, rule_colour(self.analysis._rule(LEARNED)))

    def reliance_lines(self) -> list[str]:
        """The table of `tables` as sentences, since its cells are too long for a terminal."""
        return [
            f"{name} moves it by {spread} points. Raised by: {raises}. Lowered by: {lowers}."
            for table in self.tables()
            for name, spread, raises, lowers in table.frame.to_numpy()
        ]

    def tables(self) -> list[TextTable]:
        """The words of a detector that found nothing are noise, and would only be read as a finding."""
        if not self.found_something or self.learned.inputs == tuple(self.learned.layers):  # Vectors have no words.
            return []
        rows = [
            {
                "Input": each.name,
                "Moves it by, points": "±" + points(each.spread, signed=False),
                "Raised by": ", ".join(each.raises) or MISSING,
                "Lowered by": ", ".join(each.lowers) or MISSING,
            }
            for each in self.learned.reliance
        ]
        caption = "These go with a larger or smaller gain. They need not cause it."
        return [TextTable("What it relies on", pd.DataFrame(rows), caption, n=self.learned.n)]


def learn_section(analysis: Analysis) -> LearnSection | None:
    return None if analysis.learned is None else LearnSection(analysis, analysis.learned)
