"""Fisher's exact test, and the hypergeometric splits behind it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.measurement import Counts
from rarscope.core.data.patterns import Cells, distinct
from rarscope.core.metrics.ranking import TIE_TOLERANCE

TESTS = ("fisher", "bonferroni", "bh")
_BLOCK_ENTRIES = 1_000_000


@dataclass(frozen=True, eq=False)
class Splits:
    """Every way that some totals of correct answers could fall between the sides, were the sides alike.

    A row is one (student k, teacher k, total); column s gives s of the total to the student.
    """

    student_k: Ints  # these three are column vectors
    teacher_k: Ints
    total: Ints
    probability: Floats
    members: Ints  # the entries of the counts that have one of these totals
    row_of_member: Ints

    @property
    def student(self) -> Ints:
        return np.arange(self.probability.shape[1])

    @property
    def delta(self) -> Floats:
        student_k, teacher_k = self.student_k.astype(np.float64), self.teacher_k.astype(np.float64)
        return ((self.total - self.student) * student_k - self.student * teacher_k) / (student_k * teacher_k)

    @property
    def p_value(self) -> Floats:
        """One-sided: the chance that the student gets this few, or fewer."""
        running = np.cumsum(self.probability, axis=1)
        return running / running[:, -1:]


def splits_of(counts: Counts) -> Iterator[Splits]:
    """In blocks, so that a large k takes bounded memory."""
    total = counts.student + counts.teacher
    margin, example = distinct(counts.student_k, counts.teacher_k, total)
    log_factorial = special.gammaln(np.arange(int((counts.student_k + counts.teacher_k).max()) + 1) + 1.0)

    def log_choose(n: Ints, r: Ints) -> Floats:
        inside = np.clip(r, 0, n)
        # Added first, so that r and n - r round alike and mirrored tables tie exactly.
        return np.where(r == inside, log_factorial[n] - (log_factorial[inside] + log_factorial[n - inside]), -np.inf)

    step = max(1, _BLOCK_ENTRIES // (int(counts.student_k.max()) + 1))
    for first in range(0, len(example), step):
        block = example[first : first + step, None]
        student_k, teacher_k, correct = counts.student_k[block], counts.teacher_k[block], total[block]
        student = np.arange(student_k.max() + 1)
        ways = log_choose(student_k, student) + log_choose(teacher_k, correct - student)
        probability = np.exp(ways - log_choose(student_k + teacher_k, correct))
        members = np.flatnonzero((margin >= first) & (margin < first + step))
        yield Splits(student_k, teacher_k, correct, probability, members, margin[members] - first)


def fisher_p(counts: Counts) -> Floats:
    """The one-sided p-value for "the teacher is better", an entry each. Pass distinct cells for speed."""
    p_values = np.empty(len(counts))
    for splits in splits_of(counts):
        p_values[splits.members] = splits.p_value[splits.row_of_member, counts.student[splits.members]]
    return p_values


def adjust(p_values: Floats, cells: Cells, test: str) -> Floats:
    """Each cell's p-value, adjusted over all the rows by one of `TESTS`."""
    rows = cells.size.sum()
    if test == "fisher":
        return p_values
    if test == "bonferroni":
        return np.minimum(p_values * rows, 1.0)
    order = np.argsort(p_values)
    scaled = p_values[order] * rows / np.cumsum(cells.size[order])
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(adjusted, 1.0)


def significant(p_values: Floats, level: float) -> Mask:
    """Strictly below the level: 0 of 3 against 3 of 3 gives exactly 0.05, and float noise must not decide it."""
    return p_values < level * (1 - TIE_TOLERANCE)
