"""What stacked files are to each other: runs of the same questions, or tasks that each number their own."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rarscope.core.reading import cells
from rarscope.core.reading.columns import groups
from rarscope.core.reading.columns.roles import assign_roles
from rarscope.core.reading.names import has_deltas
from rarscope.core.reading.sheet import Sheet


def split_files(sheet: Sheet, column: str) -> dict[str, Sheet]:
    """Return each file's or folder's rows as a run of its own, with the columns and roles that it has."""
    codes, labels = groups.labels(sheet.frame[column])
    parts = {}
    for code, label in enumerate(labels):
        part = sheet.part(codes == code)
        part.frame = part.frame.drop(columns=column).dropna(axis="columns", how="all")
        part.name, part.stands_alone = label, True
        part.file_columns = tuple(name for name in sheet.file_columns if name != column)
        assign_roles(part, {role: name for role, name in sheet.chosen.items() if role != "side"}, lenient=True)
        parts[label] = part
    return parts


def column_of_runs(sheet: Sheet) -> str | None:
    """Return the column of folders or of files, if they are runs of the same questions."""
    for column in reversed(sheet.file_columns):
        parts = list(split_files(sheet, column).values())
        if len(parts) > 1 and _share_questions(parts[0], parts[1], alone=len(parts) == 2):
            return column
    return None


def _share_questions(first: Sheet, second: Sheet, *, alone: bool) -> bool:
    """Equal texts show that they do. Equal ids do unless the answers differ, or the texts of many files all differ."""
    ours, theirs = (_values(sheet, sheet.roles.get("question")) for sheet in (first, second))
    if ours and theirs and 2 * len(ours & theirs) >= min(len(ours), len(theirs)):
        return True
    if not _values(first, first.roles.get("id")) & _values(second, second.roles.get("id")):
        return False
    if "target" in first.frame and "target" in second.frame:
        keyed = [
            set(zip(sheet.ids(), cells.text(sheet.frame["target"]).to_pylist(), strict=True))
            for sheet in (first, second)
        ]
        return len(keyed[0] & keyed[1]) >= 0.8 * len(set(first.ids()) & set(second.ids()))
    return alone or not (ours and theirs)


def _values(sheet: Sheet, column: str | None) -> set[str]:
    return set(cells.distinct(sheet.frame[column])) if column else set()


def settle_tasks(sheets: Sequence[Sheet]) -> None:
    """Give the role `task` where files show that they number different questions alike. Runs must agree on it."""
    for sheet in sheets:
        if "task" in sheet.chosen or sheet.key is None or not (column := _task_column(sheet)):
            continue
        for each in sheets:
            if column in each.frame:
                each.roles.setdefault("task", column)


def _task_column(sheet: Sheet) -> str | None:
    if sheet.is_log and "task" in sheet.frame and sheet.frame["task"].nunique() > 1:
        return "task"
    # With a row a question, nothing is gathered by id, so telling the ids apart changes no figure.
    is_harmless = "question" not in sheet.roles and has_deltas(sheet.roles)
    splitting = groups.splitting_columns(sheet, sheet.file_columns)
    return next((column for column in splitting if is_harmless or numbers_own_questions(sheet, column)), None)


def numbers_own_questions(sheet: Sheet, column: str) -> bool:
    """Whether the ids that recur under several values of a column mostly have another question's text under each."""
    if "question" not in sheet.roles:
        return False
    ids = groups.group_numbers(sheet, "side")
    recurs, texts = (groups.values_per_group(sheet.frame[name], ids) > 1 for name in (column, sheet.roles["question"]))
    return bool(recurs.any() and np.mean(texts[recurs]) > 0.5)


def qualify_ids(sheet: Sheet) -> None:
    """In a sheet with a row a question, write each id as TASK/ID, so that the role is no longer needed."""
    if {"task", "id"} <= sheet.roles.keys():
        sheet.frame[sheet.roles["id"]] = pd.Series(sheet.ids()).array
    sheet.roles.pop("task", None)
