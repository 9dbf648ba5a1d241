"""Checks of a table's consistency and of its text, as a careful dataset card reports them."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats
from rarscope.core.data.cache import memoized
from rarscope.core.data.reasoning import REASONING_MARK
from rarscope.core.data.table import Table
from rarscope.core.reading import cells
from rarscope.core.reading.lists import numbers_of, read_lists
from rarscope.core.reading.names import SIDES, find_column, pick, sides_in

_ROWS_OF_TEXTS = 500
# An answer this short has no room for reasoning.
_TRANSCRIBING = {"tokens": 20, "characters": 80}


@dataclass(frozen=True)
class Check:
    """One check's outcome. `message` is plain text; for a skipped check it says what would unlock it."""

    name: str
    status: Literal["ok", "warning", "skipped"]
    message: str


@memoized()
def check_table(table: Table) -> tuple[Check, ...]:
    """Run every check. This reads the text columns, which `read_table` leaves alone."""
    return (
        _delta(table),
        _rewards(table),
        _skips(table),
        _ids(table),
        _leaking_rewrites(table),
        _teacher_lengths(table),
        _capped(table),
    )


def _from_notices(table: Table, name: str, codes: tuple[str, ...], can_run: object, needs: str, fine: str) -> Check:
    if found := [notice.message for notice in table.notices if notice.code in codes]:
        return Check(name, "warning", " ".join(found))
    return Check(name, "ok", fine) if can_run else Check(name, "skipped", f"Needs {needs}.")


def _delta(table: Table) -> Check:
    can_run = len(sides_in(table.roles)) == 2 and "delta" in table.roles
    needs, fine = (
        "a delta column and results for both sides",
        "Every delta is the teacher's reward minus the student's.",
    )
    return _from_notices(table, "Delta against rewards", ("delta_disagrees",), can_run, needs, fine)


def _rewards(table: Table) -> Check:
    can_run = any({f"{side}_reward", f"{side}_samples"} <= table.roles.keys() for side in SIDES)
    needs, fine = "both a reward column and a list of samples", "Every reward is the mean of its original samples."
    return _from_notices(table, "Rewards against lists", ("rewards_disagree",), can_run, needs, fine)


def _skips(table: Table) -> Check:
    fine = "No row is skipped."
    if skipped := int((~table.labelled).sum()):
        fine = f"The {skipped:,} skipped rows are just those with a student reward above {table.gate or 0:g}."
    codes = ("gate_mismatch", "unexplained_skips", "skipped_with_values", "zero_filled")
    can_run = table.original.student is not None
    return _from_notices(table, "Skips against the gate", codes, can_run, "student_reward", fine)


def _ids(table: Table) -> Check:
    can_run = "id" in table.roles
    return _from_notices(table, "Duplicate ids", ("duplicate_ids",), can_run, "an id column", "No id appears twice.")


def numbers_in(table: Table, column: str) -> Floats:
    """Return every finite number in a column of numbers or of lists of them; none if there is no such column."""
    return _numbers(_find(table, column))


def _numbers(column: pd.Series) -> Floats:
    return (values := numbers_of(column))[np.isfinite(values)]


def _find(table: Table, *names: str) -> pd.Series:
    """Return the first of these columns that the table has, or an empty one."""
    found = filter(None, map(partial(find_column, table.frame.columns), names))
    return next(map(table.column, found), pd.Series(dtype=float))


