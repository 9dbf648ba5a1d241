"""Does it help, and how much of the spread is noise?"""

import pandas as pd

from rarscope.core.data.errors import Notice
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.deltas import Significance, rewards_histogram, true_deltas_of
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.slices import selects_on_outcome, slice_means
from rarscope.core.text import cautions, verdicts
from rarscope.core.text.accuracy import accuracy_text
from rarscope.core.text.qualifiers import sides
from rarscope.core.text.wording import points
from rarscope.dashboard.charts import deltas as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import basis, cells
from rarscope.dashboard.content.section import Readout, Section, TextTable, in_points


class DeltasSection(Section):
    title = "Deltas"

    def verdict(self) -> str:
        analysis, (_, teacher) = self.analysis, sides(self.analysis.table)
        return verdicts.deltas_verdict(analysis.distribution, corrected=analysis.corrected, teacher=teacher)

    def readouts(self) -> list[Readout]:
        found = self.analysis.distribution
        noise, (mean, rests_on) = found.noise_only, found._shown_mean(corrected=self.analysis.corrected)
        by_noise = "" if noise is None else f"; noise gives {noise.helped / found.n:.0%}"
        return [
            *self._accuracy(measured=rests_on.as_measured),
            in_points(
                "Mean delta" if rests_on.as_measured else "Mean, corrected",
                mean,
                "Teacher minus student accuracy, averaged over the labelled questions, with its 95% interval. "
                "One point is one per cent of accuracy. Corrected means that the gate's bias is removed.",
            ),
            Readout(
                "Helped",
                f"{found.helped:,}",
                f"{found.helped / found.n:.0%}{by_noise}",
                "Questions with a delta above zero, and the share that sampling noise alone would give.",
            ),
            Readout("Tied", f"{found.tied:,}", f"{found.tied / found.n:.0%}", "Questions with a delta of zero."),
            Readout("Hurt", f"{found.hurt:,}", f"{found.hurt / found.n:.0%}", "Questions with a delta below zero."),
            *self._significant(),
        ]

    @property
    def _tests(self) -> Significance | None:
        """None too where k is so small that no question could be significant."""
        tests = self.analysis.distribution.significance
        return tests if tests and tests.smallest_delta is not None else None

    def _significant(self) -> list[Readout]:
        if (tests := self._tests) is None:
            return []
        noise = self.analysis.distribution.noise_only
        note = "at p < 0.05" if noise is None else f"noise gives {noise.fisher_significant:,.0f}"
        help = (
            "Questions whose teacher is ahead by a one-sided Fisher exact test at p < 0.05, uncorrected, and how many "
            "noise alone would give."
        )
        return [Readout("Significant", f"{tests.fisher:,}", note, help)]

    def _accuracy(self, *, measured: bool) -> list[Readout]:
        """It rests on the same basis as the mean delta beside it."""
        if (accuracy := self.analysis.accuracy) is None:
            return []
        student = accuracy.student.value if measured else accuracy.corrected_student
        help = "The student's and the teacher's accuracy on the labelled questions."
        help += "" if measured else " The student's is without the bad luck that the gate keeps."
        value = f"{accuracy_text(student)} → {accuracy_text(accuracy.teacher.value)}"
        return [Readout("Accuracy" if measured else "Accuracy, corrected", value, "student → teacher", help)]

    def method(self) -> str:
        corrected = self.analysis.distribution.corrected_mean is not None and not self.analysis._labelled.unbiased
        fisher = "Each question had a one-sided Fisher exact test. " if self._tests else ""
        return fisher + ("The mean is corrected for the gate." if corrected and self.analysis.corrected else "")

    def cautions(self) -> list[Notice]:
        return cautions.file_cautions(self.analysis._labelled)

    def charts(self) -> list[Chart]:
        bias = basis.gate_correction(self.analysis, applied=False)
        return [chart.noting(bias) for chart in (self.histogram(), self.rewards(), self.without_noise()) if chart]

    def by_slice(self, column: str) -> Chart:
        analysis = self.analysis
        chart = charts.slice_means(slice_means(analysis._labelled, column), column, corrected=analysis.corrected)
        if selects_on_outcome(analysis._labelled, column):
            return chart.noting(
                f"{column} may come from the graded samples. If so, noise alone sets these slices apart."
            )
        return chart.noting(basis.gate_correction(analysis, applied=True))

    def without_noise(self) -> Chart | None:
        """None without the model, and where every true delta may be the same."""
        truth = true_deltas_of(self.analysis._labelled)
        return None if truth is None or self.analysis.distribution.looks_like_noise else charts.true_spread(truth)

    def histogram(self) -> Chart:
        return charts.histogram(self.analysis.distribution, self.analysis.table.reading.names)

    def rewards(self) -> Chart | None:
        joint = rewards_histogram(self.analysis._labelled)
        return (
            None
            if joint is None
            else charts.rewards_map(joint, self.analysis._labelled.gate, self.analysis.table.reading.names)
        )

    def tables(self) -> list[TextTable]:
        return [self.key_table()]

    def key_table(self) -> TextTable:
        found, table = self.analysis.distribution, self.analysis.table
        tests, noise = self._tests, found.noise_only
        means = [
            ("Mean delta as measured, points", cells.points(found.mean), cells.points(noise.mean) if noise else "")
        ]
        if found.corrected_mean is not None and not found.unbiased:
            means.append(
                ("Mean delta without the gate's bias, points", cells.points(found.corrected_mean), cells.points(0.0))
            )
        rows = [
            ("Rows in all", cells.whole(found.total), ""),
            ("Labelled: both sides sampled", cells.whole(found.labelled), ""),
            ("Skipped: no teacher, so no delta", cells.whole(found.skipped), ""),
            ("Re-measured on both sides", cells.whole(found.remeasured), ""),
            *self._accuracy_rows(),
            *(means if self._rests_on.as_measured else means[::-1]),  # The one that goes with the accuracies is first.
        ]
        if found.skipped and found.mean_over_all is not None and not table.preselected:
            rows.append(("Measured mean if skipped rows gain nothing, points", cells.points(found.mean_over_all), ""))
        rows.append(("Helped", cells.whole(found.helped), cells.whole(noise.helped) if noise else ""))
        if tests is not None:
            least = points(tests.smallest_delta, signed=False)
            label = f"Delta of {least} points or more, the least that can be significant"
            rows += [
                (label, cells.whole(tests.at_smallest_delta), ""),
                (
                    "Significant: Fisher p < 0.05",
                    cells.whole(tests.fisher),
                    cells.whole(noise.fisher_significant) if noise else "",
                ),
                ("Significant after Benjamini-Hochberg", cells.whole(tests.bh), ""),
                ("Significant after Bonferroni", cells.whole(tests.bonferroni), ""),
            ]
        frame = pd.DataFrame(rows, columns=["", "This file", "Noise alone"])
        caption = (
            "Accuracies are as measured, with the bias from selection left in."
            if self._rests_on is Basis.BIASED
            else ""
        )
        return TextTable("Counts and means", frame if noise else frame.iloc[:, :2], caption, "counts")

    def _accuracy_rows(self) -> list[tuple[str, object, object]]:
        if (accuracy := self.analysis.accuracy) is None:
            return []
        student, teacher = (f"Accuracy of {name}, labelled rows" for name in sides(self.analysis.table))
        value = accuracy.student
        if not self._rests_on.as_measured:
            student, value = f"{student}, corrected", Estimate(accuracy.corrected_student)
        return [(student, cells.ratio(value, ".1%"), ""), (teacher, cells.ratio(accuracy.teacher, ".1%"), "")]

    @property
    def _rests_on(self) -> Basis:
        """The basis of the mean in the verdict, which the accuracies share."""
        return self.analysis.distribution._shown_mean(corrected=self.analysis.corrected)[1]
