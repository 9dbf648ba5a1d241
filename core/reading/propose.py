"""Step 2: from a sheet and what the user has said to a whole `Spec`.

Every guess is made here, or in the modules that only this step uses: `roles`, `candidates`, `rows` and `matching`.
A name that leaves no doubt is acted on, with a notice where it might surprise. Anything less is raised as a `Doubt`,
whose answers are tried before the user sees them.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.reading import candidates, cells, invariants, limits, matching, names, rows
from rarscope.core.reading import roles as guess
from rarscope.core.reading.names import ROW_ROLES, SIDES, Roles, omit
from rarscope.core.reading.sheet import METRIC, Sheet
from rarscope.core.reading.spec import Condition, Doubt, Spec, as_role, as_setting

_MOST_QUESTIONS = 0.6  # A condition column divides at least this share of them alike. A gate may spare the rest.
_MOST_GRADES = 20  # A file with more columns of grades than this, and with fewer rows, may be transposed.


def propose(sheet: Sheet, given: Spec) -> Spec:
    """Return the user's settings with every other filled in.

    Raises:
        Doubt: For the first thing that the file does not settle.
    """
    given = _resolved(sheet, given)
    roles = guess.find_roles(sheet, given.columns)
    is_long = given.roles.get("side") or ({"side", "correct"} <= roles.keys() and sheet.repeats(roles))
    # Where no names show columns for the conditions, they are looked for in the rows too.
    spec = (None if is_long else _in_columns(sheet, roles, given)) or _in_rows(sheet, roles, given)
    if len(spec.runs) > limits.MAX_CONDITIONS:
        raise RarscopeError(
            f"{sheet.name} has {len(spec.runs):,} conditions; the limit is {limits.MAX_CONDITIONS}. Name those to "
            "compare (--condition), or just two (--pair)."
        )
    spec = replace(spec, metrics=_metrics(sheet, given.metric) if METRIC in sheet.frame else ())
    parts = [sheet.rows_of(spec, run)[0] for run in spec.runs]
    spec = guess.with_grades(parts, spec, given)
    return matching.with_match(parts, spec) if "side" in spec.columns else spec


def _resolved(sheet: Sheet, given: Spec) -> Spec:
    """Check the columns that the user named, and spell filters as the file does. Two sources are the two sides."""
    for role, name in given.roles.items():
        if not sheet.named(name):
            raise Doubt(f"{sheet.name} has no column '{name}' to use as {role}. {sheet.its_columns}")
    if METRIC not in sheet.frame and sheet.named(given.metric):
        given = replace(given, columns={"correct": given.metric, **given.columns})
    if len(sheet.files) > 1:
        given = given.answered(columns={"side": sheet.file_columns[-1]})
    return replace(given, where={names.column_meant(sheet.columns, name): kept for name, kept in given.where.items()})


def _in_columns(sheet: Sheet, roles: Roles, given: Spec) -> Spec | None:
    """Return the reading of a sheet whose conditions have columns of their own, if any names show that."""
    condition, wanted = partial(guess.condition_named, sheet, roles, given), given.wanted
    runs = list(map(condition, wanted))
    by_column = {run.graded: run for run in runs}
    if names.has_deltas(roles) and (not any(by_column) or set(map(str.lower, wanted)) == set(SIDES)):
        # These are the file's own student and teacher, under the user's names or the other way round.
        _check_lone_score(sheet, roles, given)
        titles = {**dict(zip(SIDES, wanted, strict=False)), **dict(zip(map(str.lower, wanted), wanted, strict=True))}
        runs = [replace(condition(side), name=titles.get(side, side), side=side) for side in SIDES]
        return _wide(sheet, roles, replace(given, pair=given.pair or SIDES), runs)
    if not runs or "" in by_column:
        return None
    found = candidates.several_columns(sheet, roles, given)
    if not given.conditions and by_column.keys() <= set(found):  # The pair is two of several conditions.
        runs = [by_column.get(name, condition(name)) for name in found]
    return _wide(sheet, omit(roles, ["delta"]), given, runs)


def _check_lone_score(sheet: Sheet, roles: Roles, given: Spec) -> None:
    """With only deltas beside it, `student_score` may be the student's reward or a detector."""
    side = "".join(names.sides_in(roles))
    column = omit(roles, given.columns).get(f"{side}_reward", "")
    if names.says(column, names.SCORE):
        problem = f"{sheet.name} has a '{column}' that may be a detector, or the {side}'s accuracy."
        raise Doubt(problem, *as_role(f"{side}_reward", [None, column]))


