"""Rewards as counts out of k: snapping rounded values back, and telling k from the values alone."""

import math

import numpy as np
import pandas as pd
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask

_EXACT = 1e-7  # covers a trip through float32
_LARGEST_INFERRED_K = 1024
_CHANCE = 0.01  # the most that arbitrary scores may be likely to fit an inferred k
_MIXED_LEVEL = 0.001
_BLOCK_ROWS = 100_000


def rounding_error(values: Floats) -> Floats:
    """The most that saving could have moved each value: half its last decimal, taking two decimals as the fewest."""
    error = np.full(len(values), _EXACT)
    for decimals in range(6, 1, -1):
        error[np.abs(values - np.round(values, decimals)) < 0.5 * _EXACT] = 0.5 * 10.0**-decimals + _EXACT
    return error


def snap(values: Floats, k: Floats | Ints, *, roundings: int = 1) -> tuple[Floats, Mask]:
    """The nearest counts, and the rows that hold a value which no single count out of their k explains."""
    counts = np.rint(values * k)
    with np.errstate(invalid="ignore", divide="ignore"):
        distance = np.abs(values - counts / k)
    off = ~np.isnan(values) & ~(distance <= _EXACT)
    if off.any():
        error = roundings * rounding_error(values[off])
        off[off] = ~((distance[off] <= error) & (distance[off] + error < 1 / np.maximum(k[off], 1)))
    return counts, off


def infer_k(values: Floats) -> int | None:
    """The smallest k that explains the values, if chance or mere decimals could not have made it fit."""
    interior = np.abs(values[~np.isnan(values)])
    interior = interior[(interior > _EXACT) & (interior < 1 - _EXACT)]
    distinct = pd.unique(interior)
    if not len(distinct):
        return 1
    if len(distinct) > 2 * _LARGEST_INFERRED_K:
        return None
    candidates = np.arange(2, _LARGEST_INFERRED_K + 1)
    error = rounding_error(distinct)
    exact = rounded = candidates
    for value, allowed in zip(distinct, error, strict=True):
        exact = exact[np.abs(value - np.rint(value * exact) / exact) <= _EXACT]
        rounded = rounded[np.abs(value - np.rint(value * rounded) / rounded) <= allowed]
    for fitting in (exact, rounded):
        if not len(fitting):
            continue
        k = int(fitting[0])
        natural = fitting is exact and (k <= 16 or k.bit_count() == 1)
        chance = k * np.prod(np.minimum(2 * error * k, 1))
        sharp = fitting is exact or 2 * error.min() * k < 0.7
        if (natural or (chance < _CHANCE and sharp)) and k % 100 and not _mixes_ks(interior, k):
            return k
    return None


def _mixes_ks(interior: Floats, k: int) -> bool:
    """Rows with k = 32 and a few with 64 all fit 64, but then far too few of the counts are odd."""
    if len(interior) < 50:
        return False
    counts = np.rint(interior[:100_000] * k).astype(np.int64)
    return any(k % p == 0 and np.mean(counts % p != 0) < 0.6 * (1 - 1 / p) for p in (2, 3, 5, 7, 11, 13, 31))


def coarser_k(student: Floats, teacher: Floats, ks: tuple[int, int]) -> int | None:
    """A smaller k that significantly more rows fit on both sides than the counts next to them predict."""
    common = math.gcd(*ks)
    candidates = [k for k in range(2, min(ks) // 2 + 1) if common % k == 0]
    if not candidates:
        return None
    pairs = np.zeros((ks[0] + 1, ks[1] + 1), np.int64)
    for first in range(0, len(student), _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        cell = np.rint(student[block] * ks[0]) * (ks[1] + 1) + np.rint(teacher[block] * ks[1])
        pairs += np.bincount(cell[~np.isnan(cell)].astype(np.int64), minlength=pairs.size).reshape(pairs.shape)
    if not pairs.any():
        return None
    chance, k = min((_chance_of_excess(pairs, k), k) for k in candidates)
    return k if chance * len(candidates) < _MIXED_LEVEL else None


def _chance_of_excess(pairs: Ints, coarse: int) -> float:
    """A p-value for the rows that fit the coarser k, 0 and k aside. `pairs[s, t]` is the rows with those counts.

    Whatever the true rates are, a count's frequency over its binomial coefficient is log-convex. So two opposite
    neighbours set a ceiling on the cell between them.
    """
    ks = np.array(pairs.shape) - 1
    centres = (np.indices((coarse - 1, coarse - 1)).reshape(2, -1).T + 1) * (ks // coarse)
    peak = np.sqrt((centres + 1) * (ks - centres + 1) / (centres * (ks - centres)))
    # A gate or a selection empties the cells beyond some student count, teacher count or delta.
    axes = np.array([[1, 0, -ks[1]], [0, 1, ks[0]]])
    seen = np.argwhere(pairs) @ axes
    around, odds = np.zeros(len(centres)), np.zeros(len(centres))
    for step in np.array([[1, 0], [0, 1], [1, 1], [1, -1]]):
        ends = np.stack([centres - step, centres + step])
        usable = ((ends @ axes >= seen.min(axis=0)) & (ends @ axes <= seen.max(axis=0))).all(axis=(0, 2))
        around += usable * pairs[ends[..., 0], ends[..., 1]].sum(axis=0)
        odds += usable * 2 / (peak ** np.abs(step)).prod(axis=1)
    on = pairs[centres[:, 0], centres[:, 1]] * (odds > 0)
    if not on.any():
        return 1.0
    share = np.average(1 / (1 + odds), weights=on + around)
    overlap = 2 if ks.min() == 2 * coarse else 1  # cells two apart share their neighbours
    return float(special.betainc(on.sum() / overlap, around.sum() / overlap + 1, share))


def infer_ks(student: Floats, teacher: Floats) -> tuple[int, int] | None:
    """Each side's k: its own where it has enough values between 0 and 1 to show it, else the one that fits both."""
    sides = (student, teacher)
    shown = [np.count_nonzero((side > 0) & (side < 1)) >= 30 for side in sides]
    if all(shown) and (student_k := infer_k(student)) and (teacher_k := infer_k(teacher)):
        return student_k, teacher_k
    both = infer_k(np.concatenate(sides))
    if both is None:
        return None
    # Many rows, none of them between 0 and 1, beside a side that has plenty: one greedy sample.
    single = [
        any(shown) and np.count_nonzero(~np.isnan(side)) >= 30 and not ((side > 0) & (side < 1)).any() for side in sides
    ]
    return None if any(single) else (both, both)
