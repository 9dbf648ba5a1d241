"""The way in: load, propose, apply and pair, in that order."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.table import Table
from rarscope.core.reading import cells, names, offers, roles
from rarscope.core.reading.apply import apply
from rarscope.core.reading.conditions import condition_table
from rarscope.core.reading.design import with_cluster
from rarscope.core.reading.fresh import BOTH_SIDES
from rarscope.core.reading.load import load
from rarscope.core.reading.pairs import pair_table
from rarscope.core.reading.propose import propose
from rarscope.core.reading.runs import Runs
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.spec import Doubt, Progress, Source, Spec, check_name
from rarscope.core.reading.vectors import with_vectors


def read_frame(source: Source, *, encoding: str | None = None) -> pd.DataFrame:
    """Return any supported source as a tidy frame, with no roles demanded. Ids, questions and answers stay as typed.

    What was worked around is in the frame's `attrs["notices"]`.
    """
    sheet = load({"source": source}, Spec.of(encoding=encoding, needs="questions"), _quiet)
    frame = sheet.frame.drop(columns=list(sheet.nested)).reset_index(drop=True)
    frame.attrs["notices"] = sheet.notices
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
        where: Column -> the values to keep. Case does not matter.
        k: Samples a side, for a file without sample lists. "none" says that rewards are scores, not counts.
        scale: The worst and the best grade, such as (0, 10), or (1, 0) for error rates.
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
        RarscopeError: For any bad input. Where a file is only unclear, the message gives the readings that work.

    >>> import pandas as pd
    >>> table = read_table(pd.DataFrame({"bare": [0.25, 0.5], "hinted": [0.75, 0.5]}), pair=("bare", "hinted"), k=4)
    >>> table.original.delta.tolist()
    [0.5, 0.0]
    """
    settings = {"columns": columns, "pair": pair, "where": where, "k": k, "scale": scale, "metric": metric}
    spec = Spec.of(**settings, encoding=encoding, needs="pair" if outcomes else "questions")
    cluster = check_name("cluster", cluster)
    runs = read_runs(source, spec, teacher=teacher, scores=scores, remeasured=remeasured, progress=progress)
    table = pair_table(runs, *runs.usual_pair, gate=gate)
    if vectors is not None:
        table = with_vectors(table, vectors)
    for name, kept in question_filters(runs, spec).items():
        name = names.column_meant(table.frame.columns, name)
        sheet = runs.questions.on(table.column(name).to_frame())
        sheet.check_labels(name, kept)
        table = table.keep(sheet.rows_with(name, kept))
    return with_cluster(table, cluster) if cluster else table


def question_filters(runs: Runs, given: Spec) -> dict[str, tuple[str, ...]]:
    """Return the user's filters that reading has not applied, being on columns with one value a question."""
    return {name: kept for name, kept in given.where.items() if not names.find_column(runs.spec.where, name)}


def read_runs(
    source: Source,
    given: Spec,
    *,
    teacher: Source | None = None,
    scores: Source | None = None,
    remeasured: Source | None = None,
    progress: Progress | None = None,
) -> Runs:
    """Read the files, and gather every condition's results by question. `read_table` describes the arguments.

    Raises:
        Unclear: Where only the user can say how the source is to be read.
    """
    report = progress or _quiet
    if teacher is not None and given.conditions:
        raise RarscopeError("To compare three or more runs, give them all as the first file, with no teacher's run.")
    sources = {"source": source} if teacher is None else {"source": source, "teacher": teacher}
    sheet = load(sources, given, lambda fraction, message: report(0.8 * fraction, message))
    report(0.8, "Checking the rows")
    try:
        runs = _settled(sheet, given)
    except Doubt as doubt:
        raise offers.ask(sheet, given, doubt, _settled) from None
    files = sheet.files
    if remeasured is not None:
        fresh = _fresh(remeasured, given, runs)
        runs, files = replace(runs, fresh=fresh), files + fresh.questions.files
    if scores is not None:
        joined = load({"scores": scores}, given, _quiet)
        keys = {"id": "id", "question": "question"} | names.pick(runs.spec.roles, ("id", "question", "task"))
        runs = replace(runs, scores=(joined, roles.find_roles(joined, keys, ("id", "question"))))
        files += joined.files
    report(1.0, "Done")
    return replace(runs, reading=replace(runs.reading, files=files))


def _quiet(fraction: float, message: str) -> None:
    """Report no progress."""


def _settled(sheet: Sheet, given: Spec) -> Runs:
    """Propose and apply. A user who wants only a pair is not stopped by a fault in some other condition."""
    try:
        runs = apply(sheet, propose(sheet, given))
        if runs.are_many:
            condition_table(runs)
    except RarscopeError as error:
        if given.conditions or not given.pair or len(sheet.files) > 1:
            raise
        notice = Notice("conditions_unread", f"Only the pair was read, so the conditions are not compared. {error}")
        runs = apply(sheet, propose(sheet, replace(given, conditions=given.pair)).noting(notice))
    if given.needs == "conditions" and not runs.are_many:
        raise RarscopeError(
            f"{sheet.name} has two conditions, and a comparison needs three or more. Analyse it as a pair, or name "
            "the columns to compare (--condition)."
        )
    if not runs.spec.pair and not (runs.are_many and given.needs in ("any pair", "conditions")):
        problem = f"{sheet.name} has {len(runs.names)} conditions: {cells.some(runs.names, 20)}."
        raise Doubt(f"{problem} Say which is the student and which the teacher.", {"pair": runs.usual_pair})
    return runs


def _fresh(source: Source, given: Spec, main: Runs) -> Runs:
    """Fresh samples come in any shape. The user's settings apply to them only where they use the same names."""
    sheet = load({"remeasured": source}, given, _quiet)
    if not np.nansum(sheet.numbers(first := sheet.named("k_original"))):  # With no originals, all are fresh.
        sheet = sheet.without(first)
    columns = {role: name for role, name in given.columns.items() if sheet.named(name)}
    own = replace(given, columns=columns, conditions=(), k=None if given.samples_a_side else given.k, needs="any pair")
    if given.is_reversed and not any(sheet.named(run.graded) for run in main.runs):
        own = replace(own, scale=None)
    # The main file's names are tried first, then the user's pair, and then whatever the fresh file itself shows.
    for spec in (replace(own, conditions=main.names), own) if main.are_many else (own,):
        with suppress(Doubt):
            return _settled(sheet, spec)
    try:
        return _settled(sheet, replace(own, pair=()))
    except Doubt as doubt:
        raise RarscopeError(f"{doubt} {BOTH_SIDES}") from None
