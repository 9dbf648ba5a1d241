"""One detector's figures. They never depend on which other detectors are present."""

from dataclasses import dataclass, replace

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.shown import Shown
from rarscope.core.metrics.auc import AucAt, AucCurve, auc_at, auc_curve
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.qini import oracle_share
from rarscope.core.metrics.routing import Routing
from rarscope.core.metrics.true_auc import SCORE_BINS, noise_only_auc, true_auc_curve
from rarscope.core.results.evaluation import Basis, Evaluation
from rarscope.core.results.origins import SharedNoise
from rarscope.core.results.readings import either
from rarscope.core.results.rules import Rule


@dataclass(frozen=True, eq=False)
class Performance:
    """How much better than random a detector ranks the rows."""

    _evaluation: Evaluation
    _oracle: Rule

    def __repr__(self) -> str:
        return f"Performance(qini={self.qini}, autoc={self.autoc}, oracle_share={self.oracle_share})"

    @property
    def qini(self) -> Estimate:
        """The gain over random, as an accuracy, with even weight on all of the ranking."""
        return self._evaluation.qini

    @lazy
    def autoc(self) -> Estimate:
        """The same with most weight on the very top of the ranking."""
        return self._evaluation.effect.autoc

    @lazy
    def oracle_share(self) -> Estimate | None:
        """QINI as a share of the hindsight oracle's. None when all deltas are equal."""
        return oracle_share(self._evaluation.effect, self._oracle.measured.effect, self._evaluation.ranked.clusters)

    @property
    def basis(self) -> Basis:
        """What these figures are based on."""
        return self._evaluation.basis


