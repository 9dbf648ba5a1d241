"""Proposing which column plays which role, which one is the grade, and on what scale."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.reading import candidates, cells, names
from rarscope.core.reading.lists import BrokenList, parse_lists
from rarscope.core.reading.names import GRADE_KINDS, GRADE_ROLES, ROLES, ROLES_OF, ROW_ROLES, SIDES, Roles, omit, pick
from rarscope.core.reading.runs import is_binary, outside
from rarscope.core.reading.sheet import METRIC, Sheet
from rarscope.core.reading.spec import Condition, Doubt, Spec, as_role

# Whole numbers up to here are counts of right answers if k is stated, and only larger ones prove a percentage.
_LARGEST_USUAL_K = 64
_FEWEST_ERRORS = 5
_FAILED_REQUEST = r"http|api|request|connect|server|rate.?limit|overload|quota|unavailable|\b[45]\d\d\b"
_FEWEST_ALIKE = 30  # Two real runs could agree on every one of fewer questions.
_SIDED = (*ROLES_OF["student"], *ROLES_OF["teacher"])


def find_roles(sheet: Sheet, given: Mapping[str, str | None], wanted: Collection[str] = ROLES) -> dict[str, str]:
    """Return the column for each role: the user's, or else the best-named one that suits it."""
    roles = {role: column for role, name in given.items() if (column := sheet.named(name))}
    free = sheet.columns_but(*omit(roles, ["match"]).values())
    for role in wanted:
        is_moot = role in ROW_ROLES[1:] and names.has_deltas(roles) and "side" not in roles
        if role in roles or not given.get(role, True) or is_moot:
            continue
        # Lists of right and wrong are the finest evidence, so they come before a mean of them under a better name.
        fits = {
            name: (role != "correct" or not _lists_right_or_wrong(sheet, name), rank)
            for name in free
            if (rank := names.rank(role, name)) is not None and _suits(sheet, role, name)
        }
        if len(best := names.likeliest(fits)) > 1:
            problem = f"{sheet.name} has several columns that could be {role}: {cells.some(best)}."
            raise Doubt(problem, *as_role(role, best))
        if best:
            roles[role] = free.pop(free.index(best[0]))
    if "id" not in {*roles, *given} and (index := next(filter(names.is_unnamed, free), None)):
        roles["id"] = index  # pandas saves an index without a name.
    return roles


def _suits(sheet: Sheet, role: str, name: str) -> bool:
    column = sheet.frame[name]
    match role.rpartition("_")[2]:
        case "question" | "rewrite":
            return cells.is_text(column) and not (sheet.holds_lists(name) and len(sheet.glance(name)))
        case "samples":  # Lists of answers are no grades, but lists with a fault are, so that it is reported.
            return sheet.holds_lists(name) and not _holds_answers(column)
        case "error":
            return column.dtype.kind not in "iuf" or bool(column.dropna().isin((0, 1)).all())
    return role not in names.SIDE_GRADES or not (column.dtype == object or sheet.holds_lists(name))


def _holds_answers(column: pd.Series) -> bool:
    try:
        items = cells.series(parse_lists(cells.filled_head(column).head(50)).flatten()).dropna()
    except BrokenList:
        return False
    # The strings "True" and "False" are a model's answers to a logic question, not its grades.
    values = cells.read_numbers(items, ".", cells.VERDICTS).values
    return bool(2 * np.count_nonzero(np.abs(values) <= 1) < len(values))


def _lists_right_or_wrong(sheet: Sheet, name: str) -> bool:
    return sheet.holds_lists(name) and is_binary(sheet.glance(name))


def _share_alike(sheet: Sheet, first: str, second: str, roles: Roles) -> float:
    """Return the share of the second column's rows on which the first agrees with it to two decimals."""

    def means(name: str) -> Floats:
        """A list's mean may be that of all of it, or of its first round."""
        if not sheet.holds_lists(name):
            return sheet.read_numbers(name, cells.GRADE_WORDS).values[None]
        lists = sheet.lists(name)
        original = np.fmin(sheet.whole_numbers(roles.get("k_original")), lists.lengths).astype(np.int32)
        return np.array([lists.means, lists.mean_between(0 * original, original)])

    ours, theirs = means(first), means(second)
    gaps = np.fmin.reduce(np.abs(ours[:, None] - theirs).reshape(-1, len(sheet.frame)))[~np.isnan(theirs[0])]
    return np.count_nonzero(gaps < 0.0101) / max(len(gaps), 1)


