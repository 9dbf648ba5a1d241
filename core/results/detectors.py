"""One detector's figures. They never depend on which other detectors are present."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.cache import lazy, memoized
from rarscope.core.metrics.auc import AucAt, AucCurve, auc_at, auc_curve
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.qini import oracle_share, qini_difference
from rarscope.core.metrics.routing import Routing
from rarscope.core.results.evaluation import Basis, Evaluation
from rarscope.core.results.rules import Rule
from rarscope.core.results.shared_noise import SharedNoise


@dataclass(frozen=True)
class Performance:
    """How much better than random a detector ranks the rows.

    Attributes:
        autoc: The gain over random, as an accuracy, with most weight on the very top of the ranking.
        qini: The gain over random, with even weight on all of the ranking.
        oracle_share: QINI as a share of the hindsight oracle's. None when all deltas are equal.
        basis: What these figures are based on.
    """

    autoc: Estimate
    qini: Estimate
    oracle_share: Estimate | None
    basis: Basis


@dataclass(frozen=True, eq=False)
class DetectorResult:
    """A detector's figures, each computed when first read. `by_delta` is the rule that ranks by the measured delta."""

    rule: Rule
    by_delta: Rule

    def __repr__(self) -> str:
        return f"<DetectorResult {self.name}: {self.n:,} rows>"

    @property
    def name(self) -> str:
        """The detector's name."""
        return self.rule.name

    @property
    def lower(self) -> bool:
        """Whether a lower score is taken to predict more gain."""
        return self.rule.ranking.lower

    @property
    def n(self) -> int:
        """The number of labelled rows that it scores."""
        return len(self.rule.ranking)

    @property
    def noise(self) -> SharedNoise:
        """Whether, and how, the score shares the samples' noise."""
        assert self.rule.noise is not None
        return self.rule.noise

    @property
    def shares_noise(self) -> bool:
        """Whether it is known, not merely suspected, to come from the samples that it is judged on."""
        return self.noise.source not in ("independent", "suspected")

    @property
    def needs_rewrite(self) -> bool:
        """Whether the rewrite must be generated before the score can be computed."""
        return self.rule.labelled.table.detectors[self.name].needs_rewrite

    @property
    def measured(self) -> Performance:
        """Its performance on the deltas as measured."""
        return self.performance(corrected=False)

    @property
    def corrected(self) -> Performance | None:
        """Its performance free of the gate's bias and of shared noise. None where either cannot be removed."""
        return None if self.rule.corrected is None else self.performance(corrected=True)

    def performance(self, *, corrected: bool) -> Performance:
        """Return its corrected performance if that is asked for and possible, else the measured one."""
        return self._performance(self.rule.evaluation(corrected))

    def routing(self, *, corrected: bool) -> Routing | None:
        """Return APGR and CPT, or None unless the mean delta is clearly above zero."""
        return self.rule.evaluation(corrected).routing

    @memoized(keep=4)
    def auc(self, oracle_fraction: float) -> AucAt:
        """Return its AUC for finding this top share of rows by delta. It is always as measured."""
        return auc_at(self.rule.ranking, self.oracle.ranking, oracle_fraction, self.rule.ranked.clusters)

    @lazy
    def auc_curve(self) -> AucCurve:
        """Its AUC at every oracle fraction."""
        return auc_curve(self.rule.ranking, self.oracle.ranking)

    @lazy
    def oracle(self) -> Rule:
        """The hindsight oracle, which ranks the rows that this detector scores by their measured deltas."""
        has_score = self.rule.ranked.has_score
        return self.by_delta if has_score is None else self.by_delta.restrict(has_score)

    @memoized(keep=None)
    def _performance(self, evaluation: Evaluation) -> Performance:
        effect = evaluation.effect
        share = oracle_share(effect, self.oracle.measured.effect, self.rule.ranked.clusters)
        return Performance(effect.autoc, effect.qini, share, evaluation.basis)


def paired_difference(a: Rule, b: Rule, *, corrected: bool) -> tuple[int, Estimate | None]:
    """Return the number of rows that both detectors score, and on those rows the QINI of a minus that of b."""
    common = np.ones(len(a.labelled), dtype=bool)
    for rule in (a, b):
        if rule.ranked.has_score is not None:
            common &= rule.ranked.has_score
    n = int(np.count_nonzero(common))
    if not n:
        return 0, None
    a, b = (rule if len(rule.ranking) == n else rule.restrict(common) for rule in (a, b))
    return n, qini_difference(a.evaluation(corrected).effect, b.evaluation(corrected).effect, a.ranked.clusters)
