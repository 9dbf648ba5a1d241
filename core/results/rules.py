"""A selection rule ranks the rows: by their own delta, by a test, by the model, or by a detector."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.measurement import Counts, Measurement
from rarscope.core.data.patterns import CountPatterns, count_patterns, distinct
from rarscope.core.metrics.assumptions import depends_on
from rarscope.core.metrics.estimate import DELTA_RANGE, Estimate, Range
from rarscope.core.metrics.fisher import TESTS, fisher_p
from rarscope.core.metrics.leader import LEADER_VARIANCE_FACTOR
from rarscope.core.metrics.left_out import groups_after, observe_left_out_scores
from rarscope.core.metrics.prediction import LeftOutPrediction, left_out_prediction
from rarscope.core.metrics.ranked_deltas import Observations, RankedDeltas, WeightedDeltas
from rarscope.core.metrics.ranking import Ranking
from rarscope.core.metrics.staged_prediction import StagedPrediction, staged_prediction
from rarscope.core.results.evaluation import Basis, Evaluation, RankedRows
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.origins import SharedNoise
from rarscope.core.results.readings import TwoReadings

_PARTS_BEHIND_A_GATE_OF_ZERO = 16


@dataclass(frozen=True, eq=False)
class Rule:
    """A ranking, and its evaluation on each kind of delta.

    Attributes:
        name: A detector, or a rule on the outcome: `delta`, `posterior` or a test.
        ranked: The rows in its order.
        noise: What is known of a detector's origin. It is None for a rule on the outcome itself.
        optimism: The QINI that a detector owes to having been chosen among others, which `corrected` takes off.
    """

    name: str
    ranked: RankedRows
    noise: SharedNoise | None = None
    optimism: float = 0.0

    @property
    def labelled(self) -> LabelledRows:
        return self.ranked.labelled

    @property
    def ranking(self) -> Ranking:
        return self.ranked.ranking

    @property
    def unscored(self) -> int:
        """The number of labelled rows that have no score."""
        return len(self.labelled) - len(self.ranking)

    @property
    def is_detector(self) -> bool:
        return self.noise is not None

    @property
    def is_test(self) -> bool:
        return not self.is_detector and self.name in TESTS

    @property
    def is_staged(self) -> bool:
        """Whether it selects on all the rounds of a staged file, as the posterior does, and not just on the first."""
        return self.name == "posterior" and not self.is_detector and self.labelled.staged is not None

    @property
    def seen(self) -> Measurement:
        """The labelled rows on the samples that it selects by."""
        return (self.labelled.staged if self.is_staged else None) or self.labelled.measured

    @property
    def on_deltas(self) -> bool:
        """Whether the score is itself a delta, measured or estimated."""
        return not (self.is_detector or self.is_test)

    @property
    def unit(self) -> int:
        """The number that a score is multiplied by to be shown."""
        return 100 if self.on_deltas else 1

    @property
    def is_independent(self) -> bool:
        """Whether this is a detector with no sign of having seen the samples that it is judged on."""
        return self.noise is not None and self.noise.source == "independent" and not self.noise.missing_by_result

    @property
    def is_undeclared(self) -> bool:
        """Whether its independence is only an assumption, since nobody has said where the score came from."""
        unknown = self.noise is not None and self.noise.origin is None
        return unknown and self.is_independent and self.labelled.samples != "heldout"

    @lazy
    def judged_on_heldout(self) -> bool:
        """Whether held-out samples judge it. They do unless the original ones can do so with no doubt or bias."""
        labelled, noise = self.labelled, self.noise
        if noise is None or noise.source == "teacher" or not labelled.heldout_can_judge:
            return False
        if self.is_independent and not self.is_undeclared and not (labelled.why_gate_stays or labelled.gate_is_zero):
            return False
        return labelled.remeasured_regardless_of(self.ranking.midranks[self.ranking.group], among=self.ranked.has_score)

    @property
    def must_be_declared(self) -> bool:
        """Whether it is undeclared, and nothing in the file could tell a true gain from a leak."""
        if self.noise is None or not self.is_undeclared:
            return False
        no_second_reading = self.labelled.breaks_assumptions and not self.judged_on_heldout
        return self.noise.may_be_fitted or self.labelled.nothing_to_find or no_second_reading

    def describe(self, threshold: float) -> str:
        name = f"{self.name} p" if self.is_test else self.name
        return f"{name} {'<' if self.is_test else '≤' if self.ranking.lower else '≥'} {threshold:.12g}"

    def in_words(self, threshold: float) -> str:
        """`describe` for a reader, who sees deltas in points: `delta ≥ 25 points`. Flags and records keep 0.25."""
        condition, _, number = self.describe(self.unit * threshold).rpartition(" ")
        return f"{condition} {number.replace('-', '−')}{' points' if self.on_deltas else ''}"

    def groups_at(self, threshold: float) -> int:
        """The number of tie groups that the threshold keeps."""
        return self.ranking.groups_at(threshold, strict=self.is_test)

    def threshold_for(self, groups: int) -> float:
        return self.ranking.threshold_for(groups, strict=self.is_test)

    def restrict(self, rows: Mask) -> "Rule":
        return replace(self, ranked=self.ranked.restrict(rows))

    def reversed(self) -> "Rule":
        return Rule(self.name, replace(self.ranked, ranking=self.ranking.reversed()), self.noise)

    def evaluation(self, corrected: bool) -> Evaluation:
        """What to show: the corrected evaluation if it is asked for and possible, else the measured one."""
        return (self.corrected if corrected else None) or self.measured

    def inflated(self, *, corrected: bool) -> bool:
        """Whether the payoff shown holds a bias: shared noise, or that of a gate that could not be corrected."""
        return self.evaluation(corrected).basis is Basis.BIASED and (corrected or not self.is_independent)

    @lazy
    def measured(self) -> Evaluation:
        basis = Basis.UNBIASED if self.is_independent and self.labelled.unbiased else Basis.BIASED
        return Evaluation(
            self.ranked, basis, self.ranked.against(replace(self.labelled.as_measured, delta=self.seen.delta))
        )

    @lazy
    def corrected(self) -> Evaluation | None:
        """The evaluation free of every known bias, or None if one cannot be removed."""
        return self._less_optimism(self.heldout) if self.judged_on_heldout else self.from_original

    @lazy
    def from_original(self) -> Evaluation | None:
        """The same without a look at held-out samples, which is what predicts them.

        A detector is never judged on posterior deltas: shrinking would understate what it knows.
        """
        if self.noise is None:
            posterior, weight = self.labelled.posterior_delta, self.labelled.as_measured.weight
            if posterior is None:
                return None
            posterior = self._staged_prediction.delta if self.is_staged else posterior
            return Evaluation(self.ranked, Basis.PREDICTED, self.ranked.against(WeightedDeltas(posterior, weight)))
        if self.noise.missing_by_result or self.noise.source in ("teacher", "suspected"):
            return None
        # A leader that was chosen on held-out samples owes nothing to the luck of these.
        fair = (lambda same: same) if self.judged_on_heldout else self._less_optimism
        if self._left_out is not None:
            return fair(self._left_out)
        lead, other = fair(self.if_independent), fair(self.if_shared)
        if lead is None or other is None:
            return lead if self.is_independent else None
        if not self.is_independent:
            lead, other = other, lead
        return TwoReadings(self.ranked, Basis.TWO_READINGS, lead.deltas, lead, other)

    def _less_optimism(self, evaluation: Evaluation | None) -> Evaluation | None:
        if evaluation is None or not self.optimism:
            return evaluation
        basis = Basis.CORRECTED if evaluation.basis.as_measured else evaluation.basis
        deltas = evaluation.deltas.less_qini(self.optimism)
        factor = LEADER_VARIANCE_FACTOR * deltas.variance_factor
        return Evaluation(self.ranked, basis, replace(deltas, variance_factor=factor))

    @lazy
    def if_independent(self) -> Evaluation | None:
        """A detector's evaluation with only the gate's bias removed."""
        if self.measured.basis is Basis.UNBIASED:
            return self.measured
        ungated = self.labelled.ungated
        if self.labelled.gate_is_zero:
            ungated = self.labelled.ungated_within(self._parts()) if self.is_independent else None
        return None if ungated is None else self._corrected(self.ranked.against(ungated))

    def _parts(self) -> Ints:
        """Divide all the table's rows by their score, so that each part holds about as many of the ranked ones."""
        scores = self.labelled.table.detectors[self.name].scores
        ranked = self.ranked.take(scores[self.labelled.indices])
        shares = np.arange(1, _PARTS_BEHIND_A_GATE_OF_ZERO) / _PARTS_BEHIND_A_GATE_OF_ZERO
        edges = np.unique(np.quantile(ranked, shares, method="lower"))
        return np.where(np.isfinite(scores), np.searchsorted(edges, scores), -1)

    @lazy
    def if_shared(self) -> Evaluation | None:
        """A detector's evaluation with the student's luck taken out. None if it is known not to share that luck."""
        if self.noise is None or (self.is_independent and not self.is_undeclared):
            return None
        deltas = self.labelled.without_student_luck
        return None if deltas is None else Evaluation(self.ranked, Basis.IF_SHARED, self.ranked.against(deltas))

    @lazy
    def _left_out(self) -> Evaluation | None:
        """The exact evaluation of a score that can be recomputed without one of the student's samples."""
        labelled, ranked, patterns = self.labelled, self.ranked, self.labelled.patterns
        if patterns is None or labelled.samples != "original" or not labelled.can_leave_out:
            return None
        pattern, recomputed = ranked.take(patterns.of_row), labelled.table.detectors[self.name]._left_out
        if recomputed is not None:
            recomputed, counts = recomputed.take(ranked.take(labelled.indices)), patterns.counts.take(pattern)
            seen = observe_left_out_scores(self.ranking, recomputed, counts, labelled.gate)
        elif self.noise is not None and self.noise._function is not None:
            seen = tuple(
                Observations(
                    groups_after(each.step, self.ranking, self.noise._function, patterns.counts, pattern),
                    ranked.take(each.deltas.delta),
                    ranked.take(each.deltas.weight),
                )
                for each in labelled.recounted
            )
        else:
            return None
        return self._corrected(ranked.observed(seen))

    def _corrected(self, deltas: RankedDeltas) -> Evaluation | None:
        return Evaluation(self.ranked, Basis.CORRECTED, deltas) if deltas.total_weight > 0 else None

    @lazy
    def heldout(self) -> Evaluation | None:
        """The evaluation on later samples, in which rows without them have no weight."""
        later = self.labelled.heldout_delta
        return None if later is None else self._on_remeasured(later, DELTA_RANGE)

    @lazy
    def curse(self) -> Evaluation | None:
        """The same for each row's selecting delta minus its held-out one."""
        later = self.labelled.heldout_delta
        return None if later is None else self._on_remeasured(self.seen.delta - later, (-2.0, 2.0))

    @lazy
    def new_rewrite(self) -> Evaluation | None:
        """The evaluation on later samples whose teacher saw a new rewrite."""
        renewed = self._new_rewrite_delta
        return None if renewed is None else self._on_remeasured(renewed, DELTA_RANGE)

    @lazy
    def rewrite_luck(self) -> Evaluation | None:
        """The same for each row's held-out delta with its first rewrite minus that with a new one."""
        later, renewed = self.labelled.heldout_delta, self._new_rewrite_delta
        if later is None or renewed is None or np.isnan(later - renewed).all():
            return None
        return self._on_remeasured(later - renewed, (-2.0, 2.0))

    @lazy
    def measured_before_new_rewrite(self) -> Evaluation | None:
        """The measured deltas of just the rows that went on to have a new rewrite."""
        if (renewed := self._new_rewrite_delta) is None:
            return None
        return self._on_remeasured(np.where(np.isnan(renewed), np.nan, self.seen.delta), DELTA_RANGE)

    @lazy
    def _new_rewrite_delta(self) -> Floats | None:
        later = self.labelled.table.new_rewrite
        delta = None if later is None else later.delta[self.labelled.indices]
        return None if delta is None or np.isnan(delta).all() else delta

    def _on_remeasured(self, delta: Floats, delta_range: Range) -> Evaluation:
        weighted = WeightedDeltas(np.nan_to_num(delta), (~np.isnan(delta)).astype(np.float64))
        return Evaluation(self.ranked, Basis.HELDOUT, replace(self.ranked.against(weighted), delta_range=delta_range))

    def predicted_mean(self, value: float, fraction: float) -> Estimate:
        """For a rule on the outcome: give the model's `value` for the top `fraction` of rows its interval.

        There is none where no sample can be left out, except for the posterior of a staged file.
        """
        if self.is_staged:
            assert self.from_original is not None
            kept = self.from_original.mean(self.ranking.groups_covering(fraction * len(self.ranking)))
            return self._staged_prediction.around(value, fraction, (kept and kept.se) or 0.0)
        return (
            Estimate(value) if self._left_out_prediction is None else self._left_out_prediction.around(value, fraction)
        )

    @lazy
    def _staged_prediction(self) -> StagedPrediction:
        assert self.labelled.selecting is not None
        return staged_prediction(*self.labelled.selecting)

    @lazy
    def _left_out_prediction(self) -> LeftOutPrediction | None:
        labelled = self.labelled
        if labelled.patterns is None or not labelled.can_leave_out:
            return None
        cross_fitted = self.name == "posterior"
        patterns, score = _cross_fitted_posterior(labelled) if cross_fitted else (labelled.patterns, self.score_of)
        return left_out_prediction(patterns, labelled.clusters, labelled.gate, score, lower=self.ranking.lower)

    def score_of(self, counts: Counts) -> Floats:
        """Recompute the score from other counts, for a rule on the outcome or a function of the student's reward."""
        if self.noise is not None and self.noise._function is not None:
            return self.noise._function(counts.student / counts.student_k)
        if self.name == "delta":
            return counts.delta
        patterns = count_patterns(counts)
        if self.is_test:
            return fisher_p(patterns.counts)[patterns.of_row]
        assert self.labelled.model is not None
        return self.labelled.model.posterior_of(patterns.counts).delta[patterns.of_row]

    @memoized(keep=2)
    def groups_in_reach(self, later: Measurement) -> int:
        """How many tie groups hold only rows that could have been re-measured, where only the winners were."""
        delta, again = self.seen.delta, ~np.isnan(later.delta[self.labelled.indices])
        if not depends_on(again, delta, level=0.01):
            return self.ranking.n_groups
        passed_over = self.ranked.take(delta < delta[again].min())
        return int(self.ranking.group[passed_over].min(initial=self.ranking.n_groups))


def _cross_fitted_posterior(labelled: LabelledRows) -> tuple[CountPatterns, Callable[[Counts], Floats]]:
    """Split the patterns by fold, and score each with the prior that has not seen the samples that it leaves out."""
    model, patterns = labelled.model, labelled.patterns
    assert model is not None
    assert patterns is not None
    fold = model.fold_of_row(labelled.clusters, labelled.model_pattern)
    of_row, example = distinct(fold, patterns.of_row)

    def score(rest: Counts) -> Floats:
        found = count_patterns(rest)
        by_fold = np.stack([model.posterior_of(found.counts, each).delta for each in range(len(model.fold_priors))])
        return by_fold[np.resize(fold[example], len(rest)), found.of_row]

    return CountPatterns(patterns.counts.take(patterns.of_row[example]), np.bincount(of_row), of_row), score
