"""The validated, immutable table that every statistic starts from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
from immutabledict import immutabledict

from rarscope.core.data.arrays import Floats, Ints, Mask, freeze
from rarscope.core.data.cache import lazy
from rarscope.core.data.detector import Detector
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.measurement import Measurement, SampleLists
from rarscope.core.data.reading import Reading
from rarscope.core.data.vectors import Vectors

FEWEST_CONDITIONS = 3
_FEWEST_CLUSTERS = 8  # Groups of unequal size count for less, by Kish's effective number.
_LARGEST_CLUSTER = 0.25


class Texts(Protocol):
    """The model's answers, which no statistic needs, and which are therefore fetched only when asked for."""

    @property
    def columns(self) -> tuple[str, ...]: ...

    def fetch(self, positions: Ints) -> Iterator[dict[str, Any]]: ...


class _CopiedFrame:
    """A DataFrame cannot be frozen, so each reader gets a shallow copy: pandas copies the data if it is written to."""

    def __get__(self, table: "Table | None", kind: type) -> pd.DataFrame:
        if table is None:
            raise AttributeError("frame")  # This tells `dataclass` that the field has no default.
        return vars(table)["_frame"].copy(deep=False)

    def __set__(self, table: "Table", frame: pd.DataFrame) -> None:
        vars(table)["_frame"] = frame.copy(deep=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """A validated file with one row for each question. Build it with `read_table`; nothing in it can be changed.

    Every array has one entry a row, skipped rows included. `frame` and the sample lists are never sliced, which
    keeps long text out of the numeric path: row i of the table is their row `positions[i]`.

    Attributes:
        name: The file's name.
        digest: The SHA-256 of the main file's bytes.
        frame: The file's own columns. Editing it changes only your copy.
        positions: Each row's position in `frame`.
        original: The first round of samples. Its delta is NaN exactly on the skipped rows.
        heldout: Later samples, if any. Its delta is NaN on rows that lack them on either side.
        student_samples: The student's grades in stored order, where the file lists them.
        teacher_samples: The teacher's, likewise.
        detectors: Every column that can rank the questions, and the built-in scores, by name.
        roles: The column of `frame` that plays each role.
        k_inferred: Whether the number of samples was worked out from the rewards rather than stated.
        no_counts_reason: Why the rewards could not be read as counts, and what would allow it.
        gate: Rows with a student reward above this were skipped.
        gate_inferred: Whether the gate was worked out from the skips rather than stated.
        cluster: An integer label for each row. Rows that share one are not independent.
        cluster_column: The column behind `cluster`.
        cluster_found: Whether that column was found by the reader rather than given.
        suggested_cluster: A column that seems to group the questions. It is the cluster unless another is given.
        preselected: How these rows were chosen by their outcomes, in words, if they were.
        simulated: Whether the file says that its data is simulated.
        notices: What the reader noticed and worked around.
        heldout_spent: Whether the later samples took part in the preselection, and so are no longer held out.
        new_rewrite: Later samples whose teacher saw a new rewrite, if any. They are never part of `heldout`.
        reading: How the files were read: their shape, the graded columns and the names of the two conditions.
        conditions: All the conditions of a source that has three or more. No filter on this table narrows them.
        selection: All the samples that took part in selecting, the first round included, where a `k_selection`
            column says that some rows had more than the first round. They are never part of `heldout`.
        student_cost: The column of what the student costs on each row, where a cascade always pays that.
    """

    name: str
    digest: str
    frame: _CopiedFrame = _CopiedFrame()
    positions: Ints
    original: Measurement
    heldout: Measurement | None = None
    student_samples: SampleLists | None = None
    teacher_samples: SampleLists | None = None
    detectors: Mapping[str, Detector] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    k_inferred: bool = False
    no_counts_reason: str | None = None
    gate: float | None = None
    gate_inferred: bool = False
    cluster: Ints | None = None
    cluster_column: str | None = None
    cluster_found: bool = False
    suggested_cluster: str | None = None
    preselected: str | None = None
    simulated: bool = False
    notices: tuple[Notice, ...] = ()
    heldout_spent: bool = False
    new_rewrite: Measurement | None = None
    reading: Reading = field(default_factory=Reading)
    conditions: "ConditionTable | None" = None
    selection: Measurement | None = None
    _vectors: Mapping[str, Vectors] = field(default_factory=dict)
    student_cost: str | None = None
    _texts: Texts | None = None

    def __post_init__(self) -> None:
        freeze(self.positions, self.cluster)
        object.__setattr__(self, "detectors", immutabledict(self.detectors))
        object.__setattr__(self, "roles", immutabledict(self.roles))

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"<Table {self.name!r}: {len(self):,} rows, {int(self.labelled.sum()):,} labelled>"

    @lazy
    def labelled(self) -> Mask:
        """Which rows have a delta, having been sampled on both sides."""
        has_delta = ~np.isnan(self.original.delta)
        freeze(has_delta)
        return has_delta

    def column(self, name: str) -> pd.Series:
        """Return one of the file's own columns, in the table's row order."""
        frame = self.frame
        if name not in frame.columns:
            known = ", ".join(map(str, frame.columns))
            raise RarscopeError(f"{self.name} has no column '{name}'. Its columns are: {known}.")
        column = frame[name]
        return (column if len(column) == len(self) else column.iloc[self.positions]).reset_index(drop=True)

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The keys that `texts` gives, such as `teacher_texts`. They are not columns of `frame`."""
        return self._texts.columns if self._texts else ()

    def texts(self, rows: Ints) -> Iterator[dict[str, Any]]:
        """Yield the model's answers on each of these rows, in the order asked for.

        Args:
            rows: Row numbers of this table, from 0.

        Yields:
            A value for each of `text_columns`. `student_texts` and `teacher_texts` are lists in the order of the
            grades, or None where a row has none.
        """
        positions = self.positions[rows]
        return self._texts.fetch(positions) if self._texts else ({} for _ in positions)

    def whole_rows(self, rows: Ints) -> pd.DataFrame:
        """Return these rows of the file with the model's answers, as an export holds them. Rows count from 0."""
        frame = self.frame.iloc[self.positions[rows]].reset_index(drop=True)
        lacking = [name for name in self.text_columns if name not in frame]
        return frame.join(pd.DataFrame(self.texts(rows), columns=lacking, dtype=object)) if lacking else frame

    def keep(self, rows: Mask) -> "Table":
        """Return the table restricted to the rows where `rows` is true, in the same order."""
        kept = replace(
            self,
            positions=self.positions[rows],
            original=self.original.take(rows),
            heldout=None if self.heldout is None else self.heldout.take(rows),
            selection=self.selection and self.selection.take(rows),
            new_rewrite=None if self.new_rewrite is None else self.new_rewrite.take(rows),
            detectors={name: found.take(rows) for name, found in self.detectors.items()},
            cluster=None if self.cluster is None else self.cluster[rows],
        )
        if kept.cluster_found and kept.cluster is not None and not enough_clusters(kept.cluster):
            return replace(kept, cluster=None, cluster_column=None, cluster_found=False)
        return kept


@dataclass(frozen=True, eq=False)
class ConditionTable:
    """Every condition of a source. Arrays are conditions by questions, and nothing in it can be changed.

    Attributes:
        names: The conditions, in the file's order.
        questions: A row for each question that any condition has, in order of id, with the columns that describe it.
            Its student and teacher are the first two conditions. It is what is filtered and clustered.
        rewards: The share of the original samples that are right, NaN where a condition lacks a question.
        k: The number of those samples. It is 0 where there are none, or where the reward is no count of right answers.
        later: The rewards on later samples, NaN where there are none. None if no condition has any.
        lists: Each condition's grades in stored order, where the file lists them.
        list_rows: Where each question is in its condition's `lists`.
        no_counts_reason: Why some condition's rewards are not known to be counts, and what would allow it.
        all_remeasured: Whether a second file gave fresh samples to every condition, and not just to a pair.
    """

    names: tuple[str, ...]
    questions: Table
    rewards: Floats
    k: Ints
    later: Floats | None = None
    lists: tuple[SampleLists | None, ...] = ()
    list_rows: Ints | None = None
    no_counts_reason: str | None = None
    all_remeasured: bool = False

    def __post_init__(self) -> None:
        freeze(self.rewards, self.k, self.later, self.list_rows)

    def __repr__(self) -> str:
        return f"<{len(self.names)} conditions of {self.questions.name!r} on {len(self.questions):,} questions>"

    @lazy
    def correct(self) -> Ints:
        """The right answers out of `k`."""
        return np.rint(np.nan_to_num(self.rewards) * self.k).astype(np.int32)

    def on(self, questions: Table) -> "ConditionTable":
        """Return the results on a clustered or filtered copy of all the `questions`."""
        rows: Ints | slice = slice(None) if len(questions) == len(self.questions) else questions.positions
        arrays = {name: getattr(self, name) for name in ("rewards", "k", "later", "list_rows")}
        return replace(
            self, questions=questions, **{name: each[:, rows] for name, each in arrays.items() if each is not None}
        )


def enough_clusters(labels: Ints) -> bool:
    """Whether groups are many and even enough to be the units of an interval, as a few shared instructions are not."""
    shares = np.bincount(labels, minlength=1) / max(len(labels), 1)
    return bool(shares.max() <= _LARGEST_CLUSTER and np.square(shares).sum() <= 1 / _FEWEST_CLUSTERS + 1e-12)