def own_roles(roles: Roles, side: str) -> dict[str, str]:
    """Return the roles that all conditions share, and one side's without the side in their names."""
    own = {role.removeprefix(f"{side}_"): name for role, name in pick(roles, ROLES_OF[side]).items()}
    return omit(roles, (*_SIDED, *ROW_ROLES, "delta")) | own


def condition_named(sheet: Sheet, roles: Roles, given: Spec, name: str) -> Condition:
    """Return a condition with columns of its own: a side's, the one of this name, or those such as `NAME_acc`."""
    if name.lower() in SIDES:
        return _with_total(sheet, Condition(name, _roles_of_side(sheet, roles, given, name.lower())))
    column = sheet.named(name)
    if column and sheet.frame[column].dtype != object:
        own = {f"student_{_kind_of(sheet, column)}": column}
        # Grades take their texts with them, whether those are a side's or are named alike.
        side = names.inverted(roles).get(column, "").partition("_")[0]
        if texts := roles.get(f"{side}_texts", sheet.named(f"{names.condition_in(column)}_texts")):
            own["student_texts"] = texts
    else:
        own = _roles_named_after(sheet, name)
    displaced = filter(lambda role: roles[role] in own.values(), roles)
    return _with_total(sheet, Condition(name, own_roles(omit(roles, (*_SIDED, *displaced)) | own, "student")))


def _with_total(sheet: Sheet, run: Condition) -> Condition:
    """Counts in `cot_correct` are out of `cot_total`. Beside any other grade, a total may be one of tokens."""
    total = sheet.named(re.sub("_correct$", "_total", cells.slug(run.graded)))
    is_out_of_total = total not in (None, run.graded) and "k" not in run.roles and (sheet.glance(run.graded) > 1).any()
    return run.with_roles(k=str(total)) if is_out_of_total else run


def _roles_named_after(sheet: Sheet, name: str) -> dict[str, str]:
    """Return the student's roles for the columns that would have them if this name in theirs were `student`."""
    # A capital starts a word in `baseAcc`, but not in `CoT`, so each name is split both ways.
    stem = f"_{cells.slug(name.lower())}_"
    aliases = {
        padded.replace(stem, "_student_", 1): title
        for title in sheet.columns
        for padded in (f"_{cells.slug(title.lower())}_", f"_{cells.slug(title)}_")
        if stem in padded
    }
    renamed = sheet.on(sheet.frame[list(aliases.values())].set_axis(list(aliases), axis=1))
    return {role: aliases[alias] for role, alias in find_roles(renamed, {}, ROLES_OF["student"]).items()}


def _roles_of_side(sheet: Sheet, roles: Roles, given: Spec, side: str) -> dict[str, str]:
    own = own_roles(roles, side)
    reward = own.get("reward", "")
    if "samples" in own:  # Beside the grades themselves, a score is a detector.
        return omit(own, ["reward"]) if names.says(reward, names.SCORE) and reward not in given.names else own
    # Lists under an unfamiliar name are the grades if they add up to the rewards.
    for name in sheet.columns_but(*roles.values(), *sheet.text_columns):
        if (
            f"{side}_samples" not in given.columns
            and names.says(name, {side})
            and not names.says(name, names.FLAG | names.ANSWER)
            and _lists_right_or_wrong(sheet, name)
            and _share_alike(sheet, name, reward, own) >= 0.9
        ):
            own["samples"] = name
    return own


def with_grade(sheet: Sheet, condition: Condition, column: str | None) -> Condition:
    """Return the condition graded by this column alone, or as it is if there is none."""
    if not column:
        return condition
    return replace(condition, roles=omit(condition.roles, GRADE_KINDS) | {_kind_of(sheet, column): column})


def _kind_of(sheet: Sheet, grades: str) -> str:
    return "samples" if sheet.holds_lists(grades) else "reward"


