"""What a model is trained to predict, and how much each question counts.

An input computed from the student's samples shares the luck of the measured delta, and a model would learn that luck:
cross-fitting is no help, since the luck is in the row. So with such an input a question becomes several observations.
Each leaves one student sample out, computes the inputs from the rest, and takes its delta against the one left out.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.detector import LeftOutScores
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.data.measurement import Counts
from rarscope.core.results.labelled import LabelledRows


@dataclass(frozen=True, eq=False)
class Number:
    """A numeric input, NaN where it is missing.

    Attributes:
        values: Each row's value, from all its samples.
        seen: Its value in each observation. It is `values` again for an input that does not use the samples.
    """

    values: Floats
    seen: Floats


@dataclass(frozen=True, eq=False)
class Examples:
    """Arrays have the shape (observations, rows). A row without a delta has no weight.

    Attributes:
        delta: The delta that each observation shows.
        weight: Its weight, which removes the gate's bias.
        precision: For each row, a further weight in training, which is lower where k is.
        correct: The grade of the student sample that it left out, or None if none was.
    """

    delta: Floats
    weight: Floats
    precision: Floats
    correct: Floats | None = None

    @lazy
    def mean(self) -> float:
        return float(np.average(self.delta, weights=self.weight))

    def take(self, rows: Ints) -> "Examples":
        correct = None if self.correct is None else self.correct[:, rows]
        return Examples(self.delta[:, rows], self.weight[:, rows], self.precision[rows], correct)

    def training_on(self, rows: Mask) -> "Examples":
        """The same examples, of which only these rows are trained on."""
        return replace(self, weight=self.weight * rows)

    @lazy
    def by_row(self) -> tuple[Floats, Floats]:
        """Each row's mean delta and its weight in training."""
        weight = self.weight.sum(axis=0)
        return _share((self.weight * self.delta).sum(axis=0), weight), weight * self.precision

    @lazy
    def _grade_weights(self) -> Floats:
        """The weights, with a layer for a wrong sample left out and a layer for a right one."""
        if self.correct is None:
            return self.weight[None]
        return np.stack([self.weight * (self.correct == grade) for grade in (0, 1)])

    @lazy
    def by_grade(self) -> tuple[Floats, Floats]:
        """The deltas and training weights of the observations, merged by the grade that they left out.

        Those with one grade have one delta. So a linear fit can average their features, and needs at most two rows
        for a question, whatever k is.
        """
        weight = self._grade_weights.sum(axis=1)
        return _share((self._grade_weights * self.delta).sum(axis=1), weight), weight * self.precision

    def features(self, values: Floats, of: Callable[[Floats], Floats]) -> Floats:
        """Return the features `of` an input, with a row for each entry of `by_grade`."""
        weights = self._grade_weights
        if values.ndim == 1:
            return np.tile(of(values), (len(weights), 1))
        shares = _share(weights, weights.sum(axis=1, keepdims=True))
        merged = np.asarray(sum(shares[:, place, :, None] * of(seen) for place, seen in enumerate(values)))
        return merged.reshape(-1, merged.shape[-1])


def whole_rows(labelled: LabelledRows) -> Examples:
    """One observation for each row of the table, free of the gate's bias where that can be removed."""
    deltas = labelled.ungated or labelled.as_measured
    delta, weight = np.zeros((2, 1, len(labelled.table)))
    delta[0, labelled.indices], weight[0, labelled.indices] = deltas.delta, deltas.weight
    return Examples(delta, weight, _precision(labelled))


def leaving_out(labelled: LabelledRows, samples: LeftOutScores) -> Examples:
    """One observation for each way of leaving a student sample out, gated on the other k - 1."""
    original, correct = labelled.table.original, samples.correct.astype(np.float64)
    counts = original.counts
    assert counts is not None
    assert original.teacher is not None
    weight = samples.weight * labelled.table.labelled
    if labelled.gate is not None:
        weight = weight * (counts.student - correct < largest_passing_count(counts.student_k, labelled.gate))
    return Examples(np.nan_to_num(original.teacher - correct), weight, _precision(labelled), correct)


def _precision(labelled: LabelledRows) -> Floats:
    """One over the variance of each row's delta, which is the spread of the true deltas plus noise that falls with k.

    The noise is pooled over the rows. A row's own estimate follows its luck, and would bias the fit.
    """
    precision = np.ones(len(labelled.table))
    counts = labelled.measured.counts
    if counts is not None and labelled.common_k is None and (noise := _noise(counts)).any():
        variance = max(float(labelled.delta.var() - noise.mean()), 0) + noise
        precision[labelled.indices] = 1 / variance / np.mean(1 / variance)
    return precision


def _noise(counts: Counts) -> Floats:
    correct, k = np.r_[counts.student, counts.teacher].astype(np.float64), np.r_[counts.student_k, counts.teacher_k]
    of_one_sample = (correct * (k - correct) / k).sum() / (k - 1).sum()
    return of_one_sample * (1 / counts.student_k + 1 / counts.teacher_k)


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, 1)
