"""Simulated tables built straight from counts, which is far quicker than writing lists and reading them back."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarscope.core import Analysis, Table, analyze
from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.detector import Detector
from rarscope.core.data.gate import infer_gate, passes
from rarscope.core.data.measurement import Counts, Measurement
from rarscope.core.simulation import Questions, draw_questions

GATE = 0.75
THEORY_SIZE = 6


@dataclass(frozen=True, eq=False)
class Draw:
    questions: Questions
    analysis: Analysis

    @property
    def true_delta(self) -> Floats:
        """Of the labelled rows."""
        return self.questions.true_delta[self.analysis._labelled.indices]

    def scores(self, name: str) -> Floats:
        return self.analysis.table.detectors[name].scores[self.analysis._labelled.indices]


def seeded(*setting: object) -> np.random.Generator:
    """The seed is a checksum of the setting, so nobody chooses it."""
    return np.random.default_rng(zlib.crc32(repr(setting).encode()))


def draws(purpose: str, count: int, world: str, rows: int, k: int = 32, *, clustered: bool = False) -> Iterator[Draw]:
    """The rare draw that sets off a false alarm has no corrected figures, and is passed over."""
    rng = seeded(purpose, world, rows, k, clustered)
    for _ in range(count):
        questions = draw_questions(rng, rows, world, THEORY_SIZE if clustered else 1)
        student, teacher = rng.binomial(k, questions.student_rate), rng.binomial(k, questions.teacher_rate)
        table = gated_table(student, teacher, k, questions.detectors, questions.theory if clustered else None)
        if not (analysis := analyze(table))._labelled.breaks_assumptions:
            yield Draw(questions, analysis)


def gated_table(
    student: Ints, teacher: Ints, k: int, scores: dict[str, Floats], cluster: Ints | None = None, gate: float = GATE
) -> Table:
    """With `scores` declared independent, the built-in detectors, and the gate inferred from the skips."""
    samples, skipped = np.full(len(student), k), ~passes(student / k, gate)
    original = Measurement.from_counts(Counts(student, samples, teacher, samples)).without_teacher(skipped)
    built_in = {"headroom": (k - student) / k, "uncertainty": student * (k - student) / k**2}
    return Table(
        name="simulated",
        digest="",
        frame=pd.DataFrame(),
        positions=np.arange(len(student)),
        original=original,
        detectors={name: Detector(values, declared_origin="independent") for name, values in scores.items()}
        | {name: Detector(each, built_in=True, origin="student", needs_answer=True) for name, each in built_in.items()},
        gate=infer_gate(original, skipped),
        cluster=cluster,
    )
