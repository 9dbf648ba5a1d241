"""Two conditions side by side, as a sheet with one row a question."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data import phrases
from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.reading import cells
from rarscope.core.reading.conditions.runs import TEXT_ROLES, Run
from rarscope.core.reading.names import ROLES, SIDES
from rarscope.core.reading.sheet import Sheet

_HASH = "doc_hash"
# Besides the question's own column, these may say which question a row is about.
_CONTENT = re.compile(r"((question|problem|prompt|input|doc)_)?(hash|text|statement)|instruction|sentence")
_TARGETS = ("target", "gold", "gold_answer", "ground_truth", "correct_answer")
_SHUFFLED_SHARE = 0.2  # fewer equal texts than this may be chance, as when one run's questions are rephrased
_FEWEST_GATED = 10  # with fewer pairs, an easier leftover is as likely to be chance as a gate


def pair_conditions(student: Run, teacher: Run, questions: pd.Index) -> Sheet:
    """Pair two conditions of one file, in the order of its `questions`. One that lacks the teacher is a skipped row."""
    left, right = student.ids.get_indexer(questions), teacher.ids.get_indexer(questions)
    either = (left >= 0) | (right >= 0)
    return _sheet(student, teacher, questions[either], left[either], right[either], one_file=True)


def pair_runs(student: Run, teacher: Run) -> Sheet:
    """Pair runs from two files. Questions that one lacks are left out, unless a gate spared the teacher them."""
    places, notices = match_questions(student, teacher)
    sheet = _sheet(student, teacher, student.ids, np.arange(len(places)), places, one_file=False)
    sheet.notices += notices
    note_other_scorer(sheet, student, teacher)
    _note_other_targets(sheet, teacher.file)
    if (places < 0).any() and not _only_easiest_lack_teacher(sheet, places >= 0):
        _note_unmatched(sheet, student.file, teacher.file, student.ids[places < 0])
        sheet.keep(places >= 0)
    if len(teacher_only := teacher.ids.delete(places[places >= 0])):
        _note_unmatched(sheet, teacher.file, student.file, teacher_only)
    return sheet


def match_questions(student: Run, teacher: Run) -> tuple[Ints, list[Notice]]:
    """Return where each of the student's questions is in the teacher's run, or -1.

    A harness's ids are often just positions, so a shuffled run has the same ids for other questions.
    """
    by_id = teacher.ids.get_indexer(student.ids)
    if student.has_ids != teacher.has_ids:
        by_id[:] = -1
    found = (_by_content(ours, theirs, by_id) for ours, theirs in _contents(student, teacher))
    by_content = max(found, key=lambda places: np.count_nonzero(places >= 0), default=np.full(len(by_id), -1))
    both = f"{student.file} and {teacher.file}"
    if (by_id < 0).all() and (by_content < 0).all():
        raise RarscopeError(
            f"{both} share no id or question: one has {cells.some(student.ids)} and the other "
            f"{cells.some(teacher.ids)}. Give two runs of the same questions, or say which column is the id."
        )
    if not (student.has_ids and teacher.has_ids):
        message = f"{both} do not both have ids, so their rows were paired on the question's text."
        return (by_content if (by_id < 0).all() else by_id), [Notice("paired_by_text", message)]
    moved = (by_content >= 0) & (by_content != by_id)
    if not moved.any():
        return by_id, []
    message = f"{both} have {phrases.count(int(moved.sum()), 'question')} under different ids"
    if (by_id < 0).all() or np.count_nonzero(by_content >= 0) >= _SHUFFLED_SHARE * np.count_nonzero(by_id >= 0):
        return by_content, [Notice("runs_mismatched", f"{message}, so the runs were paired by content, not by id.")]
    message += f", first {cells.quote(student.ids[moved][0])}. They were paired by id: check that the ids agree."
    return by_id, [Notice("runs_mismatched", message)]


def _contents(student: Run, teacher: Run) -> list[tuple[pd.Series, pd.Series]]:
    """The hashes and the texts of the questions, where both runs have them."""
    columns = [(_HASH, _HASH), (student.roles.get("question", ""), teacher.roles.get("question", ""))]
    columns += [
        (name, name)
        for name, column in student.carried.items()
        if _CONTENT.fullmatch(cells.slug(name)) and column.is_unique  # A `text` that recurs may be the model's answer.
    ]
    return [
        (student.carried[a], teacher.carried[b]) for a, b in columns if a in student.carried and b in teacher.carried
    ]


def _by_content(ours: pd.Series, theirs: pd.Series, by_id: Ints) -> Ints:
    """Pairs whose ids and content agree stay. Of the rest, those pair whose content occurs just once on each side."""
    codes = pd.factorize(pd.concat([cells.series(cells.text(column)).str.strip() for column in (ours, theirs)]))[0]
    left, right = codes[: len(ours)], codes[len(ours) :]
    agree = (by_id >= 0) & (left >= 0) & (left == right[by_id])
    places = np.where(agree, by_id, -1)
    free_left = pd.Series(left)[~agree & (left >= 0)].drop_duplicates(keep=False)
    free_right = pd.Series(right).drop(index=by_id[agree]).drop_duplicates(keep=False)
    found = pd.Index(free_right).get_indexer(pd.Index(free_left))
    places[free_left.index[found >= 0]] = free_right.index[found[found >= 0]]
    return places


def _sheet(student: Run, teacher: Run, ids: pd.Index, left: Ints, right: Ints, *, one_file: bool) -> Sheet:
    """`left` and `right` say where each row's question is in the two runs, or -1."""
    runs = list(zip(SIDES, (student, teacher), (left, right), strict=True))
    results = {f"{side}_{kind}": _take(column, at) for side, run, at in runs for kind, column in run.results.items()}
    columns: dict[str, Any] = ({"id": ids} if student.has_ids else {}) | _with_boundaries(results)
    roles = {role: role for role in columns}
    for side, run, at in runs:
        for name, column in run.per_sample.items():
            title = name if name.startswith(f"{side}_") else f"{side}_{name}"
            columns[f"{title}_list" if title in ROLES else title] = _take(column, at)
    ours, theirs = ({name: _take(column, at) for name, column in run.carried.items()} for _, run, at in runs)
    shared = _of_one_file(ours, theirs, student) if one_file else _of_two_runs(ours, theirs, teacher, right >= 0)
    columns |= {name: column for name, column in shared.items() if name not in columns and not name.endswith(_HASH)}
    for role in TEXT_ROLES:
        named = [run.roles.get(role) for run in ((teacher, student) if role == "rewrite" else (student,))]
        if found := next((name for name in named if name in columns), None):
            roles[role] = found
    roles = {role: roles[role] for role in ROLES if role in roles}
    return Sheet(student.file, pd.DataFrame(columns), [*student.notices, *teacher.notices], roles)


