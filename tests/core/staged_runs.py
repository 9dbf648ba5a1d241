"""Staged runs on simulated questions, written out as a user's own sampler would write them."""

from functools import cache

import numpy as np
import pandas as pd

from rarscope.core.data.measurement import Counts
from rarscope.core.metrics.staging import next_round
from rarscope.core.simulation import draw_questions

ROWS, KEEP, GENERATIONS = 1500, 130, 40_000
_LONGEST = 300


@cache
def staged_run(world="card"):
    """The true deltas, every grade that could be drawn as sides by rows by samples, and each round's k."""
    rng = np.random.default_rng(0)
    questions = draw_questions(rng, ROWS, world, 1)
    grades = rng.random((2, ROWS, _LONGEST)) < np.array([questions.student_rate, questions.teacher_rate])[..., None]
    rounds, k = [], np.zeros(ROWS, dtype=np.int64)
    while (more := next_round(counts_at(grades, k), keep=KEEP, generations=GENERATIONS)).any():
        rounds.append(more)
        k = k + more
    return questions.true_delta, grades.astype(int), np.array(rounds)


def counts_at(grades, k):
    student, teacher = (grades * (np.arange(_LONGEST) < k[:, None])).sum(axis=2)
    return Counts(student, k, teacher, k)


def staged_frame(world="card", *, rounds=None, heldout=0):
    """The file after some rounds. `heldout` is the further samples a side, for all rows or for each."""
    _, grades, each_round = staged_run(world)
    k = each_round[:rounds].sum(axis=0)
    lists = {
        f"{side}_samples": [row[:length].tolist() for row, length in zip(of_side, k + heldout, strict=True)]
        for side, of_side in zip(("student", "teacher"), grades, strict=True)
    }
    return pd.DataFrame(
        {"id": [f"{row:04}" for row in range(ROWS)], **lists, "k_original": each_round[0], "k_selection": k}
    )
