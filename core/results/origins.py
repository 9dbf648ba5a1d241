"""Which graded samples a score was computed from. If any, its luck is the delta's luck.

A file cannot show that a score is independent, so that is the user's to declare. Its values can sometimes prove that
it is not.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.detector import ORIGINS, Origin
from rarscope.core.data.errors import RarscopeError
from rarscope.core.data.names import matching
from rarscope.core.data.table import Table
from rarscope.core.metrics.assumptions import (
    depends_on,
    knows_the_students_luck,
    knows_the_teachers_luck,
)
from rarscope.core.metrics.estimate import Estimate, mean_of
from rarscope.core.metrics.left_out import StudentFunction
from rarscope.core.metrics.qini import rank_weighted_effect
from rarscope.core.metrics.ranked_deltas import WeightedDeltas
from rarscope.core.metrics.true_auc import teacher_rate_given_score
from rarscope.core.reading.vectors import with_vector_origins
from rarscope.core.results.evaluation import RankedRows

# The sign that a score shares the noise of the samples that it is judged on. "independent" means that there is none.
Source = Literal["independent", "student_count", "student_samples", "suspected", "teacher"]
SettledBy = Literal["user", "construction", "name", "values"]

_REPEATS_THAT_PROVE = 15  # These are rows beyond one for each reward. Fewer could agree by chance.
_ROWS_TO_TEST = 30
# These three are in standard errors: luck that is beyond doubt, luck too slight to hold against a score, and how far
# it must fall short of what a fitted score would show.
_CLEAR_LUCK, _SLIGHT_LUCK, _SHORT_OF_FITTED = 3.7, 1.0, 1.8
_CLEAR_SHORTFALL, _SOME_SHORTFALL = 3.1, 2.3  # An independent score passes these once in 1,000 files, and in 100.
_MOST_ROWS_TESTED = 50_000  # The tests of values have all the power that they need by then.


@dataclass(frozen=True, eq=False)
class SharedNoise:
    """What is known of a score's origin, and so how it can be judged fairly.

    Attributes:
        origin: The samples that it was computed from, or None if that is unknown.
        settled_by: How that is known.
        source: The sign that it shares the noise of the samples that it is judged on.
        inflation: Its QINI on the original samples minus that on held-out ones, where that proves shared noise.
        missing_by_result: Whether the rows that have a score were chosen by their results, which is a second gate.
        may_be_fitted: Whether it shows about as much luck as a score fitted to these deltas would, though not clearly.
    """

    origin: Origin | None
    settled_by: SettledBy | None
    source: Source
    _function: StudentFunction | None = None
    inflation: Estimate | None = None
    missing_by_result: bool = False
    may_be_fitted: bool = False


def with_origins(table: Table, origins: Mapping[str, str]) -> Table:
    """Return the table with these origins of detectors and vectors. A declared detector is scored by default."""
    if not isinstance(origins, Mapping):
        raise RarscopeError(f"origins is {origins!r}. Map each detector to its origin: {{'probe': 'independent'}}.")
    table = with_vector_origins(table, cast(Mapping[str, Origin], origins)) if origins else table
    detectors = dict(table.detectors)
    names = [*detectors, *table._vectors]
    declared = {name: origin for pattern, origin in origins.items() for name in matching(pattern, names)}
    for name, origin in declared.items():
        if origin not in ORIGINS:
            raise RarscopeError(f"The origin of '{name}' is '{origin}'; choose one of {', '.join(ORIGINS)}.")
        if name in table._vectors:
            continue
        if name not in detectors:
            known = ", ".join(other for other in detectors if detectors[other].automatic) or "none"
            raise RarscopeError(f"'{name}' is not a detector column of {table.name}. Its detectors are: {known}.")
        detectors[name] = replace(detectors[name], declared_origin=cast(Origin, origin), set_aside=None)
    return replace(table, detectors=detectors) if origins else table


def shared_noise(name: str, ranked: RankedRows) -> SharedNoise:
    """Settle a detector's origin. Exact proof in its values overrules the user, and the user overrules a test."""
    labelled, detector = ranked.labelled, ranked.labelled.table.detectors[name]
    origin = detector.stated_origin
    how: SettledBy = "construction" if detector.built_in else "user" if detector.declared_origin else "name"
    stated = SharedNoise(origin, how if origin else None, "independent")
    if labelled.samples == "heldout":
        # Whatever a score took from the original samples, it shares no noise with these, unless it has seen them too.
        if _follows_ranking(ranked) or _seen_by_test(name, ranked) is not None:
            return SharedNoise("teacher", "values", "teacher")
        return stated
    found = _on_original_samples(name, ranked, stated)
    return replace(found, missing_by_result=_missing_by_result(ranked))


