"""Look at part of a file: by depth, gold answer, task or any other column."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import Table
from rarscope.core.metrics.estimate import Estimate, mean_of
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.shared_noise import follows_the_outcome, is_suspect, student_function

MOST_SLICES = 60
_MOST_NUMBERS = 12  # A numeric column with more values is cut into fifths.
_BLANK = "(blank)"
_OUTCOME_ROLES = ("student_reward", "teacher_reward", "delta", "student_correct", "teacher_correct")
_NAMES_AN_OUTCOME = re.compile(r"^(student|teacher|delta)(?!.*(model|name|prompt|run|version))|outcome|helped", re.I)
_NOT_SLICES = ("id", "student_samples", "teacher_samples", "skipped_reason", "question", "rewrite")


@memoized()
def slice_columns(table: Table) -> list[str]:
    """The columns worth slicing by, judged on rows spread through the file."""
    excluded = {table.roles.get(role) for role in _NOT_SLICES}
    glimpse = table.frame.iloc[:: max(1, len(table.frame) // 2000)]
    found = []
    for name, column in glimpse.items():
        values = column.dropna()
        if name in excluded or not len(values) or not pd.api.types.is_scalar(values.iloc[0]):
            continue
        text = values.astype("str")
        short = text.nunique() <= MOST_SLICES and text.str.len().max() <= 60 and not text.str.startswith("[").all()
        if text.nunique() > 1 and (short or pd.api.types.is_numeric_dtype(column)):
            found.append(str(name))
    return found


@memoized(keep=4)
def slice_labels(table: Table, column: str) -> pd.Categorical:
    """Each row's slice, with the slices in their natural order."""
    values = table.column(column)
    numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
    if numeric and values.nunique() > _MOST_NUMBERS:
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        edges = np.unique(np.nanquantile(numbers, [0.2, 0.4, 0.6, 0.8], method="lower"))
        codes = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers))
        names = [f"up to {edges[0]:.10g}", *(f"over {a:.10g} to {b:.10g}" for a, b in pairwise(edges))]
        names.append(f"over {edges[-1]:.10g}")
    else:
        codes, distinct = pd.factorize(values if numeric else values.astype("str"), sort=True)
        names = [f"{value:.15g}" if numeric else str(value) for value in distinct]
    if len(names) > MOST_SLICES:
        raise RarscopeError(f"'{column}' has {len(names):,} values; slice by a column with at most {MOST_SLICES}.")
    labels = pd.Categorical(np.array([*names, _BLANK], dtype=object)).take(codes)
    return labels.set_categories(list(dict.fromkeys([*names, _BLANK]))).remove_unused_categories()


@memoized(keep=None)
def is_outcome(table: Table, column: str) -> bool:
    """Whether the column comes from the graded samples, so that choosing rows by it is a selection."""
    if column in (table.roles.get(role) for role in _OUTCOME_ROLES):
        return True
    detector = table.detectors.get(column)
    if detector is None:
        if _NAMES_AN_OUTCOME.search(column):
            return True
    elif detector.uses_teacher or is_suspect(table, column) or student_function(table, column) is not None:
        return True
    if not table.labelled.any():
        return False
    labelled = LabelledRows(table)
    return follows_the_outcome(labelled.outcome_group, slice_labels(table, column).codes[labelled.indices])


def filter_table(table: Table, wanted: Mapping[str, Collection[str]]) -> Table:
    """The rows that fall, for every column given, in one of its wanted slices."""
    rows = np.ones(len(table), dtype=bool)
    selections = [table.preselected] if table.preselected else []
    for column, values in wanted.items():
        labels = slice_labels(table, column)
        if unknown := [value for value in values if value not in labels.categories]:
            raise RarscopeError(f"'{column}' has no slice '{unknown[0]}'. It has: {', '.join(labels.categories)}.")
        inside = np.asarray(labels.isin(list(values)))
        if not inside.all() and is_outcome(table, column):
            selections.append(f"filtering on {column} is itself a selection")
        rows &= inside
    return table if rows.all() else replace(table.keep(rows), preselected="; ".join(selections) or None)


@dataclass(frozen=True)
class Slice:
    """The mean delta of the rows that share one value of a column."""

    label: str
    n: int
    mean: Estimate
    corrected_mean: Estimate | None  # None for slices of an outcome, which no gate correction makes fair.


@memoized(keep=8)
def slice_means(labelled: LabelledRows, column: str) -> list[Slice]:
    labels = slice_labels(labelled.table, column)
    codes = labels.codes[labelled.indices]
    ungated = None if labelled.samples != "heldout" and is_outcome(labelled.table, column) else labelled.ungated
    found = []
    for code, label in enumerate(labels.categories):
        rows = np.flatnonzero(codes == code)
        clusters = None if labelled.clusters is None else labelled.clusters[rows]
        corrected = None if ungated is None else mean_of(ungated.delta[rows], clusters, ungated.weight[rows])
        if mean := mean_of(labelled.delta[rows], clusters):
            found.append(Slice(label, len(rows), mean, corrected))
    return found
