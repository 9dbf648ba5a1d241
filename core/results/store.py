"""The rules and leaderboards of one set of labelled rows, kept so that a change of setting does not sort again."""

from dataclasses import dataclass

from rarscope.core.data.cache import memoized
from rarscope.core.data.table import Table
from rarscope.core.metrics.ceiling import NoiseCeiling
from rarscope.core.metrics.payoff import PayoffCurve
from rarscope.core.metrics.ranked_deltas import net_gain
from rarscope.core.results.accuracy import whole_gain
from rarscope.core.results.available import detector_rule, outcome_rule
from rarscope.core.results.budget import RuleAtBudget, compare_at_budget
from rarscope.core.results.deltas import ceiling_of
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.parallel import for_each
from rarscope.core.results.rules import Rule


@dataclass(frozen=True, eq=False)
class PayoffReferences:
    """What the detectors' payoff curves are compared with, at one cost."""

    cost: float
    always: float  # The payoff of using the teacher on every row.
    oracle: PayoffCurve  # That of ranking by the measured deltas, luck included.
    ceiling: NoiseCeiling | None


class ResultStore:
    """Shared by all analyses of one table and choice of samples, whatever their detectors or cost.

    Rules refer to the labelled rows, so they are kept here and not there: that would be a reference cycle.
    """

    def __init__(self, table: Table, samples: str = "original") -> None:
        self.labelled = LabelledRows(table, samples)

    @memoized(keep=None)
    def outcome_rule(self, name: str) -> Rule:
        return outcome_rule(self.labelled, name)

    @memoized(keep=None)
    def detector(self, name: str, lower: bool) -> DetectorResult:
        rule = self.detector(name, False)._rule.reversed() if lower else detector_rule(self.labelled, name)
        return DetectorResult(rule, self.outcome_rule("delta"))

    @memoized(keep=6)
    def leaderboard(self, names: tuple[str, ...], lower: frozenset[str], corrected: bool) -> Leaderboard:
        """The detectors in exactly these directions."""
        results = for_each(lambda name: self.detector(name, name in lower), names, rows=len(self.labelled))
        return Leaderboard(tuple(results), corrected)

    @memoized(keep=8)
    def at_budget(self, rules: tuple[Rule, ...], budget: int) -> list[RuleAtBudget]:
        return compare_at_budget(rules, budget)

    def payoff_references(self, rule: Rule, cost: float, *, corrected: bool) -> PayoffReferences:
        always, _ = whole_gain(rule, corrected=corrected)
        oracle = self.outcome_rule("delta").measured.curve(cost)
        return PayoffReferences(cost, float(net_gain(always.value, cost)), oracle, ceiling_of(self.labelled))
