"""What the AUC would be without sampling noise, and what it would be with nothing else.

The rows with the highest measured deltas are partly the noisiest. So the measured AUC rewards a score for knowing which
rows are noisy, and penalises it for knowing the truth. Here each row is a positive with some chance instead.
"""

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.data.patterns import CountPatterns
from rarscope.core.metrics.auc import AucCurve, mann_whitney
from rarscope.core.metrics.empirical_bayes import Model, Truncation
from rarscope.core.metrics.fisher import conditional_nulls
from rarscope.core.metrics.left_out import StudentFunction
from rarscope.core.metrics.ranking import Ranking, rank

SCORE_BINS = 10
_REFIT_STEPS = 20  # With more, the bins fit their noise. With fewer, they keep too much of the pooled prior.
_FRACTIONS = np.arange(1, 200) / 200


def true_auc_curve(
    model: Model, truncation: Truncation | None, pattern_of_row: Ints, detector: Ranking, bins: int = SCORE_BINS
) -> AucCurve:
    """Return the detector's AUC for finding the rows with the highest true deltas.

    The pooled prior has not seen the score, so it is refitted within bins of the score. Each row is then a positive
    with its posterior chance of lying above the cut. The result is shrunk a little towards 0.5.

    Args:
        model: The noise model.
        truncation: The gate that the rows passed, if any.
        pattern_of_row: Each ranked row's pattern in the model.
        detector: The rows in order of their score.
        bins: Use 1 for a score that shares the samples' luck, which must not steer the fit.
    """
    _, rows, rank_sums = _by_bin(model, pattern_of_row, detector, bins)
    models = model.refitted(rows, truncation, _REFIT_STEPS) if len(rows) > 1 else [model]
    truth = rank(np.round(model.true_delta.ravel(), 12))
    rows_above, rank_sums_above = (
        np.append(
            0.0, np.bincount(truth.group, np.sum(list(map(Model.mass_of, models, sums)), axis=0).ravel()).cumsum()
        )
        for sums in (rows, rank_sums)
    )
    positives = _FRACTIONS * len(detector)
    auc = mann_whitney(np.interp(positives, rows_above, rank_sums_above), positives, len(detector))
    return AucCurve(_FRACTIONS, np.interp(positives, rows_above[1:], truth.levels), auc.clip(0, 1))


def teacher_rate_given_score(
    model: Model, truncation: Truncation | None, pattern_of_row: Ints, detector: Ranking
) -> Floats:
    """Return each ranked row's expected true teacher rate, were its score independent of the samples."""
    bin_of_row, rows, _ = _by_bin(model, pattern_of_row, detector, SCORE_BINS)
    rates = np.stack([each.teacher_rate for each in model.refitted(rows, truncation, _REFIT_STEPS)])
    return rates[bin_of_row, pattern_of_row]


def _by_bin(model: Model, pattern_of_row: Ints, detector: Ranking, bins: int) -> tuple[Ints, Floats, Floats]:
    """Return each row's bin of the score, and as bins by patterns, the number of rows and the sum of their ranks."""
    n_patterns = len(model.patterns.frequency)
    # The bins are narrower at the two ends of the ranking, where the positives of a small share are.
    angle = np.arcsin(np.sqrt(detector.midranks / (len(detector) + 1)))
    bin_of_row = np.unique((angle * 2 / np.pi * bins).astype(np.int64), return_inverse=True)[1][detector.group]
    place, size = bin_of_row * n_patterns + pattern_of_row, (bin_of_row.max() + 1) * n_patterns
    rows, rank_sums = (
        np.bincount(place, weights, size).reshape(-1, n_patterns).astype(np.float64)
        for weights in (None, detector.midranks[detector.group])
    )
    return bin_of_row, rows, rank_sums


def noise_only_auc(
    patterns: CountPatterns,
    gate: float | None,
    pattern_of_row: Ints,
    detector: Ranking,
    smallest_delta: Floats,
    function: StudentFunction | None = None,
) -> Floats:
    """Return the measured AUC to expect at each of these cuts of the delta, if no question were affected.

    A row's correct answers then fall between its two sides hypergeometrically, which gives its chance of being a
    positive. It holds for a score that has not seen the samples, or that is this `function` of the student's reward.
    It is NaN where a class would be empty.
    """
    n_patterns = len(patterns.frequency)
    by_pattern = [np.bincount(pattern_of_row, each, n_patterns) for each in (None, detector.midranks[detector.group])]
    splits = []  # Each has its first cut, its student reward, and the rows and the sum of ranks that it expects.
    for null in conditional_nulls(patterns.counts):
        chance = null.probability * (null.student <= largest_passing_count(null.student_k, 1 if gate is None else gate))
        chance /= chance.sum(axis=1, keepdims=True)
        expected = [chance * np.bincount(null.margin_of_member, each[null.members])[:, None] for each in by_pattern]
        first_cut = np.searchsorted(-smallest_delta, -null.delta - 1e-9)
        splits.append(np.reshape(np.broadcast_arrays(first_cut, null.student / null.student_k, *expected), (4, -1)))
    cut, reward, rows, rank_sums = np.concatenate(splits, axis=1)
    if function is not None:  # Such a score moves with the split, so the splits are what is ranked.
        group = rank(function(reward), lower=detector.lower).group
        sizes = np.bincount(group, rows)
        rank_sums = rows * (len(detector) - np.cumsum(sizes) + (sizes + 1) / 2)[group]
    above = [np.bincount(cut.astype(int), each, len(smallest_delta) + 1)[:-1].cumsum() for each in (rows, rank_sums)]
    positives = np.where((above[0] > 1e-6) & (above[0] < len(detector) - 1e-6), above[0], np.nan)
    return mann_whitney(above[1], positives, len(detector))
