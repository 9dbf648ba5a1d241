"""How a file was read, or how it might be: what the Data page shows, and what its form starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

# Where the two conditions are: in a column each, told apart by a condition column, or in a run each.
Shape = Literal["columns", "condition", "runs"]


@dataclass(frozen=True)
class FileRead:
    """One source, as it was when it was read.

    Attributes:
        role: `source`, `teacher`, `scores`, `remeasured` or `vectors`.
        name: The file's name.
        digest: The SHA-256 of its bytes.
        encoding: Its encoding, if it is text.
    """

    role: str
    name: str
    digest: str
    encoding: str | None = None  # None where the format settles it


@dataclass(frozen=True, eq=False)
class Reading:
    """The settings under which a file was read, whether given or preset.

    Attributes:
        shape: Where the two conditions are.
        roles: The source's own column for each role, before its rows were gathered by question.
        preview: The source's first rows.
        values: The values of each column that could name a condition, a task or a filter.
        pair: The user's names for the student and the teacher, if there are any.
        swapped: The pair to ask for, to have the student and the teacher change places.
        runs: The student's and the teacher's files, if they are two.
        graded: The columns or metrics that the grades came from, the student's first.
        metrics: The ways in which a harness log grades its samples.
        scale: The worst and best grade, if they are not 0 and 1.
        where: The filters that were applied before rows were gathered.
        slices: The filters that have been applied since.
        files: Every source.
    """

    shape: Shape = "columns"
    roles: Mapping[str, str] = field(default_factory=dict)
    preview: pd.DataFrame = field(default_factory=pd.DataFrame)
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    pair: tuple[str, str] | None = None
    swapped: tuple[str, ...] = ()
    runs: tuple[str, str] | None = None
    graded: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    scale: tuple[float, float] | None = None
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    slices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    files: tuple[FileRead, ...] = ()

    @property
    def names(self) -> tuple[str, str]:
        """What to call the student and the teacher."""
        return self.pair or ("student", "teacher")

    @property
    def filters(self) -> dict[str, tuple[str, ...]]:
        """The values that were kept of each filtered column, before or after rows were gathered."""
        return {column: kept for column, kept in {**self.where, **self.slices}.items() if kept}

    @property
    def rows_kept(self) -> str:
        """All the filters in words, such as `depth is D4 or D5`. It is empty if there are none."""
        return " and ".join(f"{column} is {' or '.join(kept)}" for column, kept in self.filters.items())
