"""Are the predicted deltas the right size, what do they rest on, and would more labels help?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.learn.examples import Examples
from rarscope.core.learn.model import CurveEffect, Input, Model, TermEffect
from rarscope.core.learn.terms import Terms
from rarscope.core.metrics.estimate import Estimate, from_influence, mean_of
from rarscope.core.metrics.qini import RankWeightedEffect, qini_difference, rank_weighted_effect
from rarscope.core.metrics.ranked_deltas import Observations, RankedDeltas
from rarscope.core.metrics.ranking import rank

# Each fold trains on the others, so their errors are correlated. With no signal, that doubles the variance.
VARIANCE_FACTOR = 2.0
_CALIBRATION_GROUPS = 10
_TERMS_NAMED = 8
_FAINTEST_NAMED = 0.15  # Below this share of the strongest term, most are noise.


@dataclass(frozen=True, eq=False)
class Scored:
    """The observations that have weight, as flat arrays. `unit` is each one's cluster, or else its row."""

    score: Floats
    delta: Floats
    weight: Floats
    unit: Ints

    @classmethod
    def of(cls, scores: Floats, examples: Examples, cluster: Ints | None) -> "Scored":
        counted = examples.weight > 0
        row = np.nonzero(counted)[1]
        unit = row if cluster is None else cluster[row]
        return cls(scores[counted], examples.delta[counted], examples.weight[counted], unit)

    def effect(self) -> RankWeightedEffect:
        ranking = rank(self.score)
        seen = Observations(ranking.group, self.delta, self.weight)
        return rank_weighted_effect(RankedDeltas(ranking, (seen,), self.unit))


@dataclass(frozen=True)
class Calibration:
    """Delivered against predicted deltas, in up to ten groups of equal weight.

    Attributes:
        predicted: Each group's mean predicted delta, ascending.
        delivered: Its mean delta, free of the gate's bias.
        slope: The slope of delta on prediction. It is 1 if the predictions are the right size, and lower if they
            exaggerate. None if they are all equal.
    """

    predicted: tuple[float, ...]
    delivered: tuple[Estimate, ...]
    slope: Estimate | None


def calibration(scored: Scored) -> Calibration:
    score, delta, weight = scored.score, scored.delta, scored.weight
    shares = np.arange(1, _CALIBRATION_GROUPS) / _CALIBRATION_GROUPS
    group = np.searchsorted(np.quantile(score, shares, weights=weight, method="inverted_cdf"), score)
    weights = [weight * (group == each) for each in np.unique(group)]
    means = (mean_of(delta, scored.unit, each) for each in weights)
    return Calibration(
        predicted=tuple(float(np.average(score, weights=each)) for each in weights),
        delivered=tuple(_widened(mean).within(-1, 1) for mean in means if mean is not None),
        slope=_slope(scored),
    )


def _slope(scored: Scored) -> Estimate | None:
    weight = scored.weight / scored.weight.sum()
    score, delta = (each - weight @ each for each in (scored.score, scored.delta))
    variance = weight @ score**2
    if variance < 1e-18:
        return None
    slope = weight @ (score * delta) / variance
    return _widened(
        from_influence(
            slope, weight * score * (delta - slope * score) / variance, scored.unit, within=(-np.inf, np.inf)
        )
    )


@dataclass(frozen=True)
class Reliance:
    """What a model makes of one input.

    Attributes:
        name: The input.
        spread: The standard deviation of its effect on the prediction, over the labelled rows.
        raises: The words or categories that raise the prediction most. For a number, which of its values do. A
            vector has none.
        lowers: Those that lower it most.
    """

    name: str
    spread: float
    raises: tuple[str, ...]
    lowers: tuple[str, ...]


def reliance(model: Model, effects: Mapping[Input, Floats], terms: Mapping[Input, Terms]) -> tuple[Reliance, ...]:
    """`effects` is each input's effect on the labelled rows."""
    telling = {part.input: _telling_terms(part, terms[part.input]) for part in model.terms}
    telling |= {curve.input: _telling_values(curve) for curve in model.curves}
    found = (Reliance(each.name, float(effects[each].std()), *telling.get(each, [(), ()])) for each in model.inputs)
    return tuple(sorted(found, key=lambda each: -each.spread))


def _telling_terms(part: TermEffect, terms: Terms) -> list[tuple[str, ...]]:
    """A term matters by how far it moves the predictions of all rows, so a large weight on two rows is little."""
    size = pd.Series(np.sqrt(terms.matrix.power(2).sum(axis=0)), index=terms.names.to_pandas())
    if part.input.kind == "text":
        # Pairs and marks would mostly repeat the words: "unless", "and unless", "unless ,".
        size = size[size.index.str.isalnum()]
    moved = (pd.Series(part.weights, dtype=float) * size).dropna()
    least = _FAINTEST_NAMED * moved.abs().max()
    return [tuple(side[side > least].nlargest(_TERMS_NAMED).index) for side in (moved, -moved)]


def _telling_values(curve: CurveEffect) -> list[tuple[str, ...]]:
    where = ["low values", *(f"values near {knot:.4g}" for knot in curve.knots[1:-1]), "high values"]
    ends = np.argmax(curve.effects), np.argmin(curve.effects)
    return [(where[end],) if np.ptp(curve.effects) else () for end in ends]


@dataclass(frozen=True)
class LearningCurve:
    """The gain over random of detectors trained on ever more of the labels, each scored on all rows.

    Attributes:
        rows: The labelled rows that each was learned from, doubling up to all of them.
        qini: Each one's QINI.
        last_doubling: The last QINI minus the one before, paired. None if there are too few rows to halve.
    """

    rows: tuple[int, ...]
    qini: tuple[Estimate, ...]
    last_doubling: Estimate | None


def learning_curve(rows: Sequence[int], scored: Sequence[Scored]) -> LearningCurve:
    effects = [each.effect() for each in scored]
    gain = _widened(qini_difference(effects[-1], effects[-2], scored[-1].unit)) if len(effects) > 1 else None
    return LearningCurve(tuple(rows), tuple(_widened(effect.qini) for effect in effects), gain)


def _widened(estimate: Estimate) -> Estimate:
    if estimate.se is None or estimate.degrees_of_freedom is None:
        return estimate
    return Estimate.with_se(estimate.value, estimate.se * VARIANCE_FACTOR**0.5, estimate.degrees_of_freedom)
