"""Which rules a file supports, and the ranking behind each."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rarscope.core.data.cache import memoized
from rarscope.core.data.errors import RarscopeError
from rarscope.core.metrics.fisher import TESTS, adjust
from rarscope.core.metrics.ranking import rank
from rarscope.core.results.evaluation import RankedRows
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.origins import shared_noise
from rarscope.core.results.rules import Rule

OUTCOME_RULES = ("delta", "posterior", *TESTS)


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


def detector_rule(labelled: LabelledRows, name: str) -> Rule:
    """Rank the rows that a detector scores, highest first."""
    check_detector(labelled, name)
    detector = labelled.table.detectors[name]
    scores = detector.scores[labelled.indices]
    has_score = np.isfinite(scores)
    ranking = rank(scores[has_score])
    ranked = RankedRows(labelled, ranking, None if has_score.all() else has_score, detector.variance_factor)
    return Rule(name, ranked, shared_noise(name, ranked))
