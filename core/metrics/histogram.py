"""Histograms whose bins follow the 1/k steps of the deltas. Any other width draws a comb that is not in the data."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints

_MOST_BINS_A_SIDE = 50
_LARGEST_GUESS = 128
_BINS_WITHOUT_STEPS = 21  # This is odd, so that no common fraction falls on an edge.


@dataclass(frozen=True)
class Bins:
    """Bins of one width that cover -1 to 1, with one of them centred on zero.

    Attributes:
        width: The width of each, as an accuracy.
    """

    width: float

    @property
    def centres(self) -> Floats:
        """The middle of each bin."""
        reach = int(np.floor(1 / self.width + 0.5))
        return np.arange(-reach, reach + 1, dtype=np.float64) * self.width

    @property
    def edges(self) -> Floats:
        """The lower edge of each bin, and then the upper edge of the last."""
        return np.append(self.centres, self.centres[-1] + self.width) - self.width / 2

    def no_finer_than(self, width: float) -> "Bins":
        """Merge bins until they are this wide. Merging an odd number keeps them centred on zero."""
        return Bins(self.width * (int(np.ceil(width / self.width - 1e-9)) | 1))

    def bin_of(self, values: Floats) -> Ints:
        """Return the number of each value's bin."""
        return np.floor(values / self.width + 0.5).astype(np.int64) + len(self.centres) // 2

    def square_of(self, x: Floats, y: Floats) -> Ints:
        """Return the number of each pair's square, on the grid that has these bins along both axes."""
        return self.bin_of(y) * len(self.centres) + self.bin_of(x)

    def histogram(self, values: Floats, frequency: Ints) -> Ints:
        """Count the rows in each bin, where each value stands for `frequency` rows."""
        return np.bincount(self.bin_of(values), frequency, len(self.centres)).astype(np.int64)


def delta_bins(distinct_deltas: Floats, k: int | None) -> Bins:
    """Choose bins for deltas that are multiples of 1/k, with at most about 50 on each side of zero.

    Where k is None, take the smallest that fits the deltas to three decimals. That guess is used for drawing only.

    >>> delta_bins(np.array([0.25, -0.5]), None).width
    0.25
    """
    k = k or _smallest_fitting_k(distinct_deltas)
    return Bins(1 / _BINS_WITHOUT_STEPS) if k is None else Bins(1 / k).no_finer_than(1 / _MOST_BINS_A_SIDE)


def _smallest_fitting_k(deltas: Floats) -> int | None:
    if len(deltas) > 2 * _LARGEST_GUESS + 1:
        return None
    for k in range(1, _LARGEST_GUESS + 1):
        if np.abs(deltas - np.round(deltas * k) / k).max() <= 0.00051:
            return k
    return None


@dataclass(frozen=True, eq=False)
class JointHistogram:
    """Rows counted on a grid: `frequency[i, j]` of them lie at `x[j]`, `y[i]`."""

    x: Floats
    y: Floats
    frequency: Ints

    def from_zero(self) -> "JointHistogram":
        """Return the quarter of the grid where neither value is negative, as for two rewards."""
        zero = len(self.x) // 2
        return JointHistogram(self.x[zero:], self.y[zero:], self.frequency[zero:, zero:])


def joint_histogram(x: Floats, y: Floats, bins: Bins) -> JointHistogram:
    """Count the pairs of values from -1 to 1 in each square of the grid. A pair with a NaN is left out."""
    both = ~np.isnan(x + y)
    size = len(bins.centres)
    frequency = np.bincount(bins.square_of(x[both], y[both]), minlength=size * size)
    return JointHistogram(bins.centres, bins.centres, frequency.reshape(size, size))
