"""A ranking judged on one kind of delta, with the curves and figures that follow from it."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.metrics.best_threshold import BestThreshold, best_threshold, number_units, random_folds
from rarscope.core.metrics.cumulative import CumulativeSums, cumulative_sums
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.payoff import Band, PayoffCurve, payoff_curve, payoff_grid, simultaneous_band
from rarscope.core.metrics.qini import RankWeightedEffect, rank_weighted_effect
from rarscope.core.metrics.ranked_deltas import Observations, RankedDeltas, WeightedDeltas
from rarscope.core.metrics.ranking import Cut, Ranking
from rarscope.core.metrics.routing import Routing, routing_measures
from rarscope.core.results.labelled import LabelledRows

Scalar = TypeVar("Scalar", bound=np.generic)


class Basis(Enum):
    """What a figure is based on.

    Attributes:
        UNBIASED: The deltas as measured, where there is nothing to correct.
        BIASED: The deltas as measured, with the bias of a gate, of shared noise or of selection left in.
        CORRECTED: The deltas with those biases removed by leaving a sample out.
        IF_SHARED: The deltas with the student's luck taken out by the noise model.
        TWO_READINGS: A score's reading as independent and that as shared, with intervals that span both.
        PREDICTED: The noise model's posterior deltas.
        HELDOUT: Later samples.
    """

    UNBIASED = auto()
    BIASED = auto()
    CORRECTED = auto()
    IF_SHARED = auto()
    TWO_READINGS = auto()
    PREDICTED = auto()
    HELDOUT = auto()

    @property
    def as_measured(self) -> bool:
        """Whether no correction was applied."""
        return self in (Basis.UNBIASED, Basis.BIASED)


@dataclass(frozen=True, eq=False)
class RankedRows:
    """A ranking of the labelled rows that have a score, which is all of them when `has_score` is None."""

    labelled: LabelledRows
    ranking: Ranking
    has_score: Mask | None = None
    variance_factor: float = 1.0

    def take(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """From one value for each labelled row, keep those of the ranked rows."""
        return values if self.has_score is None else values[self.has_score]

    @lazy
    def clusters(self) -> Ints | None:
        return None if self.labelled.clusters is None else self.take(self.labelled.clusters)

    @lazy
    def folds(self) -> Ints | None:
        """Each row's fold for cross-validation, which all of a rule's evaluations share."""
        unit = number_units(self.ranking, self.clusters, self.take(self.labelled.outcome_group))
        fold_of_unit = _folds(self.labelled, int(unit.max()) + 1)
        return None if fold_of_unit is None else fold_of_unit[unit]

    def against(self, deltas: WeightedDeltas) -> RankedDeltas:
        """Pair the ranking with one weighted delta for each labelled row."""
        seen = Observations(self.ranking.group, self.take(deltas.delta), self.take(deltas.weight))
        return self.observed((seen,), deltas.variance_factor)

    def observed(self, observations: tuple[Observations, ...], variance_factor: float = 1.0) -> RankedDeltas:
        factor = self.variance_factor * variance_factor
        return RankedDeltas(self.ranking, observations, self.clusters, variance_factor=factor)

    def restrict(self, rows: Mask) -> "RankedRows":
        """Keep only these of the labelled rows, all of which have a score."""
        return replace(self, ranking=self.ranking.restrict(self.take(rows)), has_score=rows)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A selection here is a number of tie groups, and a cost is an accuracy. Results are kept once computed."""

    ranked: RankedRows
    basis: Basis
    deltas: RankedDeltas

    @property
    def readings(self) -> tuple["Evaluation", ...]:
        """The evaluations under all of which a claim must hold. The curves are those of the first."""
        return (self,)

    def both(self, lead: Estimate | None, other: Estimate | None) -> Estimate | None:
        """One figure from its values under the first of `readings` and under the last."""
        return lead

    @property
    def qini(self) -> Estimate:
        return self.effect.qini

    @lazy
    def effect(self) -> RankWeightedEffect:
        return rank_weighted_effect(self.deltas)

    @lazy
    def routing(self) -> Routing | None:
        return routing_measures(self.deltas, self.effect)

    def mean(self, groups: int) -> Estimate | None:
        """The selection's mean delta."""
        return _sums(self.ranked.labelled, self.deltas, 0.0).mean(groups)

    def mean_within(self, cut: Cut) -> Estimate | None:
        """The same for a cut that may share the tie at its edge."""
        return self.deltas.selected_mean(cut)

    def weight(self, groups: int) -> float:
        """The selection's weight, which for unweighted deltas is its number of rows."""
        return float(_sums(self.ranked.labelled, self.deltas, 0.0).weight[groups])

    def payoff(self, groups: int, cost: float) -> Estimate | None:
        """The accuracy that the selection gains per ranked row."""
        return _sums(self.ranked.labelled, self.deltas, cost).payoff(groups)

    @memoized(keep=2)
    def curve(self, cost: float) -> PayoffCurve:
        return payoff_curve(self.deltas.net_of(cost))

    @memoized(keep=2)
    def band(self, cost: float) -> Band | None:
        grid = payoff_grid(self.deltas.net_of(cost))
        return None if grid is None else simultaneous_band(grid)

    @memoized(keep=2)
    def best_threshold(self, cost: float) -> BestThreshold:
        return best_threshold(self.deltas.net_of(cost), self.ranked.folds)


@memoized(keep=8)
def _sums(labelled: LabelledRows, deltas: RankedDeltas, cost: float) -> CumulativeSums:
    """Each is several arrays as long as the file, so all rules share room for those of the one being explored."""
    return cumulative_sums(deltas.net_of(cost))


@memoized()
def _folds(labelled: LabelledRows, units: int) -> Ints | None:
    """Every detector that scores all rows asks for the same folds."""
    return random_folds(units)
