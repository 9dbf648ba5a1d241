"""What will the top rows deliver on a second look, and how many fresh samples does that look need?"""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import RarscopeError, require_numbers
from rarscope.core.data.shown import Shown
from rarscope.core.metrics.estimate import Estimate, count_units
from rarscope.core.metrics.histogram import JointHistogram, joint_histogram
from rarscope.core.metrics.plan import Plan, RetestVariance, variance_from_posterior, variance_from_samples
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection, halves_of

_CURVE_POINTS = 80
_FEWEST_FOR_CURVE = 10


@dataclass(frozen=True, eq=False)
class CurseCurve(Shown):
    """A selection's mean delta at up to 80 thresholds, five ways. A way that is not available is NaN.

    Attributes:
        threshold: The score of the last of them.
        n: The number of rows that they hold.
        measured: Their mean on the samples that selected them.
        predicted: The mean to expect on fresh samples.
        predicted_low: The lower end of its 95% interval.
        predicted_high: The upper end.
        split_half: The split-half proxy for it.
        heldout: Their mean on later samples, only where the re-measured rows speak for the whole selection.
        new_rewrite: Their mean on later samples with a new rewrite, likewise.
    """

    _groups: Ints
    threshold: Floats
    n: Ints
    measured: Floats
    predicted: Floats
    predicted_low: Floats
    predicted_high: Floats
    split_half: Floats
    heldout: Floats
    new_rewrite: Floats


@memoized()
def curse_curve(rule: Rule) -> CurseCurve:
    ranking = rule.ranking
    cuts = ranking.spread_with_tails(_CURVE_POINTS)
    # A mean of a handful of rows is mostly noise, and would set the scale of the whole chart.
    cuts = cuts[ranking.kept[cuts] >= min(_FEWEST_FOR_CURVE, len(ranking) // 10)]
    selections = [Selection(rule, rule.threshold_for(int(cut) + 1)) for cut in cuts]

    def values(estimates: list[Estimate | None], part: str = "value") -> Floats:
        return np.array([estimate and getattr(estimate, part) for estimate in estimates], dtype=np.float64)

    halves, predicted = halves_of(rule), [chosen.predicted for chosen in selections]
    return CurseCurve(
        _groups=cuts + 1,
        threshold=ranking.scores(cuts),
        n=ranking.kept[cuts],
        measured=values([chosen.measured for chosen in selections]),
        predicted=values(predicted),
        predicted_low=values(predicted, "low"),
        predicted_high=values(predicted, "high"),
        split_half=np.full(len(cuts), np.nan) if halves is None else halves.curve(ranking.kept[cuts] / len(ranking)),
        heldout=values([chosen.heldout if chosen.heldout_speaks_for_all else None for chosen in selections]),
        new_rewrite=values(
            [chosen.new_rewrite if chosen.new_rewrite_speaks_for_all else None for chosen in selections]
        ),
    )


@memoized()
def retest_histogram(labelled: LabelledRows) -> JointHistogram | None:
    """The re-measured rows counted by original delta, across, and held-out delta, up."""
    later = labelled.heldout_delta
    return None if later is None else joint_histogram(labelled.delta, later, labelled.bins)


def plan_retest(selection: Selection, margin: float | None, power: float | None) -> Plan:
    """Plan a re-measurement of the selection for whichever one of a margin and a power is given."""
    require_numbers(margin=margin, power=power)
    variance = retest_variance(selection)
    if margin is not None and power is None:
        if not 0 <= margin <= 1:
            raise RarscopeError(f"The margin is {margin:g}; give it as an accuracy from 0 to 1, such as 0.02.")
        return variance.for_margin(margin)
    if power is None or margin is not None:
        raise RarscopeError("To plan, give either a margin or a power.")
    return _for_power(selection, variance, power)


def _for_power(selection: Selection, variance: RetestVariance, power: float) -> Plan:
    predicted = selection.predicted
    if predicted is None:
        raise RarscopeError(f"{selection.by} has no prediction to plan a power for. Plan for a margin instead.")
    if predicted.readings:
        raise RarscopeError(f"The prediction depends on where {selection.by} came from. Declare its origin first.")
    if not 0.5 <= power < 1:
        raise RarscopeError(f"The power is {power:g}; give a chance from 0.5 to below 1, such as 0.8.")
    if predicted.se is None or not (predicted.above_zero or predicted.below_zero):
        raise RarscopeError(
            "The selection's predicted mean cannot be told from zero, so no power can be "
            "promised. Plan for a margin instead."
        )
    # The prediction's standard error also holds the rows' true spread, which the margin has counted already.
    doubt = max(predicted.se**2 - variance.between, 0.0)
    return variance.for_power(power, predicted.value, doubt)


def retest_variance(selection: Selection) -> RetestVariance:
    labelled, members = selection._rule.labelled, selection.members
    counts = labelled.measured.counts
    if labelled.selecting is None or counts is None:
        raise RarscopeError(f"A plan needs the noise model. {labelled.why_no_model}")
    clusters = None if labelled.clusters is None else labelled.clusters[members]
    if count_units(len(members), clusters) < 2:
        raise RarscopeError("The threshold keeps too few rows or clusters to plan for. Loosen it.")
    model, pattern = labelled.selecting[0], labelled.selecting[1][members]
    if selection._rule.is_independent:
        # The model has not seen the detector, so it would understate how these rows differ.
        return variance_from_samples(counts.take(members), model.posterior.sample_variance[pattern].sum(), clusters)
    return variance_from_posterior(model.posterior, pattern, clusters)
