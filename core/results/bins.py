"""Histogram bins that follow the 1/k steps of the deltas. Any other width draws a comb that is not in the data."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.cache import lazy
from rarscope.core.results.labelled import Evidence

_MOST_BINS_A_SIDE = 50
_LARGEST_GUESS = 128
_BINS_WITHOUT_A_LATTICE = 21  # odd, so that no common fraction falls on an edge


@dataclass(frozen=True)
class Lattice:
    """Bins of this width centred on zero, covering -1 to 1."""

    width: float

    @lazy
    def centres(self) -> Floats:
        reach = int(np.floor(1 / self.width + 0.5))
        return np.arange(-reach, reach + 1, dtype=np.float64) * self.width

    @property
    def edges(self) -> Floats:
        return np.append(self.centres, self.centres[-1] + self.width) - self.width / 2

    def no_finer_than(self, width: float) -> "Lattice":
        """Merging an odd number of bins keeps them centred on zero."""
        return Lattice(self.width * (int(np.ceil(width / self.width - 1e-9)) | 1))

    def bin_of(self, values: Floats) -> Ints:
        return np.floor(values / self.width + 0.5).astype(np.int64) + len(self.centres) // 2

    def cell_of(self, x: Floats, y: Floats) -> Ints:
        return self.bin_of(y) * len(self.centres) + self.bin_of(x)

    def histogram(self, values: Floats, rows: Ints) -> Ints:
        return np.bincount(self.bin_of(values), rows, len(self.centres)).astype(np.int64)


def delta_lattice(evidence: Evidence) -> Lattice:
    k_range = evidence.k_range
    k = k_range[0] if k_range and k_range[0] == k_range[1] else _guess_k(evidence.delta_ranking.levels)
    if k is None:
        return Lattice(1 / _BINS_WITHOUT_A_LATTICE)
    return Lattice(1 / k).no_finer_than(1 / _MOST_BINS_A_SIDE)


def _guess_k(deltas: Floats) -> int | None:
    """For drawing only: the coarsest lattice that holds every delta, allowing for three saved decimals."""
    if len(deltas) > 2 * _LARGEST_GUESS + 1:
        return None
    for k in range(1, _LARGEST_GUESS + 1):
        if np.abs(deltas - np.round(deltas * k) / k).max() <= 0.00051:
            return k
    return None
