"""Detectors compared in pairs. Hundreds of detectors make a great many pairs, so all are tested as arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import LEVEL, Estimate, holm_adjusted
from rarscope.core.metrics.qini_pairs import qini_pairs
from rarscope.core.results.rules import Rule


@dataclass(frozen=True)
class DetectorPair:
    """Two detectors, paired on the rows that both score.

    Attributes:
        a: The first detector's name.
        b: The second's.
        n: The number of rows that both score.
        qini_difference: The QINI of a minus that of b, or None if they share no row.
        p_adjusted: Its two-sided p-value under the least favourable readings, Holm-adjusted over all pairs.
    """

    a: str
    b: str
    n: int
    qini_difference: Estimate | None
    p_adjusted: float | None

    @property
    def differs(self) -> bool:
        """Whether the gap is significant at 5%."""
        return self.p_adjusted is not None and self.p_adjusted < LEVEL

    def swapped(self) -> "DetectorPair":
        """Return the same comparison the other way round."""
        difference = None if self.qini_difference is None else -self.qini_difference
        return DetectorPair(self.b, self.a, self.n, difference, self.p_adjusted)


class _OnSameRows:
    """Rules that rank the same rows, named by their place among them."""

    def __init__(self, rules: Sequence[Rule], corrected: bool) -> None:
        readings = [[reading.effect for reading in rule.evaluation(corrected).readings] for rule in rules]
        self.n = len(rules[0].ranking)
        self._pairs = qini_pairs([effect for each in readings for effect in each], rules[0].ranked.clusters)
        # The places among all those effects of each rule's listed reading, of its lowest and of its highest.
        self._listed = np.cumsum([0, *map(len, readings[:-1])])
        qinis = [[effect.qini.value for effect in each] for each in readings]
        self._lowest = self._listed + [np.argmin(each) for each in qinis]
        self._highest = self._listed + [np.argmax(each) for each in qinis]

    def difference(self, a: int, b: int) -> Estimate:
        return self._pairs.difference(self._listed.item(a), self._listed.item(b))

    def p_values(self, a: Ints, b: Ints) -> Floats:
        """A gap must hold between the listed readings, and between those least kind to the rule that is ahead."""
        qini, listed = self._pairs.qini, (self._listed[a], self._listed[b])
        ahead = qini[listed[0]] >= qini[listed[1]]
        unkind = np.where(ahead, self._lowest[a], self._highest[a]), np.where(ahead, self._highest[b], self._lowest[b])
        larger = np.maximum(self._pairs.p_values(*listed), self._pairs.p_values(*unkind))
        agree = (qini[listed[0]] > qini[listed[1]]) == (qini[unkind[0]] > qini[unkind[1]])
        return np.where(agree | np.isnan(larger), larger, 1.0)


class Comparisons:
    """Every pair of some detectors."""

    def __init__(self, rules: Sequence[Rule], corrected: bool) -> None:
        self._place = {rule.name: at for at, rule in enumerate(rules)}
        self._alike: dict[int, tuple[_OnSameRows, int]] = {}
        self._unalike: dict[tuple[int, int], tuple[int, Estimate | None]] = {}
        p_values = np.full((len(rules), len(rules)), np.nan)
        groups = _by_scored_rows(rules)
        for group in groups:
            together, (a, b) = _OnSameRows([rules[at] for at in group], corrected), np.triu_indices(len(group), 1)
            self._alike |= {at: (together, place) for place, at in enumerate(group)}
            p_values[np.take(group, a), np.take(group, b)] = together.p_values(a, b)
        for first, second in combinations(groups, 2):
            for one, other in map(sorted, product(first, second)):
                n, difference, p_values[one, other] = _on_common_rows(rules[one], rules[other], corrected)
                self._unalike[one, other] = n, difference
        self._adjusted = holm_adjusted(p_values)

    def between(self, first: str, second: str) -> DetectorPair:
        a, b = self._place[first], self._place[second]
        if a > b:
            return self.between(second, first).swapped()
        if (found := self._unalike.get((a, b))) is None:
            together, place = self._alike[a]
            found = together.n, together.difference(place, self._alike[b][1])
        p_value = self._adjusted.item(a, b)
        return DetectorPair(first, second, *found, None if math.isnan(p_value) else p_value)


def _by_scored_rows(rules: Sequence[Rule]) -> list[list[int]]:
    groups: dict[bytes, list[int]] = {}
    for at, rule in enumerate(rules):
        has_score = rule.ranked.has_score
        groups.setdefault(b"" if has_score is None else np.packbits(has_score).tobytes(), []).append(at)
    return list(groups.values())


def _on_common_rows(a: Rule, b: Rule, corrected: bool) -> tuple[int, Estimate | None, float]:
    """The number of rows that both score, and on those rows the difference and its p-value."""
    common = np.ones(len(a.labelled), dtype=bool)
    for rule in (a, b):
        if rule.ranked.has_score is not None:
            common &= rule.ranked.has_score
    if not (n := int(np.count_nonzero(common))):
        return 0, None, math.nan
    together = _OnSameRows([rule if len(rule.ranking) == n else rule.restrict(common) for rule in (a, b)], corrected)
    return n, together.difference(0, 1), together.p_values(np.array([0]), np.array([1])).item()