def _on_original_samples(name: str, ranked: RankedRows, stated: SharedNoise) -> SharedNoise:
    table = ranked.labelled.table

    def proved(origin: Origin, source: Source, function: StudentFunction | None = None) -> SharedNoise:
        return SharedNoise(origin, stated.settled_by if stated.origin == origin else "values", source, function)

    if stated.origin == "teacher":
        return replace(stated, source="teacher")
    if table.detectors[name]._left_out is not None:
        return replace(stated, source="student_samples")
    if function := student_function(table, name):
        return proved("student", "student_count", function)
    if _follows_ranking(ranked):
        return proved("teacher", "teacher")
    if stated.origin != "student" and (luck := _luck_of(ranked)):
        if luck.seen is not None:
            return replace(
                proved(luck.seen, "teacher" if luck.seen == "teacher" else "student_samples"), inflation=luck.qini
            )
        stated = replace(stated, may_be_fitted=luck.may_be_fitted)
    if stated.origin is None and (shortfall := _shortfall_on_the_winners(ranked)) > _SOME_SHORTFALL:
        if shortfall > _CLEAR_SHORTFALL:
            return proved("teacher", "teacher")
        stated = replace(stated, may_be_fitted=True)
    if seen := _seen_by_test(name, ranked):
        seen = stated.origin or seen  # A test cannot tell the teacher's luck from a blend of the student's with ease.
        return proved(seen, "teacher" if seen == "teacher" else "suspected")
    return replace(stated, source="student_samples") if stated.origin == "student" else stated


