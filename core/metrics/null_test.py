"""What the file would look like if the teacher and the student were the same model on every question."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.data.patterns import Cells
from rarscope.core.metrics.estimate import LEVEL
from rarscope.core.metrics.fisher import significant, splits_of


@dataclass(frozen=True, eq=False)
class NoiseOnly:
    """Exact expectations, given each row's total of correct answers and that it passed the gate."""

    mean: float
    helped: float
    fisher_significant: float
    histogram: Floats
    p_value: float | None  # of "no question is affected"; None where the totals fix the spread, as at k = 1

    @property
    def finds_nothing(self) -> bool:
        return self.p_value is not None and self.p_value >= LEVEL


def noise_only(cells: Cells, gate: float | None, edges: Floats) -> NoiseOnly:
    """Test the sum of squared deltas against its first three cumulants under no effect."""
    mean = helped = hits = 0.0
    histogram = np.zeros(len(edges) - 1)
    cumulants = np.zeros(3)
    step = np.inf  # the smallest move that the sum of squares can make
    for splits in splits_of(cells.counts):
        chance = splits.probability
        if gate is not None:
            chance = chance * (splits.student <= largest_passing_count(splits.student_k, gate))
        chance = chance / chance.sum(axis=1, keepdims=True)
        expected = chance * np.bincount(splits.row_of_member, cells.size[splits.members])[:, None]
        delta = splits.delta
        mean += (expected * delta).sum()
        helped += expected[delta > 0].sum()
        hits += expected[significant(splits.p_value, LEVEL)].sum()
        histogram += np.histogram(delta, edges, weights=expected)[0]
        squared = delta**2
        centred = squared - (chance * squared).sum(axis=1, keepdims=True)
        cumulants += [(expected * moment).sum() for moment in (squared, centred**2, centred**3)]
        moves = np.abs(np.diff(squared, axis=1))[(chance[:, 1:] > 0) & (chance[:, :-1] > 0)]
        step = min(step, moves[moves > 1e-12].min(initial=np.inf))
    # Half a step back, so that the smooth tail includes the observed value: on a few rows that is most of it.
    observed = float(cells.size @ cells.counts.delta**2) - step / 2
    return NoiseOnly(
        float(mean / cells.size.sum()), float(helped), float(hits), histogram, _upper_tail(observed, *cumulants)
    )


def _upper_tail(observed: float, mean: float, variance: float, third: float) -> float | None:
    """A shifted gamma with these cumulants: a sum of squares is skewed, so a normal tail rejects too often."""
    if variance < 1e-18:
        return None
    z = (observed - mean) / np.sqrt(variance)
    skew = third / variance**1.5
    if skew < 1e-3:
        return float(special.ndtr(-z))
    shape = 4 / skew**2
    return float(special.gammaincc(shape, max(shape + z * np.sqrt(shape), 0.0)))
