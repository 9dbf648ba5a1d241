"""Cells as people and programs write them, read a column at a time."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats, Mask

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "<na>", "#n/a", "#na", "\\n", "missing"),
    *("-", "--", "–", "—", "−", "?", "."),
)
TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
EXACT = 1e-7  # covers a trip through float32
HEAD_ROWS = 1_000  # enough of a column to tell what kind it is

_WORTH_HANDING_BACK = 100e6  # bytes in use
_PLAIN = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234
_DECIMAL = {
    ".": r"^[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+)\.\d+(e[+-]?\d+)?$|^[+-]?[1-9]\d{0,2}(,\d{3}){2,}$",
    ",": r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+(e[+-]?\d+)?$|^[+-]?[1-9]\d{0,2}(\.\d{3}){2,}$",
}
_GROUPED = {mark: rf"^[+-]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{mark}\d*)?$" for mark, group in (".,", ",.")}


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column as floats. Cells that are empty, `stray` (not numbers) or `ambiguous` (1,234) are NaN."""

    values: Floats
    stray: Mask
    ambiguous: Mask


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """`Student Reward`, `studentReward` and `student_reward` are the same two words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])(?!R\b|R_)", " ", name.replace("Δ", " delta "))
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


def slug(name: str) -> str:
    return "_".join(words(name))


def mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.fill_null(False).to_numpy(zero_copy_only=False))


def matches(text: pa.Array, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(text, pattern))


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


def is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf"


def is_list(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.ArrowDtype) and is_list_type(column.dtype.pyarrow_dtype)


def is_list_type(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def arrow(column: pd.Series) -> pa.Array:
    array = pa.array(column, from_pandas=True)
    if isinstance(array, pa.ChunkedArray):
        return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    return array


def characters(strings: pa.Array) -> pa.Buffer:
    """The bytes of an array of large strings, end to end and not copied."""
    _, offsets, data = strings.buffers()
    first, last = np.frombuffer(offsets, np.int64)[[strings.offset, strings.offset + len(strings)]]
    return data[first:last] if last > first else pa.py_buffer(b"")


def series(array: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Arrow values under the few dtypes that the reader deals in."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return series(array.cast(kind.value_type))
    if is_list_type(kind):
        return pd.Series(pd.arrays.ArrowExtensionArray(array))
    if pa.types.is_nested(kind):
        return pd.Series(array.to_pylist(), dtype=object)
    if pa.types.is_null(kind):
        return pd.Series(np.full(len(array), np.nan))
    if pa.types.is_decimal(kind):
        return series(array.cast(pa.string()).cast(pa.float64()))
    if pa.types.is_string_view(kind):
        return series(array.cast(pa.large_string()))
    if pa.types.is_boolean(kind) and array.null_count:
        return array.to_pandas(types_mapper={kind: pd.BooleanDtype()}.get)
    if pa.types.is_integer(kind) and array.null_count and (pc.max(pc.abs(array)).as_py() or 0) > 2**53:
        return series(array.cast(pa.large_string()))  # a float would change the digits
    return array.to_pandas()


def release(columns: list[pa.ChunkedArray]) -> Iterator[pd.Series]:
    """Convert one column at a time, emptying `columns`, so that a file is never in memory twice."""
    while columns:
        column = columns.pop(0)
        yield series(column.combine_chunks() if is_list_type(column.type) else column)
        del column
        hand_back_memory()


def hand_back_memory() -> None:
    """Return what Arrow has freed to the system. On a small file, fetching it again costs more than it saves."""
    if pa.total_allocated_bytes() > _WORTH_HANDING_BACK:
        pa.default_memory_pool().release_unused()


def series_of(values: list[Any]) -> pd.Series:
    """Python values as a column: typed where they are of one kind, else each written as text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict} or (kinds == {list} and any(value and isinstance(value[0], dict) for value in values)):
        return pd.Series(values, dtype=object)
    try:
        return series(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return pd.Series([spell(value) for value in values], dtype="str")


def spell(value: Any) -> str | None:
    """One cell as text; lists and objects as JSON."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=_plain)
    elif pd.isna(value):
        return None
    elif isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return str(value).encode(errors="replace").decode()  # model output may hold half a surrogate pair


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def text(column: pd.Series) -> pa.Array:
    """Any column as strings, null where it is empty. Whole numbers have no decimals."""
    if is_text(column) or column.dtype.kind in "biu":
        return arrow(column).cast(pa.large_string())
    return pa.array([spell(value) for value in column.tolist()], pa.large_string())


def distinct(column: pd.Series) -> list[str]:
    return text(column).drop_null().unique().to_pylist()


def folded(column: pd.Series) -> pa.Array:
    """Trimmed lower-case strings, null for every spelling of a missing value."""
    lower = pc.utf8_lower(pc.utf8_trim_whitespace(text(column)))
    return pc.if_else(pc.is_in(lower, pa.array(MISSING)), None, lower)


def filled_head(column: pd.Series) -> pd.Series:
    """The first cells that hold something: enough to tell what kind of column this is."""
    for part in (column.head(HEAD_ROWS), column):
        filled = part[mask(pc.is_valid(folded(part)))] if is_text(part) else part.dropna()
        if len(filled) >= 20 or len(part) == len(column):
            break
    return filled.head(HEAD_ROWS)


def plain_numbers(cells: pa.Array) -> pa.Array | None:
    """The quick path: strings that are all numbers as a program writes them, or None."""
    for kind in (pa.int64(), pa.float64()):
        try:
            cells[:16].cast(kind)  # a failing cast is slow over a whole column
            numbers = cells.cast(kind)
        except pa.ArrowInvalid:
            continue
        whole = kind == pa.int64() or (pc.max(numbers).as_py() or 0) > 2**53
        return None if whole and are_codes(cells) else numbers
    return None


def are_codes(cells: pa.Array) -> bool:
    """Whether reading these strings as numbers would lose digits: 007, 0x1F or a 20-digit key."""
    return bool(matches(cells, r"^(0[\dxX]|\d{16,}$)").any())


def decimal_mark(cells: pa.Array) -> str | None:
    """The decimal mark that most of these strings prove, if any does."""
    bare = _bare(pc.utf8_lower(cells))
    certain = ~matches(bare, _EITHER_WAY)
    dots, commas = (np.count_nonzero(matches(bare, _DECIMAL[mark]) & certain) for mark in ".,")
    return None if dots == commas == 0 else "." if dots >= commas else ","


def _bare(cells: pa.Array) -> pa.Array:
    signed = pc.replace_substring_regex(cells, r"^\s*[−–]", "-")
    ungrouped = pc.replace_substring_regex(signed, r"(\d)[ '’\x{a0}\x{202f}\x{2009}](\d{3})", r"\1\2")
    return pc.replace_substring_regex(ungrouped, r"^[\s']+|[\s\x{a0}\x{202f}]*%?\s*$", "")


def read_numbers(column: pd.Series, decimal: str | None = None) -> Numbers:
    """Read numbers, percentages and booleans. `decimal` is the file's mark, used where the column proves none."""
    if is_text(column) and decimal != "," and (plain := plain_numbers(text(column))) is not None:
        column = plain.to_pandas()
    if is_number(column):
        nowhere = np.zeros(len(column), dtype=bool)
        return Numbers(column.to_numpy(dtype=np.float64, na_value=np.nan), nowhere, nowhere)
    encoded = pc.dictionary_encode(folded(column).fill_null(""))
    spellings, rows = encoded.dictionary, encoded.indices.to_numpy()
    bare = _bare(spellings)
    mark = decimal_mark(spellings) or decimal
    ambiguous = matches(bare, _EITHER_WAY) & matches(bare, ",") & (mark is None)
    mark = mark or "."
    ungrouped = pc.replace_substring(bare, "," if mark == "." else ".", "")
    bare = pc.if_else(matches(bare, _GROUPED[mark]), ungrouped, bare)
    if mark == ",":
        bare = pc.replace_substring(bare, ",", ".")
    readable = matches(bare, _PLAIN) & ~ambiguous
    percent = matches(spellings, "%$") & readable
    # Moving the point in the text gives the very float that 0.156 does; dividing 15.6 by 100 does not.
    shiftable = percent & ~matches(bare, "[a-z]")
    bare = pc.if_else(shiftable, pc.replace_substring_regex(bare, "^(.+)$", r"\1e-2"), bare)
    values = pc.if_else(readable, bare, None).cast(pa.float64()).to_numpy(zero_copy_only=False).copy()
    values[percent & ~shiftable] /= 100
    for word, truth in TRUTHS.items():
        values[mask(pc.equal(spellings, word))] = truth
    stray = np.isnan(values) & ~ambiguous & mask(pc.not_equal(spellings, ""))
    return Numbers(values[rows], stray[rows], ambiguous[rows])


def rounding_error(values: Floats) -> Floats:
    """The most that saving could have moved each value: half its last decimal, taking two decimals as the fewest."""
    error = np.full(len(values), EXACT)
    for decimals in range(6, 1, -1):
        error[np.abs(values - np.round(values, decimals)) < 0.5 * EXACT] = 0.5 * 10.0**-decimals + EXACT
    return error


def quote(value: Any) -> str:
    """A cell for a message: on one line, and short."""
    shown = " ".join((spell(value) or "").split())
    return f"'{shown if len(shown) <= 60 else shown[:45] + ' [...] ' + shown[-10:]}'"


def some(values: Any, limit: int = 3) -> str:
    """The first few of `values`, quoted."""
    return ", ".join(map(quote, list(values[:limit]))) + (", ..." if len(values) > limit else "")


def glimpse(frame: pd.DataFrame) -> pd.DataFrame:
    """A few rows as short text, for a preview: a column may hold lists, or values of mixed kinds."""
    return pd.DataFrame(
        {name: [(spell(cell) or "")[:200] for cell in column.tolist()] for name, column in frame.items()}
    )
