"""Find detectors computed from the very samples that they are scored on. Their luck is the delta's luck."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.measurement import Counts
from rarscope.core.data.table import Table
from rarscope.core.metrics.estimate import LEVEL, Estimate, mean_of
from rarscope.core.metrics.left_out import StudentFunction
from rarscope.core.metrics.qini import rank_weighted_effect
from rarscope.core.metrics.ranked_deltas import WeightedDeltas
from rarscope.core.results.evaluation import RankedRows
from rarscope.core.results.labelled import LabelledRows

Source = Literal["independent", "student_count", "suspected", "confirmed", "teacher"]

_FROM_THE_SAMPLES = re.compile(
    r"student|entropy|consisten|agreement|majority|vote|distinct.?answers|unique.?answers|pass.?(at|@|rate)", re.I
)
_FROM_ANOTHER_RUN = re.compile(r"indep|separate|other|true.", re.I)
_FROM_LATER_SAMPLES = re.compile(r"held.?out|pooled|re.?measure|retest", re.I)
_STUDENT_BUILT_INS = ("headroom", "uncertainty")
_REPEATS_THAT_PROVE = 15  # rows beyond one per reward; fewer could agree by chance
_NOISE_LEFT_BY_A_CUT = 0.7  # deleting the gated rows trims the student's noise, though not below this share
_LEVEL_WITHOUT_SUSPICION = 0.001  # every detector is tested, so one with nothing else against it needs more


@dataclass(frozen=True, eq=False)
class SharedNoise:
    source: Source
    function: StudentFunction | None = None
    inflation: Estimate | None = None  # QINI on the original samples minus QINI on held-out ones


def shared_noise(name: str, ranked: RankedRows) -> SharedNoise:
    labelled, table = ranked.labelled, ranked.labelled.table
    if labelled.samples == "heldout":
        return SharedNoise("suspected" if _FROM_LATER_SAMPLES.search(name) else "independent")
    if table.detectors[name].uses_teacher:
        return SharedNoise("teacher")
    if function := student_function(table, name):
        return SharedNoise("student_count", function)
    if follows_the_outcome(ranked.take(labelled.outcome_group), ranked.ranking.group):
        return SharedNoise("teacher")
    suspected = is_suspect(table, name)
    inflation = _inflation(labelled, ranked)
    p_value = None if inflation is None else inflation.p_value
    if p_value is not None and p_value < (LEVEL if suspected else _LEVEL_WITHOUT_SUSPICION):
        return SharedNoise("confirmed", inflation=inflation)
    return SharedNoise("suspected" if suspected else "independent", inflation=inflation)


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
    if function is None or (detector.built_in and name in _STUDENT_BUILT_INS):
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
    with np.errstate(over="ignore"):  # a gap too wide for a float is still a gap
        alike = np.allclose(scores, highest[code], 1e-9, 0)
    return StudentFunction(np.asarray(rewards), highest) if alike else None


def is_suspect(table: Table, name: str) -> bool:
    """By its name, by knowing the student's reward too well, or by taking one value whenever every student sample
    is right, as answer entropy must."""
    detector, student = table.detectors[name], table.original.student
    if detector.built_in:
        return False
    if table.original.counts is not None and _knows_the_luck(detector.scores, table.original.counts):
        return True
    # A separate, cooler run can also be perfect wherever the student is, so its name outweighs the weaker signs.
    if _FROM_ANOTHER_RUN.match(name):
        return False
    if _FROM_THE_SAMPLES.search(name):
        return True
    if student is None:
        return False
    known = np.isfinite(detector.scores)
    perfect, others = detector.scores[known & (student == 1)], detector.scores[known & (student < 1)]
    if min(len(perfect), len(others)) < 2 * _REPEATS_THAT_PROVE or (perfect != perfect[0]).any():
        return False
    return bool(np.mean(others == perfect[0]) < 0.5)


def _knows_the_luck(scores: Floats, counts: Counts) -> bool:
    """Whether the score predicts the student's reward better than the true rate could, which leaves binomial noise.

    This finds a blend of the reward with something else, such as a tie-breaker, under any name.
    """
    rows = np.flatnonzero(np.isfinite(scores) & (counts.student_k > 1))
    if len(rows) < 2 * _REPEATS_THAT_PROVE or not scores[rows].any():
        return False
    score, k = scores[rows] / np.abs(scores[rows]).max(), counts.student_k[rows]
    reward = counts.student[rows] / k
    score, centred = score - score.mean(), reward - reward.mean()
    # A hard cut can leave the rewards less spread than noise by itself, so the score must explain most of them too.
    if (score @ centred) ** 2 <= (score @ score) * (centred @ centred) / 2:
        return False
    unexplained = centred - score * (score @ centred) / (score @ score)
    shortfall = mean_of(_NOISE_LEFT_BY_A_CUT * reward * (1 - reward) / (k - 1) - unexplained**2)
    if shortfall is None or shortfall.p_value is None:
        return False
    return shortfall.value > 0 and shortfall.p_value < _LEVEL_WITHOUT_SUSPICION


def _inflation(labelled: LabelledRows, ranked: RankedRows) -> Estimate | None:
    """The direct test. It needs every row re-measured: among winners alone, any score would seem inflated."""
    later, ungated = labelled.heldout_delta, labelled.ungated
    if later is None or ungated is None or not labelled.all_remeasured:
        return None
    deltas = ranked.against(WeightedDeltas(ungated.delta - later, ungated.weight))
    return rank_weighted_effect(deltas).qini if deltas.total_weight else None
