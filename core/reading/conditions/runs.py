"""One condition's rows, gathered by question. A row may hold a sample, a list of samples or a mean."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.errors import Notice
from rarscope.core.reading import cells, names
from rarscope.core.reading.columns import groups
from rarscope.core.reading.columns.asking import ask_for_roles
from rarscope.core.reading.columns.grades import read_grades
from rarscope.core.reading.harnesses.log import METRIC_COLUMN
from rarscope.core.reading.lists import Lists, holds_lists
from rarscope.core.reading.sheet import Sheet, mostly_numbers

TEXT_ROLES = ("question", "rewrite", "skipped_reason")

_FIRST_ROUND = ("original", "first", "initial", "selection", "select")
_ANSWER_WORDS = {"answer", "ans", "prediction", "predicted", "pred", "extracted", "parsed", "choice"}
_ANSWER_CHARACTERS = 100  # a column whose usual text is longer holds whole completions
_CAPPED = ("capped", "truncated")  # listed even where constant, since the checks count them by sample


@dataclass(frozen=True, eq=False)
class Run:
    """One condition's results, a row a question.

    Attributes:
        file: Where they came from.
        ids: Each question's id, or its text if the run has no ids.
        has_ids: Which of the two.
        results: `samples` (lists of grades, originals first) and perhaps `k_original`; or `reward` and perhaps `k`.
        per_sample: Lists of other things that vary by sample, in the order of `samples`.
        carried: The columns that have one value a question.
        roles: Which of `carried` are the question, the rewrite and the reason for a skip.
        graded: The column or metric that the grades came from.
        notices: What was noticed on the way.
    """

    file: str
    ids: pd.Index
    has_ids: bool
    results: pd.DataFrame
    per_sample: dict[str, pd.Series] = field(default_factory=dict)
    carried: dict[str, pd.Series] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    graded: str = ""
    notices: tuple[Notice, ...] = ()


def gather(sheet: Sheet, later: Mask, k: int | None) -> Run:
    """Gather a sheet that holds one condition. `later` marks its held-out rows; `k` is the caller's."""
    codes, ids = number_questions(sheet)
    column = sheet.roles["correct"]
    carried, varying = _carried(sheet, codes)
    per_sample: dict[str, pd.Series] = {}
    if holds_lists(sheet.frame[column]):
        lists = sheet.grades(column)
        results, _ = _samples(sheet, codes, np.repeat(np.arange(len(codes)), lists.lengths), lists.values, later)
        if "k_original" in sheet.roles and len(ids) == len(codes):
            results["k_original"] = np.fmin(sheet.whole_numbers(sheet.roles["k_original"]), lists.lengths)
    else:
        grades = _grades(sheet)
        stated = "k" in sheet.roles or (not sheet.is_log and (k is not None or ((grades > 0) & (grades < 1)).any()))
        if stated and len(ids) == len(codes) and not later.any():
            results = _rewards(sheet, grades)
        else:
            graded = np.flatnonzero(~np.isnan(grades))
            results, rows = _samples(sheet, codes, graded, grades[graded], later)
            per_sample = _per_sample(sheet, varying, rows, np.bincount(codes[rows], minlength=len(ids)))
    return Run(
        sheet.name,
        ids,
        "id" in sheet.roles,
        pd.DataFrame(results),
        per_sample,
        carried,
        {role: sheet.roles[role] for role in TEXT_ROLES if role in sheet.roles},
        ", ".join(cells.distinct(sheet.frame[METRIC_COLUMN])) if METRIC_COLUMN in sheet.frame else column,
        tuple(sheet.notices),
    )


def number_questions(sheet: Sheet) -> tuple[Ints, pd.Index]:
    """Return each row's question as a number, and the questions' ids in order of appearance."""
    codes, ids = pd.factorize(sheet.ids())
    return codes, pd.Index(ids)


def held_out_rows(sheet: Sheet) -> Mask:
    """Return which rows are of any round but the first."""
    if "round" not in sheet.roles:
        return np.zeros(len(sheet.frame), dtype=bool)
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
    if later.any() and "round" not in sheet.chosen and not holds_lists(sheet.frame[sheet.roles["correct"]]):
        one_each = groups.group_numbers(sheet, "side", "round").max() + 1 == len(later)
        if one_each:
            ask_for_roles(
                sheet,
                f"has one sample a side in each '{column}', so that column may only number the samples. Give it the "
                "role round if later rounds are held out, or the role sample if all samples are original.",
                round=None,
                sample=column,
            )
    return later


def _grades(sheet: Sheet) -> Floats:
    grades = read_grades(sheet, sheet.roles["correct"])
    if (ungraded := np.isnan(grades)).any():
        sheet.note(
            "ungraded_samples",
            f"{sheet.name}: {ungraded.sum():,} of {len(grades):,} samples errored or have no score, first on "
            f"{sheet.row_label(ungraded.argmax())}. They are left out of k, not counted as wrong.",
        )
    return grades


