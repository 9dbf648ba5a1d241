"""The columns that could be grades, ids or conditions, where no name says so."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from rarscope.core.data.table import FEWEST_CONDITIONS
from rarscope.core.reading import cells, invariants, names
from rarscope.core.reading.names import GRADE_KINDS, GRADE_ROLES, SIDES, Roles, omit
from rarscope.core.reading.runs import infer_k, is_binary, outside
from rarscope.core.reading.sheet import METRIC, SAMPLE_UUID, Sheet
from rarscope.core.reading.spec import Spec

_FEWEST_TO_VARY = 6  # In fewer rows a grade may be constant by chance.
_PLAINLY_GRADES = names.ACCURACY | {"correct", "passed"}


class _Against(NamedTuple):
    """What speaks against a column's holding results, the gravest first."""

    is_constant: bool
    is_out_of_range: bool
    is_unnamed: bool
    is_no_share: bool  # Its values are not shares of some k samples.


def number_columns(sheet: Sheet, roles: Roles) -> dict[str, _Against]:
    """Return the columns that a user might choose as results, the likeliest first."""
    ranked, fewest_rows = {}, 1 if names.has_key(roles) else 2  # One row that names no question holds totals.
    has_few_questions = fewest_rows <= len(sheet.frame) < _FEWEST_TO_VARY
    gold = [name for name in sheet.columns if name == roles.get("target") or names.is_gold(name)]
    # A `label` is the gold answer if there is a prediction beside it. Otherwise it may be the grade.
    predicts = any(names.says(name, names.ANSWER) for name in sheet.columns)
    for name in sheet.columns_but(*omit(roles, (*GRADE_ROLES, *GRADE_KINDS)).values(), *sheet.file_columns, METRIC):
        values, is_named = sheet.glance(name), names.says(name, names.RESULT)
        # A setting is one number, so lists or accuracies with a name like `top_k` are the results of a condition.
        if (
            not len(values)
            or (names.is_setting(name) and not sheet.holds_lists(name))
            or names.is_id(name)
            or names.says(name, names.FLAG)
            or names.holds_texts(name)
            or names.is_spread(name)
            or (predicts and not is_named and (name in gold or names.says(name, names.ANSWER)))
            or any(may_be_answers(sheet, name, each) for each in gold)
        ):
            continue
        in_range, is_share = outside(values).mean() <= 0.1, infer_k(values) is not None
        if is_binary(values):
            in_range = is_share = True
        varies = np.ptp(values) > 0 or has_few_questions
        ranked[name] = _Against(not varies, not in_range, not is_named, not is_share)
    return dict(sorted(ranked.items(), key=lambda item: item[1]))


def grade_columns(sheet: Sheet, roles: Roles) -> dict[str, _Against]:
    """Return the columns that may be proposed: those named like results, and those that vary as shares of samples do.

    Lying between 0 and 1 is not enough, as a price or a confidence does so too.
    """
    found = number_columns(sheet, roles).items()
    only_unnamed = _Against(is_constant=False, is_out_of_range=False, is_unnamed=True, is_no_share=False)
    return {name: against for name, against in found if not against.is_unnamed or against == only_unnamed}


def _condition_columns(sheet: Sheet, roles: Roles) -> dict[str, _Against]:
    """Return the grades that may each be a condition's: no mean of the others, and no single sample of several.

    `prompt_1` to `prompt_5` may be five conditions. Beside `cot_1` to `cot_5`, `base_1` to `base_5` are one.
    """
    means = filter(lambda name: name.lower() in names.MEANS, sheet.columns)
    families = names.pick(sheet.families, ranked := grade_columns(sheet, roles))
    samples = chain(*families.values()) if len(families) > 1 else families
    return omit(ranked, {*means, *samples})


def may_be_answers(sheet: Sheet, name: str, gold: str | None) -> bool:
    """Whether a column that reads as right or wrong may be answers instead, being written as two gold answers are."""
    choices = sheet.words_in(gold)
    return len(choices) == 2 and name != gold and not names.measure(name) and sheet.words_in(name) <= choices


