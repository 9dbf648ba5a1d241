"""Look at part of a file: by depth, gold answer, task or any other column."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints
from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.patterns import distinct
from rarscope.core.data.table import Table
from rarscope.core.metrics.assumptions import depends_on, slices_know_the_luck
from rarscope.core.metrics.estimate import Estimate, mean_of
from rarscope.core.reading.names import column_meant, find_label
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.origins import follows_the_outcome, student_function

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
        if values.nunique() > 1 if pd.api.types.is_numeric_dtype(column) else _are_labels(values.astype("str")):
            found.append(str(name))
    return found


def _are_labels(text: pd.Series) -> bool:
    return 1 < text.nunique() <= MOST_SLICES and text.str.len().max() <= 60 and not text.str.startswith("[").all()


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


def selects_on_outcome(labelled: LabelledRows, column: str) -> bool:
    """Whether the column comes from the samples that the figures rest on, so that slicing by it is a selection."""
    table, samples = labelled.table, labelled.samples
    return (samples != "heldout" and is_outcome(table, column)) or (
        samples != "original" and is_later_outcome(table, column)
    )


@memoized(keep=None)
def is_outcome(table: Table, column: str) -> bool:
    """Whether the column may come from the original graded samples, by its role, its origin or its values."""
    if column in (table.roles.get(role) for role in _OUTCOME_ROLES) or _presumed_outcome(table, column):
        return True
    if _undeclared_score(table, column) or (column in table.detectors and student_function(table, column)):
        return True
    return _shows_in_values(slice_labels(table, column).codes, table.original)


@memoized(keep=None)
def is_later_outcome(table: Table, column: str) -> bool:
    """Whether the column may come from the held-out samples."""
    if table.heldout is None or column in table.roles.values():
        return False
    codes = slice_labels(table, column).codes
    if _follows(codes, table.original):
        return False
    if _shows_in_values(codes, table.heldout) or _follows(codes, table.original, table.heldout):
        return True
    # A column from the teacher's samples that the first round does not account for may have seen the second.
    return column in table.detectors and table.detectors[column].uses_teacher


def _presumed_outcome(table: Table, column: str) -> bool:
    if (detector := table.detectors.get(column)) is not None:
        return detector.stated_origin in ("student", "teacher")
    return _NAMES_AN_OUTCOME.search(column) is not None


def _undeclared_score(table: Table, column: str) -> bool:
    """Whether it is a finely graded score of unknown origin that tracks the student's reward, and maybe its luck."""
    detector, student = table.detectors.get(column), table.original.student
    if detector is None or detector.stated_origin or student is None or column in table.roles.values():
        return False
    if table.column(column).nunique() <= _MOST_NUMBERS:
        return False
    known = np.isfinite(detector.scores) & ~np.isnan(student)
    return bool(known.any()) and depends_on(detector.scores[known] > np.median(detector.scores[known]), student[known])


def _follows(codes: Ints, *rounds: Measurement) -> bool:
    """Whether the slices are settled by these rounds' deltas, or by their counts."""
    rows = ~np.isnan(sum(each.delta for each in rounds))
    if not rows.any():
        return False
    by_delta = [pd.factorize(each.delta[rows])[0] for each in rounds]
    by_counts = [part for each in rounds if each.counts is not None for part in each.counts.take(rows).columns]
    return any(follows_the_outcome(distinct(*key)[0], codes[rows]) for key in (by_delta, by_counts) if key)


def _shows_in_values(codes: Ints, measured: Measurement) -> bool:
    """Whether the slices follow the outcome, or differ in it by more than their true deltas could."""
    if _follows(codes, measured):
        return True
    if measured.counts is None:
        return False
    rows = ~np.isnan(measured.delta)
    return slices_know_the_luck(codes[rows], measured.counts.take(rows))


def as_spelled(table: Table, wanted: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    """The wanted columns and slices as the file spells them. As in every filter, the user's case does not matter."""
    found: dict[str, list[str]] = {}
    for name, values in wanted.items():
        column = column_meant(table.frame.columns, name)
        labels = list(slice_labels(table, column).categories)
        for value in values:
            if (label := find_label(labels, value)) is None:
                raise RarscopeError(f"'{column}' has no slice '{value}'. It has: {', '.join(labels)}.")
            found.setdefault(column, []).append(label)
    return found


def filter_table(table: Table, wanted: Mapping[str, Collection[str]]) -> Table:
    """The rows that fall, for every column given, in one of its wanted slices."""
    rows = np.ones(len(table), dtype=bool)
    selections, spent = [table.preselected] if table.preselected else [], table.heldout_spent
    wanted = as_spelled(table, wanted)
    for column, values in wanted.items():
        inside = np.asarray(slice_labels(table, column).isin(list(values)))
        if not inside.all() and (is_outcome(table, column) or is_later_outcome(table, column)):
            unless = " unless you declare it independent" if _undeclared_score(table, column) else ""
            selections.append(f"filtering on {column} is itself a selection{unless}")
            spent |= is_later_outcome(table, column)
        rows &= inside
    if rows.all():
        return table
    slices = {**table.reading.slices, **{column: tuple(values) for column, values in wanted.items()}}
    reading = replace(table.reading, slices=slices)
    return replace(table.keep(rows), preselected="; ".join(selections) or None, heldout_spent=spent, reading=reading)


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
    ungated = None if selects_on_outcome(labelled, column) else labelled.ungated_within(labels.codes)
    found = []
    for code, label in enumerate(labels.categories):
        rows = np.flatnonzero(codes == code)
        clusters = None if labelled.clusters is None else labelled.clusters[rows]
        corrected = (
            None
            if ungated is None
            else mean_of(ungated.delta[rows], clusters, ungated.weight[rows], ungated.variance_factor)
        )
        if mean := mean_of(labelled.delta[rows], clusters):
            found.append(Slice(label, len(rows), mean, corrected))
    return found
