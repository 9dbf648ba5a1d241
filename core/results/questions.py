"""Which questions are they? Single rows: as a frame to show or export, in full, and the ones worth a look."""

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.cache import memoized
from rarscope.core.data.export_record import EXPORT_FORMAT, selection_record
from rarscope.core.data.table import Table
from rarscope.core.reading import names
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.rules import Rule

SHORTLIST = 100


def row_statistics(labelled: LabelledRows, members: Ints) -> dict[str, Floats]:
    """Return the posterior and p-value of these labelled rows. A statistic that the file cannot support is left out."""
    found: dict[str, Floats] = {}
    if labelled.selecting is not None:
        posterior, pattern = labelled.selecting[0].posterior, labelled.selecting[1][members]
        found |= {"posterior_delta": posterior.delta[pattern], "posterior_p_helps": posterior.p_helps[pattern]}
    if labelled.patterns is not None and labelled.pattern_p_values is not None:
        found["fisher_p"] = labelled.pattern_p_values[labelled.patterns.of_row[members]]
    return found


def export_frame(labelled: LabelledRows, members: Ints, chosen_by: str) -> pd.DataFrame:
    """The rows with the file's own columns, their statistics, and a record that they were selected."""
    table = labelled.table
    frame = table.whole_rows(labelled.indices[members])
    ours = "rarscope_format" in frame  # An earlier export's statistics may be replaced, but a user's columns may not.
    statistics = {
        name if ours or name not in frame else f"rarscope_{name}": values
        for name, values in row_statistics(labelled, members).items()
    }
    if table.reading.rows_kept:
        chosen_by += f" where {table.reading.rows_kept}"
    record = selection_record(chosen_by, labelled.samples, len(members), len(labelled), earlier=table.preselected)
    return frame.assign(
        **_as_read(labelled, members, frame), **statistics, rarscope_selection=record, rarscope_format=EXPORT_FORMAT
    )


def _as_read(labelled: LabelledRows, members: Ints, frame: pd.DataFrame) -> dict[str, pd.Series | Ints]:
    """Columns that say what the user had to, so that the export opens without being told again."""
    table, counts = labelled.table, labelled.table.original.counts
    found: dict[str, pd.Series | Ints] = {
        role: frame[column] for role, column in table.roles.items() if names.rank(role, column) is None
    }
    # A few selected rows could fit a smaller k than the whole file did.
    if counts is not None and table.student_samples is None and not {"k", "student_k"} & set(table.roles):
        found["k"] = counts.student_k[labelled.indices[members]]
    return {name: values for name, values in found.items() if name not in frame}


def overview_frame(rule: Rule, members: Ints) -> pd.DataFrame:
    """The figures of those rows, under fixed names, with the rule's score if it is a detector's."""
    labelled, seen = rule.labelled, rule.seen
    table, rows = labelled.table, labelled.indices[members]
    numbers = {
        "score": table.detectors[rule.name].scores[rows] if rule.is_detector else None,
        "student": None if seen.student is None else seen.student[members],
        "teacher": None if seen.teacher is None else seen.teacher[members],
        "delta": seen.delta[members],
        "heldout": None if labelled.heldout_delta is None else labelled.heldout_delta[members],
    }
    texts = {role: text_of(labelled, role, members) for role in ("id", "question")}
    if texts["id"] is None:
        texts["id"] = "row " + pd.Series(table.positions[rows] + 1).astype("str")
    columns: dict[str, object]
    columns = {"id": texts["id"], **numbers, **row_statistics(labelled, members), "question": texts["question"]}
    if labelled.k_range == (1, 1):  # One sample a side can never be significant.
        columns["fisher_p"] = None
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})


def text_of(labelled: LabelledRows, role: str, members: Ints) -> pd.Series | None:
    table = labelled.table
    name = table.roles.get(role, role)  # `theory` is no role, but is shown where a file has it
    if name not in table.frame:
        return None
    column = table.frame[name].iloc[table.positions[labelled.indices[members]]]
    return column.astype("str").reset_index(drop=True)


def matching(labelled: LabelledRows, members: Ints, text: str) -> Ints:
    """The members whose id, question or rewrite holds `text`, literally and in any case."""
    found = np.zeros(len(members), dtype=bool)
    for role in ("id", "question", "rewrite", "theory"):
        if (column := text_of(labelled, role, members)) is not None:
            found |= column.str.contains(text, case=False, regex=False, na=False).to_numpy()
    return members[found]


def at_deltas(labelled: LabelledRows, deltas: Floats) -> Ints:
    """The rows in the histogram's bars at these deltas."""
    return np.flatnonzero(np.isin(labelled.bins.bin_of(labelled.delta), labelled.bins.bin_of(deltas)))


def at_rewards(labelled: LabelledRows, student: Floats, teacher: Floats) -> Ints:
    """The rows in the squares of the student-by-teacher grid at these rewards."""
    bins, measured = labelled.bins, labelled.measured
    assert measured.student is not None
    assert measured.teacher is not None
    known = np.flatnonzero(~np.isnan(measured.student + measured.teacher))
    squares = bins.square_of(measured.student[known], measured.teacher[known])
    return known[np.isin(squares, bins.square_of(student, teacher))]


@memoized()
def skip_reasons(table: Table) -> dict[str, int]:
    """The commonest reasons why rows have no delta, and how many rows each explains."""
    skipped = ~table.labelled
    reasons = pd.Series("No result on one side, and no reason given", index=np.flatnonzero(skipped))
    if table.gate is not None and table.original.student is not None:
        reasons[table.original.student[skipped] > table.gate] = f"Student reward above the gate, {table.gate:.4g}"
    if "skipped_reason" in table.roles:
        stated = table.column(table.roles["skipped_reason"])[skipped]
        if pd.api.types.is_string_dtype(stated):
            reasons = stated.mask(stated == "").fillna(reasons)
    return {str(reason): int(rows) for reason, rows in reasons.value_counts().head(20).items()}


@memoized(keep=2)
def extremes(labelled: LabelledRows, *, harmed: bool) -> Ints:
    """The biggest wins or the most harmed, by posterior delta where there is one."""
    gain = labelled.delta if labelled.posterior_delta is None else labelled.posterior_delta
    gain = -gain if harmed else gain
    top = np.argsort(-gain, kind="stable")[:SHORTLIST]
    return top[gain[top] > 0]


@memoized()
def worst_misses(detector: DetectorResult) -> Ints:
    """The rows whose rank by the detector is furthest from their rank by delta, in either direction."""
    rule = detector._rule
    members = rule.ranked.take(np.arange(len(rule.labelled)))
    rankings = rule.ranking, detector._oracle.ranking
    by_score, by_delta = ((ranking.kept - ranking.sizes / 2)[ranking.group] for ranking in rankings)
    return members[np.argsort(-np.abs(by_score - by_delta), kind="stable")[:SHORTLIST]]
