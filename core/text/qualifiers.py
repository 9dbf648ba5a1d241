"""Phrases that say what a claim rests on, shared by the verdicts."""

import re
import shlex

from rarscope.core.data.table import Table
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.deltas import Distribution
from rarscope.core.results.evaluation import Basis, Evaluation
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.rules import Rule
from rarscope.core.text.wording import p_equals

FROM_THE_ANSWERS = "computed from the graded answers"
_NO_NAME = re.compile(r"^(student|teacher|true|false|yes|no|on|off|with|without|none|[-+.\d]+)$", re.IGNORECASE)


def sides(table: Table) -> tuple[str, str]:
    """What a sentence calls the student and the teacher: the user's own names for them, where those read as names."""
    student, teacher = table.reading.names
    return _NO_NAME.sub("the student", student), _NO_NAME.sub("the teacher", teacher)


def if_k(found: Distribution, opening: str) -> str:
    """Open a sentence whose claim rests on k, with that condition first if k was only inferred."""
    if found.assumed_k is None:
        return opening[0].upper() + opening[1:]
    return f"If these are {found.assumed_k} samples a side, {opening}"


def if_only_noise(labelled: LabelledRows, so: str) -> str:
    """The sentence that leads a verdict when the file shows nothing but noise, and otherwise nothing."""
    if labelled.noise_only is None or not labelled.nothing_to_find:
        return ""
    return f"The deltas look like noise alone ({p_equals(labelled.noise_only.p_value)}), so {so}. "


def wrong_end(name: str) -> str:
    """The sentence for a rule that keeps the high scores of a detector which is better reversed."""
    return (
        f"This keeps the high scores of {name}, but its low scores gain more: set it to lower is better "
        f"(--lower {shlex.quote(name)})."
    )


def rounds_behind(rule: Rule) -> str:
    """On a staged file, the words that say which samples a rule's measured figure rests on. Otherwise nothing."""
    if rule.labelled.table.selection is None or rule.labelled.samples != "original":
        return ""
    return " over all the staged rounds" if rule.is_staged else " in the first round"


def about_origin(rule: Rule, evaluation: Evaluation, shown: Estimate | None) -> str:
    """The sentence that follows a figure which depends on an undeclared origin, or may. Otherwise nothing."""
    if shown is not None and shown.readings:
        end = "lower" if shown.readings[1] < shown.readings[0] else "higher"
        return f" The {end} figure holds if {rule.name} was {FROM_THE_ANSWERS}: say whether it was."
    if not rule.is_undeclared or evaluation.basis in (Basis.TWO_READINGS, Basis.HELDOUT):
        return ""
    if rule.labelled.k_range == (1, 1):
        student, teacher = sides(rule.labelled.table)
        return f" This assumes that you keep {student}'s answer when you do not call {teacher}."
    return f" This assumes that {rule.name} was not {FROM_THE_ANSWERS}."
