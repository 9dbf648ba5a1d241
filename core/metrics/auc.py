"""ROC AUC for finding the rows with the largest deltas, at every size of that top set."""

import math
from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import Estimate, unit_totals
from rarscope.core.metrics.ranking import Ranking

CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class AucCurve:
    fraction: Floats  # of rows really taken as positives, ties included
    smallest_delta: Floats  # among the positives
    auc: Floats


def auc_curve(detector: Ranking, oracle: Ranking) -> AucCurve:
    """Mann-Whitney at every cut of the deltas, from one cumulative sum of midranks. The last cut has no negatives."""
    n = len(detector)
    midrank = n - detector.kept + (detector.sizes + 1) / 2
    rank_sum = np.cumsum(np.bincount(oracle.group, midrank[detector.group]))
    cuts = oracle.spread(CURVE_POINTS)[:-1]
    positives = oracle.kept[cuts].astype(np.float64)
    auc = (rank_sum[cuts] - positives * (positives + 1) / 2) / (positives * (n - positives))
    return AucCurve(positives / n, oracle.scores(cuts), auc)


@dataclass(frozen=True)
class AucAt:
    auc: Estimate | None  # None when the ties take every row, which leaves no negatives
    fraction: float
    smallest_delta: float


def auc_at(detector: Ranking, oracle: Ranking, fraction: float, clusters: Ints | None) -> AucAt:
    """Positives are the rows whose delta is at least the ceil(fraction n)-th largest. The interval is DeLong's."""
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
