"""Proposing the conditions of a sheet in which a column, a file or a folder says which one each row belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.reading import candidates, cells, invariants, names
from rarscope.core.reading import roles as guess
from rarscope.core.reading.names import SIDES, Roles, omit, pick
from rarscope.core.reading.runs import is_binary
from rarscope.core.reading.sheet import FEWEST_QUESTIONS, Sheet, mostly_repeated
from rarscope.core.reading.sources import DATA_SUFFIX
from rarscope.core.reading.spec import Condition, Doubt, Spec, as_role

_RARE = 0.2  # A condition with less than this share of the commonest one's rows may be only a slip.


def by_condition(sheet: Sheet, roles: Roles, given: Spec) -> Spec:
    """Return the reading of a sheet whose role `side` has two values or more."""
    side = roles["side"]
    # A folder lies within one top folder, so where those are the conditions it cannot be a task that they share.
    within_one = (side, side.replace("top_folder", "folder"))
    tasks = [name for name in (*sheet.task_columns, *sheet.file_columns) if name not in within_one]
    roles = {**roles, **guess.task_among(sheet, roles, tasks, given)}
    where = guess.early_filters(sheet, roles, given)
    codes, labels = sheet.labels(side)
    replace(sheet, id_column=roles.get("id")).refuse(side, codes < 0, "is empty. Give every row its condition.")
    named = dict(zip(map(partial(names.find_label, labels), given.wanted), given.wanted, strict=True))
    # A filter on a setting that only one condition has must not take away the other.
    sizes = pd.Series(np.bincount(codes), labels)
    passes = np.isin(np.arange(len(labels)), codes[sheet.passing(where)])
    offered = sizes[passes | sizes.index.isin(named) | (passes.sum() < 2)]

    if side in sheet.file_columns and len(offered) == 2 and not any(named):
        titles, given = _two_runs(sheet, list(offered.index), given)
    else:
        titles, given = _chosen(sheet, offered, named, given)
    own = given.answered(columns={"side": side})
    runs = [
        condition_of(sheet, codes == labels.index(label), roles, own, title, label) for label, title in titles.items()
    ]
    return replace(given, columns=roles, where=where, runs=tuple(runs))


def _two_runs(sheet: Sheet, labels: Sequence[str], given: Spec) -> tuple[dict[str, str], Spec]:
    """Return the names of two files, the student's first. A pair that the user gave only names them."""
    titles: Sequence[str] = SIDES
    if len(sheet.files) == 1:
        titles = labels = names.student_first(*labels)
        message = f"{labels[0]} was taken as the student's run and {labels[1]} as the teacher's. If not, swap them."
        given = given.noting(Notice("run_order", message))
    given = replace(given, pair=given.pair or tuple(titles))
    return dict(zip(labels, given.pair, strict=True)), given


def _chosen(
    sheet: Sheet, sizes: pd.Series, named: Mapping[str | None, str], given: Spec
) -> tuple[dict[str, str], Spec]:
    """Return the name of each condition to read, by its label. `sizes` has the rows of each, and `named` the user's."""
    labels = list(sizes.index)
    if None in named or len(named) < len(given.wanted):
        lacking = cells.quote(named.get(None, given.wanted[-1]))
        problem = f"{sheet.name} has no condition {lacking}. It has: {cells.some(labels, 20)}."
        raise Doubt(problem, {"pair": names.student_first(*labels[:2]), "conditions": ()})
    is_rare = (sizes < _RARE * sizes.max()) & ~sizes.index.isin(named)
    if given.conditions:
        labels = list(named)
    elif (~is_rare).sum() == 2 < len(labels) and given.needs != "conditions":
        labels, rare = list(sizes.index[~is_rare]), cells.some(sizes.index[is_rare])
        message = f"{sheet.name} has a few rows with the condition {rare}, which were left out. Check the spelling."
        given = given.noting(Notice("rare_conditions", message))
    if len(labels) > 2:  # Three or more files are called by their stems.
        stems = list(map(partial(DATA_SUFFIX.sub, ""), labels))
        return dict(zip(labels, stems if len(set(stems)) == len(stems) else labels, strict=True)), given
    usual = names.student_first(*labels)
    if not given.pair and tuple(map(names.side_of, usual)) == SIDES:
        given = replace(given, pair=usual)
    return dict(zip(labels, map(named.get, labels, labels), strict=True)), given


