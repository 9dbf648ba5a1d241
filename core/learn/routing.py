"""Apply a saved detector to new questions. Where they have outcomes too, say what it delivered."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.arrays import Floats, Mask
from rarscope.core.data.detector import Detector
from rarscope.core.data.errors import Notice, RarscopeError
from rarscope.core.data.gate import passes
from rarscope.core.data.phrases import count
from rarscope.core.data.table import Table
from rarscope.core.learn.inputs import STUDENT_REWARD
from rarscope.core.learn.model import Input, Model, Values
from rarscope.core.learn.saved import SavedDetector, Training
from rarscope.core.metrics.ranking import rank
from rarscope.core.metrics.transfer import Delivery
from rarscope.core.reading import Source, cells, read_table
from rarscope.core.reading.per_sample import usual_length
from rarscope.core.reading.vectors import vectors_of
from rarscope.core.results.available import detector_rule
from rarscope.core.results.labelled import LabelledRows
from rarscope.core.results.transfer import Goal, delivered, goal_of

USE_TEACHER = "use_teacher"
_FAMILIAR_ENOUGH = 0.8  # This is a share of the familiarity in training.
_FAR_SHARE, _FAR_RATIO, _BEYOND_CHANCE = 0.1, 2.0, 3.0  # The last is in standard errors.
_LENGTHS = ("question_length", "rewrite_length")
_ROWS_TO_SHOW_K = 30


@dataclass(frozen=True, eq=False)
class Routed:
    """New questions, each sent to the teacher or not. Get them from `apply_detector`.

    Attributes:
        frame: Every row of the file, with the score (`learned`, for a learned detector) and `use_teacher`.
        threshold: The threshold that was applied.
        description: The rule in words, such as `learned ≥ 0.05`.
        warnings: Every caution that applies, each with a stable `code` and a `message`.
        delivered: What the rule did on the questions that have outcomes: its `fraction`, its `payoff` and the share
            of the gain `recovered`. None without outcomes, on the file that it was learned from, or where a bias
            cannot be removed.
    """

    frame: pd.DataFrame
    threshold: float
    description: str
    warnings: tuple[Notice, ...]
    delivered: Delivery | None = None

    def __repr__(self) -> str:
        return f"<Routed by {self.description}: {self.n:,} of {len(self.frame):,} rows>"

    @property
    def n(self) -> int:
        """The number of rows that go to the teacher."""
        return int(self.frame[USE_TEACHER].sum())

    @property
    def fraction(self) -> float:
        """Their share of all rows."""
        return self.n / len(self.frame)


class MissingColumn(RarscopeError):
    """The file lacks the column `wanted`. One of its `columns` may hold the same under another name."""

    def __init__(self, table: Table, wanted: str) -> None:
        self.wanted, self.columns = wanted, tuple(map(str, table.frame.columns))
        super().__init__(
            f"{table.name} has no column '{wanted}', which the detector reads. Say which column holds it, or add one. "
            f"Its columns are: {cells.some(self.columns, 30)}."
        )


def apply_detector(
    detector: SavedDetector,
    source: Table | Source,
    *,
    threshold: float | None = None,
    fraction: float | None = None,
    columns: Mapping[str, str | None] | None = None,
    **reading: Any,
) -> Routed:
    """Score new questions, and say which should get the teacher.

    Args:
        detector: One from `load_detector` or `Analysis.to_detector`.
        source: A `Table`, or anything that `read_table` takes. It needs the detector's inputs, but no outcomes.
        threshold: Use this threshold and not the saved one.
        fraction: Or send at most this share of the rows, the best first. A threshold never splits a tie.
        columns: Where this file has a column that the detector reads, as `{"question": "body"}`, or a role.
        reading: Other arguments of `read_table`, such as `vectors`, `where` or `encoding`. A file with the student
            and teacher of the detector's training file needs no `pair`.

    Raises:
        RarscopeError: If the file cannot be read, or lacks a column that the detector reads.
    """
    if not isinstance(detector, SavedDetector):
        raise RarscopeError(f"detector is of type {type(detector).__name__}. Open one with load_detector.")
    score, training, as_saved = detector.score, detector.training, Goal("threshold", detector.threshold)
    goal, roles = goal_of(as_saved, threshold=threshold, fraction=fraction), dict(columns or {})
    by_column = {each.column: each for each in detector.inputs}
    named = {STUDENT_REWARD: STUDENT_REWARD} | {
        name: roles.pop(name, name) for name in by_column.keys() - {STUDENT_REWARD}
    }
    table = source if isinstance(source, Table) else _read(source, training, reading | {"columns": roles})
    values = {each: _values(table, each, str(named[each.column])) for each in detector.inputs}
    scores, familiar = score.predict(values) if isinstance(score, Model) else (np.asarray(values[score]), {})
    stopped = _stopped_by_gate(table, training.gate)
    eligible = ~np.isnan(scores) if stopped is None else ~np.isnan(scores) & ~stopped
    use, threshold = _choose(detector, scores, eligible, goal)
    seen = table.digest == training.sha256 and isinstance(score, Model)
    notices = [
        *table.notices,
        *_training_cautions(training, stopped, seen=seen),
        *_vocabulary_cautions(detector, familiar),
        *_missing_cautions(detector, values),
        *_k_cautions(training, table, by_column, named),
        *(_share_cautions(detector, use[eligible], gated=stopped is not None) if goal is as_saved else ()),
    ]
    own_column = isinstance(score, Input) and score.computed_from is None
    added = {USE_TEACHER: use} if own_column else {detector.name: scores, USE_TEACHER: use}
    if taken := sorted(added.keys() & set(table.frame.columns)):
        raise RarscopeError(f"{table.name} already has a column named '{taken[0]}'. Rename or remove it.")
    frame = table.whole_rows(np.arange(len(table)))
    outcome = None if seen or not table.labelled.any() else _delivered(table, use, training)
    return Routed(frame.assign(**added), threshold, detector.describe(threshold), tuple(notices), outcome)


def _read(source: Source, training: Training, reading: Mapping[str, Any]) -> Table:
    if training.pair and not reading.get("pair"):
        with suppress(RarscopeError):  # New questions often have one side or none.
            return read_table(source, **{**reading, "pair": training.pair})
    return read_table(source, outcomes=False, **reading)


def _delivered(table: Table, use: Mask, training: Training) -> Delivery | None:
    """The decisions are judged as a detector of their own, which shares whatever luck the score does."""
    decisions = Detector(use.astype(np.float64), declared_origin=training.origin)
    rule = detector_rule(LabelledRows(replace(table, detectors={USE_TEACHER: decisions})), USE_TEACHER)
    return None if rule.corrected is None else delivered(rule.corrected, rule.groups_at(1), training.cost)


def _column(table: Table, wanted: str) -> str:
    """Find a column by its name in any spelling, or its role. A pair's `student_logprob` is `logprob` in one run."""
    columns, key = table.frame.columns, cells.slug(wanted)
    alike = {**table.roles, **dict(zip(map(cells.slug, columns), columns, strict=True))}
    found = wanted if wanted in columns else alike.get(key, alike.get(key.removeprefix("student_")))
    if found is None:
        raise MissingColumn(table, wanted)
    return found


