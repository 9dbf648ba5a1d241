"""A selection rule ranks the rows: by their own delta, by a test, by the model, or by a detector."""

from dataclasses import dataclass, replace

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy, memoized
from rarscope.core.data.errors import RarscopeError
from rarscope.core.metrics.ceiling import group_patterns
from rarscope.core.metrics.empirical_bayes import predicted_mean
from rarscope.core.metrics.estimate import Estimate
from rarscope.core.metrics.fisher import TESTS, adjust
from rarscope.core.metrics.left_out import leave_student_sample_out
from rarscope.core.metrics.ranked_deltas import RankedDeltas, WeightedDeltas
from rarscope.core.metrics.ranking import Cut, Ranking, rank
from rarscope.core.results.evaluation import Basis, Evaluation, RankedRows
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.shared_noise import SharedNoise, shared_noise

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
    def is_independent(self) -> bool:
        """Whether this is a detector that did not see the samples that it is judged on."""
        return self.noise is not None and self.noise.source == "independent"

    def describe(self, threshold: float) -> str:
        name = f"{self.name} p" if self.is_test else self.name
        return f"{name} {'<' if self.is_test else '≤' if self.ranking.lower else '≥'} {threshold:.12g}"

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
        if self.measured.basis is Basis.UNBIASED:
            return self.measured
        if self.noise is None:
            posterior, weight = self.labelled.posterior_delta, self.labelled.as_measured.weight
            if posterior is None:
                return None
            return Evaluation(self.ranked, Basis.PREDICTED, self.ranked.against(WeightedDeltas(posterior, weight)))
        deltas = self._left_out(self.noise)
        return Evaluation(self.ranked, Basis.CORRECTED, deltas) if deltas and deltas.total_weight > 0 else None

    def _left_out(self, noise: SharedNoise) -> RankedDeltas | None:
        labelled, ranked = self.labelled, self.ranked
        if labelled.ungated is None:
            return None
        if self.is_independent:
            return ranked.against(labelled.ungated)
        if noise.function is None or labelled.patterns is None or labelled.samples != "original":
            return None
        counts, pattern = labelled.patterns.counts, ranked.take(labelled.patterns.of_row)
        observations = leave_student_sample_out(self.ranking, noise.function, counts, pattern, labelled.gate)
        return RankedDeltas(self.ranking, observations, ranked.clusters)

    @lazy
    def heldout(self) -> Evaluation | None:
        """The evaluation on later samples, in which rows without them have no weight."""
        later = self.labelled.heldout_delta
        return None if later is None else self._on_remeasured(later)

    @lazy
    def curse(self) -> Evaluation | None:
        """The same for each row's original delta minus its held-out one."""
        later = self.labelled.heldout_delta
        return None if later is None else self._on_remeasured(self.labelled.delta - later)

    def _on_remeasured(self, delta: Floats) -> Evaluation:
        weighted = WeightedDeltas(np.nan_to_num(delta), (~np.isnan(delta)).astype(np.float64))
        return Evaluation(self.ranked, Basis.HELDOUT, self.ranked.against(weighted))

    def modelled_mean(self, cut: Cut) -> Estimate | None:
        """For a rule on the outcome: the true mean delta of the rows within `cut`, by the model."""
        labelled = self.labelled
        if labelled.model is None:
            return None
        group, frequency = self._model_patterns
        return predicted_mean(labelled.model, labelled.model_refits, cut.weights(group) * frequency, labelled.units)

    @lazy
    def _model_patterns(self) -> tuple[Ints, Floats]:
        assert self.labelled.model is not None
        return group_patterns(self.labelled.model, self.labelled.model_pattern, self.ranking)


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
    scores = labelled.table.detectors[choice.name].scores[labelled.indices]
    has_score = np.isfinite(scores)
    ranking = rank(scores[has_score], lower=choice.lower)
    ranked = RankedRows(labelled, ranking, None if has_score.all() else has_score)
    return Rule(choice.name, ranked, shared_noise(choice.name, ranked))
