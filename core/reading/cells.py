"""Cells as people and programs write them, read a column at a time."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType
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
TRUTHS = MappingProxyType({"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0})
VERDICTS = dict.fromkeys(("correct", "right", "pass", "passed", "success", "c"), 1.0)
VERDICTS |= dict.fromkeys(("incorrect", "wrong", "fail", "failed", "failure", "i"), 0.0)
GRADE_WORDS = {**TRUTHS, **VERDICTS, **dict.fromkeys(("error", "errored", "unscored", "ungraded"), np.nan)}
EXACT = 1e-7  # covers a trip through float32
HEAD_ROWS = 1_000  # enough of a column to tell what kind it is
MOST_LABELS = 60  # A column with more values than this is no list of versions or settings.

_TEXT = pd.StringDtype("pyarrow", np.nan)
_MISSING = pa.array(MISSING)
_LOOKS_LIKE_LIST = r"^(?:[\[({]|(?:np\.)?array\(|tensor\(|[01](?:[,;| ]+[01]){2,}$)"
_NUMBER_LIKE = r"(?i)^\s*(?:[-−+($€£]*\.?\d[\d.,\pZ'’]*(e[-+]?\d+)?[-%)]?|-?inf|true|false|yes|no)\s*$"
_COMBINING = r"[\pM\x{1160}-\x{11ff}]"  # Accents, and the vowels and finals of Korean syllables.
_PLAIN = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 and 1.234
_DECIMAL = {
    ".": r"^[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+)\.\d+(e[+-]?\d+)?$|^[+-]?[1-9]\d{0,2}(,\d{3}){2,}$",
    ",": r"^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+(e[+-]?\d+)?$|^[+-]?[1-9]\d{0,2}(\.\d{3}){2,}$",
}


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
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def arrow(column: pd.Series) -> pa.Array:
    array = pa.array(column, from_pandas=True)
    return joined(array) if isinstance(array, pa.ChunkedArray) else array


def joined(chunks: pa.ChunkedArray) -> pa.Array:
    """Return the chunks as one array. Arrow's own `combine_chunks` would copy even a single one."""
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def series(array: pa.Array | pa.ChunkedArray) -> pd.Series:
    """Return Arrow values under the few dtypes that the reader deals in."""
    kind = array.type
    if isinstance(kind, pa.JsonType):
        return pd.Series([json.loads(cell or "null") for cell in array.to_pylist()], dtype=object)
    if is_list_type(kind):
        return pd.Series(pd.arrays.ArrowExtensionArray(array))
    if kind in (pa.string(), pa.large_string()):
        return pd.Series(pd.arrays.ArrowStringArray(array, dtype=_TEXT), copy=False)  # type: ignore[call-arg]
    if pa.types.is_null(kind):
        return pd.Series(np.full(len(array), np.nan))
    return array.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get if array.null_count else None)


