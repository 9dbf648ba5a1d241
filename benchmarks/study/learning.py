"""The learned detector: it should find nothing in noise, report what it will deliver, and use what is there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.study import truth
from benchmarks.study.draws import gated_table, seeded
from benchmarks.study.markdown import judged, percent, signed, table
from rarscope.core import Analysis, analyze
from rarscope.core.data.arrays import Floats
from rarscope.core.data.detector import left_out_grades
from rarscope.core.learn.examples import leaving_out, whole_rows
from rarscope.core.simulation import draw_questions
from rarscope.core.text.learning import standing_of

REWARD_AND_DIFFICULTY = ("student_reward", "difficulty")
FOUR_PROBES = ("probe_1", "probe_2", "probe_3", "probe_4")
NOISE_TEXT = ("question",)
_NAMES = {REWARD_AND_DIFFICULTY: "Reward and difficulty", FOUR_PROBES: "Four weak probes", NOISE_TEXT: "Random words"}
_FRESH_ROWS = 40_000
_WORDS = np.array([f"w{number}" for number in range(500)])
MMLU = "routellm_mmlu_k1.csv.gz"


@dataclass(frozen=True, eq=False)
class World:
    """Simulated questions with one round of samples. `inputs` and `true_delta` are those of the labelled rows."""

    analysis: Analysis
    inputs: dict[str, Floats]
    true_delta: Floats


def draw_world(rng: np.random.Generator, world: str, rows: int, k: int, use: Sequence[str]) -> World:
    questions = draw_questions(rng, rows, world, 1)
    student, teacher = rng.binomial(k, questions.student_rate), rng.binomial(k, questions.teacher_rate)
    probes = {name: questions.true_delta + 0.45 * rng.standard_normal(rows) for name in FOUR_PROBES}
    scores = {name: values for name, values in (questions.detectors | probes).items() if name in use}
    drawn = gated_table(student, teacher, k, scores)
    if "question" in use:
        text = [" ".join(words) for words in rng.choice(_WORDS, (rows, 15))]
        drawn = replace(drawn, frame=pd.DataFrame({"question": text}), roles={"question": "question"})
    analysis = analyze(drawn, detectors=list(scores), origins=dict.fromkeys(scores, "independent"))
    inputs = {name: values[drawn.labelled] for name, values in (scores | {"student_reward": student / k}).items()}
    return World(analysis, inputs, questions.true_delta[drawn.labelled])


def _worlds(count: int, world: str, rows: int, k: int, use: Sequence[str]) -> Iterator[tuple[World, World | None]]:
    """Each draw, with fresh questions from the same world to deliver on. With no effect there is nothing to deliver."""
    rng = seeded("learning", world, rows, k, use)
    fresh = None if world == "no-effect" else draw_world(rng, world, _FRESH_ROWS, k, use)
    for _ in range(count):
        yield draw_world(rng, world, rows, k, use), fresh


def _delivered(analysis: Analysis, fresh: World | None) -> float:
    """The true QINI of the model that would be saved."""
    if fresh is None:
        return 0.0
    model = analysis.learned._model
    return truth.qini(model.predict({each: fresh.inputs[each.name] for each in model.inputs})[0], fresh.true_delta)


def _plain_qini(drawn: World, use: Sequence[str]) -> float:
    """What a notebook reports: a cross-fitted regression on the inputs as they are, judged on the measured deltas."""
    if not set(use) <= drawn.inputs.keys():
        return np.nan
    delta, inputs = drawn.analysis._labelled.delta, np.column_stack([drawn.inputs[name] for name in use])
    design = np.column_stack([inputs, np.ones(len(delta))])
    fold, scores = np.arange(len(delta)) % 5, np.empty(len(delta))
    for held in (fold == each for each in range(5)):
        scores[held] = design[held] @ np.linalg.lstsq(design[~held], delta[~held])[0]
    return truth.qini(scores, delta)


def honesty(world: str, rows: int, k: int, use: Sequence[str], count: int) -> pd.Series:
    """Means over the draws. The detector stands alone on its leaderboard, so no adjustment softens its test."""
    found = []
    for drawn, fresh in _worlds(count, world, rows, k, use):
        analysis = replace(drawn.analysis, detectors=()).learn(use)
        standing, delivered = standing_of(analysis.leaderboard), _delivered(analysis, fresh)
        qini = standing.performance.qini
        covers = qini.low is None or qini.low <= delivered <= qini.high
        found.append((standing.beats_random, qini.value, delivered, covers, _plain_qini(drawn, use)))
    return pd.DataFrame(found, columns=["beats random", "reported", "delivered", "covers", "plain"]).mean()


def against_each_probe(rows: int, k: int, count: int) -> pd.Series:
    found = []
    for drawn, fresh in _worlds(count, "card", rows, k, FOUR_PROBES):
        analysis = drawn.analysis.learn()
        best, delivered = (
            max(truth.qini(fresh.inputs[name], fresh.true_delta) for name in FOUR_PROBES),
            _delivered(analysis, fresh),
        )
        board = analysis.leaderboard
        said = board.best is not None and board.best.name == "learned" and not board.level_with_best
        found.append((best, delivered, delivered > best, said))
    return pd.DataFrame(found, columns=["best probe", "learned", "truly ahead", "said to be ahead"]).mean()


def _trees(drawn: World, fresh: World, use: Sequence[str]) -> float:
    """The true QINI of boosted trees, trained on the same observations. They are small, as suits so noisy a target."""
    labelled = drawn.analysis._labelled
    samples = left_out_grades(labelled.table.original.counts)
    examples = leaving_out(labelled, samples) if "student_reward" in use else whole_rows(labelled)
    counted = examples.weight > 0
    columns = [samples.scores if name == "student_reward" else labelled.table.detectors[name].scores for name in use]
    inputs = np.column_stack([np.broadcast_to(column, counted.shape)[counted] for column in columns])
    trees = HistGradientBoostingRegressor(
        max_depth=3, learning_rate=0.1, max_iter=60, min_samples_leaf=50, early_stopping=False
    )
    trees.fit(inputs, examples.delta[counted], sample_weight=examples.weight[counted])
    return truth.qini(trees.predict(np.column_stack([fresh.inputs[name] for name in use])), fresh.true_delta)


def against_trees(world: str, rows: int, use: Sequence[str], count: int) -> pd.DataFrame:
    found = [
        (_delivered(drawn.analysis.learn(use), fresh), _trees(drawn, fresh, use))
        for drawn, fresh in _worlds(count, world, rows, 32, use)
    ]
    return pd.DataFrame(found, columns=["ours", "trees"])


def mmlu_apgr(frame: pd.DataFrame, use: Sequence[str], dealing: int = 0) -> float:
    """Folds follow the ids, so other ids deal other folds."""
    analysis = analyze(frame.assign(id=frame["id"] + "'" * dealing), detectors=()).learn(use)
    return analysis.detector("learned").routing(corrected=True).apgr.value


def _honesty_table() -> str:
    settings = [("no-effect", rows, k, REWARD_AND_DIFFICULTY, 200) for rows in (300, 6_000) for k in (8, 32)]
    settings += [("no-effect", 2_000, 8, NOISE_TEXT, 100)]
    settings += [("hard-helped", 2_000, k, REWARD_AND_DIFFICULTY, 100) for k in (8, 32)]
    settings += [("card", rows, 32, FOUR_PROBES, 100) for rows in (300, 2_000)]
    lines = []
    for world, rows, k, use, count in settings:
        found, null = honesty(world, rows, k, use, count), world == "no-effect"
        cells = [
            judged(percent(found["beats random"]), not null or found["beats random"] <= 0.07),
            judged(signed(found["reported"]), not null or abs(found["reported"]) <= 0.001),
            signed(found["delivered"]),
            judged(percent(found["covers"]), found["covers"] >= 0.92),
            signed(found["plain"]),
        ]
        lines.append([world, _NAMES[use], f"{rows:,}", k, count, *cells])
    figures = ["Beats random, %", "QINI reported", "Delivered", "Interval covers, %", "Plain cross-fit reports"]
    return table(
        "The learned detector against the truth (simulated)", ["World", "Inputs", "Rows", "k", "Draws", *figures], lines
    )


def _probes_table() -> str:
    lines = []
    for rows, k in ((2_000, 8), (2_000, 32), (6_000, 8), (6_000, 32)):
        found = against_each_probe(rows, k, 40)
        ahead = judged(percent(found["truly ahead"], 0), found["truly ahead"] >= 0.95)
        lines.append(
            [
                f"{rows:,}",
                k,
                signed(found["best probe"]),
                signed(found["learned"]),
                ahead,
                percent(found["said to be ahead"], 0),
            ]
        )
    header = ["Rows", "k", "Best probe's true QINI", "Learned", "Truly ahead of each, %", "Said to be, %"]
    return table("Four weak probes, combined (simulated, card world, 40 draws)", header, lines)


def _trees_table() -> str:
    lines = []
    for world, use in (("card", FOUR_PROBES), ("card", REWARD_AND_DIFFICULTY), ("hard-helped", REWARD_AND_DIFFICULTY)):
        for rows in (2_000, 20_000):
            found = against_trees(world, rows, use, 5)
            gap = found["trees"] - found["ours"]
            difference = f"{signed(gap.mean())} ± {gap.sem():.4f}"
            lines.append([world, _NAMES[use], f"{rows:,}", *map(signed, found.mean()), difference])
    header = ["World", "Inputs", "Rows", "rarscope", "Boosted trees", "Trees' gain ± SE"]
    return table("True QINI of curves and of trees (simulated, k = 32, 5 draws)", header, lines)


def _mmlu_table(path: Path) -> str:
    frame = pd.read_csv(path)
    length = analyze(frame).detector("question_length").routing(corrected=True).apgr.value
    lines = [["Question length, not learned", f"{length:.3f}", "", ""]]
    for use, target in ((["question"], 0.67), (["question", "subject"], 0.70)):
        own, *others = (mmlu_apgr(frame, use, dealing) for dealing in range(11))
        spread = f"{min(others):.3f} to {max(others):.3f}"
        lines.append(
            [
                " and ".join(f"`{name}`" for name in use),
                judged(f"{own:.3f}", own >= target),
                f"{np.mean(others):.3f}",
                spread,
            ]
        )
    header = ["Inputs", "APGR", "Mean over ten other deals of the folds", "Their range"]
    return table(f"Routing Mixtral to GPT-4 on {len(frame):,} MMLU questions (real, cross-fitted)", header, lines)


def report(folder: Path | None) -> list[str]:
    real = "MMLU was skipped: name its folder with --real-data or RARSCOPE_REAL_DATA."
    if folder is not None and (folder / MMLU).is_file():
        real = _mmlu_table(folder / MMLU)
    return [_honesty_table(), _probes_table(), _trees_table(), real]
