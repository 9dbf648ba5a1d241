"""Step 2: from a sheet and what the user has said to a whole `Spec`. Every guess is made here, or in `roles`.

A name that leaves no doubt is acted on, with a notice where it might surprise. Anything less is raised as a `Doubt`,
whose answers are tried before the user sees them.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from rarscope.core.data import phrases
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.table import FEWEST_CONDITIONS
from rarscope.core.reading import cells, limits, names
from rarscope.core.reading import roles as guess
from rarscope.core.reading.names import GRADE_ROLES, ROW_ROLES, SIDES
from rarscope.core.reading.sheet import METRIC, SAMPLE_UUID, Sheet
from rarscope.core.reading.spec import Condition, Doubt, Spec

Roles = Mapping[str, str]

_RARE = 0.2  # A condition with less than this share of the commonest one's rows may be only a slip.
_MOST_QUESTIONS = 0.6  # A condition column divides at least this share of them alike. A gate may spare the rest.
_SHUFFLED_SHARE = 0.2  # Fewer equal texts than this may be chance, as when one run's questions are rephrased.
# Besides the question's own column, these may say which question a row is about.
_CONTENT = re.compile(r"((question|problem|prompt|input|doc)_)?(hash|text|statement)|instruction|sentence")


def propose(sheet: Sheet, given: Spec) -> Spec:
    """Return the user's settings with every other filled in.

    Raises:
        Doubt: For the first thing that the file does not settle.
    """
    given = _resolved(sheet, given)
    roles = guess.find_roles(sheet, given.columns)
    if len(sheet.files) > 1:
        roles["side"] = sheet.file_columns[-1]
    is_long = {"side", "correct"} <= roles.keys() and len(set(sheet.question_numbers(roles))) < len(sheet.frame)
    is_long |= bool(given.columns.get("side")) or len(sheet.files) > 1
    spec = (not is_long and _in_columns(sheet, roles, given)) or _in_rows(sheet, roles, given)
    if len(spec.runs) > limits.MAX_CONDITIONS:
        raise RarscopeError(
            f"{sheet.name} has {len(spec.runs):,} conditions; the limit is {limits.MAX_CONDITIONS}. Name those to "
            "compare (--condition), or just two (--pair)."
        )
    spec = replace(spec, metrics=_metrics(sheet, given))
    parts = [sheet.rows_of(spec, run)[0] for run in spec.runs]
    runs, preferred = guess.prefer_accuracy(parts, spec.runs, given)
    scores = [notice for part, run in zip(parts, runs, strict=True) for notice in guess.check_scores(part, run, given)]
    runs, scaled = guess.with_scale(parts, runs, given)
    runs, matched = _with_match(parts, runs, spec) if spec.columns.get("side") else (runs, [])
    return replace(spec, runs=tuple(runs), presets=(*spec.presets, *preferred, *scores, *scaled, *matched))


def _resolved(sheet: Sheet, given: Spec) -> Spec:
    """Check the columns that the user named, and spell those of the filters as the file does."""
    for role, name in given.columns.items():
        if name and not sheet.named(name):
            raise Doubt(f"{sheet.name} has no column '{name}' to use as {role}. {_its_columns(sheet)}")
    if given.metric and METRIC not in sheet.frame and sheet.named(given.metric):
        given = replace(given, columns={"correct": given.metric, **given.columns})
    return replace(given, where={sheet.named(name) or name: kept for name, kept in given.where.items()})


def _its_columns(sheet: Sheet) -> str:
    return f"Its columns are: {cells.some(sheet.frame.columns.drop(list(sheet.file_columns)), 30)}."


def _early_filters(sheet: Sheet, roles: Roles, given: Spec) -> dict[str, tuple[str, ...]]:
    """Return the filters that choose among a question's rows. The others choose questions, and can wait."""
    early = {}
    for name in given.where.keys() & set(sheet.frame.columns):
        if name in map(roles.get, (*GRADE_ROLES, "delta")):
            raise RarscopeError(f"where cannot keep rows by '{name}': that is a selection. Use Analysis.select.")
        if name == roles.get("side") or sheet.varies(name, sheet.question_numbers(roles)).any():
            labels, early[name] = sheet.labels(name)[1], given.where[name]
            for value in early[name]:
                if names.find_label(labels, value) is None:
                    problem = f"{sheet.name} has no rows with {name}={value}. It has: {cells.some(labels, 20)}."
                    raise Doubt(problem, *({"where": {name: (label,)}} for label in labels))
    return early


