"""Cells of a table that keep the number behind their text, so that one table serves both a reader and a program."""

from dataclasses import dataclass

import numpy as np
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
    if found is None:
        return Number(text, None)
    return Number(text, *scale * np.array([found.value, found.low, found.high], dtype=np.float64))


def points(found: Estimate | float | None) -> Number:
    if isinstance(found, Estimate | None):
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
        name, is_number = str(heading) or "Figure", column.map(type).isin([Number])
        if not is_number.any():
            found[name] = column
            continue
        numbers = pd.DataFrame(list(column[is_number]), index=column.index[is_number])
        if set(numbers["text"][numbers["value"].notna()].str.contains("%")) == {True}:
            name += ", %"
        found[name] = pd.to_numeric(numbers["value"])
        if numbers["low"].notna().any():
            found |= {f"{name}, low": numbers["low"], f"{name}, high": numbers["high"]}
        if (words := column.mask(is_number | column.eq(wording.MISSING), "")).any():
            found[f"{name}, note"] = words
    return pd.DataFrame(found, index=cells.index)
