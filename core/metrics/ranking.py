"""Rows sorted into tie groups, best score first.

A threshold keeps whole tie groups, so every selection is "the best g groups" for some g. The scores are sorted once,
here, and everything else is a sum over the groups, which row order cannot change.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, Mask

# The tolerance is relative, so that 0.1 + 0.2 ties with 0.3 while 1e-20 and 2e-20 still differ.
TIE_TOLERANCE = 2e-13


@dataclass(frozen=True)
class Cut:
    """The best `groups` tie groups and, where an exact budget demands it, an even `partial` share of the next."""

    groups: int
    partial: float = 0.0

    def weights(self, group: Ints) -> Floats:
        """Return the share of each row that is selected, given its tie group."""
        whole = (group < self.groups).astype(np.float64)
        return whole + self.partial * (group == self.groups) if self.partial else whole


@dataclass(frozen=True, eq=False)
class Ranking:
    """Tie groups, numbered from 0 for the best score.

    Attributes:
        group: Each row's tie group.
        levels: Each group's score, negated where lower is better, so that they always descend.
        kept: The number of rows in each group and all better ones.
        lower: Whether a lower score is better.
    """

    group: Ints
    levels: Floats
    kept: Ints
    lower: bool = False

    def __len__(self) -> int:
        return len(self.group)

    @property
    def n_groups(self) -> int:
        """The number of distinct scores."""
        return len(self.levels)

    @property
    def sizes(self) -> Ints:
        """The number of rows in each group."""
        return np.diff(self.kept, prepend=0)

    @property
    def midranks(self) -> Floats:
        """Each group's mean rank, counting from 1 for the worst row."""
        return len(self) - self.kept + (self.sizes + 1) / 2

    def reversed(self) -> "Ranking":
        """Return the ranking in the other direction, without sorting again."""
        kept = np.cumsum(self.sizes[::-1], dtype=np.int32)
        return Ranking(self.n_groups - 1 - self.group, -self.levels[::-1], kept, not self.lower)

    @property
    def _sign(self) -> float:
        return -1.0 if self.lower else 1.0

    def scores(self, groups: Ints) -> Floats:
        """Return the scores of the groups with these numbers, with the sign that the user gave them."""
        return self._sign * self.levels[groups] + 0.0

    def rows_in(self, groups: int) -> int:
        """Return the number of rows in the best `groups` groups."""
        return int(self.kept[groups - 1]) if groups else 0

    def groups_at(self, threshold: float, *, strict: bool = False) -> int:
        """Return how many groups reach `threshold`, or with `strict` go beyond it."""
        level = self._sign * threshold
        slack = TIE_TOLERANCE * abs(level)
        ascending = self.levels[::-1]
        # NumPy's searchsorted would first copy the reversed view, which is millions of scores on each slider move.
        if strict:
            return self.n_groups - bisect_right(ascending, level + slack)
        return self.n_groups - bisect_left(ascending, level - slack)

    def groups_within(self, rows: float) -> int:
        """Return the most groups that hold no more than `rows` rows."""
        return bisect_right(self.kept, rows + 1e-6)

    def groups_covering(self, rows: float) -> int:
        """Return the fewest groups that hold at least `rows` rows."""
        return min(bisect_left(self.kept, rows - 1e-6) + 1, self.n_groups)

    def exactly(self, rows: float) -> Cut:
        """Return the cut that takes `rows` rows on average, were the tie at its edge broken at random."""
        groups = self.groups_within(rows)
        if groups == self.n_groups:
            return Cut(groups)
        taken = self.rows_in(groups)
        return Cut(groups, max(rows - taken, 0) / (self.rows_in(groups + 1) - taken))

    def threshold_for(self, groups: int, *, strict: bool = False) -> float:
        """Return a short decimal that keeps exactly `groups` groups (1 or more): the edge score, rounded outward."""
        edge = float(self.levels[groups - 1])
        target = Decimal(edge + (-2 if strict else 0.5) * TIE_TOLERANCE * abs(edge))
        for digits in range(5, 18):
            level = float(target.quantize(Decimal(1).scaleb(target.adjusted() - digits + 1), ROUND_FLOOR))
            if self.groups_at(self._sign * level, strict=strict) == groups:
                return self._sign * level + 0.0
        return self._sign * (edge - (np.finfo(float).tiny if strict else 0.0)) + 0.0

    def spread(self, most: int) -> Ints:
        """Return up to `most` groups that mark evenly spaced fractions, the first and last among them."""
        if self.n_groups <= most:
            return np.arange(self.n_groups)
        return np.unique(np.searchsorted(self.kept, np.linspace(1, len(self), most).astype(self.kept.dtype)))

    def spread_with_tails(self, most: int) -> Ints:
        """The same, with a fifth of them in the two tails, where a few rows span much of the range of the scores."""
        if self.n_groups <= most:
            return np.arange(self.n_groups)
        rows = np.geomspace(1, max(3 * len(self) / most, 1), most // 10).astype(self.kept.dtype)
        tails = np.searchsorted(self.kept, np.append(rows, len(self) - rows).astype(self.kept.dtype))
        return np.union1d(self.spread(most - len(tails)), tails)

    def restrict(self, rows: Mask) -> "Ranking":
        """Return the ranking of some of the rows, without sorting again."""
        group = self.group[rows]
        sizes = np.bincount(group, minlength=self.n_groups)
        present = sizes > 0
        renumbered = np.cumsum(present, dtype=np.int32) - 1
        return Ranking(renumbered[group], self.levels[present], np.cumsum(sizes[present], dtype=np.int32), self.lower)


def rank(scores: Floats, *, lower: bool = False) -> Ranking:
    """Sort one or more finite scores into tie groups. With `lower`, the lowest score is the best.

    >>> rank(np.array([0.3, 0.5, 0.1 + 0.2])).group.tolist()
    [1, 0, 1]
    """
    oriented = -scores if lower else scores
    order = np.argsort(oriented)[::-1]
    descending = oriented[order]
    starts = np.ones(len(scores), dtype=bool)
    with np.errstate(over="ignore"):  # A gap too wide for a float is still a gap.
        starts[1:] = descending[:-1] - descending[1:] > TIE_TOLERANCE * np.abs(descending[1:])
    group = np.empty(len(scores), dtype=np.int32)
    group[order] = np.cumsum(starts, dtype=np.int32) - 1
    first = np.flatnonzero(starts)
    return Ranking(group, descending[first], np.append(first[1:], len(scores)).astype(np.int32), lower)
