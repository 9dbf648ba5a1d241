"""Rows grouped by their counts. Tests and the model see only these cells, so their cost does not grow with the rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints
from rarscope.core.data.measurement import Counts


@dataclass(frozen=True, eq=False)
class Cells:
    """The distinct counts in sorted order, which makes all that follows independent of row order."""

    counts: Counts
    size: Ints  # rows in each cell
    of_row: Ints


def cells_of(counts: Counts) -> Cells:
    of_row, example = distinct(counts.student_k, counts.teacher_k, counts.student, counts.teacher)
    return Cells(counts.take(example), np.bincount(of_row), of_row)


def distinct(*columns: Ints) -> tuple[Ints, Ints]:
    """Number the distinct rows of non-negative columns in sorted order; also give one example row of each."""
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