def _in_columns(sheet: Sheet, roles: Roles, given: Spec) -> Spec | None:
    """Return the reading of a sheet whose conditions have columns of their own, if its names or the user's show that."""
    wanted, usual = given.conditions or given.pair, names.has_deltas(roles)
    named = [
        Condition(name, guess.own_roles(sheet, roles, name.lower(), given.columns))
        if name.lower() in SIDES
        else Condition(name, guess.roles_named_after(sheet, roles, name))
        for name in wanted
    ]
    lacking = [run.name for run in named if not run.graded]
    if usual and (len(lacking) == len(wanted) or set(map(str.lower, wanted)) == set(SIDES)):
        # The file's own student and teacher, under the user's names or the other way round.
        labels = wanted[:: 1 - 2 * (wanted[:1] == ("teacher",))] or SIDES
        runs = [
            Condition(name, guess.own_roles(sheet, roles, side, given.columns), side=side)
            for name, side in zip(labels, SIDES, strict=False)
        ]
        _check_lone_score(sheet, roles, given)
        return _wide(sheet, roles, replace(given, pair=given.pair or SIDES), runs)
    if lacking and (usual or given.conditions) and len(lacking) < len(wanted):
        raise Doubt(f"{sheet.name} has no results for {cells.some(lacking)}. {_its_columns(sheet)}")
    if lacking or not named:
        return None
    found = () if given.conditions else _several_columns(sheet, roles, given)
    if len({*found, *(run.graded for run in named)}) == len(found):
        named += [Condition(name, guess.roles_named_after(sheet, roles, name)) for name in found]
        named = [next(run for run in named if run.graded == name) for name in found]
    return _wide(sheet, {role: name for role, name in roles.items() if role != "delta"}, given, named)


def _check_lone_score(sheet: Sheet, roles: Roles, given: Spec) -> None:
    """With only deltas beside it, `student_score` may be the student's reward or a detector."""
    for side in names.sides_in(roles) if len(names.sides_in(roles)) == 1 else ():
        role = f"{side}_reward"
        if names.says(roles.get(role, ""), {"score"}) and role not in given.columns:
            problem = f"{sheet.name} has a '{roles[role]}' that may be a detector, or the {side}'s accuracy."
            raise Doubt(problem, {"columns": {role: None}}, {"columns": {role: roles[role]}})


def _wide(sheet: Sheet, roles: Roles, given: Spec, runs: Sequence[Condition]) -> Spec:
    roles = {role: name for role, name in roles.items() if role not in ROW_ROLES}
    roles |= _task(sheet, roles, sheet.file_columns, given, is_wide=True)
    return replace(given, columns=roles, where=_early_filters(sheet, roles, given), runs=tuple(runs))


def _several_columns(sheet: Sheet, roles: Roles, given: Spec) -> tuple[str, ...]:
    """Return three or more columns of one kind that plainly hold grades. Any shares count if conditions are needed."""
    ranked = guess.grade_columns(sheet, roles)
    columns, plain = sorted(ranked, key=list(sheet.frame.columns).index), names.ACCURACY | {"correct", "passed"}
    words = Counter(word for name in columns for word in plain.intersection(cells.words(name)))
    kinds = [
        filter(lambda name: cells.holds_lists(sheet.frame[name]), columns),
        filter(lambda name: names.says(name, dict(words.most_common(1))), columns),
        filter(lambda name: given.needs == "conditions" and not ranked[name][1] | ranked[name][3], columns),
    ]
    return next((kind for kind in map(tuple, kinds) if len(kind) >= FEWEST_CONDITIONS), ())


