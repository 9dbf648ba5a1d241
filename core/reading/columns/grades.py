"""Grades on any scale, brought to 0 to 1: pass and fail, -1 and 1, percentages, or counts out of k."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Mask
from rarscope.core.data.errors import Notice
from rarscope.core.reading import cells, names
from rarscope.core.reading.lists import BrokenList, Lists, holds_lists, read_lists
from rarscope.core.reading.sheet import Sheet

Scale = tuple[float, float]

_WORDS = dict.fromkeys(("correct", "right", "pass", "passed", "success", "c"), 1.0)
_WORDS |= dict.fromkeys(("incorrect", "wrong", "fail", "failed", "failure", "i"), 0.0)
_UNGRADED = ("error", "errored", "unscored", "ungraded")
_COUNT_WORDS = {"correct", "passed", "successes", "solved", "count", "n", "num"}
_LARGEST_USUAL_K = 64  # numbers up to here could be counts of right answers, so they do not prove a percentage
_NOISE = 1e-6


class OtherScale(Exception):
    """A column's grades are not from 0 to 1, and do not prove what they are."""

    def __init__(self, sheet: Sheet, column: str, values: Floats) -> None:
        super().__init__(
            f"{sheet.name}: '{column}' runs from {values.min():g} to {values.max():g}, which is not a grade from 0 "
            "to 1. Say what its scale is, give k if it counts right answers, or choose another column."
        )
        self.sheet = sheet


def are_binary(values: Floats) -> bool:
    return bool(np.isin(values, (0, 1)).all() or np.isin(values, (-1, 1)).all())


def are_grades(values: Floats) -> bool:
    return not _outside(values).any() or are_binary(values)


def _outside(values: Floats) -> np.ndarray:
    return (values < -_NOISE) | (values > 1 + _NOISE)


def first_values(sheet: Sheet, name: str) -> Floats:
    """Return the grades in a column's first rows, or none if it holds other things."""
    head = cells.filled_head(sheet.frame[name])
    if holds_lists(head):
        try:
            return read_lists(head).values.astype(np.float64)
        except BrokenList:
            return np.empty(0)
    if not (cells.is_number(head) or cells.is_text(head)):
        return np.empty(0)
    values, unread = _read(head, sheet.decimal)
    return np.empty(0) if unread.any() else values[np.isfinite(values)]


def _read(column: pd.Series, decimal: str | None) -> tuple[Floats, Mask]:
    """Return numbers and words as grades, NaN for an ungraded sample, and the cells that are none of these."""
    read = cells.read_numbers(column, None if cells.is_number(column) else decimal)
    unread = read.stray | read.ambiguous
    if not unread.any():
        return read.values, unread
    spelled = cells.series(cells.folded(column))
    values = np.where(read.stray, spelled.map(_WORDS).to_numpy(dtype=np.float64, na_value=np.nan), read.values)
    return values, unread & np.isnan(values) & ~spelled.isin(_UNGRADED).to_numpy()


def read_grades(sheet: Sheet, name: str) -> Floats:
    """Return each row's grade from 0 to 1, NaN where the sample errored or was not scored."""
    values, unread = _read(sheet.frame[name], sheet.decimal)
    sheet.refuse(name, unread | _outside(values), "is not a grade. Use 0 to 1, true and false, or pass and fail.")
    return np.clip(values, 0, 1)


def differ(sheet: Sheet, first: str, second: str) -> bool:
    """Whether two columns of grades, or of lists of them, give some row another result."""
    return share_alike(sheet, first, second) < 1


def share_alike(sheet: Sheet, first: str, second: str) -> float:
    """Return the share of rows, among those that have both, on which two columns agree to two decimals."""
    gaps = np.abs(_means(sheet, first)[:, None] - _means(sheet, second))
    gaps = np.fmin.reduce(gaps.reshape(-1, len(sheet.frame)))
    return float(np.mean(gaps[~np.isnan(gaps)] < 0.0101)) if not np.isnan(gaps).all() else 1.0


