"""Accuracy and spend in words."""

from rarscope.core.results.accuracy import accuracy_of, always_accuracy, never_accuracy
from rarscope.core.results.evaluation import Basis
from rarscope.core.results.selection import Selection
from rarscope.core.text.qualifiers import about_origin, sides
from rarscope.core.text.thresholds import kept_by
from rarscope.core.text.verdicts import nothing_selected, opening_doubts, target_verdict
from rarscope.core.text.wording import percent


def accuracy_text(*accuracy: float) -> str:
    """One accuracy, or the two ends of its range."""
    return " to ".join(f"{each:.1%}" for each in accuracy)


def spend_text(spend: float) -> str:
    """Three significant digits, or the whole number if that has more.

    >>> spend_text(0.012345), spend_text(12345.6)
    ('0.0123', '12,346')
    """
    return f"{spend:,.0f}" if spend >= 100 else f"{spend:.3g}"


def accuracy_verdict(selection: Selection, *, corrected: bool, target: float | None = None) -> str:
    """What the selection does to the accuracy over all questions, beside that of always using the teacher."""
    rule = selection._rule
    accuracy, reached = accuracy_of(rule.labelled), selection.overall_accuracies(corrected=corrected)
    if not selection.n or accuracy is None or not reached:
        return nothing_selected(selection)
    price = f"{percent(selection.n / len(rule.labelled))} of the calls"
    if selection.spend is not None:
        columns = " + ".join(filter(None, (rule.labelled.table.student_cost, selection.cost_column)))
        price += f", at {spend_text(selection.spend)} {columns} per labelled question"
    evaluation = rule.evaluation(corrected)
    never = never_accuracy(rule.labelled, evaluation.basis)
    how = {Basis.BIASED: ", before any correction", Basis.PREDICTED: ", as predicted"}.get(evaluation.basis, "")
    student, teacher = sides(rule.labelled.table)
    skipped = f" Skipped questions keep {student}'s accuracy." if accuracy.n > len(rule.labelled) else ""
    hindsight = "" if rule.is_detector else f" This rule needs {teacher} on every question first, so it saves no calls."
    return (
        f"{opening_doubts(selection)}With {kept_by(selection)}, accuracy goes from {accuracy_text(never)} to "
        f"{' or '.join(map(accuracy_text, reached))}{how}, with {price}. Always using {teacher} gets "
        f"{accuracy_text(always_accuracy(rule, corrected=corrected))}.{skipped}{hindsight}"
        f"{target_verdict(selection, target, corrected=corrected)}"
        f"{about_origin(rule, evaluation, evaluation.payoff(selection._groups, 0.0))}"
    )
