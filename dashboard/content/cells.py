"""Cells of a table that keep the number behind their text, so that one table serves both a reader and a program."""

from dataclasses import dataclass

import pandas as pd

from rarscope.core.metrics.estimate import Estimate
from rarscope.core.text import wording


@dataclass(frozen=True)
class Number:
    """A figure as it is written, and unrounded in the unit that it is written in."""

    text: str
    value: float | None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        return self.text


def _scaled(text: str, found: Estimate | None, scale: int) -> Number:
    parts = (None,) * 3 if found is None else (found.value, found.low, found.high)
    return Number(text, *(None if part is None else scale * part for part in parts))


def points(found: Estimate | float | None) -> Number:
    if found is None or isinstance(found, Estimate):
        return _scaled(wording.with_interval(found), found, 100)
    return Number(wording.points(found), 100 * found)


def ratio(found: Estimate | None, spec: str = ".3f") -> Number:
    return _scaled(wording.ratio(found, spec), found, 100 if spec.endswith("%") else 1)


def p_value(p: float | None) -> Number:
    return Number(wording.p_text(p), p)


def whole(count: float | None) -> Number:
    return Number(wording.MISSING if count is None else f"{count:,.0f}", count)


def numbers_of(cells: pd.DataFrame) -> pd.DataFrame:
    """The table for a program. A column of figures is followed by its intervals' ends, and by any words in it."""
    found: dict[str, object] = {}
    for heading, column in cells.items():
        name = str(heading) or "Figure"
        numbers = [cell if isinstance(cell, Number) else Number("", None) for cell in column]
        if not any(isinstance(cell, Number) for cell in column):
            found[name] = list(column)
            continue
        name += ", %" * ({"%" in each.text for each in numbers if each.value is not None} == {True})
        found[name] = pd.to_numeric(pd.Series([each.value for each in numbers]))
        if any(each.low is not None for each in numbers):
            found[f"{name}, low"] = pd.Series([each.low for each in numbers], dtype=float)
            found[f"{name}, high"] = pd.Series([each.high for each in numbers], dtype=float)
        if any(words := ["" if isinstance(cell, Number) or cell == wording.MISSING else cell for cell in column]):
            found[f"{name}, note"] = words
    return pd.DataFrame(found)
