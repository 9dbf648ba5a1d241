"""A proxy for re-measurement: select on a random half of each row's samples, and score on the other half."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.measurement import Counts
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.ranked_deltas import Observations, RankedDeltas
from rarscope.core.metrics.ranking import rank
from rarscope.core.metrics.seed import SEED

_MOST_SPLITS = 40
_MOST_ENTRIES = 200_000  # This bounds rows times splits. A longer file is thinned evenly.


@dataclass(frozen=True, eq=False)
class SplitHalf:
    """The second halves' deltas, ranked by the first halves. All the splits are ranked together."""

    deltas: RankedDeltas

    def at(self, fraction: float) -> Estimate | None:
        """Estimate the mean delta of the top `fraction`, sharing the tie at its edge evenly."""
        ranking = self.deltas.ranking
        return self.deltas.selected_mean(ranking.exactly(fraction * len(ranking)))

    def curve(self, fractions: Floats) -> Floats:
        """Return the same mean, without an interval, at each of several fractions."""
        weight, gain = (np.append(0.0, np.cumsum(sums)) for sums in self.deltas.by_group())
        return np.interp(fractions * weight[-1], weight, gain) / (fractions * weight[-1])


def split_half(
    counts: Counts, pattern_of_row: Ints, clusters: Ints | None, score: Callable[[Counts], Floats], *, lower: bool
) -> SplitHalf:
    """Split every row's samples at random up to 40 times, rank by one half and measure the other.

    It is free of the winner's curse, but runs low, since half the samples select less well than all of them. It needs
    at least two samples a side.

    Args:
        counts: The distinct patterns of counts.
        pattern_of_row: Each row's entry in `counts`.
        clusters: Each row's cluster, if any.
        score: Computes the rule's score from the counts of a half.
        lower: Whether a lower score is better.
    """
    pattern = pattern_of_row.astype(np.int64)
    # Drawing in sorted order keeps the result independent of the file's row order.
    order = np.argsort(pattern if clusters is None else pattern * (int(clusters.max()) + 1) + clusters)
    order = order[:: -(-len(order) // _MOST_ENTRIES)]
    splits = min(_MOST_SPLITS, _MOST_ENTRIES // len(order))
    first, second = _halves(counts.take(np.tile(pattern[order], splits)))
    ranking = rank(score(first), lower=lower)
    weight = np.full(len(order), 1 / splits)
    by_split = zip(ranking.group.reshape(splits, -1), second.delta.reshape(splits, -1), strict=True)
    observations = tuple(Observations(group, delta, weight) for group, delta in by_split)
    return SplitHalf(RankedDeltas(ranking, observations, None if clusters is None else clusters[order]))


def _halves(counts: Counts) -> tuple[Counts, Counts]:
    """Thin the counts rather than cut the lists, whose stored order is not always random."""
    rng = np.random.default_rng(SEED)

    def thin(correct: Ints, k: Ints) -> tuple[Ints, Ints]:
        half = (k + 1) // 2
        return rng.hypergeometric(correct, k - correct, half), half

    first = Counts(*thin(counts.student, counts.student_k), *thin(counts.teacher, counts.teacher_k))
    return first, Counts(*(whole - half for whole, half in zip(counts.columns, first.columns, strict=True)))
