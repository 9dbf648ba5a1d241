"""One detector's figures. They never depend on which other detectors are present."""

from dataclasses import dataclass

from rarscope.core.data.cache import lazy, memoized
from rarscope.core.metrics.auc import AucAt, AucCurve, auc_at, auc_curve
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.qini import oracle_share
from rarscope.core.metrics.routing import Routing
from rarscope.core.results.evaluation import Basis, Evaluation
from rarscope.core.results.origins import SharedNoise
from rarscope.core.results.rules import Rule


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
    def origin(self) -> str:
        """The graded samples that it was computed from: `independent` (none), `student`, `teacher` or `unknown`."""
        return self.noise.origin or "unknown"

    @property
    def origin_declared(self) -> bool:
        """Whether the user stated that origin."""
        return self.noise.settled_by == "user"

    @property
    def qini_if_shared(self) -> Estimate | None:
        """Its QINI if it shares the student's luck. None if it is known not to, or if there is no model."""
        if self.rule.if_shared is None or self.noise.origin == "teacher":
            return None
        return self.rule.if_shared.effect.qini

    @property
    def needs_answer(self) -> bool:
        """Whether it is made from graded samples, and so needs the gold answer and cannot route a new question."""
        detector = self.rule.labelled.table.detectors[self.name]
        return detector.needs_answer or self.noise.source in ("student_count", "suspected") or self.origin == "teacher"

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
        """Its performance free of the gate's bias and of shared noise. None where either cannot be removed.

        For a score of unknown origin this is the reading as independent, and `qini_if_shared` is the other.
        """
        return None if self.rule.corrected is None else self.performance(corrected=True)

    def performance(self, *, corrected: bool) -> Performance:
        """Return its corrected performance if that is asked for and possible, else the measured one."""
        return self._performance(self.rule.readings(corrected)[0])

    def routing(self, *, corrected: bool) -> Routing | None:
        """Return APGR and CPT, or None unless the mean delta is clearly above zero."""
        return self.rule.readings(corrected)[0].routing

    @memoized(keep=4)
    def auc(self, oracle_fraction: float) -> AucAt:
        """Return its AUC for finding this top share of rows by delta. It is always as measured."""
        ranked = self.rule.ranked
        return auc_at(ranked.ranking, self.oracle.ranking, oracle_fraction, ranked.clusters, ranked.variance_factor)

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
