"""Simulated files as researchers really have them: undeclared scores, and samples that break the assumptions.

Each is a DataFrame that goes through `read_table` unaided, as a user's file would.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import entr, expit

from benchmarks.study.draws import GATE, seeded
from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.simulation import WORLDS, Questions, draw_questions

# These are the teacher's log-odds in two more worlds, from the student's and from a standard normal draw.
HARDER_WORLDS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "only-harm": lambda ease, draw: ease - 1.5 * (draw > 0.524),  # That is 30% of questions.
    "small-effects": lambda ease, draw: ease + 0.25 * draw,
}
PROBE_NAMES = ("probe", "token_entropy", "expected_gain", "student_confidence")


@dataclass(frozen=True, eq=False)
class File:
    questions: Questions
    frame: pd.DataFrame
    probe: str


def questions_in(rng: np.random.Generator, rows: int, world: str) -> Questions:
    if world in WORLDS:
        return draw_questions(rng, rows, world, 1)
    drawn = draw_questions(rng, rows, "no-effect", 1)
    teacher_rate = expit(HARDER_WORLDS[world](drawn.ease, rng.standard_normal(rows)))
    probe = drawn.detectors["probe_strong"] + teacher_rate - drawn.student_rate
    return replace(drawn, teacher_rate=teacher_rate, detectors=drawn.detectors | {"probe_strong": probe})


def files(fault: str, count: int, world: str, rows: int, k: int) -> Iterator[File]:
    """The good probe takes each of several names in turn."""
    rng = seeded("ordinary", fault, world, rows, k)
    for number in range(count):
        questions, probe = questions_in(rng, rows, world), PROBE_NAMES[number % len(PROBE_NAMES)]
        frame = FAULTS[fault](rng, questions, k)
        frame[probe] = questions.detectors["probe_strong"][frame.index]
        frame["difficulty"] = questions.detectors["difficulty"][frame.index]
        if fault == "missing by result":
            frame.loc[frame["student_correct"] > k / 2, ["difficulty", probe]] = np.nan
        yield File(questions, frame, probe)


def _frame(
    rng: np.random.Generator, questions: Questions, student: Ints, teacher: Ints, k: int, gate: float
) -> pd.DataFrame:
    """The counts, with three scores that are computed from the student's own samples."""
    rows, wrong = len(student), k - student
    answers = np.column_stack([student, rng.multinomial(wrong, [0.6, 0.3, 0.1])])
    nll = wrong / k + 0.3 * rng.standard_normal(rows)
    return pd.DataFrame(
        {
            "student_correct": student,
            "teacher_correct": np.where(student / k <= gate, teacher, np.nan),
            "k": k,
            "mean_nll": nll,
            "nll_and_difficulty": nll - 0.15 * questions.ease,
            "answer_entropy": entr(answers / k).sum(axis=1),
        }
    )


def _clean(rng: np.random.Generator, questions: Questions, k: int, gate: float = GATE) -> pd.DataFrame:
    student, teacher = rng.binomial(k, questions.student_rate), rng.binomial(k, questions.teacher_rate)
    return _frame(rng, questions, student, teacher, k, gate)


def _hard(rng: np.random.Generator, questions: Questions, k: int) -> pd.DataFrame:
    """No gate, but so hard that few questions or none are always solved. This must not look like a deleted gate."""
    rate = expit(0.5 * questions.ease - 2)
    return _clean(rng, replace(questions, student_rate=rate, teacher_rate=rate), k, gate=1)


def _repeated(copies: int | None) -> Callable[[np.random.Generator, Questions, int], pd.DataFrame]:
    def draw(rng: np.random.Generator, questions: Questions, k: int) -> pd.DataFrame:
        each = copies or k
        student, teacher = (
            each * rng.binomial(k // each, rate) for rate in (questions.student_rate, questions.teacher_rate)
        )
        return _frame(rng, questions, student, teacher, k, 1)

    return draw


def _sticky(rng: np.random.Generator, questions: Questions, k: int) -> pd.DataFrame:
    """Each sample is a copy of the one before with chance one half."""
    sides = []
    for rate in (questions.student_rate, questions.teacher_rate):
        fresh = rng.random((len(rate), k)) < rate[:, None]
        source = np.maximum.accumulate(np.arange(k) * (rng.random(fresh.shape) < 0.5), axis=1)
        sides.append(np.take_along_axis(fresh, source, axis=1).astype(np.uint8))
    frame = _frame(rng, questions, *(side.sum(axis=1, dtype=np.int64) for side in sides), k, 1)
    for name, side in zip(("student_samples", "teacher_samples"), sides, strict=True):
        lists = pa.ListArray.from_arrays(np.arange(0, side.size + 1, k), side.ravel())
        frame[name] = pd.arrays.ArrowExtensionArray(lists)
    return frame


def _half_shared(rng: np.random.Generator, questions: Questions, k: int) -> pd.DataFrame:
    shared, student, teacher = (rng.binomial(k // 2, questions.student_rate) for _ in range(3))
    return _frame(rng, questions, shared + student, shared + teacher, k, 1)


def _rewards_only(rng: np.random.Generator, questions: Questions, k: int) -> pd.DataFrame:
    frame = _clean(rng, questions, k)
    rewards = {f"{side}_reward": frame.pop(f"{side}_correct") / k for side in ("student", "teacher")}
    return frame.drop(columns="k").assign(**rewards)


FAULTS: dict[str, Callable[[np.random.Generator, Questions, int], pd.DataFrame]] = {
    "none": _clean,
    "none, no gate": lambda rng, questions, k: _clean(rng, questions, k, gate=1),
    "none, hard": _hard,
    "each sample twice": _repeated(2),
    "greedy": _repeated(None),
    "sticky samples": _sticky,
    "half shared": _half_shared,
    "deleted gate": lambda rng, questions, k: _clean(rng, questions, k).dropna(),
    "missing by result": _clean,
    "k not stated": _rewards_only,
}
