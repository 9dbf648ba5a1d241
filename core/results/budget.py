"""Compare selection rules that all take the same number of rows."""

from dataclasses import dataclass

from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.rules import Rule
from rarscope.core.results.selection import predicted_mean

_ENOUGH_COVERAGE = 0.99


@dataclass(frozen=True)
class RuleAtBudget:
    """Mean deltas of the rule's top rows. The tie at the edge is shared evenly, as a random tie-break would."""

    name: str
    is_detector: bool
    measured: Estimate | None
    predicted: Estimate | None
    heldout: Estimate | None  # only when the rule's rows were all re-measured, as a chosen few would flatter it
    coverage: float


def compare_at_budget(rules: list[Rule], rows: int) -> list[RuleAtBudget]:
    """Best predicted first. A detector that scores fewer rows than the budget is left out."""
    found = [_at_budget(rule, rows) for rule in rules if 0 < rows <= len(rule.ranking)]
    return sorted(found, key=lambda entry: 2.0 if entry.predicted is None else -entry.predicted.value)


def _at_budget(rule: Rule, rows: int) -> RuleAtBudget:
    cut = rule.ranking.exactly(rows)
    if not rule.is_detector:
        predicted = predicted_mean(rule, cut)
    else:
        predicted = None if rule.corrected is None else rule.corrected.selected_mean(cut)
    later = rule.heldout
    coverage = 0.0 if later is None else float(cut.weights(rule.ranking.group) @ later.row_weight / rows)
    heldout = later.selected_mean(cut) if later is not None and coverage >= _ENOUGH_COVERAGE else None
    return RuleAtBudget(rule.name, rule.is_detector, rule.measured.selected_mean(cut), predicted, heldout, coverage)
