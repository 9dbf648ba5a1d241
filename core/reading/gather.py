"""From a row a sample to a row a question, for each condition, and then onto one list of questions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.errors import Notice
from rarscope.core.data.lists import Lists
from rarscope.core.reading import cells, invariants, names
from rarscope.core.reading.harnesses import log
from rarscope.core.reading.names import Roles, omit, pick
from rarscope.core.reading.per_sample import LONGEST_ANSWER
from rarscope.core.reading.runs import PER_SAMPLE, ROWS
from rarscope.core.reading.sheet import METRIC, SAMPLE_UUID, Sheet
from rarscope.core.reading.spec import Condition, Spec

_FIRST_ROUND = ("original", "first", "initial", "selection", "select")
_IDENTIFYING = ("id", "question", "target", "match")
_CARRIED_ROLES = (*_IDENTIFYING, "rewrite", "skipped_reason", "task")


@dataclass(frozen=True, eq=False)
class Gathered:
    """One condition with a row a question, the roles of its columns, and the column or metric that graded it."""

    sheet: Sheet
    roles: Roles
    graded: str


def later_rounds(sheet: Sheet, column: str | None) -> pd.Series:
    """Return which rows are of any round but the first."""
    later = np.zeros(len(sheet.frame), dtype=bool)
    if column:
        codes, labels = sheet.labels(column)
        sheet.refuse(column, codes < 0, "is empty. Give every sample its round.")
        rounds = sheet.read_numbers(column).values
        unnamed = ~sheet.rows_with(column, _FIRST_ROUND) & (len(labels) > 1)
        later = unnamed if np.isnan(rounds).any() else rounds > rounds.min()
        sheet.refuse(column, later & later.all(), "does not say which round is first. Number them, or write original.")
    return pd.Series(later, sheet.frame.index)


def without_strays(sheet: Sheet, spec: Spec) -> tuple[Sheet, list[Notice]]:
    """Empty the stray cells in columns of scores, or one such cell would make a question's score vary by sample."""
    frame, notices = sheet.frame.copy(deep=False), list[Notice]()
    for name in sheet.columns_but(*spec.roles.values(), *sheet.text_columns):
        if (
            cells.is_text(frame[name])
            and not names.says(name, names.SHORT_ANSWER | names.RESULT)
            and not names.stays_text(name)
            and cells.holds_numbers(frame[name])
            and (read := sheet.read_numbers(name)).stray.any()
        ):
            before = f"{sheet.name}: '{name}' holds text ({cells.some(frame[name][read.stray].unique())})"
            notices += sheet.notice("stray_text", read.stray, before, "Such cells were read as empty.")
            frame[name] = read.values
    return sheet.on(frame), notices


def by_question(
    sheet: Sheet, condition: Condition, grades: Lists, later_rows: pd.Series, spec: Spec
) -> tuple[Gathered, list[Notice]]:
    """Gather one condition's rows. `grades` has each row's one sample, its list of them, or their mean."""
    roles, later = condition.roles, later_rows[sheet.frame.index].to_numpy()
    key = roles.get("id", roles.get("question", ""))
    sheet.refuse(key, sheet.labels(key)[0] < 0, "is empty. Give every row an id.")
    questions = sheet.question_numbers(roles)
    rounds = pd.factorize(questions * len(questions) + sheet.groups(roles.get("round")))[0]
    invariants.check_undivided(sheet, roles, rounds, log.BOOKKEEPING)
    invariants.check_texts(sheet, roles, questions)
    rows, notices = _graded_rows(sheet, condition, grades, questions, rounds, later)
    total = partial(np.bincount, questions[rows], minlength=questions.max() + 1)
    place = np.full(len(total()), -1)
    place[questions[rows]] = rows

    def of_its_row(role: str) -> np.ndarray:
        return np.append(sheet.whole_numbers(roles.get(role)), np.nan)[place]

    def listed(values: pa.Array) -> Any:
        return cells.series(pa.LargeListArray.from_arrays(np.append(0, np.cumsum(total())), values.take(rows))).array

    is_single = total().max() <= 1 and not later.any()
    is_mean = (of_its_row("k") > 1).any() or (METRIC not in sheet.frame and (spec.samples_a_side or not grades.binary))
    results: dict[str, Any] = {"reward": np.append(grades.means, np.nan)[place], "k": of_its_row("k")}
    if "samples" in roles or not is_single or not is_mean:
        ordered = grades.take(rows)
        samples = Lists.of(ordered.values, total(ordered.lengths).astype(np.int64))
        results = {"samples": cells.series(samples.to_arrow()).array}
        if is_single:
            results |= {role: of_its_row(role) for role in pick(roles, ("k_original", "k_selection"))}
        elif later.any():
            results["k_original"] = total(ordered.lengths * ~later[rows]).astype(np.int64)

    # The brackets keep these apart from the file's own columns.
    titles = dict(zip(results, map("({})".format, results), strict=True))
    columns = dict(zip(titles.values(), results.values(), strict=True)) | {ROWS: listed(pa.array(sheet.frame.index))}
    used = omit(roles, (*_CARRIED_ROLES, "texts")).values()
    outcomes = [*(run.graded for run in spec.runs), spec.roles.get("delta")]  # Conditions may share their rows.
    others = sheet.without(
        *used, *outcomes, *sheet.nested, *log.BOOKKEEPING, METRIC, SAMPLE_UUID, spec.columns.get("side")
    )
    firsts = np.unique(questions, return_index=True)[1]
    for name in others.columns_but(*sheet.text_columns):
        values, varies = _per_question(sheet.frame[name], questions, firsts)
        # The checks count capped samples one by one, so those are listed even where they are all alike.
        is_listed = varies or (name == "capped" and METRIC in sheet.frame)
        if not is_listed or name in map(roles.get, _IDENTIFYING):
            columns[name] = values.array
        elif "samples" not in roles and not spec.share_rows and _is_short(name, sheet.frame[name]):
            columns[PER_SAMPLE + name] = listed(cells.arrow(sheet.frame[name]))
    own = {role: name for role, name in pick(roles, _CARRIED_ROLES).items() if name in columns}
    frame, graded = pd.DataFrame(columns, sheet.frame.index[firsts]), ", ".join(sheet.metrics) or condition.graded
    return Gathered(sheet.on(frame), own | pick(roles, ["texts"]) | titles, graded), notices


