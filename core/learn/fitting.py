"""Cross-fitting: every question is scored by a model that was trained without its fold.

The model has two stages. First, each text, category or vector gets a ridge regression of its own, which turns it
into one score. Second, a ridge regression weighs those scores against a smooth curve in each numeric input. The second
stage sees only first-stage scores that were themselves held out, so it gives a text no more weight than it earns on
new questions, and the predictions come out calibrated.

That needs a first-stage fit for each pair of folds, trained on the other three. The model that scores fold i averages
the four fits that left out i, and the saved model averages all ten.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.learn.examples import Examples, Number
from rarscope.core.learn.folds import FOLDS
from rarscope.core.learn.model import Input
from rarscope.core.learn.terms import Terms

MOST_TERMS = 100_000
PAIRS = tuple(combinations(range(FOLDS), 2))
_TERM_PENALTY = 10.0  # On rows of unit length. The second stage rescales the score, so its exact value hardly matters.
_PENALTIES = np.logspace(0, 5, 11)
_KNOT_SCORES = np.arange(-3.0, 4.0)  # Knots lie at the quantiles that these normal scores stand for.
_KNOT_QUANTILES = np.r_[0, ndtr(_KNOT_SCORES[1:-1]), 1]
_NO_SPREAD = 1e-9
_BEND = 0.5  # The scale of one knot's own feature beside the trend's, so that bends are shrunk harder than slopes.


class FirstStage(Protocol):
    """What turns one input into a score."""

    def held_out(self, fold: Ints, without: int | None) -> Floats:
        """Score each row by the fits that saw neither its own fold nor the fold `without`."""


@dataclass(frozen=True, eq=False)
class PairFits:
    """The ten first-stage fits of one text, category or layer. Arrays have a row for each fit.

    Attributes:
        weights: The weight of each term or dimension.
        offsets: What centres the fit's scores on the rows that trained it.
        scores: Each row's centred score.
    """

    weights: Floats
    offsets: Floats
    scores: Floats

    def held_out(self, fold: Ints, without: int | None) -> Floats:
        scores = np.empty(self.scores.shape[1:])
        for own in range(FOLDS):
            rows = np.flatnonzero(fold == own)
            scores[..., rows] = self.scores[_fits_without(own, without)][..., rows].mean(axis=0)
        return scores

    def familiar(self, terms: Terms, fold: Ints) -> float:
        """The mean share of a row's terms that the fits without its fold know."""
        known = (np.abs(self.weights[_fits_without(own)]).sum(axis=0) for own in range(FOLDS))
        return sum(float(terms.share_known(each)[fold == own].sum()) for own, each in enumerate(known)) / len(fold)


def _fits_without(*folds: int | None) -> list[int]:
    return [index for index, pair in enumerate(PAIRS) if set(folds) - {None} <= set(pair)]


def fit_terms(terms: Terms, examples: Examples, fold: Ints, step: Callable[[], None]) -> PairFits:
    """Run the first stage. Each fit takes its vocabulary and its scaling from its own training rows."""
    from sklearn.linear_model import Ridge

    delta, weight = examples.by_row
    weights, offsets = np.zeros((len(PAIRS), len(terms.names))), np.zeros(len(PAIRS))
    for index, pair in enumerate(PAIRS):
        rows = np.flatnonzero((weight > 0) & ~np.isin(fold, pair))
        matrix = terms.matrix[rows]
        holding = Terms(terms.names, matrix).rows_holding()
        too_rare = 1 if len(holding) <= MOST_TERMS else max(1, np.sort(holding)[-MOST_TERMS - 1])
        known = np.flatnonzero(holding > too_rare)
        if len(known):
            matrix = matrix[:, known]
            scale = (1 + np.log((1 + len(rows)) / (1 + holding[known]))).astype(np.float32)  # This is the usual IDF.
            scale /= np.linalg.norm(matrix.data * scale[matrix.indices]) / np.sqrt(len(rows))
            matrix.data *= scale[matrix.indices]
            centred = delta[rows] - np.average(delta[rows], weights=weight[rows])
            ridge = Ridge(_TERM_PENALTY, solver="lsqr", tol=1e-3).fit(matrix, centred, sample_weight=weight[rows])
            weights[index, known], offsets[index] = ridge.coef_ * scale, ridge.intercept_
        step()
    return PairFits(weights, offsets, (terms.matrix @ weights.T + offsets).T)


@dataclass(frozen=True, eq=False)
class _Basis:
    """The features of one number, given by their values at its knots: a trend in its rank, and a bend at each knot."""

    knots: Floats
    at_knots: Floats

    @classmethod
    def of(cls, training: Floats) -> "_Basis":
        known = training[~np.isnan(training)]
        if not len(known):
            return cls(np.zeros(1), np.zeros((1, 1)))
        knots, place = np.unique(np.quantile(known, _KNOT_QUANTILES, method="inverted_cdf"), return_inverse=True)
        trend = np.bincount(place, _KNOT_SCORES) / np.bincount(place)
        plain = cls(knots, np.column_stack([trend, _BEND * np.eye(len(knots))]))
        # Centred, so that a missing value, whose features are zero, counts as an average one.
        return cls(knots, plain.at_knots - plain(known).mean(axis=0))

    def __call__(self, values: Floats) -> Floats:
        return np.nan_to_num(np.column_stack([np.interp(values, self.knots, each) for each in self.at_knots.T]))