def _seen_by_test(name: str, ranked: RankedRows) -> Origin | None:
    """The samples whose luck the score predicts better than their true rates could, unless it is known independent."""
    labelled, detector = ranked.labelled, ranked.labelled.table.detectors[name]
    counts = labelled.measured.counts
    if counts is None or detector.stated_origin == "independent" or len(ranked.ranking) < _ROWS_TO_TEST:
        return None
    rows = ranked.take(np.arange(len(labelled)))[:: -(-len(ranked.ranking) // _MOST_ROWS_TESTED)]
    scores, counts = detector.scores[labelled.indices[rows]], counts.take(rows)
    if not labelled.why_not_binomial and knows_the_teachers_luck(scores, counts, gated=labelled.gate is not None):
        return "teacher"
    return "student" if knows_the_students_luck(scores, counts.student, counts.student_k) else None


def _follows_ranking(ranked: RankedRows) -> bool:
    return follows_the_outcome(ranked.take(ranked.labelled.outcome_group), ranked.ranking.group)


def _missing_by_result(ranked: RankedRows) -> bool:
    labelled = ranked.labelled
    if ranked.has_score is None:
        return False
    student = labelled.measured.student
    by_student = () if student is None else (student, student * (1 - student))
    return depends_on(ranked.has_score, labelled.delta, *by_student)


def follows_the_outcome(outcome_group: Ints, group: Ints) -> bool:
    """Whether rows with equal outcomes always share a group, as under a renamed delta, a p-value or "helped"."""
    group_of = np.full(outcome_group.max() + 1, -1, dtype=np.int32)
    group_of[outcome_group] = group
    if (group_of[outcome_group] != group).any():
        return False
    # Repeats within the commonest group prove nothing: a rare flag has plenty.
    repeats = np.bincount(group) - np.bincount(group_of[group_of >= 0])
    return bool(repeats.sum() - repeats.max() >= _REPEATS_THAT_PROVE)


def student_function(table: Table, name: str) -> StudentFunction | None:
    """The score as a function of the student's reward, if rows with equal rewards always have equal scores."""
    detector, student = table.detectors[name], table.original.student
    if student is None:
        return None
    known = np.isfinite(detector.scores) & ~np.isnan(student)
    scores, student = detector.scores[known], student[known]
    # The first rows settle it for nearly every column, at no cost on a large file.
    if _as_function(student[:2000], scores[:2000]) is None:
        return None
    function = _as_function(student, scores)
    if function is None or (detector.built_in and detector.needs_answer):
        return function
    if (function.scores == function.scores[0]).all():
        return None
    repeats = len(student) - len(function.rewards)
    before, after = function.scores[:-1], function.scores[1:]
    in_step = len(after) >= _REPEATS_THAT_PROVE and ((after > before).all() or (after < before).all())
    return function if repeats >= _REPEATS_THAT_PROVE or in_step else None


def _as_function(student: Floats, scores: Floats) -> StudentFunction | None:
    if not len(student):
        return None
    code, rewards = pd.factorize(student, sort=True)
    highest = np.full(len(rewards), -np.inf)
    np.maximum.at(highest, code, scores)
    with np.errstate(over="ignore"):  # A gap too wide for a float is still a gap.
        alike = np.allclose(scores, highest[code], 1e-9, 0)
    return StudentFunction(np.asarray(rewards), highest) if alike else None


@dataclass(frozen=True)
class _Luck:
    qini: Estimate  # This is the score's QINI on the original samples minus that on held-out ones.
    seen: Origin | None  # These are the samples whose luck it clearly knows.
    may_be_fitted: bool


def _luck_of(ranked: RankedRows) -> _Luck | None:
    """Compare the score's gain on the two rounds of samples, where held-out ones can judge it.

    They judge a score from the student's samples fairly. But one that was fitted to the deltas has also memorised part
    of these rows' true deltas, which would do nothing for new questions. Only its knowledge of their luck betrays it.
    """
    labelled = ranked.labelled
    later, heldout = labelled.heldout_delta, labelled.table.heldout
    first = labelled.ungated if labelled.heldout_can_judge and not labelled.gate_is_zero else None
    if later is None or first is None or heldout is None:
        return None
    weight, later = first.weight * ~np.isnan(later), np.nan_to_num(later)

    def qini(delta: Floats) -> Estimate:
        return rank_weighted_effect(ranked.against(WeightedDeltas(np.nan_to_num(delta), weight))).qini

    if not ranked.take(weight).any() or not (se := (luck := qini(first.delta - later)).se):
        return None
    size, sign = abs(luck.value) / se, np.sign(luck.value)
    if size < _SLIGHT_LUCK:
        return None
    if size < _CLEAR_LUCK:
        # A fitted score's gain is luck in the same proportion as the deltas' variance is noise.
        noise_share = weight @ (first.delta - later) ** 2 / 2 / max(weight.sum() * first.delta.var(), 1e-12)
        if_fitted = noise_share * sign * qini(first.delta).value / se
        return _Luck(luck, None, bool(0 < if_fitted < size + _SHORT_OF_FITTED))
    if labelled.measured.teacher is None or heldout.teacher is None:
        return _Luck(luck, "teacher", False)
    # Half of a fitted score's luck is the teacher's, and none of that of a score from the student's samples.
    of_teacher = qini(labelled.measured.teacher - heldout.teacher[labelled.indices])
    fitted = sign * of_teacher.value > min(abs(luck.value) / 5, _CLEAR_LUCK * (of_teacher.se or np.inf))
    return _Luck(luck, "teacher" if fitted else "student", False)


def _shortfall_on_the_winners(ranked: RankedRows) -> float:
    """By how many standard errors the held-out teacher falls short of what the score promises, or 0 if unknown.

    Rows that were re-measured for their results cannot judge a score, but they can test it. An independent score says
    something of a row's true teacher rate beyond what its counts do, and fresh samples bear that out in full. A fitted
    score only repeats the counts.
    """
    labelled, heldout = ranked.labelled, ranked.labelled.table.heldout
    if labelled.heldout_delta is None or labelled.heldout_can_judge or heldout is None or heldout.teacher is None:
        return 0.0
    again = ranked.take(~np.isnan(labelled.heldout_delta))
    if again.sum() < _ROWS_TO_TEST or labelled.model is None or labelled.table.selection is not None:
        return 0.0
    pattern = ranked.take(labelled.model_pattern)
    promised = teacher_rate_given_score(labelled.model, labelled.truncation, pattern, ranked.ranking)
    delivered = ranked.take(heldout.teacher[labelled.indices])
    height = ranked.ranking.midranks[ranked.ranking.group] / len(again) - 0.5
    height *= np.sign(height @ ranked.take(labelled.delta))  # Either end of the score may be the one that gains.
    clusters = None if ranked.clusters is None else ranked.clusters[again]
    shortfall = mean_of((height * (promised - delivered))[again], clusters)
    return shortfall.value / shortfall.se if shortfall and shortfall.se else 0.0
