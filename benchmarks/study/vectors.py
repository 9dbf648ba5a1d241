"""Learning from 32 layers: it should find nothing in noise, and otherwise do as well as if told the right layer."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_predict

from benchmarks.study import truth
from benchmarks.study.draws import seeded
from benchmarks.study.markdown import judged, percent, signed, table
from rarscope.core import Analysis, analyze, read_table
from rarscope.core.learn.learned import learned_sweeps
from rarscope.core.simulation import draw_questions
from rarscope.core.text.learning import standing_of

LAYERS, INFORMATIVE, K = 32, 17, 8


def draw(rng: np.random.Generator, rows: int, width: int, strength: float) -> tuple[pd.DataFrame, np.ndarray]:
    """Simulated questions with real effects, and their hidden states. One layer holds the true delta, this strongly.

    As in real models, the dimensions differ in scale, and each layer carries over much of the one before.
    """
    questions = draw_questions(rng, rows, "card", 1)
    states = rng.standard_normal((rows, LAYERS, width), dtype=np.float32)
    for layer in range(1, LAYERS):
        states[:, layer] = 0.6 * states[:, layer - 1] + 0.8 * states[:, layer]
    direction = rng.standard_normal(width)
    signal = (questions.true_delta - questions.true_delta.mean()) / questions.true_delta.std()
    states[:, INFORMATIVE] += strength * np.outer(signal, direction / np.linalg.norm(direction))
    frame = pd.DataFrame(
        {
            "id": [f"q{row}" for row in range(rows)],
            "student_reward": rng.binomial(K, questions.student_rate) / K,
            "teacher_reward": rng.binomial(K, questions.teacher_rate) / K,
            "true_delta": questions.true_delta,
        }
    )
    return frame, states * rng.lognormal(0, 0.3, width).astype(np.float32)


def learned_from(frame: pd.DataFrame, states: np.ndarray) -> Analysis:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "states.npz"), id=np.array(frame["id"], dtype=str), hidden=states)
        read = read_table(frame.drop(columns="true_delta"), k=K, vectors=path)
        return analyze(read, detectors=[], origins={"hidden": "independent"}).learn()


def _noise(rows: int, width: int, draws: int) -> list[str]:
    rng, found = seeded("vectors", "noise", rows, width), []
    for _ in range(draws):
        analysis = learned_from(*draw(rng, rows, width, 0))
        standing, (sweep,) = standing_of(analysis.leaderboard), learned_sweeps(analysis._store, True)
        peak = max(each.qini.value for each in sweep.standings.values())
        found.append((standing.beats_random, bool(sweep.winners), standing.qini.value, peak))
    wins, layer_wins, qini, peak = np.mean(found, axis=0)
    false = [judged(percent(share), share <= 0.07) for share in (wins, layer_wins)]
    return [f"{rows:,}", str(width), str(draws), *false, signed(100 * qini, 2), signed(100 * peak, 2)]


def _signal(rows: int, width: int, strength: float, draws: int) -> list[str]:
    rng, found = seeded("vectors", "signal", rows, width, strength), []
    for _ in range(draws):
        frame, states = draw(rng, rows, width, strength)
        analysis, true = learned_from(frame, states), frame["true_delta"].to_numpy()
        delta = frame["teacher_reward"] - frame["student_reward"]
        ridge = cross_val_predict(RidgeCV(np.logspace(0, 6, 13)), states[:, INFORMATIVE], delta)
        shown, ours = standing_of(analysis.leaderboard).qini, truth.qini(analysis.learned.scores, true)
        right = analysis.learned.layers["hidden"] == INFORMATIVE
        found.append((right, shown.value, ours, truth.qini(ridge, true)))
    right, shown, ours, ridge = np.mean(found, axis=0)
    gains = [signed(100 * each, 2) for each in (shown, ours, ridge)]
    return [
        f"{rows:,}",
        str(width),
        f"{strength:g}",
        percent(right, 0),
        *gains,
        judged(percent(ours / ridge, 0), ours >= 0.9 * ridge),
    ]


def report() -> list[str]:
    return [
        table(
            "32 layers of noise, on questions with real effects (simulated)",
            ["Rows", "Width", "Draws", "`learned` beats random, %", "Some layer does, %", "Its QINI", "The peak's"],
            [_noise(300, 64, 200), _noise(2000, 32, 200), _noise(150, 256, 100)],
        ),
        table(
            "One informative layer among 32: QINI in points, mean of 20 draws (simulated)",
            ["Rows", "Width", "Signal", "Finds it, %", "Shown", "True", "True, of ridge on that layer", "Ratio, %"],
            [
                _signal(*each, 20)
                for each in ((2000, 64, 1), (2000, 64, 0.5), (500, 64, 1), (2000, 256, 1), (500, 64, 0.5))
            ],
        ),
    ]