def task_among(sheet: Sheet, roles: Roles, columns: Sequence[str], given: Spec) -> dict[str, str]:
    """Return the role `task` for the first of these columns across whose values one id means different questions."""
    if "task" in given.columns or given.roles.get("sample") in columns or not names.has_key(roles):
        return {}
    side, question = roles.get("side"), roles.get("question")
    for column in columns:
        groups = sheet.groups(roles.get("id", question), side)
        recurs = sheet.varies(column, groups)
        # With no text to go by, files that have both sides are taken to hold different questions.
        differs = sheet.varies(question, groups) | roles.keys().isdisjoint(("question", "side"))
        is_task_of_log = column == "task" and METRIC in sheet.frame and sheet.varies(column, sheet.groups(side)).any()
        if is_task_of_log or 2 * differs[recurs].sum() > recurs.sum():
            return {"task": column}
    return {}


def early_filters(sheet: Sheet, roles: Roles, given: Spec) -> dict[str, tuple[str, ...]]:
    """Return the filters that choose among a question's rows. The others choose questions, and can wait."""
    early = {}
    for name, kept in pick(given.where, sheet.columns).items():
        if name in map(roles.get, (*GRADE_ROLES, "delta")):
            raise RarscopeError(f"where cannot keep rows by '{name}': that is a selection. Use Analysis.select.")
        if name == roles.get("side") or sheet.varies(name, sheet.question_numbers(roles)).any():
            sheet.check_labels(name, kept)
            early[name] = kept
    return early


def with_grades(parts: Sequence[Sheet], spec: Spec, given: Spec) -> Spec:
    """Settle which column grades each condition, and on what scale. `parts` has each condition's rows."""
    spec = _prefer_accuracy(parts, spec, given)
    for sheet, run in zip(parts, spec.runs, strict=True):
        spec = spec.noting(*_check_score(sheet, run, given))
        _check_errors(sheet, run, spec, given)
        _check_answers(sheet, run, given)
        _check_best_of(sheet, run, given)
    _check_copies(parts, spec, given)
    return _with_scale(parts, spec, given)


def _prefer_accuracy(parts: Sequence[Sheet], spec: Spec, given: Spec) -> Spec:
    """A reward is often shaped, so an accuracy beside it that differs is the grade. The user's choice stands."""
    beside = list(map(partial(_accuracy_beside, given), parts, spec.runs))
    differing = {
        name: run.graded
        for sheet, run, name in zip(parts, spec.runs, beside, strict=True)
        if name and _share_alike(sheet, run.graded, name, run.roles) < 1
    }
    if not differing:
        return spec
    message = (
        f"{parts[0].name} is graded by {cells.some(list(differing))}, not {cells.some(list(differing.values()))}, "
        "which may reward more than being right, such as the format."
    )
    return replace(spec, runs=tuple(map(with_grade, parts, spec.runs, beside))).noting(
        Notice("accuracy_preferred", message)
    )


def _accuracy_beside(given: Spec, sheet: Sheet, run: Condition) -> str | None:
    """Return the accuracy named like a reward, as `metrics.acc` is beside `reward`, but `probe_acc` is not."""

    def stem(name: str) -> set[str]:
        return set(cells.words(name)) - names.REWARD - names.ACCURACY

    reward = run.graded
    if not names.says(reward, names.REWARD) or names.says(reward, names.ACCURACY) or given.mentions(reward):
        return None
    filled = sorted(sheet.frame.columns[sheet.frame.count() > 0])
    for name in filled:
        if names.says(name, names.ACCURACY) and stem(reward) in (stem(name), stem(name.rpartition(".")[2])):
            return name
    verdicts = (name for name in filled if cells.slug(name) in names.VERDICT and not outside(sheet.glance(name)).any())
    return None if stem(reward) else next(verdicts, None)


