"""A learned model as plain data: a predicted delta is a constant plus one effect for each input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.vectors import Layer, shape_in_words
from rarscope.core.learn.terms import Terms, categories, words_and_pairs

Kind = Literal["text", "category", "number", "vector"]
Values: TypeAlias = pa.Array | Floats | Mapping[int, Layer]  # An input's texts, numbers or layers on some rows.
_BLOCK_ROWS = 10_000  # Texts are scored in blocks, so that memory stays level and time is linear in the rows.


@dataclass(frozen=True)
class Input:
    """Something that a detector reads of each question.

    Attributes:
        name: The column, built-in score or vectors.
        kind: How its values are read.
        computed_from: For a built-in score, the column that it is computed from.
    """

    name: str
    kind: Kind
    computed_from: str | None = None

    @property
    def column(self) -> str:
        """The column that a file of new questions must have."""
        return self.computed_from or self.name

    def _terms(self, values: pa.Array) -> Terms:
        return words_and_pairs(values) if self.kind == "text" else categories(values)


@dataclass(frozen=True)
class TermEffect:
    """The effect of a text or a category.

    Attributes:
        input: What it reads.
        familiar: The share of their terms that it knew, on questions of the training file that it had not seen.
        weights: A weight for each term that it knows.
    """

    input: Input
    familiar: float
    weights: dict[str, float] = field(repr=False)

    def __post_init__(self) -> None:
        if self.input.kind not in ("text", "category"):
            raise ValueError("only a text or category has terms, and a number needs knots")

    def read(self, values: pa.Array) -> tuple[Floats, float]:
        """Return each row's effect, and the mean share of a row's terms that are known."""
        known = pa.array(list(self.weights), pa.large_string())
        weights = np.array([*self.weights.values(), 0.0])
        effects, familiar = [], 0.0
        for start in range(0, len(values), _BLOCK_ROWS):
            terms = self.input._terms(values[start : start + _BLOCK_ROWS])
            weight = weights[pc.index_in(terms.names, known).fill_null(len(known)).to_numpy()]
            effects.append(terms.matrix @ weight)
            familiar += float(terms.share_known(weight).sum()) / len(values)
        return np.concatenate(effects), familiar


@dataclass(frozen=True)
class CurveEffect:
    """The effect of a number: straight lines between knots, level beyond the ends, and zero for a missing value."""

    input: Input
    knots: tuple[float, ...]
    effects: tuple[float, ...]

    def __post_init__(self) -> None:
        if self.input.kind != "number":
            raise ValueError("a text or category needs weights, not knots")
        if not 0 < len(self.knots) == len(self.effects) or sorted(set(self.knots)) != list(self.knots):
            raise ValueError("the knots must ascend, with one effect each")

    def read(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), 0.0, np.interp(values, self.knots, self.effects))


@dataclass(frozen=True)
class VectorEffect:
    """The effect of a vector: the sum of its numbers at one layer, each times its weight.

    Attributes:
        input: What it reads.
        layers: The numbers of all the layers in training. New vectors must have the same, or they may count otherwise.
        layer: The one that it reads.
        weights: A weight for each dimension.
    """

    input: Input
    layers: tuple[int, ...]
    layer: int
    weights: tuple[float, ...] = field(repr=False)

    def __post_init__(self) -> None:
        if self.input.kind != "vector" or self.layer not in self.layers:
            raise ValueError("it must read a vector, at one of its layers")

    def read(self, layers: Mapping[int, Layer]) -> Floats:
        width = layers.get(self.layer, layers[min(layers)]).width
        if (tuple(layers), width) != (self.layers, len(self.weights)):
            raise RarscopeError(
                f"'{self.input.name}' holds {shape_in_words(len(layers), width)}, but the detector was learned from "
                f"{shape_in_words(len(self.layers), len(self.weights))}, and reads layer {self.layer}. Compute the "
                "vectors with the same model, and number the layers in the same way."
            )
        return layers[self.layer].read() @ np.array(self.weights)


@dataclass(frozen=True)
class Model:
    """It predicts a delta, as an accuracy."""

    intercept: float
    terms: tuple[TermEffect, ...]
    curves: tuple[CurveEffect, ...]
    vectors: tuple[VectorEffect, ...] = ()

    def __post_init__(self) -> None:
        if not self.inputs:
            raise ValueError("a model needs at least one input")

    @property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(effect.input for effect in self.terms + self.curves + self.vectors)

    def predict(self, values: Mapping[Input, Values]) -> tuple[Floats, dict[Input, float]]:
        """Return each row's predicted delta, and for each text or category the share of its terms that are known."""
        effects = [each.read(cast(Any, values[each.input])) for each in self.curves + self.vectors]
        familiar = {}
        for part in self.terms:
            effect, familiar[part.input] = part.read(values[part.input])
            effects.append(effect)
        return self.intercept + np.sum(effects, axis=0), familiar