def condition_of(sheet: Sheet, rows: Mask, shared: Roles, given: Spec, name: str, label: str) -> Condition:
    """Return the condition that these rows make up. A file of its own may have its own column names."""
    part, side, roles = sheet.keep(rows), dict(zip(given.pair, SIDES, strict=False)).get(name, ""), shared
    if is_file := shared.get("side") in part.file_columns:
        part = replace(part, name=label, frame=part.frame.dropna(axis="columns", how="all"))
        others = {"student": names.ROLES_OF["teacher"], "teacher": names.ROLES_OF["student"]}.get(side, ())
        roles = guess.find_roles(part, omit(given.columns, others))
        if {*roles, *given.columns}.isdisjoint(names.GRADE_ROLES):
            roles |= candidates.named_after(part, label)
        if names.has_deltas(roles):
            raise RarscopeError(f"{label} already holds both sides. Open it alone, without a teacher's run.")
    own = guess.own_roles(roles, min(names.sides_in(roles), default=side or "student"))
    run = Condition(name, own | pick(roles, ("round", "sample", "match", "texts")) | pick(shared, ["task"]), label)
    # In a file of its own, a column such as `teacher_reward` comes before a `correct` that the user did not name.
    prefers_own = run.graded and is_file and not given.columns.get("correct")
    run = guess.with_grade(part, run, run.graded if prefers_own else roles.get("correct", run.graded))
    if not run.graded and given.needs != "questions":
        # If the student's run needs no answer, this one is for the teacher's alone.
        role = "teacher_reward" if side == "teacher" and "correct" in shared else "correct"
        problem = f"{part.name} does not say which column is the grade. {part.its_columns}"
        raise Doubt(problem, *as_role(role, candidates.likeliest_grades(part if is_file else sheet, roles)))
    if not names.has_key(own):
        advice = "If line n of every run is the same question, choose 'line' as the id (--column id=line)."
        if len(part.frame) == 1:
            advice = "Its one row may be a run's totals. Give a grade for each question."
        raise Doubt(
            f"{part.name} has no id and no question's text. {part.its_columns} {advice}",
            *as_role("id", candidates.likeliest_id(sheet, {**roles, **run.roles}).values()),
        )
    _check_numbering(part, run.roles, given)
    return run


def as_samples(sheet: Sheet, wide: Spec, given: Spec) -> Spec:
    """Return the reading of a sheet with a column for each condition and repeated ids. Its rows may be samples."""
    roles, graded = wide.roles, [run.graded for run in wide.runs]
    numbering = pick(guess.find_roles(sheet, given.columns, ("round", "sample")), ("round", "sample"))
    questions = sheet.question_numbers(roles)
    if not _are_samples(sheet, roles, questions, graded, list(numbering.values())):
        return wide
    invariants.check_uncrossed(sheet, questions, graded[0], graded[-1])
    _check_numbering(sheet, {**wide.runs[0].roles, **numbering}, given)
    own, key = numbering | pick(roles, ["task"]), min(roles.keys() & {"id", "question"})
    runs = [replace(guess.with_grade(sheet, run, run.graded), label=run.name).with_roles(**own) for run in wide.runs]
    message = (
        f"{sheet.name} has several rows for each question, which were read as its samples. Other columns that vary "
        f"among them were left out. If each row is a question of its own, switch the {key} role off (--column {key}=)."
    )
    return replace(wide, columns=roles | numbering, runs=tuple(runs)).noting(Notice("rows_as_samples", message))


def _are_samples(sheet: Sheet, roles: Roles, questions: Ints, graded: Sequence[str], numbering: Sequence[str]) -> bool:
    """Whether most questions have several rows of one right or wrong a condition, which differ only by chance."""
    is_numbered = sheet.question_numbers(roles, *numbering, *sheet.sample_columns).max() > questions.max()
    # Tasks may number their questions alike, but their rows would not come together or have the same text.
    are_the_same = "id" in roles and ("question" in roles or (np.diff(questions) >= 0).all())
    return bool(
        questions.max() + 1 >= FEWEST_QUESTIONS
        and len(graded) > 1
        and all(is_binary(sheet.glance(name)) and not sheet.holds_lists(name) for name in graded)
        and mostly_repeated(questions)
        and (is_numbered or (are_the_same and sheet.varies(graded[0], questions).any()))
        and not (sheet.varies(roles.get("question"), questions) | sheet.varies(roles.get("rewrite"), questions)).any()
        and not invariants.dividing(sheet, questions, [*roles.values(), *numbering, *graded])
    )


def _check_numbering(sheet: Sheet, roles: Roles, given: Spec) -> None:
    """An `id` or a `round` that the user has not named may only number the samples, and a `seed` may do so."""
    frame, guessed = sheet.frame, omit(roles, given.columns)
    for name in sheet.columns_but(roles.get("id")):
        if (
            "id" in guessed
            and names.rank("id", name) is not None
            and cells.is_unique(frame[roles["id"]])
            and 1 < frame[name].nunique() < frame[name].count()
        ):
            raise Doubt(
                f"{sheet.name} has no repeats in '{roles['id']}' but has some in '{name}': either could be the id.",
                *as_role("id", [name, roles["id"]]),
            )
    seeds = list(filter(names.is_seed, sheet.columns))
    if seeds and "sample" not in {*roles, *given.columns}:
        rows_a_seed = np.bincount(
            sheet.question_numbers(roles, *pick(roles, ["round"]).values(), *sheet.sample_columns)
        )
        if rows_a_seed.min() == 1 < rows_a_seed.max() and len(rows_a_seed) > sheet.question_numbers(roles).max() + 1:
            raise Doubt(
                f"{sheet.name} has one row for each '{seeds[0]}' of some questions, and several of others. If those "
                f"were written again, only the last should count (--column sample={seeds[0]}). If they are further "
                "samples, all should (--column sample=).",
                *as_role("sample", [seeds[0], None]),
            )
    rounds = sheet.column(column := guessed.get("round", ""))
    if (
        cells.is_number(rounds)
        and rounds.nunique() > 1
        and roles.keys() & {"reward", "k", "sample"} == {"reward"}
        and not sheet.repeats(roles, column)
    ):
        raise Doubt(
            f"{sheet.name} has one sample a side in each '{column}', so that column may only number the samples. "
            "Give it the role sample if all are original, or the role round if later ones are held out.",
            {"columns": {"round": None, "sample": column}},
            {"columns": {"round": column}},
        )
