"""Payoff curves: the accuracy gained per question by using the teacher only on the rows that a threshold keeps.

To allow for a cost, pass deltas that are already net of it. Like every figure here, a payoff is honest only if the
ranking did not see the samples that the deltas come from.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import LEVEL, critical_t, degrees_of_freedom_of, unit_totals
from rarscope.core.metrics.ranked_deltas import RankedDeltas
from rarscope.core.metrics.seed import SEED

CURVE_POINTS = 200
_GRID_POINTS = 50
_BAND_DRAWS = 2000
_CLUSTERS_AT_ONCE = 100_000  # Each takes a row of 50 sums, so this bounds the memory.
_BAND_FEWEST_ROWS = 30  # A sum over fewer rows is too far from normal for the band to hold.


@dataclass(frozen=True, eq=False)
class PayoffCurve:
    """Payoff against threshold, thinned for drawing but with its optimum kept.

    Attributes:
        groups: The number of tie groups that each point keeps.
        threshold: The score of the last of them.
        fraction: The share of rows that they hold.
        payoff: The accuracy gained per row of the ranking.
        random: The payoff of as many rows taken at random.
        best_groups: The tie groups kept at the optimum, which is 0 when no threshold pays.
        best_payoff: The payoff there.
    """

    groups: Ints
    threshold: Floats
    fraction: Floats
    payoff: Floats
    random: Floats
    best_groups: int
    best_payoff: float


def payoff_at_every_cut(deltas: RankedDeltas) -> Floats:
    """Return the payoff of keeping the best 1, 2, ... tie groups: their summed deltas over the number of all rows."""
    return np.cumsum(deltas.sum_by_group(lambda seen: seen.weight * seen.delta)) / deltas.total_weight


def best_cut(payoff: Floats) -> int:
    """Return the fewest tie groups that reach the highest payoff, or 0 if none pays. Float noise buys no more rows.

    >>> best_cut(np.array([0.1, 0.3, 0.3, 0.2])), best_cut(np.array([-0.1, -0.2]))
    (2, 0)
    """
    best = payoff.max()
    return int(np.argmax(payoff >= best - 1e-13)) + 1 if best > 1e-13 else 0


def payoff_curve(deltas: RankedDeltas) -> PayoffCurve:
    """Return the payoff, as an accuracy, at about 200 thresholds that are spread over the rows."""
    ranking = deltas.ranking
    payoff = payoff_at_every_cut(deltas)
    best = best_cut(payoff)
    shown = np.union1d(ranking.spread_with_tails(CURVE_POINTS), [max(best - 1, 0)])
    # The share is by weight, so that a score that knows nothing lies on the random line after a correction too.
    share = np.cumsum(deltas.sum_by_group(lambda seen: seen.weight))[shown] / deltas.total_weight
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
class PayoffGrid:
    """The payoffs of a few thresholds, the last of which keeps every row, and their covariance matrix."""

    groups: Ints
    n_selected: Ints
    payoff: Floats
    covariance: Floats
    degrees_of_freedom: float

    def se_beyond(self, share: float) -> Floats:
        """Return the standard error of each payoff minus this share of the payoff of keeping every row."""
        variance = np.diag(self.covariance) - 2 * share * self.covariance[-1] + share**2 * self.covariance[-1, -1]
        return np.sqrt(np.maximum(variance, 0))


def payoff_grid(deltas: RankedDeltas) -> PayoffGrid | None:
    """Return the payoffs of up to 50 evenly spread thresholds, with their covariance from influence functions.

    There is no covariance, and so no result, where one row or one cluster is all there is.
    """
    ranking = deltas.ranking
    cuts = ranking.spread(_GRID_POINTS)
    size, units = len(cuts), degrees_of_freedom_of(deltas.row_weight, deltas.clusters, len(ranking)) + 1
    if units < 2:
        return None
    stretch = np.repeat(np.arange(size), np.diff(cuts, prepend=-1))
    # Each unit is a sparse vector: its gain in each stretch between two thresholds, and then its weight.
    gains = [(stretch.take(seen.group), seen.weight * seen.delta) for seen in deltas.observations]
    weight = unit_totals(deltas.row_weight, deltas.clusters)
    weight_of_unit = weight if deltas.clusters is None else weight[deltas.clusters]
    sums, by_weight = np.zeros((2, size))
    for place, gain in gains:
        sums += np.bincount(place, gain, size)
        by_weight += np.bincount(place, gain * weight_of_unit, size)
    products = np.block(
        [[_outer_products(gains, size, deltas.clusters), by_weight[:, None]], [by_weight, weight @ weight]]
    )
    payoff = np.cumsum(sums) / deltas.total_weight
    to_influence = np.column_stack([np.tri(size), -payoff]) / deltas.total_weight
    covariance = to_influence @ products @ to_influence.T * deltas.variance_factor * units / (units - 1)
    return PayoffGrid(cuts + 1, ranking.kept[cuts], payoff, covariance, units - 1)


def _outer_products(entries: Sequence[tuple[Ints, Floats]], size: int, clusters: Ints | None) -> Floats:
    """Sum, over the units, the outer product of each one's vector with itself."""
    products = np.zeros((size, size))
    if clusters is not None:
        for first in range(0, int(clusters.max()) + 1, _CLUSTERS_AT_ONCE):
            inside = np.flatnonzero((first <= clusters) & (clusters < first + _CLUSTERS_AT_ONCE))
            start = (clusters[inside] - first).astype(np.intp) * size
            totals = np.zeros(start.max(initial=0) + size)
            for place, values in entries:
                np.add.at(totals, start + place[inside], values[inside])
            products += totals.reshape(-1, size).T @ totals.reshape(-1, size)
        return products
    for index, (row, left) in enumerate(entries):
        for other, (column, right) in enumerate(entries[: index + 1]):
            pair = np.bincount(row * size + column, left * right, size * size).reshape(size, size)
            products += pair if other == index else pair + pair.T
    return products


