"""Held-out samples whose teacher saw a new rewrite. They have columns of their own, so nothing can pool them."""

import numpy as np

from rarscope.core.data.arrays import Ints
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.measurement import Measurement
from rarscope.core.reading.lists import Lists
from rarscope.core.reading.names import SIDES
from rarscope.core.reading.sheet import Sheet

_COLUMNS = tuple(f"new_rewrite_{side}_samples" for side in SIDES)


def read_new_rewrite(sheet: Sheet, original: Measurement) -> Measurement | None:
    """Return each labelled row's result with a new rewrite, NaN without it on both sides; None if no row has one."""
    sides = _lists(sheet)
    if sides is None:
        return None
    found = Measurement.from_rewards(
        *(side.sum_of_first(side.lengths) / np.where(side.lengths > 0, side.lengths, np.nan) for side in sides)
    ).without_teacher(np.isnan(original.delta))
    return None if np.isnan(found.delta).all() else found


def join_new_rewrite(sheet: Sheet, fresh: Sheet, places: Ints) -> bool:
    """Take over the new-rewrite samples of `fresh`, whose rows are at `places`. Return whether it has any."""
    offered, held = _lists(fresh), _lists(sheet)
    if offered is None:
        return False
    for side, (name, lists) in enumerate(zip(_COLUMNS, offered, strict=True)):
        new = lists.take(places)
        joined = new if held is None else _merged(sheet, fresh, held[side], new)
        sheet.frame[sheet.named(name) or name] = joined.to_column()
    return True


def _merged(sheet: Sheet, fresh: Sheet, held: Lists, new: Lists) -> Lists:
    """Keep each row's longer list. Where both files have one, it must be the other with more rounds after it."""
    start, shared = np.zeros_like(held.lengths), np.minimum(held.lengths, new.lengths)
    if not np.array_equal(held.between(start, shared).values, new.between(start, shared).values):
        raise RarscopeError(
            f"{sheet.name} and {fresh.name} hold different new-rewrite samples for the same questions. Open one of "
            "them alone, or re-measure the one that you open so that the result holds both rounds."
        )
    return held.followed_by(new.between(shared, new.lengths))


def _lists(sheet: Sheet) -> list[Lists] | None:
    columns = [sheet.named(name) for name in _COLUMNS]
    sides = [sheet.grades(column) for column in columns if column is not None]
    filled = [bool(side.lengths.any()) for side in sides]
    if not any(filled):
        return None
    if sum(filled) < len(SIDES):
        raise RarscopeError(
            f"{sheet.name} has new-rewrite samples on one side only. Fill both {' and '.join(_COLUMNS)}: the "
            "student's original samples would keep their bad luck in the delta."
        )
    return sides
