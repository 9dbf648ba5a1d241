"""A selection rule ranks the rows: by their own delta, by a test, by the model, or by a detector."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from rarscope.core.data.arrays import Floats, Mask
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.measurement import Counts, Measurement
from rarscope.core.data.patterns import count_patterns
from rarscope.core.metrics.assumptions import depends_on
from rarscope.core.metrics.estimate import DELTA_RANGE, Estimate, Range
from rarscope.core.metrics.fisher import TESTS, adjust, fisher_p
from rarscope.core.metrics.left_out import groups_after, observe_left_out_scores
from rarscope.core.metrics.prediction import LeftOutPrediction, left_out_prediction
from rarscope.core.metrics.ranked_deltas import Observations, RankedDeltas, WeightedDeltas
from rarscope.core.metrics.ranking import Ranking, rank
from rarscope.core.results.evaluation import Basis, Evaluation, RankedRows
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.origins import SharedNoise, shared_noise
from rarscope.core.results.readings import TwoReadings, two_readings

OUTCOME_RULES = ("delta", "posterior", *TESTS)


@dataclass(frozen=True, eq=False)
class Rule:
    """A ranking, and its evaluation on each kind of delta. `noise` is None for a rule on the outcome itself."""

    name: str
    ranked: RankedRows
    noise: SharedNoise | None = None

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

    @property
    def must_be_declared(self) -> bool:
        """Whether it is undeclared, on a file so far from the assumptions that it has no second reading."""
        return self.is_undeclared and self.labelled.breaks_assumptions

    def describe(self, threshold: float) -> str:
        name = f"{self.name} p" if self.is_test else self.name
        return f"{name} {'<' if self.is_test else '≤' if self.ranking.lower else '≥'} {threshold:.12g}"

    def in_words(self, threshold: float) -> str:
        """`describe` for a reader, who sees deltas in points: `delta ≥ 25 points`. Flags and records keep 0.25."""
        return self.describe(self.unit * threshold) + " points" * self.on_deltas

    def groups_at(self, threshold: float) -> int:
        """The number of tie groups that the threshold keeps."""
        return self.ranking.groups_at(threshold, strict=self.is_test)

    def threshold_for(self, groups: int) -> float:
        return self.ranking.threshold_for(groups, strict=self.is_test)

    def restrict(self, rows: Mask) -> "Rule":
        return replace(self, ranked=self.ranked.restrict(rows))

    def evaluation(self, corrected: bool) -> Evaluation:
        """What to show: the corrected evaluation if it is asked for and possible, else the measured one."""
        return (self.corrected if corrected else None) or self.measured

    def inflated(self, *, corrected: bool) -> bool:
        """Whether the payoff shown owes something to noise that the rule shares with the deltas."""
        return not self.is_independent and self.evaluation(corrected).basis is Basis.BIASED

    @lazy
    def measured(self) -> Evaluation:
        basis = Basis.UNBIASED if self.is_independent and self.labelled.unbiased else Basis.BIASED
        return Evaluation(self.ranked, basis, self.ranked.against(self.labelled.as_measured))

    @lazy
    def corrected(self) -> Evaluation | None:
        """The evaluation free of every known bias, or None if one cannot be removed.

        A detector is never judged on posterior deltas: shrinking would understate what it knows.
        """
        if self.noise is None:
            posterior, weight = self.labelled.posterior_delta, self.labelled.as_measured.weight
            if posterior is None:
                return None
            return Evaluation(self.ranked, Basis.PREDICTED, self.ranked.against(WeightedDeltas(posterior, weight)))
        if self.noise.missing_by_result or self.noise.source in ("teacher", "suspected", "confirmed"):
            return None
        if self._left_out is not None:
            return self._left_out
        if self.if_shared is not None and self.if_independent is not None:
            return two_readings(self.if_independent, self.if_shared, known_shared=not self.is_independent)
        return self.if_independent if self.is_independent else None

    def readings(self, corrected: bool) -> tuple[Evaluation, ...]:
        """The evaluations under all of which a claim must hold. The leaderboard lists the figures of the first."""
        shown = self.evaluation(corrected)
        if not isinstance(shown, TwoReadings):
            return (shown,)
        assert self.if_independent is not None
        assert self.if_shared is not None
        return (self.if_independent, self.if_shared) if self.is_independent else (self.if_shared, self.if_independent)

    @lazy
    def if_independent(self) -> Evaluation | None:
        """A detector's evaluation with only the gate's bias removed."""
        if self.measured.basis is Basis.UNBIASED:
            return self.measured
        ungated = self.labelled.ungated
        return None if ungated is None else self._corrected(self.ranked.against(ungated))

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
        if patterns is None or labelled.samples != "original" or labelled.why_not_binomial or labelled.why_gate_stays:
            return None
        pattern, recomputed = ranked.take(patterns.of_row), labelled.table.detectors[self.name].left_out
        if recomputed is not None:
            recomputed, counts = recomputed.take(ranked.take(labelled.indices)), patterns.counts.take(pattern)
            seen = observe_left_out_scores(self.ranking, recomputed, counts, labelled.gate)
        elif self.noise is not None and self.noise.function is not None:
            seen = tuple(
                Observations(
                    groups_after(each.step, self.ranking, self.noise.function, patterns.counts, pattern),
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
        """The same for each row's original delta minus its held-out one."""
        later = self.labelled.heldout_delta
        return None if later is None else self._on_remeasured(self.labelled.delta - later, (-2.0, 2.0))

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
        return self._on_remeasured(np.where(np.isnan(renewed), np.nan, self.labelled.delta), DELTA_RANGE)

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

        There is none where no sample can be left out.
        """
        return (
            Estimate(value) if self._left_out_prediction is None else self._left_out_prediction.around(value, fraction)
        )

    @lazy
    def _left_out_prediction(self) -> LeftOutPrediction | None:
        labelled = self.labelled
        if labelled.patterns is None or labelled.why_not_binomial or labelled.why_gate_stays:
            return None
        lower = self.ranking.lower
        return left_out_prediction(labelled.patterns, labelled.clusters, labelled.gate, self.score_of, lower=lower)

    def score_of(self, counts: Counts) -> Floats:
        """Recompute the score from other counts, for a rule on the outcome or a function of the student's reward."""
        if self.noise is not None and self.noise.function is not None:
            return self.noise.function(counts.student / counts.student_k)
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
        delta, again = self.labelled.delta, ~np.isnan(later.delta[self.labelled.indices])
        if not depends_on(again, delta, level=0.01):
            return self.ranking.n_groups
        passed_over = self.ranked.take(delta < delta[again].min())
        return int(self.ranking.group[passed_over].min(initial=self.ranking.n_groups))