@dataclass(frozen=True, eq=False)
class Band:
    """A band of `payoff` plus or minus `margin`, at the thresholds that keep these numbers of tie groups."""

    groups: Ints
    payoff: Floats
    margin: Floats

    def margin_at(self, groups: Ints) -> Floats:
        """Return the margin at other thresholds, by linear interpolation."""
        return np.interp(groups, self.groups, self.margin).astype(np.float64, copy=False)


def simultaneous_band(grid: PayoffGrid) -> Band | None:
    """Return a band that covers the true payoffs of all the grid's thresholds at once, 95 times in 100.

    It is the sup-t band of Montiel Olea and Plagborg-Møller (2019): the standard errors times the simulated 95th
    percentile of the largest standardised error. It starts where 30 rows are kept, and is None if no threshold does.
    """
    se = np.sqrt(np.maximum(np.diag(grid.covariance), 0))
    usable = (grid.n_selected >= _BAND_FEWEST_ROWS) & (se > 1e-9)
    if not usable.any():
        return None
    se = se[usable]
    correlation = grid.covariance[np.ix_(usable, usable)] / np.outer(se, se)
    root = np.linalg.cholesky(correlation + 1e-6 * np.eye(len(se)))
    largest = np.abs(root @ _normal_draws()[: len(se)]).max(axis=0)
    pointwise = special.ndtri(1 - LEVEL / 2)
    widening = max(np.sort(largest)[round((1 - LEVEL) * _BAND_DRAWS)] / pointwise, 1.0)
    return Band(grid.groups[usable], grid.payoff[usable], widening * critical_t(grid.degrees_of_freedom) * se)


@cache
def _normal_draws() -> Floats:
    return np.random.default_rng(SEED).standard_normal((_GRID_POINTS, _BAND_DRAWS))
