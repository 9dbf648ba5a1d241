"""One row a sample, and two runs a side each, gathered into one row a question."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data import phrases
from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.reading import cells, names
from rarscope.core.reading.columns.roles import ask_for_roles, assign_roles, has_deltas, has_side
from rarscope.core.reading.lists import Lists, holds_lists
from rarscope.core.reading.names import SIDES
from rarscope.core.reading.sheet import Sheet, mostly_numbers
from rarscope.core.reading.unclear import SecondRunNeeded

_SIDE_WORDS = {
    "student": ("student", "bare", "base", "baseline", "control", "direct"),
    "teacher": ("teacher", "rar", "rephrased", "rewrite", "treatment", "treated", "intervention"),
}
_GRADE_WORDS = {"correct": 1, "right": 1, "pass": 1, "passed": 1, "c": 1}
_GRADE_WORDS |= {"incorrect": 0, "wrong": 0, "fail": 0, "failed": 0, "i": 0}
_UNGRADED = ("error", "errored", "unscored", "ungraded")
_FIRST_ROUND = ("original", "first", "initial", "selection", "select")
_SAMPLE_ORDER = ("sample", "sample_index", "sample_idx", "epoch", "rollout", "rollout_index", "trial", "attempt")
_ANSWER_WORDS = {"answer", "ans", "prediction", "predicted", "pred", "extracted", "parsed", "choice"}
_ANSWER_CHARACTERS = 100  # a column whose usual text is longer holds whole completions


def gather_samples(sheet: Sheet) -> Sheet:
    """A file with a row a sample and both sides in it. Any other sheet comes back as it is."""
    roles = sheet.roles
    if "correct" not in roles:
        return sheet
    if "side" not in roles:
        if sheet.is_log or ("id" in roles and _is_bare_run(sheet)):
            raise _second_run_needed(sheet)
        return sheet
    is_teacher = _is_teacher(sheet)
    if is_teacher.all() or not is_teacher.any():
        raise _second_run_needed(sheet)
    if "id" not in roles:
        ask_for_roles(sheet, "has a row a sample, but no id to say which question each belongs to.")
    codes, ids = _number_questions(sheet)
    later = _is_later(sheet, codes * 2 + is_teacher)
    results: dict[str, Any] = {}
    for side, rows in zip(SIDES, (~is_teacher, is_teacher), strict=True):
        results |= _results(sheet, side, codes, rows, later)
    carried = _carried(sheet, codes, ~is_teacher, is_teacher)
    frame = pd.DataFrame({"id": ids, **_with_boundaries(results)})
    return _question_sheet(sheet, frame, carried, sheet.notices)


def _number_questions(sheet: Sheet) -> tuple[Ints, pd.Index]:
    """Each row's question as a number, and the questions' ids in order of appearance."""
    codes, ids = pd.factorize(sheet.ids())
    if len(ids) == len(codes) and "id" not in sheet.chosen:
        for name in sheet.frame.columns:
            if names.rank("id", name) is not None and 1 < sheet.frame[name].nunique() < sheet.frame[name].count():
                problem = f"has no repeats in '{sheet.roles['id']}' but has some in '{name}': either could be the id."
                ask_for_roles(sheet, problem)
    return codes, pd.Index(ids)


def _is_bare_run(sheet: Sheet) -> bool:
    """Whether a grade column with no side is a run's, rather than a detector that happens to be called `score`."""
    one_sided = any(has_side(sheet.roles, side) for side in SIDES)
    return not one_sided and cells.slug(sheet.roles["correct"]) not in ("score", "acc", "accuracy")


def _second_run_needed(sheet: Sheet) -> SecondRunNeeded:
    message = f"{sheet.name} holds one run, and a delta needs two. Give the teacher's run as a second file (--teacher)."
    if not sheet.is_log and "side" not in sheet.roles:
        message += " If it holds both, say which column tells them apart (--column side=NAME)."
    return SecondRunNeeded(message)


