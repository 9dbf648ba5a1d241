"""Which rows were skipped, and whether a gate did it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarscope.core.data.arrays import Ints, Mask
from rarscope.core.data.gate import infer_gate, passes
from rarscope.core.data.measurement import Measurement
from rarscope.core.metrics.assumptions import top_rows_missing
from rarscope.core.reading import cells
from rarscope.core.reading.sheet import Sheet

_NO_REASON = pa.array(["false", "no", "0", "0.0", "ok", "not skipped", "not_skipped"])
_GATE = r"threshold|ceiling|(^|[^a-z])gate|headroom|too.easy|student.*above"
_NOT_GATE = r"error|fail|time.?out|exception|empty|pending|refus|missing|invalid|unscored|capped|too.long|leak|limit"


def stated_skips(sheet: Sheet) -> Mask:
    """Rows with a reason for being skipped."""
    if "skipped_reason" not in sheet.roles:
        return np.zeros(len(sheet.frame), dtype=bool)
    reasons, rows = _reasons(sheet)
    return cells.mask(pc.and_(pc.is_valid(reasons), pc.invert(pc.is_in(reasons, _NO_REASON))))[rows]


def _reasons(sheet: Sheet) -> tuple[pa.Array, Ints]:
    """The distinct reasons, and each row's place among them."""
    encoded = pc.dictionary_encode(cells.text(sheet.frame[sheet.roles["skipped_reason"]]), null_encoding="encode")
    return cells.folded(cells.series(encoded.dictionary)), encoded.indices.to_numpy()


def gated_rows(sheet: Sheet, original: Measurement) -> Mask:
    """The skipped rows that a gate may explain: those that say so if any do, else all but the plain errors."""
    unlabelled = np.isnan(original.delta)
    if "skipped_reason" not in sheet.roles:
        return unlabelled
    reasons, rows = _reasons(sheet)
    failed = cells.matches(reasons, _NOT_GATE)
    said = (cells.matches(reasons, _GATE) & ~failed)[rows]
    return unlabelled & (said if said.any() else ~failed[rows])


def settle_gate(sheet: Sheet, original: Measurement, *, may_infer: bool) -> tuple[float | None, bool]:
    """The file's gate, and whether it was inferred. Skips that it does not explain get a notice."""
    gated = gated_rows(sheet, original)
    gate = _stated_gate(sheet, original, gated)
    inferred = gate is None and may_infer
    if inferred:
        gate = infer_gate(original, gated)
        gate = _gate_of_deleted_rows(sheet, original) if gate is None else gate
    unlabelled = np.isnan(original.delta)
    if original.student is None:
        unexplained = unlabelled & ~stated_skips(sheet)
    elif gate is None:
        unexplained = unlabelled
    else:
        unexplained = unlabelled & ~(original.student > gate)
    if unexplained.any():
        column = sheet.roles.get("skipped_reason")
        reasons = cells.distinct(sheet.frame[column][unexplained]) if column else []
        sheet.note(
            "unexplained_skips",
            f"A result is missing, with no gate to explain it, on {sheet.rows_label(unexplained)}"
            f"{f' (reasons given: {cells.some(reasons)})' if len(reasons) else ''}. "
            "Such rows count as skipped, never as zero.",
        )
    return gate, inferred and gate is not None


def _gate_of_deleted_rows(sheet: Sheet, original: Measurement) -> float | None:
    """The highest student reward, if the rows above it seem to have been deleted.

    Correcting for a gate that was not there costs a little precision and biases nothing, so it is the safe preset.
    """
    if original.counts is None or original.student is None or not top_rows_missing(original.counts):
        return None
    top = float(np.nanmax(original.student))
    sheet.note(
        "gate_possible",
        f"No student reward is above {top:.4g}, though some should be, so the figures allow for a gate whose skipped "
        f"rows were deleted: set the gate to {top:.4g} to confirm that, or to 1 if there was none (--gate).",
    )
    return top


def _stated_gate(sheet: Sheet, original: Measurement, gated: Mask) -> float | None:
    column = sheet.named("gate")
    if column is None or original.student is None:
        return None
    values = sheet.read_numbers(column).values
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    gate = float(values[0])
    if (values != gate).any() or not 0 <= gate <= 1:
        sheet.note("gate_mismatch", f"'{column}' is not one value from 0 to 1 on every row, so it was not used.")
        return None
    passed = passes(original.student, gate)
    if (wrong := (gated & passed) | (~np.isnan(original.delta) & ~passed)).any():
        message = (
            f"'{column}' is {gate:g}, but the skips do not follow it on {sheet.rows_label(wrong)}. It was not used."
        )
        sheet.note("gate_mismatch", message)
        return None
    return gate
