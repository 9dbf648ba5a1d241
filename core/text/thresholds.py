"""A threshold as a reader sees it. One on the deltas is in points, like every other figure beside it."""

from rarscope.core.results.cuts import on_deltas
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import Selection


def score_unit(rule: Rule) -> int:
    """The number that a rule's scores are multiplied by to be shown."""
    return 100 if on_deltas(rule) else 1


def threshold_text(rule: Rule, threshold: float) -> str:
    """Such as `delta ≥ 25 points`. Flags, links and an export's record keep the accuracy itself, 0.25."""
    return rule.describe(score_unit(rule) * threshold) + " points" * on_deltas(rule)


def kept_by(selection: Selection) -> str:
    return threshold_text(selection.rule, selection.threshold)