def _is_teacher(sheet: Sheet) -> Mask:
    column = sheet.roles["side"]
    spelled = cells.folded(sheet.frame[column])
    student, teacher = (cells.mask(pc.is_in(spelled, pa.array(_SIDE_WORDS[side]))) for side in SIDES)
    sheet.refuse(column, ~(student | teacher), "is not a side. Write student or teacher.")
    return teacher


def _is_later(sheet: Sheet, groups: Ints) -> Mask:
    """The samples that are held out: those of any round but the first."""
    if "round" not in sheet.roles:
        return np.zeros(len(groups), dtype=bool)
    column = sheet.roles["round"]
    spelled = cells.folded(sheet.frame[column])
    sheet.refuse(column, cells.mask(pc.is_null(spelled)), "is empty. Give every sample its round.")
    rounds = sheet.read_numbers(column).values
    if np.isnan(rounds).any():
        first = cells.mask(pc.is_in(spelled, pa.array(_FIRST_ROUND)))
        if not first.any() and len(pc.unique(spelled)) > 1:
            raise sheet.fault(column, 0, "does not say which round came first. Number the rounds, or write original.")
        return ~first & first.any()
    later = rounds > rounds.min()
    one_each = not pd.MultiIndex.from_arrays([groups, rounds]).has_duplicates
    if later.any() and one_each and "round" not in sheet.chosen and not _has_row_a_question(sheet):
        ask_for_roles(
            sheet,
            f"has one sample a side in each '{column}', so that column may only number the samples. Give it the role "
            "round if later rounds are held out, or give round no column if all samples are original.",
        )
    return later


def _has_row_a_question(sheet: Sheet) -> bool:
    return holds_lists(sheet.frame[sheet.roles["correct"]])


def _grades(sheet: Sheet, rows: Mask) -> Floats:
    """Each row's grade, NaN where the sample errored or was not scored."""
    column = sheet.roles["correct"]
    read = sheet.read_numbers(column)
    grades, stray = read.values.copy(), read.stray | read.ambiguous
    if stray.any():
        spelled = cells.series(cells.folded(sheet.frame[column]))
        grades[stray] = spelled[stray].map(_GRADE_WORDS).to_numpy(dtype=np.float64, na_value=np.nan)
        stray &= np.isnan(grades) & ~spelled.isin(_UNGRADED).to_numpy()
    sheet.refuse(column, rows & (stray | (grades < 0) | (grades > 1)), "is not a grade. Use 0 to 1, or true and false.")
    return grades


def _results(sheet: Sheet, side: str, codes: Ints, rows: Mask, later: Mask) -> dict[str, Any]:
    """One side's columns of the question table, from its `rows` of the sheet. `codes` number the questions."""
    questions = int(codes.max()) + 1
    if _has_row_a_question(sheet):
        lists = sheet.grades(sheet.roles["correct"])
        source = np.repeat(np.arange(len(codes)), lists.lengths)
        grades, graded = lists.values, rows[source]
    else:
        source, grades = np.arange(len(codes)), _grades(sheet, rows)
        graded = rows & ~np.isnan(grades)
        if (ungraded := rows & ~graded).any():
            sheet.note(
                "ungraded_samples",
                f"{sheet.name}: {ungraded.sum():,} of the {side}'s {rows.sum():,} samples errored or have no score, "
                f"first on {sheet.row_label(ungraded.argmax())}. They are left out of k, not counted as wrong.",
            )
        means = ((grades[graded] > 0) & (grades[graded] < 1)).any() and not sheet.is_log
        if (means or "k" in sheet.roles) and np.bincount(codes[rows]).max() == 1 and not later.any():
            return _rewards(sheet, side, codes[rows], rows, grades, questions)
    has_original = np.bincount(codes[source[graded & ~later[source]]], minlength=questions) > 0
    if (orphans := rows & later & ~has_original[codes]).any():
        message = (
            f"{sheet.name}: later {side} samples with no first round are left out, on {sheet.rows_label(orphans)}."
        )
        sheet.note("no_original_samples", message)
        graded = graded & ~orphans[source]
    source, grades = source[graded], grades[graded]
    order = np.lexsort((_sample_numbers(sheet, codes, rows)[source], later[source], codes[source]))
    results: dict[str, Any] = {
        f"{side}_samples": Lists.of(grades[order], np.bincount(codes[source], minlength=questions)).to_column()
    }
    if side == "student" and not _has_row_a_question(sheet):
        lengths = np.bincount(codes[source], minlength=questions)
        results |= _per_sample(sheet, source[order], codes, lengths)
    if later.any():
        results[f"{side}_k_original"] = np.bincount(codes[source][~later[source]], minlength=questions)
    return results


