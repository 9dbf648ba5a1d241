"""Step 4: the `Table` that any two conditions of `Runs` give."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.export_record import spent_heldout
from rarscope.core.data.gate import with_gate
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.reading import Reading
from rarscope.core.data.table import Table
from rarscope.core.reading import carried, cells, conditions, design, fresh, joins, names
from rarscope.core.reading.detectors import find_detectors
from rarscope.core.reading.names import GRADE_KINDS, ROLES, SIDES, Roles, pick
from rarscope.core.reading.runs import Run, Runs, held_out, new_rewrite_lists, selecting
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.spec import require
from rarscope.core.reading.texts import stored_texts

_ROLES_OF_A_QUESTION = ("id", "question", "rewrite", "skipped_reason", "k", "k_original", "k_selection")
# The columns `student_…` and `teacher_…` that describe a side's samples, and so must follow its grades.
_OF_A_SIDE = re.compile(f"^(student|teacher)(?=_(answers|tokens|logprobs|prompt|{'|'.join(names.ENDINGS)})$)")
_OTHER_SIDE = {"student": "teacher", "teacher": "student"}


def pair_table(runs: Runs, student: str, teacher: str, *, gate: float | None = None) -> Table:
    """Return the table with these two of `runs.names` as the student and the teacher.

    Rows whose student reward is above `gate` are skipped.
    """
    require(isinstance(gate, Real | None), "The gate", gate, "Give a number from 0 to 1.")
    two, original, notices = runs.first_round(student, teacher)
    sheet, roles = (_own_columns if two[0].label is None else carried.side_by_side)(runs, two)
    later = None
    if runs.fresh:
        sheet, two, later, noticed = fresh.joined(runs, runs.fresh, sheet, two, original)
        notices += noticed
    rows = two[0].present | two[1].present
    if not rows.all():  # Some questions belong to other conditions only.
        sheet, two, original = sheet.keep(rows), [two[0].take(rows), two[1].take(rows)], original.take(rows)
    sheet, roles = _with_results(runs, sheet, roles, two)
    if runs.scores:
        sheet, noticed = joins.with_scores(sheet, roles, *runs.scores)
        notices += noticed
    table = _table(runs, sheet, roles, two, original, notices)
    if later:
        table = replace(table, heldout=later.take(rows))
    if runs.are_many:
        table = conditions.with_others(table, runs, rows, two)
    return table if gate is None else with_gate(table, gate)


def _own_columns(runs: Runs, two: Sequence[Run]) -> tuple[Sheet, dict[str, str]]:
    """Return a source that has a row a question, with the pair's grades as they were read, and their roles."""
    frame = runs.questions.frame.copy(deep=False)
    roles = {
        role: name
        for role, name in pick(runs.roles, _ROLES_OF_A_QUESTION).items()
        if name not in (two[0].graded, two[1].graded)
    }
    for side, run in zip(SIDES, two, strict=True):
        for kind, name in pick(run.roles, (*GRADE_KINDS, "k", "k_original")).items():
            frame[name] = run.sheet.frame[name]
            roles[kind if roles.get(kind) == name else f"{side}_{kind}"] = name
    if runs.spec.is_reversed:
        titles = {run.graded: f"{run.graded} (reversed)" for run in two}
        frame, roles = frame.rename(columns=titles), {role: titles.get(name, name) for role, name in roles.items()}
    if delta := runs.roles.get("delta"):
        roles["delta"], frame[delta] = delta, pd.Series(runs.delta_from(two[0]), frame.index, copy=False)
    # A column that has lost the role that its name claims is marked, or an export would be read by that name again.
    role_in_file, role_in_pair = names.inverted(pick(runs.roles, names.SIDE_GRADES)), names.inverted(roles)
    for name in runs.questions.columns:
        claim = names.claimed_role(name) or role_in_file.get(name, "")
        if claim and name in role_in_pair and role_in_pair[name] != claim:
            roles[role_in_pair[name]] = title = f"{name} (as {role_in_pair[name]})"
            frame = frame.rename(columns={name: title})
        elif name not in role_in_pair and claim in roles and names.claimed_role(name):
            frame = frame.rename(columns={name: f"{name} (unused)"})
    student_was, teacher_was = role_in_file.get(two[0].graded, ""), role_in_file.get(two[1].graded, "")
    if student_was.startswith("teacher") or teacher_was.startswith("student"):
        frame = frame.rename(columns=partial(_OF_A_SIDE.sub, lambda side: _OTHER_SIDE[side[0]]))
    # Where `cot_samples` grades the teacher, `cot_capped` says how the teacher's samples ended.
    for (side, run), ending in product(zip(SIDES, two, strict=True), names.ENDINGS):
        if (name := f"{names.condition_in(run.graded)}_{ending}") in runs.questions.frame:
            frame[f"{side}_{ending}"] = runs.questions.frame[name]
    return runs.questions.on(frame), roles


