"""Apply a saved detector to questions that have no outcomes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from rarscope.core.data.arrays import Floats, Mask
from rarscope.core.data.errors import Notice, RarscopeError, require_numbers
from rarscope.core.data.gate import passes
from rarscope.core.data.phrases import count
from rarscope.core.learn.inputs import STUDENT_REWARD
from rarscope.core.learn.model import Input, Model
from rarscope.core.learn.saved import SavedDetector
from rarscope.core.metrics.ranking import rank
from rarscope.core.reading import Options, Source, cells
from rarscope.core.reading.columns.fractions import infer_k
from rarscope.core.reading.files.formats import load
from rarscope.core.reading.options import Request
from rarscope.core.reading.sheet import Sheet, find_column, settle_types
from rarscope.core.reading.tables.per_sample import per_sample_scores, usual_length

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
    """

    frame: pd.DataFrame
    threshold: float
    description: str
    warnings: tuple[Notice, ...]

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


def apply_detector(
    detector: SavedDetector,
    source: Source,
    *,
    threshold: float | None = None,
    fraction: float | None = None,
    encoding: str | None = None,
) -> Routed:
    """Score new questions, and say which should get the teacher.

    Args:
        detector: One from `load_detector` or `Analysis.to_detector`.
        source: A path, a DataFrame or an `Upload`. It needs the detector's inputs, and no outcomes.
        threshold: Use this threshold and not the saved one.
        fraction: Or send at most this share of the rows, the best first. A threshold never splits a tie.
        encoding: The encoding of a text file that is not read right.

    Raises:
        RarscopeError: If the file cannot be read, or lacks a column that the detector reads.
    """
    _check_arguments(detector, threshold, fraction)
    wanted = [each.column for each in detector.inputs]
    sheet = load(source, Request(wanted, as_text=wanted, encoding=Options.checked(encoding=encoding).encoding))
    columns = _columns(sheet, detector)
    settle_types(sheet, [column for each, column in columns.items() if each.kind != "number"])
    values = {each: _values(sheet, each, column) for each, column in columns.items()}
    score = detector.score
    scores, familiar = score.predict(values) if isinstance(score, Model) else (values[score], {})
    stopped = _stopped_by_gate(sheet, detector.training.gate)
    eligible = ~np.isnan(scores) if stopped is None else ~np.isnan(scores) & ~stopped
    as_saved = threshold is None and fraction is None
    use, threshold = _choose(
        detector, scores, eligible, detector.threshold if threshold is None else threshold, fraction
    )

    notices = [
        *sheet.notices,
        *_training_cautions(detector, sheet.digest, stopped),
        *_vocabulary_cautions(detector, familiar),
        *_missing_cautions(detector, values),
        *_k_cautions(detector, sheet, columns),
        *(_share_cautions(detector, use[eligible], gated=stopped is not None) if as_saved else ()),
    ]
    own_column = isinstance(score, Input) and score.computed_from is None
    added = {USE_TEACHER: use} if own_column else {detector.name: scores, USE_TEACHER: use}
    if taken := [name for name in added if name in sheet.frame.columns]:
        raise RarscopeError(f"{sheet.name} already has a column named '{taken[0]}'. Rename or remove it.")
    frame = sheet.frame.reset_index(drop=True).assign(**added)
    return Routed(frame, threshold, detector.describe(threshold), tuple(notices))


def _check_arguments(detector: object, threshold: float | None, fraction: float | None) -> None:
    if not isinstance(detector, SavedDetector):
        raise RarscopeError(f"detector is of type {type(detector).__name__}. Open one with load_detector.")
    require_numbers(threshold=threshold, fraction=fraction)
    if threshold is not None and fraction is not None:
        raise RarscopeError("Give a threshold or a fraction, not both.")
    if threshold is not None and not math.isfinite(threshold):
        raise RarscopeError(f"The threshold is {threshold}; give a finite number.")
    if fraction is not None and not 0 < fraction <= 1:
        raise RarscopeError(f"The fraction is {fraction:g}; it must be above 0 and at most 1.")


def _columns(sheet: Sheet, detector: SavedDetector) -> dict[Input, str]:
    found = {each: find_column(sheet.frame, each.column) for each in detector.inputs}
    if missing := list(dict.fromkeys(each.column for each, column in found.items() if column is None)):
        raise RarscopeError(
            f"{sheet.name} has no column {cells.some(missing, 30)}, which the detector reads. Add or rename "
            f"{'it' if len(missing) == 1 else 'them'}. Its columns are: {cells.some(sheet.frame.columns, 30)}."
        )
    return {each: column for each, column in found.items() if column is not None}


