"""Rows that a spreadsheet adds around the questions: totals, averages and footnotes."""

import re

import numpy as np

from rarscope.core.reading import cells
from rarscope.core.reading.sheet import Sheet, mostly_numbers

_TOTAL = r"(grand |sub-? ?)?totals?"
_SUMMARY = rf"{_TOTAL}|sums?|means?|averages?|avg|overall|all|median|summary|count|min|max|std|stdev|sd|gesamt|summe"
_SUFFIX = r"( ?(\(.*\)|/ ?\w+|mean|average|rows|questions|of all))?[:.]?"
_EDGE_ROWS = 12


def drop_totals(sheet: Sheet) -> None:
    """Leave out summary rows, each with a notice."""
    rows = len(sheet.frame)
    dropped = np.zeros(rows, dtype=bool)
    for edge in (range(rows - 1, max(rows - _EDGE_ROWS, 0), -1), range(min(rows - 1, _EDGE_ROWS))):
        for row in edge:
            if not (_is_labelled_summary(sheet, row, _SUMMARY) or _is_note(sheet, row, at_end=edge.step < 0)):
                break
            dropped[row] = True
    label = sheet.frame[sheet.roles.get("id", sheet.frame.columns[0])]
    if cells.is_text(label):
        for inner in np.flatnonzero(label.str.contains("(?i)total", na=False).to_numpy())[:1_000]:
            dropped[inner] |= _is_labelled_summary(sheet, int(inner), rf"(.+ )?{_TOTAL}")
    if not dropped.any():
        dropped[-1] = _adds_up_the_rest(sheet)
    if dropped.any() and not dropped.all():
        message = f"{sheet.name}: {sheet.rows_label(dropped)} left out as a total or a note, not a question."
        sheet.note("totals_row", message)
        # A slice keeps the columns' memory shared, where a mask would copy them.
        last = rows - int(dropped.sum())
        sheet.frame = sheet.frame.iloc[:last] if dropped[last:].all() else sheet.frame.iloc[~dropped]


def _filled(sheet: Sheet, row: int) -> dict[str, str]:
    spelled = {name: (cells.spell(sheet.frame[name].iloc[row]) or "").strip() for name in sheet.frame.columns}
    return {name: cell for name, cell in spelled.items() if cell.lower() not in (*cells.MISSING, "[]")}


def _has_own_samples(sheet: Sheet, filled: dict[str, str]) -> bool:
    return any(sheet.roles.get(role) in filled for role in ("student_samples", "teacher_samples", "side"))


def _is_labelled_summary(sheet: Sheet, row: int, pattern: str) -> bool:
    filled = _filled(sheet, row)
    if not filled or _has_own_samples(sheet, filled):
        return False
    has_id = sheet.roles.get("id") in filled
    column = sheet.roles["id"] if has_id else next(iter(filled))
    if not re.fullmatch(f"({pattern}){_SUFFIX}", filled[column].lower()):
        return False
    # A task called "count" recurs in its column, and a question called "sum" has a text of its own.
    recurs = not has_id and "total" not in filled[column].lower() and sheet.frame[column].eq(filled[column]).sum() > 1
    question = sheet.roles.get("question")
    return not recurs and (question not in filled or (question == column and len(filled[column].split()) <= 2))


def _is_note(sheet: Sheet, row: int, *, at_end: bool) -> bool:
    """A row of units or rules, or a closing sentence. A lone id, having no spaces, is a question without results."""
    filled = _filled(sheet, row)
    if all(re.fullmatch(r"[\W_]+|\([a-z% ]+\)|\[[a-z% ]+\]", cell) for cell in filled.values()):
        return not _has_own_samples(sheet, filled) and ("id" in sheet.roles or len(filled) > 0)
    first = sheet.frame.columns[0]
    lone = list(filled) == [first] and len(sheet.frame.columns) > 1 and first != sheet.roles.get("question")
    return at_end and lone and " " in filled[first] and not _has_own_samples(sheet, filled)


def _adds_up_the_rest(sheet: Sheet) -> bool:
    """Whether the last row, which has no label, holds the sums or means of the rows above it."""
    filled = _filled(sheet, len(sheet.frame) - 1)
    if len(sheet.frame) < 4 or sheet.roles.get("id") in filled or _has_own_samples(sheet, filled):
        return False
    telling = 0
    for name in filled:
        column = sheet.frame[name]
        if not (cells.is_number(column) or (cells.is_text(column) and mostly_numbers(column))):
            return False
        values = sheet.read_numbers(name).values
        above, last = values[:-1][np.isfinite(values[:-1])], values[-1]
        if not len(above) or not np.isclose(last, [above.sum(), above.mean()], rtol=1e-4, atol=0.0051).any():
            return False
        telling += last not in above
    return telling >= (1 if "id" in sheet.roles else 2)
