"""What the file would look like if the teacher and the student were the same model on every question."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.data.patterns import CountPatterns
from rarscope.core.metrics.assumptions import ALARM_LEVEL
from rarscope.core.metrics.estimate import LEVEL
from rarscope.core.metrics.fisher import conditional_nulls, significant

_SPREAD_THAT_MATTERS = 0.9  # On a large file a smaller shortfall than this is significant, but does little harm.


@dataclass(frozen=True, eq=False)
class NoiseOnly:
    """What sampling noise alone would give, exactly, given each row's total correct and that it passed the gate.

    Attributes:
        mean: The expected mean delta, which a gate lifts above zero.
        helped: The expected number of rows with a delta above zero.
        fisher_significant: The expected number with a Fisher p below 0.05.
        histogram: The expected number in each bin of the deltas.
        p_value: That of "no question is affected". None where the totals fix the spread, as they do at k = 1.
        too_alike: Whether the sides agree far better than independent samples could, as when runs share samples.
    """

    mean: float
    helped: float
    fisher_significant: float
    histogram: Floats
    p_value: float | None
    too_alike: bool

    @property
    def finds_nothing(self) -> bool:
        """Whether the test was run, and the deltas spread no wider than noise."""
        return self.p_value is not None and self.p_value >= LEVEL


def noise_only(patterns: CountPatterns, gate: float | None, edges: Floats) -> NoiseOnly:
    """Test whether any question is affected, and say what the file would show if none were.

    The statistic is the sum of squared deltas. With no effect each row's split is hypergeometric, cut to the splits
    that pass the gate, which gives the sum's first three cumulants exactly. It is referred to the shifted gamma
    distribution with those cumulants. This needs independent samples, and rows not selected by their deltas.

    Args:
        patterns: The labelled rows' counts.
        gate: The gate that they passed, if any.
        edges: The edges of the histogram's bins.
    """
    mean = helped = hits = 0.0
    histogram = np.zeros(len(edges) - 1)
    cumulants = np.zeros(3)
    step = np.inf  # This becomes the smallest move that the sum of squares can make.
    for null in conditional_nulls(patterns.counts):
        chance = null.probability
        if gate is not None:
            chance = chance * (null.student <= largest_passing_count(null.student_k, gate))
        chance = chance / chance.sum(axis=1, keepdims=True)
        expected = chance * np.bincount(null.margin_of_member, patterns.frequency[null.members])[:, None]
        delta = null.delta
        mean += (expected * delta).sum()
        helped += expected[delta > 0].sum()
        hits += expected[significant(null.p_value, LEVEL)].sum()
        histogram += np.histogram(delta, edges, weights=expected)[0]
        squared = delta**2
        centred = squared - (chance * squared).sum(axis=1, keepdims=True)
        cumulants += [(expected * moment).sum() for moment in (squared, centred**2, centred**3)]
        moves = np.abs(np.diff(squared, axis=1))[(chance[:, 1:] > 0) & (chance[:, :-1] > 0)]
        step = min(step, moves[moves > 1e-12].min(initial=np.inf))
    observed = float(patterns.frequency @ patterns.counts.delta**2)
    # Half a step makes each smooth tail include the observed value: on a few rows that is most of it.
    p_value, p_above = (_upper_tail(observed + half * step, *cumulants) for half in (-0.5, 0.5))
    too_alike = p_above is not None and 1 - p_above < ALARM_LEVEL and observed < _SPREAD_THAT_MATTERS * cumulants[0]
    rows = patterns.frequency.sum()
    return NoiseOnly(float(mean / rows), float(helped), float(hits), histogram, p_value, bool(too_alike))


def _upper_tail(observed: float, mean: float, variance: float, third: float) -> float | None:
    """Use a shifted gamma with these cumulants: a sum of squares is skewed, so a normal tail rejects too often."""
    if variance < 1e-18:
        return None
    z = (observed - mean) / np.sqrt(variance)
    skew = third / variance**1.5
    if skew < 1e-3:
        return float(special.ndtr(-z))
    shape = 4 / skew**2
    return float(special.gammaincc(shape, max(shape + z * np.sqrt(shape), 0.0)))
