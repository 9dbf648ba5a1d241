"""Seeded annotation files whose true deltas are known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy.special import expit, ndtri

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.errors import RarscopeError, require_given_numbers
from rarscope.core.data.gate import passes
from rarscope.core.simulated_conditions import check_conditions, conditions_frame, draw_rates

# A world gives the teacher's log-odds from the student's and from the question's own standard normal draw.
WORLDS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "card": lambda ease, draw: 1.118 * ease + 0.169 + 0.826 * draw,
    "no-effect": lambda ease, draw: ease,
    "few-helped": lambda ease, draw: ease + 2.5 * (draw > 1.405),  # 8% of questions
    "hard-helped": lambda ease, draw: 0.7 * ease + 0.1 + 0.4 * draw,
}
REMEASURE = ("all", "winners", "none")
WINNING_DELTA = 0.25
MOST_SAMPLES = 400_000_000
_THEORY_SHARE = 0.3  # of the variance in both difficulty and effect
_SUBJECTS = np.array(["the heron", "the otter", "the badger", "the fox", "the wren", "the salamander", "the elk"])
_TRAITS = np.array(["quiet", "quick", "watchful", "green", "round", "patient", "cold", "far from home"])
# From the least gain to the most. All have six letters, so that a question's length tells nothing.
_CUES = ["simply", "surely", "always", "indeed", "before", "during", "within", "either", "seldom", "except", "unless"]
_CUE_NOISE = 4.0  # This is in standard deviations of the true delta.


@dataclass(frozen=True, eq=False)
class Questions:
    """What is true of each question before any sample is drawn."""

    theory: Ints
    ease: Floats  # the student's log-odds
    student_rate: Floats
    teacher_rate: Floats
    detectors: dict[str, Floats]

    @property
    def true_delta(self) -> Floats:
        return self.teacher_rate - self.student_rate


def draw_questions(rng: np.random.Generator, rows: int, world: str, theory_size: int) -> Questions:
    theory = np.arange(rows) // theory_size

    def partly_shared() -> Floats:
        shared = rng.standard_normal(theory[-1] + 1)[theory]
        return np.sqrt(_THEORY_SHARE) * shared + np.sqrt(1 - _THEORY_SHARE) * rng.standard_normal(rows)

    ease = 0.105 + 2.14 * partly_shared()
    student_rate, teacher_rate = expit(ease), expit(WORLDS[world](ease, partly_shared()))
    true_delta = teacher_rate - student_rate
    detectors = {
        "probe_strong": true_delta + 0.12 * rng.standard_normal(rows),
        "probe_weak": true_delta + 0.45 * rng.standard_normal(rows),
        "difficulty": -ease + rng.standard_normal(rows),
        "random_score": rng.random(rows),
    }
    rounded = {name: scores.round(3) + 0.0 for name, scores in detectors.items()}
    return Questions(theory, ease, student_rate, teacher_rate, rounded)


def simulate(
    *,
    rows: int = 30_000,
    seed: int = 0,
    world: str = "card",
    k: int = 32,
    gate: float = 0.75,
    remeasure: str = "all",
    theory_size: int = 6,
    conditions: int = 2,
    text_signal: bool = False,
) -> pd.DataFrame:
    """Draw a table in the input format, with the truth in `true_delta` and `true_student_rate`.

    Args:
        rows: The number of questions.
        seed: The same seed and arguments always give the same table.
        world: `card` mimics the ProofWriter annotations; `no-effect` makes the teacher the student's equal;
            `few-helped` lifts 8% of questions strongly; `hard-helped` lifts hard questions and harms easy ones.
        k: The original samples a side.
        gate: Rows with a higher student reward are skipped; 1 skips none.
        remeasure: Who gets k more samples a side: `all` labelled rows, `winners` (delta of 0.25 or more) or `none`.
        theory_size: Questions that share a theory, and with it part of their difficulty and effect.
        conditions: With three or more, the table has a row for each question and condition: the bare question and
            ever stronger prompts. It has no gate, detectors, text or truth.
        text_signal: End each question with three words that see its true delta through noise, so that a detector can
            be learned from the text. No other column changes.

    The detectors `probe_strong` and `probe_weak` see the true delta through noise, `difficulty` sees the true
    student rate through noise, and `random_score` sees nothing. None of them sees the samples.

    >>> simulate(rows=3, k=4, gate=1)[["id", "simulated", "k_original"]].to_numpy().tolist()[0]
    ['sim-0', True, 4]
    """
    _check(rows, seed, world, k, gate, remeasure, theory_size)
    check_conditions(conditions, remeasure, rows * k, MOST_SAMPLES)
    rng = np.random.default_rng(seed)
    drawn = draw_questions(rng, rows, world, theory_size)
    if conditions > 2:
        rates = draw_rates(rng, drawn.ease, WORLDS[world], conditions)
        return conditions_frame(rng, rates, drawn.theory, k, remeasure=remeasure == "all")
    student, teacher = (_grades(rng, rate, 2 * k) for rate in (drawn.student_rate, drawn.teacher_rate))
    student_correct, teacher_correct = (grades[:, :k].sum(axis=1, dtype=np.int64) for grades in (student, teacher))
    labelled = passes(student_correct / k, gate)
    delta = np.where(labelled, (teacher_correct - student_correct) / k, np.nan)
    again = {"all": labelled, "winners": delta >= WINNING_DELTA, "none": np.zeros(rows, dtype=bool)}[remeasure]
    length = np.where(again, 2 * k, k)
    question, rewrite = _texts(rng, rows)
    return pd.DataFrame(
        {
            "id": "sim-" + pd.Series(np.arange(rows)).astype("str"),
            "simulated": True,
            "theory_id": "theory-" + pd.Series(drawn.theory).astype("str"),
            "depth": _pick(["D5", "D4", "D3", "D2"], np.digitize(drawn.ease + rng.normal(0, 2, rows), [-2, 0, 2])),
            "student_reward": student_correct / k,
            "teacher_reward": np.where(labelled, teacher_correct / k, np.nan),
            "delta_rar": delta,
            "skipped_reason": _pick(["student_reward_above_threshold"], np.zeros(rows, dtype=int)).mask(labelled),
            "k_original": k,
            "student_samples": _as_lists(student, length),
            "teacher_samples": _as_lists(teacher, length).where(labelled),
            **drawn.detectors,
            "true_delta": drawn.true_delta.round(4) + 0.0,
            "true_student_rate": drawn.student_rate.round(4),
            "question": question + _cues(rng, drawn.true_delta) if text_signal else question,
            "rewrite": rewrite.where(labelled),
        }
    )


def _check(rows: int, seed: int, world: str, k: int, gate: float, remeasure: str, theory_size: int) -> None:
    require_given_numbers(whole=True, rows=rows, k=k, theory_size=theory_size, seed=seed)
    require_given_numbers(gate=gate)
    for name, value, least in (("rows", rows, 1), ("k", k, 1), ("theory_size", theory_size, 1), ("seed", seed, 0)):
        if value < least:
            raise RarscopeError(f"{name} is {value}; it must be {least} or more.")
    for name, choice, choices in (("world", world, WORLDS), ("remeasure", remeasure, REMEASURE)):
        if choice not in choices:
            raise RarscopeError(f"{name} is '{choice}'; choose one of {', '.join(choices)}.")
    if not 0 <= gate <= 1:
        raise RarscopeError(f"gate is {gate:g}; it must lie from 0 to 1.")
    if rows * k > MOST_SAMPLES:
        raise RarscopeError(f"{rows:,} rows at k = {k:,} pass the limit of {MOST_SAMPLES:,} samples; lower either.")


def _grades(rng: np.random.Generator, rate: Floats, samples: int) -> NDArray[np.bool_]:
    return rng.random((len(rate), samples), dtype=np.float32) < rate[:, None].astype(np.float32)


def _as_lists(grades: NDArray[np.bool_], length: Ints) -> pd.Series:
    """Each row's first `length` grades as text like `[1,0,1]`, with no Python loop over the rows."""
    rows, samples = grades.shape
    characters = np.full((rows, 2 * samples + 1), ord(","), dtype=np.uint8)
    characters[:, 0] = ord("[")
    characters[:, 1::2] = grades.view(np.uint8) + ord("0")
    characters[np.arange(rows), 2 * length] = ord("]")
    used = characters[np.arange(2 * samples + 1) <= 2 * length[:, None]]
    offsets = np.append(0, np.cumsum(2 * length + 1, dtype=np.int64))
    return pa.LargeStringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(used)).to_pandas()


