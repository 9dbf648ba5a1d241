"""Transfer between slices: its intervals should cover, and it should find differences only where there are some."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.study import truth
from benchmarks.study.draws import seeded
from benchmarks.study.markdown import judged, percent, table
from rarscope.core import Estimate, analyze, read_table
from rarscope.core.results.transfer import worst_shortfall

_POPULATION = 200_000
_CLUSTER_ROWS = 10


@dataclass(frozen=True)
class World:
    """Slices of simulated questions. Only the last can differ: in its score's level, or in how much the score knows."""

    sizes: Sequence[int]
    k: int = 1
    shift: float = 0.0
    last_knows: float = 0.6
    clustered: bool = False
    gate: float = 1.0

    @property
    def alike(self) -> bool:
        return self.last_knows == 0.6

    def questions(self, rng: np.random.Generator, place: int, rows: int) -> pd.DataFrame:
        last = place == len(self.sizes) - 1
        theory = np.arange(rows) // (_CLUSTER_ROWS if self.clustered else 1)
        hardness, error = (rng.standard_normal((2, rows))[:, theory] + rng.standard_normal((2, rows))) / 2**0.5
        knows = self.last_knows if last else 0.6
        student = expit(0.8 - 1.5 * hardness)
        teacher = 0.95 * student + 0.6 * (1 - student)
        return pd.DataFrame(
            {
                "dataset": f"set {place:02}",
                "theory_id": theory + place * _POPULATION,
                "probe": knows * hardness + (1 - knows**2) ** 0.5 * error + self.shift * last,
                "useless": rng.standard_normal(rows),
                "student_reward": rng.binomial(self.k, student) / self.k,
                "teacher_reward": rng.binomial(self.k, teacher) / self.k,
                "true_delta": teacher - student,
            }
        )

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        parts = [self.questions(rng, place, rows) for place, rows in enumerate(self.sizes)]
        return pd.concat(parts, ignore_index=True).drop(columns="true_delta")


WORLDS = {
    "4 × 1,000, alike": World([1000] * 4),
    "2 × 150, alike": World([150] * 2),
    "20 × 100, alike": World([100] * 20),
    "3,000, 300 and 60, alike": World([3000, 300, 60]),
    "4 × 500 in clusters, k = 8, alike": World([500] * 4, k=8, clustered=True),
    "4 × 500 behind a gate, k = 32, alike": World([500] * 4, k=32, gate=0.75),
    "4 × 1,000, one score shifted": World([1000] * 4, shift=-0.7),
    "4 × 1,000, one score blind": World([1000] * 4, last_knows=0.0),
}


def _covers(found: Estimate | None, value: float) -> float:
    return np.nan if found is None or found.low is None else float(found.low <= value <= found.high)


def measure(world: World, draws: int, seed: str = "") -> dict[str, float]:
    """The share of intervals that cover, and of draws that make each claim, with the default goal."""
    rng, last = seeded("transfer", world, seed), len(world.sizes) - 1
    usual, other = (
        world.questions(rng, place, _POPULATION).query(f"student_reward <= {world.gate}") for place in (0, last)
    )
    truths = [
        (truth.TruePayoff(scores, delta), truth.qini(scores, delta), delta.mean())
        for scores, delta in ((each["probe"].to_numpy(), each["true_delta"].to_numpy()) for each in (usual, other))
    ]
    seen: dict[str, list[float]] = {key: [] for key in ("gain", "elsewhere", "at home", "payoff", "differs", "short")}
    for _ in range(draws):
        read = read_table(world.draw(rng), k=world.k, gate=world.gate)
        names = ["probe", "useless"]
        found = analyze(read, detectors=names, origins=dict.fromkeys(names, "independent")).transfer("dataset", "probe")
        probe = found.table.detectors["probe"]
        seen["gain"] += [_covers(probe.qini(label), truths[label == f"set {last:02}"][1]) for label in probe.slices]
        for each in found.crossings:
            payoff, _, whole = truths[each.judged_on == f"set {last:02}"]
            where = "at home" if each.chosen_on == each.judged_on else "elsewhere"
            seen[where].append(_covers(each.recovered, payoff.at(each.threshold) / whole))
            seen["payoff"].append(_covers(each.payoff, payoff.at(each.threshold)))
        seen["differs"].append(bool(found.table.differing))
        seen["short"].append(worst_shortfall(found.crossings) is not None)
    return {key: float(np.nanmean(values)) for key, values in seen.items()}


def report() -> list[str]:
    rows = []
    for name, world in WORLDS.items():
        found = measure(world, 300)
        covers = [judged(percent(found[key]), found[key] >= 0.9) for key in ("gain", "elsewhere", "at home", "payoff")]
        false = {"differs": world.alike, "short": world.alike and not world.shift}
        claims = [
            judged(percent(found[key]), found[key] <= 0.07) if is_false else f"{percent(found[key])} (true)"
            for key, is_false in false.items()
        ]
        rows.append([name, *covers, *claims])
    header = ["Slices", "Gain covers", "Share recovered elsewhere", "At home", "Payoff", "Gain differs", "Falls short"]
    return [table("Transfer: coverage and claims, % of 300 draws (simulated, k = 1 unless stated)", header, rows)]