def _take(column: pd.Series, places: Ints) -> pd.Series:
    gapped = column.astype("boolean") if column.dtype == bool and (places < 0).any() else column
    return gapped.reindex(places).reset_index(drop=True)


def _with_boundaries(results: dict[str, pd.Series]) -> dict[str, Any]:
    """One k_original where it serves both sides, and the teacher's own beside it where it does not."""
    stated = [results.pop(f"{side}_k_original", None) for side in SIDES]
    if all(each is None for each in stated):
        return results
    lengths = [
        pc.list_value_length(pa.array(results[name])).fill_null(0).to_numpy() if name in results else np.zeros(1, int)
        for name in (f"{side}_samples" for side in SIDES)
    ]
    student, teacher = (
        whole if each is None else each.fillna(0).to_numpy(np.int64)
        for each, whole in zip(stated, lengths, strict=True)
    )
    differs = ((teacher != student) & (lengths[1] > 0)).any()
    return results | {"k_original": student} | ({"teacher_k_original": teacher} if differs else {})


def _of_one_file(ours: dict[str, pd.Series], theirs: dict[str, pd.Series], student: Run) -> dict[str, pd.Series]:
    """A column that both conditions agree on describes the question. Any other is named after its side."""
    columns = {}
    for name in ours | theirs:
        own, other = ours.get(name), theirs.get(name)
        if own is not None and other is not None and not (own.notna() & other.notna() & (own != other)).any():
            teachers = (
                cells.is_number(own) and own.isna().all() and not cells.slug(name).startswith(("rewrit", "rephras"))
            )
            columns[f"teacher_{name}" if teachers else name] = own.fillna(other)
            continue
        if own is not None:
            columns[name if name == student.roles.get("question") else f"student_{name}"] = own
        if other is not None:
            columns[f"teacher_{name}"] = other
    return columns


def _of_two_runs(
    ours: dict[str, pd.Series], theirs: dict[str, pd.Series], teacher: Run, paired: Mask
) -> dict[str, pd.Series]:
    """The student's columns keep their names. The teacher's are added where they say something else."""
    columns = dict(ours)
    for name, column in theirs.items():
        if name == teacher.roles.get("rewrite"):
            columns[name] = column
        elif name not in ours or not cells.text(ours[name][paired]).equals(cells.text(column[paired])):
            columns[name if "teacher" in cells.words(name) else f"teacher_{name}"] = column
    return columns


def note_other_scorer(sheet: Sheet, first: Run, second: Run) -> None:
    if (set(cells.words(first.graded)) ^ set(cells.words(second.graded))) - set(SIDES):
        sheet.note(
            "runs_mismatched",
            f"{first.file} is graded by '{first.graded}' and {second.file} by '{second.graded}'. Unless the two "
            "grade alike, the delta measures the scorers as well as the conditions.",
        )


def _note_other_targets(sheet: Sheet, teacher: str) -> None:
    if name := next((name for name in _TARGETS if {name, f"teacher_{name}"} <= set(sheet.frame.columns)), None):
        ours, theirs = (cells.series(cells.text(sheet.frame[each])) for each in (name, f"teacher_{name}"))
        if (differ := (ours.notna() & theirs.notna() & (ours != theirs)).to_numpy(dtype=bool)).any():
            sheet.note(
                "different_targets",
                f"{sheet.name} and {teacher} expect different answers on {sheet.rows_label(differ)}. "
                "Check that equal ids mean the same question in both.",
            )


def _only_easiest_lack_teacher(sheet: Sheet, paired: Mask) -> bool:
    if "student_samples" in sheet.roles:
        lists = sheet.grades("student_samples")
        k = sheet.frame["k_original"].to_numpy(dtype=np.int32) if "k_original" in sheet.roles else lists.lengths
        results = lists.sum_of_first(k) / np.where(k > 0, k, np.nan)
    else:
        results = sheet.numbers("student_reward")
    return bool(paired.sum() >= _FEWEST_GATED and np.fmin.reduce(results[~paired]) > np.fmax.reduce(results[paired]))


def _note_unmatched(sheet: Sheet, has: str, lacks: str, ids: pd.Index) -> None:
    message = f"{phrases.count(len(ids), 'question')} of {has} left out, not being in {lacks}: {cells.some(ids)}."
    sheet.note("unmatched_ids", message)
