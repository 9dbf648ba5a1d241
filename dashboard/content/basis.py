"""What figures rest on, in the words of a caption: which questions, which samples and which corrections."""

from collections.abc import Sequence

from rarscope.core.analysis import Analysis
from rarscope.core.data.phrases import count, listed
from rarscope.core.data.table import Table
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.rules import Rule

_SAMPLES = {"original": "", "heldout": "held-out ", "pooled": "pooled "}
_MOST_NAMED = 4
_HOW = {
    Basis.BIASED: "The gain of {} is as measured, with a bias from selection left in.",
    Basis.CORRECTED: "The gain of {} is corrected by leaving one student sample out.",
    Basis.IF_SHARED: "The gain of {} is corrected for sampling noise that is shared with the student.",
    Basis.PREDICTED: "The gain of {} is an empirical-Bayes prediction.",
    Basis.HELDOUT: "The gain of {} is measured on held-out samples.",
    Basis.TWO_READINGS: "The intervals of {} hold whether or not the scores were computed from the graded answers.",
}


def rows_of(analysis: Analysis, n: int | None = None) -> str:
    """The n and the k behind the figures, and which questions they are. By default, n is that of the labelled rows."""
    labelled, table = analysis._labelled, analysis.table
    n = len(labelled) if n is None else n
    questions = count(n, "question") + (f" of {len(table):,}" if n < len(table) else "")
    kind = _SAMPLES[labelled.samples] or ("first-round " if table.selection is not None else "")
    return described(table, questions, labelled.k_range, kind) + scope(table)


def described(table: Table, questions: str, k: Sequence[int] | None, kind: str) -> str:
    parts = [f"n = {questions}", samples(k, kind, "side") + (" (inferred)" if table.k_inferred else "")]
    if table.gate is not None:
        parts.append(
            f"gated at a student accuracy of {100 * table.gate:.4g}%{' (inferred)' if table.gate_inferred else ''}"
        )
    if table.preselected:
        parts.append("chosen in a way that may depend on their results")
    pair = "" if table.reading.pair is None else " The student is {} and the teacher is {}.".format(*table.reading.pair)
    return f"{'; '.join(parts)}.{pair}"


def samples(k: Sequence[int] | None, kind: str, each: str) -> str:
    return f"k = {span(k)} {kind}sample{'s' if max(k) > 1 else ''} a {each}" if k else "k not known"


def span(values: Sequence[int]) -> str:
    return " to ".join(f"{value:,}" for value in dict.fromkeys((min(values), max(values))))


def scope(table: Table) -> str:
    return (f" Only questions where {table.reading.rows_kept}." if table.reading.rows_kept else "") + clusters(table)


def clusters(table: Table) -> str:
    return f" Intervals are clustered by {table.cluster_column}." if table.cluster_column else ""


def gate_correction(analysis: Analysis, *, applied: bool) -> str:
    """What became of the gate's bias, in figures that are plain means."""
    labelled = analysis._labelled
    if labelled.unbiased:
        return ""
    if applied and analysis.corrected and labelled.ungated is not None:
        return "The gate's bias is removed."
    return "In measured deltas, the bias from choosing these questions by their results is left in."


def corrections(rules: Sequence[Rule], *, corrected: bool) -> str:
    """How the gain of each of these rules was estimated, and on how many questions if not on all."""
    by_basis: dict[Basis, list[str]] = {}
    for rule in rules:
        evaluation = rule.evaluation(corrected)
        for basis in {evaluation.basis, evaluation.readings[0].basis}:
            by_basis.setdefault(basis, []).append(rule.name)
    found = [how.format(some(by_basis[basis])) for basis, how in _HOW.items() if basis in by_basis]
    found += ["The posterior rests on every round of staged sampling." for rule in rules if rule.is_staged]
    fewer = [f"{rule.name} ({len(rule.ranking):,})" for rule in rules if rule.unscored]
    return " ".join(found) + (f" Scored on fewer questions: {some(fewer)}." if fewer else "")


def some(names: list[str], kind: str = "detector") -> str:
    return listed(names) if 0 < len(names) <= _MOST_NAMED else count(len(names), kind)
