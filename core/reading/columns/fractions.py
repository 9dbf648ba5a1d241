"""Rewards as counts out of k: snapping rounded values back, and telling k from the values alone."""

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.reading.cells import EXACT, rounding_error

_LARGEST_INFERRED_K = 1024
_CHANCE = 0.01  # the most that arbitrary scores may be likely to fit an inferred k


def snap(values: Floats, k: Floats | Ints, *, roundings: int = 1) -> tuple[Floats, Mask]:
    """The nearest counts, and the rows that hold a value which no single count out of their k explains."""
    counts = np.rint(values * k)
    with np.errstate(invalid="ignore", divide="ignore"):
        distance = np.abs(values - counts / k)
    off = ~np.isnan(values) & ~(distance <= EXACT)
    if off.any():
        error = roundings * rounding_error(values[off])
        off[off] = ~((distance[off] <= error) & (distance[off] + error < 1 / np.maximum(k[off], 1)))
    return counts, off


def infer_k(values: Floats) -> int | None:
    """The smallest k that explains the values, if chance or mere decimals could not have made it fit."""
    interior = np.abs(values[~np.isnan(values)])
    interior = interior[(interior > EXACT) & (interior < 1 - EXACT)]
    distinct = pd.unique(interior)
    if not len(distinct):
        return 1
    if len(distinct) > 2 * _LARGEST_INFERRED_K:
        return None
    candidates = np.arange(2, _LARGEST_INFERRED_K + 1)
    error = rounding_error(distinct)
    exact = rounded = candidates
    for value, allowed in zip(distinct, error, strict=True):
        exact = exact[np.abs(value - np.rint(value * exact) / exact) <= EXACT]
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
