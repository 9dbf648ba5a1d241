"""Several conditions: is the left-out prediction right, and are gaps claimed only where they are real?"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.study.draws import THEORY_SIZE, seeded
from benchmarks.study.markdown import judged, percent, signed, table
from rarscope.core import Estimate, Table
from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.data.measurement import Measurement
from rarscope.core.data.table import ConditionTable
from rarscope.core.metrics.best_per_question import held_out_choice
from rarscope.core.results.conditions import ConditionResults
from rarscope.core.simulated_conditions import draw_rates
from rarscope.core.simulation import WORLDS, draw_questions

REAL_FILE = "cruxeval_six_conditions.csv"
_MOST_FALSE_CLAIMS = 0.07
_MOST_FALSE_GAIN = 0.005
_MOST_REAL_ERROR = 0.015
_SPLITS = 200
# Each is the number of conditions, questions and samples, whether questions are clustered, and the draws.
_IDENTICAL = (
    (4, 50, 5, False, 1_000),
    (4, 300, 5, False, 1_000),
    (4, 2_000, 5, False, 1_000),
    (4, 2_000, 5, True, 400),
    (3, 2_000, 2, False, 400),
    (4, 2_000, 32, False, 400),
    (12, 2_000, 5, False, 400),
    (40, 2_000, 5, False, 100),
)
_DIFFERENT = (
    ("card", 300, 5),
    ("card", 2_000, 5),
    ("card", 2_000, 32),
    ("few-helped", 2_000, 8),
    ("hard-helped", 2_000, 8),
)
_DRAWS_OF_DIFFERENT = 300
_POPULATION = 400_000


def compared(correct: Ints, k: int, later: Floats | None = None, cluster: Ints | None = None) -> ConditionResults:
    """Build the results straight from counts, which is far quicker than writing lists and reading them back."""
    rewards, rows = correct / k, np.arange(correct.shape[1])
    questions = Table(
        name="simulated",
        digest="",
        frame=pd.DataFrame(),
        positions=rows,
        original=Measurement.from_rewards(*rewards[:2]),
        cluster=cluster,
    )
    names = tuple(map(str, range(len(correct))))
    return ConditionResults(ConditionTable(names, questions, rewards, np.full(correct.shape, k), later))


def _rates(rng: np.random.Generator, world: str, conditions: int, rows: int, size: int = 1) -> tuple[Floats, Ints]:
    questions = draw_questions(rng, rows, world, size)
    return draw_rates(rng, questions.ease, WORLDS[world], conditions), questions.theory


def identical(conditions: int, rows: int, k: int, clustered: bool, count: int) -> pd.Series:
    """The means, over draws, of the gains that are reported and the claims that are made."""
    rng, found = seeded("identical", conditions, rows, k, clustered), []
    for _ in range(count):
        rates, theory = _rates(rng, "no-effect", conditions, rows, THEORY_SIZE if clustered else 1)
        results = compared(rng.binomial(k, rates), k, cluster=theory if clustered else None)
        choice, lead = results.best_per_question, results.cross_validated_lead
        gain = choice.predicted_gain
        claims = {"gap": gain is not None and gain.above_zero, "best": not results.level_with_best}
        found.append(
            {
                "hindsight": choice.hindsight.value - choice.best_single.value,
                "predicted": gain.value if gain else np.nan,
                "lead": results.pairs[0].difference.value,
                "fair lead": lead.value if lead else np.nan,
                **claims,
                "either": any(claims.values()),
                "pair": any(pair.differs for pair in results.pairs),
                "withheld": gain is None,
            }
        )
    return pd.DataFrame(found).mean()


def _identical_table() -> str:
    lines = []
    for conditions, rows, k, clustered, count in _IDENTICAL:
        means = identical(conditions, rows, k, clustered, count)
        on_target = rows < 2_000 or abs(means["predicted"]) <= _MOST_FALSE_GAIN
        lines.append(
            [
                *(conditions, f"{rows:,}{', clustered' * clustered}", k, f"{count:,}"),
                signed(100 * means["hindsight"], 1),
                judged(signed(100 * means["predicted"], 2), on_target),
                *(signed(100 * means[lead], 2) for lead in ("lead", "fair lead")),
                *(judged(percent(means[claim]), means[claim] <= _MOST_FALSE_CLAIMS) for claim in ("either", "pair")),
                percent(means["withheld"]),
            ]
        )
    header = ["Conditions", "Questions", "k", "Draws", "Hindsight gain", "Predicted gain", "Lead", "… cross-validated"]
    header += ["Claims a gap or a best, %", "Any pair differs, %", "Withheld, %"]
    return table("Identical conditions: mean gains and leads in points, all truly zero (simulated)", header, lines)


def _covers(estimate: Estimate | None, truth: float) -> float:
    return np.nan if estimate is None else float(estimate.low <= truth <= estimate.high)


def different(world: str, rows: int, k: int, count: int) -> list[str]:
    """The truth is what choosing on k samples delivers on a large population, and the true deltas' correlation."""
    rng = seeded("different", world, rows, k)
    population = _rates(rng, world, 4, _POPULATION)[0]
    delivered = held_out_choice(rng.binomial(k, population) / k, population).mean()
    alike = np.corrcoef(population[2:] - population[0])[0, 1]
    found = []
    for _ in range(count):
        results = compared(rng.binomial(k, _rates(rng, world, 4, rows)[0]), k)
        choice, pair = results.best_per_question, results.correlation(("0", "2"), ("0", "3"))
        if choice.predicted is not None:
            found.append(
                {
                    "hindsight": choice.hindsight.value - delivered,
                    "predicted": choice.predicted.value - delivered,
                    "covers": _covers(choice.predicted, delivered),
                    "gap": choice.predicted_gain.above_zero,
                    "measured": pair.measured.value,
                    "corrected": pair.corrected.value if pair.corrected else np.nan,
                    "corrected covers": _covers(pair.corrected, alike),
                    "shown": pair.corrected is not None,
                }
            )
    means = pd.DataFrame(found).mean()
    return [
        *(world, f"{rows:,}", str(k), signed(100 * means["hindsight"], 1), signed(100 * means["predicted"], 2)),
        *(percent(means["covers"], 0), percent(means["gap"], 0)),
        *(f"{value:.2f}" for value in (alike, means["measured"], means["corrected"])),
        *(percent(means["corrected covers"], 0), percent(means["shown"], 0)),
    ]