def column_pairs(sheet: Sheet, roles: Roles) -> list[tuple[str, str]]:
    """Return the likeliest pairs of columns to hold two results of one question: those alike in name or kind."""
    ranked, found = _condition_columns(sheet, roles), {}
    for a, b in combinations(sorted(list(ranked)[:10], key=sheet.columns.index), 2):
        against, share_a_word = max(ranked[a], ranked[b]), bool(set(cells.words(a)) & set(cells.words(b)) - set(SIDES))
        has_order = names.student_first(a, b) == names.student_first(b, a)
        fewer, more = sorted(map(names.measure, (a, b)), key=len)
        if (
            (share_a_word or ranked[a] == ranked[b])
            and not against.is_constant
            # A condition's own name may add a word of measure, as `self_correct_acc` does to `direct_acc`.
            and (fewer.issubset(more) or has_order)
            # `acc` and `acc_norm` are two metrics of one run, where `acc` and `acc_cot` are two runs.
            and (has_order or roles.get("correct") not in (a, b, next(iter(ranked))))
            and sheet.holds_lists(a) == sheet.holds_lists(b)
            and sheet.frame[[a, b]].notna().all(axis=1).any()
        ):
            found[names.student_first(a, b)] = (not share_a_word, *against, fewer != more, not has_order)
    return names.likeliest(found)


def several_columns(sheet: Sheet, roles: Roles, given: Spec) -> tuple[str, ...]:
    """Return three or more columns of one kind that plainly hold grades.

    If conditions are needed, so do any shares of samples.
    """
    ranked = _condition_columns(sheet, roles)
    columns = sorted(ranked, key=sheet.columns.index)
    plainest = dict(Counter(filter(_PLAINLY_GRADES.__contains__, cells.words(" ".join(columns)))).most_common(1))
    kinds = [
        list(filter(sheet.holds_lists, columns)),
        _of_one_measure(name for name in columns if names.says(name, plainest)),
    ]
    if given.needs == "conditions":
        shares = [name for name in columns if not (ranked[name].is_out_of_range | ranked[name].is_no_share)]
        kinds += [_of_one_measure(shares), shares if len(set(filter(None, map(names.measure, shares)))) == 1 else []]
    return next((tuple(kind) for kind in kinds if len(kind) >= FEWEST_CONDITIONS), ())


def _of_one_measure(columns: Iterable[str]) -> list[str]:
    """Return the columns that are named for the commonest measure among them, or all if none names one."""
    measures = {name: names.measure(name) for name in columns}
    counts = Counter(sorted(filter(None, measures.values()), key=len))
    commonest = max(counts, key=counts.__getitem__, default=frozenset[str]())
    return [name for name in measures if measures[name] >= commonest]


def likeliest_grades(sheet: Sheet, roles: Roles) -> list[str]:
    """Return the columns to offer as one run's grade. One named for being right beats any other score, on any scale."""
    ranked = omit(grade_columns(sheet, roles), set(chain(*sheet.families.values()))).items()
    return names.likeliest({name: (not names.says(name, names.CORRECTNESS), *against) for name, against in ranked})


def named_after(sheet: Sheet, run: str) -> dict[str, str]:
    """Return the role `correct` for a column such as `gpt4_correct` in a run called `results_gpt4`."""
    for name in sheet.columns:
        if set(cells.words(name)) - set(cells.words(run)) == {"correct"}:
            return {"correct": name}
    return {}


def column_holding(sheet: Sheet, roles: Roles, conditions: Sequence[str]) -> str | None:
    """Return a column that has all these conditions among its values, if any are named."""
    values = invariants.categories(sheet.without(*omit(roles, ["question"]).values())) if conditions else {}
    return next((name for name in values if all(map(partial(names.find_label, values[name]), conditions))), None)


def likeliest_id(sheet: Sheet, roles: Roles) -> dict[str, str]:
    """Return the role `id` for a column named like one, or with many values that recur equally often."""
    ranked = {}
    others = sheet.without(*roles.values(), *grade_columns(sheet, roles), *sheet.file_columns, METRIC, SAMPLE_UUID)
    for name in others.frame.select_dtypes(["integer", "str"]).columns:
        counts = sheet.frame[name].value_counts()
        usual = counts.mode().max()
        is_even = usual > 1 and (counts == usual).mean() >= 0.8 and len(counts) >= min(usual, 10)
        if is_even or names.is_id(name):
            ranked[name] = (not is_even, not names.is_id(name), -len(counts))
    return dict(zip(["id"], names.likeliest(ranked), strict=False))
