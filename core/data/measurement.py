"""One round of sampling on both sides, at the finest grain the file offers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rarscope.core.data.arrays import Floats, Ints, Mask, freeze
from rarscope.core.data.cache import lazy

# Deltas lie in [-1, 1], so anything past this decimal is float noise.
DELTA_DECIMALS = 12


@dataclass(frozen=True, eq=False)
class Counts:
    """Correct answers out of k on each side, a row a question. A side that was not sampled has k = 0.

    Attributes:
        student: The student's correct answers.
        student_k: The student's samples.
        teacher: The teacher's correct answers.
        teacher_k: The teacher's samples.
    """

    student: Ints
    student_k: Ints
    teacher: Ints
    teacher_k: Ints

    def __post_init__(self) -> None:
        freeze(*self.columns)

    @property
    def columns(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The four arrays, in the order above."""
        return self.student, self.student_k, self.teacher, self.teacher_k

    def __len__(self) -> int:
        return len(self.student)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(mine + theirs for mine, theirs in zip(self.columns, other.columns, strict=True)))

    def take(self, rows: Ints | Mask) -> "Counts":
        """Return the counts of these rows, given as positions or as a boolean array."""
        return Counts(*(column[rows] for column in self.columns))

    @lazy
    def delta(self) -> Floats:
        """Teacher minus student accuracy, NaN without both. One division, so equal fractions are equal floats."""
        lead = np.multiply(self.teacher, self.student_k, dtype=np.float64)
        lead -= np.multiply(self.student, self.teacher_k, dtype=np.float64)
        delta = _ratio(lead, np.multiply(self.student_k, self.teacher_k, dtype=np.float64))
        freeze(delta)
        return delta


@dataclass(frozen=True, eq=False)
class Measurement:
    """One round of results, as arrays with an entry for each row.

    Attributes:
        delta: The teacher's reward minus the student's, or NaN where a side is missing.
        student: The student's reward, if the file has rewards.
        teacher: The teacher's reward.
        counts: The correct answers and samples behind the rewards, if they are known.
    """

    delta: Floats
    student: Floats | None = None
    teacher: Floats | None = None
    counts: Counts | None = None

    def __post_init__(self) -> None:
        freeze(self.delta, self.student, self.teacher)

    @classmethod
    def from_counts(cls, counts: Counts) -> Self:
        """Build one from each side's correct answers and k."""
        student, teacher = _ratio(counts.student, counts.student_k), _ratio(counts.teacher, counts.teacher_k)
        return cls(counts.delta, student, teacher, counts)

    @classmethod
    def from_rewards(cls, student: Floats, teacher: Floats) -> Self:
        """Build one from rewards that are scores, or whose k is unknown."""
        return cls(np.round(teacher - student, DELTA_DECIMALS) + 0.0, student, teacher)

    @classmethod
    def from_delta(cls, delta: Floats) -> Self:
        """Build one from the deltas alone."""
        return cls(np.round(delta, DELTA_DECIMALS) + 0.0)

    def take(self, rows: Ints | Mask) -> "Measurement":
        """Return the measurement of these rows, given as positions or as a boolean array."""
        return Measurement(
            self.delta[rows],
            None if self.student is None else self.student[rows],
            None if self.teacher is None else self.teacher[rows],
            None if self.counts is None else self.counts.take(rows),
        )

    def without_teacher(self, rows: Mask) -> "Measurement":
        """Return what would have been measured had the teacher never been run on these rows."""
        if self.counts is not None:
            student, student_k, teacher, teacher_k = self.counts.columns
            return self.from_counts(Counts(student, student_k, teacher * ~rows, teacher_k * ~rows))
        teacher_reward = None if self.teacher is None else np.where(rows, np.nan, self.teacher)
        return Measurement(np.where(rows, np.nan, self.delta), self.student, teacher_reward)


@dataclass(frozen=True, eq=False)
class SampleLists:
    """One side's grades in stored order, the original ones and then the later ones.

    Attributes:
        grades: The 0s and 1s of all the rows, end to end.
        offsets: Where each row's grades start, and then where the last row's end.
        rebuilt: Whether the original grades were made from counts, so that their order means nothing.
    """

    grades: NDArray[np.uint8]
    offsets: Ints
    rebuilt: bool = False

    def __post_init__(self) -> None:
        freeze(self.grades, self.offsets)

    def row(self, position: int) -> list[int]:
        """Return the grades of the row at this position in the file."""
        return self.grades[self.offsets[position] : self.offsets[position + 1]].tolist()

    def correct_in_first(self, lengths: Ints, positions: Ints | None = None) -> Ints:
        """Correct answers among the first `lengths` samples of each row, or of the rows at `positions`."""
        rows = np.arange(len(self.offsets) - 1) if positions is None else positions
        correct = np.zeros(len(rows), dtype=np.int32)
        # In blocks, since a running total over every grade at once would take four times their memory.
        for first in range(0, len(rows), _BLOCK_ROWS):
            block = slice(first, first + _BLOCK_ROWS)
            starts = self.offsets[rows[block]]
            stops = np.minimum(starts + lengths[block], self.offsets[rows[block] + 1])
            low, high = starts.min(), stops.max()
            running = np.zeros(high - low + 1, dtype=np.int32)
            np.cumsum(self.grades[low:high], dtype=np.int32, out=running[1:])
            correct[block] = running[stops - low] - running[starts - low]
        return correct


_BLOCK_ROWS = 4_096


def _ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 0)
