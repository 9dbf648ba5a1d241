"""Where a file is unclear: our best reading of it, offered as a question and never acted on."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import NoReturn

import numpy as np

from rarscope.core.data.reading import Reading, Shape
from rarscope.core.reading import cells, names
from rarscope.core.reading.columns import grades, groups
from rarscope.core.reading.lists import holds_lists
from rarscope.core.reading.names import SIDES, is_wide
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.unclear import TEACHER_PLACEHOLDER, Unclear

_PREVIEW_ROWS = 20


def describe(sheet: Sheet) -> Reading:
    """Return the sheet's roles and first rows, as the form shows them."""
    shape: Shape = "columns" if is_wide(sheet.roles) else "condition" if "side" in sheet.roles else "runs"
    return Reading(
        shape,
        roles=dict(sheet.roles),
        preview=cells.glimpse(sheet.frame.head(_PREVIEW_ROWS)),
        values={} if shape == "columns" else groups.categories(sheet),
        metrics=sheet.metrics,
    )


def ask(
    sheet: Sheet,
    problem: str,
    *,
    roles: Mapping[str, str | None] | None = None,
    where: Mapping[str, tuple[str, ...]] | None = None,
) -> NoReturn:
    """Stop with `problem` and a best reading, of which the caller may already know a part."""
    shown = sheet if sheet.whole is None or sheet.stands_alone else sheet.whole
    answered = dict(roles or {})
    known = shown.part(slice(None))
    known.roles = {role: column for role, column in (shown.roles | answered).items() if column}
    reading = _best_reading(known, where or {})
    changed = answered | {role: name for role, name in reading.roles.items() if shown.roles.get(role) != name}
    if sheet.side == "teacher" and "correct" in changed:
        # The student's run was read as it is, so the answer is for this run alone.
        changed["teacher_reward"] = known.roles["teacher_reward"] = known.roles.pop("correct")
        del changed["correct"]
    is_whole = reading.graded and (reading.shape == "columns" or known.key)
    flags = _flags(sheet, reading, changed) if is_whole else ()
    if sheet.stands_alone and sheet.whole is not None and "side" in sheet.whole.roles:
        reading = _among_files(reading, describe(sheet.whole))
    raise Unclear(problem, reading, flags, changed)


def _among_files(run: Reading, whole: Reading) -> Reading:
    """Put the reading of one file of a drop in terms of them all, since the other run is already there."""
    side = whole.roles["side"]
    pair = names.student_first(*whole.values[side][:2])
    return replace(
        whole, shape="condition", roles={**run.roles, "side": side}, pair=pair, scale=run.scale, where=run.where
    )


def _flags(sheet: Sheet, reading: Reading, roles: Mapping[str, str | None]) -> tuple[str, ...]:
    """What to add to the caller's own arguments."""
    flags = [word for role, name in sorted(roles.items()) for word in ("--column", f"{role}={name or ''}")]
    if reading.pair and reading.pair != sheet.options.conditions:
        is_usual = not sheet.options.conditions and tuple(map(names.side_of, reading.pair)) == SIDES
        is_settled = is_usual and len(reading.values.get(reading.roles.get("side", ""), ())) == 2
        flags += [] if is_settled else ["--pair", *reading.pair]
    flags += [word for name, kept in reading.where.items() for value in kept for word in ("--where", f"{name}={value}")]
    if reading.scale and not sheet.options.scale:
        flags += ["--scale", *(f"{end:g}" for end in reading.scale)]
        is_marks = reading.scale[0] == 1 and not (sheet.options.k or sheet.options.scores_only)
        flags += ["--k", "none"] if is_marks else []  # Marks from 1 to 5 would pass for counts out of 4.
    if reading.shape == "runs" and not sheet.stands_alone:
        flags += ["--teacher", TEACHER_PLACEHOLDER]
    return tuple(flags)


def ask_for_roles(sheet: Sheet, problem: str, **roles: str | None) -> NoReturn:
    ask(sheet, f"{sheet.name} {problem} Its columns are: {cells.some(sheet.frame.columns, 30)}.", roles=roles)


def has_two_results(sheet: Sheet) -> bool:
    return _two_columns(sheet, grade_columns(sheet)) is not None


def has_row_a_question(sheet: Sheet) -> bool:
    """Whether a sheet could hold its conditions in columns, not being one run's samples."""
    return not sheet.is_log and (sheet.key is None or sheet.frame[sheet.key].is_unique or "correct" not in sheet.roles)


