"""Questions that share a theory or passage, and so are not independent."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rarscope.core.data.arrays import Ints
from rarscope.core.data.cache import memoized
from rarscope.core.data.table import Table, enough_clusters
from rarscope.core.reading import cells, names

SHARED_STEM = "(shared question stem)"
NO_CLUSTER = "none"

_SHARED = re.compile(r"(^|_)(theory|passage|context|story|document|article|paragraph|cluster)(_(id|text|name))?$")
_STEM_CHARACTERS = 120
_SAMPLE_ROWS = 20_000


def with_cluster(table: Table, column: str | None) -> Table:
    """Return the table clustered by `column`, by the suggested one for None, or not at all for "none"."""
    name = column or table.suggested_cluster
    if name is None or name.lower() == NO_CLUSTER:
        return replace(table, cluster=None, cluster_column=None, cluster_found=False)
    if column is None and table.cluster_found:
        return table
    return replace(table, cluster=_labels(table, name), cluster_column=name, cluster_found=column is None)


def with_found_cluster(table: Table) -> Table:
    """Return the table clustered by the first column that is named like a passage and has many groups, or by stems."""
    frame, question = table.frame, table.roles.get("question")
    shared = [name for name in frame.columns if _SHARED.search(cells.slug(name)) and _groups(frame[name])]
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
    if len(alone) and "id" in table.roles:
        alone = alone[np.argsort(table.column(table.roles["id"]).iloc[alone].fillna("").to_numpy(), kind="stable")]
    codes[alone] = len(distinct) + np.arange(len(alone))
    return codes.astype(np.int32)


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


def _share_stems(questions: pd.Series) -> bool:
    if not cells.is_text(questions):
        return False
    sample = questions.head(_SAMPLE_ROWS)
    sizes = _stems(sample).value_counts()
    return bool(sizes[sizes > 1].sum() >= 0.2 * len(sample))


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