def _wide(sheet: Sheet, roles: Roles, given: Spec, runs: Sequence[Condition]) -> Spec:
    roles = omit(roles, ROW_ROLES)
    roles |= guess.task_among(sheet, roles, sheet.file_columns, given)
    spec = replace(given, columns=roles, where=guess.early_filters(sheet, roles, given), runs=tuple(runs))
    key = roles.get("id", roles.get("question"))
    # The rows of an export were checked when its source was read.
    if not key or sheet.named("rarscope_format") or cells.is_unique(sheet.frame[key]):
        return spec
    return rows.as_samples(sheet.keep(sheet.passing(spec.where)), spec, given)


def _in_rows(sheet: Sheet, roles: Roles, given: Spec) -> Spec:
    """Return the reading of a sheet whose conditions are told apart by a column, or ask where they are."""
    if "side" not in {*roles, *given.columns}:
        column = candidates.column_holding(sheet, roles, given.wanted) or matching.column_of_runs(sheet, roles, given)
        roles = guess.find_roles(sheet, {**given.columns, "side": column})
    if len(sheet.labels(roles.get("side"))[1]) > 1:
        return rows.by_condition(sheet, roles, given)
    roles = omit(roles, ["side"])
    kept = sheet.keep(sheet.passing(guess.early_filters(sheet, roles, given)))
    if "side" not in given.columns and (spec := _by_dividing_column(sheet, kept, roles, given)):
        return spec
    is_one_run = METRIC in sheet.frame or ("correct" in roles and kept.repeats(roles))
    if given.needs == "questions":
        return _only_questions(sheet, roles, given, is_one_run=is_one_run)
    if not given.wanted and len(candidates.grade_columns(sheet, roles)) > max(len(sheet.frame), _MOST_GRADES):
        raise Doubt(
            f"{sheet.name} has more columns of grades than rows. If each column is a question, transpose it, so that "
            "each question has a row."
        )
    if not given.wanted and not is_one_run and (found := candidates.several_columns(sheet, roles, given)):
        message = f"The columns {cells.some(found, 20)} were each taken for a condition. If not, name the conditions."
        runs = list(map(partial(guess.condition_named, sheet, roles, given), found))
        return _wide(sheet, roles, given.noting(Notice("conditions_preset", message)), runs)
    pairs = [] if is_one_run else candidates.column_pairs(sheet, roles)
    has_grades = bool(candidates.grade_columns(kept, roles))
    needs_run = has_grades and not pairs
    problem = f"does not say which columns hold the student's and the teacher's results. {sheet.its_columns}"
    if lacking := [name for name in given.wanted if not guess.condition_named(sheet, roles, given, name).graded]:
        problem = f"has no results for {cells.some(lacking)}, in columns or as values of one. {sheet.its_columns}"
    elif needs_run:
        problem = "holds one run, and a delta needs two. Give the teacher's run as a second file (--teacher)."
    elif not has_grades:
        problem = (
            "has no column that is plainly a grade. Name two (--pair A B), and give k if they are counts. Answers must "
            f"first be marked right or wrong. {sheet.its_columns}"
        )
    raise Doubt(f"{sheet.name} {problem}", *as_setting("pair", pairs), needs_run=needs_run)