def _task(sheet: Sheet, roles: Roles, columns: Sequence[str], given: Spec, *, is_wide: bool = False) -> dict[str, str]:
    """Return the role `task` for the first of these columns whose values number different questions alike."""
    if "task" in given.columns or not (columns and roles.keys() & {"id", "question"}):
        return {}
    groups = sheet.groups(roles.get("id") or roles["question"], roles.get("side"))
    texts = sheet.varies(roles["question"], groups) if "question" in roles else np.full(groups.max() + 1, is_wide)
    for column in columns:
        recurs = sheet.varies(column, groups)
        is_tools = (
            column == "task" and METRIC in sheet.frame and sheet.varies(column, sheet.groups(roles.get("side"))).any()
        )
        if is_tools or 2 * texts[recurs].sum() > recurs.sum():
            return {"task": column}
    return {}


def _in_rows(sheet: Sheet, roles: dict[str, str], given: Spec) -> Spec:
    """Return the reading of a sheet whose conditions are told apart by a column, or ask where they are."""
    wanted, presets = given.conditions or given.pair, []
    if "side" not in {*roles, *given.columns}:
        values = sheet.categories() if wanted else {}
        others = [name for name in reversed(values) if name not in roles.values() or name == roles.get("question")]
        holding = (name for name in others if all(names.find_label(values[name], each) for each in wanted))
        if column := next(holding, None) or _column_of_runs(sheet, roles, given):
            roles = guess.find_roles(sheet, {**given.columns, "side": column})
    if "side" not in roles or len(sheet.labels(roles["side"])[1]) < 2:
        roles.pop("side", None)
        return _without_condition_column(sheet, roles, given)
    side = roles["side"]
    tasks = [name for name in sheet.frame.columns if names.subject(name) in names.TASKS or name in sheet.file_columns]
    roles |= _task(sheet, roles, [name for name in tasks if name != side], given)
    early = _early_filters(sheet, roles, given)
    codes, labels = sheet.labels(side)
    replace(sheet, id_column=roles.get("id")).refuse(side, codes < 0, "is empty. Give every row its condition.")
    # A filter on a setting that only one condition has must not take away the other.
    passing = [labels[code] for code in np.unique(codes[sheet.passing(early)])]
    found = [names.find_label(labels, name) for name in wanted]
    named = dict(zip(found, wanted, strict=True))
    offered = [label for label in labels if label in named or label in passing or len(passing) < 2]

    if side in sheet.file_columns and len(offered) == 2 and not any(found):
        order = tuple(offered) if len(sheet.files) > 1 else names.student_first(*offered)
        named = dict(zip(order, given.pair or (SIDES if len(sheet.files) > 1 else order), strict=True))
        message = f"{order[0]} was taken as the student's run and {order[1]} as the teacher's. If not, swap them."
        presets += [Notice("run_order", message)] * (len(sheet.files) == 1)
        given = replace(given, pair=tuple(named.values()))
    elif None in named or len(named) < len(wanted):
        lacking = [name for name, label in zip(wanted, found, strict=True) if not label] or list(wanted)
        problem = f"{sheet.name} has no condition {cells.some(lacking)}. It has: {cells.some(labels, 20)}."
        raise Doubt(problem, {"pair": names.student_first(*offered[:2]), "conditions": ()})
    sizes = dict(zip(labels, np.bincount(codes), strict=True))
    rare = [label for label in offered if label not in named and sizes[label] < _RARE * max(sizes.values())]
    if given.conditions:
        offered = list(named)
    elif rare and len(offered) - len(rare) == 2 and given.needs != "conditions":
        offered = [label for label in offered if label not in rare]
        message = f"{sheet.name} has a few rows with the condition {cells.some(rare)}, which were left out."
        presets.append(Notice("rare_conditions", f"{message} Check the spelling."))

    # Three or more files are called by their stems, and the user's names for a pair do not rename them.
    stems = [label.removesuffix(PurePosixPath(label).suffix * (side in ("file", "source_file"))) for label in offered]
    several = len(offered) > 2 and len(set(stems)) == len(stems)
    titles = (
        dict(zip(offered, stems, strict=True)) if several else {label: named.get(label, label) for label in offered}
    )
    usual = names.student_first(*list(titles.values())[:2])
    if not given.pair and len(offered) == 2 and tuple(map(names.side_of, usual)) == SIDES:
        given = replace(given, pair=usual)
    runs = [
        _run(
            sheet,
            roles,
            replace(given, columns={**given.columns, "side": side}),
            title,
            label,
            codes == labels.index(label),
        )
        for label, title in titles.items()
    ]
    return replace(given, columns=roles, where=early, runs=tuple(runs), presets=(*given.presets, *presets))