def why_unavailable(labelled: LabelledRows, name: str) -> str | None:
    """Say why the file does not support one of `OUTCOME_RULES`, or return None if it does."""
    return {"delta": None, "posterior": labelled.why_no_model}.get(name, labelled.why_no_counts)


def outcome_rule(labelled: LabelledRows, name: str) -> Rule:
    """Rank the rows by one of `OUTCOME_RULES`."""
    if reason := why_unavailable(labelled, name):
        raise RarscopeError(f"{labelled.table.name} cannot be selected by {name}. {reason}")
    if name == "delta":
        ranking = labelled.delta_ranking
    elif name == "posterior":
        assert labelled.posterior_delta is not None
        ranking = rank(labelled.posterior_delta)
    else:
        patterns, p_values = labelled.patterns, labelled.pattern_p_values
        assert patterns is not None
        assert p_values is not None
        ranking = rank(adjust(p_values, patterns.frequency, name)[patterns.of_row], lower=True)
    return Rule(name, RankedRows(labelled, ranking))


@memoized()
def scorable_detectors(labelled: LabelledRows) -> tuple[str, ...]:
    """The detectors that score at least one of these rows."""
    detectors = labelled.table.detectors.items()
    return tuple(name for name, detector in detectors if np.isfinite(detector.scores)[labelled.indices].any())


def default_detectors(labelled: LabelledRows) -> tuple[str, ...]:
    """The detectors that are scored without being asked for."""
    return tuple(name for name in scorable_detectors(labelled) if labelled.table.detectors[name].automatic)


@dataclass(frozen=True)
class UnscoredColumn:
    name: str
    why: str
    scorable: bool


def not_scored(labelled: LabelledRows, scored: Collection[str]) -> list[UnscoredColumn]:
    """Every numeric column and built-in score that is not among `scored`, with the reason. The likeliest come first."""
    scorable, table = set(scorable_detectors(labelled)), labelled.table
    found = [
        UnscoredColumn(name, detector.set_aside or "It was left out of the chosen detectors.", True)
        if name in scorable
        else UnscoredColumn(name, "It has no score on any labelled row.", False)
        for name, detector in table.detectors.items()
        if name not in scored
    ]
    return sorted(found, key=lambda column: (not column.scorable, column.name in table.roles.values()))


def check_detector(labelled: LabelledRows, name: str) -> None:
    table = labelled.table
    if name not in scorable_detectors(labelled):
        offered = ", ".join(default_detectors(labelled)) or "none"
        problem = "has no score on any labelled row" if name in table.detectors else "is not a detector column"
        raise RarscopeError(f"'{name}' {problem} of {table.name}. Its detectors are: {offered}.")


@dataclass(frozen=True)
class DetectorChoice:
    """A detector, with what the user has said of it."""

    name: str
    lower: bool = False


def detector_rule(labelled: LabelledRows, choice: DetectorChoice) -> Rule:
    """Rank the rows that a detector scores."""
    check_detector(labelled, choice.name)
    detector = labelled.table.detectors[choice.name]
    scores = detector.scores[labelled.indices]
    has_score = np.isfinite(scores)
    ranking = rank(scores[has_score], lower=choice.lower)
    ranked = RankedRows(labelled, ranking, None if has_score.all() else has_score, detector.variance_factor)
    return Rule(choice.name, ranked, shared_noise(choice.name, ranked))
