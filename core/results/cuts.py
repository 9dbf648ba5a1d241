"""The thresholds that a rule can be explored at, and where its rows lie among them.

A rule may have millions of distinct scores. About 200 round thresholds stand for them, few enough to work out the
figures of each in advance. Nothing here reads every row.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection

Way = Literal["threshold", "fraction", "rows"]  # How a selection's size is stated.

_MOST_CUTS = 200
_MOST_BARS = 130  # This gives each delta a bar of its own up to k = 64.
_BINS = 60
_RANK_KNOTS = _BINS + 1
_CROWDED = 0.1  # A score is heavy-tailed if the middle half of its values spans less than this share of its range.
_SHARES = (0.001, 0.002, 0.005, *(percent / 100 for percent in range(1, 101)))


@dataclass(frozen=True, eq=False)
class ScoreScale:
    """Spreads a rule's scores from 0, the lowest, to 1. The `knots` are scores at evenly spaced places."""

    kind: Literal["linear", "log", "rank"]
    knots: Floats

    def places(self, scores: Floats) -> Floats:
        even = np.linspace(0, 1, len(self.knots))
        if self.kind == "log":
            return np.interp(np.log(scores), np.log(self.knots), even)
        return np.interp(scores, self.knots, even)

    def scores(self, places: Floats) -> Floats:
        even = np.linspace(0, 1, len(self.knots))
        if self.kind == "log":
            return np.exp(np.interp(places, even, np.log(self.knots)))
        return np.interp(places, even, self.knots)

    def round_scores(self, most: int) -> list[float]:
        """Up to `most` short decimals, evenly spread along the scale."""
        if self.kind != "linear":
            edges = self.scores(np.linspace(0, 1, most + 1)).tolist()
            return sorted(set(map(shortest_between, edges, edges[1:])))
        (low, high), step = self.knots.tolist(), self.step(most)
        return [float(f"{index * step:.15g}") for index in range(math.ceil(low / step), math.floor(high / step) + 1)]

    def step(self, most: int) -> float:
        """The smallest of 1, 2 or 5 times a power of ten that crosses the scale in `most` steps, at its middle pace."""
        lower_quartile, upper_quartile = self.scores(np.array([0.25, 0.75])).tolist()
        least = 2 * (upper_quartile - lower_quartile) / most
        steps = (float(f"{size}e{math.floor(math.log10(least))}") for size in (1, 2, 5, 10))
        return next(step for step in steps if step >= least * (1 - 1e-9))


def shortest_between(low: float, high: float) -> float:
    """Return the decimal with the fewest digits from `low` to `high`, and the nearest to their middle among those.

    >>> shortest_between(0.0431, 0.0562), shortest_between(-3, 8), shortest_between(1234, 1251)
    (0.05, 0.0, 1240.0)
    """
    if low <= 0 <= high:
        return 0.0
    rounded = (float(f"{low / 2 + high / 2:.{digits}e}") for digits in range(17))
    return next((value for value in rounded if low <= value <= high), low)


def edge_of(selection: Selection) -> float:
    """The worst score that a selection of one or more rows keeps."""
    return float(selection._rule.ranking.scores(np.array([selection._groups - 1]))[0])


def scale_of(rule: Rule) -> ScoreScale:
    """Linear, unless that would crowd most scores together: then logarithmic, or by rank where that would too."""
    ranking = rule.ranking
    at = np.linspace(0, ranking.n_groups - 1, _RANK_KNOTS).round().astype(np.int64)
    spread = np.sort(ranking.scores(at))
    low, high = float(spread[0]), float(spread[-1])

    def crowded(values: Floats) -> bool:
        least, lower_quartile, _, upper_quartile, most = values[:: _RANK_KNOTS // 4].tolist()
        return not upper_quartile - lower_quartile > _CROWDED * (most - least)

    if low == high:
        return ScoreScale("linear", low + np.array([-0.5, 0.5]) * (abs(low) or 1))
    if rule.on_deltas or not (rule.is_test or crowded(spread)):
        return ScoreScale("linear", np.array([low, high]))
    if low > 0 and (rule.is_test or not crowded(np.log(spread))):
        return ScoreScale("log", np.array([low, high]))
    return ScoreScale("rank", np.unique(spread))


def amount_for(rule: Rule, groups: int, way: Way) -> float:
    """Return a short threshold, fraction or number of rows that keeps exactly the best `groups` tie groups."""
    if way == "threshold":
        return rule.threshold_for(groups)
    rows, total = rule.ranking.rows_in(groups), len(rule.ranking)
    return rows if way == "rows" else shortest_between(rows / total, min((rows + 0.9) / total, 1.0))


def cut_amounts(rule: Rule, way: Way) -> list[float]:
    """Return amounts that each keep different rows, from the tightest selection there is to all rows."""
    ranking, total = rule.ranking, len(rule.ranking)
    few = ranking.n_groups <= _MOST_CUTS
    candidates: list[float]
    if way == "threshold":
        candidates = [] if few and not rule.is_test else scale_of(rule).round_scores(_MOST_CUTS)
        candidates = [threshold for threshold in candidates if not rule.is_test or 0 < threshold <= 1]
        groups = [rule.groups_at(threshold) for threshold in candidates]
    else:
        budgets = [round(share * total, min(2 - int(math.log10(total)), 0)) for share in _SHARES]
        candidates = [] if few else list(_SHARES if way == "fraction" else map(int, budgets))
        groups = [ranking.groups_within(amount * total if way == "fraction" else amount) for amount in candidates]
    # Of several amounts that keep the same rows, the shortest comes last and so is the one kept.
    found = dict(sorted(zip(groups, candidates, strict=True), key=lambda cut: -len(f"{cut[1]:.12g}")))
    for needed in range(1, ranking.n_groups + 1) if few else (1, ranking.n_groups):
        found.setdefault(needed, amount_for(rule, needed, way))
    return [found[kept] for kept in sorted(found) if kept]


@dataclass(frozen=True, eq=False)
class ScoreHistogram:
    """The number of rows at each of some places on the rule's scale."""

    places: Floats
    rows: Ints


def score_histogram(rule: Rule) -> ScoreHistogram:
    """A bar for each distinct score where there are few, since bins would then draw a comb that is not in the data."""
    ranking, scale = rule.ranking, scale_of(rule)
    if ranking.n_groups <= _MOST_BARS:
        return ScoreHistogram(scale.places(ranking.scores(np.arange(ranking.n_groups))), ranking.sizes)
    edges = np.linspace(0, 1, _BINS + 1)[:: 1 if ranking.lower else -1]
    kept = [ranking.rows_in(ranking.groups_at(edge)) for edge in scale.scores(edges[1:-1])]
    return ScoreHistogram((edges[:-1] + edges[1:]) / 2, np.diff([0, *kept, len(ranking)]))


def top_share(by_delta: Rule, oracle_fraction: float) -> float:
    """The share of rows that AUC takes as positives: the oracle fraction, and the rest of the tie at its edge."""
    ranking = by_delta.ranking
    return ranking.rows_in(ranking.groups_covering(oracle_fraction * len(ranking))) / len(ranking)
