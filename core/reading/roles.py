"""The guesses that `propose` makes about columns: which plays which role, which could be grades, and on what scale."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Mask
from rarscope.core.data.errors import Notice
from rarscope.core.reading import cells, names
from rarscope.core.reading.counts import infer_k, outside
from rarscope.core.reading.lists import BrokenList, parse_lists, read_lists
from rarscope.core.reading.names import GRADE_KINDS, ROLES, ROW_ROLES, SIDES
from rarscope.core.reading.sheet import METRIC, SAMPLE_UUID, Sheet
from rarscope.core.reading.spec import Condition, Doubt, Spec

_LARGEST_USUAL_K = 64  # Numbers up to here could be counts of right answers, so they do not prove a percentage.
_FEWEST_TO_VARY = 6  # In fewer rows a grade may be constant by chance.
_SCORE = {"score"}


def find_roles(sheet: Sheet, given: Mapping[str, str | None], wanted: Collection[str] = ROLES) -> dict[str, str]:
    """Return the column for each role: the user's, or else the best-named one that suits it."""
    chosen = {role: name and sheet.named(name) for role, name in given.items()}
    roles = {role: column for role, column in chosen.items() if column}
    free = [name for name in sheet.frame.columns if name not in roles.values() or name == roles.get("match")]
    for role in wanted:
        is_moot = role in ROW_ROLES and names.has_deltas(roles) and "side" not in roles and role != "side"
        if role in roles or not given.get(role, True) or is_moot:
            continue
        ranks = {name: names.rank(role, name) for name in free}
        # Lists of right and wrong are the finest evidence, so they come before a mean of them under a better name.
        fits = {
            name: (not (role == "correct" and _lists_right_or_wrong(sheet, name)), rank)
            for name, rank in ranks.items()
            if rank is not None and _suits(role, sheet.frame[name])
        }
        best = [name for name in fits if fits[name] == min(fits.values())]
        if len(best) > 1:
            problem = f"{sheet.name} has several columns that could be {role}: {cells.some(best)}."
            raise Doubt(problem, *({"columns": {role: name}} for name in best))
        for name in best:
            roles[role] = free.pop(free.index(name))
    for name in filter(names.is_unnamed, free):
        if "id" not in {*roles, *given}:
            roles["id"] = name  # pandas saves an index without a name.
    return roles


def _suits(role: str, column: pd.Series) -> bool:
    kind = role.removeprefix("student_").removeprefix("teacher_")
    if kind in ("question", "rewrite"):
        return cells.is_text(column) and not (cells.holds_lists(column) and len(glance(column)))
    if kind == "samples":  # Lists of answers are no grades, but lists with a fault are, so that it is reported.
        return cells.holds_lists(column) and not _holds_answers(column)
    if kind == "error":
        return column.dtype.kind not in "iuf" or bool(column.dropna().isin((0, 1)).all())
    return role == kind or kind not in GRADE_KINDS or not (column.dtype == object or cells.holds_lists(column))


def _holds_answers(column: pd.Series) -> bool:
    try:
        items = cells.series(parse_lists(cells.filled_head(column).head(50)).flatten()).dropna()
    except BrokenList:
        return False
    # The strings "True" and "False" are a model's answers to a logic question, not its grades.
    values = cells.read_numbers(items, ".", cells.VERDICTS).values
    return bool(2 * np.count_nonzero(np.abs(values) <= 1) < len(values))


def _lists_right_or_wrong(sheet: Sheet, name: str) -> bool:
    return cells.holds_lists(sheet.frame[name]) and _is_binary(glance(sheet.frame[name]))


