"""Which selection rule does best with the same number of rows?"""

from collections.abc import Iterable
from dataclasses import dataclass

from rarscope.core.metrics.estimate import Estimate
from rarscope.core.results.rules import Rule

_ENOUGH_COVERAGE = 0.99


@dataclass(frozen=True)
class RuleAtBudget:
    """The mean delta of a rule's top rows. The tie at the edge is shared evenly, as a random tie-break would.

    Attributes:
        name: The rule.
        is_detector: Whether it is a detector, rather than a rule on the outcome.
        lower: Whether its lowest scores are the ones kept.
        measured: The mean on the samples that made the selection.
        predicted: The mean to expect on fresh samples.
        heldout: The mean on later samples, only if nearly all the rows have them: a chosen few would flatter it.
        coverage: The share of the rows that have later samples.
    """

    name: str
    is_detector: bool
    lower: bool
    measured: Estimate | None
    predicted: Estimate | None
    heldout: Estimate | None
    coverage: float


def compare_at_budget(rules: Iterable[Rule], budget: int) -> list[RuleAtBudget]:
    """Compare the rules' top `budget` rows, best prediction first. A detector that scores fewer is left out."""
    found = [_at_budget(rule, budget) for rule in rules if 0 < budget <= len(rule.ranking)]
    return sorted(found, key=lambda entry: 2.0 if entry.predicted is None else -min(entry.predicted.values))


def _at_budget(rule: Rule, budget: int) -> RuleAtBudget:
    cut = rule.ranking.exactly(budget)
    predicted = (
        None if rule.from_original is None or rule.labelled.why_no_model else rule.from_original.mean_within(cut)
    )
    if predicted is not None and not rule.is_detector:
        predicted = rule.predicted_mean(predicted.value, budget / len(rule.ranking))
    later = None if rule.heldout is None else rule.heldout.deltas
    coverage = 0.0 if later is None else float(cut.weights(rule.ranking.group) @ later.row_weight / budget)
    heldout = later.selected_mean(cut) if later is not None and coverage >= _ENOUGH_COVERAGE else None
    measured = rule.measured.deltas.selected_mean(cut)
    return RuleAtBudget(rule.name, rule.is_detector, rule.ranking.lower, measured, predicted, heldout, coverage)