def _run(sheet: Sheet, roles: Roles, given: Spec, name: str, label: str, rows: np.ndarray) -> Condition:
    """Return one condition of rows that are gathered by question. A file of its own may have its own column names."""
    part, side, shared = sheet.keep(rows), dict(zip(given.pair, SIDES, strict=False)).get(name, ""), roles
    if is_file := roles.get("side") in sheet.file_columns:
        other = SIDES[side == "student"]
        part = replace(part, name=label, frame=part.frame.dropna(axis="columns", how="all"))
        roles = guess.find_roles(
            part, {role: column for role, column in given.columns.items() if not (side and role.startswith(other))}
        )
        if names.has_deltas(roles):
            raise RarscopeError(f"{label} already holds both sides. Open it alone, without a teacher's run.")
    own = guess.own_roles(
        part,
        roles,
        min(names.sides_in(roles) or {side or "student"}),
        [*given.columns, "student_samples", "teacher_samples"],
    )
    own |= {role: roles[role] for role in roles.keys() & {"round", "sample", "match", "texts"}}
    own |= {role: shared[role] for role in shared.keys() & {"task"}}
    run = Condition(name, own, label)
    prefers_own = is_file and not given.columns.get("correct")
    run = guess.with_grade(part, run, (prefers_own and run.graded) or roles.get("correct") or run.graded)
    if not run.graded and given.needs != "questions":
        # If the student's run needs no answer, this one is for the teacher's alone.
        role = "teacher_reward" if side == "teacher" and "correct" in shared else "correct"
        likeliest = guess.likeliest(guess.grade_columns(part if is_file else sheet, roles))
        problem = f"{part.name} does not say which column is the grade. {_its_columns(part)}"
        raise Doubt(problem, *({"columns": {role: column}} for column in likeliest))
    if not own.keys() & {"id", "question"}:
        raise Doubt(
            f"{part.name} has no id and no question's text, to say which question each row belongs to. If line n of "
            f"every run is the same question, say so with --column id=line. {_its_columns(part)}",
            *({"columns": {"id": column}} for column in guess.id_columns(sheet, {**roles, "correct": str(run.graded)})),
        )
    _check_numbering(part, run, given)
    return run