def glance(column: pd.Series) -> Floats:
    """Return the numbers or grades on rows spread through a column, or none if it mostly holds other things."""
    some = cells.filled_head(column.iloc[:: len(column) // cells.HEAD_ROWS + 1])
    if cells.holds_lists(some):
        try:
            return read_lists(some).values.astype(np.float64)
        except BrokenList:
            return np.empty(0)
    read = cells.read_numbers(some, None, cells.GRADE_WORDS)
    return read.values[np.isfinite(read.values) & _are_few(read.stray)]


def _are_few(cells_at_fault: Mask) -> bool:
    """Whether these are slips, which must be reported and may decide nothing."""
    return bool(np.count_nonzero(cells_at_fault) <= max(0.1 * len(cells_at_fault), 1))


def _is_binary(values: Floats) -> bool:
    return len(values) > 0 and bool(np.isin(values, (0, 1)).all() | np.isin(values, (-1, 1)).all())


def _means(sheet: Sheet, name: str, k_original: str | None) -> Floats:
    """Return a row of results for each way to read a column: a list's mean is of all of it, or of its first round."""
    if not cells.holds_lists(sheet.frame[name]):
        return sheet.read_numbers(name, cells.GRADE_WORDS).values[None]
    lists = sheet.lists(name)
    first = np.fmin(sheet.whole_numbers(k_original), lists.lengths).astype(np.int32)
    return np.array([lists.means, lists.mean_between(0 * first, first)])


def _share_alike(sheet: Sheet, first: str, second: str, roles: Mapping[str, str]) -> float:
    """Return the share of the second column's rows on which the first agrees with it to two decimals."""
    ours, theirs = (_means(sheet, name, roles.get("k_original")) for name in (first, second))
    gaps = np.fmin.reduce(np.abs(ours[:, None] - theirs).reshape(-1, len(sheet.frame)))[~np.isnan(theirs[0])]
    return np.count_nonzero(gaps < 0.0101) / max(len(gaps), 1)


def own_roles(sheet: Sheet, roles: Mapping[str, str], side: str, given: Collection[str] = ()) -> dict[str, str]:
    """Return one side's roles in a table with a row a question, without the side in their names."""
    shared = {role: name for role, name in roles.items() if not role.startswith((*SIDES, *ROW_ROLES, "delta"))}
    own = shared | {role.removeprefix(f"{side}_"): name for role, name in roles.items() if role.startswith(side)}
    reward = own.get("reward", "")
    if names.says(reward, _SCORE) and "samples" in own and f"{side}_reward" not in given:
        del own["reward"]  # Beside the grades themselves, a score is a detector.
    elif reward and "samples" not in own and f"{side}_samples" not in given:
        # Lists under an unfamiliar name are the grades if they add up to the rewards.
        for name in sheet.frame.columns.difference(list(roles.values()), sort=False):
            may_be = (
                names.says(name, {side})
                and not names.says(name, names.FLAG | names.ANSWER)
                and not names.holds_texts(name)
            )
            if may_be and _lists_right_or_wrong(sheet, name) and _share_alike(sheet, name, reward, own) >= 0.9:
                own["samples"] = name
    return own


def roles_named_after(sheet: Sheet, roles: Mapping[str, str], condition: str) -> dict[str, str]:
    """Return the roles of the column that is called `condition`, or of those named after it, such as `cot_acc`."""
    column, stem, aliases = sheet.named(condition), f"_{cells.slug(condition.lower())}_", {}
    if column and sheet.frame[column].dtype != object:
        own = {f"student_{'samples' if cells.holds_lists(sheet.frame[column]) else 'reward'}": column}
    else:
        for name in sheet.frame.columns:
            # A capital starts a word in `baseAcc`, but not in `CoT`.
            for padded in (f"_{cells.slug(name.lower())}_", f"_{cells.slug(name)}_"):
                aliases[padded.replace(stem, "_student_", 1).strip("_") * (stem in padded)] = name
        renamed = sheet.on(sheet.frame[list(aliases.values())].set_axis(list(aliases), axis=1))
        found = find_roles(renamed, {}, [role for role in ROLES if role.startswith("student_")])
        own = {role: aliases[alias] for role, alias in found.items()}
    others = {role: name for role, name in roles.items() if not role.startswith(SIDES) and name not in own.values()}
    return own_roles(sheet, others | own, "student", ["student_samples", "student_reward"])


def with_grade(sheet: Sheet, condition: Condition, column: str | None) -> Condition:
    """Return the condition graded by this column alone."""
    roles = {role: name for role, name in condition.roles.items() if role not in GRADE_KINDS}
    if column:
        roles["samples" if cells.holds_lists(sheet.frame[column]) else "reward"] = column
    return replace(condition, roles=roles)


def prefer_accuracy(
    parts: Sequence[Sheet], runs: Sequence[Condition], given: Spec
) -> tuple[list[Condition], list[Notice]]:
    """A reward is often shaped, so an accuracy beside it that differs is the grade. The user's choice stands."""
    beside = [_accuracy_beside(sheet, run.graded or "", given) for sheet, run in zip(parts, runs, strict=True)]
    each = list(zip(parts, runs, beside, strict=True))
    if not any(name and _share_alike(sheet, str(run.graded), name, run.roles) < 1 for sheet, run, name in each):
        return list(runs), []
    taken, passed_over = (
        list(dict.fromkeys(found)) for found in zip(*((name, run.graded) for _, run, name in each if name), strict=True)
    )
    message = (
        f"{parts[0].name} is graded by {cells.some(taken)}, not {cells.some(passed_over)}, which may reward more than "
        "being right, such as the format."
    )
    graded = [with_grade(sheet, run, name) if name else run for sheet, run, name in each]
    return graded, [Notice("accuracy_preferred", message)]


def _accuracy_beside(sheet: Sheet, reward: str, given: Spec) -> str | None:
    """Return the accuracy named like a reward, as `acc` and `metrics.acc` are beside `reward`, but `probe_acc` is not."""
    rest = set(cells.words(reward)) - names.REWARD
    if not names.says(reward, names.REWARD) or rest & names.ACCURACY or names.find_column(given.names, reward):
        return None
    found = []
    for name in sheet.frame.columns[sheet.frame.notna().any()].drop(reward, errors="ignore"):
        for words in map(set, map(cells.words, (name, name.rpartition(".")[2]))):
            is_accuracy = words & names.ACCURACY and words - names.ACCURACY - names.REWARD == rest
            is_verdict = not rest and words <= names.VERDICT and names.rank("correct", name) is not None
            if is_accuracy or (is_verdict and not outside(glance(sheet.frame[name])).any()):
                found.append((not is_accuracy, name))
    return min(found)[1] if found else None


def check_scores(sheet: Sheet, run: Condition, given: Spec) -> list[Notice]:
    """A column called `score` may be a detector, so it is never the grade in silence."""
    graded = run.graded or ""
    if (
        not names.says(graded, _SCORE)
        or names.find_column(given.names, graded)
        or _is_binary(glance(sheet.frame[graded]))
    ):
        return []
    for name in grade_columns(sheet, run.roles) if run.label is not None else ():
        if _is_binary(values := glance(sheet.frame[name])) and np.ptp(values):
            problem = f"{sheet.name} has a '{graded}' that may be a detector, since '{name}' looks like right or wrong."
            raise Doubt(problem, {"columns": {"correct": name}}, {"columns": {"correct": graded}})
    message = f"{sheet.name} is graded by '{graded}'. If that is a detector, say which column is the grade (--column)."
    return [Notice("graded_by_score", message)]


def grade_columns(sheet: Sheet, roles: Mapping[str, str]) -> dict[str, tuple[bool, ...]]:
    """Return the columns that could hold results, the likeliest first. Those with equal values are equally likely."""
    taken = {name for role, name in roles.items() if role not in (*names.GRADE_ROLES, *GRADE_KINDS)}
    ranked = {}
    for name, column in sheet.frame.drop(columns=[*taken, *sheet.file_columns], errors="ignore").items():
        name, values = str(name), glance(column)
        is_named, is_listed = names.says(name, names.RESULT), cells.holds_lists(column)
        # A setting is one number, so lists or accuracies with a name like `top_k` are the results of a condition.
        is_setting = names.says(name, names.SETTING) or names.subject(name) in names.REPEATS
        is_other = names.is_id(name) or names.says(name, names.FLAG) or names.holds_texts(name)
        if not len(values) or is_other or (is_setting and not (is_listed or names.says(name, names.ACCURACY))):
            continue
        in_range = _is_binary(values) or outside(values).mean() <= 0.1
        is_share = _is_binary(values) or infer_k(values) is not None
        varies = np.ptp(values) > 0 or len(column) < _FEWEST_TO_VARY
        if is_named or (in_range and varies and (is_share or not is_listed)):
            ranked[name] = (not varies, not in_range, not is_named, not is_share)
    return dict(sorted(ranked.items(), key=lambda item: item[1]))


def likeliest(ranked: Mapping[str, tuple[bool, ...]] | Mapping[tuple[str, str], tuple[bool, ...]]) -> list:
    return [name for name, rank in ranked.items() if rank == min(ranked.values())]


def column_pairs(sheet: Sheet, roles: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the likeliest pairs of columns to hold two results of one question: those that are alike in name or kind."""
    ranked, found = grade_columns(sheet, roles), {}
    for a, b in combinations(sorted(list(ranked)[:10], key=list(sheet.frame.columns).index), 2):
        share_a_word = bool(set(cells.words(a)) & set(cells.words(b)) - set(SIDES))
        has_order = names.student_first(a, b) == names.student_first(b, a)
        # `acc` and `acc_norm` are two metrics of one run, where `acc` and `acc_cot` are two runs.
        is_one_run = (roles.get("correct") in (a, b) or roles.get("correct") == next(iter(ranked))) and not has_order
        if (
            (share_a_word or ranked[a] == ranked[b])
            and not is_one_run
            and sheet.frame[[a, b]].notna().all(axis=1).any()
        ):
            found[names.student_first(a, b)] = (not share_a_word, *max(ranked[a], ranked[b]), not has_order)
    return likeliest(found)


def id_columns(sheet: Sheet, roles: Mapping[str, str]) -> list[str]:
    """Return the likeliest ids: columns named like one, or whose many values recur equally often. A measurement's do not."""
    ranked = {}
    taken = [*roles.values(), *grade_columns(sheet, roles), *sheet.file_columns, METRIC, SAMPLE_UUID]
    for name, column in sheet.frame.drop(columns=taken, errors="ignore").select_dtypes(["integer", "str"]).items():
        counts = column.value_counts()
        usual = counts.mode().max()
        is_even = usual > 1 and (counts == usual).mean() >= 0.8 and len(counts) >= min(usual, 10)
        if is_even or names.is_id(str(name)):
            ranked[str(name)] = (not is_even, not names.is_id(str(name)), -len(counts))
    return likeliest(ranked)[:1]


def with_scale(parts: Sequence[Sheet], runs: Sequence[Condition], given: Spec) -> tuple[list[Condition], list[Notice]]:
    """Return the conditions with the scale that their grades prove. They are judged together, as one may show none."""
    if given.scale:
        return [replace(run, scale=given.scale) for run in runs], []
    columns = [
        (run.roles[kind], sheet, run)
        for sheet, run in zip(parts, runs, strict=True)
        for kind in run.roles.keys() & {"samples", "reward"}
    ]
    each = [all_values(sheet, name) for name, sheet, _ in columns]
    values = np.concatenate([np.empty(0), *(own for own in each if outside(own).any())])
    if not len(values):
        return list(runs), []
    graded = sorted({name for name, _, _ in columns})
    is_counted = all(names.says(name, names.COUNT) for name in graded)
    ks = [given.samples_a_side or np.fmax.reduce(sheet.whole_numbers(run.roles.get("k"))) for _, sheet, run in columns]
    largest = np.inf if is_counted else np.min([*ks, _LARGEST_USUAL_K])
    is_whole = all((own == np.abs(np.rint(own))).all() for own in each)
    if (
        is_whole
        and np.isfinite(ks).all()
        and values.max() <= largest
        and not any("samples" in run.roles for run in runs)
    ):
        counted = [{role.replace("reward", "correct"): name for role, name in run.roles.items()} for run in runs]
        notice = Notice("grade_scale", f"The numbers in {cells.some(graded)} were read as right answers out of k.")
        return [replace(run, roles=roles) for run, roles in zip(runs, counted, strict=True)], [notice]

    top = np.sort(values)[-1 - (len(values) >= 20)]  # One cell does not decide the scale.
    is_percent = all(map(names.in_percent, graded))
    mostly_large = top > _LARGEST_USUAL_K and np.count_nonzero(values > 1) >= np.count_nonzero(values) / 2
    low, high = (-1.0, 1.0) if _is_binary(values) else (0.0, 100.0)
    # A column of fractions beside one of percentages is two scales.
    is_shared = is_percent or all(outside(own).any() or np.isin(own, (low, high)).all() for own in each)
    if is_shared and (low < 0 or (top <= 100 and (is_percent or mostly_large))):
        message = f"In {cells.some(graded)}, {low:g} was read as wrong and {high:g} as right."
        return [replace(run, scale=(low, high)) for run in runs], [Notice("grade_scale", message)]
    for (name, sheet, _), own in zip(columns, each, strict=True):
        if not _are_few(own > 1):
            marks = [{"scale": (1.0, 5.0), "k": given.k or "none"}] if values.min() == 1 and top == 5 else []
            ranges = [{"scale": (0.0, end)} for end in (5.0, 10.0) if 0.9 * end <= top <= end and is_shared]
            raise Doubt(
                f"{sheet.name}: '{name}' runs from {own.min():g} to {own.max():g}, which is not a grade from 0 to 1. "
                "Say what its scale is (--scale LOW HIGH), give k if it counts right answers, or choose another column.",
                *(marks or ranges),
            )
    return list(runs), []  # The few cells that are off the scale are reported when the grades are read.


def all_values(sheet: Sheet, name: str) -> Floats:
    """Lists can be long, so they are read whole only if a glance finds them off the scale."""
    if cells.holds_lists(sheet.frame[name]):
        some = glance(sheet.frame[name])
        return sheet.lists(name).values.astype(np.float64) if outside(some).any() else some
    values = sheet.read_numbers(name, cells.GRADE_WORDS).values
    return values[np.isfinite(values)]
