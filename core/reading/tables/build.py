"""From a sheet with one row a question to the validated table."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Ints
from rarscope.core.data.export_record import spent_heldout
from rarscope.core.data.measurement import SampleLists
from rarscope.core.data.reading import Reading
from rarscope.core.data.table import Table
from rarscope.core.reading import cells
from rarscope.core.reading.names import SIDES
from rarscope.core.reading.sheet import Sheet
from rarscope.core.reading.tables.clusters import with_found_cluster
from rarscope.core.reading.tables.new_rewrite import read_new_rewrite
from rarscope.core.reading.tables.outcomes import read_outcomes, require_labelled
from rarscope.core.reading.tables.scores import find_detectors
from rarscope.core.reading.tables.skips import settle_gate, stated_skips


@dataclass(frozen=True, eq=False)
class _HeldTexts:
    frame: pd.DataFrame

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    def fetch(self, positions: Ints) -> Iterator[dict[str, Any]]:
        return ({name: _listed(column.iloc[at]) for name, column in self.frame.items()} for at in positions)


def _listed(cell: Any) -> list[str] | None:
    return json.loads(cell) if isinstance(cell, str) else cell if isinstance(cell, list) else None


def build_table(sheet: Sheet, reading: Reading, k: int | None) -> Table:
    _note_duplicate_ids(sheet)
    _note_unread_samples(sheet)
    skipped = stated_skips(sheet)
    cells.hand_back_memory()
    outcomes = read_outcomes(sheet, k, skipped)
    if not sheet.presets.get("unlabelled"):
        require_labelled(sheet, outcomes.original, skipped)
    preselected = _preselected(sheet)
    gate, gate_inferred = settle_gate(
        sheet, outcomes.original, may_infer=preselected is None and "unlabelled" not in sheet.presets
    )
    detectors = find_detectors(sheet, outcomes.original)
    frame = sheet.frame.reset_index(drop=True)
    samples: list[SampleLists | None] = []
    for side, lists in zip(SIDES, outcomes.lists, strict=True):
        if lists is not None:
            frame[sheet.roles[f"{side}_samples"]] = lists.to_column()  # one spelling, and the same memory
        rebuilt = side in sheet.rebuilt
        counted = lists is not None and lists.binary and not sheet.scores_only
        samples.append(SampleLists(lists.values, lists.offsets, rebuilt) if lists and counted else None)
    texts = [name for name in frame if name.endswith("_texts")]
    table = Table(
        selection=outcomes.selection,
        stored_texts=_HeldTexts(frame[texts]),
        name=sheet.name,
        digest=reading.files[0].digest,
        frame=frame,
        positions=np.arange(len(frame)),
        original=outcomes.original,
        heldout=outcomes.heldout or sheet.heldout,
        new_rewrite=read_new_rewrite(sheet, outcomes.original),
        student_samples=samples[0],
        teacher_samples=samples[1],
        detectors=detectors,
        roles=dict(sheet.roles),
        k_inferred=(outcomes.k_inferred or sheet.k_inferred) and not sheet.scores_only,
        no_counts_reason=outcomes.no_counts_reason,
        gate=gate,
        gate_inferred=gate_inferred,
        preselected=preselected,
        simulated=is_simulated(sheet),
        notices=tuple(sheet.notices),
        heldout_spent=spent_heldout(preselected or ""),
        reading=reading,
    )
    return with_found_cluster(table)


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


def is_simulated(sheet: Sheet) -> bool:
    column = sheet.named("simulated")
    marks = set() if column is None else set(cells.folded(sheet.frame[column].drop_duplicates()).to_pylist())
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
