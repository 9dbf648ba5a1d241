"""Does it help, and how much of the spread is noise?"""

from dataclasses import dataclass

from rarscope.core.data.arrays import Ints
from rarscope.core.data.cache import memoized
from rarscope.core.data.shown import Shown
from rarscope.core.metrics.ceiling import NoiseCeiling, TrueDeltas, noise_ceiling, true_deltas
from rarscope.core.metrics.estimate import LEVEL, Estimate, mean_of
from rarscope.core.metrics.fisher import TESTS, adjust, significant, smallest_significant_delta
from rarscope.core.metrics.histogram import Bins, JointHistogram, joint_histogram
from rarscope.core.metrics.null_test import NoiseOnly
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.labelled import LabelledRows


@dataclass(frozen=True)
class Significance:
    """How many rows are significant at the 5% level by the one-sided Fisher exact test.

    Attributes:
        fisher: The number with no adjustment.
        bonferroni: The number after Bonferroni's adjustment.
        bh: The number after Benjamini and Hochberg's.
        smallest_delta: The smallest delta that can be significant, which it is only against a student at zero.
        at_smallest_delta: The number of rows with that delta or more, significant or not.
    """

    fisher: int
    bonferroni: int
    bh: int
    smallest_delta: float | None
    at_smallest_delta: int | None


@dataclass(frozen=True, eq=False)
class Distribution(Shown):
    """The deltas of a file. Means are accuracies, so 0.1 is ten points.

    Attributes:
        total: The number of rows in the file.
        labelled: Those with both sides.
        skipped: Those with no delta.
        remeasured: Those with later samples on both sides.
        n: Those behind the figures: the labelled ones, or with held-out samples the re-measured ones.
        mean: Their mean delta as measured.
        corrected_mean: The mean free of the gate's bias, or None where that bias cannot be removed.
        unbiased: Whether there is nothing to correct, so that the two means are the same.
        mean_over_all: The mean over all rows if skipped ones gain nothing. None when only some labelled rows count.
        helped: The number of rows with a delta above zero.
        tied: The number at zero.
        hurt: The number below zero.
        significance: The counts of significant rows. None without counts of samples.
        noise_only: What sampling noise alone would give, and the test against it. None where it cannot be known.
        assumed_k: The number of samples a side that these figures assume, in words, if the file did not state it.
        cluster: The column whose groups the intervals treat as their units, if any.
        bins: The bins of the histograms.
        histogram: The number of rows in each bin.
        significant_histogram: The number of significant rows in each.
    """

    total: int
    labelled: int
    skipped: int
    remeasured: int
    n: int
    mean: Estimate
    corrected_mean: Estimate | None
    unbiased: bool
    mean_over_all: float | None
    helped: int
    tied: int
    hurt: int
    significance: Significance | None
    noise_only: NoiseOnly | None
    assumed_k: str | None
    cluster: str | None
    bins: Bins
    histogram: Ints
    significant_histogram: Ints | None

    @property
    def looks_like_noise(self) -> bool:
        """Whether the noise-only test was run and found nothing."""
        return self.noise_only is not None and self.noise_only.finds_nothing

    def _shown_mean(self, *, corrected: bool) -> tuple[Estimate, Basis]:
        """Return the corrected mean if it is asked for and possible, else the measured one, with its basis."""
        if self.unbiased:
            return self.mean, Basis.UNBIASED
        if corrected and self.corrected_mean is not None:
            return self.corrected_mean, Basis.CORRECTED
        return self.mean, Basis.BIASED


@memoized()
def distribution_of(labelled: LabelledRows) -> Distribution:
    table, delta, patterns, bins = labelled.table, labelled.delta, labelled.patterns, labelled.bins
    n_labelled = int(table.labelled.sum())
    mean, ungated = mean_of(delta, labelled.clusters), labelled.ungated
    assert mean is not None
    corrected: Estimate | None = mean
    if not labelled.unbiased:
        corrected = (
            None
            if ungated is None
            else mean_of(ungated.delta, labelled.clusters, ungated.weight, ungated.variance_factor)
        )
    hits = None
    if patterns is not None and labelled.pattern_p_values is not None:
        hits = bins.histogram(patterns.counts.delta, patterns.frequency * significant(labelled.pattern_p_values, LEVEL))
    helped, hurt = int((delta > 0).sum()), int((delta < 0).sum())
    return Distribution(
        total=len(table),
        labelled=n_labelled,
        skipped=len(table) - n_labelled,
        remeasured=int(labelled.remeasured.sum()),
        n=len(delta),
        mean=mean,
        corrected_mean=corrected,
        unbiased=labelled.unbiased,
        mean_over_all=mean.value * n_labelled / len(table) if len(delta) == n_labelled else None,
        helped=helped,
        tied=len(delta) - helped - hurt,
        hurt=hurt,
        significance=_significance(labelled),
        noise_only=labelled.noise_only,
        assumed_k=labelled.assumed_k,
        cluster=table.cluster_column,
        bins=bins,
        histogram=bins.histogram(labelled.delta_ranking.levels, labelled.delta_ranking.sizes),
        significant_histogram=hits,
    )


def _significance(labelled: LabelledRows) -> Significance | None:
    if labelled.patterns is None or labelled.pattern_p_values is None:
        return None
    frequency, p_values = labelled.patterns.frequency, labelled.pattern_p_values
    fisher, bonferroni, bh = (
        int(frequency[significant(adjust(p_values, frequency, test), LEVEL)].sum()) for test in TESTS
    )
    smallest = None if labelled.common_k is None else smallest_significant_delta(labelled.common_k, LEVEL)
    reaching = None if smallest is None else int((labelled.delta >= smallest).sum())
    return Significance(fisher, bonferroni, bh, smallest, reaching)


@memoized()
def rewards_histogram(labelled: LabelledRows) -> JointHistogram | None:
    """The rows counted by student reward, across, and teacher reward, up."""
    student, teacher = labelled.measured.student, labelled.measured.teacher
    return None if student is None or teacher is None else joint_histogram(student, teacher, labelled.bins).from_zero()


@memoized()
def true_deltas_of(labelled: LabelledRows) -> TrueDeltas | None:
    model = labelled.model
    return None if model is None else true_deltas(model, labelled.model_pattern, labelled.delta, labelled.bins)


@memoized()
def ceiling_of(labelled: LabelledRows) -> NoiseCeiling | None:
    """None where there is no model, or where the noise-only test finds nothing for it to describe."""
    if distribution_of(labelled).looks_like_noise or labelled.model is None:
        return None
    return noise_ceiling(labelled.model, labelled.model_pattern, labelled.delta_ranking)
