"""From files and choices to an analysis: the one path that pages, commands and the report all take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakKeyDictionary

from rarscope.core.analysis import Analysis
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.names import matching
from rarscope.core.data.reading import Reading
from rarscope.core.data.table import Table
from rarscope.core.learn.inputs import LEARNED
from rarscope.core.learn.learned import DOUBT, with_learned
from rarscope.core.reading import Runs, Spec, Upload, pair_table, read_runs, with_cluster
from rarscope.core.reading.names import find_column
from rarscope.core.reading.spec import Needs
from rarscope.core.reading.vectors import with_vectors
from rarscope.core.results.available import default_detectors
from rarscope.core.results.conditions import ConditionResults, results_under
from rarscope.core.results.origins import with_origins
from rarscope.core.results.selection import Selection
from rarscope.core.results.slices import as_spelled, filter_table
from rarscope.core.results.store import ResultStore
from rarscope.core.results.transfer import slices_of
from rarscope.dashboard.state.choices import Choices
from rarscope.dashboard.state.learned import learned_for

File = str | Path | Upload | tuple[str | Upload, ...]


@dataclass(frozen=True, eq=False)
class Inputs:
    file: File
    teacher: File | None = None
    scores: File | None = None
    remeasured: File | None = None
    vectors: File | None = None

    @property
    def extras(self) -> dict[str, File]:
        return {name: found for name, found in vars(self).items() if found and name != "file"}

    @property
    def all(self) -> list[File]:
        return [self.file, *self.extras.values()]


# Files with three or more conditions, kept while they are open so that another pair needs no reading.
_GATHERED: WeakKeyDictionary[Inputs, tuple[Choices, Runs]] = WeakKeyDictionary()


def each_of(file: File) -> tuple[str | Path | Upload, ...]:
    return file if isinstance(file, tuple) else (file,)


def names_of(file: File) -> list[str]:
    return [each.name if isinstance(each, Upload) else str(each) for each in each_of(file)]


def name_of(file: File) -> str:
    return ", ".join(names_of(file))


def roles_of(choices: Choices) -> dict[str, str]:
    if malformed := [entry for entry in choices.column if "=" not in entry]:
        raise RarscopeError(f"Write a column's role as ROLE=NAME, such as delta=gain; got '{malformed[0]}'.")
    return {role: name for role, _, name in (entry.partition("=") for entry in choices.column)}


def origins_of(choices: Choices) -> dict[str, str]:
    if malformed := [entry for entry in choices.origin if "=" not in entry]:
        raise RarscopeError(f"Write an origin as NAME=ORIGIN, such as probe=independent; got '{malformed[0]}'.")
    return {name: origin for name, _, origin in (entry.rpartition("=") for entry in choices.origin)}


def wanted_values(choices: Choices) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for column, _, value in (entry.partition("=") for entry in choices.where):
        found[column] = (*found.get(column, ()), value)
    return found


def spec_of(choices: Choices, needs: Needs) -> Spec:
    return Spec.of(
        columns=roles_of(choices),
        pair=choices.pair or None,
        conditions=choices.condition or None,
        where=wanted_values(choices),
        k=choices.k,
        scale=choices.scale or None,
        metric=choices.metric,
        encoding=choices.encoding,
        needs=needs,
    )


def choices_with(choices: Choices, spec: Spec) -> Choices:
    """The choices, with the file read as the spec says."""
    return replace(
        choices,
        column=tuple(f"{role}={name or ''}" for role, name in spec.columns.items()),
        pair=spec.pair,
        condition=spec.conditions,
        where=tuple(f"{column}={value}" for column, kept in spec.where.items() for value in kept),
        k=spec.k,
        scale=spec.scale or (),
        metric=spec.metric,
    )


def swapped(inputs: Inputs, choices: Choices, reading: Reading) -> tuple[Inputs, Choices]:
    """The same files with the student and the teacher in each other's place. Each keeps its name."""
    if inputs.teacher is None:
        return inputs, replace(choices, pair=reading.swapped)
    other = {"student": "teacher", "teacher": "student"}
    column = tuple(other.get(entry[:7], entry[:7]) + entry[7:] for entry in choices.column)
    pair = tuple(other.get(name, name) for name in choices.pair[::-1])
    return replace(inputs, file=inputs.teacher, teacher=inputs.file), replace(choices, pair=pair, column=column)


