"""What was read: the samples behind the figures, and the checks on the file."""

import pandas as pd

from rarscope.core.data.table import Table
from rarscope.core.reading import check_table
from rarscope.core.results.labelled import LabelledRows
from rarscope.dashboard.content.basis import span


def samples_line(labelled: LabelledRows) -> str:
    """The samples behind the figures, in a line."""
    table = labelled.table
    parts = [f"{int(table.labelled.sum()):,} labelled"]
    if labelled.k_range is not None:
        parts.append(f"k = {span(labelled.k_range)}{' (inferred)' if table.k_inferred else ''}")
    if table.gate is not None:
        parts.append(f"gate {table.gate:.4g}{' (inferred)' if table.gate_inferred else ''}")
    if labelled.samples != "original":
        parts.append("held-out samples" if labelled.samples == "heldout" else "pooled samples")
    elif table.selection is not None and table.selection.counts is not None:
        return (
            f"{', '.join(parts)}. Staged: figures rest on that first round, except that posteriors and their "
            f"predictions use every round, up to k = {table.selection.counts.student_k.max():,}."
        )
    return ", ".join(parts) + "."


def conditions_line(table: Table) -> str:
    """Which results are the student's and which the teacher's, and what they are graded by."""
    reading = table.reading
    graded = list(dict.fromkeys(reading.graded))
    sides = []
    for place, side in enumerate(("Student", "Teacher")):
        known = [pair[place] for pair in (reading.pair, reading.runs, graded) if pair and len(pair) == 2]
        name, *details = dict.fromkeys(known or [""])
        bracket = f" ({', '.join(details)})" if details else ""
        sides.append(f"{side}: {name}{bracket}." if name else "")
    return " ".join(filter(None, [*sides, f"Graded by {graded[0]}." if len(graded) == 1 else ""]))


def how_read(table: Table) -> pd.DataFrame:
    """The settings of the reading that are not plain from `conditions_line`."""
    reading = table.reading
    rows = {
        "Columns used": ", ".join(
            name + (f" (as {role})" if name != role else "") for role, name in reading.roles.items()
        ),
        "Grades": "From {:g} to {:g}, read as 0 to 1".format(*reading.scale) if reading.scale else "",
        "Rows kept": "; ".join(f"{column} is {' or '.join(kept)}" for column, kept in reading.where.items()),
        "Encoding": "; ".join(f"{file.encoding} ({file.name})" for file in reading.files if file.encoding),
    }
    return pd.DataFrame([{"Setting": setting, "As read": text} for setting, text in rows.items() if text])


def checks(table: Table) -> pd.DataFrame:
    words = {"ok": "✓ Passed", "warning": "⚠ Look", "skipped": "Not run"}
    return pd.DataFrame(
        [{"Check": check.name, "Result": words[check.status], "Detail": check.message} for check in check_table(table)]
    )
