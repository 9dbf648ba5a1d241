"""The one reading path: any source in, its conditions gathered, and any pair of them out as a validated table."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.gate import with_gate
from rarscope.core.data.reading import FileRead, Reading
from rarscope.core.data.table import Table
from rarscope.core.reading import cells
from rarscope.core.reading.columns import groups
from rarscope.core.reading.columns.roles import Overrides, assign_roles
from rarscope.core.reading.conditions.finding import gather_source, gather_whole
from rarscope.core.reading.conditions.gathering import Gathered, gather_runs
from rarscope.core.reading.files.formats import load
from rarscope.core.reading.files.sources import names_apart
from rarscope.core.reading.harnesses.log import confirm_metric
from rarscope.core.reading.names import GRADE_ROLES, ROLES, SIDES
from rarscope.core.reading.options import Options, Progress, Request, Source, check_names, check_source
from rarscope.core.reading.sheet import Sheet, find_column, settle_types
from rarscope.core.reading.tables import joins
from rarscope.core.reading.tables.build import build_table
from rarscope.core.reading.tables.clusters import with_cluster
from rarscope.core.reading.tables.lineup import Lineup, line_up
from rarscope.core.reading.unclear import Unclear
from rarscope.core.reading.vectors import with_vectors


def read_frame(source: Source, *, encoding: str | None = None) -> pd.DataFrame:
    """Any supported source as a tidy frame, with no roles demanded. Ids, questions and answers stay as typed."""
    sheet = load(source, Request(encoding=Options.checked(encoding=encoding).encoding))
    settle_types(sheet)
    frame = sheet.frame.reset_index(drop=True)
    frame.attrs["notices"] = tuple(sheet.notices)
    return frame


def read_table(
    source: Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    pair: Sequence[str] | None = None,
    where: Mapping[str, str | Sequence[str]] | None = None,
    k: int | Literal["none"] | None = None,
    scale: tuple[float, float] | None = None,
    gate: float | None = None,
    cluster: str | None = None,
    teacher: Source | None = None,
    scores: Source | None = None,
    remeasured: Source | None = None,
    vectors: Source | None = None,
    metric: str | None = None,
    encoding: str | None = None,
    outcomes: bool = True,
    progress: Progress | None = None,
) -> Table:
    """Read and validate a student's and a teacher's results.

    Args:
        source: A file, a folder, a pattern, hf://datasets/..., an `Upload`, a list of those, or a DataFrame.
        columns: Role -> column or dotted path, where names do not tell. None or "" says that a role has no column.
        pair: The student and the teacher: two values of the condition column, two columns, or names for two runs.
        where: Column -> the values to keep. This comes before a question's rows are gathered.
        k: Samples a side, for a file without sample lists. "none" says that rewards are scores, not counts.
        scale: The lowest and the highest grade, such as (0, 10).
        gate: Skip the rows whose student reward is above this.
        cluster: A column whose equal values mark questions that are not independent. By default a theory or passage
            that questions share is found and applied; "none" turns that off.
        teacher: The teacher's run, paired by id. `source` is then the student's.
        scores: A file of detector scores, joined by id.
        remeasured: Fresh samples on both sides, joined by id: one file, or a list of the student's and teacher's runs.
        vectors: Embeddings or hidden states to learn from, joined by id: a .npz or Parquet file.
        metric: The scorer, metric or filter to take from a harness log that has several.
        encoding: The encoding of text files, if it is not detected right.
        outcomes: False also accepts questions that have no results, or only the student's.
        progress: Called with the fraction done and what is being done.

    Raises:
        RarscopeError: For any bad input. Where a file is only unclear, the message gives our best reading.
    """
    options = Options.checked(
        columns=columns, conditions=pair, where=where, k=k, scale=scale, metric=metric, encoding=encoding
    )
    check_names(cluster=cluster)
    if len(options.conditions) > 2:
        raise RarscopeError(f"The pair is {pair!r}. Give two names, the student's first.")
    try:
        table = read_conditions(
            source, options, teacher=teacher, scores=scores, remeasured=remeasured, progress=progress
        ).table(gate=gate)
    except RarscopeError:
        if outcomes or teacher is not None:
            raise
        opener = _Opener({"source": source}, options, lambda fraction, message: None)
        sheet = opener.open("source", options.columns)
        sheet.presets = {"unlabelled": "yes"}
        table = build_table(sheet, Reading(files=tuple(opener.opened)), options.k)
        table = replace(table, notices=tuple(each for each in table.notices if each.code != "unexplained_skips"))
    table = _keep_questions(with_vectors(table, vectors), options.where)
    if cluster:
        table = with_cluster(table, find_column(table.frame, cluster) or cluster)
    if progress:
        progress(1.0, "Done")
    return table


@dataclass(frozen=True, eq=False)
class Conditions:
    """Every condition of a source, read once. Made by `read_conditions`. Three or more also have a `lineup`."""

    gathered: Gathered
    options: Options
    files: tuple[FileRead, ...]
    fresh: Gathered | None = None
    scores: Sheet | None = None
    lineup: Lineup | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.gathered.names

    @property
    def question_filters(self) -> dict[str, tuple[str, ...]]:
        """The caller's filters that were not applied in reading, being on columns with one value a question."""
        return {name: kept for name, kept in self.options.where.items() if name not in self.gathered.reading.where}

    def table(self, pair: Sequence[str] | None = None, *, gate: float | None = None) -> Table:
        """Return the table with these two of `names` as student and teacher, reading no file.

        Raises:
            Unclear: If no pair is given, and the source does not say which it is.
        """
        if gate is not None and not isinstance(gate, Real):
            raise RarscopeError(f"The gate is {gate!r}. Give a number from 0 to 1.")
        options = self.options
        given = pair or (self.lineup and options.conditions) or self.gathered.default_pair()
        student, teacher = (groups.find_label(self.names, name) or name for name in given)
        pair = (student, teacher)
        sheet, reading = self.gathered.pair(*pair)
        if self.fresh is not None:
            joins.join_remeasured(sheet, _fresh_pair(self.fresh, pair), options.k)
        if self.scores is not None:
            joins.join_scores(sheet, self.scores.copy())
        sheet.scores_only = options.scores_only
        table = build_table(sheet, replace(reading, files=self.files), options.k)
        if self.lineup is not None:
            table = self.lineup.added_to(table, sheet, pair)
        cells.hand_back_memory()
        return table if gate is None else with_gate(table, gate)


