"""The best threshold on a file is itself a winner, so score it on rows that did not choose it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rarscope.core.data.arrays import Ints
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.payoff import best_cut, payoff_at_every_cut
from rarscope.core.metrics.ranked_deltas import Scoring
from rarscope.core.metrics.ranking import Cut
from rarscope.core.metrics.seed import SEED

FOLDS = 10


@dataclass(frozen=True)
class BestThreshold:
    """Payoffs per question. Never acting pays 0."""

    threshold: float | None  # None when no threshold pays
    n: int
    fraction: float
    in_sample: Estimate | None
    cross_validated: Estimate | None  # None with fewer rows or clusters than folds
    always: Estimate | None
    over_always: Estimate | None  # cross-validated minus always, paired


def best_threshold(scoring: Scoring, cost: float, outcome: Ints) -> BestThreshold:
    """`outcome` numbers the rows' distinct results, so that the folds do not depend on row order."""
    ranking = scoring.ranking
    payoff = payoff_at_every_cut(scoring, cost)
    groups = best_cut(payoff)
    cross_validated = over_always = None
    fold = _folds(scoring, outcome)
    if fold is not None:
        chosen = np.empty(FOLDS, dtype=np.int32)
        gains = [part.weight * (part.delta - cost) for part in scoring.parts]
        for held in range(FOLDS):
            rows = np.flatnonzero(fold == held)
            own = sum(
                np.bincount(part.group[rows], gain[rows], ranking.n_groups)
                for part, gain in zip(scoring.parts, gains, strict=True)
            )
            chosen[held] = best_cut(payoff - np.cumsum(own) / scoring.total_weight)
        gain = scoring.sum_parts(lambda part: (part.group < chosen[fold]) * part.weight * (part.delta - cost))
        cross_validated = scoring.ratio(gain, scoring.row_weight)
        over_always = scoring.ratio(gain - sum(gains), scoring.row_weight)
    return BestThreshold(
        threshold=ranking.threshold_for(groups) if groups else None,
        n=ranking.rows_in(groups),
        fraction=ranking.rows_in(groups) / len(ranking),
        in_sample=scoring.payoff(Cut(groups), cost),
        cross_validated=cross_validated,
        always=scoring.payoff(Cut(ranking.n_groups), cost),
        over_always=over_always,
    )


def _folds(scoring: Scoring, outcome: Ints) -> Ints | None:
    unit: Ints
    if scoring.clusters is not None:
        unit = np.cumsum(np.bincount(scoring.clusters) > 0)[scoring.clusters] - 1
    elif scoring.ranking.n_groups == len(outcome):
        unit = scoring.ranking.group
    else:
        # Rows alike in score and result are interchangeable, so any order among them gives the same figures.
        unit = np.empty(len(outcome), dtype=np.int64)
        unit[np.argsort(scoring.ranking.group * (np.int64(outcome.max()) + 1) + outcome)] = np.arange(len(outcome))
    units = int(unit.max()) + 1
    if units < FOLDS:
        return None
    return _shuffled_folds(units)[unit]


@lru_cache(maxsize=1)  # every detector of a file asks for the same one
def _shuffled_folds(units: int) -> Ints:
    return np.random.default_rng(SEED).permutation(np.arange(units) % FOLDS).astype(np.int8)