def _means(sheet: Sheet, name: str) -> Floats:
    """Return a row of results for each way to read a column: a list's mean is of all of it, or of its originals."""
    try:
        lists = read_lists(sheet.frame[name]) if holds_lists(sheet.frame[name]) else None
    except BrokenList:
        return np.full((1, len(sheet.frame)), np.nan)  # The cell is reported if the column is used.
    if lists is None:
        return _read(sheet.frame[name], sheet.decimal)[0][None]
    stated = sheet.read_numbers(sheet.roles["k_original"]).values if "k_original" in sheet.roles else np.nan
    both = (lists.lengths, np.fmin(np.maximum(stated, 0), lists.lengths).astype(np.int32))
    return np.array([lists.sum_of_first(k) / np.where(k > 0, k, np.nan) for k in both])


def likely_scale(sheet: Sheet, columns: Iterable[str]) -> Scale | None:
    """Return a preset for the scale of these columns, if one is needed."""
    values = np.concatenate([np.empty(0), *(first_values(sheet, name) for name in columns)])
    if are_grades(values) or _evident_scale(values, percent=False):
        return None
    low, high = float(np.floor(values.min())), float(np.ceil(values.max()))
    top = next((top for top in (1.0, 5.0, 10.0, 100.0) if high <= top), high)
    return (low if low < 0 or (low, top) == (1, 5) else 0.0), top


def _evident_scale(values: Floats, *, percent: bool) -> Scale | None:
    if not len(values):
        return None
    if np.isin(values, (-1, 1)).all():
        return -1.0, 1.0
    mostly_large = np.count_nonzero(values > 1) >= 0.5 * np.count_nonzero(values) and values.max() > _LARGEST_USUAL_K
    return (0.0, 100.0) if values.min() >= 0 and values.max() <= 100 and (percent or mostly_large) else None


def settle_grades(sheets: Sequence[Sheet], scale: Scale | None, k: int | None) -> tuple[Scale | None, list[Notice]]:
    """Rewrite the sheets' grades as 0 to 1. Return their scale, and notices of what was not stated.

    The sheets are judged together, since a run that gets everything right shows no scale of its own.
    """
    columns = [
        (sheet, role, sheet.roles[role]) for sheet in sheets for role in names.GRADE_ROLES if role in sheet.roles
    ]
    listed = [(sheet, name) for sheet, _, name in columns if holds_lists(sheet.frame[name])]
    single = [(sheet, role, name) for sheet, role, name in columns if (sheet, name) not in listed]
    notices = [notice for sheet, _, name in single for notice in _read_words(sheet, name)]
    notices += [notice for sheet, name in listed for notice in _read_listed_words(sheet, name)]
    numbers = [(sheet, name, sheet.read_numbers(name).values) for sheet, role, name in single if "_correct" not in role]
    if not scale and (counted := _read_counts(numbers, k)):
        notices, numbers = notices + counted, []
    # Lists can be long, so only those that start off the scale are read here.
    if any(_outside(first_values(sheet, name)).any() for sheet, name in listed):
        numbers += [(sheet, name, sheet.lists(name).values.astype(np.float64)) for sheet, name in listed]
    found = scale or _shared_scale(numbers)
    if found is None:
        return None, notices
    for sheet, name, values in numbers:
        _rescale(sheet, name, values, found)
    for sheet in (sheet for sheet in sheets if "delta" in sheet.roles):
        deltas = sheet.numbers(sheet.roles["delta"])
        if scale or (np.abs(deltas) > 1).any():
            sheet.frame[sheet.roles["delta"]] = deltas / (found[1] - found[0])
    if not scale:
        graded = cells.some(list(dict.fromkeys(name for _, name, _ in numbers)))
        notices.append(Notice("grade_scale", f"In {graded}, {found[0]:g} was read as wrong and {found[1]:g} as right."))
    return found, notices


