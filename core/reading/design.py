"""How a file's questions were drawn and chosen: in clusters that share a passage, behind a gate, or by a selection."""

import os
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import Notice
from rarscope.core.data.gate import infer_gate, passes
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.table import Table, enough_clusters
from rarscope.core.metrics.assumptions import top_rows_missing
from rarscope.core.reading import cells, names
from rarscope.core.reading.sheet import Sheet, notice_if

SHARED_STEM = "(shared question stem)"
NO_CLUSTER = "none"

_PASSAGE = re.compile(r"(^|_)(theory|passage|context|story|document|article|paragraph|cluster)(_(id|text|name))?$")
_STEM_CHARACTERS = 120
_SAMPLE_ROWS = 20_000
_GATE = r"(?i)threshold|ceiling|(^|[^a-z])gate|headroom|too.easy|student.*above"
_NOT_GATE = (
    r"(?i)error|fail|time.?out|exception|empty|pending|refus|missing|invalid|unscored|capped|too.long|leak|limit"
)


def is_simulated(sheet: Sheet) -> bool:
    return bool(sheet.rows_with(sheet.named("simulated"), ("true", "simulated", "yes", "1")).all())


def preselection(sheet: Sheet) -> tuple[str | None, list[Notice]]:
    """Return how an export's rows were selected, with a notice. Any other file has neither."""
    chosen = "; ".join(cells.distinct(sheet.column("rarscope_selection").dropna().drop_duplicates())[:3])
    message = (
        f"These rows were already selected ({chosen}). The model and the noise-only test take them for a whole file "
        "and would be fooled: open the full file for those."
    )
    return chosen or None, notice_if(chosen, "preselected", message)


def gate_of(
    sheet: Sheet, reason: str | None, original: Measurement, skipped: Mask, *, may_infer: bool
) -> tuple[float | None, bool, list[Notice]]:
    """Return the file's gate and whether it was inferred. Skips that it does not explain get a notice."""
    unlabelled, student = np.isnan(original.delta), original.student
    if unlabelled.all():
        return None, False, []
    codes, reasons = sheet.labels(reason)
    texts = cells.text(pd.Series([*reasons, ""]))
    failed, said = cells.matches(texts, _NOT_GATE)[codes], cells.matches(texts, _GATE)[codes]
    # A gate may explain the skipped rows that say so if any do, and otherwise all but the plain errors.
    gated = unlabelled & ~failed & (said | ~(said & ~failed).any())
    stated, notices = _stated_gate(sheet, original, gated)
    gate = stated
    if stated is None and may_infer and student is not None:
        gate = infer_gate(original, gated)
        if gate is None and original.counts and top_rows_missing(original.counts):
            # Allowing for a gate that was not there costs a little precision and biases nothing.
            gate = float(np.nanmax(student))
            message = (
                f"No student reward is above {gate:.4g}, though some should be, so the figures allow for a gate whose "
                f"skipped rows were deleted: set the gate to {gate:.4g} to confirm that, or to 1 if there was none "
                "(--gate)."
            )
            notices.append(Notice("gate_possible", message))
    unexplained = unlabelled & ~(skipped if student is None else student > np.array(gate, float))
    given = np.array(reasons)[np.unique(codes[unexplained & (codes >= 0)])]
    advice = "Such rows count as skipped, never as zero."
    if len(given):
        advice += f" Reasons given: {cells.some(given)}."
    before = "One side's result is missing, with no gate to explain it,"
    return gate, gate != stated, notices + sheet.notice("unexplained_skips", unexplained, before, advice)


def _stated_gate(sheet: Sheet, original: Measurement, gated: Mask) -> tuple[float | None, list[Notice]]:
    column = sheet.named("gate")
    values = pd.Series(sheet.read_numbers(column).values).dropna().unique()
    if original.student is None or not len(values):
        return None, []
    gate = float(values[0])
    if len(values) > 1 or not 0 <= gate <= 1:
        return None, [Notice("gate_mismatch", f"'{column}' is not one value from 0 to 1 throughout. It was not used.")]
    passed = passes(original.student, gate)
    wrong = (gated & passed) | (~np.isnan(original.delta) & ~passed)
    before = f"'{column}' is {gate:g}, but the skips do not follow it"
    notices = sheet.notice("gate_mismatch", wrong, before, "It was not used.")
    return None if notices else gate, notices


