"""The best threshold on a file is itself a winner, so it is judged on rows that did not choose it."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.shown import Shown
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.payoff import best_cut, payoff_at_every_cut
from rarscope.core.metrics.ranked_deltas import RankedDeltas
from rarscope.core.metrics.ranking import Cut, Ranking
from rarscope.core.metrics.seed import SEED

FOLDS = 10
# Each fold's threshold is chosen on the other folds, so their errors are correlated.
CROSS_VALIDATION_FACTOR = 2.0
_BLOCK = 64  # The search first looks at blocks of this many tie groups.

Gains = list[tuple[Ints, Floats]]  # For each set of observations: their tie groups, and their weighted deltas.


@dataclass(frozen=True)
class BestThreshold(Shown):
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
        gains = [(seen.group, seen.weight * seen.delta) for seen in deltas.observations]
        kept = _best_cuts_on_other_folds(gains, fold, payoff, deltas.total_weight)[fold]
        gained = reduce(np.add, ((group < kept) * gain for group, gain in gains))
        factor, (least, most) = CROSS_VALIDATION_FACTOR * deltas.variance_factor, deltas.delta_range
        cross_validated = replace(deltas, variance_factor=factor).ratio(gained, deltas.row_weight)
        # The gain over always using the teacher is minus the payoff of the rows that are not selected.
        passed_over = replace(deltas, variance_factor=factor, delta_range=(-most, -least))
        over_always = passed_over.ratio(reduce(np.subtract, (gain for _, gain in gains), gained), deltas.row_weight)
    return BestThreshold(
        threshold=ranking.threshold_for(groups) if groups else None,
        n=ranking.rows_in(groups),
        fraction=ranking.rows_in(groups) / len(ranking),
        in_sample=deltas.payoff(Cut(groups)),
        cross_validated=cross_validated,
        # Keeping every row does not depend on the scores, so neither does its interval.
        always=replace(deltas, variance_factor=1.0).payoff(Cut(ranking.n_groups)),
        over_always=over_always,
    )


def _best_cuts_on_other_folds(gains: Gains, fold: Ints, payoff: Floats, total_weight: float) -> Ints:
    """Return, for each fold, how many tie groups pay best on the other folds. `payoff` is that of all folds."""
    first, stop, gained_before = _stretch_holding_the_best(gains, fold, len(payoff))
    inside = []
    for group, gain in gains:
        rows = np.flatnonzero((first <= group) & (group < stop))
        inside.append((group[rows] - first, gain[rows], fold[rows]))
    chosen = np.zeros(FOLDS, dtype=np.int32)
    for held in range(FOLDS):
        own = np.zeros(stop - first)
        for group, gain, folds in inside:
            rows = np.flatnonzero(folds == held)
            np.add.at(own, group[rows], gain[rows])
        if groups := best_cut(payoff[first:stop] - (gained_before[held] + np.cumsum(own)) / total_weight):
            chosen[held] = first + groups
    return chosen


def _stretch_holding_the_best(gains: Gains, fold: Ints, n_groups: int) -> tuple[int, int, Floats]:
    """Return a range of tie groups that holds every fold's best cut, and each fold's own gain before that range.

    Within a block, the summed gain cannot rise by more than the block's positive gains. A block is ruled out if even
    that would leave it below the sum at the end of some other block. On a large file few blocks remain.
    """
    blocks = -(-n_groups // _BLOCK)
    own, own_rise = np.zeros((2, FOLDS, blocks))
    for group, gain in gains:
        place = fold.astype(np.intp) * blocks + group // _BLOCK
        own += np.bincount(place, gain, own.size).reshape(own.shape)
        own_rise += np.bincount(place, np.maximum(gain, 0), own.size).reshape(own.shape)
    others, rise = own.sum(axis=0) - own, own_rise.sum(axis=0) - own_rise
    at_end = np.cumsum(others, axis=1)
    in_reach = at_end - others + rise >= at_end.max(axis=1, keepdims=True) - 1e-5
    first, last = np.flatnonzero(in_reach.any(axis=0))[[0, -1]].tolist()
    return first * _BLOCK, min((last + 1) * _BLOCK, n_groups), own[:, :first].sum(axis=1)


def number_units(ranking: Ranking, clusters: Ints | None, outcome_group: Ints) -> Ints:
    """Number the independent units from 0, in an order that does not depend on the order of the rows.

    `outcome_group` is an integer label for each row, which rows with identical outcomes share. Rows alike in both
    score and outcome are interchangeable, so any order among them gives the same figures.
    """
    if clusters is not None:
        return np.cumsum(np.bincount(clusters) > 0)[clusters] - 1
    # A row's unit is its place in the ranking, so only rows that tie need sorting, among the places that they share.
    unit = ranking.kept[ranking.group] - 1
    is_tied = ranking.sizes > 1
    tied = np.flatnonzero(is_tied[ranking.group])
    order = np.argsort(ranking.group[tied] * (np.int64(outcome_group.max()) + 1) + outcome_group[tied])
    unit[tied[order]] = np.flatnonzero(np.repeat(is_tied, ranking.sizes))
    return unit


def random_folds(units: int) -> Ints | None:
    """Deal this many units into ten folds of equal size, at random but always alike. None with under ten units."""
    if units < FOLDS:
        return None
    return np.random.default_rng(SEED).permutation(np.arange(units) % FOLDS).astype(np.int8)
