"""A rule ranks the rows: by their own delta, by a test, by the model, or by a detector."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints, Mask
from rarscope.core.data.cache import lazy
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.gate import Weighted
from rarscope.core.metrics.cumulative import Ladder
from rarscope.core.metrics.fisher import TESTS, adjust
from rarscope.core.metrics.ranked_deltas import Ranked, Scoring, leave_one_out
from rarscope.core.metrics.ranking import Ranking, rank
from rarscope.core.results.labelled import Evidence
from rarscope.core.results.shared_noise import SharedNoise, shared_noise

OUTCOME_RULES = ("delta", "posterior", *TESTS)


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    evidence: Evidence
    ranked: Ranked
    noise: SharedNoise | None = None  # None for a rule on the outcome itself

    @property
    def ranking(self) -> Ranking:
        return self.ranked.ranking

    @property
    def is_detector(self) -> bool:
        return self.noise is not None

    @property
    def is_test(self) -> bool:
        return not self.is_detector and self.name in TESTS

    def describe(self, threshold: float) -> str:
        name = f"{self.name} p" if self.is_test else self.name
        return f"{name} {'<' if self.is_test else '≤' if self.ranking.lower else '≥'} {threshold:.12g}"

    def groups_at(self, threshold: float) -> int:
        return self.ranking.groups_at(threshold, strict=self.is_test)

    def threshold_for(self, groups: int) -> float:
        return self.ranking.threshold_for(groups, strict=self.is_test)

    def restrict(self, rows: Mask) -> "Rule":
        return Rule(self.name, self.evidence, self.ranked.restrict(rows), self.noise)

    @lazy
    def measured(self) -> Scoring:
        return self.ranked.against(self.evidence.as_measured)

    @lazy
    def corrected(self) -> Scoring | None:
        """Free of selection and gate bias: `measured` itself if it has none, None if the bias cannot be removed.

        A detector is never scored on posterior deltas: shrinking would understate what it knows.
        """
        evidence = self.evidence
        if self.noise is None:
            posterior = evidence.posterior_delta
            return None if posterior is None else self.ranked.against(Weighted(posterior, evidence.as_measured.weight))
        if evidence.ungated is None:
            return None
        if self.noise.source == "independent":
            if evidence.ungated is evidence.as_measured:
                return self.measured
            scoring = self.ranked.against(evidence.ungated)
        elif self.noise.function and evidence.cells and evidence.samples == "original":
            scoring = leave_one_out(self.ranked, self.noise.function, evidence.cells, evidence.gate)
        else:
            return None
        return scoring if scoring.total_weight > 0 else None

    def scoring(self, corrected: bool) -> Scoring:
        """What to show: the corrected scoring if asked for and possible."""
        return (self.corrected if corrected else None) or self.measured

    @lazy
    def heldout(self) -> Scoring | None:
        return self._on_remeasured(0.0, 1.0)

    @lazy
    def curse(self) -> Scoring | None:
        return self._on_remeasured(1.0, -1.0)

    def _on_remeasured(self, original: float, heldout: float) -> Scoring | None:
        later = self.evidence.heldout_delta
        if later is None:
            return None
        blend = np.nan_to_num(original * self.evidence.delta + heldout * later)
        return self.ranked.against(Weighted(blend, (~np.isnan(later)).astype(np.float64)))

    def ladder(self, scoring: Scoring) -> Ladder:
        # Only the rule being explored keeps its ladders: each is several arrays as long as the file.
        return self.evidence.remember("ladder", scoring, lambda: Ladder(scoring), most=4)

    @lazy
    def model_cells(self) -> tuple[Ints, Floats]:
        """For a rule on the outcome: the tie group and the labelled rows of each of the model's cells."""
        assert self.evidence.model is not None
        n_cells = len(self.evidence.model.cells.size)
        group = np.zeros(n_cells, dtype=np.int32)
        group[self.evidence.model_cell] = self.ranking.group
        return group, np.bincount(self.evidence.model_cell, minlength=n_cells).astype(np.float64)


def why_unavailable(evidence: Evidence, name: str) -> str | None:
    """For one of `OUTCOME_RULES`."""
    return {"delta": None, "posterior": evidence.why_no_model}.get(name, evidence.why_no_counts)


def outcome_rule(evidence: Evidence, name: str) -> Rule:
    if reason := why_unavailable(evidence, name):
        raise RarscopeError(f"{evidence.table.name} cannot be selected by {name}. {reason}")

    def build() -> Rule:
        if name == "delta":
            ranking = evidence.delta_ranking
        elif name == "posterior":
            assert evidence.posterior_delta is not None
            ranking = rank(evidence.posterior_delta)
        else:
            assert evidence.cells is not None
            assert evidence.cell_p_values is not None
            ranking = rank(adjust(evidence.cell_p_values, evidence.cells, name)[evidence.cells.of_row], lower=True)
        return Rule(name, evidence, Ranked(ranking, None, evidence.clusters))

    return evidence.remember("outcome rule", name, build)


def scorable_detectors(evidence: Evidence) -> list[str]:
    """The detectors that score at least one of these rows."""
    detectors = evidence.table.detectors
    return evidence.remember(
        "scorable",
        None,
        lambda: [name for name in detectors if np.isfinite(detectors[name].scores)[evidence.rows].any()],
    )


def check_detector(evidence: Evidence, name: str) -> None:
    table = evidence.table
    if name not in scorable_detectors(evidence):
        offered = [other for other in scorable_detectors(evidence) if table.detectors[other].automatic]
        problem = "has no score on any labelled row" if name in table.detectors else "is not a detector column"
        raise RarscopeError(f"'{name}' {problem} of {table.name}. Its detectors are: {', '.join(offered) or 'none'}.")


def detector_rule(evidence: Evidence, name: str, *, lower: bool = False) -> Rule:
    check_detector(evidence, name)
    table = evidence.table

    def build() -> Rule:
        scores = table.detectors[name].scores[evidence.rows]
        scored = np.isfinite(scores)
        ranked = Ranked(rank(scores[scored], lower=lower), None if scored.all() else scored, evidence.clusters)
        return Rule(name, evidence, ranked, shared_noise(evidence, name, ranked))

    return evidence.remember("detector rule", (name, lower), build, most=2 * len(table.detectors))
