"""ROC AUC for finding the rows with the largest deltas, at every size of that top set.

The AUC is the chance that the detector scores a random positive row above a random negative one, with ties counting
half. Its labels are the measured deltas, so noise that the detector shares with them inflates it.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import LEVEL, Estimate, critical_t, degrees_of_freedom_of, unit_totals
from rarscope.core.metrics.ranking import Ranking

CURVE_POINTS = 200
_FEWEST_FOR_DELONG = 20  # With fewer rows in a class its variance is itself too rough to rely on.


@dataclass(frozen=True, eq=False)
class AucCurve:
    """The AUC at each of several oracle fractions.

    Attributes:
        fraction: The share of rows really taken as positives, ties included.
        smallest_delta: The smallest delta among those positives.
        auc: The AUC.
    """

    fraction: Floats
    smallest_delta: Floats
    auc: Floats


def auc_curve(detector: Ranking, oracle: Ranking) -> AucCurve:
    """Return the detector's AUC at up to 200 cuts of `oracle`, which ranks the same rows by their deltas.

    One cumulative sum gives the positives' ranks at every cut. The last cut has no negatives, so no AUC.
    """
    rank_sum = np.cumsum(np.bincount(oracle.group, detector.midranks[detector.group]), dtype=np.float64)
    cuts = oracle.spread(CURVE_POINTS)[:-1]
    positives, n = oracle.kept[cuts].astype(np.float64), len(detector)
    return AucCurve(positives / n, oracle.scores(cuts), mann_whitney(rank_sum[cuts], positives, n))


def mann_whitney(rank_sum: Floats, positives: Floats, n: int) -> Floats:
    """Return the AUC of `positives` rows among `n`, whose midranks by ascending score add up to `rank_sum`."""
    return (rank_sum - positives * (positives + 1) / 2) / (positives * (n - positives))


@dataclass(frozen=True)
class AucAt:
    """The AUC at one oracle fraction.

    Attributes:
        auc: The AUC. It is None when the ties take every row, which leaves no negatives.
        fraction: The share of rows really taken as positives, ties included.
        smallest_delta: The smallest delta among those positives.
    """

    auc: Estimate | None
    fraction: float
    smallest_delta: float


def auc_at(
    detector: Ranking, oracle: Ranking, fraction: float, clusters: Ints | None, variance_factor: float = 1.0
) -> AucAt:
    """Return the AUC for finding the rows whose delta is at least the ceil(fraction * n)-th largest.

    The variance is that of DeLong, DeLong and Clarke-Pearson (1988), summed within clusters if there are any. It
    takes the set of positives as fixed, and needs at least two rows of each class. With under 20 in a class, or with no
    variation at all, the interval is widened to hold a score interval, which cannot collapse at an AUC of 1.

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
    units = degrees_of_freedom_of(np.where(positive, 1 / n_positive, 1 / n_negative), clusters, len(oracle)) + 1
    if units < 2:
        return AucAt(Estimate(auc), *taken)
    # DeLong's denominators already hold the small-sample factor for independent rows.
    factor = variance_factor * (1.0 if clusters is None else units / (units - 1))
    found = Estimate.with_se(auc, math.sqrt(totals @ totals * factor), units - 1).within(0.0, 1.0)
    if min(n_positive, n_negative) < _FEWEST_FOR_DELONG or (found.se or 0.0) < 1e-12:
        low, high = _score_interval(auc, n_positive, n_negative)
        se = max(found.se or 0.0, (high - low) / 2 / critical_t(units - 1))
        found = Estimate(auc, se, low, high, units - 1).spanning(found)
    return AucAt(found, *taken)


def _score_interval(auc: float, n_positive: int, n_negative: int) -> tuple[float, float]:
    """Return the true AUCs from which the observed one lies within 1.96 standard errors.

    Each candidate's variance is Hanley and McNeil's, averaged over which class is called positive.
    """
    true = np.linspace(0, 1, 2001)
    spread = 1 + ((n_positive + n_negative) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * spread / (n_positive * n_negative)
    plausible = true[np.abs(true - auc) <= special.ndtri(1 - LEVEL / 2) * np.sqrt(variance) + true[1]]
    return float(plausible[0]), float(plausible[-1])
