"""Staged sampling: spend each round of generations on the questions whose place among the best is still in doubt.

Every question first gets a few samples a side and its rewrite, with no gate. Each later round refits the noise model
to all the counts, and samples the rows where more samples are most likely to change which ones are kept. A posterior
stays valid when the counts themselves decide who is sampled, but a mean or a test of the pooled samples does not.
"""

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.budget_limits import FEWEST_FIRST, check_generations, check_keep
from rarscope.core.data.measurement import Counts
from rarscope.core.metrics.empirical_bayes import fit_model
from rarscope.core.metrics.staged_prediction import staged_prediction

DEEPEST = 256  # No step takes a row past this k. One still in doubt there is about as good as its rivals.
_FIRST_SHARE = 0.3  # The first round's samples take about this share of the budget.
_SMALLEST_STEP = 4
_LOOK_AHEAD = 16  # One step seldom moves a row across the cut, so its worth is judged over a longer run of samples.
_ROUND_SHARE = 1 / 5  # A round spends this share of what is left,
_SMALLEST_ROUND = 1 / 40  # or this share of the whole budget if that is more.
NOT_WORTH_A_ROUND = 1 / 500
_TINY = 1e-12


def generations_in(counts: Counts) -> int:
    """Return the generations behind these counts: every sample, and one rewrite for each row that has a teacher."""
    return int(counts.student_k.sum() + counts.teacher_k.sum() + np.count_nonzero(counts.teacher_k))


def first_round_k(questions: int, *, keep: int, generations: int) -> int:
    """Return the samples a side that every question gets in the first round.

    Raises:
        RarscopeError: If `keep` leaves nothing to choose, or `generations` cannot pay for a first round.
    """
    check_keep(keep, questions)
    check_generations(generations, questions)
    return first_k_at(generations / questions)


def first_k_at(per_question: float) -> int:
    """The first round's samples a side, at this many generations a question."""
    return int(np.clip(round(_FIRST_SHARE * per_question / 2), FEWEST_FIRST, DEEPEST))


def next_round(counts: Counts, *, keep: int, generations: int) -> Ints:
    """Return the samples a side that each row should get next. All are zero once the sampling is over.

    The same counts in the same order always give the same round, so an interrupted round can be worked out again.

    Args:
        counts: All the samples so far, a row a question. While any row has none, the round is the first one, for just
            those rows, and each also needs its rewrite. A row that has only student samples gets no more.
        keep: How many questions will be kept in the end.
        generations: The budget of the whole run, rewrites and `counts` included. No round goes past it.

    >>> nothing = np.zeros(3, dtype=int)
    >>> next_round(Counts(nothing, nothing, nothing, nothing), keep=1, generations=81).tolist()
    [4, 4, 4]
    """
    first = first_round_k(len(counts), keep=keep, generations=generations)
    left = generations - generations_in(counts)
    unsampled = counts.student_k == 0
    if unsampled.any():
        return first * (unsampled & (np.cumsum(unsampled) * (2 * first + 1) <= left))
    more, rows = np.zeros(len(counts), dtype=np.int64), np.flatnonzero(counts.teacher_k)
    if left <= NOT_WORTH_A_ROUND * generations or len(rows) <= keep:
        return more
    model = fit_model(counts)
    posterior, pattern = model.posterior, model.patterns.of_row[rows]
    beliefs = np.array([posterior.delta, posterior.variance, posterior.sample_variance])[:, pattern]
    k = np.maximum(counts.student_k, counts.teacher_k)[rows]
    share = shares_to_sample(beliefs, k, np.ones(len(rows)), keep, round_size(left, generations))
    # The row at the edge of the round is sampled whole if the budget allows, so that a small round is never empty.
    step = step_after(k)
    more[rows] = step * (share > 0 if 2 * step @ (share > 0) <= left else share == 1)
    return more


def predicted_gain(counts: Counts, *, keep: int) -> float:
    """Return the predicted true mean delta of the best `keep` rows so far, as an accuracy. Some row needs a teacher."""
    model = fit_model(counts, staged=True)
    pattern = model.patterns.of_row[counts.teacher_k > 0]
    return float(staged_prediction(model, pattern).delta[np.argsort(model.posterior.delta[pattern])[-keep:]].mean())


def step_after(k: Ints) -> Ints:
    """The samples a side to add to a row that has k. Steps grow, so that a dozen rounds can go deep on a few rows."""
    return np.maximum(k.astype(np.int64) // 2, _SMALLEST_STEP)


def follows_rounds(k: Ints) -> bool:
    """Whether these numbers of samples are those that three or more of our steps leave, which no other design gives.

    >>> follows_rounds(np.array([4, 18, 8, 4, 12])), follows_rounds(np.array([4, 8, 16, 32]))
    (True, False)
    """
    rungs = np.flatnonzero(np.bincount(k)[1:]) + 1
    return len(rungs) > 3 and bool((np.diff(rungs) == step_after(rungs[:-1])).all())


def round_size(left: float, generations: float) -> float:
    """The generations to spend on the next round."""
    return min(left, max(_ROUND_SHARE * left, _SMALLEST_ROUND * generations))


def shares_to_sample(beliefs: Floats, k: Ints, rows: Floats, keep: float, spend: float) -> Floats:
    """Return the share of each group of like rows that gets another step, by expected improvement per sample.

    Args:
        beliefs: Each group's posterior mean delta, its variance, and the variance of one fresh pair of samples.
        k: Its samples a side so far.
        rows: The number of rows in it, which need not be whole.
        keep: The number of rows that will be kept.
        spend: The generations that the round may take.
    """
    delta, variance, sample_variance = beliefs
    cut = delta[best_shares(delta, rows, keep) > 0].min()
    ahead, step = k + _LOOK_AHEAD, step_after(k)
    # This is the standard deviation of the change in the posterior mean after those samples, were everything normal.
    change = variance / np.sqrt(variance + sample_variance / ahead + _TINY) + _TINY
    z = np.abs(delta - cut) / change
    improvement = change * (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) - z * special.ndtr(-z))
    shares, has_room = np.zeros(len(k)), k + step <= DEEPEST
    shares[has_room] = best_shares((improvement / ahead)[has_room], (2 * step * rows)[has_room], spend)
    return shares


def best_shares(score: Floats, size: Floats, total: float) -> Floats:
    """Return the share of each group that is taken when the best scores are taken first, up to `total` in size."""
    order = np.argsort(-score, kind="stable")
    before = np.empty(len(order))
    before[order] = np.cumsum(size[order]) - size[order]
    return np.clip((total - before) / size, 0, 1)