def _per_sample(sheet: Sheet, samples: Ints, codes: Ints, lengths: Ints) -> dict[str, Any]:
    """The numbers and short answers that vary among a question's samples, as lists in the order of `samples`."""
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    found = {}
    for name in sheet.frame.columns:
        if name in sheet.roles.values() or cells.slug(name) in _SAMPLE_ORDER or names.is_id(name):
            continue
        column = sheet.frame[name].iloc[samples]
        if cells.is_text(column) and not _is_short_answer(name, column):
            if names.stays_text(name) or not mostly_numbers(column):
                continue
            column = pd.Series(sheet.read_numbers(name).values[samples])
        if (cells.is_text(column) or cells.is_number(column)) and column.groupby(codes[samples]).nunique().max() > 1:
            title = name if name.startswith("student_") else f"student_{name}"
            lists = pa.LargeListArray.from_arrays(offsets, cells.arrow(column))
            found[f"{title}_list" if title in names.ROLES else title] = pd.arrays.ArrowExtensionArray(lists)
    return found


def _is_short_answer(name: str, column: pd.Series) -> bool:
    return bool(_ANSWER_WORDS & set(cells.words(name)) and column.str.len().median() <= _ANSWER_CHARACTERS)


def _rewards(sheet: Sheet, side: str, codes: Ints, rows: Mask, grades: Floats, questions: int) -> dict[str, Any]:
    """A side with one row a question, whose grade is already a mean over its samples."""
    columns = {f"{side}_reward": grades}
    if "k" in sheet.roles:
        columns[f"{side}_k"] = sheet.whole_numbers(sheet.roles["k"])
    spread = {name: np.full(questions, np.nan) for name in columns}
    for name, values in columns.items():
        spread[name][codes] = values[rows]
    return spread


def _sample_numbers(sheet: Sheet, codes: Ints, rows: Mask) -> Floats:
    """The order of the samples, where the file numbers them. A number that recurs is a sample written twice."""
    column = next(filter(None, map(sheet.named, _SAMPLE_ORDER)), None)
    if column is None:
        return np.zeros(len(sheet.frame))
    numbers = sheet.read_numbers(column).values
    rounds = [sheet.frame[sheet.roles["round"]]] if "round" in sheet.roles else []
    again = rows & ~np.isnan(numbers) & pd.MultiIndex.from_arrays([codes, rows, numbers, *rounds]).duplicated()
    if again.any():
        message = f"{sheet.name} repeats a question's '{column}' on {sheet.rows_label(again)}. Each row was counted."
        sheet.note("duplicate_samples", f"{message} Remove them if they are copies.")
    return numbers


def _with_boundaries(results: dict[str, Any]) -> dict[str, Any]:
    """One k_original where it serves both sides, and the teacher's own beside it where it does not."""
    student, teacher = (results.pop(f"{side}_k_original", None) for side in SIDES)
    if student is None and teacher is None:
        return results
    lengths = [
        pc.list_value_length(pa.array(results[f"{side}_samples"])).fill_null(0).to_numpy()
        if f"{side}_samples" in results
        else np.zeros(1)
        for side in SIDES
    ]
    student = lengths[0] if student is None else np.asarray(student)
    teacher = lengths[1] if teacher is None else np.asarray(teacher)
    results["k_original"] = student
    if ((teacher != student) & (lengths[1] > 0)).any():
        results["teacher_k_original"] = teacher
    return results