@dataclass(frozen=True, eq=False)
class Blend:
    """A second-stage fit. Its predictions average zero on the rows that trained it.

    Attributes:
        offset: What makes them do so.
        spread: Their standard deviation there.
        slopes: The factor on each first-stage score.
        curves: Each number's knots, and its effect at each.
        scores: The first-stage scores that it weighs.
    """

    offset: float
    spread: float
    slopes: Mapping[Input, float]
    curves: Mapping[Input, tuple[Floats, Floats]]
    scores: Mapping[Input, Floats]

    def effects(self, numbers: Mapping[Input, Floats]) -> dict[Input, Floats]:
        """Each input's effect on every row."""
        curves = {each: np.nan_to_num(np.interp(numbers[each], *curve)) for each, curve in self.curves.items()}
        return {each: slope * self.scores[each] for each, slope in self.slopes.items()} | curves

    def predict(self, numbers: Mapping[Input, Floats]) -> Floats:
        return np.asarray(self.offset + sum(self.effects(numbers).values()))


def fit_blend(
    fits: Mapping[Input, FirstStage],
    numbers: Mapping[Input, Number],
    examples: Examples,
    fold: Ints,
    without: int | None,
) -> Blend:
    """Run the second stage on all folds but `without`, choosing its penalty by cross-validation among them."""
    from sklearn.linear_model import Ridge

    delta, weight = examples.by_row
    rows = np.flatnonzero((weight > 0) & (fold != without))
    scores = {each: found.held_out(fold, without) for each, found in fits.items()}
    scales = {each: _scale(score[rows], delta[rows], weight[rows]) for each, score in scores.items()}
    bases = {each: _Basis.of(number.values[rows]) for each, number in numbers.items()}
    training = examples.take(rows)
    blocks = [training.features(scores[each][rows] * scale, lambda x: x[:, None]) for each, scale in scales.items()]
    blocks += [training.features(numbers[each].seen[..., rows], basis) for each, basis in bases.items()]
    part_delta, part_weight = (each.ravel() for each in training.by_grade)
    design = np.hstack(blocks)
    penalty = _best_penalty(design, part_delta, part_weight, np.tile(fold[rows], len(design) // len(rows)))
    coefficients = Ridge(penalty).fit(design, part_delta, sample_weight=part_weight).coef_
    of_block = np.split(coefficients, np.cumsum([block.shape[1] for block in blocks])[:-1])
    of_input = dict(zip([*scales, *bases], of_block, strict=True))
    fitted = design @ coefficients
    return Blend(
        offset=-float(np.average(fitted, weights=part_weight)),
        spread=float(np.cov(fitted, aweights=part_weight, bias=True) ** 0.5),
        slopes={each: float(of_input[each][0] * scale) for each, scale in scales.items()},
        curves={each: (basis.knots, basis.at_knots @ of_input[each]) for each, basis in bases.items()},
        scores=scores,
    )


def _scale(score: Floats, delta: Floats, weight: Floats) -> float:
    """Standardise a first-stage score. One that points the wrong way on held-out rows is noise, and is dropped."""
    (variance, covariance), _ = np.cov(score, delta, aweights=weight, bias=True)
    return float(variance**-0.5) if covariance > 0 and variance > _NO_SPREAD**2 else 0.0


def _best_penalty(design: Floats, delta: Floats, weight: Floats, fold: Ints) -> float:
    """Cross-validate the ridge penalty from each fold's sums of products, so that the rows are read only once."""
    columns = np.column_stack([np.ones(len(delta)), design, delta]) * np.sqrt(weight)[:, None]
    products = [part.T @ part for part in (columns[fold == each] for each in np.unique(fold))]
    ridges = _PENALTIES[:, None, None] * np.diag(np.r_[0.0, np.ones(design.shape[1])])  # The intercept is free.
    errors = np.zeros(len(_PENALTIES))
    for held in products:
        training = sum(products) - held
        fitted = np.linalg.solve(training[:-1, :-1] + ridges, training[:-1, -1])
        residual = np.column_stack([fitted, -np.ones(len(fitted))])
        errors += (residual @ held * residual).sum(axis=1)
    return float(_PENALTIES[errors.argmin()])


@dataclass(frozen=True, eq=False)
class CrossFit:
    """Predicted deltas, each from the model that did not see its row.

    Attributes:
        scores: One for each row, from all its samples.
        seen: One for each observation of `Examples`.
    """

    scores: Floats
    seen: Floats


def cross_fit(
    fits: Mapping[Input, FirstStage], numbers: Mapping[Input, Number], examples: Examples, fold: Ints
) -> CrossFit:
    """Score every row by the model of its fold."""
    scores, seen, spread = np.empty(len(fold)), np.empty(examples.delta.shape), np.empty(FOLDS)
    for held in range(FOLDS):
        blend, rows = fit_blend(fits, numbers, examples, fold, held), fold == held
        scores[rows] = blend.predict({each: number.values for each, number in numbers.items()})[rows]
        seen[:, rows] = blend.predict({each: number.seen for each, number in numbers.items()})[..., rows]
        spread[held] = blend.spread
    # All folds get the same level and spread. Each model's own would be lowest for the fold in which the deltas, or
    # the pattern in them, happen to be strongest, and the pooled ranking would then be worse than random.
    scale = np.divide(spread.mean(), spread, out=np.zeros(FOLDS), where=spread > _NO_SPREAD)[fold]
    return CrossFit(examples.mean + scale * scores, examples.mean + scale * seen)
