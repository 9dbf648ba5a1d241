"""The validated, immutable table that every statistic starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rarscope.core.arrays import Floats, Ints, Mask, freeze
from rarscope.core.errors import Notice, RarscopeError
from rarscope.core.measurement import Measurement, SampleLists


@dataclass(frozen=True, eq=False)
class Detector:
    """A score per row, NaN where there is none, read as higher-is-better."""

    scores: Floats
    built_in: bool = False
    automatic: bool = True  # False: scored only when asked for by name
    needs_rewrite: bool = False
    uses_teacher: bool = False  # computed from the teacher's samples, so it has seen the answer

    def __post_init__(self) -> None:
        freeze(self.scores)


@dataclass(frozen=True, eq=False)
class Table:
    """One row a question. Build it with `read_table`.

    Every array has one entry a row, skipped rows included. `frame` and the sample lists are never sliced, which
    keeps long text out of the numeric path: row i of the table is their row `positions[i]`.
    """

    name: str
    digest: str  # SHA-256 of the main file's bytes
    frame: pd.DataFrame  # the file's own columns, a row a question
    positions: Ints
    original: Measurement  # delta is NaN exactly on the skipped rows
    heldout: Measurement | None = None  # delta is NaN without later samples on both sides
    student_samples: SampleLists | None = None
    teacher_samples: SampleLists | None = None
    detectors: Mapping[str, Detector] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)  # role -> column of `frame`
    k_inferred: bool = False
    no_counts_reason: str | None = None  # why `original.counts` is None, and what would unlock it
    gate: float | None = None  # rows with a student reward above it were skipped
    gate_inferred: bool = False
    cluster: Ints | None = None  # a code a row
    cluster_column: str | None = None
    suggested_cluster: str | None = None
    preselected: str | None = None  # how these rows were chosen on their outcomes, if they were
    simulated: bool = False
    notices: tuple[Notice, ...] = ()

    def __post_init__(self) -> None:
        freeze(self.positions, self.cluster)

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"<Table {self.name!r}: {len(self):,} rows, {int(self.labelled.sum()):,} labelled>"

    @cached_property
    def labelled(self) -> Mask:
        return ~np.isnan(self.original.delta)

    def column(self, name: str) -> pd.Series:
        """One of the file's own columns, in the table's row order."""
        if name not in self.frame.columns:
            known = ", ".join(map(str, self.frame.columns))
            raise RarscopeError(f"{self.name} has no column '{name}'. Its columns are: {known}.")
        column = self.frame[name]
        return (column if len(column) == len(self) else column.iloc[self.positions]).reset_index(drop=True)

    def keep(self, rows: Mask) -> "Table":
        """The table restricted to `rows`, in the same order."""
        return replace(
            self,
            positions=self.positions[rows],
            original=self.original.take(rows),
            heldout=None if self.heldout is None else self.heldout.take(rows),
            detectors={name: replace(found, scores=found.scores[rows]) for name, found in self.detectors.items()},
            cluster=None if self.cluster is None else self.cluster[rows],
        )
