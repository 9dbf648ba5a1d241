"""A learned model as plain data: a predicted delta is a constant plus one effect for each input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Floats
from rarscope.core.learn.terms import Terms, categories, words_and_pairs

Kind = Literal["text", "category", "number"]
_BLOCK_ROWS = 10_000  # Texts are scored in blocks, so that memory stays level and time is linear in the rows.


@dataclass(frozen=True)
class Input:
    """Something that a detector reads of each question.

    Attributes:
        name: The column or built-in score.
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

    def terms(self, values: pa.Array) -> Terms:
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
        if self.input.kind == "number":
            raise ValueError("a number needs knots, not weights")

    def read(self, values: pa.Array) -> tuple[Floats, float]:
        """Return each row's effect, and the mean share of a row's terms that are known."""
        known = pa.array(list(self.weights), pa.large_string())
        weights = np.array([*self.weights.values(), 0.0])
        effects, familiar = [], 0.0
        for start in range(0, len(values), _BLOCK_ROWS):
            terms = self.input.terms(values[start : start + _BLOCK_ROWS])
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
class Model:
    """It predicts a delta, as an accuracy."""

    intercept: float
    terms: tuple[TermEffect, ...]
    curves: tuple[CurveEffect, ...]

    def __post_init__(self) -> None:
        if not self.inputs:
            raise ValueError("a model needs at least one input")

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (*(effect.input for effect in self.terms), *(effect.input for effect in self.curves))

    def predict(self, values: Mapping[Input, pa.Array | Floats]) -> tuple[Floats, dict[Input, float]]:
        """Return each row's predicted delta, and for each text or category the share of its terms that are known."""
        effects = [curve.read(values[curve.input]) for curve in self.curves]
        familiar = {}
        for part in self.terms:
            effect, familiar[part.input] = part.read(values[part.input])
            effects.append(effect)
        return self.intercept + np.sum(effects, axis=0), familiar