def _graded_rows(
    sheet: Sheet, condition: Condition, grades: Lists, questions: Ints, rounds: Ints, later: Mask
) -> tuple[Ints, list[Notice]]:
    """Return the rows whose grades count, in order of question, round and sample."""
    roles, has_grade = condition.roles, grades.lengths > 0
    sample, again = roles.get("sample"), np.zeros(len(questions), dtype=bool)
    numbered, numbers = has_grade & sheet.column(sample).notna().to_numpy(), sheet.read_numbers(sample).values
    samples = rounds[numbered] * len(rounds) + sheet.keep(numbered).groups(sample, SAMPLE_UUID, *sheet.sample_columns)
    again[numbered] = pd.Index(samples).duplicated("last")  # Of the rows that are numbered alike, the last counts.
    orphans = later & (np.bincount(questions, has_grade & ~later) == 0)[questions]
    rows = np.flatnonzero(has_grade & ~again & ~orphans)
    explained = sheet.is_set(roles.get("error")) | sheet.is_set(roles.get("skipped_reason"))
    return rows[np.lexsort((numbers[rows], later[rows], questions[rows]))], [
        *log.notices(sheet, np.bincount(questions).max()),
        *sheet.notice(
            "ungraded_samples",
            ~has_grade & ~explained & bool(pick(roles, ("reward", "correct"))),
            f"{sheet.name}: the grade is missing",
            "Such samples are left out of k, not counted as wrong.",
        ),
        *sheet.notice(
            "duplicate_samples", again, f"{sheet.name}: a sample is written again later", "Only its last grade counts."
        ),
        *sheet.notice("no_original_samples", orphans, f"{sheet.name}: later samples with no first round are left out"),
    ]


def _per_question(column: pd.Series, questions: Ints, firsts: Ints) -> tuple[pd.Series, bool]:
    """Return each question's first value in a column, and whether any has a second."""
    filled, first = np.flatnonzero(column.notna()), firsts.copy()
    first[questions[filled[::-1]]] = filled[::-1]
    others = filled[filled != first[questions[filled]]]
    return column.iloc[first], not cells.are_equal(column.iloc[others], column.iloc[first[questions[others]]])


def _is_short(name: str, column: pd.Series) -> bool:
    """Whether a column holds a number or a final answer for each sample."""
    if cells.is_text(column):
        return names.says(name, names.SHORT_ANSWER | {"finish"}) and column.str.len().median() <= LONGEST_ANSWER
    return cells.is_number(column) and not names.is_id(name)


def lined_up(sheet: Sheet, gathered: Sequence[Gathered]) -> tuple[Sheet, list[Gathered]]:
    """Return every question's id and text, in the order of their first rows, and the conditions on those questions."""
    keys = list(map(_pairing_keys, gathered))
    starts = pd.concat(keys).sort_index().drop_duplicates()
    place = pd.Series(starts.index, starts.array)
    known, found = [], []
    for one, own in zip(gathered, keys, strict=True):
        frame = one.sheet.frame.set_axis(place[own].array)
        ids = pick({"id": one.sheet.keys(one.roles), "question": frame.get(one.roles.get("question"))}, one.roles)
        known.append(pd.DataFrame(ids, frame.index))
        found.append(replace(one, sheet=one.sheet.on(cells.reindexed(frame, starts.index))))
    questions = reduce(pd.DataFrame.combine_first, known).reindex(starts.index)
    if "id" in questions:  # Runs that were paired by content may reuse an id.
        questions["id"] = questions["id"].mask(questions["id"].duplicated(), questions["id"] + "'")
    return replace(sheet, frame=questions, id_column="id"), found


def _pairing_keys(one: Gathered) -> pd.Series:
    """Return what each question is paired on. Those that are equal in a `match` column are numbered in order."""
    ids = one.sheet.keys(one.roles).to_series(one.sheet.frame.index)
    if "match" not in one.roles:
        return ids
    keys = one.sheet.keys({"id": one.roles["match"]}).to_series(ids.index)
    ordered = keys[ids.sort_values().index] if "id" in one.roles else keys
    return keys + "#" + ordered.groupby(ordered).cumcount().reindex(keys.index).astype("str")