def _different_table() -> str:
    header = ["World", "Questions", "k", "Hindsight error", "Predicted error", "… covers, %", "Gap found, %"]
    header += ["True correlation", "As measured", "Noise removed", "… covers, %", "… shown, %"]
    title = f"Four different conditions: errors in points, {_DRAWS_OF_DIFFERENT} draws each (simulated)"
    return table(title, header, (different(*setting, _DRAWS_OF_DIFFERENT) for setting in _DIFFERENT))


def real_splits(folder: Path, count: int) -> Iterator[dict[str, float]]:
    """Split each list of ten samples at random into five original and five held-out."""
    frame = pd.read_csv(folder / REAL_FILE)
    correct = frame.assign(right=frame["correct"].str.count("1")).pivot(index="model", columns="id", values="right")
    rng, total = seeded("real conditions"), correct.to_numpy()
    for _ in range(count):
        first = rng.hypergeometric(total, 10 - total, 5)
        choice = compared(first, 5, (total - first) / 5).best_per_question
        yield {name: getattr(choice, name).value for name in ("best_single", "hindsight", "predicted", "heldout")}


def _real_table(folder: Path | None) -> str:
    if folder is None or not (folder / REAL_FILE).exists():
        return f"The real conditions were not run: give --real-data, a folder that holds {REAL_FILE}."
    splits = pd.DataFrame(real_splits(folder, _SPLITS))
    error = splits["predicted"] - splits["heldout"]
    errors = (signed(100 * error.mean(), 2), f"{100 * error.abs().mean():.2f}")
    line = [*map(percent, splits.mean()), *(judged(each, error.abs().mean() <= _MOST_REAL_ERROR) for each in errors)]
    header = ["Best single", "Hindsight", "Predicted", "Held-out", "Mean error", "Mean absolute error"]
    return table(f"Six conditions on CRUXEval: accuracy in %, over {_SPLITS} five-and-five splits", header, [line])


def report(real_data: Path | None) -> list[str]:
    return [_identical_table(), _different_table(), _real_table(real_data)]
