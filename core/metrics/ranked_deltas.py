"""What a ranking is scored against: the deltas as measured, or reweighted so that a known bias cancels.

Each way is a few `Part`s. A part places every row in a tie group, with a delta and a weight, and all payoffs and
areas are weighted sums over the parts. So every correction gets its curves and intervals from the same code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.gate import Weighted, largest_passing_count
from rarscope.core.data.patterns import Cells
from rarscope.core.metrics.estimate import Estimate, from_influence
from rarscope.core.metrics.ranking import TIE_TOLERANCE, Cut, Ranking

Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True, eq=False)
class Part:
    group: Ints
    delta: Floats
    weight: Floats


@dataclass(frozen=True, eq=False)
class Scoring:
    ranking: Ranking
    parts: tuple[Part, ...]
    clusters: Ints | None

    @lazy
    def row_weight(self) -> Floats:
        return self.sum_parts(lambda part: part.weight)

    @lazy
    def total_weight(self) -> float:
        return float(self.row_weight.sum())

    @lazy
    def mean(self) -> float:
        return float(sum(part.weight @ part.delta for part in self.parts)) / self.total_weight

    def sum_parts(self, of: Callable[[Part], Floats]) -> Floats:
        total = of(self.parts[0])
        for part in self.parts[1:]:
            total = total + of(part)
        return total

    def by_group(self) -> tuple[Floats, Floats]:
        """Each tie group's weight and weighted sum of deltas."""
        n = self.ranking.n_groups
        weight = self.sum_parts(lambda part: np.bincount(part.group, part.weight, n).astype(np.float64, copy=False))
        return weight, self.sum_parts(
            lambda part: np.bincount(part.group, part.weight * part.delta, n).astype(np.float64, copy=False)
        )

    def ratio(self, top: Floats, bottom: Floats) -> Estimate | None:
        """The ratio of two sums over the rows."""
        present = bottom > 0
        if not present.all():
            top, bottom = top[present], bottom[present]
        if not len(top):
            return None
        total = bottom.sum()
        value = top.sum() / total
        clusters = self.clusters if self.clusters is None or len(top) == len(present) else self.clusters[present]
        return from_influence(value, (top - value * bottom) / total, clusters)

    def payoff(self, cut: Cut, cost: float) -> Estimate | None:
        """The sum over the selected rows of delta minus cost, per row of the ranking."""
        gain = self.sum_parts(lambda part: cut.weights(part.group) * part.weight * (part.delta - cost))
        return self.ratio(gain, self.row_weight)

    def selected_mean(self, cut: Cut) -> Estimate | None:
        gain = self.sum_parts(lambda part: cut.weights(part.group) * part.weight * part.delta)
        return self.ratio(gain, self.sum_parts(lambda part: cut.weights(part.group) * part.weight))


@dataclass(frozen=True, eq=False)
class Ranked:
    """A ranking of the rows that have a score, which is all of them when `scored` is None."""

    ranking: Ranking
    scored: Mask | None
    all_clusters: Ints | None

    def own(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        return values if self.scored is None else values[self.scored]

    @lazy
    def clusters(self) -> Ints | None:
        return None if self.all_clusters is None else self.own(self.all_clusters)

    def against(self, outcome: Weighted) -> Scoring:
        part = Part(self.ranking.group, self.own(outcome.delta), self.own(outcome.weight))
        return Scoring(self.ranking, (part,), self.clusters)

    def restrict(self, rows: Mask) -> "Ranked":
        """To `rows`, which all have a score."""
        return Ranked(self.ranking.restrict(self.own(rows)), rows, self.all_clusters)


@dataclass(frozen=True, eq=False)
class StudentFunction:
    """A score that is a function of the student's reward, as the rewards seen and their scores."""

    rewards: Floats
    scores: Floats

    def __call__(self, rewards: Floats) -> Floats:
        return np.interp(rewards, self.rewards, self.scores).astype(np.float64, copy=False)


def leave_one_out(ranked: Ranked, function: StudentFunction, cells: Cells, gate: float | None) -> Scoring:
    """Score a function of the student's count on a sample that it has not seen.

    Leave out one of the k student samples, gate on the rest, fill its place with a copy of one of the rest, and rank
    by that count. The sample left out then measures the student, independently of the rank. Averaged over both
    random choices, a row lands on its own count, one below or one above. Rows with k = 1 get no weight.
    """
    ranking, row = ranked.ranking, ranked.own(cells.of_row)
    s, k, teacher, teacher_k = cells.counts.columns
    teacher_reward = teacher / teacher_k
    left_out_right = (s / k) * (k > 1)
    left_out_wrong = (1 - s / k) * (k > 1) * (1.0 if gate is None else s < largest_passing_count(k, gate))
    others = np.maximum(k - 1, 1)
    down, up = left_out_right * (k - s) / others, left_out_wrong * s / others
    stays_right = left_out_right - down
    stays = np.maximum(stays_right + left_out_wrong - up, 0)
    stays_delta = teacher_reward - np.divide(stays_right, stays, out=np.zeros(len(s)), where=stays > 0)

    def moved(step: int) -> Ints:
        level = function((s + step) / k) * (-1 if ranking.lower else 1)
        groups_above = np.searchsorted(-ranking.levels, -(level + TIE_TOLERANCE * np.abs(level)))
        return np.minimum(groups_above, ranking.n_groups - 1).astype(np.int32)[row]

    parts = (
        Part(ranking.group, stays_delta[row], stays[row]),
        Part(moved(-1), (teacher_reward - 1)[row], down[row]),
        Part(moved(+1), teacher_reward[row], up[row]),
    )
    return Scoring(ranking, parts, ranked.clusters)