def _best_reading(sheet: Sheet, where: Mapping[str, tuple[str, ...]]) -> Reading:
    """Fill in the sheet's missing roles with the likeliest columns, and return the reading that they give."""
    values, wanted = groups.categories(sheet), sheet.options.conditions
    reading = replace(describe(sheet), values=values, where=where, pair=(wanted[0], wanted[1]) if wanted else None)
    if is_wide(sheet.roles):
        reading = replace(reading, graded=names.graded_columns(sheet.roles))
    else:
        reading = _best_shape(sheet, reading)
    scaled = [name for name in reading.graded if name != sheet.roles.get("delta")]  # A delta may well be negative.
    return replace(reading, roles=sheet.roles, scale=sheet.options.scale or grades.likely_scale(sheet, scaled))


def _best_shape(sheet: Sheet, reading: Reading) -> Reading:
    """Propose a condition column if one divides the questions, else two columns of results, else a second run."""
    roles, values, graded = sheet.roles, reading.values, grade_columns(sheet)
    if guessed_id := None if sheet.key else _id_column(sheet, graded):
        roles["id"] = guessed_id
    settled = (*graded, *reading.where, *(name for name, kept in sheet.options.where.items() if len(kept) == 1))
    dividing = [name for name in groups.condition_columns(sheet, values) if name not in settled]
    if dividing and not sheet.stands_alone and "side" not in roles:
        roles["side"] = dividing.pop(0)
    reading = replace(reading, shape="runs", where={name: values[name][:1] for name in dividing} | dict(reading.where))
    if not sheet.stands_alone:
        if len(conditions := values.get(roles.get("side", ""), ())) > 1:
            given = [label for name in reading.pair or () if (label := groups.find_label(conditions, name))]
            pair = (given[0], given[1]) if len(set(given)) == 2 else names.student_first(*conditions[:2])
            reading = replace(reading, shape="condition", pair=pair)
        elif two := _two_columns(sheet, graded):
            # With a row a question nothing hangs on the id, so a column that is only unique is not proposed as one.
            dropped = (*names.GRADE_ROLES, *(["id"] if guessed_id and not names.is_id(guessed_id) else []))
            sheet.roles = {role: column for role, column in roles.items() if role not in dropped}
            return replace(reading, shape="columns", pair=two, graded=two)
        else:
            reading = replace(reading, pair=None)
    if graded and not roles.keys() & names.GRADE_ROLES:
        roles["correct"] = graded[0]
    return replace(reading, graded=tuple(roles[role] for role in names.GRADE_ROLES if role in roles)[:1])


def grade_columns(sheet: Sheet) -> list[str]:
    """The columns that could hold results: right-or-wrong ones first, and then by how their names read."""
    taken = {column for role, column in sheet.roles.items() if role not in names.GRADE_ROLES}
    ranked = {}
    for name in sheet.frame.columns:
        values = np.empty(0) if name in taken or names.is_id(name) else grades.first_values(sheet, name)
        named = names.names_result(name) or names.in_percent(name)
        is_flag = names.is_flag(name, of_lists=len(values) > 0 and holds_lists(sheet.frame[name]))
        if len(values) and not is_flag and (named or grades.are_grades(values)):
            ranked[name] = (not grades.are_grades(values), not named, not grades.are_binary(values))
    return sorted(ranked, key=ranked.__getitem__)


def _id_column(sheet: Sheet, graded: list[str]) -> str | None:
    """A column named like an id, or else one whose values all recur equally often, as each question's would."""
    options: list[tuple[bool, bool, int, str]] = []
    for name, column in sheet.frame.items():
        if name in (*graded, *sheet.roles.values()) or not (cells.is_text(column) or column.dtype.kind in "iu"):
            continue
        counts = column.value_counts()
        even = len(counts) ** 2 >= len(column) and counts.nunique() == 1
        if even or names.is_id(str(name)):
            options.append((not names.is_id(str(name)), len(counts) == len(column), len(options), str(name)))
    return min(options)[-1] if options else None


def _two_columns(sheet: Sheet, graded: list[str]) -> tuple[str, str] | None:
    """Two results of one question: columns whose names share a word, or any two if none is called the grade."""
    if not has_row_a_question(sheet):
        return None
    filled = sheet.frame[graded[:10]].notna()
    pairs = [(a, b) for a, b in combinations(graded[:10], 2) if (filled[a] & filled[b]).any()]
    alike = [(a, b) for a, b in pairs if set(cells.words(a)) & set(cells.words(b)) - set(SIDES)]
    found = alike or ([] if sheet.roles.get("correct") in graded[:1] else pairs)
    return names.student_first(*sorted(found[0], key=list(sheet.frame.columns).index)) if found else None