def _values(table: Table, wanted: Input, name: str) -> Values:
    """Read one input, which this file calls `name`, as the table did in training."""
    if wanted.kind == "vector":
        if name not in (found := vectors_of(table)):
            raise RarscopeError(
                f"The detector reads the vectors '{name}', which {table.name} lacks. "
                "Give them as a column, or as a file of vectors."
            )
        return found[name].open(name, table.positions, np.ones(len(table), dtype=bool))
    if wanted.column == STUDENT_REWARD and (reward := table.original.student) is not None:
        return {"headroom": 1 - reward, "uncertainty": reward * (1 - reward)}.get(wanted.name, reward)
    column = _column(table, name)
    if wanted.kind != "number":
        return cells.text(table.column(column))
    if wanted.computed_from is None:
        return table.detectors[column].scores if column in table.detectors else np.full(len(table), np.nan)
    if wanted.name in _LENGTHS:
        lengths = cells.series(cells.text(table.column(column))).str.len().to_numpy(np.float64, na_value=np.nan)
        return np.where(lengths > 0, lengths, np.nan)
    scores = {(each.column, _plain(title, column)): each.scores for title, each in table.detectors.items()}
    if (found_scores := scores.get((column, _plain(wanted.name, wanted.column)))) is None:
        raise RarscopeError(f"'{column}' in {table.name} gives no {wanted.name}. It needs an entry for each sample.")
    return found_scores


def _plain(name: str, column: str) -> str:
    """A per-sample score's name, without what is added where names clash."""
    return name.removesuffix("_from_samples").removesuffix(f"_of_{column}")


def _stopped_by_gate(table: Table, gate: float | None) -> Mask | None:
    """The rows that the training file's gate would have skipped, where the file can tell."""
    rewards = table.original.student
    if gate is None or rewards is None or np.isnan(rewards).all():
        return None
    return ~np.isnan(rewards) & ~passes(rewards, gate)


def _choose(detector: SavedDetector, scores: Floats, eligible: Mask, goal: Goal) -> tuple[Mask, float]:
    use, threshold = np.zeros(len(scores), dtype=bool), goal.amount
    if not eligible.any():
        return use, detector.threshold
    ranking = rank(scores[eligible], lower=detector.lower)
    if goal.way == "fraction":
        if not (groups := ranking.groups_within(goal.amount * len(scores))):
            raise RarscopeError(
                f"A threshold never splits a tie, and the best score alone takes {ranking.rows_in(1):,} of "
                f"{count(len(scores))}. Raise the fraction."
            )
        threshold = ranking.threshold_for(groups)
    use[eligible] = ranking.group < ranking.groups_at(threshold)
    return use, threshold


