"""A detector that may share the student's luck has two readings, and the truth lies between them.

If the score is independent, it is judged on the deltas. If it shares the student's luck, it is judged on the teacher's
reward minus the student's expected true rate, which takes that luck out, along with some of what the score truly knows
about difficulty. No test on the file can say which holds, so a claim must stand under both.
"""

from dataclasses import dataclass, replace

from rarscope.core.data.cache import memoized
from rarscope.core.metrics.best_threshold import BestThreshold
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.ranking import Cut
from rarscope.core.results.evaluation import Basis, Evaluation


@dataclass(frozen=True, eq=False)
class TwoReadings(Evaluation):
    """An evaluation whose values and curves are those of one reading, and whose intervals span both."""

    lead: Evaluation
    other: Evaluation

    @property
    def leads_with_shared(self) -> bool:
        return self.lead.basis is Basis.IF_SHARED

    def mean(self, groups: int) -> Estimate | None:
        return _span(self.lead.mean(groups), self.other.mean(groups))

    def payoff(self, groups: int, cost: float) -> Estimate | None:
        return _span(self.lead.payoff(groups, cost), self.other.payoff(groups, cost))

    def mean_within(self, cut: Cut) -> Estimate | None:
        return _span(self.lead.mean_within(cut), self.other.mean_within(cut))

    @memoized(keep=2)
    def best_threshold(self, cost: float) -> BestThreshold:
        lead, other = self.lead.best_threshold(cost), self.other.best_threshold(cost)
        same_cut = Cut(self.ranked.ranking.groups_within(lead.n))
        return replace(
            lead,
            in_sample=_span(lead.in_sample, self.other.deltas.net_of(cost).payoff(same_cut)),
            cross_validated=_span(lead.cross_validated, other.cross_validated),
            over_always=_span(lead.over_always, other.over_always),
        )


def two_readings(if_independent: Evaluation, if_shared: Evaluation, *, known_shared: bool) -> TwoReadings:
    """Lead with the shared reading if it is known to apply or is clearly the lower, else with the independent one."""
    lowest = if_independent.effect.qini.low
    cautious = known_shared or (lowest is not None and if_shared.effect.qini.value < lowest)
    lead, other = (if_shared, if_independent) if cautious else (if_independent, if_shared)
    return TwoReadings(lead.ranked, Basis.TWO_READINGS, lead.deltas, lead, other)


def _span(lead: Estimate | None, other: Estimate | None) -> Estimate | None:
    return None if lead is None else lead.spanning(other)