def read_conditions(
    source: Source,
    options: Options,
    *,
    teacher: Source | None = None,
    scores: Source | None = None,
    remeasured: Source | None = None,
    progress: Progress | None = None,
) -> Conditions:
    """Read the files, and gather each condition's results by question. See `read_table` for the arguments.

    Of `options.where`, only the filters that must come before gathering are applied. `Reading.where` lists them.
    """
    others = {"teacher": teacher, "remeasured": remeasured, "scores": scores}
    sources = {"source": source} | {part: file for part, file in others.items() if file is not None}
    for part, file in sources.items():
        check_source(part, file)
    opener = _Opener(sources, options, progress or (lambda fraction, message: None))
    opener.report(0.0, "Opening the file")
    sheets = [opener.open("source", options.columns, side=None if teacher is None else "student")]
    if teacher is not None:
        sheets.append(opener.open("teacher", options.columns, side="teacher"))
        if sheets[0].name == sheets[1].name:
            for place, name in enumerate(names_apart(sheets[0].name, source, teacher)):
                sheets[place].name, opener.opened[place] = name, replace(opener.opened[place], name=name)
    confirm_metric(sheets, options.metric)
    if teacher is None:
        whole = gather_whole(sheets[0], options)
        gathered = whole or gather_source(sheets[0], options)
    elif options.compared:
        raise RarscopeError("To compare three or more runs, give them all as the first file, with no teacher's run.")
    else:
        whole, gathered = None, gather_runs(sheets[0], sheets[1], options)
    fresh = None if remeasured is None else _gather_fresh(opener, whole.names if whole else ())
    joined = None
    if scores is not None:
        keys = {role: options.columns.get(role) or sheets[0].roles.get(role) for role in ("id", "question", "task")}
        only_keys = {role: keys.get(role) for role in ROLES if keys.get(role) or role not in ("id", "question")}
        try:
            joined = opener.open("scores", only_keys)
        except Unclear as unclear:  # the caller's roles are for the main file, so there is nothing to ask
            raise RarscopeError(unclear.problem) from None
    opener.report(0.8, "Checking the rows")
    files = tuple(opener.opened)
    return Conditions(gathered, options, files, fresh, joined, line_up(whole, fresh, files) if whole else None)