@dataclass(frozen=True, eq=False)
class DetectorResult(Shown):
    """A detector's figures, each computed when first read."""

    _rule: Rule
    _by_delta: Rule

    def __repr__(self) -> str:
        return f"<DetectorResult {self.name}: {self.n:,} rows>"

    @property
    def name(self) -> str:
        """The detector's name."""
        return self._rule.name

    @property
    def lower(self) -> bool:
        """Whether a lower score is taken to predict more gain."""
        return self._rule.ranking.lower

    @property
    def n(self) -> int:
        """The number of labelled rows that it scores."""
        return len(self._rule.ranking)

    @property
    def noise(self) -> SharedNoise:
        """Whether, and how, the score shares the samples' noise."""
        assert self._rule.noise is not None
        return self._rule.noise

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
    def judged_on(self) -> str:
        """The samples that its corrected figures rest on: `original`, `heldout` or `pooled`."""
        return "heldout" if self._rule.judged_on_heldout else self._rule.labelled.samples

    @property
    def depends_on_origin(self) -> bool:
        """Whether its QINI differs, by more than its noise, between the two readings of an undeclared origin."""
        return self._rule.evaluation(True).qini.readings is not None

    @property
    def qini_if_shared(self) -> Estimate | None:
        """Its QINI if it shares the student's luck. None if it is known not to, or if there is no model."""
        if self._rule.if_shared is None or self.noise.origin == "teacher":
            return None
        return self._rule.if_shared.effect.qini

    @property
    def needs_answer(self) -> bool:
        """Whether it is made from graded samples, and so needs the gold answer and cannot route a new question."""
        detector = self._rule.labelled.table.detectors[self.name]
        return detector.needs_answer or self.noise.source in ("student_count", "suspected") or self.origin == "teacher"

    @property
    def needs_rewrite(self) -> bool:
        """Whether the rewrite must be generated before the score can be computed."""
        return self._rule.labelled.table.detectors[self.name].needs_rewrite

    @property
    def measured(self) -> Performance:
        """Its performance on the deltas as measured."""
        return self.performance(corrected=False)

    @property
    def corrected(self) -> Performance | None:
        """Its performance free of the gate's bias and of shared noise. None where either cannot be removed.

        For a score of unknown origin this is the reading as independent, and `qini_if_shared` is the other.
        """
        return None if self._rule.corrected is None else self.performance(corrected=True)

    def performance(self, *, corrected: bool) -> Performance:
        """Return its corrected performance if that is asked for and possible, else the measured one."""
        return self._performance(self._rule.evaluation(corrected).readings[0])

    def routing(self, *, corrected: bool) -> Routing | None:
        """Return APGR and CPT, or None unless the mean delta is clearly above zero."""
        return self._rule.evaluation(corrected).readings[0].routing

    @memoized(keep=4)
    def auc(self, oracle_fraction: float) -> AucAt:
        """Return its AUC for finding this top share of rows by delta. It is as measured."""
        ranked = self._rule.ranked
        return auc_at(ranked.ranking, self._oracle.ranking, oracle_fraction, ranked.clusters, ranked.variance_factor)

    @lazy
    def auc_curve(self) -> AucCurve:
        """Its AUC at every oracle fraction."""
        return auc_curve(self._rule.ranking, self._oracle.ranking)

    def corrected_auc(self, oracle_fraction: float) -> Estimate | None:
        """Return its AUC for finding exactly this top share of rows by their true deltas. It has no interval.

        It is None without the noise model, for an inflated score, and where the deltas look like noise alone.
        """
        if self.corrected_auc_curve is None:
            return None
        curves = [self.corrected_auc_curve, *([self._true_auc_curve(1)] if self.depends_on_origin else [])]
        found = [Estimate(float(np.interp(oracle_fraction, curve.fraction, curve.auc))) for curve in curves]
        return either(found[0], found[-1])

    @lazy
    def corrected_auc_curve(self) -> AucCurve | None:
        """The same at every oracle fraction. For a score of unknown origin it is the reading as independent."""
        rule, labelled = self._rule, self._rule.labelled
        judge = labelled.later if rule.judged_on_heldout else labelled
        if rule.corrected is None or labelled.nothing_to_find or judge.gate_is_zero or judge.model is None:
            return None
        return self._true_auc_curve(SCORE_BINS if rule.is_independent or rule.judged_on_heldout else 1)

    @memoized(keep=2)
    def _true_auc_curve(self, bins: int) -> AucCurve:
        ranked = self._rule.ranked
        judge, rows = ranked.labelled, ranked.take(ranked.labelled.indices)
        ranking = ranked.ranking
        if self._rule.judged_on_heldout:
            judge, again = judge.later, judge.remeasured[rows]
            ranking, rows = ranking.restrict(again), rows[again]
        assert judge.model is not None
        pattern = judge.model_pattern[np.searchsorted(judge.indices, rows)]
        return true_auc_curve(judge.model, judge.truncation, pattern, ranking, bins)

    def auc_noise_only(self, oracle_fraction: float) -> float | None:
        """Return the measured AUC that noise alone would give it, where the deltas look like noise alone."""
        found = self._noise_only_auc(np.array([self.auc(oracle_fraction).smallest_delta]))
        return None if found is None or np.isnan(found[0]) else float(found[0])

    @lazy
    def noise_only_auc_curve(self) -> AucCurve | None:
        """The same at each oracle fraction of `auc_curve`."""
        found = self._noise_only_auc(self.auc_curve.smallest_delta)
        return None if found is None else replace(self.auc_curve, auc=found)

    def _noise_only_auc(self, smallest_delta: Floats) -> Floats | None:
        ranked, labelled = self._rule.ranked, self._rule.labelled
        patterns = labelled.patterns if labelled.noise_only and labelled.nothing_to_find else None
        function = self.noise._function
        if patterns is None or not (self._rule.is_independent or function):
            return None
        pattern = ranked.take(patterns.of_row)
        return noise_only_auc(patterns, labelled.gate, pattern, ranked.ranking, smallest_delta, function)

    @lazy
    def _oracle(self) -> Rule:
        """The hindsight oracle, which ranks the rows that this detector scores by their measured deltas."""
        has_score = self._rule.ranked.has_score
        return self._by_delta if has_score is None else self._by_delta.restrict(has_score)

    @memoized(keep=None)
    def _performance(self, evaluation: Evaluation) -> Performance:
        return Performance(evaluation, self._oracle)