def _check_score(sheet: Sheet, run: Condition, given: Spec) -> list[Notice]:
    """A column called `score` may be a detector, so it is never the grade in silence."""
    score = run.graded
    if not names.says(score, names.SCORE) or given.mentions(score) or is_binary(sheet.glance(score)):
        return []
    if sheet.holds_lists(score) and run.label is not None and sheet.lists(score).lengths.max() == 2:
        raise Doubt(
            f"{sheet.name}: '{score}' holds two marks a row, as when a judge compares two models. If so, give each a "
            f"column. If they are two samples of one model, name it as the grade (--column correct={score})."
        )
    for name in candidates.grade_columns(sheet, run.roles):
        if run.label is not None and is_binary(sheet.glance(name)) and np.ptp(sheet.glance(name)):
            problem = f"{sheet.name} has a '{score}' that may be a detector: '{name}' looks like right or wrong."
            raise Doubt(problem, *as_role("correct", [name, score]))
    message = f"{sheet.name} is graded by '{score}'. If that is a detector, name the grade's column (--column)."
    return [Notice("graded_by_score", message)]


def _check_errors(sheet: Sheet, run: Condition, spec: Spec, given: Spec) -> None:
    """An `error` may be why an answer is wrong, as when code fails its tests. Only a failed request has no grade."""
    error = run.roles.get("error", "")
    if (failed := sheet.is_set(error)).sum() < _FEWEST_ERRORS or given.mentions(error):
        return
    wrong = sheet.read_numbers(run.graded, cells.GRADE_WORDS).values <= 0
    of_request = sheet.frame[error].astype(str).str.contains(_FAILED_REQUEST, case=False, na=False).to_numpy()
    if (wrong & failed & ~of_request).sum() >= _FEWEST_ERRORS or (wrong & failed).sum() > 0.8 * wrong.sum():
        raise Doubt(
            f"{sheet.name}: wrong answers have '{error}' set. If it says why they are wrong, "
            "they count. If it says that the request or the grading failed, they are left out.",
            *as_role(names.inverted(spec.roles).get(error, "error"), [None, error]),
        )


def _check_answers(sheet: Sheet, run: Condition, given: Spec) -> None:
    """The share of answers that say yes would pass for an accuracy. A column that the user calls a grade is one."""
    gold = run.roles.get("target")
    if gold and run.graded not in ("", *given.roles.values()) and candidates.may_be_answers(sheet, run.graded, gold):
        raise Doubt(
            f"{sheet.name}: '{run.graded}' is written as the gold answers in '{gold}' are, so it may hold answers and "
            "not grades. If so, add columns that say whether each is right. If not, switch the gold answer's role off "
            "(--column target=)."
        )


def _check_best_of(sheet: Sheet, run: Condition, given: Spec) -> None:
    """One grade beside a list of them may say that any or most were right, which is no accuracy of one sample.

    A grade that never beats the list's first is one: it is that sample's, or says that all of an answer's parts passed.
    """
    if run.label is None or "samples" in run.roles or given.mentions(run.graded):
        return
    for name in filter(partial(_lists_right_or_wrong, sheet), sheet.columns_but(*sheet.text_columns, *sheet.families)):
        grades, lists = sheet.read_numbers(run.graded, cells.GRADE_WORDS).values, sheet.lists(name)
        beats_first = grades > lists.head(np.ones_like(lists.lengths)).means
        if is_binary(sheet.glance(run.graded)) and beats_first.any() and not (abs(grades - lists.means) == 1).any():
            problem = f"{sheet.name} has one grade in '{run.graded}' for the several in '{name}', as pass@k would."
            raise Doubt(problem, *as_role("correct", [name, run.graded]))


def _check_copies(parts: Sequence[Sheet], spec: Spec, given: Spec) -> None:
    """A `correct` that is the same in two runs may be the gold label of a yes-or-no question, and not a grade."""
    sheet, column = parts[0], spec.runs[0].graded
    if (
        len(spec.runs) == 2
        and spec.runs[1].graded == column
        and not given.mentions(column)
        and sheet.column(column).count() >= _FEWEST_ALIKE
        and cells.are_equal(sheet.frame[column], parts[1].frame[column])
        and len(set(sheet.glance(column))) > 1
        and (others := list(omit(candidates.grade_columns(sheet, spec.runs[0].roles), [column])))
    ):
        problem = f"{sheet.name}: '{column}' is the same in both runs on every row, so it may be the gold answer."
        raise Doubt(problem, *as_role("correct", [others[0], column]))


