"""The gate: rows whose student reward is above it never get a teacher."""

from dataclasses import replace

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.table import Table

_TOLERANCE = 1e-9
# Binomial counts thin out gradually, so this many rows on the top count with none above it is a cut, not chance.
_ROWS_THAT_SHOW_A_CUT = 40
_TOO_RARE_FOR_ACCIDENT = 0.001
_CLEARLY_HIGHER = 3.1  # standard errors, which is as rare


def infer_gate(original: Measurement, gated: Mask) -> float | None:
    """The highest labelled student reward, if the skipped rows show a cut there.

    `gated` marks the skipped rows that the gate may explain, which leaves out those skipped for an error.
    """
    if original.student is None:
        return None
    known = ~np.isnan(original.student)
    passed = original.student[known & ~np.isnan(original.delta)]
    if not len(passed):
        return None
    top = float(passed.max())
    stopped = original.student[known & gated]
    if above := np.count_nonzero(stopped > top):
        # Teachers also go missing by accident, at any reward; a gate is every row above the top going missing.
        accidents = len(stopped) - above
        return top if (accidents / (accidents + len(passed))) ** above < _TOO_RARE_FOR_ACCIDENT else None
    rewards_blanked = gated.any() and not len(stopped) and top < 1
    return top if rewards_blanked and original.counts is not None else None


def skips_look_gated(original: Measurement) -> bool:
    """Whether skipped rows have clearly higher student rewards, as behind a gate that some rows slipped through."""
    if original.student is None:
        return False
    known, skipped = ~np.isnan(original.student), np.isnan(original.delta)
    stopped, passed = original.student[known & skipped], original.student[known & ~skipped]
    if not len(stopped) or not len(passed):
        return False
    se = original.student[known].std() * np.sqrt(1 / len(stopped) + 1 / len(passed))
    return bool(stopped.mean() - passed.mean() > _CLEARLY_HIGHER * se + _TOLERANCE)


def passes(student: Floats, gate: float) -> Mask:
    """Which student rewards are low enough for the teacher to be run."""
    return student <= gate + _TOLERANCE


def largest_passing_count(k: Ints, gate: float) -> Ints:
    """The most correct answers out of k that still pass the gate."""
    return np.floor(k * (gate + _TOLERANCE)).astype(np.int64)


def with_gate(table: Table, gate: float) -> Table:
    """The table under another gate. A lower one skips more rows; a higher one cannot invent teachers."""
    if not 0 <= gate <= 1:
        raise RarscopeError(f"The gate is {gate:g}; it is a student reward, so give a value from 0 to 1.")
    student = table.original.student
    if student is None:
        raise RarscopeError(
            f"{table.name} has no student reward to gate on. Add student_reward, or leave the gate out."
        )
    if obstacle := _why_not_raised(table, student, gate):
        message = f"A gate of {gate:g} would admit {obstacle}. The figures use the file's own gate, {table.gate:g}."
        return replace(table, notices=(*table.notices, Notice("gate_raised", message)))
    stopped = student > gate + _TOLERANCE
    if not (table.labelled & ~stopped).any():
        raise RarscopeError(f"A gate of {gate:g} skips every row of {table.name}. Raise it.")
    heldout, new_rewrite = (later and later.without_teacher(stopped) for later in (table.heldout, table.new_rewrite))
    original = table.original.without_teacher(stopped)
    table = replace(table, selection=table.selection and table.selection.without_teacher(stopped))
    notices = tuple(notice for notice in table.notices if notice.code != "gate_possible")  # The user has answered it.
    table = replace(table, original=original, heldout=heldout, new_rewrite=new_rewrite)
    return replace(table, gate=gate, gate_inferred=False, notices=notices)


def _why_not_raised(table: Table, student: Floats, gate: float) -> str | None:
    if table.gate is None or gate <= table.gate + _TOLERANCE:
        return None
    stopped = student > table.gate + _TOLERANCE
    if waiting := np.count_nonzero(stopped & passes(student, gate)):
        return f"{waiting:,} skipped rows that have no teacher yet: annotate them first"
    counts = table.original.counts
    # Deleting the skipped rows leaves the gate's bias behind. Only a gate of 1 denies that there was a cut.
    if counts is None or stopped.any() or (gate == 1 and table.gate_inferred):
        return None
    admits_more = largest_passing_count(counts.student_k, gate) > largest_passing_count(counts.student_k, table.gate)
    on_edge = np.count_nonzero(student >= table.gate - _TOLERANCE)
    return "rows that are not in this file" if admits_more.any() and on_edge >= _ROWS_THAT_SHOW_A_CUT else None