def _check_numbering(sheet: Sheet, run: Condition, given: Spec) -> None:
    """An `id` or a `round` may only number the samples."""
    roles, frame = run.roles, sheet.frame
    if "id" in roles and "id" not in given.columns and frame[roles["id"]].is_unique:
        for name in frame.columns:
            if names.rank("id", name) is not None and 1 < frame[name].nunique() < frame[name].count():
                problem = (
                    f"{sheet.name} has no repeats in '{roles['id']}' but has some in '{name}': either could be the id."
                )
                raise Doubt(problem, {"columns": {"id": name}}, {"columns": {"id": roles["id"]}})
    if "round" in roles.keys() - given.columns.keys() and "reward" in roles and cells.is_number(frame[roles["round"]]):
        rounds = pd.MultiIndex.from_arrays([sheet.question_numbers(roles), frame[roles["round"]]])
        if rounds.is_unique and frame[roles["round"]].nunique() > 1 and roles.keys().isdisjoint({"k", "sample"}):
            raise Doubt(
                f"{sheet.name} has one sample a side in each '{roles['round']}', so that column may only number the "
                "samples. Give it the role sample if all are original, or the role round if later ones are held out.",
                {"columns": {"round": None, "sample": roles["round"]}},
                {"columns": {"round": roles["round"]}},
            )


def _column_of_runs(sheet: Sheet, roles: Roles, given: Spec) -> str | None:
    """Return the column of folders or of files, if the first two of them are runs of the same questions."""
    fewest = FEWEST_CONDITIONS if given.needs == "conditions" else 2
    for column in reversed(sheet.file_columns):
        codes, labels = sheet.labels(column)
        if len(labels) >= fewest and _share_questions(sheet.keep(codes < 2), codes[codes < 2], roles, len(labels)):
            return column
    return None


def _share_questions(two: Sheet, run: np.ndarray, roles: Roles, runs: int) -> bool:
    def shared(*columns: str | None) -> float:
        """The share of the smaller run's values that the other has too, or NaN if either has none."""
        if not set(columns) <= set(two.frame.columns):
            return np.nan
        groups = pd.Series(two.groups(*columns))[two.frame[list(columns)].notna().all(axis=1).to_numpy()]
        first, second = (set(groups[run[groups.index] == each]) for each in (0, 1))
        return len(first & second) / (min(len(first), len(second)) or np.nan)

    ids, texts, targets = (roles.get(role) for role in ("id", "question", "target"))
    if shared(SAMPLE_UUID) > 0 and not two.file_columns[1:]:  # A retried log holds the first attempt's samples again.
        return False
    if shared(texts) > 0.5:
        return True
    if shared(ids) > 0 and targets:
        return not shared(ids, targets) < 0.8 * shared(ids)
    if np.isnan(shared(ids)) and not np.isnan(shared(texts)):
        return bool(targets) and _same_order(two.keep(run == 0), two.keep(run == 1), roles, roles)
    is_wide = "correct" not in roles and guess.column_pairs(two, roles)
    return shared(ids) != 0 and (runs == 2 or np.isnan(shared(texts))) and not is_wide


def _same_order(first: Sheet, second: Sheet, ours: Roles, theirs: Roles) -> bool:
    """Whether two runs have the same gold answers in the same order, and so the same questions."""
    targets = [
        cells.text(part.firsts(roles).frame[roles["target"]]) for part, roles in ((first, ours), (second, theirs))
    ]
    return targets[0].equals(targets[1]) and len(targets[0].unique()) > 1


