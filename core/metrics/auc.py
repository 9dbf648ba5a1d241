"""ROC AUC for finding the rows with the largest deltas, at every size of that top set.

The AUC is the chance that the detector scores a random positive row above a random negative one, with ties counting
half. Its labels are the measured deltas, so noise that the detector shares with them inflates it.
"""

import math
from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import Estimate, unit_totals
from rarscope.core.metrics.ranking import Ranking

CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class AucCurve:
    """The AUC at each of several oracle fractions."""

    fraction: Floats  # The share of rows really taken as positives, ties included.
    smallest_delta: Floats  # The smallest delta among those positives.
    auc: Floats


def auc_curve(detector: Ranking, oracle: Ranking) -> AucCurve:
    """Return the detector's AUC at up to 200 cuts of `oracle`, which ranks the same rows by their deltas.

    With P positives whose midranks sum to R, and N negatives, the AUC is the Mann-Whitney statistic
    (R - P (P + 1) / 2) / (P N). One cumulative sum gives R at every cut. The last cut has no negatives, so no AUC.
    """
    n = len(detector)
    midrank = n - detector.kept + (detector.sizes + 1) / 2
    rank_sum = np.cumsum(np.bincount(oracle.group, midrank[detector.group]))
    cuts = oracle.spread(CURVE_POINTS)[:-1]
    positives = oracle.kept[cuts].astype(np.float64)
    auc = (rank_sum[cuts] - positives * (positives + 1) / 2) / (positives * (n - positives))
    return AucCurve(positives / n, oracle.scores(cuts), auc)


@dataclass(frozen=True)
class AucAt:
    """The AUC at one oracle fraction. The other fields are as in `AucCurve`."""

    auc: Estimate | None  # None when the ties take every row, which leaves no negatives.
    fraction: float
    smallest_delta: float


def auc_at(detector: Ranking, oracle: Ranking, fraction: float, clusters: Ints | None) -> AucAt:
    """Return the AUC for finding the rows whose delta is at least the ceil(fraction * n)-th largest.

    The variance is that of DeLong, DeLong and Clarke-Pearson (1988), summed within clusters if there are any. It
    takes the set of positives as fixed, and needs at least two rows of each class.

    >>> from rarscope.core.metrics.ranking import rank
    >>> deltas = rank(np.array([0.5, 0.25, 0, -0.25]))
    >>> auc_at(rank(np.array([4.0, 2, 3, 1])), deltas, 0.5, None).auc.value
    0.75
    """
    groups = oracle.groups_covering(fraction * len(oracle))
    n_positive = oracle.rows_in(groups)
    n_negative = len(oracle) - n_positive
    taken = n_positive / len(oracle), float(oracle.scores(np.array([groups - 1]))[0])
    if not n_negative:
        return AucAt(None, *taken)
    positive = oracle.group < groups
    positives = np.bincount(detector.group[positive], minlength=detector.n_groups)
    negatives = detector.sizes - positives
    beats = 1 - (np.cumsum(negatives) - negatives / 2) / n_negative
    beaten_by = (np.cumsum(positives) - positives / 2) / n_positive
    auc = float(positives @ beats / n_positive)
    if min(n_positive, n_negative) < 2:
        return AucAt(Estimate(auc), *taken)
    influence = np.where(
        positive,
        (beats[detector.group] - auc) / np.sqrt(n_positive * (n_positive - 1.0)),
        (beaten_by[detector.group] - auc) / np.sqrt(n_negative * (n_negative - 1.0)),
    )
    totals = unit_totals(influence, clusters)
    units = len(totals)
    if units < 2:
        return AucAt(Estimate(auc), *taken)
    # DeLong's denominators already hold the small-sample factor for independent rows.
    factor = 1.0 if clusters is None else units / (units - 1)
    found = Estimate.with_se(auc, math.sqrt(totals @ totals * factor), units - 1)
    return AucAt(found.within(0.0, 1.0), *taken)
