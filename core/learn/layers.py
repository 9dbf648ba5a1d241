"""The first stage for vectors: a ridge regression on each layer, with the layer and the penalty chosen in training.

As for a text, there is a fit for each pair of folds, trained on the other three. The model that scores fold i takes
the layer and penalty whose fits without i did best on the other fold that each left out. So fold i has no say in the
choice, and the best of many layers carries no winner's curse.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.vectors import Layer
from rarscope.core.learn.examples import Examples
from rarscope.core.learn.fitting import PAIRS, PairFits
from rarscope.core.learn.folds import FOLDS

PENALTIES = np.logspace(-1, 3, 5)  # These are multiplied by the width, as each dimension has a variance of 1.
MODELS = (*range(FOLDS), None)  # Each is named by the fold that it leaves out. The saved model leaves out none.
_ROUNDING = 1e-6  # A dimension that varies by less than this share of its size is constant.


@dataclass(frozen=True, eq=False)
class LayerFits:
    """The first stage of one input of vectors.

    Attributes:
        layer: The layer that each of `MODELS` chose.
        fits: Its fits there, at the penalty that it chose.
        by_layer: Each layer's own cross-fitted score on every row, in standard deviations.
    """

    layer: Mapping[int | None, int]
    fits: Mapping[int | None, PairFits]
    by_layer: Mapping[int, Floats]

    def held_out(self, fold: Ints, without: int | None) -> Floats:
        return self.fits[without].held_out(fold, without)


def fit_layers(
    layers: Mapping[int, Layer],
    examples: Examples,
    fold: Ints,
    step: Callable[[], None],
    settled: LayerFits | None = None,
) -> LayerFits:
    """Fit every layer, with one in memory at a time. With `settled`, each model keeps the layer that it chose there."""
    choosing: dict[int, list[int | None]] = {}
    for without in MODELS:
        for number in layers if settled is None else [settled.layer[without]]:
            choosing.setdefault(number, []).append(without)
    delta, weight = examples.by_row
    best = dict.fromkeys(MODELS, -np.inf)
    chosen, fits, by_layer = {}, {}, {}
    for number, models in choosing.items():
        found, by_layer[number] = _fit_layer(layers[number], delta, weight, fold), np.zeros(len(fold))
        for without in models:
            scores = _standardised(found.held_out(fold, without), weight * (fold != without))
            merit = scores @ (weight * (fold != without) * delta)  # It is in proportion to the correlation.
            at = int(merit.argmax())
            by_layer[number][fold == without] = scores[at, fold == without]
            if merit[at] > best[without]:
                best[without], chosen[without] = merit[at], number
                fits[without] = PairFits(found.weights[:, at], found.offsets[:, at], found.scores[:, at].copy())
        step()
    return LayerFits(chosen, fits, by_layer)


def _standardised(scores: Floats, weight: Floats) -> Floats:
    centred = scores - np.average(scores, -1, weight, keepdims=True)
    spread = np.sqrt(np.average(centred**2, -1, weight, keepdims=True))
    return centred / np.where(spread > 0, spread, 1)


def _fit_layer(layer: Layer, delta: Floats, weight: Floats, fold: Ints) -> PairFits:
    """Fit each pair of folds at each penalty. Dimensions are scaled on all rows, which takes no outcome."""
    vectors, known = layer.read(), ~layer.missing
    mean = known @ vectors / known.sum()
    vectors -= mean
    vectors[layer.missing] = 0
    spread = np.sqrt(np.einsum("ij,ij->j", vectors, vectors) / known.sum())
    scale = np.divide(1, spread, out=np.zeros(layer.width), where=spread > _ROUNDING * np.abs(mean))
    rows = np.flatnonzero(weight > 0)
    rows = rows[np.argsort(fold[rows], kind="stable")]
    design = vectors[rows]
    design *= scale
    weights = np.array(list(_ridges(design, delta[rows], weight[rows], fold[rows]))) * scale
    scores = (weights.reshape(-1, layer.width) @ vectors.T).reshape(len(PAIRS), len(PENALTIES), -1)
    return PairFits(weights, -weights @ mean, scores)


def _ridges(design: Floats, delta: Floats, weight: Floats, fold: Ints) -> Iterator[Floats]:
    """Yield each pair's weights at every penalty, from rows that are sorted by fold. `design` is overwritten.

    The costly products are made once and serve all ten fits: those of each fold's dimensions or, where a fit has
    fewer rows than dimensions, those of the rows.
    """
    design *= np.sqrt(weight)[:, None]
    penalties = PENALTIES * design.shape[1]
    wide = len(design) * (FOLDS - 2) / FOLDS < design.shape[1]
    parts = [design.T] if wide else np.split(design, np.searchsorted(fold, range(1, FOLDS)))
    products = [part.T @ part for part in parts]
    total = np.asarray(sum(products))
    for pair in PAIRS:
        rows = ~np.isin(fold, pair)
        target = np.sqrt(weight) * (delta - np.average(delta, weights=weight * rows)) * rows
        if wide:
            yield _solved(total[np.ix_(rows, rows)], target[rows], penalties) @ design[rows]
        else:
            yield _solved(total - products[pair[0]] - products[pair[1]], target @ design, penalties)


def _solved(products: Floats, target: Floats, penalties: Sequence[float] | Floats) -> Floats:
    from scipy.linalg import cho_factor, cho_solve

    diagonal, solutions = products.diagonal().copy(), []
    for penalty in penalties:
        np.fill_diagonal(products, diagonal + penalty)
        solutions.append(cho_solve(cho_factor(products.T, lower=True, check_finite=False), target, check_finite=False))
    return np.array(solutions)
