"""Ask how scores were computed, with one answer for all, and only where the answer changes a figure."""

from collections.abc import Sequence
from functools import partial

from rarscope.core.results.rules import Rule
from rarscope.dashboard.state.pipeline import origins_of
from rarscope.dashboard.widgets import bind, ui

OF_ONE = {
    "unknown": "Origin not stated",
    "independent": "Not from the graded answers",
    "student": "From the student's answers",
    "teacher": "From the teacher's answers",
}
_ANSWERS = {
    "unknown": "Not sure",
    "independent": "No",
    "student": "Yes, the student's",
    "teacher": "Yes, the teacher's",
}
_HELP = (
    "Log-probability, answer length and entropy usually are. Such a score shares the luck of those answers, and looks "
    "better than it is. To answer for one detector alone, click its name in the leaderboard."
)


def can_declare(rule: Rule) -> bool:
    return rule.noise is not None and not rule.labelled.table.detectors[rule.name].built_in


def question(rules: Sequence[Rule], *, matters: bool) -> None:
    """For those of the rules whose origin only the user knows. Once answered it stays, so that it can be changed."""
    open_rules = {rule.name: rule.noise for rule in rules if rule.noise and rule.noise.settled_by in (None, "user")}
    answers = {noise.origin or "unknown" for noise in open_rules.values()}
    if answers - {"unknown"} or (answers and matters):
        subject = "Were your scores" if len(open_rules) > 1 else f"Was {ui.code_span(*open_rules)}"
        answer = bind.Setting(
            "origins", answers.pop() if len(answers) == 1 else None, partial(declare, list(open_rules))
        )
        bind.segments(f"{subject} computed from the graded answers?", _ANSWERS, answer, help=_HELP)


def declare(names: Sequence[str], origin: str) -> None:
    declared = origins_of(ui.view().choices) | dict.fromkeys(names, origin)
    ui.session().change(origin=tuple(f"{name}={said}" for name, said in declared.items() if said != "unknown"))