def _without_condition_column(sheet: Sheet, roles: dict[str, str], given: Spec) -> Spec:
    """Look for the conditions in a column that divides each question's rows, then in columns of their own."""
    rows = sheet.keep(sheet.passing(_early_filters(sheet, roles, given)))
    graded, has_key = guess.grade_columns(rows, roles), bool(roles.keys() & {"id", "question"})
    keys = {} if has_key else dict(zip(["id"], guess.id_columns(rows, roles), strict=False))
    # A column called `prompt` may name the prompts rather than hold the questions.
    used = [name for role, name in (roles | keys).items() if role != "question" or "id" not in roles]
    groups = rows.question_numbers(roles | keys)
    dividing = [
        name
        for name in rows.dividing(groups, [*used, *list(graded)[:1], *sheet.file_columns], share=_MOST_QUESTIONS)
        if rows.varies(name, groups).mean() >= 0.5 and names.subject(name) not in names.TASKS
    ]
    if dividing and "side" not in given.columns:
        labels = rows.labels(dividing[0])[1]
        if (
            len(dividing) == 1
            and len(labels) > 2
            and has_key
            and "correct" in roles
            and cells.is_text(rows.frame[dividing[0]])
        ):
            notice = Notice("conditions_preset", f"The conditions were taken from the column '{dividing[0]}'.")
            given = replace(given.answered(columns={"side": dividing[0]}), presets=(notice,))
            return _in_rows(sheet, guess.find_roles(sheet, given.columns), given)
        raise Doubt(
            f"{sheet.name} has rows for several values of '{dividing[0]}' on each question: {cells.some(labels, 20)}.",
            *({"columns": {"side": name, **keys}} for name in dividing),
        )
    is_one_run = METRIC in sheet.frame or ("correct" in roles and len(set(groups)) < len(groups))
    if given.needs == "questions":
        return _only_questions(sheet, roles, given, is_one_run=is_one_run and has_key)
    if not (given.pair or given.conditions or is_one_run) and (found := _several_columns(sheet, roles, given)):
        message = f"The columns {cells.some(found, 20)} were each taken for a condition. If they are not, name the conditions."
        runs = [Condition(name, guess.roles_named_after(sheet, roles, name)) for name in found]
        return _wide(sheet, roles, replace(given, presets=(Notice("conditions_preset", message),)), runs)
    pairs = [] if is_one_run else guess.column_pairs(sheet, roles)
    if wanted := given.conditions or given.pair:
        problem = (
            f"{sheet.name} has no columns, or values of one column, named {cells.some(wanted)}. {_its_columns(sheet)}"
        )
    elif pairs or not graded:
        problem = f"{sheet.name} does not say which columns hold the student's and the teacher's results. {_its_columns(sheet)}"
    else:
        problem = (
            f"{sheet.name} holds one run, and a delta needs two. Give the teacher's run as a second file (--teacher)."
        )
    raise Doubt(problem, *({"pair": pair, "conditions": ()} for pair in pairs), needs_run=bool(graded and not pairs))


def _only_questions(sheet: Sheet, roles: Roles, given: Spec, *, is_one_run: bool) -> Spec:
    """Return the reading of questions that have at most the student's results. A `score` is then a detector."""
    roles = {
        role: name for role, name in roles.items() if role in given.columns or not names.says(name, {"score", "grade"})
    }
    given = replace(given, pair=SIDES, where=_early_filters(sheet, roles, given))
    if is_one_run:
        run = _run(sheet, roles, given, "student", "", np.ones(len(sheet.frame), dtype=bool))
        return replace(given, columns=roles, runs=(run,))
    run = Condition("student", guess.own_roles(sheet, roles, "student", given.columns))
    return _wide(sheet, roles, given, [run if run.graded else guess.with_grade(sheet, run, roles.get("correct"))])


def _metrics(sheet: Sheet, given: Spec) -> tuple[str | None, ...]:
    """Return each log's metric: the one that the user named, in full or by a part such as its filter, or its only one.

    Names joined by + serve logs whose metrics differ: each log takes the first name that settles its choice.
    """
    if METRIC not in sheet.frame:
        return ()
    offered = sheet.frame[METRIC].dropna().groupby(lambda index: sheet.part_of(index)).unique()
    asked = [given.metric, *given.metric.split("+")] if given.metric else []

    def fitting(choices: Sequence[str], name: str) -> list[str]:
        return [name] if name in choices else [each for each in choices if name in re.split("[,/]", each)]

    every = list(sheet.frame[METRIC].dropna().unique())
    if asked and not any(fitting(every, name) for name in asked):
        problem = f"{sheet.name} has no metric '{given.metric}'. Its metrics are: {cells.some(every, 20)}."
        raise Doubt(problem, *({"metric": metric} for metric in every))
    chosen: list[str | None] = [None] * len(sheet.parts)
    for part, choices in zip(offered.index, map(list, offered), strict=True):
        settled = [found for found in (*(fitting(choices, name) for name in asked), choices) if len(found) == 1]
        if not settled:
            problem = f"{sheet.parts[part]} grades its samples in several ways: {cells.some(choices, 20)}."
            raise Doubt(problem, *({"metric": "+".join([*asked[:1], metric])} for metric in choices))
        chosen[part] = settled[0][0]
    return tuple(chosen)


