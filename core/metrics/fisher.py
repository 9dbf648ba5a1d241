"""Fisher's exact test of "the teacher is better on this question", and the null distribution behind it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.measurement import Counts
from rarscope.core.data.patterns import distinct
from rarscope.core.metrics.ranking import TIE_TOLERANCE

TESTS = ("fisher", "bonferroni", "bh")
_BLOCK_ENTRIES = 1_000_000


@dataclass(frozen=True, eq=False)
class ConditionalNull:
    """How a question's correct answers would fall between two equally good sides: the hypergeometric distribution.

    Each row of `probability` is for one margin, which is a (student k, teacher k, total correct). Its column s is
    the chance that the student has s of that total.
    """

    student_k: Ints  # These three are column vectors, with an entry for each margin.
    teacher_k: Ints
    total: Ints
    probability: Floats
    members: Ints  # The entries of the counts that have one of these margins.
    margin_of_member: Ints

    @property
    def student(self) -> Ints:
        """The student's count in each column."""
        return np.arange(self.probability.shape[1])

    @property
    def delta(self) -> Floats:
        """The delta that each split would show."""
        student_k, teacher_k = self.student_k.astype(np.float64), self.teacher_k.astype(np.float64)
        return ((self.total - self.student) * student_k - self.student * teacher_k) / (student_k * teacher_k)

    @property
    def p_value(self) -> Floats:
        """Each split's one-sided p-value: the chance that the student gets this few right, or fewer."""
        running = np.cumsum(self.probability, axis=1)
        return running / running[:, -1:]


def conditional_nulls(counts: Counts) -> Iterator[ConditionalNull]:
    """Yield the null distribution of every margin in `counts`, in blocks, so that a large k takes bounded memory."""
    total = counts.student + counts.teacher
    margin, example = distinct(counts.student_k, counts.teacher_k, total)
    log_factorial = special.gammaln(np.arange(int((counts.student_k + counts.teacher_k).max()) + 1) + 1.0)

    def log_choose(n: Ints, r: Ints) -> Floats:
        inside = np.clip(r, 0, n)
        # The two are added first, so that r and n - r round alike and mirrored tables tie exactly.
        return np.where(r == inside, log_factorial[n] - (log_factorial[inside] + log_factorial[n - inside]), -np.inf)

    step = max(1, _BLOCK_ENTRIES // (int(counts.student_k.max()) + 1))
    for first in range(0, len(example), step):
        block = example[first : first + step, None]
        student_k, teacher_k, correct = counts.student_k[block], counts.teacher_k[block], total[block]
        student = np.arange(student_k.max() + 1)
        ways = log_choose(student_k, student) + log_choose(teacher_k, correct - student)
        probability = np.exp(ways - log_choose(student_k + teacher_k, correct))
        members = np.flatnonzero((margin >= first) & (margin < first + step))
        yield ConditionalNull(student_k, teacher_k, correct, probability, members, margin[members] - first)


def fisher_p(counts: Counts) -> Floats:
    """Return each entry's one-sided p-value for "the teacher is better". Pass distinct patterns for speed.

    The test is exact if all the samples are independent. It takes no account of a gate.

    >>> k = np.array([32, 32])
    >>> fisher_p(Counts(np.array([0, 16]), k, np.array([5, 21]), k)).round(3).tolist()
    [0.026, 0.156]
    """
    p_values = np.empty(len(counts))
    for null in conditional_nulls(counts):
        p_values[null.members] = null.p_value[null.margin_of_member, counts.student[null.members]]
    return p_values


def adjust(p_values: Floats, frequency: Ints, test: str) -> Floats:
    """Adjust p-values for testing every row, where each value stands for `frequency` rows.

    `fisher` makes no adjustment, `bonferroni` bounds the chance of any false discovery, and `bh` bounds their
    expected share (Benjamini and Hochberg, 1995).

    >>> adjust(np.array([0.01, 0.5]), np.array([2, 2]), "bh").tolist()
    [0.02, 0.5]
    """
    rows = frequency.sum()
    if test == "fisher":
        return p_values
    if test == "bonferroni":
        return np.minimum(p_values * rows, 1.0)
    order = np.argsort(p_values)
    scaled = p_values[order] * rows / np.cumsum(frequency[order])
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(adjusted, 1.0)


def significant(p_values: Floats, level: float) -> Mask:
    """Return which p-values are strictly below the level.

    A student's 0 of 3 against a teacher's 3 of 3 gives exactly 0.05, and float noise must not decide that case.
    """
    return p_values < level * (1 - TIE_TOLERANCE)


def smallest_significant_delta(k: int, level: float) -> float | None:
    """Return the smallest delta that can be significant with k samples a side, or None if none can.

    It is significant only against a student with no correct answer.

    >>> smallest_significant_delta(32, 0.05)
    0.15625
    """
    teacher = np.arange(min(k, 10) + 1)
    samples = np.full_like(teacher, k)
    against_zero = Counts(np.zeros_like(teacher), samples, teacher, samples)
    enough = against_zero.delta[significant(fisher_p(against_zero), level)]
    return float(enough[0]) if len(enough) else None
