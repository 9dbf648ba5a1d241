"""Cells that hold a list, in any spelling, as flat arrays."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.cache import lazy
from rarscope.core.data.measurement import SampleLists
from rarscope.core.reading import cells

_GRADE = r"(?:[01](?:\.0?)?|[Tt]rue|[Ff]alse)"
_USUAL = rf"^\[\s*(?:{_GRADE}(?:(?:,\s*|\s+){_GRADE})*)?\s*\]$"
_AS_BYTES = bytes.maketrans(b"01FfTt]", bytes([0, 1, 0, 0, 1, 1, 2]))
_NOT_GRADES = bytes(set(range(256)) - set(b"01FfTt]"))
_UNBRACKETED = r"^[01](?:[,;| ]+[01])*$"


class BrokenList(Exception):
    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row, self.problem = row, problem


@dataclass(frozen=True, eq=False)
class Lists:
    """Row i is `values[offsets[i]:offsets[i + 1]]`. Values are uint8 if all are 0 or 1, else float64."""

    values: NDArray[Any]
    offsets: Ints

    @classmethod
    def of(cls, values: NDArray[Any], lengths: Ints) -> "Lists":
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
        return (self.sum_of_first(stops) - self.sum_of_first(starts)) / np.where(stops > starts, stops - starts, np.nan)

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

    def to_column(self) -> pd.arrays.ArrowExtensionArray:
        return pd.arrays.ArrowExtensionArray(self.to_arrow())


def usual_grades(text: pa.Array) -> Lists | None:
    """The quick path, for 0/1 lists as Python, JSON and NumPy print them; None if any cell is something else.

    Once every cell is known to be well formed, each grade is one telling byte, so no cell has to be split.
    """
    text = text.fill_null("[]").cast(pa.large_string())
    if not (len(text) and cells.matches(text[:16], _USUAL).all() and cells.matches(text, _USUAL).all()):
        return None
    _, offsets, data = text.buffers()
    first, last = np.frombuffer(offsets, np.int64)[[text.offset, text.offset + len(text)]]
    raw = data[first:last].to_pybytes()
    marks = raw.replace(b".0", b"").translate(_AS_BYTES, _NOT_GRADES)
    ends = np.flatnonzero(np.frombuffer(marks, np.uint8) == 2)
    return Lists.of(np.frombuffer(marks.replace(b"\x02", b""), np.uint8), np.diff(ends, prepend=-1) - 1)


def parse_lists(column: pd.Series) -> pa.Array:
    """Return a column of lists, however they are written, as Arrow lists of numbers or of text.

    Raises:
        BrokenList: For the first cell that is not a whole list.
    """
    if cells.is_list(column):
        return cells.arrow(column)
    text = cells.text(column)
    if quick := usual_grades(text):
        return quick.to_arrow()
    if cells.matches(text, "[\"']").any():
        return pa.array(map(_quoted, range(len(text)), text.to_pylist()), pa.large_list(pa.large_string()))
    split = _split(cells.folded(column))
    read = cells.read_numbers(cells.series(split.flatten()), ".")
    return split if read.stray.any() else with_items(split, pa.array(read.values, from_pandas=True))


def lengths_of(lists: pa.Array) -> Ints:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


def with_items(lists: pa.Array, items: pa.Array) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.append(0, np.cumsum(lengths_of(lists), dtype=np.int64)), items)


def read_lists(column: pd.Series) -> Lists:
    """Read lists of numbers, booleans or words such as pass and fail. An empty cell is an empty list."""
    array = parse_lists(column)
    items = cells.series(array.flatten())
    is_whole = isinstance(items.dtype, np.dtype) and items.dtype.kind in "biu"
    values = items.to_numpy() if is_whole else cells.read_numbers(items, ".", cells.GRADE_WORDS).values
    lists = Lists.of(values, lengths_of(array))
    if not lists.binary and (unread := np.isnan(lists.values)).any():
        item = int(unread.argmax())
        entry = cells.quote(items.iloc[item]) if cells.spell(items.iloc[item]) else "an empty entry"
        raise BrokenList(lists.row_of(item), f"holds {entry}, which is not a grade. Use 0 and 1, or true and false.")
    return lists


def _quoted(row: int, cell: str | None) -> list[str | None]:
    """Read a list of texts as JSON or Python prints it."""
    for parse in (json.loads, lambda text: ast.literal_eval(re.sub(r"(?<=[\[ ])nan(?=[,\]])", "None", text))):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(map(cells.spell, parse(cell or "[]")))
    raise BrokenList(row, "is not a whole list. Write it like [1, 0, 1].")


def _split(text: pa.Array) -> pa.Array:
    if (shortened := cells.matches(text, r"\.\.\.|…")).any():
        problem = "was shortened with '...' when it was saved, so samples are lost. Save it again with .tolist()."
        raise BrokenList(int(shortened.argmax()), problem)
    text = pc.replace_substring_regex(text, r"(?s)^(?:np\.)?(?:array|tensor)\((\[.*\])[^\]]*\)$", r"\1")
    text = pc.replace_substring_regex(text, r"np\.\w+\(([^()]*)\)|np\.(true|false)_", r"\1\2").fill_null("[]")
    if (broken := ~cells.matches(text, rf"(?s)^(?:\[.*\]|\(.*\)|\{{.*\}})$|{_UNBRACKETED}")).any():
        raise BrokenList(int(broken.argmax()), "is not a whole list. Write it like [1, 0, 1].")
    inner = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"^[\[({]|,?\s*[\])}]$", ""))
    # Beside a semicolon, or in "[0,5 0,25]", a comma can only be a decimal mark.
    decimal_comma = cells.matches(inner, r";|^\d,\d+(\s+\d,\d+)+$")
    inner = pc.if_else(decimal_comma, pc.replace_substring(inner, ",", "."), inner)
    return pc.split_pattern_regex(pc.if_else(pc.equal(inner, ""), None, inner), r"\s*[,;|]\s*|\s+")
