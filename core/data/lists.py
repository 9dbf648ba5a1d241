"""A list of numbers for each row, held as two flat arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.cache import lazy
from rarscope.core.data.measurement import SampleLists


@dataclass(frozen=True, eq=False)
class Lists:
    """Row i is `values[offsets[i]:offsets[i + 1]]`. Values are uint8 if all are 0 or 1, else float64."""

    values: NDArray[Any]
    offsets: Ints

    @classmethod
    def of(cls, values: NDArray[Any], lengths: NDArray[Any]) -> "Lists":
        if values.dtype != np.uint8 or values.max(initial=0) > 1:
            values = values.astype(np.uint8 if ((values == 0) | (values == 1)).all() else np.float64)
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def empty(cls, rows: int) -> "Lists":
        return cls(np.zeros(0, np.uint8), np.zeros(rows + 1, np.int64))

    @classmethod
    def shuffled(cls, correct: Ints, lengths: Ints, seeds: NDArray[np.uint64]) -> "Lists":
        """Grades with these counts, each row in a random order that its seed and counts settle."""
        lists = cls.of(np.zeros(lengths.sum(), np.uint8), lengths)
        rows, left, state = np.arange(len(lengths)), correct, seeds
        for place in range(lengths.max(initial=0)):
            live = left > 0
            rows, left = rows[live], left[live]
            state = state[live] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's MMIX
            drawn = (state >> np.uint64(32)) / 2**32 * (lengths[rows] - place) < left
            lists.values[lists.offsets[rows] + place] = drawn
            left = left - drawn
        return lists

    @property
    def binary(self) -> bool:
        return self.values.dtype == np.uint8

    @lazy
    def lengths(self) -> Ints:
        return np.diff(self.offsets).astype(np.int32)

    def row_of(self, item: int | np.integer[Any]) -> int:
        return int(np.searchsorted(self.offsets, item, side="right")) - 1

    def sum_of_first(self, lengths: Ints) -> Ints | Floats:
        if self.binary:
            return SampleLists(self.values, self.offsets).correct_in_first(lengths)
        kept = self.head(lengths)
        return np.bincount(np.repeat(np.arange(len(lengths)), kept.lengths), kept.values, len(lengths))

    def between(self, starts: Ints, stops: Ints) -> "Lists":
        """Each row's items from `starts` up to `stops`."""
        lengths = np.maximum(np.minimum(stops, self.lengths) - starts, 0)
        return self._gather(self.offsets[:-1] + starts, lengths)

    def head(self, lengths: Ints) -> "Lists":
        return self.between(np.zeros_like(lengths), lengths)

    def mean_between(self, starts: Ints, stops: Ints) -> Floats:
        """Each row's mean from `starts` up to `stops`, which must lie within it. NaN where that is no item."""
        before = self.sum_of_first(starts) if starts.any() else 0
        return (self.sum_of_first(stops) - before) / np.where(stops > starts, stops - starts, np.nan)

    @lazy
    def means(self) -> Floats:
        return self.mean_between(np.zeros_like(self.lengths), self.lengths)

    def take(self, rows: Ints) -> "Lists":
        """The lists at `rows`, with an empty one for each -1."""
        return self._gather(self.offsets[rows], np.where(rows < 0, 0, self.lengths[rows]))

    def followed_by(self, later: "Lists") -> "Lists":
        lengths = np.column_stack([self.lengths, later.lengths])
        is_later = np.repeat(np.tile([False, True], len(lengths)), lengths.ravel())
        values = np.empty(len(is_later), dtype=np.result_type(self.values, later.values))
        values[~is_later], values[is_later] = self.values, later.values
        return Lists.of(values, lengths.sum(axis=1))

    def _gather(self, starts: Ints, lengths: Ints) -> "Lists":
        shift = starts - (np.cumsum(lengths) - lengths)
        return Lists.of(self.values[np.repeat(shift, lengths) + np.arange(lengths.sum())], lengths)

    def to_arrow(self) -> pa.Array:
        return pa.LargeListArray.from_arrays(self.offsets, self.values)