def plain(array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Return a column under a type that `series` keeps whole. Objects become JSON, to be joined whatever their keys."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return plain(array.cast(kind.value_type))
    if re.search(r"\b(struct|map)<", str(kind)):
        return _as_json(array.to_pylist())
    # A float would change the digits of a long key, and pandas makes floats of integers with gaps.
    too_long = pa.types.is_integer(kind) and array.null_count and (pc.max(array).as_py() or 0) > 2**53
    return array.cast(pa.large_string()) if too_long or str(kind).startswith(("decimal", "string_view")) else array


def array_of(values: list[Any]) -> pa.Array:
    """Return Python values as a column: typed where they are of one kind, else each written as text."""
    if _hold_objects(values):
        return _as_json(values)
    try:
        return plain(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return pa.array(map(spell, values), pa.large_string())


def _as_json(values: list[Any]) -> pa.Array:
    spelled = [None if value is None else json.dumps(value, default=_plain) for value in values]
    return pa.array(spelled, pa.json_(pa.large_string()))


def _hold_objects(values: list[Any]) -> bool:
    """Whether some values are objects, or lists that start with one."""
    kinds = set(map(type, values))
    if list in kinds:
        kinds |= {type(value[0]) for value in values if isinstance(value, list) and value}
    return any(issubclass(kind, dict) for kind in kinds)


def spell(value: Any) -> str | None:
    """One cell as text; lists and objects as JSON."""
    if isinstance(value, list | tuple | dict | np.ndarray):
        value = json.dumps(value, ensure_ascii=False, default=_plain)
    elif isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 2**53:
        value = int(value)
    elif not isinstance(value, str) and pd.isna(value):
        return None
    return str(value).encode(errors="replace").decode()  # model output may hold half a surrogate pair


def spell_or_blank(value: Any) -> str:
    return spell(value) or ""


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def text(column: pd.Series) -> pa.Array:
    """Any column as strings, null where it is empty. Whole numbers have no decimals."""
    if is_text(column) or column.dtype.kind in "biu":
        return arrow(column).cast(pa.large_string())
    is_filled = column.notna().to_numpy()
    spelled = pa.array(map(spell, column[is_filled].tolist()), pa.large_string())
    return spelled.take(pa.array(np.cumsum(is_filled) - 1, mask=~is_filled))


def lengths(column: pd.Series) -> Floats:
    """Count each cell's characters, NaN if it has none. An accent that is stored apart from its letter adds nothing."""
    texts = pa.array(column.astype("str"))  # This is left in its chunks, as joining those would copy every text.
    counts = pc.utf8_length(texts).fill_null(0).to_numpy().astype(np.float64)
    if counts.sum() < pc.sum(pc.binary_length(texts), min_count=0).as_py():  # ASCII needs no search.
        apart = pc.match_substring_regex(texts, _COMBINING).fill_null(False)
        counts[mask(apart)] = pc.utf8_length(pc.utf8_normalize(texts.filter(apart), "NFC")).to_numpy()
    return np.where(counts > 0, counts, np.nan)


def are_equal(first: pd.Series, second: pd.Series) -> bool:
    """Whether two columns hold the same cells in the same order, whatever their indexes."""
    return first.reset_index(drop=True).equals(second.reset_index(drop=True)) or (
        first.dtype != second.dtype and text(first).equals(text(second))
    )


def is_unique(column: pd.Series) -> bool:
    """Whether no cell recurs, empty or not. Sorting ids takes a fraction of the time and memory of hashing them."""
    ordered = text(column).fill_null("").sort()
    return not mask(pc.equal(ordered[1:], ordered[:-1])).any()


def reindexed(frame: pd.DataFrame, index: Any) -> pd.DataFrame:
    """Return the frame on these rows, some of which it may lack. Booleans stay booleans beside the gaps."""
    return frame.astype(dict.fromkeys(frame.select_dtypes("bool"), "boolean")).reindex(index)


def are_slips(at_fault: Mask) -> bool:
    """Whether these cells are so few that they must be reported, and may decide nothing."""
    return bool(np.count_nonzero(at_fault) <= max(0.1 * len(at_fault), 1))


def distinct(column: pd.Series) -> list[str]:
    return text(column).drop_null().unique().to_pylist()


def folded(column: pd.Series) -> pa.Array:
    """Trimmed lower-case strings, null for every spelling of a missing value."""
    lower = pc.utf8_lower(pc.utf8_trim_whitespace(text(column)))
    return pc.if_else(pc.is_in(lower, _MISSING), None, lower)


def filled_head(column: pd.Series) -> pd.Series:
    """The first cells that hold something: enough to tell what kind of column this is."""
    for part in (column.iloc[:HEAD_ROWS], column):
        is_filled = mask(pc.is_valid(folded(part))) if is_text(part) else part.notna().to_numpy()
        if is_filled.sum() >= 20:
            break
    return part.iloc[np.flatnonzero(is_filled)[:HEAD_ROWS]]


def holds_lists(column: pd.Series) -> bool:
    """Whether a column holds lists, as such or written out."""
    if not is_text(column):
        return is_list(column)
    head = folded(filled_head(column))
    return 2 * int(matches(head, _LOOKS_LIKE_LIST).sum()) > len(head)


def holds_numbers(column: pd.Series) -> bool:
    """Whether a column holds numbers, give or take stray cells or a word or two for a missing value."""
    if not is_text(column):
        return is_number(column)
    spellings, counts = text(filled_head(column)).value_counts().flatten()
    numeric, rows = matches(spellings, _NUMBER_LIKE), counts.to_numpy()
    few_words = (~numeric).sum() <= min(3, numeric.sum() - 1)
    return bool(few_words or 2 * rows[numeric].sum() >= max(rows.sum(), 1))


def are_labels(cells: pa.Array) -> bool:
    """Whether reading these strings as numbers would lose something, as with 007, a 20-digit key or version 3.10."""
    spellings = cells.unique().drop_null()
    if matches(spellings, r"^(0[\dxX]|\d{16,}$)").any():
        return True
    if not matches(spellings, r"^\d+\.\d+0$").any():
        return False
    # A measurement ends in a zero only where all are written with the same number of decimals.
    decimals = pc.utf8_length(pc.struct_field(pc.extract_regex(spellings, r"\.(?P<decimals>\d+)$"), 0))
    return pc.count_distinct(decimals).as_py() > 1 or len(spellings) <= min(MOST_LABELS, len(cells) / 2)


def plain_numbers(cells: pa.Array) -> pa.Array | None:
    """The quick path: strings that are all numbers as a program writes them, or None."""
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            cells[:16].cast(kind)  # A failing cast is slow over a whole column.
            return cells.cast(kind)
    return None


def decimal_mark(cells: pa.Array) -> str | None:
    """Return the decimal mark that most of these strings prove, if any does."""
    bare = _bare(pc.utf8_lower(cells))
    certain = ~matches(bare, _EITHER_WAY)
    dots, commas = (np.count_nonzero(matches(bare, _DECIMAL[mark]) & certain) for mark in ".,")
    return None if dots == commas == 0 else ".,"[bool(commas > dots)]


def _bare(cells: pa.Array) -> pa.Array:
    signed = pc.replace_substring_regex(cells, r"^\s*[−–]", "-")
    ungrouped = pc.replace_substring_regex(signed, r"(\d)[ '’\x{a0}\x{202f}\x{2009}](\d{3})", r"\1\2")
    return pc.replace_substring_regex(ungrouped, r"^[\s']+|[\s\x{a0}\x{202f}]*%?\s*$", "")


def read_numbers(column: pd.Series, decimal: str | None = None, meanings: Mapping[str, float] = TRUTHS) -> Numbers:
    """Read numbers, percentages, and the words in `meanings`.

    Only cells such as 1,234 leave their decimal mark open. It is then the column's, or else `decimal`, the file's.
    """
    if is_text(column) and decimal != "," and (quick := plain_numbers(text(column))) is not None:
        column = quick.to_pandas()
    if is_number(column):
        nowhere = np.zeros(len(column), dtype=bool)
        return Numbers(column.to_numpy(dtype=np.float64, na_value=np.nan), nowhere, nowhere)

    encoded = pc.dictionary_encode(text(column), null_encoding="encode")
    spellings, rows = folded(series(encoded.dictionary)).fill_null(""), encoded.indices.to_numpy()
    bare, mark = _bare(spellings), decimal_mark(spellings) or decimal
    is_open = matches(bare, _EITHER_WAY)
    ambiguous = is_open & matches(bare, ",") & (mark is None)
    has_comma = np.where(is_open, mark == ",", matches(bare, _DECIMAL[","]))
    has_point = ~has_comma & (is_open | matches(bare, _DECIMAL["."]))
    bare = pc.if_else(has_point, pc.replace_substring(bare, ",", ""), bare)
    bare = pc.if_else(has_comma, pc.replace_substring(pc.replace_substring(bare, ".", ""), ",", "."), bare)
    readable = matches(bare, _PLAIN) & ~ambiguous
    # Moving the point in the text gives the very float that 0.156 does; dividing 15.6 by 100 does not.
    percent = matches(spellings, "%$") & readable
    shiftable = percent & ~matches(bare, "[a-z]")
    bare = pc.if_else(shiftable, pc.replace_substring_regex(bare, "^(.+)$", r"\1e-2"), bare)
    values = pc.if_else(readable, bare, None).cast(pa.float64()).to_numpy(zero_copy_only=False).copy()
    values[percent & ~shiftable] /= 100
    word = pc.index_in(spellings, pa.array(["", *meanings])).fill_null(-1).to_numpy()
    values = np.where(word < 0, values, np.array([np.nan, *meanings.values()])[word])
    return Numbers(values[rows], (~readable & ~ambiguous & (word < 0))[rows], ambiguous[rows])


def rounding_error(values: Floats) -> Floats:
    """The most that saving could have moved each value: half its last decimal, taking two decimals as the fewest."""
    error = np.full(len(values), EXACT)
    for decimals in range(6, 1, -1):
        error[np.abs(values - np.round(values, decimals)) < 0.5 * EXACT] = 0.5 * 10.0**-decimals + EXACT
    return error


def quote(value: Any) -> str:
    """A cell for a message: on one line, and short."""
    shown = " ".join(spell_or_blank(value).split())
    return f"'{shown if len(shown) <= 60 else shown[:45] + ' [...] ' + shown[-10:]}'"


def some(values: Any, limit: int = 3) -> str:
    """The first few of `values`, quoted."""
    return ", ".join(map(quote, list(values[:limit]))) + (", ..." if len(values) > limit else "")
