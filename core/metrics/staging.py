"""Staged sampling: spend each round of generations on the questions whose place among the best is still in doubt.

Every question first gets a few samples a side and its rewrite, with no gate. Each later round refits the noise model
to all the counts, and samples the rows where more samples are most likely to change which ones are kept. A posterior
stays valid when the counts themselves decide who is sampled, but a mean or a test of the pooled samples does not.
"""

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.measurement import Counts
from rarscope.core.metrics.empirical_bayes import LARGEST_K, Posterior, fit_model

_FEWEST_FIRST = 2  # With one sample a side, the model cannot tell noise from effect.
_FIRST = 4
_STEP = 8
_ROUNDS = 12


def generations_in(counts: Counts) -> int:
    """Return the generations behind these counts: every sample, and one rewrite for each row that has a teacher."""
    return int(counts.student_k.sum() + counts.teacher_k.sum() + np.count_nonzero(counts.teacher_k))


def first_round_k(questions: int, *, keep: int, generations: int) -> int:
    """Return the samples a side that every question gets in the first round.

    Raises:
        RarscopeError: If `keep` leaves nothing to choose, or `generations` cannot pay for a first round.
    """
    if not 0 < keep < questions:
        raise RarscopeError(f"Cannot keep {keep:,} of {questions:,} questions. Keep at least one, and fewer than all.")
    least = questions * (2 * _FEWEST_FIRST + 1)
    if generations < least:
        raise RarscopeError(
            f"{generations:,} generations are too few for {questions:,} questions: a first round of {_FEWEST_FIRST} "
            f"samples a side and a rewrite takes {least:,}. Allow more generations, or use fewer questions."
        )
    return min(_FIRST, (generations // questions - 1) // 2)


def next_round(counts: Counts, *, keep: int, generations: int) -> Ints:
    """Return the samples a side that each row should get next. All are zero once the sampling is over.

    The same counts in the same order always give the same round, so an interrupted round can be worked out again.

    Args:
        counts: All the samples so far, a row a question. While any row has none, the round is the first one, for just
            those rows, and each also needs its rewrite. A row that has only student samples gets no more.
        keep: How many questions will be kept in the end.
        generations: The budget of the whole run, rewrites and `counts` included. No round goes past it.

    >>> nothing = np.zeros(3, dtype=int)
    >>> next_round(Counts(nothing, nothing, nothing, nothing), keep=1, generations=90).tolist()
    [4, 4, 4]
    """
    first = first_round_k(len(counts), keep=keep, generations=generations)
    left = generations - generations_in(counts)
    unsampled = counts.student_k == 0
    if unsampled.any():
        return first * (unsampled & (np.cumsum(unsampled) * (2 * first + 1) <= left))
    model = fit_model(counts)
    has_teacher = counts.teacher_k > 0
    cut = np.sort(np.where(has_teacher, model.posterior.delta[model.patterns.of_row], -1))[-keep]
    worth = _expected_improvement(model.posterior, cut)[model.patterns.of_row]
    open_rows = np.flatnonzero(has_teacher & (np.maximum(counts.student_k, counts.teacher_k) + _STEP <= LARGEST_K))
    affordable = max(0, min(left, max(generations // _ROUNDS, 2 * _STEP)) // (2 * _STEP))
    k = np.zeros(len(counts), dtype=np.int64)
    k[open_rows[np.argsort(-worth[open_rows], kind="stable")[:affordable]]] = _STEP
    return k


def _expected_improvement(posterior: Posterior, cut: float) -> Floats:
    """What more samples of a row should add to the kept rows' total true delta, by moving it across `cut`."""
    # This is the standard deviation of the change in the posterior mean, were everything normal.
    change = posterior.variance / np.sqrt(posterior.variance + posterior.sample_variance / (2 * _STEP) + 1e-12) + 1e-12
    z = np.abs(posterior.delta - cut) / change
    return change * (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * special.ndtr(-z))


def predicted_gain(counts: Counts, *, keep: int) -> float:
    """Return the predicted true mean delta of the best `keep` rows so far, as an accuracy. Some row needs a teacher."""
    model = fit_model(counts)
    return float(np.sort(model.posterior.delta[model.patterns.of_row][counts.teacher_k > 0])[-keep:].mean())