def load(
    inputs: Inputs,
    choices: Choices,
    progress: Callable[[float, str], None] | None = None,
    *,
    ask_for_pair: bool = False,
) -> Table:
    """Of the filters, the reader applies those that divide a question's rows. `results_for` applies the rest.

    Where three or more conditions come with no pair, the usual one is preset unless it is to be asked for.
    """
    unpaired = replace(choices, pair=(), gate=None)
    earlier, runs = _GATHERED.get(inputs, (unpaired, None))
    if runs is None or (earlier.reading, earlier.where) != (unpaired.reading, unpaired.where):
        spec = spec_of(choices, "pair" if ask_for_pair else "any pair")
        runs = read_runs(
            inputs.file,
            spec,
            teacher=inputs.teacher,
            scores=inputs.scores,
            remeasured=inputs.remeasured,
            progress=progress,
        )
    if runs.are_many:
        _GATHERED[inputs] = unpaired, runs
    table = pair_table(runs, *(choices.pair or runs.usual_pair), gate=choices.gate)
    return table if inputs.vectors is None else with_vectors(table, inputs.vectors)


def applied_when_read(table: Table, choices: Choices) -> tuple[str, ...]:
    """The filters that come before rows are gathered, so that changing one means reading the file again."""
    gathered_away = table.reading.values.keys() - set(table.frame.columns)
    early = {*table.reading.where, *gathered_away}
    return tuple(entry for entry in choices.where if find_column(early, entry.partition("=")[0]))


def reads_alike(table: Table, first: Choices, second: Choices) -> bool:
    """Whether `table`, read under the first choices, is what the second would give."""
    return first.reading == second.reading and applied_when_read(table, first) == applied_when_read(table, second)


def filters(table: Table, choices: Choices) -> dict[str, list[str]]:
    """The chosen slices by column. Names and slices may both hold `=`, so the file's columns settle the split."""
    found: dict[str, list[str]] = {}
    for entry in (entry for entry in choices.where if entry not in applied_when_read(table, choices)):
        columns = [str(name) for name in table.frame.columns if entry.lower().startswith(f"{name}=".lower())]
        if not columns:
            raise RarscopeError(f"Write a filter as COLUMN=VALUE, with a column of {table.name}; got '{entry}'.")
        size = max(map(len, columns))
        found.setdefault(entry[:size], []).append(entry[size + 1 :])
    return as_spelled(table, found)


def as_declared(table: Table, choices: Choices) -> Table:
    """The table with what the user has said of its scores' origins and its clusters."""
    origins = origins_of(choices)
    if choices.learn:  # It is not among the detectors yet.
        origins.pop(LEARNED, None)
    table = with_origins(table, origins)
    table = replace(table, student_cost=choices.student_cost_column) if choices.student_cost_column else table
    return with_cluster(table, choices.cluster) if choices.cluster else table


def results_for(as_read: Table, choices: Choices, progress: Callable[[float, str], None] | None = None) -> ResultStore:
    table = as_declared(as_read, choices)
    if choices.learn or choices.use:
        table = with_learned(table, learned_for(as_read, table, choices, progress))
        if origin := origins_of(choices).get(LEARNED):
            settled = tuple(notice for notice in table.notices if notice.code != DOUBT)
            table = with_origins(replace(table, notices=settled), {LEARNED: origin})
    return ResultStore(filter_table(table, filters(table, choices)), choices.samples)


def conditions_for(table: Table, choices: Choices) -> ConditionResults | None:
    """All the conditions compared, if there are three or more. The results outlast a change of pair."""
    if table.conditions is None:
        return None
    for_the_pair = {"the gate": choices.gate is not None, "the choice of samples": choices.samples != Choices.samples}
    slices = tuple((column, tuple(values)) for column, values in filters(table, choices).items())
    return results_under(table.conditions, choices.cluster, slices, tuple(filter(for_the_pair.get, for_the_pair)))


def analysis_for(results: ResultStore, choices: Choices) -> Analysis:
    lower, higher = (matching(names, results.labelled.table.detectors) for names in (choices.lower, choices.higher))
    chosen = default_detectors(results.labelled)
    if choices.across:
        slices_of(results.labelled, choices.across)  # A column that will not do is refused with the other choices.
    if choices.detector is not None:
        chosen = matching(choices.detector, results.labelled.table.detectors)
    return Analysis(
        results,
        tuple(dict.fromkeys((*chosen, *lower, *higher))),
        frozenset(lower),
        choices.cost,
        choices.oracle_fraction,
        not choices.as_measured,
        choices.cost_column,
        frozenset(higher),
    )


def selection_for(analysis: Analysis, choices: Choices) -> Selection:
    """With no rule or amount chosen yet, the analysis's own starting point."""
    by = choices.by or "delta"
    return analysis.select(by, **choices.amount) if choices.amount else analysis.first_selection(by)
