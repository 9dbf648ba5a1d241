"""From files and choices to an analysis: the one path that pages, commands and the report all take."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import Table
from rarscope.core.reading import Upload, read_table, with_cluster
from rarscope.core.results.rules import default_detectors
from rarscope.core.results.selection import Selection
from rarscope.core.results.slices import filter_table
from rarscope.core.results.store import ResultStore
from rarscope.dashboard.state.choices import Choices

File = str | Path | Upload


@dataclass(frozen=True, eq=False)
class Inputs:
    file: File
    teacher: File | None = None
    scores: File | None = None
    remeasured: File | None = None

    @property
    def extras(self) -> dict[str, File]:
        return {name: found for name in ("teacher", "scores", "remeasured") if (found := getattr(self, name))}

    @property
    def all(self) -> list[File]:
        return [self.file, *self.extras.values()]


def name_of(file: File) -> str:
    return file.name if isinstance(file, Upload) else str(file)


def load(inputs: Inputs, choices: Choices, progress: Callable[[float, str], None] | None = None) -> Table:
    if malformed := [entry for entry in choices.column if "=" not in entry]:
        raise RarscopeError(f"Write a column's role as ROLE=NAME, such as delta=gain; got '{malformed[0]}'.")
    return read_table(
        inputs.file,
        columns={role: name for role, _, name in (entry.partition("=") for entry in choices.column)},
        k=choices.k,
        gate=choices.gate,
        metric=choices.metric,
        teacher=inputs.teacher,
        scores=inputs.scores,
        remeasured=inputs.remeasured,
        progress=progress,
    )


def filters(table: Table, choices: Choices) -> dict[str, list[str]]:
    """The chosen slices by column. Names and slices may both hold `=`, so the file's columns settle the split."""
    found: dict[str, list[str]] = {}
    for entry in choices.where:
        columns = [str(name) for name in table.frame.columns if entry.startswith(f"{name}=")]
        if not columns:
            raise RarscopeError(f"Write a filter as COLUMN=VALUE, with a column of {table.name}; got '{entry}'.")
        column = max(columns, key=len)
        found.setdefault(column, []).append(entry[len(column) + 1 :])
    return found


def results_for(table: Table, choices: Choices) -> ResultStore:
    if choices.cluster:
        table = with_cluster(table, choices.cluster)
    return ResultStore(filter_table(table, filters(table, choices)), choices.samples)


def analysis_for(results: ResultStore, choices: Choices) -> Analysis:
    chosen = default_detectors(results.labelled) if choices.detector is None else choices.detector
    detectors = tuple(dict.fromkeys((*chosen, *choices.lower)))
    lower = frozenset(choices.lower)
    return Analysis(results, detectors, lower, choices.cost, choices.oracle_fraction, not choices.as_measured)


def selection_for(analysis: Analysis, choices: Choices) -> Selection:
    """With no rule or amount chosen yet, the analysis's own starting point."""
    by = choices.by or "delta"
    if (choices.threshold, choices.fraction, choices.rows) == (None, None, None):
        return analysis.first_selection(by)
    return analysis.select(by, choices.threshold, fraction=choices.fraction, rows=choices.rows)
