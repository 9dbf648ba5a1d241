"""Are a question's samples independent draws, or do they repeat each other?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.cache import memoized
from rarscope.core.data.measurement import Counts, Measurement, SampleLists
from rarscope.core.data.table import Table
from rarscope.core.metrics.assumptions import common_factor, nearly_all_constant, neighbours_agree

_MOST_ROWS_TESTED = 5_000
_SHARE_OF_COPIES = 0.95


@dataclass(frozen=True)
class Repetition:
    """A sign that one side's samples repeat each other. `factor` is the number that all its counts share, if any."""

    side: str
    sign: Literal["constant", "factor", "neighbours"]
    factor: int = 1


@memoized()
def repetitions(table: Table) -> tuple[Repetition, ...]:
    """The sides whose original samples are not independent draws."""
    found = (repetition_in(side, lists, table.positions, correct, k) for side, lists, correct, k in sides_of(table))
    return tuple(filter(None, found))


def repetition_in(
    side: str, lists: SampleLists | None, positions: Ints | None, correct: Ints, k: Ints
) -> Repetition | None:
    """The sign, if any, that one side's or one condition's samples repeat. `positions` are its rows in `lists`."""
    if nearly_all_constant(correct, k):
        return Repetition(side, "constant")
    if (factor := common_factor(correct, k)) > 1:
        return Repetition(side, "factor", factor)
    if lists is not None and positions is not None and _neighbours_agree(lists, positions, k):
        return Repetition(side, "neighbours")
    return None


def _neighbours_agree(lists: SampleLists, positions: Ints, k: Ints) -> bool:
    usual = int(np.bincount(k[k > 0]).argmax())
    rows = positions[k == usual]
    rows = rows[lists.offsets[rows + 1] - lists.offsets[rows] >= usual][:_MOST_ROWS_TESTED]
    return usual > 2 and len(rows) > 1 and neighbours_agree(lists.grades[lists.offsets[rows, None] + np.arange(usual)])


def distinct_samples(correct: Ints, k: Ints, repetition: Repetition) -> tuple[Ints, Ints]:
    """Count a constant list as one sample. Under any other repetition the true k is unknown, and is given as 0."""
    if repetition.sign != "constant":
        return np.zeros_like(correct), np.zeros_like(k)
    constant = (correct == 0) | (correct == k)
    return np.where(constant, np.minimum(correct, 1), correct), np.where(constant, np.minimum(k, 1), k)


def without_repeats(measured: Measurement, found: Sequence[Repetition]) -> Measurement:
    """Return the measurement on its distinct samples, or with no counts if a side's true k is unknown."""
    if not found or measured.counts is None:
        return measured
    columns = list(measured.counts.columns)
    for repetition in found:
        at = 0 if repetition.side == "student" else 2
        columns[at : at + 2] = distinct_samples(columns[at], columns[at + 1], repetition)
        if not columns[at + 1].any():
            return replace(measured, counts=None)
    return Measurement.from_counts(Counts(*columns))


def are_copies(later: Floats, first: Floats) -> bool:
    """Whether later results match the first on nearly all rows that have them, and so are no second look."""
    return bool(np.count_nonzero(later == first) >= _SHARE_OF_COPIES * np.count_nonzero(~np.isnan(later)))


def sides_of(table: Table) -> Iterator[tuple[str, SampleLists | None, Ints, Ints]]:
    """Each side's name, its lists if their stored order is real, and its correct answers and k."""
    if (counts := table.original.counts) is not None:
        for side, lists, correct, k in (
            ("student", table.student_samples, counts.student, counts.student_k),
            ("teacher", table.teacher_samples, counts.teacher, counts.teacher_k),
        ):
            yield side, None if lists is None or lists.rebuilt else lists, correct, k