def _values(sheet: Sheet, wanted: Input, column: str) -> pa.Array | Floats:
    """Read one input as the table did in training."""
    if wanted.kind != "number":
        return cells.text(sheet.frame[column])
    if wanted.column == STUDENT_REWARD:
        reward = _rewards(sheet, column)
        return {"headroom": 1 - reward, "uncertainty": reward * (1 - reward)}.get(wanted.name, reward)
    if wanted.computed_from is None:
        numbers = sheet.numbers(column)
        return np.where(np.isinf(numbers), np.nan, numbers)
    if wanted.name in _LENGTHS:
        lengths = cells.series(cells.text(sheet.frame[column])).str.len().to_numpy(np.float64, na_value=np.nan)
        return np.where(lengths > 0, lengths, np.nan)
    found = per_sample_scores(wanted.column, sheet.frame[column])
    name = wanted.name.removesuffix("_from_samples").removesuffix(f"_of_{wanted.column}")  # Added where names clashed.
    if name not in found:
        raise sheet.fault(column, 0, f"gives no {wanted.name}. It needs a list with one entry for each sample.")
    return found[name]


def _rewards(sheet: Sheet, column: str) -> Floats:
    rewards = sheet.numbers(column)
    sheet.refuse(column, (rewards < 0) | (rewards > 1), "is not a reward. Give an accuracy from 0 to 1.")
    return rewards


def _stopped_by_gate(sheet: Sheet, gate: float | None) -> Mask | None:
    """The rows that the training file's gate would have skipped, where the file can tell."""
    column = find_column(sheet.frame, STUDENT_REWARD)
    if gate is None or column is None:
        return None
    rewards = _rewards(sheet, column)
    return ~np.isnan(rewards) & ~passes(rewards, gate)


def _choose(
    detector: SavedDetector, scores: Floats, eligible: Mask, threshold: float, fraction: float | None
) -> tuple[Mask, float]:
    use = np.zeros(len(scores), dtype=bool)
    if eligible.any():
        ranking = rank(scores[eligible], lower=detector.lower)
        if fraction is not None:
            if not (groups := ranking.groups_within(fraction * len(scores))):
                raise RarscopeError(
                    f"A threshold never splits a tie, and the best score alone takes {ranking.rows_in(1):,} of "
                    f"{count(len(scores))}. Raise the fraction."
                )
            threshold = ranking.threshold_for(groups)
        use[eligible] = ranking.group < ranking.groups_at(threshold)
    return use, float(threshold)


def _training_cautions(detector: SavedDetector, digest: str, stopped: Mask | None) -> Iterator[Notice]:
    training = detector.training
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
    if digest == training.sha256 and isinstance(detector.score, Model):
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


def _missing_cautions(detector: SavedDetector, values: Mapping[Input, pa.Array | Floats]) -> Iterator[Notice]:
    outcome = "are scored without it" if isinstance(detector.score, Model) else "stay with the student"
    for each, found in values.items():
        if missing := int(np.isnan(found).sum() if isinstance(found, np.ndarray) else found.null_count):
            yield Notice("input_missing", f"'{each.name}' is empty on {count(missing)}. Such rows {outcome}.")


def _k_cautions(detector: SavedDetector, sheet: Sheet, columns: Mapping[Input, str]) -> Iterator[Notice]:
    """An input that is computed from the student's samples changes its scale with their number."""
    if detector.training.student_k is None:
        return
    fewest, most = detector.training.student_k
    for column, each in {column: each for each, column in columns.items()}.items():
        k = _k_behind(sheet, each, column, most)
        if k is not None and not fewest <= k <= most:
            trained = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
            yield Notice(
                "k_differs",
                f"'{column}' seems to rest on {count(k, 'sample')} a question, against {trained} in training. Scores "
                "change their scale with that number, so the threshold and figures may not hold. Use as many samples "
                "as in training.",
            )


def _k_behind(sheet: Sheet, wanted: Input, column: str, trained: int) -> int | None:
    """The number of student samples behind an input, or None if it uses none or the file does not show it."""
    if wanted.column != STUDENT_REWARD:
        return None if wanted.computed_from is None or wanted.name in _LENGTHS else usual_length(sheet.frame[column])
    rewards = _rewards(sheet, column)
    k = infer_k(rewards)
    # A few rewards out of 32 may all happen to be quarters.
    return None if k and trained % k == 0 and np.isfinite(rewards).sum() < _ROWS_TO_SHOW_K else k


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
            "another kind. To hold the share fixed, use rarscope apply with --fraction.",
        )