@dataclass
class _Opener:
    """Opens the sources in turn, each as a sheet whose columns have their roles, and shares the progress among them.

    `sources` are keyed by their part: source, teacher, scores or remeasured.
    """

    sources: Mapping[str, Source]
    options: Options
    report: Progress
    opened: list[FileRead] = field(default_factory=list)

    def open(self, part: str, overrides: Overrides, *, side: str | None = None) -> Sheet:
        """Only the main file, when it comes alone, must have every column that the overrides name."""
        options, share = self.options, 0.8 / len(self.sources)
        done = share * len(self.opened)
        if side:
            other = SIDES[side == "student"]
            overrides = {role: name for role, name in overrides.items() if not role.startswith(other)}
        request = Request(
            wanted=[*filter(None, overrides.values()), *options.conditions, *options.compared, *options.where],
            as_text=[name for name in (overrides.get("id"), overrides.get("question")) if name],
            metric=options.metric,
            encoding=options.encoding,
            among_others=side is not None or part != "source",
            progress=lambda fraction, message: self.report(done + share * min(fraction, 1), message),
        )
        sheet = load(self.sources[part], request)
        self.opened.append(FileRead(part, sheet.name, sheet.digest, sheet.encoding))
        sheet.side, sheet.stands_alone, sheet.options = side, side is not None, options
        if options.metric and not sheet.is_log and find_column(sheet.frame, options.metric):
            overrides = {"correct": options.metric, **overrides}
        assign_roles(sheet, overrides, lenient=request.among_others)
        settle_types(sheet, [sheet.roles[role] for role in ("id", "question", "rewrite") if role in sheet.roles])
        return sheet


def _gather_fresh(opener: _Opener, every_name: tuple[str, ...]) -> Gathered:
    """Fresh samples come in any shape. The caller's pair applies to them only if they use its names."""
    sheet = opener.open("remeasured", {role: name for role, name in opener.options.columns.items() if name})
    options = replace(opener.options, k=None)
    for wanted in filter(None, (every_name, options.conditions)):
        with suppress(Unclear):
            return gather_source(sheet.copy(), replace(options, conditions=wanted))
    try:
        return gather_source(sheet, replace(options, conditions=()))
    except Unclear as unclear:
        raise RarscopeError(f"{unclear.problem} {joins.BOTH_SIDES}") from None


def _fresh_pair(fresh: Gathered, pair: tuple[str, str]) -> Sheet:
    try:
        return fresh.pair(*(pair if set(pair) <= set(fresh.names) else fresh.default_pair()))[0]
    except Unclear as unclear:
        raise RarscopeError(f"{unclear.problem} Name the fresh samples' conditions as the main file does.") from None


def _keep_questions(table: Table, where: Mapping[str, tuple[str, ...]]) -> Table:
    """Apply the filters on columns that have one value a question."""
    for name, kept in where.items():
        if name in (table.roles.get(role) for role in (*GRADE_ROLES, "delta")):
            raise RarscopeError(f"where cannot keep rows by '{name}': that is a selection. Use Analysis.select.")
        if name not in table.reading.where:
            codes, labels = groups.labels(table.column(name))
            if unknown := [value for value in kept if value not in labels]:
                raise RarscopeError(
                    f"{table.name} has no rows with {name}={unknown[0]}. It has: {cells.some(labels, 20)}."
                )
            table = table.keep(np.isin(codes, [labels.index(value) for value in kept]))
    return table
