"""A score for each question, and what is known of where it came from."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from rarscope.core.data.arrays import Floats, Ints, Mask, freeze
from rarscope.core.data.measurement import Counts

# The graded samples that a score was computed from: none of them, the student's, or the teacher's too.
Origin = Literal["independent", "student", "teacher"]
ORIGINS: tuple[Origin, ...] = get_args(Origin)


@dataclass(frozen=True, eq=False)
class LeftOutScores:
    """A score recomputed with one of the student's samples left out. Each array is observations by rows.

    Observation j of a row says that, with chance `weight[j]`, the sample left out had the grade `correct[j]` and the
    other k - 1 gave the score `scores[j]`. A row's weights sum to 1, or to 0 if it has only one sample.
    """

    scores: Floats
    correct: NDArray[np.uint8]
    weight: Floats

    def __post_init__(self) -> None:
        freeze(self.scores, self.correct, self.weight)

    def take(self, rows: Ints | Mask) -> Self:
        return type(self)(self.scores[:, rows], self.correct[:, rows], self.weight[:, rows])


def left_out_grades(counts: Counts) -> LeftOutScores:
    """The student's reward on k - 1 samples, as two observations: with a right sample left out, and a wrong one."""
    right, k = counts.student, counts.student_k
    correct = np.broadcast_to(np.array([[1], [0]], dtype=np.uint8), (2, len(right)))
    reward = np.clip((right - correct) / np.maximum(k - 1, 1), 0, 1)
    return LeftOutScores(reward, correct, np.stack([right, k - right]) / np.maximum(k, 1) * (k > 1))


@dataclass(frozen=True, eq=False)
class Detector:
    """A score for each row of a table. A higher score is read as predicting more gain.

    Attributes:
        scores: The scores, NaN where a row has none.
        built_in: Whether rarscope computed it.
        set_aside: Why it is scored only when asked for by name, or None if it is scored by default.
        needs_rewrite: Whether the rewrite must be generated before the score can be computed.
        needs_answer: Whether it needs the gold answer, and so cannot route a new question.
        origin: Its origin if that is known by construction or preset by its name.
        declared_origin: The origin that the user stated.
        column: The column of per-sample values that a built-in score comes from.
        variance_factor: How much wider than usual its variances are. Cross-fitted scores depend on each other.
    """

    scores: Floats
    built_in: bool = False
    set_aside: str | None = None
    needs_rewrite: bool = False
    needs_answer: bool = False
    origin: Origin | None = None
    declared_origin: Origin | None = None
    _left_out: LeftOutScores | None = None
    column: str | None = None
    variance_factor: float = 1.0

    def __post_init__(self) -> None:
        freeze(self.scores)

    @property
    def automatic(self) -> bool:
        """Whether it is scored by default."""
        return self.set_aside is None

    @property
    def stated_origin(self) -> Origin | None:
        """What is known before its values are examined. The user overrules a name, but not how a built-in is made."""
        return self.origin if self.built_in else self.declared_origin or self.origin

    @property
    def uses_teacher(self) -> bool:
        """Whether it is said to come from the teacher's samples, and so to have seen the outcome."""
        return self.stated_origin == "teacher"

    def take(self, rows: Mask) -> Self:
        """Return the detector on the rows where a boolean array is true."""
        return replace(self, scores=self.scores[rows], _left_out=self._left_out and self._left_out.take(rows))