def _by_dividing_column(sheet: Sheet, kept: Sheet, roles: Roles, given: Spec) -> Spec | None:
    """A column that divides most questions' rows may hold the conditions. Only a plain case is taken without asking."""
    key = {} if names.has_key(roles) else candidates.likeliest_id(kept, roles)
    groups = kept.question_numbers({**roles, **key})
    # Beside an id, a column called `prompt` may name the prompts rather than hold the questions, even on uneven rows.
    used = omit({**roles, **key}, ["question"] if "id" in roles else []).values()
    passed_over = [*used, *list(candidates.grade_columns(kept, roles))[:1], *sheet.file_columns, *sheet.task_columns]
    found = invariants.dividing(kept, groups, passed_over, share=_MOST_QUESTIONS)
    if "id" in roles and 1 < kept.column(roles.get("question")).nunique() <= min(cells.MOST_LABELS, groups.max() / 2):
        found = found or [roles["question"]]
    if not (found := [name for name in found if kept.varies(name, groups).mean() >= 0.5]):
        return None
    column, labels = found[0], kept.labels(found[0])[1]
    if len(found) > 1 or len(labels) < 3 or key or "correct" not in roles or not cells.is_text(kept.frame[column]):
        raise Doubt(
            f"{sheet.name} has rows for several values of '{column}' on each question: {cells.some(labels, 20)}.",
            *as_role("side", found, **key),
        )
    notice = Notice(
        "conditions_preset",
        f"The conditions were taken from the column '{column}'. If another names them, say so (--column side=NAME).",
    )
    given = given.answered(columns={"side": column}).noting(notice)
    return rows.by_condition(sheet, guess.find_roles(sheet, given.columns), given)


def _only_questions(sheet: Sheet, roles: Roles, given: Spec, *, is_one_run: bool) -> Spec:
    """Return the reading of questions that have at most the student's results. A `score` is then a detector."""
    scores = filter(lambda role: names.says(roles[role], {"score", "grade"}), omit(roles, given.columns))
    roles = omit(roles, list(scores))
    given = replace(given, pair=SIDES, where=guess.early_filters(sheet, roles, given))
    if is_one_run and names.has_key(roles):
        run = rows.condition_of(sheet, np.ones(len(sheet.frame), dtype=bool), roles, given, "student", "")
        return replace(given, columns=roles, runs=(run,))
    run = guess.condition_named(sheet, roles, given, "student")
    return _wide(sheet, roles, given, [run if run.graded else guess.with_grade(sheet, run, roles.get("correct"))])


def _metrics(sheet: Sheet, metric: str | None) -> tuple[str | None, ...]:
    """Return each log's metric: the one that the user named, in full or by a part such as its filter, or its only one.

    Names joined by + serve logs whose metrics differ: each log takes the first name that settles its choice.
    """
    column = sheet.frame[METRIC].dropna()
    every, asked = list(column.unique()), [metric, *metric.split("+")] if metric else []

    def fitting(choices: Sequence[str], name: str) -> list[str]:
        return [name] if name in choices else [each for each in choices if name in re.split("[,/]", each)]

    if asked and not any(map(partial(fitting, every), asked)):
        problem = f"{sheet.name} has no metric '{metric}'. Its metrics are: {cells.some(every, 20)}."
        raise Doubt(problem, *as_setting("metric", every))
    chosen: list[str | None] = [None] * len(sheet.parts)
    offered = column.groupby(np.asarray(sheet.part_of(column.index))).unique()
    for part, choices in zip(offered.index, map(list, offered), strict=True):
        settled = next(filter(lambda found: len(found) == 1, (*map(partial(fitting, choices), asked), choices)), None)
        if settled is None:
            problem = f"{sheet.parts[part]} grades its samples in several ways: {cells.some(choices, 20)}."
            raise Doubt(problem, *as_setting("metric", ("+".join([*asked[:1], each]) for each in choices)))
        chosen[part] = settled[0]
    return tuple(chosen)