def _leaking_rewrites(table: Table) -> Check:
    name = "Answers in rewrites"
    rewrites = cells.text(_find(table, *pick(table.roles, ["rewrite"]).values()))
    lengths = pc.utf8_length(rewrites).drop_null().to_numpy()
    if not (written := int(np.count_nonzero(lengths))):
        return Check(name, "skipped", "Needs a rewrite column.")
    boxed = int(cells.matches(rewrites, r"\\(?:boxed|fbox)\s*\{").sum())
    reasoned = int(cells.matches(rewrites, REASONING_MARK).sum())
    tokens = _numbers(_find(table, "rewrite_tokens"))
    median = (
        f"{np.median(tokens):,.0f} tokens" if len(tokens) else f"{np.median([*filter(None, lengths)]):,.0f} characters"
    )
    message = f"{boxed:,} of {written:,} rewrites contain \\boxed{{}}. The median rewrite has {median}."
    if reasoned:
        message = f"{reasoned:,} of {written:,} rewrites contain the model's reasoning, such as <think> text. {message}"
    if boxed or reasoned:
        return Check(name, "warning", f"{message} A rewrite that states the answer inflates that row's delta.")
    return Check(name, "ok", message)


def _teacher_lengths(table: Table) -> Check:
    name = "Teacher's answer length"
    lengths, unit = _answer_lengths(table, "teacher")
    if not len(lengths):
        return Check(name, "skipped", "Needs teacher_tokens or teacher_texts.")
    short = lengths < _TRANSCRIBING[unit]
    message = (
        f"The median teacher answer has {np.median(lengths):,.0f} {unit}; {short.sum():,} of {len(lengths):,} have "
        f"fewer than {_TRANSCRIBING[unit]}."
    )
    student, student_unit = _answer_lengths(table, "student")
    student_short = np.count_nonzero(student < _TRANSCRIBING[student_unit]) / max(len(student), 1)
    if len(student):
        message += f" The student's median is {np.median(student):,.0f} {student_unit}."
    # Where the student is as brief, the task asks for short answers.
    if short.mean() > student_short + 0.1:
        return Check(name, "warning", f"{message} So short a teacher may only be copying an answer from the rewrite.")
    return Check(name, "ok", message)


def _answer_lengths(table: Table, side: str) -> tuple[Floats, str]:
    """Token counts where the file has them, and otherwise the characters of the first rows' answers."""
    tokens = _numbers(_find(table, f"{side}_tokens", f"{side}_answer_tokens", f"{side}_token_counts"))
    if len(tokens):
        return tokens, "tokens"
    rows = table.texts(np.arange(min(len(table), _ROWS_OF_TEXTS)))
    texts = chain.from_iterable(row.get(f"{side}_texts") or () for row in rows)
    return np.array([len(str(text)) for text in texts if text], dtype=float), "characters"


def _capped(table: Table) -> Check:
    name = "Capped samples"
    parts, by_context, capped, graded_right = [], [], 0, 0
    for side in SIDES:
        column = _find(table, f"{side}_capped", f"{side}_truncated", f"{side}_n_capped")
        flags = _numbers(column)
        if not len(flags):
            continue
        capped, are_listed = capped + int(flags.sum()), cells.holds_lists(column)
        parts.append(f"{flags.sum():,.0f}{f' of {len(flags):,}' if are_listed else ''} {side} samples")
        if full := "".join(cells.text(_find(table, f"{side}_capped_by")).drop_null().to_pylist()).count("context"):
            by_context.append(f"{full:,} of the {side}'s")
        if are_listed and f"{side}_samples" in table.roles:
            lists, grades = read_lists(column), read_lists(table.column(table.roles[f"{side}_samples"]))
            both = lists.head(grades.lengths).values * grades.head(lists.lengths).values
            graded_right += int(np.count_nonzero(both))
    if not parts:
        return Check(name, "skipped", "Needs student_capped or teacher_capped.")
    message = f"{' and '.join(parts)} were cut short. None is dropped: each counts with its grade in the file."
    if by_context:
        message += f" A full context, not the token cap, cut {' and '.join(by_context)}. Give the server a longer one."
    if graded_right:
        return Check(name, "warning", f"{message} {graded_right:,} are graded correct, but should count as wrong.")
    if capped:
        return Check(name, "warning", f"{message} They count as wrong, so the limit has a part in the deltas.")
    return Check(name, "ok", "No sample was cut short.")
