"""Payoff curves: the accuracy gained per question by acting on the rows that a threshold keeps."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import LEVEL, critical_t
from rarscope.core.metrics.ranked_deltas import Scoring
from rarscope.core.metrics.seed import SEED

CURVE_POINTS = 200
_BAND_POINTS = 50
_BAND_DRAWS = 2000
_BAND_FEWEST_ROWS = 30  # a sum over fewer rows is too far from normal for the band to hold


@dataclass(frozen=True, eq=False)
class PayoffCurve:
    """Thinned for drawing, with the optimum kept. Point i keeps the best `groups[i]` tie groups."""

    groups: Ints
    threshold: Floats
    fraction: Floats
    payoff: Floats
    random: Floats  # the payoff of as many rows taken at random
    best_groups: int  # 0 when no threshold pays
    best_payoff: float


def payoff_at_every_cut(scoring: Scoring, cost: float) -> Floats:
    weight, gain = scoring.by_group()
    return np.cumsum(gain - cost * weight) / scoring.total_weight


def best_cut(payoff: Floats) -> int:
    """The fewest groups with the highest payoff; float noise does not buy more rows."""
    best = payoff.max()
    return int(np.argmax(payoff >= best - 1e-13)) + 1 if best > 1e-13 else 0


def payoff_curve(scoring: Scoring, cost: float) -> PayoffCurve:
    ranking = scoring.ranking
    payoff = payoff_at_every_cut(scoring, cost)
    best = best_cut(payoff)
    shown = np.union1d(ranking.spread(CURVE_POINTS), [max(best - 1, 0)])
    # By weight, not by rows, so that a score that knows nothing lies on the random line after a correction too.
    share = np.cumsum(scoring.by_group()[0])[shown] / scoring.total_weight
    return PayoffCurve(
        groups=shown + 1,
        threshold=ranking.scores(shown),
        fraction=ranking.kept[shown] / len(ranking),
        payoff=payoff[shown],
        random=share * payoff[-1],
        best_groups=best,
        best_payoff=float(payoff[best - 1]) if best else 0.0,
    )


@dataclass(frozen=True, eq=False)
class Checkpoints:
    """The payoffs of up to 50 evenly spread thresholds, the last of which keeps every row, and their covariance."""

    groups: Ints
    rows: Ints
    payoff: Floats
    covariance: Floats
    degrees_of_freedom: int


def checkpoints_of(scoring: Scoring, cost: float) -> Checkpoints | None:
    """None where one row or one cluster is all there is."""
    ranking = scoring.ranking
    cuts = ranking.spread(_BAND_POINTS)
    n, m = len(ranking), len(cuts)
    units = n if scoring.clusters is None else int(np.count_nonzero(np.bincount(scoring.clusters)))
    if units < 2:
        return None
    stretch = np.repeat(np.arange(m, dtype=np.int32), np.diff(cuts, prepend=-1))
    # A unit is a vector: its gain in each stretch between thresholds, then its weight. These are its entries.
    entries: list[tuple[Ints, Floats]] = [
        (stretch[part.group], part.weight * (part.delta - cost)) for part in scoring.parts
    ]
    entries.append((np.full(n, m, dtype=np.int32), scoring.row_weight))
    sums = np.sum([np.bincount(place, values, m + 1) for place, values in entries], axis=0)
    products = _outer_products(entries, m + 1, scoring.clusters)
    payoff = np.cumsum(sums[:m]) / scoring.total_weight
    to_influence = np.column_stack([np.tri(m), -payoff]) / scoring.total_weight
    covariance = to_influence @ products @ to_influence.T * units / (units - 1)
    return Checkpoints(cuts + 1, ranking.kept[cuts], payoff, covariance, units - 1)


def _outer_products(entries: list[tuple[Ints, Floats]], size: int, clusters: Ints | None) -> Floats:
    """The sum over the units of each one's vector times itself."""
    if clusters is not None:
        from scipy import sparse  # slow to import, and only clusters need it

        shape = int(clusters.max()) + 1, size
        first, *others = (sparse.csr_array((values, (clusters, place)), shape=shape) for place, values in entries)
        totals = sum(others, first)
        return (totals.T @ totals).toarray()
    products = np.zeros((size, size))
    for index, (row, left) in enumerate(entries):
        for other, (column, right) in enumerate(entries[: index + 1]):
            pair = np.bincount(row * size + column, left * right, size * size).reshape(size, size)
            products += pair if other == index else pair + pair.T
    return products


@dataclass(frozen=True, eq=False)
class Band:
    """Payoff plus or minus `reach` covers the true payoffs of all these thresholds at once, 95 times in 100."""

    groups: Ints
    rows: Ints
    payoff: Floats
    reach: Floats

    def reach_at(self, groups: Ints) -> Floats:
        return np.interp(groups, self.groups, self.reach).astype(np.float64, copy=False)


def simultaneous_band(points: Checkpoints) -> Band | None:
    """A sup-t band: the standard errors times the 95th percentile of the largest standardised error."""
    se = np.sqrt(np.maximum(np.diag(points.covariance), 0))
    usable = (points.rows >= _BAND_FEWEST_ROWS) & (se > 1e-9)
    if not usable.any():
        return None
    se = se[usable]
    correlation = points.covariance[np.ix_(usable, usable)] / np.outer(se, se)
    root = np.linalg.cholesky(correlation + 1e-6 * np.eye(len(se)))
    largest = np.abs(root @ _normal_draws()[: len(se)]).max(axis=0)
    pointwise = special.ndtri(1 - LEVEL / 2)
    widening = max(np.sort(largest)[round((1 - LEVEL) * _BAND_DRAWS)] / pointwise, 1.0)
    reach = widening * critical_t(points.degrees_of_freedom) * se
    return Band(points.groups[usable], points.rows[usable], points.payoff[usable], reach)


@cache
def _normal_draws() -> Floats:
    return np.random.default_rng(SEED).standard_normal((_BAND_POINTS, _BAND_DRAWS))
