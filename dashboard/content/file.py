"""What was read: the samples behind the figures, and the checks on the file."""

import pandas as pd

from rarscope.core.data.table import Table
from rarscope.core.reading import check_table
from rarscope.core.results.labelled import LabelledRows


def samples_line(labelled: LabelledRows) -> str:
    """The samples behind the figures, in a line."""
    table = labelled.table
    parts = [f"{int(table.labelled.sum()):,} labelled"]
    if labelled.k_range is not None:
        fewest, most = labelled.k_range
        parts.append(f"k = {fewest:,}{f' to {most:,}' * (most > fewest)}{' (inferred)' * table.k_inferred}")
    if table.gate is not None:
        parts.append(f"gate {table.gate:.4g}{' (inferred)' * table.gate_inferred}")
    if labelled.samples != "original":
        parts.append("held-out samples" if labelled.samples == "heldout" else "pooled samples")
    return ", ".join(parts) + "."


def checks(table: Table) -> pd.DataFrame:
    words = {"ok": "✓ Passed", "warning": "⚠ Look", "skipped": "Not run"}
    return pd.DataFrame(
        [{"Check": check.name, "Result": words[check.status], "Detail": check.message} for check in check_table(table)]
    )
