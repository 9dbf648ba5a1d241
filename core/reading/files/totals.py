"""The few rows that people add at the top or bottom of a spreadsheet: totals, averages, units and footnotes."""

import re

import numpy as np

from rarscope.core.reading import cells, names
from rarscope.core.reading.columns import fractions
from rarscope.core.reading.sheet import Sheet

_EDGE_ROWS = 6
_FEWEST_SUMMED = 4
_LABEL = re.compile(
    r"(?:(?:grand |sub-? ?)?(?P<total>totals?)|(?:grand )?(?:mean|average|avg|overall|sum|median|count|n|min|max)"
    r"|std(?: ?dev)?|sd|sem|gesamt|summe|mittelwert|moyenne)"
    r"(?: ?\(.*\)| (?:mean|average|accuracy|reward|delta))?[:.]?",
    re.IGNORECASE,
)
_SUBTOTAL = ("Subtotal", "SUBTOTAL")  # the one label that is no question wherever it stands
_UNITS = re.compile(r"[\W_]+|\([a-z% ]+\)|\[[a-z% ]+\]")


def drop_totals(sheet: Sheet) -> None:
    """Leave out the summary rows at either end, with a notice."""
    first, last = 0, len(sheet.frame)
    while last > max(len(sheet.frame) - _EDGE_ROWS, 1) and (
        _is_summary(sheet, last - 1) or _is_footer(sheet, last - 1)
    ):
        last -= 1
    while first < min(_EDGE_ROWS, last - 1) and _is_summary(sheet, first):
        first += 1
    dropped = np.ones(len(sheet.frame), dtype=bool)
    dropped[first:last] = (
        sheet.frame.iloc[first:last, 0].isin(_SUBTOTAL) if cells.is_text(sheet.frame.iloc[:, 0]) else False
    )
    if dropped.any():
        label = cells.quote(next(iter(_filled(sheet, int(dropped.argmax())).values()), ""))
        sheet.note("totals_row", f"{sheet.name}: {sheet.rows_label(dropped)} ({label}) left out as a total or a note.")
        # A slice keeps the columns' memory shared, where a mask would copy them.
        sheet.frame = sheet.frame.iloc[~dropped if dropped[first:last].any() else slice(first, last)]


def _filled(sheet: Sheet, row: int) -> dict[str, str]:
    spelled = {name: (cells.spell(column.iloc[row]) or "").strip() for name, column in sheet.frame.items()}
    return {str(name): cell for name, cell in spelled.items() if cell.lower() not in (*cells.MISSING, "[]")}


def _is_summary(sheet: Sheet, row: int) -> bool:
    """A plain label followed by nothing but numbers, or a row of units."""
    filled = _filled(sheet, row)
    if all(map(_UNITS.fullmatch, filled.values())):
        return bool(filled) or any(map(names.is_id, sheet.frame.columns))  # dashes alone, where questions have ids
    (column, label), *others = filled.items()
    found = _LABEL.fullmatch(label)
    if not found or any(re.search(r"^\[|[^\W\d_]{2}", cell) for _, cell in others if cell[0] != "#"):
        return False
    labels = sheet.frame[column].dropna()
    if labels.eq(label).sum() > 1:
        return False  # a task called "count" recurs, and a total does not
    # Among ids such as "sort" and "reverse", "max" is one more.
    among_numbered = label != "sum" and re.search(r"\d", str(labels.iloc[len(labels) // 2]))
    return bool(found["total"] or not label.islower() or among_numbered)


def _is_footer(sheet: Sheet, row: int) -> bool:
    """A closing sentence, or a row whose every number is the sum or mean of those above it."""
    filled, first = _filled(sheet, row), sheet.frame.columns[0]
    if list(filled) == [first] and len(sheet.frame.columns) > 1:
        return " " in filled[first] and names.rank("question", first) is None
    if re.fullmatch(r"\D+", filled.get(first, "")):
        del filled[first]  # a label, in whatever language
    if row < _FEWEST_SUMMED or len(filled) < 2 or any(map(names.is_id, filled)):
        return False
    is_new = False
    for name in filled:
        value = cells.read_numbers(sheet.frame[name].iloc[row : row + 1], sheet.decimal).values
        if not np.isfinite(value[0]):
            return False
        above = cells.read_numbers(sheet.frame[name].iloc[:row], sheet.decimal).values
        above = above[np.isfinite(above)]
        if not len(above) or (np.abs([above.sum(), above.mean()] - value) > fractions.rounding_error(value)).all():
            return False
        is_new |= value[0] not in above  # a row of constants is its own mean
    return is_new
