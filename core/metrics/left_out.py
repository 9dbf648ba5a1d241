"""Remove the student's luck from a figure by leaving one of its samples out.

A gate, or a score computed from the student's samples, favours rows on which the student was unlucky, and the same
bad luck inflates their deltas. So gate and score on k - 1 of the samples, and measure the student on the remaining
one, which is independent of them. The samples are exchangeable, so averaging over which one is left out needs only
the counts.
"""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.detector import LeftOutScores
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.data.measurement import Counts
from rarscope.core.data.patterns import CountPatterns
from rarscope.core.metrics.ranked_deltas import Observations, WeightedDeltas
from rarscope.core.metrics.ranking import TIE_TOLERANCE, Ranking


def remove_gate_bias(counts: Counts, gate: float) -> WeightedDeltas:
    """Reweight the deltas of rows that passed a gate, so that their weighted means are unbiased.

    Let c be the largest count that passes, and gate on fewer than c correct among k - 1 samples. A row below c passes
    whichever sample is left out, and is unchanged. A row at c passes only when a correct sample is left out, which is
    c times in k, and the student then scores 1. This needs independent samples and c > 0.

    >>> k = np.array([4, 4])
    >>> found = remove_gate_bias(Counts(np.array([1, 3]), k, np.array([2, 2]), k), gate=0.75)
    >>> found.delta.tolist(), found.weight.tolist()
    ([0.25, -0.5], [1.0, 0.75])
    """
    top = largest_passing_count(counts.student_k, gate)
    on_edge = (counts.student == top) & (top < counts.student_k)
    return WeightedDeltas(
        delta=np.where(on_edge, (counts.teacher - counts.teacher_k) / counts.teacher_k, counts.delta),
        weight=np.where(on_edge, top / counts.student_k, 1.0),
    )


@dataclass(frozen=True, eq=False)
class StudentFunction:
    """A score that depends on the student's reward alone, given as the rewards seen and their scores."""

    rewards: Floats
    scores: Floats

    def __call__(self, rewards: Floats) -> Floats:
        return np.interp(rewards, self.rewards, self.scores).astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class Recounted:
    """Each row's weighted delta when its student count, with one sample replaced, has moved by `step`."""

    step: int
    deltas: WeightedDeltas


def replace_a_student_sample(patterns: CountPatterns, gate: float | None) -> tuple[Recounted, ...]:
    """Prepare to judge any function of the student's count on a sample that it has not seen.

    Leave out one of the k student samples and gate on the rest. Fill its place with a copy of one of the rest, so
    that the count is again out of k. The sample left out then measures the student independently of that count.
    Averaged over both random choices, a row is three observations: at its own count, one below and one above. Rows
    with k = 1 get no weight.
    """
    correct, k, teacher, teacher_k = patterns.counts.columns
    teacher_reward = teacher / teacher_k
    passes_without_a_wrong_one = 1.0 if gate is None else correct < largest_passing_count(k, gate)
    left_out_right = (correct / k) * (k > 1)
    left_out_wrong = (1 - correct / k) * (k > 1) * passes_without_a_wrong_one
    others = np.maximum(k - 1, 1)
    down, up = left_out_right * (k - correct) / others, left_out_wrong * correct / others
    stays_right = left_out_right - down
    stays = np.maximum(stays_right + left_out_wrong - up, 0)
    stays_delta = teacher_reward - np.divide(stays_right, stays, out=np.zeros(len(correct)), where=stays > 0)
    return tuple(
        Recounted(step, WeightedDeltas(delta[patterns.of_row], weight[patterns.of_row]))
        for step, delta, weight in ((0, stays_delta, stays), (-1, teacher_reward - 1, down), (1, teacher_reward, up))
    )


def groups_after(step: int, ranking: Ranking, function: StudentFunction, counts: Counts, pattern_of_row: Ints) -> Ints:
    """Return the tie group that each ranked row would fall in, were its student count moved by `step`.

    `counts` are the distinct patterns of counts, and `pattern_of_row` gives each ranked row's entry in them.
    """
    if not step:
        return ranking.group
    return _group_of(ranking, function((counts.student + step) / counts.student_k))[pattern_of_row]


def observe_left_out_scores(
    ranking: Ranking, left_out: LeftOutScores, counts: Counts, gate: float | None
) -> tuple[Observations, ...]:
    """Judge a score that was recomputed without each student sample on the sample that it did not see.

    Each observation is gated on the other k - 1 samples as in `remove_gate_bias`, ranked by its own score, and shows
    the teacher's reward minus the grade left out. This is exact if a question's samples are independent.

    Args:
        ranking: The rows in order of the score on all k samples, whose thresholds the observations are sorted into.
        left_out: The recomputed scores of the same rows.
        counts: Their counts.
        gate: The gate that they passed, if any.
    """
    teacher_reward = counts.teacher / counts.teacher_k
    top = counts.student_k if gate is None else largest_passing_count(counts.student_k, gate)
    return tuple(
        Observations(_group_of(ranking, scores), teacher_reward - correct, weight * (counts.student - correct < top))
        for scores, correct, weight in zip(left_out.scores, left_out.correct, left_out.weight, strict=True)
    )


def _group_of(ranking: Ranking, scores: Floats) -> Ints:
    """The first tie group whose threshold would keep each score, or the last group if none would."""
    level = scores * (-1 if ranking.lower else 1)
    groups_above = np.searchsorted(-ranking.levels, -(level + TIE_TOLERANCE * np.abs(level)))
    return np.minimum(groups_above, ranking.n_groups - 1).astype(np.int32)