def with_cluster(table: Table, column: str | None) -> Table:
    """Return the table clustered by `column`, by the suggested one for None, or not at all for "none"."""
    name = column or table.suggested_cluster
    if name is None or name.lower() == NO_CLUSTER:
        return replace(table, cluster=None, cluster_column=None, cluster_found=False)
    if column is None and table.cluster_found:
        return table
    name = names.column_meant(table.frame.columns, name)
    return replace(table, cluster=_labels(table, name), cluster_column=name, cluster_found=column is None)


def with_found_cluster(table: Table) -> Table:
    """Return the table clustered by the first column that is named like a passage and has many groups, or by stems."""
    frame, question = table.frame, table.roles.get("question")
    shared = [name for name in frame.columns if _PASSAGE.search(cells.slug(name)) and _has_groups(frame[name])]
    shared.sort(key=lambda name: (not names.is_id(name), name))
    if not shared and question and _share_stems(frame[question]):
        shared = [SHARED_STEM]
    for name in shared:
        if enough_clusters(labels := _labels(table, name)):
            return replace(table, cluster=labels, cluster_column=name, cluster_found=True, suggested_cluster=name)
    return table


def _labels(table: Table, column: str) -> Ints:
    """Number the groups in an order that does not depend on the rows'. A row with no value stands alone."""
    derived = column == SHARED_STEM and column not in table.frame.columns and "question" in table.roles
    values = _stems(table.column(table.roles["question"])) if derived else table.column(column)
    if not cells.is_number(values):
        values = cells.series(pc.utf8_trim_whitespace(cells.text(values)))
        values = values.mask(values.isin(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "-"]))
    codes, distinct = pd.factorize(values, sort=True)
    alone = np.flatnonzero(codes < 0)
    if "id" in table.roles:
        alone = alone[np.argsort(table.column(table.roles["id"]).iloc[alone].fillna("").to_numpy(), kind="stable")]
    codes[alone] = len(distinct) + np.arange(len(alone))
    return codes.astype(np.int32)


@memoized()
def cluster_choices(table: Table) -> list[str]:
    """Columns that group the questions, the suggested one first."""
    outcomes = names.omit(table.roles, ("id", "question")).values()
    leaking = (name for name, detector in table.detectors.items() if detector.uses_teacher)
    frame = table.frame.drop(columns=[*outcomes, *leaking], errors="ignore")
    choices = [
        name
        for name in frame.columns
        if (frame[name].dtype.kind not in "fb" or _PASSAGE.search(cells.slug(name))) and _has_groups(frame[name])
    ]
    return list(dict.fromkeys(filter(None, [table.suggested_cluster, *choices])))


def _share_stems(questions: pd.Series) -> bool:
    sample = questions.head(_SAMPLE_ROWS)
    sizes = _stems(sample).value_counts()
    return bool(sizes[sizes > 1].sum() >= 0.2 * len(sample))


def _has_groups(column: pd.Series) -> bool:
    """Whether a column has repeats, and more than one value."""
    if not (cells.is_text(column) or cells.is_number(column)):
        return False
    return any(1 < part.nunique() < part.count() for part in (column.head(_SAMPLE_ROWS), column))


def _stems(questions: pd.Series) -> pd.Series:
    """Each question up to its last sentence or line, where that much is long enough to be a passage.

    Closing sentences that all questions share are an instruction, so they do not count as the last.
    """
    text = pc.utf8_trim_whitespace(cells.text(questions))
    ends = pc.utf8_slice_codeunits(text, -400)
    backwards = pc.min_max(pc.utf8_reverse(ends)).as_py()
    common = len(os.path.commonprefix(list(map(cells.spell_or_blank, backwards.values()))))  # noqa: RUF071
    text = pc.utf8_slice_codeunits(text, 0, -common) if common else text
    # Read backwards, the last sentence comes first, and the search stops there.
    parts = pc.split_pattern_regex(pc.utf8_reverse(text), r"\n|\s[.?!]", max_splits=1)
    stems = cells.series(pc.binary_join(pc.list_slice(parts, 1, 2), pc.cast("", "large_string")))
    return stems.where(stems.str.len() >= _STEM_CHARACTERS)