def _read_words(sheet: Sheet, name: str) -> list[Notice]:
    column = sheet.frame[name]
    words = _WORDS.keys() & cells.folded(column).unique().to_pylist() if cells.is_text(column) else ()
    if not words:
        return []
    sheet.frame[name] = read_grades(sheet, name)
    meanings = ", ".join(f"'{word}' as {'right' if _WORDS[word] else 'wrong'}" for word in sorted(words))
    return [Notice("grade_scale", f"The words in '{name}' were read as grades: {meanings}.")]


def _read_listed_words(sheet: Sheet, name: str) -> list[Notice]:
    if len(first_values(sheet, name)):
        return []
    try:
        lists = read_lists(sheet.frame[name], _WORDS)
    except BrokenList:
        return []  # The cell is reported when the grades are read.
    if not len(lists.values):
        return []
    sheet.frame[name] = lists.to_column()
    return [Notice("grade_scale", f"The lists in '{name}' were read as grades: words such as 'pass' as right.")]


def _read_counts(numbers: list[tuple[Sheet, str, Floats]], k: int | None) -> list[Notice]:
    """Whole numbers above 1, beside a stated k, are right answers out of k."""
    ks = [k or ("k" in sheet.roles and sheet.whole_numbers(sheet.roles["k"])) for sheet, _, _ in numbers]
    largest = max((np.nanmax(values, initial=0) for _, _, values in numbers), default=0)
    named = all(_COUNT_WORDS & set(cells.words(name)) for _, name, _ in numbers)
    if (
        largest <= 1
        or any(each is False for each in ks)
        or any((values > np.floor(values)).any() for _, _, values in numbers)
    ):
        return []
    over = [values > each for (_, _, values), each in zip(numbers, ks, strict=True)]
    if not named and (largest > _LARGEST_USUAL_K or any(rows.any() for rows in over)):
        return []
    for (sheet, name, values), each, rows in zip(numbers, ks, over, strict=True):
        sheet.refuse(name, rows, "is more than this row's k. Correct the count or k.")
        sheet.refuse(name, np.isnan(each) & ~np.isnan(values), "is a count, but this row has no k. Fill it in.")
        sheet.frame[name] = values / np.maximum(each, 1)
    graded = cells.some(list(dict.fromkeys(name for _, name, _ in numbers)))
    return [Notice("grade_scale", f"The numbers in {graded} were read as right answers out of k.")]


def _shared_scale(numbers: list[tuple[Sheet, str, Floats]]) -> Scale | None:
    """The scale that the grades prove. None if it is 0 to 1, give or take stray cells, which are reported later."""
    if not any(_outside(values).any() for _, _, values in numbers):
        return None
    finite = [(sheet, name, values[np.isfinite(values)]) for sheet, name, values in numbers]
    percent = all(names.in_percent(name) for _, name, _ in finite)
    found = _evident_scale(np.concatenate([values for _, _, values in finite]), percent=percent)
    # One column of fractions beside one of percentages is two scales.
    if found and all(percent or _outside(values).any() or np.isin(values, found).all() for _, _, values in finite):
        return found
    for sheet, name, values in finite:
        if np.count_nonzero(_outside(values)) > max(0.1 * len(values), 1):
            raise OtherScale(sheet, name, values)
    return None


def _rescale(sheet: Sheet, name: str, values: Floats, scale: Scale) -> None:
    low, high = scale
    scaled = (values - low) / (high - low)
    problem = f"is outside the scale of {low:g} to {high:g}. Correct it, or the scale."
    if holds_lists(sheet.frame[name]):
        lists = Lists.of(scaled, sheet.lists(name).lengths)
        if _outside(scaled).any():
            raise sheet.fault(name, lists.row_of(_outside(scaled).argmax()), problem)
        sheet.frame[name] = lists.to_column()
    else:
        sheet.refuse(name, sheet.read_numbers(name).stray, "is not a number. Correct it, or empty the cell.")
        sheet.refuse(name, _outside(scaled), problem)
        sheet.frame[name] = scaled
