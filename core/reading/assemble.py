"""The one reading path: any source in, a validated table out."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.export_record import spent_heldout
from rarscope.core.data.gate import with_gate
from rarscope.core.data.measurement import SampleLists
from rarscope.core.data.table import Table
from rarscope.core.reading import cells, joins, limits, runs
from rarscope.core.reading.columns.clusters import suggest_cluster, with_cluster
from rarscope.core.reading.columns.outcomes import read_outcomes, require_labelled
from rarscope.core.reading.columns.roles import Overrides, ask_for_roles, assign_roles, find_column, has_deltas
from rarscope.core.reading.columns.scores import find_detectors
from rarscope.core.reading.columns.skips import settle_gate, stated_skips
from rarscope.core.reading.files.formats import Request, load
from rarscope.core.reading.files.sources import Progress, Source, Upload
from rarscope.core.reading.files.totals import drop_totals
from rarscope.core.reading.names import ROLES, SIDES
from rarscope.core.reading.sheet import Sheet, settle_types


def read_frame(source: Source) -> pd.DataFrame:
    """Any supported file as a tidy frame, with no roles demanded. Ids, questions and answers stay as typed."""
    sheet, _ = load(source, Request())
    settle_types(sheet)
    return sheet.frame.reset_index(drop=True)


def read_table(
    source: Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    k: int | Literal["none"] | None = None,
    gate: float | None = None,
    cluster: str | None = None,
    teacher: Source | None = None,
    scores: Source | None = None,
    remeasured: Source | None = None,
    metric: str | None = None,
    progress: Progress | None = None,
) -> Table:
    """Read and validate annotations.

    Args:
        source: A path (a file, a folder of Parquet shards or hf://datasets/...), a DataFrame or an `Upload`.
        columns: Role -> column, where names do not tell. None or "" says that a role has no column. See `ROLES`.
        k: Samples a side, for a file without sample lists. "none" says that rewards are scores, not counts.
        gate: Skip the rows whose student reward is above this.
        cluster: A column whose equal values mark questions that are not independent.
        teacher: The teacher's run, paired by id. `source` is then the student's.
        scores: A file of detector scores, joined by id.
        remeasured: A file of fresh samples on both sides, joined by id.
        metric: The scorer, metric or filter to take from a harness log that has several.
        progress: Called with the fraction done and what is being done.

    Raises:
        RarscopeError: For any bad input. `RolesNeeded`, `MetricNeeded` and `SecondRunNeeded` say what to supply.
    """
    _check_files(source, teacher=teacher, scores=scores, remeasured=remeasured)
    _check_options(columns, k, gate, cluster=cluster, metric=metric)
    scores_only = k == "none"
    k = None if k is None or k == "none" else int(k)
    overrides = dict(columns or {})
    report = progress or (lambda fraction, message: None)
    opener = _Opener(
        metric, report, share=0.8 / sum(file is not None for file in (source, teacher, scores, remeasured))
    )
    report(0.0, "Opening the file")
    if teacher is None:
        sheet, digest = opener.open(source, overrides)
        sheet = runs.gather_samples(sheet)
    else:
        sheet, digest = opener.open(source, _without(overrides, "teacher"), lenient=True)
        second, _ = opener.open(teacher, _without(overrides, "student"), lenient=True)
        for role, name in overrides.items():
            if name and not (find_column(sheet, name) or find_column(second, name)):
                ask_for_roles(sheet, f"has no column '{name}' to use as {role}, nor has {second.name}.")
        sheet = runs.pair_runs(sheet, second, k)
    if not has_deltas(sheet.roles):
        ask_for_roles(sheet, "has no columns that give a delta: it needs delta, or a result for each side.")
    if remeasured is not None:
        named = {role: name for role, name in overrides.items() if name}
        joins.join_remeasured(sheet, opener.open(remeasured, named, lenient=True)[0], k)
    if scores is not None:
        only_id = dict.fromkeys(ROLES.keys() - {"id"}) | {"id": overrides.get("id") or sheet.roles.get("id")}
        joins.join_scores(sheet, opener.open(scores, only_id, lenient=True)[0])
    report(0.8, "Checking the rows")
    sheet.scores_only = scores_only
    table = _build(sheet, digest, k)
    if gate is not None:
        table = with_gate(table, gate)
    if cluster:
        table = with_cluster(table, find_column(sheet, cluster) or cluster)
    pa.default_memory_pool().release_unused()
    report(1.0, "Done")
    return table


def _check_files(source: object, **others: object) -> None:
    given = {"source": source} | {name: file for name, file in others.items() if file is not None}
    for name, file in given.items():
        if not isinstance(file, str | os.PathLike | pd.DataFrame | Upload):
            raise RarscopeError(f"{name} is of type {type(file).__name__}. Give a path, a DataFrame or an Upload.")


def _check_options(columns: object, k: float | str | None, gate: object, **names: object) -> None:
    whole = isinstance(k, Real) and 1 <= k <= limits.MAX_SAMPLES and k == int(k)
    if not (k is None or whole or (isinstance(k, str) and k == "none")):
        raise RarscopeError(
            f"k is {k!r}. Give the samples a side, a whole number from 1 to {limits.MAX_SAMPLES:,}, "
            "or 'none' if the rewards are scores."
        )
    if gate is not None and not isinstance(gate, Real):
        raise RarscopeError(f"The gate is {gate!r}. Give a number from 0 to 1.")
    if columns is not None and not (
        isinstance(columns, Mapping)
        and all(isinstance(role, str) and isinstance(name, str | None) for role, name in columns.items())
    ):
        raise RarscopeError(f"columns is {columns!r}. Map each role to a column's name, as text: {{'id': 'task'}}.")
    for option, name in names.items():
        if not isinstance(name, str | None):
            raise RarscopeError(f"{option} is {name!r}. Give a name, as text.")


@dataclass
class _Opener:
    """Opens the files of one reading in turn, each with its share of the progress."""

    metric: str | None
    report: Progress
    share: float
    done: float = 0.0

    def open(self, source: Source, overrides: Overrides, *, lenient: bool = False) -> tuple[Sheet, str]:
        """`lenient` passes over the overrides that name a column of another file."""
        request = Request(
            wanted=[name for name in overrides.values() if name],
            as_text=[name for name in (overrides.get("id"), overrides.get("question")) if name],
            metric=self.metric,
            progress=lambda fraction, message: self.report(self.done + self.share * min(fraction, 1), message),
        )
        sheet, digest = load(source, request)
        self.done += self.share
        if lenient:
            overrides = {role: name for role, name in overrides.items() if not name or find_column(sheet, name)}
        assign_roles(sheet, overrides)
        if not sheet.is_log:
            drop_totals(sheet)
        settle_types(sheet, [sheet.roles[role] for role in ("id", "question", "rewrite") if role in sheet.roles])
        return sheet, digest


def _without(overrides: Overrides, side: str) -> Overrides:
    return {role: name for role, name in overrides.items() if not role.startswith(side)}


def _build(sheet: Sheet, digest: str, k: int | None) -> Table:
    _note_duplicate_ids(sheet)
    _note_unread_samples(sheet)
    skipped = stated_skips(sheet)
    pa.default_memory_pool().release_unused()  # Arrow keeps freed memory, which NumPy cannot reuse
    outcomes = read_outcomes(sheet, k, skipped)
    require_labelled(sheet, outcomes.original, skipped)
    preselected = _preselected(sheet)
    gate, gate_inferred = settle_gate(sheet, outcomes.original, may_infer=preselected is None)
    detectors = find_detectors(sheet, outcomes.original)
    frame = sheet.frame.reset_index(drop=True)
    samples: list[SampleLists | None] = []
    for side, lists in zip(SIDES, outcomes.lists, strict=True):
        if lists is not None:
            frame[sheet.roles[f"{side}_samples"]] = lists.to_column()  # one spelling, and the same memory
        rebuilt = side in sheet.rebuilt
        counted = lists is not None and lists.binary and not sheet.scores_only
        samples.append(SampleLists(lists.values, lists.offsets, rebuilt) if lists and counted else None)
    return Table(
        name=sheet.name,
        digest=digest,
        frame=frame,
        positions=np.arange(len(frame)),
        original=outcomes.original,
        heldout=outcomes.heldout,
        student_samples=samples[0],
        teacher_samples=samples[1],
        detectors=detectors,
        roles=dict(sheet.roles),
        k_inferred=(outcomes.k_inferred or sheet.k_inferred) and not sheet.scores_only,
        no_counts_reason=outcomes.no_counts_reason,
        gate=gate,
        gate_inferred=gate_inferred,
        suggested_cluster=suggest_cluster(frame, sheet.roles.get("question")),
        preselected=preselected,
        simulated=_is_simulated(sheet),
        notices=tuple(sheet.notices),
        heldout_spent=spent_heldout(preselected or ""),
    )


def _preselected(sheet: Sheet) -> str | None:
    column = sheet.named("rarscope_selection")
    rules = [] if column is None else cells.distinct(sheet.frame[column])
    if not any(rules):
        return None
    rule = "; ".join(rules[:3])
    sheet.note(
        "preselected",
        f"These rows were already selected ({rule}). The model and the noise-only test take them for a whole file "
        "and would be fooled: open the full file for those.",
    )
    return rule


def _is_simulated(sheet: Sheet) -> bool:
    column = sheet.named("simulated")
    marks = set() if column is None else set(cells.folded(sheet.frame[column]).unique().to_pylist())
    return bool(marks) and marks <= {"true", "simulated", "yes", "1"}


def _note_unread_samples(sheet: Sheet) -> None:
    for role in (f"{side}_samples" for side in SIDES):
        column = sheet.named(role)
        if column and role not in (*sheet.roles, *sheet.chosen) and sheet.frame[column].notna().any():
            example = cells.quote(sheet.frame[column].dropna().iloc[0])
            sheet.note("unread_samples", f"'{column}' was not used: {example} is not a list of grades like [1, 0, 1].")


def _note_duplicate_ids(sheet: Sheet) -> None:
    if "id" not in sheet.roles:
        return
    ids = sheet.frame[sheet.roles["id"]]
    if ids.nunique() < ids.count():
        sheet.note(
            "duplicate_ids",
            f"An earlier id appears again on {sheet.rows_label((ids.duplicated() & ids.notna()).to_numpy())}. Each "
            "row counts as a question of its own: remove the repeats, or cluster by the id.",
        )
