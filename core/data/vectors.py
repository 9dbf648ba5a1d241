"""Embeddings and hidden states: a vector for each question, at one layer or at several."""

import re
import tempfile
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.detector import Origin
from rarscope.core.data.errors import RarscopeError

FEWEST_NUMBERED = 4  # Fewer columns, such as probe_1 to probe_3, are neither a vector nor a model's layers.
MOST_LAYERS = 129  # No model has more, so a longer family of numbered columns is one vector.

# Each call goes through a source from its start. A row is an array of (layers, width), which is empty where missing.
Rows = Callable[[], Iterable[NDArray[Any]]]


def numbered(names: Iterable[str], fewest: int = FEWEST_NUMBERED) -> dict[str, dict[int, str]]:
    """Find the families of names that differ only in their last number. Each is called by its pattern.

    >>> numbered(["h2.mean", "h10.mean", "h0.mean", "h1.mean", "probe_1"])
    {'h*.mean': {0: 'h0.mean', 1: 'h1.mean', 2: 'h2.mean', 10: 'h10.mean'}}
    """
    families: dict[str, dict[int, str]] = {}
    for found in filter(None, map(re.compile(r"(.*?)(\d{1,9})(\D*)", re.ASCII).fullmatch, names)):
        families.setdefault(f"{found[1]}*{found[3]}", {})[int(found[2])] = found[0]
    return {name: dict(sorted(each.items())) for name, each in families.items() if len(each) >= fewest}


@dataclass(frozen=True, eq=False)
class Layer:
    """One layer's vectors. They wait in a temporary file, so that only the layer in use takes memory.

    Attributes:
        file: The vectors, one after another, in single precision.
        width: The numbers in each.
        place: Each row's place in the file, or -1 if it has no vector.
    """

    file: IO[bytes]
    width: int
    place: Ints

    def __post_init__(self) -> None:
        weakref.finalize(self, self.file.close)

    @property
    def missing(self) -> Mask:
        return self.place < 0

    def read(self) -> Floats:
        """Return a vector for each row. Those of the `missing` rows mean nothing."""
        return np.memmap(self.file, np.float32, "r").reshape(-1, self.width)[self.place].astype(np.float64)


@dataclass(frozen=True, eq=False)
class Vectors:
    """Where a file's vectors are. Nothing is read until they are opened.

    Attributes:
        parts: The arrays or columns that hold them, by the number in their names. A single one has the number 0.
        place: For each row of the table's frame, its row in those, or -1 if it has none.
        width: The size that the first rows share, or 0 if they differ or have not been looked at.
        columns: The table's columns that they are made of. There are none if they come from a file of their own.
        are_scores: Whether those columns are detectors too, as a probe on each layer is.
        origin: The graded samples that they were computed from, if the user has said.
    """

    parts: Mapping[int, Rows]
    place: Ints = field(repr=False)
    width: int = 0
    columns: tuple[str, ...] = ()
    are_scores: bool = False
    origin: Origin | None = None

    def open(self, name: str, rows: Ints, needed: Mask) -> dict[int, Layer]:
        """Return the layers by their numbers, for these rows of the frame. The `needed` ones must have a vector."""
        layers = [layer for part in self.parts.values() for layer in _layers(name, part, self.place[rows])]
        if (lacking := needed & np.any([layer.missing for layer in layers], axis=0)).any():
            raise RarscopeError(
                f"'{name}' has no vector, or one that holds NaN or infinity, for {lacking.sum():,} of {needed.sum():,} "
                f"questions, starting with question {rows[lacking.argmax()] + 1:,} of the table. Give each a vector."
            )
        return dict(zip(self.parts if len(layers) == len(self.parts) else range(len(layers)), layers, strict=True))


def _layers(name: str, part: Rows, place: Ints) -> list[Layer]:
    """Sort a source's rows into a file for each layer, in one pass."""
    files: list[IO[bytes]] = []
    shape, kept = (0, 0), []
    for row, vector in enumerate(part()):
        with np.errstate(over="ignore"):  # A number too large for single precision counts as infinite.
            single = np.ascontiguousarray(vector, np.float32)
        kept.append(bool(single.size and np.isfinite(single).all()))
        if not kept[-1]:
            continue
        if not files:
            shape, files = single.shape, [tempfile.TemporaryFile() for _ in single]  # noqa: SIM115
        if single.shape != shape:
            raise RarscopeError(
                f"'{name}' is ragged: row {row + 1:,} holds {shape_in_words(*single.shape)}, and earlier rows "
                f"{shape_in_words(*shape)}. Give every question the same shape, such as the mean over its tokens."
            )
        for file, values in zip(files, single, strict=True):
            file.write(values.data)
    if not files:
        raise RarscopeError(f"'{name}' holds no vector that is free of NaN and infinity.")
    stored = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
    return [Layer(file, shape[1], stored[place]) for file in files]


def shape_in_words(layers: int, width: int) -> str:
    return f"{layers:,} layers of {width:,} numbers" if layers > 1 else f"{width:,} numbers"