def _with_results(runs: Runs, sheet: Sheet, roles: Roles, two: Sequence[Run]) -> tuple[Sheet, dict[str, str]]:
    """Add columns for the results that the sheet does not hold yet, so that it could be saved and opened alone."""
    (student, teacher), was_gathered = two, two[0].label is not None
    columns: dict[str, Any] = {}
    for side, run in zip(SIDES, two, strict=True):
        if run.has_lists:
            columns[f"{side}_samples"] = cells.series(run.lists.to_arrow()).array
        elif run.label is not None:
            columns[f"{side}_reward"] = run.reward
            if not np.isnan(stated := run.sheet.numbers(run.roles.get("k"))).all():
                columns[f"{side}_k"] = stated
    has_later = (student.lists.lengths > student.first) | (teacher.lists.lengths > teacher.first)
    if (runs.fresh or was_gathered) and has_later.any():
        columns["k_original"] = student.first
        if ((teacher.first != student.first) & (teacher.first > 0)).any():
            columns["teacher_k_original"] = teacher.first
        if (student.selected > student.first).any():
            columns["k_selection"] = student.selected
    frame, roles = sheet.frame.copy(deep=False), dict(roles)
    for role, values in columns.items():
        frame[roles.setdefault(role, f"{role}_list" if role in frame else role)] = values
    if was_gathered:
        frame = frame[list(dict.fromkeys([*pick(roles, ["id", *columns]).values(), *frame.columns]))]
    return sheet.on(frame), pick(roles, ROLES)


def _table(
    runs: Runs, sheet: Sheet, roles: Roles, two: Sequence[Run], original: Measurement, noticed: list[Notice]
) -> Table:
    (student, teacher), wants_results = two, runs.spec.needs != "questions"
    labelled, skipped, reason = (
        ~np.isnan(original.delta),
        student.skipped | teacher.skipped,
        roles.get("skipped_reason"),
    )
    if wants_results and not labelled.any():
        cause = "none has both a student and a teacher result, or a delta. Run the teacher, or check the columns' roles"
        if reason and skipped.all():
            cause = (
                f"'{reason}' is set on all of them ({cells.some(sheet.labels(reason)[1])}). Empty it on the rows that "
                "have a teacher, or annotate with a higher gate"
            )
        raise RarscopeError(f"Every row of {sheet.name} is skipped: {cause}.")
    texts = stored_texts(runs.texts, two, sheet.text_columns) if runs.texts.columns else None
    sheet = sheet.without(*sheet.text_columns) if wants_results else sheet
    preselected, selected = design.preselection(sheet)
    gate, gate_inferred, skips = design.gate_of(sheet, reason, original, skipped, may_infer=not preselected)
    heldout, one_sided = held_out(student, teacher, original)
    detectors, scored = find_detectors(sheet, roles, original, student.drawn)
    about_the_pair = [*teacher.scored_unlike(student), *_unread_samples(sheet, roles), *selected]
    table = Table(
        name=sheet.name,
        digest=sheet.files[0].digest,
        frame=sheet.frame.reset_index(drop=True),
        positions=np.arange(len(labelled)),
        original=original,
        heldout=heldout,
        selection=selecting(student, teacher, original),
        new_rewrite=_new_rewrite(sheet, original),
        student_samples=student.samples,
        teacher_samples=teacher.samples,
        detectors=detectors,
        roles=roles,
        k_inferred=original.counts is not None and student.k_inferred | teacher.k_inferred,
        no_counts_reason=student.no_counts_reason or teacher.no_counts_reason,
        gate=gate,
        gate_inferred=gate_inferred,
        preselected=preselected,
        simulated=design.is_simulated(sheet),
        notices=tuple(dict.fromkeys([*runs.notices, *about_the_pair, *noticed, *one_sided, *skips, *scored])),
        heldout_spent=spent_heldout(cells.spell_or_blank(preselected)),
        reading=_reading(runs, roles, student, teacher),
        _texts=texts,
    )
    return design.with_found_cluster(table)


def _new_rewrite(sheet: Sheet, original: Measurement) -> Measurement | None:
    if not (sides := new_rewrite_lists(sheet)):
        return None
    found = Measurement.from_rewards(sides[0].means, sides[1].means).without_teacher(np.isnan(original.delta))
    return None if np.isnan(found.delta).all() else found


def _unread_samples(sheet: Sheet, roles: Roles) -> list[Notice]:
    """Report a column that is named for a side's grades and was passed over, unless it was switched off."""
    return [
        Notice("unread_samples", f"'{name}' was not used: {cells.quote(cell)} is not a list of grades like [1, 0, 1].")
        for name in sheet.without(*roles.values()).frame.columns.intersection(["student_samples", "teacher_samples"])
        for cell in sheet.frame[name].dropna().head(1)
        if set(cells.spell_or_blank(cell)) - set("[]()01., ")
    ]


def _reading(runs: Runs, roles: Roles, student: Run, teacher: Run) -> Reading:
    """Return how the source was read, with these two as its pair."""
    reading, pair, labels = runs.reading, (student.name, teacher.name), (str(student.label), str(teacher.label))
    files = labels if runs.spec.columns.get("side") in runs.questions.file_columns else None
    # Names such as `student_reward` or `base.jsonl` read worse in a sentence than "the student" does.
    are_plain = all(map(names.says, pair, ({"student"}, {"teacher"}))) or (pair == files and "." in pair[0])
    if student.label is None:  # Only the file's own columns are shown, under their own names.
        added = [role for role, name in roles.items() if name not in reading.preview]
        reading = replace(reading, roles=pick({**roles, **pick(reading.roles, added)}, roles))
    asked_as = {each.name: each.side or each.label or each.name for each in runs.spec.runs}
    return replace(
        reading,
        pair=None if are_plain else pair,
        swapped=tuple(pick(asked_as, pair[::-1]).values()),
        runs=files,
        graded=(student.graded, teacher.graded),
    )
