"""A second file joined by id, and the detector scores that one may hold."""

import numpy as np
import pandas as pd

from rarscope.core.data import phrases
from rarscope.core.data.arrays import Ints
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.reading import cells
from rarscope.core.reading.names import Roles, pick
from rarscope.core.reading.sheet import Sheet, notice_if


def places_in(sheet: Sheet, roles: Roles, other: Sheet, theirs: Roles) -> tuple[Ints, list[Notice]]:
    """Return where each row of `sheet` is in `other`, or -1. They are joined by id, or else on the question's text."""
    role = min(roles.keys() & theirs.keys() & {"id", "question"}, default=None)
    if role is None:
        lacking = other if "id" in roles else sheet
        raise RarscopeError(
            f"{lacking.name} has no id column, and rows are never paired by position. "
            f"Name one 'id'. Its columns are: {cells.some(lacking.frame.columns, 12)}."
        )
    ours = sheet.keys({"id": roles[role]})
    keys = other.keys(pick(theirs, ("id", "task")) if role == "id" else {"id": theirs[role]})
    again = keys.duplicated()
    repeats = other.keep(keys.duplicated(False))
    # A repeat differs if its id has come before but the whole of its row has not.
    differs = keys[keys.duplicated(False)].duplicated() & ~pd.Index(repeats.groups(*repeats.frame.columns)).duplicated()
    repeats.refuse(theirs[role], differs, "appears twice, with different values. Keep one row an id.")
    places = np.append(np.flatnonzero(~again), -1)[keys[~again].get_indexer(ours)]
    if (places < 0).all():
        raise RarscopeError(
            f"{sheet.name} and {other.name} share no id: one has {cells.some(ours)} and the other "
            f"{cells.some(keys)}. Write the ids the same way in both."
        )
    unknown = keys.difference(ours, sort=False)
    message = (
        f"{sheet.name} lacks {phrases.count(len(unknown), 'id')} of {other.name}, left out: {cells.some(unknown)}."
    )
    notices = notice_if(len(unknown), "unmatched_ids", message)
    return places, notices + other.notice(
        "duplicate_ids", again, f"{other.name} repeats an earlier row", "Each counts once."
    )


def with_scores(sheet: Sheet, roles: Roles, scores: Sheet, theirs: Roles) -> tuple[Sheet, list[Notice]]:
    """Add the columns of `scores`. They never take a role, and never replace a column of the main file."""
    places, notices = places_in(sheet, roles, scores, theirs)
    added = scores.frame.drop(columns=[theirs.get("id", theirs.get("question")), *scores.nested])
    if not any(cells.holds_numbers(column) or cells.is_list(column) for _, column in added.items()):
        raise RarscopeError(f"{scores.name} has no column of numbers beside its id. Add a column for each detector.")
    added = cells.reindexed(added.reset_index(drop=True), places).set_axis(sheet.frame.index)
    for name in added.columns.intersection(sheet.frame.columns):
        column = added.pop(name)
        if not cells.are_equal(column[places >= 0], sheet.frame[name][places >= 0]):
            added[f"{name} (scores)"] = column
            notices.append(
                Notice("renamed_column", f"Both files have a '{name}'; that of {scores.name} is '{name} (scores)'.")
            )
    notices += sheet.notice(
        "missing_scores", places < 0, f"{scores.name} has no scores", "Its detectors leave such rows out."
    )
    return sheet.on(pd.concat([sheet.frame, added], axis=1)), [*notices, *scores.notices]
