"""Questions that share a theory or passage, and so are not independent."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rarscope.core.data.cache import memoized
from rarscope.core.data.table import Table
from rarscope.core.reading import cells, names

SHARED_STEM = "(shared question stem)"

_SHARED = re.compile(r"(^|_)(theory|passage|context|story|document|article|paragraph|cluster)(_(id|text|name))?$")
_STEM_CHARACTERS = 120
_SAMPLE_ROWS = 20_000


def with_cluster(table: Table, column: str | None) -> Table:
    """The table with intervals clustered by `column`, or unclustered for None. A row with no value stands alone."""
    if column is None:
        return replace(table, cluster=None, cluster_column=None)
    derived = column == SHARED_STEM and column not in table.frame.columns and "question" in table.roles
    values = _stems(table.column(table.roles["question"])) if derived else table.column(column)
    if not cells.is_number(values):
        values = cells.series(pc.utf8_trim_whitespace(cells.text(values)))
        values = values.mask(values.isin(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "-"]))
    codes, distinct = pd.factorize(values, sort=True)
    alone = np.flatnonzero(codes < 0)
    if len(alone) and "id" in table.roles:
        alone = alone[np.argsort(table.column(table.roles["id"]).iloc[alone].fillna("").to_numpy(), kind="stable")]
    codes[alone] = len(distinct) + np.arange(len(alone))
    return replace(table, cluster=codes.astype(np.int32), cluster_column=column)


@memoized()
def cluster_choices(table: Table) -> list[str]:
    """Columns that group the questions, the suggested one first."""
    outcomes = {column for role, column in table.roles.items() if role not in ("id", "question")}
    choices = [table.suggested_cluster] if table.suggested_cluster else []
    for label, column in table.frame.items():
        name = str(label)
        detector = table.detectors.get(name)
        if name in outcomes or name in choices or (detector is not None and detector.uses_teacher):
            continue
        if (cells.is_text(column) or column.dtype.kind in "iu" or _SHARED.search(cells.slug(name))) and _groups(column):
            choices.append(name)
    return choices


def suggest_cluster(frame: pd.DataFrame, question: str | None) -> str | None:
    shared = [name for name in frame.columns if _SHARED.search(cells.slug(name))]
    for name in sorted(shared, key=lambda name: (not names.is_id(name), name)):
        if _groups(frame[name]):
            return name
    if question is None or shared or not cells.is_text(frame[question]):
        return None
    sample = frame[question].head(_SAMPLE_ROWS)
    sizes = _stems(sample).value_counts()
    # One stem on a large share of the rows is a prompt template, not a passage.
    evident = len(sizes) > 1 and sizes[sizes > 1].sum() >= 0.2 * len(sample) and sizes.max() <= 0.5 * len(sample)
    return SHARED_STEM if evident else None


def _groups(column: pd.Series) -> bool:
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
    low, high = backwards["min"] or "", backwards["max"] or ""
    common = next((place for place, pair in enumerate(zip(low, high, strict=False)) if pair[0] != pair[1]), len(low))
    text = pc.utf8_slice_codeunits(text, 0, -common) if common else text
    # Read backwards, the last sentence comes first, and the search stops there.
    parts = pc.split_pattern_regex(pc.utf8_reverse(text), r"\n|\s[.?!]", max_splits=1)
    stems = cells.series(pc.binary_join(pc.list_slice(parts, 1, 2), pc.cast("", "large_string")))
    return stems.where(stems.str.len() >= _STEM_CHARACTERS)
