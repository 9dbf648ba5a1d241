"""The paired differences of QINI among many rankings of the same rows, without a pass over the rows for each pair.

A difference's influence is the difference of the influences, so its sum of squares is G[a, a] + G[b, b] - 2 G[a, b],
where G holds the products of every two influences. One matrix product gives G.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.metrics.estimate import Estimate, degrees_of_freedom_of, from_squares, unit_totals
from rarscope.core.metrics.qini import DIFFERENCE_RANGE, RankWeightedEffect, qini_difference

_ENTRIES_AT_ONCE = 2_000_000
_CANCELLED = 1e-4  # Below this share of its terms, the subtraction has lost digits, and the rows are summed instead.


@dataclass(frozen=True, eq=False)
class QiniPairs:
    """Made by `qini_pairs`. Effects are named by their place in `effects`."""

    effects: Sequence[RankWeightedEffect]
    clusters: Ints | None
    qini: Floats
    squares: Floats  # For each pair, times its variance factor. NaN where it must be summed over the rows.
    units: float

    def difference(self, a: int, b: int) -> Estimate:
        """Return what `qini_difference` would for these two."""
        squares = self.squares.item(a, b)
        if squares != squares:
            return qini_difference(self.effects[a], self.effects[b], self.clusters)
        return from_squares(self.qini.item(a) - self.qini.item(b), squares, self.units, DIFFERENCE_RANGE)

    def p_values(self, a: Ints, b: Ints) -> Floats:
        """Return the two-sided p-value of each of these differences, or NaN where there is none."""
        if self.units < 2:
            return np.full(len(a), np.nan)
        se = np.sqrt(self.squares[a, b] * self.units / (self.units - 1))
        found = 2 * special.stdtr(self.units - 1, -np.abs(self.qini[a] - self.qini[b]) / se).astype(np.float64)
        for at in np.flatnonzero(np.isnan(se)):
            found[at] = self.difference(a[at], b[at]).p_value
        return found


def qini_pairs(effects: Sequence[RankWeightedEffect], clusters: Ints | None) -> QiniPairs:
    """Prepare every paired difference of these effects, which must rest on the same rows in the same order."""
    totals = [
        each.stored_influence if clusters is None else unit_totals(each.qini_influence, clusters) for each in effects
    ]
    products = _products(totals)
    own, factor = products.diagonal().copy(), np.array([effect.variance_factor for effect in effects])
    squares = products  # They are overwritten a line at a time, since hundreds of effects make a large matrix.
    for a, line in enumerate(squares):
        line[:] = own[a] + own - 2 * line
        line[line <= np.maximum(_CANCELLED * (own[a] + own), 1e-20)] = np.nan
        line *= np.maximum(factor[a], factor)
    units = degrees_of_freedom_of(None, clusters, len(effects[0].stored_influence)) + 1
    return QiniPairs(effects, clusters, np.array([effect.qini.value for effect in effects]), squares, units)


def qini_covariance(
    effects: Sequence[RankWeightedEffect], has_score: Sequence[Mask | None], clusters: Ints | None
) -> Floats:
    """Return the covariance matrix of these QINIs. Each rests on the rows that it scores, or with None on all."""
    totals = []
    for effect, rows in zip(effects, has_score, strict=True):
        influence = effect.qini_influence
        if rows is not None:
            influence = np.bincount(np.flatnonzero(rows), influence, len(rows)).astype(np.float64)
        totals.append((unit_totals(influence, clusters) * np.sqrt(effect.variance_factor)).astype(np.float32))
    return _products(totals)


def _products(totals: Sequence[NDArray[np.floating]]) -> Floats:
    products, step = np.zeros((len(totals), len(totals))), max(_ENTRIES_AT_ONCE // len(totals), 1)
    for first in range(0, len(totals[0]), step):
        block = np.stack([each[first : first + step] for each in totals], dtype=np.float64)
        products += block @ block.T
    return products