def _with_scale(parts: Sequence[Sheet], spec: Spec, given: Spec) -> Spec:
    """Give the conditions the scale that their grades prove. They are judged together, as one may show none."""
    graded, off, others = [], [], [np.empty(0)]
    for sheet, run in zip(parts, spec.runs, strict=True):
        for name in pick(run.roles, ("samples", "reward")).values():
            graded.append(name)
            if outside(own := all_values(sheet, name)).any():
                off.append((name, own))
            else:
                others.append(own)
    if graded and not given.scale and all(map(names.counts_errors, graded)):
        raise Doubt(
            f"{parts[0].name}: '{graded[0]}' is named for wrong answers, so less may be better. Give its worst grade "
            "and then its best (--scale 1 0 for an error rate, or --scale 0 1 if more is better).",
            *([] if off else [{"scale": (1.0, 0.0)}]),
        )
    if given.is_reversed:  # Counts of right answers have no scale, so a column in that role is read as a reward.
        spec = replace(spec, runs=tuple(map(with_grade, parts, spec.runs, (run.graded for run in spec.runs))))
    if given.scale or not off:
        return spec.on_scale(given.scale)
    values, listed = np.concatenate([own for _, own in off]), cells.some(sorted(set(graded)))
    if all(map(partial(_are_counts, np.concatenate([values, *others]), spec), parts, spec.runs)):
        runs = (replace(run, roles=omit(run.roles, ["reward"]) | {"correct": run.graded}) for run in spec.runs)
        message = f"The numbers in {listed} were read as right answers out of k."
        return replace(spec, runs=tuple(runs)).noting(Notice("grade_scale", message))

    top = np.sort(values)[-1 - (len(values) >= 20)]  # One cell does not decide the scale.
    low, high = (-1.0, 1.0) if is_binary(values) else (0.0, 100.0)
    # A column of fractions beside one of percentages is two scales.
    is_one_scale = np.isin(np.concatenate(others), (low, high)).all()
    mostly_large = top > _LARGEST_USUAL_K and np.count_nonzero(values > 1) >= np.count_nonzero(values) / 2
    if top <= high and (all(map(names.in_percent, graded)) or (is_one_scale and (low < 0 or mostly_large))):
        message = f"In {listed}, {low:g} was read as wrong and {high:g} as right."
        return spec.on_scale((low, high)).noting(Notice("grade_scale", message))
    scales = [(0.0, end) for end in (5.0, 10.0) if 0.9 * end <= top <= end and is_one_scale]
    if (values.min(), top) == (1, 5):
        scales = [(1.0, 5.0)]
    # A mark of 7 in 10 would otherwise be taken for seven right answers in ten samples.
    answers = [{"scale": scale, "k": given.k or "none"} for scale in scales]
    for name, own in off:
        if not cells.are_slips(own > 1):
            raise Doubt(
                f"{parts[0].name}: '{name}' runs from {own.min():g} to {own.max():g}, which is not a grade from 0 to "
                "1. Give its scale (--scale WORST BEST), give k if it counts right answers, or choose another column.",
                *answers,
            )
    return spec  # The few cells that are off the scale are reported when the grades are read.


def _are_counts(values: Floats, spec: Spec, sheet: Sheet, run: Condition) -> bool:
    """Whether a condition states a k, and has whole numbers that are named like counts or could be out of it."""
    k = spec.samples_a_side or np.fmax.reduce(sheet.whole_numbers(run.roles.get("k")))
    fits = names.says(run.graded, names.COUNT) or values.max() <= min(k, _LARGEST_USUAL_K)
    return bool(fits and k > 0 and "samples" not in run.roles and (values == np.abs(np.rint(values))).all())


def all_values(sheet: Sheet, name: str) -> Floats:
    """Lists can be long, so they are read whole only if a glance finds them off the scale."""
    if sheet.holds_lists(name):
        some = sheet.glance(name)
        return sheet.lists(name).values.astype(np.float64) if outside(some).any() else some
    values = sheet.read_numbers(name, cells.GRADE_WORDS).values
    return values[np.isfinite(values)]
