"""Rows grouped by their counts.

Exact tests and the model treat all rows with the same counts alike. They work on these groups, so their cost does
not grow with the number of rows.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints
from rarscope.core.data.measurement import Counts


@dataclass(frozen=True, eq=False)
class CountPatterns:
    """The distinct counts of some rows. They are sorted, so that nothing computed from them depends on row order."""

    counts: Counts  # One entry for each pattern.
    frequency: Ints  # The number of rows with each pattern.
    of_row: Ints  # Each row's pattern.


def count_patterns(counts: Counts) -> CountPatterns:
    """Group the rows whose correct answers and k are equal on both sides."""
    of_row, example = distinct(counts.student_k, counts.teacher_k, counts.student, counts.teacher)
    return CountPatterns(counts.take(example), np.bincount(of_row), of_row)


def distinct(*columns: Ints) -> tuple[Ints, Ints]:
    """Number the distinct rows of non-negative columns in sorted order, and give one example row of each."""
    key = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        span = int(column.max(initial=0)) + 1
        if int(key.max(initial=0)) * span >= 2**62:
            key = pd.factorize(key, sort=True)[0]
        key = key * span + column
    codes, uniques = pd.factorize(key, sort=True)
    example = np.empty(len(uniques), dtype=np.intp)
    example[codes] = np.arange(len(codes))
    return codes.astype(np.int32), example
