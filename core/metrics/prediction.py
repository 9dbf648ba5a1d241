"""What rows selected by their own counts will deliver, estimated without a model by leaving a sample out of each side.

The model's estimate is more precise, but it leans on its prior, and its own interval cannot show how far.
This one needs no prior, so its interval holds at any file size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.data.measurement import Counts
from rarscope.core.data.patterns import CountPatterns
from rarscope.core.metrics.estimate import Estimate, effective_units, from_squares
from rarscope.core.metrics.ranking import rank

_ROOM_AROUND_THE_MODEL = 1.5  # In left-out standard errors, this is about two of the model's own.
# The grades of the two samples that are left out, as column vectors over the four cases.
_STUDENT_OUT, _TEACHER_OUT = np.array([[0], [0], [1], [1]]), np.array([[0], [1], [0], [1]])


@dataclass(frozen=True, eq=False)
class LeftOutPrediction:
    """Four weighted observations of each pattern of counts, ranked by the samples that remain.

    Attributes:
        group: Each observation's tie group, as cases by patterns.
        weight: Its weight in one row.
        frequency: The number of rows with each pattern.
        cumulative_weight: The weight, over all rows, of each tie group and the better ones.
        rows_in_clusters: A sparse matrix of the number of rows by cluster and pattern, or None without clusters.
    """

    group: Ints
    weight: Floats
    frequency: Ints
    cumulative_weight: Floats
    rows_in_clusters: Any

    def at(self, fraction: float) -> Estimate | None:
        """Estimate the true mean delta of the top `fraction` of the weight, sharing the tie at its edge evenly."""
        wanted = fraction * self.cumulative_weight[-1]
        if wanted <= 0:
            return None
        edge = min(int(np.searchsorted(self.cumulative_weight, wanted)), len(self.cumulative_weight) - 1)
        before = self.cumulative_weight[edge - 1] if edge else 0.0
        share_of_edge = (wanted - before) / (self.cumulative_weight[edge] - before)
        taken = self.weight * ((self.group < edge) + share_of_edge * (self.group == edge))
        gain, weight = (taken * (_TEACHER_OUT - _STUDENT_OUT)).sum(axis=0), taken.sum(axis=0)
        value = self.frequency @ gain / wanted
        influence = (gain - value * weight) / wanted
        if self.rows_in_clusters is None:
            squares, squared_weights = self.frequency @ influence**2, self.frequency @ weight**2
        else:
            squares, squared_weights = (((self.rows_in_clusters @ each) ** 2).sum() for each in (influence, weight))
        return from_squares(value, squares, max(effective_units(wanted, squared_weights), 2.0))

    def around(self, value: float, fraction: float) -> Estimate:
        """Give the model's `value` for the top `fraction` this interval, widened to hold that value with room to spare.

        The room matters on large files, where this estimate's slight shortfall is as large as its standard error.
        """
        found = self.at(fraction)
        if found is None or found.se is None:
            return Estimate(value)
        room = _ROOM_AROUND_THE_MODEL * found.se
        widened = found.spanning(Estimate(value, None, value - room, value + room))
        return replace(widened, value=value).within(-1.0, 1.0)


def left_out_prediction(
    patterns: CountPatterns,
    clusters: Ints | None,
    gate: float | None,
    score: Callable[[Counts], Floats],
    *,
    lower: bool,
) -> LeftOutPrediction:
    """Leave one sample out on each side, gate and rank on the rest, and measure the delta on the two left out.

    Those two are independent of the ranking, so the result is free of the winner's curse and of the gate's bias. It
    runs slightly low, since k - 1 samples select less well than k. Rows with a single sample on a side get no weight.

    Args:
        patterns: The rows' counts.
        clusters: Each row's cluster, if any.
        gate: The gate that the rows passed, if any.
        score: Computes the rule's score from counts.
        lower: Whether a lower score is better.
    """
    student, student_k, teacher, teacher_k = patterns.counts.columns
    weight = _chance(student, student_k, _STUDENT_OUT) * _chance(teacher, teacher_k, _TEACHER_OUT)
    if gate is not None:
        top = largest_passing_count(student_k, gate)
        weight *= (student - _STUDENT_OUT < top) | (top == student_k)
    ranking = rank(
        score(Counts(*_rest(student, student_k, _STUDENT_OUT), *_rest(teacher, teacher_k, _TEACHER_OUT))), lower=lower
    )
    cumulative = np.cumsum(np.bincount(ranking.group, (weight * patterns.frequency).ravel()), dtype=np.float64)
    rows_in_clusters = None
    if clusters is not None:
        from scipy import sparse  # It is slow to import, and only clusters need it.

        rows_in_clusters = sparse.csr_array((np.ones(len(clusters)), (clusters, patterns.of_row)))
    group = ranking.group.reshape(weight.shape)
    return LeftOutPrediction(group, weight, patterns.frequency, cumulative, rows_in_clusters)


def _chance(correct: Ints, k: Ints, grade: Ints) -> Floats:
    """The chance that the sample left out has this grade."""
    return np.where(grade, correct, k - correct) / k * (k > 1)


def _rest(correct: Ints, k: Ints, grade: Ints) -> tuple[Ints, Ints]:
    """The counts of the other samples, flattened. Impossible cases have no weight, and are only kept in range."""
    others = np.broadcast_to(np.maximum(k - 1, 1), (len(grade), len(k)))
    return np.clip(correct - grade, 0, others).ravel(), others.ravel()
