"""The best threshold on a file is itself a winner, so it is judged on rows that did not choose it."""

from dataclasses import dataclass, replace

import numpy as np

from rarscope.core.data.arrays import Ints
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.payoff import best_cut, payoff_at_every_cut
from rarscope.core.metrics.ranked_deltas import RankedDeltas
from rarscope.core.metrics.ranking import Cut, Ranking
from rarscope.core.metrics.seed import SEED

FOLDS = 10
# Each fold's threshold is chosen on the other folds, so their errors are correlated.
CROSS_VALIDATION_FACTOR = 2.0


@dataclass(frozen=True)
class BestThreshold:
    """The threshold with the highest payoff. Payoffs are accuracy per question, and never using the teacher pays 0.

    Attributes:
        threshold: The threshold, or None when none pays.
        n: The rows that it keeps.
        fraction: Their share of the scored rows.
        in_sample: Its payoff on the rows that chose it, which flatters.
        cross_validated: The payoff of choosing a threshold this way, or None with fewer rows or clusters than folds.
        always: The payoff of using the teacher on every row.
        over_always: The cross-validated payoff minus `always`, paired.
    """

    threshold: float | None
    n: int
    fraction: float
    in_sample: Estimate | None
    cross_validated: Estimate | None
    always: Estimate | None
    over_always: Estimate | None


def best_threshold(deltas: RankedDeltas, fold: Ints | None) -> BestThreshold:
    """Find the threshold with the highest payoff, and cross-validate that choice.

    Each fold is scored with the threshold that is best on the other nine; keeping nothing is always a candidate.
    This removes the optimism of the search, but not any bias in the deltas themselves. The variance is doubled to allow
    for the dependence between the folds.

    Args:
        deltas: The deltas, net of any cost.
        fold: Each row's fold, from 0 to 9, or None for no cross-validation.
    """
    ranking = deltas.ranking
    payoff = payoff_at_every_cut(deltas)
    groups = best_cut(payoff)
    cross_validated = over_always = None
    if fold is not None:
        chosen = np.empty(FOLDS, dtype=np.int32)
        gains = [(seen.group, seen.weight * seen.delta) for seen in deltas.observations]
        for held in range(FOLDS):
            rows = np.flatnonzero(fold == held)
            own = sum(np.bincount(group[rows], gain[rows], ranking.n_groups) for group, gain in gains)
            chosen[held] = best_cut(payoff - np.cumsum(own) / deltas.total_weight)
        gained = deltas.total(lambda seen: (seen.group < chosen[fold]) * seen.weight * seen.delta)
        factor, (least, most) = CROSS_VALIDATION_FACTOR * deltas.variance_factor, deltas.delta_range
        cross_validated = replace(deltas, variance_factor=factor).ratio(gained, deltas.row_weight)
        # The gain over always using the teacher is minus the payoff of the rows that are not selected.
        passed_over = replace(deltas, variance_factor=factor, delta_range=(-most, -least))
        over_always = passed_over.ratio(gained - sum(gain for _, gain in gains), deltas.row_weight)
    return BestThreshold(
        threshold=ranking.threshold_for(groups) if groups else None,
        n=ranking.rows_in(groups),
        fraction=ranking.rows_in(groups) / len(ranking),
        in_sample=deltas.payoff(Cut(groups)),
        cross_validated=cross_validated,
        always=deltas.payoff(Cut(ranking.n_groups)),
        over_always=over_always,
    )


def number_units(ranking: Ranking, clusters: Ints | None, outcome_group: Ints) -> Ints:
    """Number the independent units from 0, in an order that does not depend on the order of the rows.

    `outcome_group` is an integer label for each row, which rows with identical outcomes share. Rows alike in both
    score and outcome are interchangeable, so any order among them gives the same figures.
    """
    if clusters is not None:
        return np.cumsum(np.bincount(clusters) > 0)[clusters] - 1
    if ranking.n_groups == len(ranking):
        return ranking.group
    unit = np.empty(len(ranking), dtype=np.int64)
    unit[np.argsort(ranking.group * (np.int64(outcome_group.max()) + 1) + outcome_group)] = np.arange(len(ranking))
    return unit


def random_folds(units: int) -> Ints | None:
    """Deal this many units into ten folds of equal size, at random but always alike. None with under ten units."""
    if units < FOLDS:
        return None
    return np.random.default_rng(SEED).permutation(np.arange(units) % FOLDS).astype(np.int8)