def _with_match(parts: Sequence[Sheet], runs: Sequence[Condition], spec: Spec) -> tuple[list[Condition], list[Notice]]:
    """Say what the runs are paired on, if not on their ids. A harness's ids are often only positions."""
    firsts = [part.firsts(run.roles) for part, run in zip(parts, runs, strict=True)]
    keys = [first.keys(run.roles) for first, run in zip(firsts, runs, strict=True)]
    both = phrases.listed([str(run.label) for run in runs[:3]])
    columns, notices = [run.roles.get("question") for run in runs], []
    if "match" in spec.columns:
        return list(runs), []
    if not all("id" in run.roles for run in runs):
        message = f"{both} do not all have ids, so their rows were paired on the question's text."
        notices = [Notice("paired_by_text", message)] * (spec.columns["side"] in parts[0].file_columns)
        is_moved = all(columns) and any("id" in run.roles for run in runs)
    else:
        others = [
            [name] * len(runs)
            for name in firsts[0].frame.columns
            if _CONTENT.fullmatch(cells.slug(name)) and firsts[0].frame[name].is_unique
        ]
        evidence = [(_moved(firsts, keys, each), each) for each in (*others, columns) if all(each)]
        (share, moved), columns = max(evidence, default=((0, 0), columns))
        is_moved = moved > 0 and share >= _SHUFFLED_SHARE
        outcome = (
            "so they were paired by content, not by id"
            if is_moved
            else "but were paired by id: check that the ids agree"
        )
        message = f"{both} have {phrases.count(moved, 'question')} under different ids, {outcome}."
        notices = [Notice("runs_mismatched", message)] * (moved > 0)
    if is_moved:
        return [
            replace(run, roles={**run.roles, "match": str(name)}) for run, name in zip(runs, columns, strict=True)
        ], notices
    if len(runs) == 2 and not keys[0].isin(keys[1]).any():
        in_order = all("target" in run.roles for run in runs) and _same_order(*parts, runs[0].roles, runs[1].roles)  # type: ignore[call-arg]
        advice = (
            "Their gold answers come in the same order, so they can be paired by those."
            if in_order
            else "Give two runs of the same questions, or say which column is the id."
        )
        raise Doubt(
            f"{both} share no id or question: one has {cells.some(keys[0], 2)} and the other {cells.some(keys[1], 2)}. {advice}",
            *[{"columns": {"match": runs[0].roles.get("target")}}] * in_order,
        )
    return list(runs), notices


def _moved(firsts: Sequence[Sheet], keys: Sequence[pd.Index], columns: Sequence[str | None]) -> tuple[float, int]:
    """Return the largest share of its questions that a run has in common with the first by these texts or hashes,
    and how many of those are under another id."""
    ids = [
        pd.Series(key, cells.series(cells.text(first.frame[name])).str.strip()).loc[
            lambda each: ~each.index.duplicated(False) & each.index.notna()
        ]
        for first, key, name in zip(firsts, keys, columns, strict=True)
    ]
    pairs = [pd.concat([ids[0], other], axis=1, join="inner") for other in ids[1:]]
    moved = [
        (len(pair) / min(len(keys[0]), len(key)), int((pair.iloc[:, 0] != pair.iloc[:, 1]).sum()))
        for pair, key in zip(pairs, keys[1:], strict=True)
    ]
    return max(moved, key=lambda each: each[1])
