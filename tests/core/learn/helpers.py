from functools import cache

import numpy as np
import pandas as pd

from rarscope.core import analyze, simulate

PLAIN = ["id", "theory_id", "depth", "student_reward", "teacher_reward", "k_original", "question", "rewrite"]


def questions(rows=1500, seed=1, **settings):
    """A file with no detector column, whose text carries signal."""
    frame = simulate(rows=rows, seed=seed, **{"text_signal": True, "remeasure": "none", **settings})
    return frame[PLAIN].rename(columns={"k_original": "k"})


@cache
def learned_from_text():
    return analyze(questions()).learn(["question"])


def with_answers(rows=1500, k=6, seed=0):
    """No effect, with each student sample's answer and log-probability, both of which follow its grade."""
    rng = np.random.default_rng(seed)
    rate = rng.beta(1.5, 1.5, (rows, 1))
    student, teacher = (rng.random((rows, k)) < rate for _ in range(2))
    return pd.DataFrame(
        {
            "student_samples": student.astype(int).tolist(),
            "teacher_samples": teacher.astype(int).tolist(),
            "student_answers": np.where(student, "A", rng.choice(list("BCD"), (rows, k))).tolist(),
            "student_logprobs": (student + 0.3 * rng.standard_normal((rows, k)) - 2).round(3).tolist(),
            "difficulty": -rate[:, 0] + 0.1 * rng.standard_normal(rows),
        }
    )


def codes(notices):
    return {notice.code for notice in notices}
