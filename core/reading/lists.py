"""Cells that hold a list, in any spelling, as flat arrays."""

import ast
import json
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.lists import Lists
from rarscope.core.reading import cells

_GRADE = r"(?:[01](?:\.0?)?|[Tt]rue|[Ff]alse)"
_USUAL = re.compile(rf"^\[\s*(?:{_GRADE}(?:(?:,\s*|\s+){_GRADE})*)?\s*\]$")
_AS_BYTES = bytes.maketrans(b"01FfTt]", bytes([0, 1, 0, 0, 1, 1, 2]))
_NOT_GRADES = bytes(set(range(256)) - set(b"01FfTt]"))
_UNBRACKETED = r"^[01](?:[,;| ]+[01])*$"


class BrokenList(Exception):
    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row, self.problem = row, problem


def usual_grades(text: pa.Array) -> Lists | None:
    """The quick path, for 0/1 lists as Python, JSON and NumPy print them; None if any cell is something else.

    Once every cell is known to be well formed, each grade is one telling byte, so no cell has to be split.
    """
    text = text.fill_null("[]").cast(pa.large_string())
    if not (len(text) and _USUAL.match(text[0].as_py())):
        return None
    offsets = np.frombuffer(text.buffers()[1], np.int64)[text.offset :][: len(text) + 1]
    raw = np.frombuffer(text.buffers()[2], np.uint8)[offsets[0] : offsets[-1]]
    # With every 1 written as 0, few cells differ, and only those few need to be matched. That alone would pass 0.1.
    zeros, whole = raw - (raw == ord("1")), re.sub(rb"\.0", b"", raw.data)
    shapes = pa.LargeStringArray.from_buffers(len(text), pa.py_buffer(offsets - offsets[0]), pa.py_buffer(zeros))
    if re.search(rb"\.1", whole) or not cells.matches(shapes.unique(), _USUAL.pattern).all():
        return None
    marks = whole.translate(_AS_BYTES, _NOT_GRADES)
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
    flat = array.flatten()
    if not flat.null_count and (pa.types.is_integer(flat.type) or flat.type == pa.bool_()):
        return Lists.of(flat.to_numpy(zero_copy_only=False), lengths_of(array))
    items = cells.series(flat)
    lists = Lists.of(cells.read_numbers(items, ".", cells.GRADE_WORDS).values, lengths_of(array))
    if (unread := np.isnan(lists.values)).any():
        item = int(unread.argmax())
        entry = cells.quote(items.iloc[item]) if cells.spell(items.iloc[item]) else "an empty entry"
        raise BrokenList(lists.row_of(item), f"holds {entry}, which is not a grade. Use 0 and 1, or true and false.")
    return lists


def numbers_of(column: pd.Series) -> Floats:
    """Return the numbers or grades in a column, or in its lists. There are none if it mostly holds other things."""
    if cells.holds_lists(column):
        with suppress(BrokenList):
            return read_lists(column).values.astype(np.float64)
    read = cells.read_numbers(column, None, cells.GRADE_WORDS)
    return read.values[np.isfinite(read.values) & cells.are_slips(read.stray)]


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