def _carried(sheet: Sheet, codes: Ints, *groups: Mask) -> dict[str, pd.Series]:
    """The other columns that have one value a question. One that differs by side is carried for each side."""
    used = {column for role, column in sheet.roles.items() if role not in ("question", "rewrite", "skipped_reason")}
    questions = pd.RangeIndex(int(codes.max()) + 1)
    carried = {}
    for name in sheet.frame.columns:
        column = sheet.frame[name]
        if name in used or cells.slug(name) in _SAMPLE_ORDER or not (cells.is_text(column) or cells.is_number(column)):
            continue
        views = {name: np.ones(len(codes), dtype=bool)}
        if len(groups) > 1 and column.groupby(codes).nunique().max() > 1:
            student_name = name if name == sheet.roles.get("question") else f"student_{name}"
            views = {student_name: groups[0], f"teacher_{name}": groups[1]}
        elif len(groups) > 1 and cells.is_number(column) and column[groups[0]].isna().all():
            views = {name if cells.slug(name).startswith(("rewrit", "rephras")) else f"teacher_{name}": groups[1]}
        for title, rows in views.items():
            grouped = column[rows].groupby(codes[rows])
            if grouped.nunique().max() <= 1:
                carried[title] = grouped.first().reindex(questions)
    return carried


def _question_sheet(first: Sheet, frame: pd.DataFrame, carried: dict[str, pd.Series], notices: list[Notice]) -> Sheet:
    roles: dict[str, str | None] = {role: role if role in frame.columns else None for role in names.ROLES}
    for name, column in carried.items():
        if name not in frame.columns:
            frame[name] = column.array
    for role in ("question", "rewrite", "skipped_reason"):
        roles[role] = first.roles.get(role) if first.roles.get(role) in frame.columns else roles[role]
    sheet = Sheet(first.name, frame, notices)
    assign_roles(sheet, roles)
    return sheet


def pair_runs(student: Sheet, teacher: Sheet, k: int | None) -> Sheet:
    """Two runs joined by id. Each may have a row a sample, a list a question or a reward a question."""
    (left, left_carried), (right, right_carried) = _read_run(student, "student", k), _read_run(teacher, "teacher", k)
    places = pd.Index(right["id"]).get_indexer(pd.Index(left["id"]))
    paired = places >= 0
    if not paired.any():
        raise RarscopeError(
            f"{student.name} and {teacher.name} share no id: one has {cells.some(left['id'].tolist())} and the other "
            f"{cells.some(right['id'].tolist())}. Give two runs of the same questions."
        )
    matched = right.drop(columns="id").reindex(places).reset_index(drop=True)
    results = _with_boundaries({str(name): column.array for name, column in (*left.items(), *matched.items())})
    carried = dict(left_carried)
    for name, column in right_carried.items():
        aligned = column.reindex(places).reset_index(drop=True)
        if name == teacher.roles.get("rewrite"):
            student.roles["rewrite"], carried[name] = name, aligned
        elif name not in carried or not carried[name][paired].equals(aligned[paired]):
            carried[name if "teacher" in cells.words(name) else f"teacher_{name}"] = aligned
    sheet = _question_sheet(student, pd.DataFrame(results), carried, student.notices + teacher.notices)
    _note_other_questions(sheet, teacher.name)
    _settle_unmatched(sheet, teacher.name, paired, right["id"][~right["id"].isin(left["id"])])
    return sheet