def _rewards(sheet: Sheet, grades: Floats) -> dict[str, Any]:
    """The results of a run with one row a question, whose grade is already a mean over its samples."""
    if "k" not in sheet.roles:
        return {"reward": grades}
    k = sheet.whole_numbers(sheet.roles["k"])
    # In a folder of logs only the tasks that were repeated state their k.
    return {"reward": grades, "k": np.nan_to_num(k, nan=1) if sheet.is_log else k}


def _samples(sheet: Sheet, codes: Ints, rows: Ints, grades: Floats, later: Mask) -> tuple[dict[str, Any], Ints]:
    """List the grades by question, originals first. `rows` has each grade's row, and comes back in the lists' order."""
    questions = int(codes.max()) + 1
    originals = np.bincount(codes[rows[~later[rows]]], minlength=questions)
    if (orphans := later & (originals == 0)[codes]).any():
        message = f"{sheet.name}: later samples with no first round are left out, on {sheet.rows_label(orphans)}."
        sheet.note("no_original_samples", message)
        rows, grades = rows[~orphans[rows]], grades[~orphans[rows]]
    order = np.lexsort((_sample_numbers(sheet, codes)[rows], later[rows], codes[rows]))
    results: dict[str, Any] = {
        "samples": Lists.of(grades[order], np.bincount(codes[rows], minlength=questions)).to_column()
    }
    return results | ({"k_original": originals} if later.any() else {}), rows[order]


def _sample_numbers(sheet: Sheet, codes: Ints) -> Floats:
    """The order of the samples, where the file numbers them. A number that recurs is a sample written twice."""
    column = sheet.roles.get("sample")
    if column is None:
        return np.zeros(len(codes))
    numbers = sheet.read_numbers(column).values
    rounds = [sheet.frame[sheet.roles["round"]]] if "round" in sheet.roles else []
    again = ~np.isnan(numbers) & pd.MultiIndex.from_arrays([codes, numbers, *rounds]).duplicated()
    if again.any() and "sample" not in sheet.chosen:
        message = f"{sheet.name} repeats a question's '{column}' on {sheet.rows_label(again)}. Each row was counted."
        sheet.note("duplicate_samples", f"{message} Remove them if they are copies.")
    return numbers


def _carried(sheet: Sheet, codes: Ints) -> tuple[dict[str, pd.Series], list[str]]:
    """Return the other columns that have one value a question, and the names of those that vary by sample."""
    used = {column for role, column in sheet.roles.items() if role not in (*TEXT_ROLES, "task")} | {METRIC_COLUMN}
    carried, varying = {}, []
    for label, column in sheet.frame.items():
        name = str(label)
        if name in used or not groups.is_plain(column) or (sheet.is_log and name == "task" and column.nunique() == 1):
            continue
        # A question keeps its first text, however its other rows space or spell it.
        varies = name != sheet.roles.get("question") and groups.values_per_group(column, codes).max() > 1
        if varies and _holds_scores(name, column) and (stray := sheet.read_numbers(name).stray).any():
            message = f"{sheet.name}: '{name}' holds text ({cells.some(column[stray].unique())})"
            sheet.note("stray_text", f"{message} on {sheet.rows_label(stray)}. Such cells were read as empty.")
            column = column.mask(stray)
            varies = groups.values_per_group(column, codes).max() > 1
        if varies or (sheet.is_log and name in _CAPPED):
            varying.append(name)
        else:
            carried[name] = column.groupby(codes).first().reset_index(drop=True)
    return carried, varying


def _per_sample(sheet: Sheet, varying: list[str], rows: Ints, lengths: Ints) -> dict[str, pd.Series]:
    """The numbers and short answers among the columns that vary, as lists in the order of `rows`."""
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    found = {}
    for name in varying:
        column = sheet.frame[name]
        if names.is_id(name):
            continue
        if _holds_scores(name, column):
            column = pd.Series(sheet.read_numbers(name).values)
        elif cells.is_text(column) and not _is_short_answer(name, column):
            continue
        found[name] = cells.series(pa.LargeListArray.from_arrays(offsets, cells.arrow(column).take(rows)))
    return found


def _holds_scores(name: str, column: pd.Series) -> bool:
    """Whether a column is text only because some of its cells are not numbers."""
    may_be = cells.is_text(column) and not (names.stays_text(name) or _is_short_answer(name, column))
    return may_be and mostly_numbers(column)


def _is_short_answer(name: str, column: pd.Series) -> bool:
    return bool(_ANSWER_WORDS & set(cells.words(name)) and column.str.len().median() <= _ANSWER_CHARACTERS)
