"""Signs that a file breaks what the corrections assume: independent samples, and rows and scores missing at random.

Each test is set to a level of about 0.001, because a false alarm switches figures off on a sound file.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.measurement import Counts
from rarscope.core.metrics.empirical_bayes import LARGEST_K, fit_model
from rarscope.core.metrics.estimate import mean_of

ALARM_LEVEL = 0.001
ALARM_Z = 3.1  # This many standard errors is as rare, on one side.
_MIXED_SHARE_OF_GREEDY = 0.02  # Greedy decoding still flips the odd answer. At temperature 0.2 about 8% of lists vary.
_FEWEST_OF_EACH_KIND = 5
_FEWEST_MIXED_LISTS = 20  # With fewer, sorted lists cannot be told from copies.
_CHANGES_LEFT_BY_COPIES = 0.8  # Weaker dependence than this is found in real runs, and does little harm.
_ROWS_FOR_EACH_SLICE = 20
_VARIANCE_THAT_SLICES_EXPLAIN = 0.05
_ROWS_EXPECTED_ABOVE, _ROWS_EXPECTED_BELOW = 2.0, 4.0
_ROWS_THAT_SHOW_A_FLOOR = 100
_SPREAD_LEFT_BY_A_GATE = 0.7  # A gate trims the student's noise, though not below this share of it.


def nearly_all_constant(correct: Ints, k: Ints) -> bool:
    """Return whether one side's samples are nearly always all right or all wrong, as under greedy decoding.

    Both kinds must be common, and far commoner than mixed rows: a task that is nearly always failed is not repetition.

    >>> nearly_all_constant(np.array([0, 8] * 10), np.full(20, 8))
    True
    """
    correct, k = correct[k > 1], k[k > 1]
    right, wrong = int(np.count_nonzero(correct == k)), int(np.count_nonzero(correct == 0))
    mixed = len(k) - right - wrong
    return min(right, wrong) >= max(_FEWEST_OF_EACH_KIND, 10 * mixed) and mixed <= _MIXED_SHARE_OF_GREEDY * len(k)


def common_factor(correct: Ints, k: Ints) -> int:
    """Return a factor that one side's counts and k all share beyond chance, as when samples are stored twice, or 1.

    A count that is neither 0 nor k is a multiple of a factor with a chance of at most a half. It takes three
    distinct counts to show a pattern.

    >>> common_factor(np.array([2, 4, 6] * 4), np.full(12, 8))
    2
    """
    mixed = (correct > 0) & (correct < k)
    if 0.5 ** int(np.count_nonzero(mixed)) >= ALARM_LEVEL or np.count_nonzero(np.bincount(correct)) < 3:
        return 1
    return math.gcd(int(np.gcd.reduce(correct[mixed])), int(np.gcd.reduce(k[mixed])))


def neighbours_agree(grades: NDArray[np.uint8]) -> bool:
    """Return whether neighbouring samples agree far more than after a shuffle. `grades` is rows by samples.

    This is the runs test, summed over rows. With c of k right, a shuffle has m = 2 c (k - c) / k changes of grade on
    average, with variance m (m - 1) / (k - 1). Lists that were merely sorted also have few changes, but unlike copies
    they drift from start to end, so a drift clears them.
    """
    k, correct = grades.shape[1], grades.sum(axis=1, dtype=np.int64)
    expected = 2 * correct * (k - correct) / k
    shortfall = expected.sum() - np.count_nonzero(grades[:, 1:] != grades[:, :-1])
    se = math.sqrt((expected * (expected - 1)).sum() / (k - 1))
    if np.count_nonzero(expected) < _FEWEST_MIXED_LISTS:
        return False
    if shortfall <= max(ALARM_Z * se, (1 - _CHANGES_LEFT_BY_COPIES) * expected.sum()):
        return False
    drift = mean_of(grades[:, : k // 2].mean(axis=1) - grades[:, -(k // 2) :].mean(axis=1))
    return drift is not None and (drift.p_value or 0.0) > 0.01


def top_rows_missing(counts: Counts, expected: float = _ROWS_EXPECTED_ABOVE) -> bool:
    """Return whether rows with the highest student rewards seem to have been deleted.

    Binomial counts thin out gradually. The prior is fitted as if there were no gate, and the sign is that it expects
    `expected` or more rows above the highest reward in the file.
    """
    if (counts.student == counts.student_k)[counts.student_k > 0].any():
        return False
    counts = counts.take(counts.student_k > 0)
    top = float((counts.student / counts.student_k).max())
    if not top or max(counts.student_k.max(), counts.teacher_k.max()) > LARGEST_K:
        return False
    model = fit_model(counts)
    k, rows = np.unique(counts.student_k, return_counts=True)
    above = special.bdtrc(np.floor(top * k + 1e-9)[:, None], k[:, None], model.rates)
    return bool(rows @ above @ model.prior.sum(axis=1) >= expected)


def bottom_rows_missing(counts: Counts) -> bool:
    """Return the same for the lowest student rewards, as when questions that were never solved are dropped.

    No correction exists for that, so a false alarm costs more, and the sign must be stronger.
    """
    if len(counts) < _ROWS_THAT_SHOW_A_FLOOR or (counts.student == 0)[counts.student_k > 0].any():
        return False
    student, student_k, teacher, teacher_k = counts.columns
    return top_rows_missing(
        Counts(student_k - student, student_k, teacher_k - teacher, teacher_k), _ROWS_EXPECTED_BELOW
    )


def depends_on(flag: Mask, *quantities: Floats, level: float = ALARM_LEVEL) -> bool:
    """Return whether the flagged rows differ from the others in the mean of any of these quantities.

    Each is a two-sided test with the variance that the difference has when the flags are shuffled.

    >>> depends_on(np.arange(100) < 50, np.arange(100.0)), depends_on(np.arange(100) % 2 == 0, np.arange(100.0))
    (True, False)
    """
    flagged, n = int(np.count_nonzero(flag)), len(flag)
    critical = special.ndtri(1 - level / 2)
    return 0 < flagged < n and any(
        abs(values[flag].mean() - values.mean()) > critical * values.std() * math.sqrt(1 / flagged - 1 / n) + 1e-12
        for values in quantities
    )


def sampling_variance(correct: Ints, k: Ints) -> Floats:
    """Return an unbiased estimate of the sampling variance of each reward. It is zero where k is 1."""
    reward = correct / k
    return reward * (1 - reward) / np.maximum(k - 1, 1)


def beats_sampling_noise(score: Floats, outcome: Floats, noise: Floats) -> bool:
    """Return whether a straight line in the score predicts the outcome better than its true value could.

    `noise` is each outcome's sampling variance. A score that has not seen the samples leaves at least that much
    unexplained, so a residual variance clearly below it proves that the score has seen them.
    """
    shortfall = mean_of(noise - residuals(outcome, score) ** 2)
    return shortfall is not None and bool(shortfall.se) and shortfall.value > ALARM_Z * (shortfall.se or 0.0)


def knows_the_teachers_luck(score: Floats, counts: Counts, *, gated: bool) -> bool:
    """Return whether a score has seen the teacher's samples, as a pooled or jittered delta has.

    It must predict the delta beyond sampling noise, and still predict it in the same direction at equal student
    rewards. A score from the student's samples alone can do the first, but not the second.
    """
    student = counts.student / counts.student_k
    if not beats_sampling_noise(score, counts.delta, _noise_of_deltas(counts, gated=gated)):
        return False
    score = _scaled(score)
    direction = np.sign(score @ counts.delta)
    at_equal_rewards = mean_of(direction * residuals(score, student) * residuals(counts.delta, student))
    return at_equal_rewards is not None and at_equal_rewards.value > ALARM_Z * (at_equal_rewards.se or np.inf)


def slices_know_the_luck(slice_of_row: Ints, counts: Counts) -> bool:
    """Return whether slices of the rows were drawn by their deltas, though not exactly.

    Their mean deltas must then differ, and the deltas within them vary less than sampling noise allows.
    """
    sizes = np.bincount(slice_of_row)
    if len(counts) < _ROWS_FOR_EACH_SLICE * np.count_nonzero(sizes) or np.count_nonzero(sizes) < 2:
        return False
    mean_of_slice = (np.bincount(slice_of_row, counts.delta) / np.maximum(sizes, 1))[slice_of_row]
    if mean_of_slice.var() < _VARIANCE_THAT_SLICES_EXPLAIN * counts.delta.var():
        return False
    return beats_sampling_noise(mean_of_slice, counts.delta, _noise_of_deltas(counts, gated=True))


def _noise_of_deltas(counts: Counts, *, gated: bool) -> Floats:
    student = sampling_variance(counts.student, counts.student_k) * (_SPREAD_LEFT_BY_A_GATE if gated else 1.0)
    return student + sampling_variance(counts.teacher, counts.teacher_k)


def knows_the_students_luck(score: Floats, correct: Ints, k: Ints) -> bool:
    """Return whether a score predicts the student's reward better than the true rate could.

    This finds a blend of the reward with something else. A hard cut can leave the rewards less spread than noise by
    itself, so the score must also explain most of their variance.
    """
    reward = correct / k
    if residuals(reward, score).var() >= reward.var() / 2:
        return False
    return beats_sampling_noise(score, reward, _SPREAD_LEFT_BY_A_GATE * sampling_variance(correct, k))


def residuals(outcome: Floats, predictor: Floats) -> Floats:
    """Return what a least-squares line in the predictor leaves of the outcome."""
    predictor, centred = _scaled(predictor), outcome - outcome.mean()
    spread = predictor @ predictor
    return centred - predictor * (predictor @ centred / spread) if spread else centred


def _scaled(values: Floats) -> Floats:
    """Centre the values, after scaling them so that huge scores cannot overflow."""
    scaled = values / (np.abs(values).max() or 1.0)
    return scaled - scaled.mean()
