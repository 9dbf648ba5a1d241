"""A detector that may share the student's luck has two readings, and the truth lies between them.

If the score is independent, it is judged on the deltas. If it shares the student's luck, it is judged on the teacher's
reward minus the student's expected true rate, which takes that luck out, along with some of what the score truly knows
about difficulty. The original samples cannot say which holds, so a claim must stand under both.
"""

import math
from dataclasses import dataclass, replace

from rarscope.core.data.cache import memoized
from rarscope.core.metrics.best_threshold import BestThreshold
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.ranking import Cut
from rarscope.core.results.evaluation import Basis, Evaluation

_NEGLIGIBLE_SHARE = 0.1  # On a large file a gap of this share of a figure exceeds its noise, but changes no decision.


@dataclass(frozen=True, eq=False)
class TwoReadings(Evaluation):
    """An evaluation whose curves are those of `lead`, and whose figures allow for `other` too.

    The lead is the shared reading for a score that is known to share the luck, and otherwise the independent one.
    """

    lead: Evaluation
    other: Evaluation

    @property
    def readings(self) -> tuple[Evaluation, ...]:
        return self.lead, self.other

    def mean(self, groups: int) -> Estimate | None:
        return self.both(self.lead.mean(groups), self.other.mean(groups))

    def payoff(self, groups: int, cost: float) -> Estimate | None:
        return self.both(self.lead.payoff(groups, cost), self.other.payoff(groups, cost))

    def mean_within(self, cut: Cut) -> Estimate | None:
        return self.both(self.lead.mean_within(cut), self.other.mean_within(cut))

    @property
    def qini(self) -> Estimate:
        return self.both(self.lead.qini, self.other.qini) or self.lead.qini

    @memoized(keep=2)
    def best_threshold(self, cost: float) -> BestThreshold:
        lead, other = self.lead.best_threshold(cost), self.other.best_threshold(cost)
        same_cut = Cut(self.ranked.ranking.groups_within(lead.n))
        return replace(
            lead,
            in_sample=self.both(lead.in_sample, self.other.deltas.net_of(cost).payoff(same_cut)),
            cross_validated=self.both(lead.cross_validated, other.cross_validated),
            over_always=self.both(lead.over_always, other.over_always),
        )

    def both(self, lead: Estimate | None, other: Estimate | None) -> Estimate | None:
        if lead is None or other is None or self.lead.basis is Basis.IF_SHARED:
            return lead and lead.spanning(other)
        return either(lead, other)


def either(if_independent: Estimate, if_shared: Estimate) -> Estimate:
    """Return the first with an interval that spans both. If they differ by more than their noise, it has no value."""
    both, value = if_independent.spanning(if_shared), if_independent.value
    noise = max(2 * (if_independent.se or 0.0), _NEGLIGIBLE_SHARE * abs(value))
    if abs(value - if_shared.value) <= noise + 1e-12:
        return both
    return Estimate(math.nan, None, both.low, both.high, readings=(value, if_shared.value))
