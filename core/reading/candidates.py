"""The columns that could be grades, ids or conditions, where no name says so."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np

from rarscope.core.data.table import FEWEST_CONDITIONS
from rarscope.core.reading import cells, invariants, names
from rarscope.core.reading.names import GRADE_KINDS, GRADE_ROLES, SIDES, Roles, omit
from rarscope.core.reading.runs import infer_k, is_binary, outside
from rarscope.core.reading.sheet import METRIC, SAMPLE_UUID, Sheet
from rarscope.core.reading.spec import Spec

_FEWEST_TO_VARY = 6  # In fewer rows a grade may be constant by chance.
_PLAINLY_GRADES = names.ACCURACY | {"correct", "passed"}


def grade_columns(sheet: Sheet, roles: Roles) -> dict[str, tuple[bool, bool, bool, bool]]:
    """Return the columns that could hold results, the likeliest first.

    Each comes with what speaks against it: that it is constant, is out of range, is not named like a result, and is
    no share of k samples.
    """
    ranked = {}
    # A predicted class is no grade, and the label beside it is the gold answer.
    predicts = any(names.says(name, names.ANSWER) for name in sheet.columns)
    classes = names.ANSWER | ({"label", "labels", "gold", "true"} if predicts else set())
    for name in sheet.columns_but(*omit(roles, (*GRADE_ROLES, *GRADE_KINDS)).values(), *sheet.file_columns):
        values, is_named, is_listed = sheet.glance(name), names.says(name, names.RESULT), sheet.holds_lists(name)
        # A setting is one number, so lists or accuracies with a name like `top_k` are the results of a condition.
        is_setting = names.is_setting(name) and not is_listed
        if (
            not len(values)
            or is_setting
            or names.is_id(name)
            or names.says(name, names.FLAG)
            or names.holds_texts(name)
            or (names.says(name, classes) and not is_named)
        ):
            continue
        in_range, is_share = outside(values).mean() <= 0.1, infer_k(values) is not None
        if is_binary(values):
            in_range = is_share = True
        varies = np.ptp(values) > 0 or len(sheet.frame) < _FEWEST_TO_VARY
        if is_named or (in_range and varies and (is_share or not is_listed)):
            ranked[name] = (not varies, not in_range, not is_named, not is_share)
    return dict(sorted(ranked.items(), key=lambda item: item[1]))


def column_pairs(sheet: Sheet, roles: Roles) -> list[tuple[str, str]]:
    """Return the likeliest pairs of columns to hold two results of one question: those alike in name or kind."""
    ranked, found = grade_columns(sheet, roles), {}
    for a, b in combinations(sorted(list(ranked)[:10], key=sheet.columns.index), 2):
        share_a_word = bool(set(cells.words(a)) & set(cells.words(b)) - set(SIDES))
        has_order = names.student_first(a, b) == names.student_first(b, a)
        # `acc` and `acc_norm` are two metrics of one run, where `acc` and `acc_cot` are two runs.
        are_runs = has_order or roles.get("correct") not in (a, b, next(iter(ranked)))
        if (share_a_word or ranked[a] == ranked[b]) and are_runs and sheet.frame[[a, b]].notna().all(axis=1).any():
            found[names.student_first(a, b)] = (not share_a_word, *max(ranked[a], ranked[b]), not has_order)
    return names.likeliest(found)


def several_columns(sheet: Sheet, roles: Roles, given: Spec) -> tuple[str, ...]:
    """Return three or more columns of one kind that plainly hold grades. Any shares count if conditions are needed."""
    ranked = grade_columns(sheet, roles)
    columns = sorted(ranked, key=sheet.columns.index)
    commonest = dict(Counter(filter(_PLAINLY_GRADES.__contains__, cells.words(" ".join(columns)))).most_common(1))
    kinds = [
        filter(sheet.holds_lists, columns),
        filter(lambda name: names.says(name, commonest), columns),
        filter(lambda name: given.needs == "conditions" and not any(ranked[name][1::2]), columns),
    ]
    return next(filter(lambda kind: len(kind) >= FEWEST_CONDITIONS, map(tuple, kinds)), ())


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