def _pick(words: list[str], which: Ints) -> pd.Series:
    return pa.array(words).take(which).to_pandas()


def _texts(rng: np.random.Generator, rows: int) -> tuple[pd.Series, pd.Series]:
    """Filler, unrelated to the grades."""
    subject = _pick(_SUBJECTS.tolist(), rng.integers(len(_SUBJECTS), size=rows))
    premise, claim = (_pick(_TRAITS.tolist(), rng.integers(len(_TRAITS), size=rows)) for _ in range(2))
    question = "(Simulated) Suppose " + subject + " is " + premise + ". Is it " + claim + "?"
    return question, "(Simulated) We are told that " + subject + " is " + premise + "."


def _cues(rng: np.random.Generator, true_delta: Floats) -> pd.Series:
    """A sentence whose words hint at the true delta. It must be drawn last, so that no other column changes."""
    standard = (true_delta - true_delta.mean()) / (true_delta.std() or 1)
    seen = (standard + _CUE_NOISE * rng.standard_normal((3, len(standard)))) / np.hypot(1, _CUE_NOISE)
    edges = ndtri(np.arange(1, len(_CUES)) / len(_CUES))
    first, second, third = (_pick(_CUES, np.digitize(each, edges)) for each in seen)
    return " Its rules use " + first + ", " + second + " and " + third + "."
