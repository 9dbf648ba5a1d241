"""Does it help, and how much of the spread is noise?"""

import pandas as pd

from rarscope.core.data.errors import Notice
from rarscope.core.results.deltas import rewards_histogram, true_deltas_of
from rarscope.core.text import cautions, verdicts
from rarscope.core.text.accuracy import accuracy_text
from rarscope.core.text.wording import MISSING, points
from rarscope.dashboard.charts import deltas as charts
from rarscope.dashboard.charts.chart import Chart
from rarscope.dashboard.content import cells
from rarscope.dashboard.content.section import Readout, Section, TextTable, in_points


class DeltasSection(Section):
    title = "Deltas"

    def verdict(self) -> str:
        verdict = verdicts.deltas_verdict(self.analysis.distribution, corrected=self.analysis.corrected)
        return self.analysis.table.reading.in_own_names(verdict)

    def readouts(self) -> list[Readout]:
        found = self.analysis.distribution
        noise, tests = found.noise_only, found.significance
        mean, basis = found.shown_mean(corrected=self.analysis.corrected)
        by_noise = "" if noise is None else f" (by noise: {noise.helped / found.n:.0%})"
        return [
            *self._accuracy(),
            in_points(
                "Mean delta" if basis.as_measured else "Mean, corrected",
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
            Readout(
                "Significant",
                MISSING if tests is None else f"{tests.fisher:,}",
                "needs counts"
                if tests is None
                else "Fisher p < 0.05"
                if noise is None
                else f"by noise: {noise.fisher_significant:,.0f}",
                "Questions whose teacher is ahead by a one-sided Fisher exact test at p < 0.05, uncorrected, "
                "and how many noise alone would give.",
            ),
        ]

    def _accuracy(self) -> list[Readout]:
        if (accuracy := self.analysis.accuracy) is None:
            return []
        student, teacher = (accuracy_text(side.value) for side in (accuracy.student, accuracy.teacher))
        help = "The student's and the teacher's accuracy on the labelled questions, as measured."
        return [Readout("Accuracy", f"{student} → {teacher}", "student → teacher, measured", help)]

    def cautions(self) -> list[Notice]:
        return cautions.file_cautions(self.analysis.labelled)

    def charts(self) -> list[Chart]:
        return [chart for chart in (self.histogram(), self.rewards(), self.without_noise()) if chart]

    def without_noise(self) -> Chart | None:
        """None without the model, and where every true delta may be the same."""
        truth = true_deltas_of(self.analysis.labelled)
        return None if truth is None or self.analysis.distribution.looks_like_noise else charts.true_spread(truth)

    def histogram(self) -> Chart:
        return charts.histogram(self.analysis.distribution, self.analysis.table.reading.names)

    def rewards(self) -> Chart | None:
        joint = rewards_histogram(self.analysis.labelled)
        return (
            None
            if joint is None
            else charts.rewards_map(joint, self.analysis.labelled.gate, self.analysis.table.reading.names)
        )

    def tables(self) -> list[TextTable]:
        return [self.key_table()]

    def key_table(self) -> TextTable:
        found, table = self.analysis.distribution, self.analysis.table
        tests, noise = found.significance, found.noise_only
        rows = [
            ("Rows in all", cells.whole(found.total), ""),
            ("Labelled: both sides sampled", cells.whole(found.labelled), ""),
            ("Skipped: no teacher, so no delta", cells.whole(found.skipped), ""),
            ("Re-measured on both sides", cells.whole(found.remeasured), ""),
            *self._accuracy_rows(),
            ("Mean delta as measured, points", cells.points(found.mean), cells.points(noise.mean) if noise else ""),
        ]
        if found.corrected_mean is not None and not found.unbiased:
            rows.append(
                ("Mean delta without the gate's bias, points", cells.points(found.corrected_mean), cells.points(0.0))
            )
        if found.skipped and found.mean_over_all is not None and not table.preselected:
            rows.append(("Measured mean if skipped rows gain nothing, points", cells.points(found.mean_over_all), ""))
        rows.append(("Helped", cells.whole(found.helped), cells.whole(noise.helped) if noise else ""))
        if tests is not None:
            if tests.smallest_delta is not None:
                least = points(tests.smallest_delta, signed=False)
                label = f"Delta of {least} points or more, the least that can be significant"
                rows.append((label, cells.whole(tests.at_smallest_delta), ""))
            rows += [
                (
                    "Significant: Fisher p < 0.05",
                    cells.whole(tests.fisher),
                    cells.whole(noise.fisher_significant) if noise else "",
                ),
                ("Significant after Benjamini-Hochberg", cells.whole(tests.bh), ""),
                ("Significant after Bonferroni", cells.whole(tests.bonferroni), ""),
            ]
        frame = pd.DataFrame(rows, columns=["", "This file", "Noise alone"])
        return TextTable("Counts", frame if noise else frame.iloc[:, :2])

    def _accuracy_rows(self) -> list[tuple[str, object, object]]:
        if (accuracy := self.analysis.accuracy) is None:
            return []
        named = self.analysis.table.reading.in_own_names
        sides = (("Accuracy of the student", accuracy.student), ("Accuracy of the teacher", accuracy.teacher))
        return [(f"{named(label)}, labelled rows", cells.ratio(side, ".1%"), "") for label, side in sides]
