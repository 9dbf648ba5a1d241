"""One detector's figures. They never depend on which other detectors are present."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.cache import lazy
from rarscope.core.metrics.auc import AucAt, AucCurve, auc_at, auc_curve
from rarscope.core.metrics.estimate import Estimate, from_influence
from rarscope.core.metrics.qini import Areas, areas_of
from rarscope.core.metrics.ranked_deltas import Scoring
from rarscope.core.metrics.ranking import Ranking
from rarscope.core.metrics.routing import Routing, routing_of
from rarscope.core.results.rules import Rule, outcome_rule
from rarscope.core.results.shared_noise import SharedNoise


@dataclass(frozen=True)
class Performance:
    autoc: Estimate
    qini: Estimate
    oracle_share: Estimate | None  # of the hindsight oracle's QINI; None when all deltas are equal


@dataclass(frozen=True, eq=False)
class DetectorResult:
    """Figures are computed when first read."""

    rule: Rule

    def __repr__(self) -> str:
        return f"<DetectorResult {self.name}: {self.n:,} rows>"

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def lower(self) -> bool:
        return self.rule.ranking.lower

    @property
    def n(self) -> int:
        return len(self.rule.ranking)

    @property
    def unscored(self) -> int:
        return len(self.rule.evidence) - self.n

    @property
    def noise(self) -> SharedNoise:
        assert self.rule.noise is not None
        return self.rule.noise

    @property
    def shares_noise(self) -> bool:
        """Known, not merely suspected, to come from the samples that it is scored on."""
        return self.noise.source not in ("independent", "suspected")

    @property
    def needs_rewrite(self) -> bool:
        return self.rule.evidence.table.detectors[self.name].needs_rewrite

    @property
    def measured(self) -> Performance:
        return self.performance(corrected=False)

    @property
    def corrected(self) -> Performance | None:
        """Free of the gate's bias and of shared noise; None where either cannot be removed."""
        return None if self.rule.corrected is None else self.performance(corrected=True)

    def inflated(self, *, corrected: bool) -> bool:
        """Whether the payoff shown owes something to noise that the detector shares."""
        return self.noise.source != "independent" and not (corrected and self.rule.corrected is not None)

    def performance(self, *, corrected: bool) -> Performance:
        """Corrected if asked for and possible, else as measured."""
        scoring = self.rule.scoring(corrected)
        if scoring not in self._performance:
            areas, oracle = self.areas(scoring), self._oracle_areas
            share = None
            if oracle.qini.value > 1e-12:
                ratio = areas.qini.value / oracle.qini.value
                influence = (areas.qini_influence - ratio * oracle.qini_influence) / oracle.qini.value
                share = from_influence(ratio, influence, scoring.clusters)
            self._performance[scoring] = Performance(areas.autoc, areas.qini, share)
        return self._performance[scoring]

    def areas(self, scoring: Scoring) -> Areas:
        if scoring not in self._areas:
            self._areas[scoring] = areas_of(scoring)
        return self._areas[scoring]

    def routing(self, *, corrected: bool) -> Routing | None:
        scoring = self.rule.scoring(corrected)
        return self.rule.evidence.remember("routing", scoring, lambda: routing_of(scoring, self.areas(scoring)))

    def auc(self, oracle_fraction: float) -> AucAt:
        """Always as measured: its labels are the measured deltas."""
        ranking, clusters = self.rule.ranking, self.rule.ranked.clusters
        return self.rule.evidence.remember(
            "auc", (self.rule, oracle_fraction), lambda: auc_at(ranking, self._oracle, oracle_fraction, clusters)
        )

    @lazy
    def auc_curve(self) -> AucCurve:
        return auc_curve(self.rule.ranking, self._oracle)

    @lazy
    def _areas(self) -> dict[Scoring, Areas]:
        return {}

    @lazy
    def _performance(self) -> dict[Scoring, Performance]:
        return {}

    @lazy
    def _oracle_rule(self) -> Rule:
        rule, scored = outcome_rule(self.rule.evidence, "delta"), self.rule.ranked.scored
        return rule if scored is None else rule.restrict(scored)

    @property
    def _oracle(self) -> Ranking:
        return self._oracle_rule.ranking

    @property
    def _oracle_areas(self) -> Areas:
        rule = self._oracle_rule
        return rule.evidence.remember("oracle areas", rule, lambda: areas_of(rule.measured), most=2)


def qini_difference(a: DetectorResult, b: DetectorResult, *, corrected: bool) -> tuple[int, Estimate | None]:
    """The rows that both score, and on them the QINI of a minus that of b."""
    everyone = np.ones(len(a.rule.evidence), dtype=bool)
    masks = [result.rule.ranked.scored for result in (a, b)]
    common = (everyone if masks[0] is None else masks[0]) & (everyone if masks[1] is None else masks[1])
    n = int(np.count_nonzero(common))
    if not n:
        return 0, None
    a, b = (result if result.n == n else DetectorResult(result.rule.restrict(common)) for result in (a, b))
    first, second = (result.areas(result.rule.scoring(corrected)) for result in (a, b))
    influence = first.qini_influence - second.qini_influence
    return n, from_influence(first.qini.value - second.qini.value, influence, a.rule.ranked.clusters)
