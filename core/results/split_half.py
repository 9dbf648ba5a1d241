"""A proxy for re-measurement: select on a random half of each row's samples, and score on the other half."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.measurement import Counts
from rarscope.core.data.patterns import cells_of
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.fisher import fisher_p
from rarscope.core.metrics.ranked_deltas import Part, Scoring
from rarscope.core.metrics.ranking import rank
from rarscope.core.metrics.seed import SEED
from rarscope.core.results.rules import Rule

_MOST_SPLITS = 40
_MOST_ENTRIES = 200_000  # rows times splits; a longer file is thinned evenly


@dataclass(frozen=True, eq=False)
class SplitHalf:
    """All the splits are ranked together and averaged. Ties at the edge are shared evenly."""

    scoring: Scoring

    def at(self, fraction: float) -> Estimate | None:
        ranking = self.scoring.ranking
        return self.scoring.selected_mean(ranking.exactly(fraction * len(ranking)))

    def curve(self, fractions: Floats) -> Floats:
        weight, gain = (np.append(0.0, np.cumsum(sums)) for sums in self.scoring.by_group())
        return np.interp(fractions * weight[-1], weight, gain) / (fractions * weight[-1])


def split_half(rule: Rule) -> SplitHalf | None:
    """None where a side has one sample, or where the rule's score cannot be recomputed from half the samples."""
    evidence = rule.evidence
    cells, k_range = evidence.cells, evidence.k_range
    if cells is None or k_range is None or k_range[0] < 2 or evidence.preselected:
        return None
    if rule.noise is not None and (rule.noise.function is None or evidence.samples != "original"):
        return None
    # Drawing in sorted order keeps the result independent of the file's row order.
    cell, clusters = rule.ranked.own(cells.of_row).astype(np.int64), rule.ranked.clusters
    order = np.argsort(cell if clusters is None else cell * (int(clusters.max()) + 1) + clusters)
    order = order[:: -(-len(order) // _MOST_ENTRIES)]
    splits = min(_MOST_SPLITS, _MOST_ENTRIES // len(order))
    first, second = _halves(cells.counts.take(np.tile(cell[order], splits)))
    ranking = rank(_score(rule, first), lower=rule.ranking.lower)
    weight = np.full(len(order), 1 / splits)
    parts = zip(ranking.group.reshape(splits, -1), second.delta.reshape(splits, -1), strict=True)
    drawn_clusters = None if clusters is None else clusters[order]
    return SplitHalf(Scoring(ranking, tuple(Part(group, delta, weight) for group, delta in parts), drawn_clusters))


def _halves(counts: Counts) -> tuple[Counts, Counts]:
    """Thin the counts rather than cut the lists, whose stored order is not always random."""
    rng = np.random.default_rng(SEED)

    def thin(correct: Ints, k: Ints) -> tuple[Ints, Ints]:
        half = (k + 1) // 2
        return rng.hypergeometric(correct, k - correct, half), half

    first = Counts(*thin(counts.student, counts.student_k), *thin(counts.teacher, counts.teacher_k))
    return first, Counts(*(whole - part for whole, part in zip(counts.columns, first.columns, strict=True)))


def _score(rule: Rule, half: Counts) -> Floats:
    if rule.noise is not None and rule.noise.function is not None:
        return rule.noise.function(half.student / half.student_k)
    if rule.name == "delta":
        return half.delta
    cells = cells_of(half)
    if rule.is_test:
        return fisher_p(cells.counts)[cells.of_row]
    assert rule.evidence.model is not None
    return rule.evidence.model.posterior_of(cells.counts).delta[cells.of_row]
