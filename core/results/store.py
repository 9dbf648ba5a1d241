"""The rules and leaderboards of one set of labelled rows, kept so that a change of setting does not sort again."""

from rarscope.core.data.cache import memoized
from rarscope.core.data.table import Table
from rarscope.core.results.budget import RuleAtBudget, compare_at_budget
from rarscope.core.results.detectors import DetectorResult
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.leaderboard import Leaderboard
from rarscope.core.results.rules import DetectorChoice, Rule, detector_rule, outcome_rule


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
    def detector(self, choice: DetectorChoice) -> DetectorResult:
        return DetectorResult(detector_rule(self.labelled, choice), self.outcome_rule("delta"))

    @memoized(keep=4)
    def leaderboard(self, choices: tuple[DetectorChoice, ...], corrected: bool) -> Leaderboard:
        return Leaderboard(tuple(map(self.detector, choices)), corrected)

    @memoized(keep=8)
    def at_budget(self, rules: tuple[Rule, ...], budget: int) -> list[RuleAtBudget]:
        return compare_at_budget(rules, budget)
