"""Single rows: as a frame to show or export, in full, and the ones worth a look."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.table import Table
from rarscope.core.reading import names
from rarscope.core.reading.sheet import EXPORT_FORMAT
from rarscope.core.results.bins import delta_lattice
from rarscope.core.results.labelled import Evidence, on_samples
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection
from rarscope.core.text.verdicts import nothing_selected

SHORTLIST = 100


def row_statistics(evidence: Evidence, members: Ints) -> dict[str, Floats]:
    """Of those labelled rows; a statistic that the file cannot support is left out."""
    found: dict[str, Floats] = {}
    if evidence.model is not None:
        cell, posterior = evidence.model_cell[members], evidence.model.cell_posterior
        found |= {"posterior_delta": posterior.delta[cell], "posterior_p_helps": posterior.p_helps[cell]}
    if evidence.cells is not None and evidence.cell_p_values is not None:
        found["fisher_p"] = evidence.cell_p_values[evidence.cells.of_row[members]]
    return found


def export_frame(evidence: Evidence, members: Ints, chosen_by: str) -> pd.DataFrame:
    """The rows with the file's own columns, their statistics, and a record that they were selected."""
    table = evidence.table
    frame = table.frame.iloc[table.positions[evidence.rows[members]]].reset_index(drop=True)
    ours = "rarscope_format" in frame  # an earlier export's statistics may be replaced; a user's columns may not
    statistics = {
        name if ours or name not in frame else f"rarscope_{name}": values
        for name, values in row_statistics(evidence, members).items()
    }
    record = f"{chosen_by}{on_samples(evidence.samples)}, {len(members):,} of {len(evidence):,} labelled rows"
    record = "; then ".join(filter(None, (table.preselected, record)))
    return frame.assign(
        **_as_read(evidence, members, frame), **statistics, rarscope_selection=record, rarscope_format=EXPORT_FORMAT
    )


def _as_read(evidence: Evidence, members: Ints, frame: pd.DataFrame) -> dict[str, pd.Series | Ints]:
    """Columns that say what the user had to, so that the export opens without being told again."""
    table, counts = evidence.table, evidence.table.original.counts
    found: dict[str, pd.Series | Ints] = {
        role: frame[column] for role, column in table.roles.items() if names.rank(role, column) is None
    }
    # A few selected rows could fit a smaller k than the whole file did.
    if counts is not None and table.student_samples is None and not {"k", "student_k"} & set(table.roles):
        found["k"] = counts.student_k[evidence.rows[members]]
    return {name: values for name, values in found.items() if name not in frame}


def selection_frame(selection: Selection) -> pd.DataFrame:
    if not selection.n:
        raise RarscopeError(nothing_selected(selection))
    return export_frame(selection.rule.evidence, selection.members, selection.description)


def overview_frame(rule: Rule, members: Ints) -> pd.DataFrame:
    """The figures of those rows, under fixed names, with the rule's score if it is a detector's."""
    evidence = rule.evidence
    table, rows = evidence.table, evidence.rows[members]
    numbers = {
        "score": table.detectors[rule.name].scores[rows] if rule.is_detector else None,
        "student": None if evidence.measured.student is None else evidence.measured.student[members],
        "teacher": None if evidence.measured.teacher is None else evidence.measured.teacher[members],
        "delta": evidence.delta[members],
        "heldout": None if evidence.heldout_delta is None else evidence.heldout_delta[members],
    }
    texts = {role: text_of(evidence, role, members) for role in ("id", "question")}
    if texts["id"] is None:
        texts["id"] = "row " + pd.Series(table.positions[rows] + 1).astype("str")
    columns = {"id": texts["id"], **numbers, **row_statistics(evidence, members), "question": texts["question"]}
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})


def text_of(evidence: Evidence, role: str, members: Ints) -> pd.Series | None:
    table = evidence.table
    name = table.roles.get(role, role)  # `theory` is no role, but is shown where a file has it
    if name not in table.frame:
        return None
    column = table.frame[name].iloc[table.positions[evidence.rows[members]]]
    return column.astype("str").reset_index(drop=True)


def matching(evidence: Evidence, members: Ints, text: str) -> Ints:
    """The members whose id, question or rewrite holds `text`, literally and in any case."""
    found = np.zeros(len(members), dtype=bool)
    for role in ("id", "question", "rewrite", "theory"):
        if (column := text_of(evidence, role, members)) is not None:
            found |= column.str.contains(text, case=False, regex=False, na=False).to_numpy()
    return members[found]


def at_deltas(evidence: Evidence, deltas: Floats) -> Ints:
    """The rows in the histogram's bars at these deltas."""
    lattice = delta_lattice(evidence)
    return np.flatnonzero(np.isin(lattice.bin_of(evidence.delta), lattice.bin_of(deltas)))


def at_rewards(evidence: Evidence, student: Floats, teacher: Floats) -> Ints:
    """The rows in the student-by-teacher cells at these rewards."""
    lattice, measured = delta_lattice(evidence), evidence.measured
    assert measured.student is not None
    assert measured.teacher is not None
    known = np.flatnonzero(~np.isnan(measured.student + measured.teacher))
    cells = lattice.cell_of(measured.student[known], measured.teacher[known])
    return known[np.isin(cells, lattice.cell_of(student, teacher))]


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


def extremes(evidence: Evidence, *, harmed: bool) -> Ints:
    """The biggest wins or the most harmed, by posterior delta where there is one."""
    gain = evidence.delta if evidence.posterior_delta is None else evidence.posterior_delta
    gain = -gain if harmed else gain
    top = np.argsort(-gain, kind="stable")[:SHORTLIST]
    return top[gain[top] > 0]


def worst_misses(rule: Rule) -> Ints:
    """The rows whose rank by the detector is furthest from their rank by delta, in either direction."""
    members = rule.ranked.own(np.arange(len(rule.evidence)))
    oracle = rule.evidence.delta_ranking
    oracle = oracle if rule.ranked.scored is None else oracle.restrict(rule.ranked.scored)
    by_score, by_delta = ((ranking.kept - ranking.sizes / 2)[ranking.group] for ranking in (rule.ranking, oracle))
    return members[np.argsort(-np.abs(by_score - by_delta), kind="stable")[:SHORTLIST]]


@dataclass(frozen=True)
class SideSamples:
    original: list[int]
    later: list[int]


def samples_of(evidence: Evidence, member: int) -> dict[str, SideSamples]:
    """Each side's grades, split at `k_original`; empty where the file has no lists."""
    table, row = evidence.table, int(evidence.rows[member])
    counts = table.original.counts
    if counts is None:
        return {}
    sides = (("Student", table.student_samples, counts.student_k), ("Teacher", table.teacher_samples, counts.teacher_k))
    found = {}
    for side, lists, k in sides:
        if lists is not None:
            grades = lists.row(int(table.positions[row]))
            found[side] = SideSamples(grades[: k[row]], grades[k[row] :])
    return found