def _training_cautions(training: Training, stopped: Mask | None, *, seen: bool) -> Iterator[Notice]:
    if training.simulated:
        yield Notice("trained_on_simulated", f"This detector comes from simulated data ({training.file}).")
    if not training.beats_random:
        yield Notice(
            "never_beat_random",
            f"This detector did not beat random on {training.file}, so its choices may be no better.",
        )
    if training.rows_kept:
        yield Notice(
            "judged_on_slice",
            f"This detector's threshold and figures come only from rows where {training.rows_kept}. It is "
            "applied to every row here, and may do otherwise on the rest.",
        )
    if seen:
        yield Notice(
            "training_file",
            "This is the file that the detector was learned from, so these scores have seen its deltas.",
        )
    if training.gate is not None and stopped is None:
        yield Notice(
            "gate_not_applied",
            f"The detector was judged only on questions with a student reward of {training.gate:g} or less, and easier "
            "ones may gain less than it expects. Add a student_reward column to keep them with the student.",
        )
    elif stopped is not None and stopped.any():
        yield Notice(
            "gate_applied",
            f"The training file's gate keeps {count(int(stopped.sum()))} with the student, whatever the score: those "
            f"with a student reward above {training.gate:g}.",
        )


def _vocabulary_cautions(detector: SavedDetector, familiar: Mapping[Input, float]) -> Iterator[Notice]:
    for part in detector.score.terms if isinstance(detector.score, Model) else ():
        if familiar[part.input] < _FAMILIAR_ENOUGH * part.familiar:
            what = "words and word pairs" if part.input.kind == "text" else "values"
            yield Notice(
                "vocabulary_differs",
                f"The detector knows {familiar[part.input]:.0%} of the {what} in '{part.input.name}', against "
                f"{part.familiar:.0%} in training. These questions are of another kind, and its figures may not hold.",
            )


def _missing_cautions(detector: SavedDetector, values: Mapping[Input, Values]) -> Iterator[Notice]:
    outcome = "are scored without it" if isinstance(detector.score, Model) else "stay with the student"
    for each, found in values.items():
        if each.kind != "vector" and (missing := pa.array(found, from_pandas=True).null_count):
            yield Notice("input_missing", f"'{each.name}' is empty on {count(missing)}. Such rows {outcome}.")


def _k_cautions(
    training: Training, table: Table, inputs: Mapping[str, Input], named: Mapping[str, str | None]
) -> Iterator[Notice]:
    """An input that is computed from the student's samples changes its scale with their number."""
    if training.student_k is None:
        return
    fewest, most = training.student_k
    for column, each in inputs.items():
        k = _k_behind(table, each, str(named[column]), most)
        if k is not None and not fewest <= k <= most:
            trained = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
            yield Notice(
                "k_differs",
                f"'{column}' seems to rest on {count(k, 'sample')} a question, against {trained} in training. Scores "
                "change their scale with that number, so the threshold and figures may not hold. Use as many samples "
                "as in training.",
            )


def _k_behind(table: Table, wanted: Input, column: str, trained: int) -> int | None:
    """The number of student samples behind an input, or None if it uses none or the file does not show it."""
    if wanted.column != STUDENT_REWARD:
        plain = wanted.computed_from is None or wanted.name in _LENGTHS
        return None if plain else usual_length(table.column(_column(table, column)))
    counts = table.original.counts
    k = 0 if counts is None else int(np.median(counts.student_k))
    # A few rewards out of 32 may all happen to be quarters.
    return None if not k or (table.k_inferred and trained % k == 0 and len(table) < _ROWS_TO_SHOW_K) else k


def _share_cautions(detector: SavedDetector, use: Mask, *, gated: bool) -> Iterator[Notice]:
    if not len(use):
        return
    training = detector.training
    share, expected = float(use.mean()), training.fraction if gated else training.fraction_with_skipped
    pooled = (share * len(use) + expected * training.rows) / (len(use) + training.rows)
    by_chance = _BEYOND_CHANCE * math.sqrt(pooled * (1 - pooled) * (1 / len(use) + 1 / training.rows))
    far = abs(share - expected) > _FAR_SHARE or max(share, expected) > _FAR_RATIO * min(share, expected)
    if far and abs(share - expected) > by_chance:
        yield Notice(
            "share_differs",
            f"The threshold passes {share:.1%} of these questions, against {expected:.1%} in training. They may be of "
            "another kind. To hold the share fixed, route by a fraction and not by the threshold.",
        )