def _read_run(sheet: Sheet, side: str, k: int | None) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    if has_deltas(sheet.roles) or ("side" in sheet.roles and _names_both_sides(sheet)):
        raise RarscopeError(f"{sheet.name} already holds both sides. Open it alone, without a teacher's run.")
    sheet.roles.pop("side", None)
    own = [role for role in (f"{side}_samples", f"{side}_reward", f"{side}_correct") if role in sheet.roles]
    if own:
        sheet.roles["correct"] = sheet.roles[own[0]]
    if f"{side}_k" in sheet.roles:
        sheet.roles["k"] = sheet.roles[f"{side}_k"]
    if "correct" not in sheet.roles or "id" not in sheet.roles:
        ask_for_roles(sheet, f"needs an id and a grade (the role correct) to be the {side}'s run.")
    codes, ids = _number_questions(sheet)
    everything = np.ones(len(codes), dtype=bool)
    one_row_each = len(ids) == len(codes) and not sheet.is_log and not _has_row_a_question(sheet)
    if one_row_each and (k is not None or "k" in sheet.roles):
        column = sheet.roles["correct"]
        counted = "correct" in cells.words(column) and (sheet.read_numbers(column).values > 1).any()
        values = sheet.numbers(column) if counted else _grades(sheet, everything)
        results = _rewards(sheet, side, codes, everything, values, len(ids))
        if counted:
            results[f"{side}_correct"] = results.pop(f"{side}_reward")
    else:
        results = _results(sheet, side, codes, everything, _is_later(sheet, codes))
    if "k_original" in sheet.roles and len(ids) == len(codes) and _has_row_a_question(sheet):
        lengths = sheet.grades(sheet.roles["correct"]).lengths
        results[f"{side}_k_original"] = np.fmin(sheet.whole_numbers(sheet.roles["k_original"]), lengths)
    return pd.DataFrame({"id": ids, **results}), _carried(sheet, codes, everything)


def _names_both_sides(sheet: Sheet) -> bool:
    spelled = set(pc.unique(cells.folded(sheet.frame[sheet.roles["side"]])).to_pylist())
    return all(spelled & set(words) for words in _SIDE_WORDS.values())


def _note_other_questions(sheet: Sheet, teacher: str) -> None:
    """Harness ids are often just positions, so runs on different data pair up without complaint."""
    if {"target", "teacher_target"} <= set(sheet.frame.columns):
        ours, theirs = sheet.frame["target"], sheet.frame["teacher_target"]
        if (differ := (ours.notna() & theirs.notna() & (ours != theirs)).to_numpy()).any():
            sheet.note(
                "different_targets",
                f"{sheet.name} and {teacher} expect different answers on {sheet.rows_label(differ)}. "
                "Check that equal ids mean the same question in both.",
            )


def _settle_unmatched(sheet: Sheet, teacher: str, paired: Mask, teacher_only: pd.Series) -> None:
    """Leave out questions that one run lacks, unless the teacher was spared just the easiest, as by a gate."""
    if not paired.all() and not _only_easiest_lack_teacher(sheet, paired):
        _note_unmatched(sheet, sheet.name, teacher, sheet.frame["id"][~paired])
        sheet.keep(paired)
    if len(teacher_only):
        _note_unmatched(sheet, teacher, sheet.name, teacher_only)


def _only_easiest_lack_teacher(sheet: Sheet, paired: Mask) -> bool:
    if "student_samples" in sheet.roles:
        lists = sheet.grades("student_samples")
        k = sheet.frame["k_original"].to_numpy(dtype=np.int32) if "k_original" in sheet.roles else lists.lengths
        results = lists.sum_of_first(k) / np.where(k > 0, k, np.nan)
    else:
        results = sheet.numbers(sheet.roles.get("student_reward", "student_correct"))
    # With only a few pairs, an easier leftover is as likely to be chance.
    return bool(paired.sum() >= 10 and np.fmin.reduce(results[~paired]) > np.fmax.reduce(results[paired]))


def _note_unmatched(sheet: Sheet, has: str, lacks: str, ids: pd.Series) -> None:
    message = (
        f"{phrases.count(len(ids), 'question')} of {has} left out, not being in {lacks}: {cells.some(ids.tolist())}."
    )
    sheet.note("unmatched_ids", message)
