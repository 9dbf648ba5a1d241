"""The other columns of conditions that were gathered from rows: which describe the question, and which a side."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain

import pandas as pd

from rarscope.core.reading import cells, names
from rarscope.core.reading.names import SIDES, omit, pick
from rarscope.core.reading.runs import PER_SAMPLE, ROWS, Run, Runs
from rarscope.core.reading.sheet import Sheet

_TEXT_ROLES = ("question", "rewrite", "skipped_reason")
_NAMES_THE_TEACHER = re.compile("(?i)teacher|rewrit|rephras")


def columns_of(run: Run) -> dict[str, pd.Series]:
    """Return a gathered run's columns, but for its results and ids and any that are empty."""
    own = pick(run.roles, ("id", "samples", "reward", "k", "k_original", "k_selection")).values()
    # A log names its task on every row, which says nothing where there is only one.
    has_one_task = "task" not in run.roles and run.sheet.column("task").nunique() == 1
    results = filter(names.claimed_role, run.sheet.columns)
    frame = run.sheet.without(*own, *results, ROWS, "doc_hash", "task" if has_one_task else None).frame
    return {} if run.label is None else dict(frame.dropna(axis="columns", how="all").items())  # type: ignore[arg-type]


def agreed(runs: Sequence[Mapping[str, pd.Series]]) -> dict[str, pd.Series]:
    """Return the columns with one value a question, whichever of these runs has it."""
    found, every = {}, dict.fromkeys(chain(*runs))
    for name in every:
        if PER_SAMPLE + name.removeprefix(PER_SAMPLE) in every:
            continue
        merged, *others = (columns[name] for columns in runs if name in columns)
        for column in others:
            both = merged.notna() & column.notna()
            if not cells.are_equal(merged[both], column[both]):
                break
            if merged.hasnans:
                merged = pd.concat([merged.dropna(), column[merged.isna()]]).reindex(merged.index)
        else:
            found[name] = merged
    return found


def side_by_side(runs: Runs, two: Sequence[Run]) -> tuple[Sheet, dict[str, str]]:
    """Return the columns that describe a pair's questions, and the roles among them.

    Where the two disagree, a column is named after its side, though the first of two files keeps its names.
    A column that says how the samples ended is always named after its side.
    """
    ours, theirs = map(columns_of, two)
    shared = omit(agreed([ours, theirs]), names.ENDINGS)
    for name in shared.keys() - ours.keys():
        # A score that only the teacher has may have seen the outcome, and its name should say so.
        if cells.is_number(shared[name]) and not _NAMES_THE_TEACHER.search(name):
            del shared[name]
    ids = pick(runs.roles, ["id"])
    columns = omit(shared, ids) | dict(runs.questions.frame[list(ids)].items())
    prefix = "" if runs.spec.roles.get("side", "") in (*runs.questions.file_columns, "") else "student_"
    unprefixed = two[0].roles.get("question"), two[1].roles.get("rewrite")
    for side, own, start, kept in zip(SIDES, (ours, theirs), (prefix, "teacher_"), unprefixed, strict=True):
        for name, column in omit(own, shared).items():
            title = name if name == kept else start + name
            if name.startswith(PER_SAMPLE) or name in names.ENDINGS:
                title = f"{side}_{name.removeprefix(PER_SAMPLE).removeprefix(f'{side}_')}"
            is_taken = (title in columns and name != kept) or names.claimed_role(title)
            columns[f"{title}_list" if is_taken else title] = column
    texts = pick(two[1].roles, _TEXT_ROLES) | pick(two[0].roles, _TEXT_ROLES)
    roles = names.held_in(map(str, columns), texts) | ids
    return runs.questions.on(pd.DataFrame(columns, runs.questions.frame.index)), roles
