"""The few rows that people add at the top or bottom of a spreadsheet: totals, averages, units and footnotes."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from rarscope.core.reading import cells, names
from rarscope.core.reading.sheet import Sheet

_EDGE_ROWS = 6
_FEWEST_SUMMED = 4
_LABEL = re.compile(
    r"(?:grand |sub-? ?)?(?:(?P<total>totals?)|(?P<task>sum|count|n|min|max)"
    r"|mean|average|avg|overall|median|std(?: ?dev)?|sd|sem|gesamt|summe|mittelwert|moyenne)"
    r"(?: ?\(.*\)| (?:mean|average|accuracy|reward|delta))?[:.]?",
    re.IGNORECASE,
)
_SUBTOTAL = ("Subtotal", "SUBTOTAL")  # the one label that is no question wherever it stands
_UNITS = re.compile(r"[\W_]+|\([a-z% ]+\)|\[[a-z% ]+\]")


def drop_totals(sheet: Sheet) -> None:
    """Leave out the summary rows at either end, with a notice."""
    rows, labels = range(len(sheet.frame)), sheet.frame.iloc[:, 0]
    last = len(rows) - _count_summaries(sheet, rows[:0:-1])
    first = _count_summaries(sheet, rows[: last - 1])
    dropped = np.ones(len(rows), dtype=bool)
    dropped[first:last] = cells.is_text(labels) and labels.iloc[first:last].isin(_SUBTOTAL)
    if dropped.any():
        label = cells.quote(next(iter(_filled(sheet, int(dropped.argmax())).values()), ""))
        sheet.note("totals_row", f"{sheet.name}: {sheet.rows_label(dropped)} ({label}) left out as a total or a note.")
        # A slice keeps the columns' memory shared, where a mask would copy them.
        sheet.frame = sheet.frame.iloc[~dropped if dropped[first:last].any() else slice(first, last)]


def _count_summaries(sheet: Sheet, inwards: range) -> int:
    """Count the summary rows at one edge. A label that could name a task counts only outside one that could not."""
    count = 0
    for place, row in enumerate(inwards[:_EDGE_ROWS], 1):
        filled = _filled(sheet, row)
        if _is_note(sheet, row, filled) or (row == len(sheet.frame) - 1 and _sums_those_above(sheet, filled)):
            count = place
        elif not filled or not (label := _label(sheet, filled)):
            break
        elif not _could_be_task(label, sheet.frame[next(iter(filled))].dropna()):
            count = place
    return count


def _filled(sheet: Sheet, row: int) -> dict[str, str]:
    spelled = {name: (cells.spell(column.iloc[row]) or "").strip() for name, column in sheet.frame.items()}
    return {str(name): cell for name, cell in spelled.items() if cell.lower() not in (*cells.MISSING, "[]")}


def _is_note(sheet: Sheet, row: int, filled: dict[str, str]) -> bool:
    """Whether a row holds only units or dashes, or ends the sheet with a sentence or with numbers that have no id."""
    first = sheet.frame.iloc[:, 0]
    has_ids, is_at_end = names.is_id(str(first.name)), row > len(first) / 2
    if all(map(_UNITS.fullmatch, filled.values())):
        return bool(filled) or has_ids
    if first.name not in filled:
        return is_at_end and has_ids and not first.iloc[:row].hasnans and _are_numbers(filled.values())
    is_alone = is_at_end and len(filled) == 1 < len(sheet.frame.columns)
    return is_alone and " " in filled[str(first.name)] and names.rank("question", str(first.name)) is None


def _sums_those_above(sheet: Sheet, filled: dict[str, str]) -> bool:
    """Whether each number of the last row is its column's sum or mean. The label may be in any language, or missing."""
    columns = [name for place, name in enumerate(filled) if place or re.search(r"\d", filled[name])]
    if len(sheet.frame) <= _FEWEST_SUMMED or len(columns) < 2 or any(map(names.is_id, columns)):
        return False
    is_new = False
    for name in columns:
        last = cells.read_numbers(sheet.frame[name].iloc[-1:], sheet.decimal).values
        if not np.isfinite(last[0]):
            return False
        above = cells.read_numbers(sheet.frame[name].iloc[:-1], sheet.decimal).values
        above = above[np.isfinite(above)]
        if not len(above) or (np.abs([above.sum(), above.mean()] - last) > cells.rounding_error(last)).all():
            return False
        is_new |= last[0] not in above  # A row of constants is its own mean.
    return is_new


def _are_numbers(spelled: Iterable[str]) -> bool:
    """A spreadsheet's errors, such as #DIV/0!, count as numbers."""
    return not any(re.search(r"^\[|[^\W\d_]{2}", cell) for cell in spelled if cell[0] != "#")


def _label(sheet: Sheet, filled: dict[str, str]) -> re.Match[str] | None:
    """Return a row's plain label, if nothing but numbers follows it and no other row has it."""
    (column, label), *others = filled.items()
    found = _LABEL.fullmatch(label)
    is_plain = found and _are_numbers(cell for _, cell in others)
    return found if is_plain and sheet.frame[column].eq(label).sum() <= 1 else None


def _could_be_task(label: re.Match[str], ids: pd.Series) -> bool:
    """Among ids such as `Sort` and `reverse`, `Max` and `mean` are two more. Among numbered ids they are not."""
    among_numbered = label[0] != "sum" and re.search(r"\d", str(ids.iloc[len(ids) // 2]))
    return not (label["total"] or among_numbered) and bool(label["task"] or label[0].islower())
