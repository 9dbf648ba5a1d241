"""Columns that sort rows into a few groups, and whether they cut across one question's rows."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rarscope.core.data.arrays import Ints
from rarscope.core.reading import cells, names
from rarscope.core.reading.lists import holds_lists
from rarscope.core.reading.sheet import Sheet

_MOST_VALUES = 200
_LONGEST_VALUE = 200
_FEWEST_QUESTIONS = 5  # to tell a design from chance


def labels(column: pd.Series) -> tuple[Ints, list[str]]:
    """Return each row's label as a number, -1 where it is empty, and the labels. Case and padding do not count."""
    codes, distinct = pd.factorize(_comparable(column))
    spelled = pc.utf8_trim_whitespace(cells.text(pd.Series(distinct))).to_pylist()
    first: dict[str, str] = {}
    for label in filter(None, spelled):
        first.setdefault(label.lower(), label)
    places = {label: place for place, label in enumerate(first)}
    return np.array([*(places.get(label.lower(), -1) for label in spelled), -1])[codes], list(first.values())


def find_label(labels: Sequence[str], name: str) -> str | None:
    """Return the label that `name` means. A file may be named without its suffix."""
    spellings = (lambda label: label, lambda label: label.removesuffix("".join(PurePosixPath(label).suffixes[-1:])))
    return next((label for spell in spellings for label in labels if spell(label).lower() == name.lower()), None)


def categories(sheet: Sheet) -> dict[str, tuple[str, ...]]:
    """Return the values of each column that has few, other than the ids, the question and the grades."""
    excluded = {column for role, column in sheet.roles.items() if role in ("id", "question", *names.GRADE_ROLES)}
    found = {}
    for label, column in sheet.frame.items():
        name = str(label)
        if name in excluded or not (cells.is_number(column) or cells.is_text(column)):
            continue
        always, head = name in (*sheet.file_columns, sheet.roles.get("side")), column.head(cells.HEAD_ROWS)
        if cells.is_text(head) and not always and (head.str.len().max() > _LONGEST_VALUE or holds_lists(head)):
            continue
        if always or all(part.nunique() <= _MOST_VALUES for part in (head, column)):
            found[name] = tuple(labels(column)[1])
    return found


def group_numbers(sheet: Sheet, *roles: str) -> Ints:
    """Number the rows so that those of one question, and with equal values in these roles, share a number."""
    codes = np.zeros(len(sheet.frame), dtype=np.int64)
    for column in (sheet.key, *map(sheet.roles.get, ("task", *roles))):
        if column:
            own, distinct = pd.factorize(_comparable(sheet.frame[column]), use_na_sentinel=False)
            codes = pd.factorize(codes * len(distinct) + own)[0]
    return codes


def values_per_group(column: pd.Series, groups: Ints) -> Ints:
    codes, distinct = pd.factorize(_comparable(column))
    pairs = pd.unique((groups * len(distinct) + codes)[codes >= 0])
    return np.bincount(pairs // max(len(distinct), 1), minlength=groups.max() + 1)


def splitting_columns(sheet: Sheet, columns: Sequence[str]) -> list[str]:
    """Return those of the columns that have several values among some question's rows."""
    if not (columns and sheet.key):
        return []
    groups = group_numbers(sheet)
    return [name for name in columns if values_per_group(sheet.frame[name], groups).max() > 1]


def dividing_columns(sheet: Sheet, columns: Iterable[str]) -> list[str]:
    """Return those of the columns that seem to part a question's rows into different things, not more samples.

    Such a column has a name like `model`, or is text that gives every question the same set of values.
    """
    if sheet.key is None:
        return []
    groups = group_numbers(sheet, "side", "round")
    found = []
    for name in columns:
        if name in sheet.roles.values() or names.numbers_samples(name):
            continue
        column = sheet.frame[name]
        named = name in sheet.file_columns or names.names_group(name)
        if not (named or (cells.is_text(column) and not names.names_output(name) and len(groups) > groups.max() + 1)):
            continue
        counts = values_per_group(column, groups)
        with_every_value = np.mean(counts == column.nunique())
        if named:
            divides = cells.is_text(column) or with_every_value > 0.5  # a `step` may also count a sample's steps
        else:
            divides = (
                with_every_value > 0.9 and len(counts) >= _FEWEST_QUESTIONS and not sheet.is_log and _is_even(column)
            )
        if divides and counts.max() > 1:
            found.append(name)
    return found


def condition_columns(sheet: Sheet, columns: Iterable[str]) -> list[str]:
    """Return the dividing columns that could hold the conditions, as they divide most questions."""
    dividing = dividing_columns(sheet, columns)
    return [name for name in dividing if np.mean(values_per_group(sheet.frame[name], group_numbers(sheet)) > 1) >= 0.5]


def is_plain(column: pd.Series) -> bool:
    return cells.is_text(column) or cells.is_number(column)


def _comparable(column: pd.Series) -> pd.Series:
    """Lists and objects cannot be hashed, so they are compared as text."""
    return column if is_plain(column) else cells.series(cells.text(column))


def _is_even(column: pd.Series) -> bool:
    """A design gives each value about as many rows, where an outcome such as a stop reason does not."""
    counts = column.value_counts()
    return bool(counts.min() >= 0.9 * counts.max())
