"""Staged sampling against the flat protocol of k = 32 behind a gate, and the planner's curves against real runs."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchmarks.study.draws import gated_table, seeded
from benchmarks.study.markdown import judged, percent, signed, table
from rarscope.core import Analysis, analyze
from rarscope.core.data.measurement import Counts, Measurement
from rarscope.core.metrics.staging import generations_in, next_round
from rarscope.core.simulation import Questions, draw_questions

KEPT = {"card": 0.087, "few-helped": 0.04, "hard-helped": 0.087}
SHARES = (0.4, 0.5, 1.0)  # These are shares of the flat protocol's generations.
DRAWS = {30_000: 8, 2_000: 40}
FLAT_K = 32
PILOTS = ((3_000, 32), (3_000, 8), (3_000, 4), (500, 32))  # Each is a number of questions and its k.
PILOT_DRAWS = 20
NULL_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Run:
    questions: Questions
    analysis: Analysis

    @property
    def generations(self) -> int:
        found = self.analysis.table
        return generations_in((found.selection or found.original).counts)

    def true_gain(self, keep: int) -> float:
        """The true mean delta of exactly `keep` rows by posterior. Row order, which is random, breaks a tie."""
        rule = self.analysis._rule("posterior")
        best = np.argsort(rule.ranking.group, kind="stable")[:keep]
        return float(self.questions.true_delta[rule.labelled.indices[best]].mean())

    def prediction(self, keep: int) -> dict[str, float]:
        selection = self.analysis.select("posterior", rows=keep)
        truth = self.questions.true_delta[selection._rule.labelled.indices[selection.members]].mean()
        found = selection.predicted
        return {"error": found.value - truth, "covers": float(found.low <= truth <= found.high)}


def _sample(rng: np.random.Generator, questions: Questions, k: np.ndarray) -> Counts:
    return Counts(rng.binomial(k, questions.student_rate), k, rng.binomial(k, questions.teacher_rate), k)


def flat_run(rng: np.random.Generator, questions: Questions, k: int = FLAT_K) -> Run:
    counts = _sample(rng, questions, np.full(len(questions.theory), k))
    return Run(questions, analyze(gated_table(counts.student, counts.teacher, k, {})))


def staged_run(rng: np.random.Generator, questions: Questions, keep: int, generations: int) -> Run:
    nothing = _sample(rng, questions, np.zeros(len(questions.theory), dtype=np.int64))
    counts = first = _sample(rng, questions, next_round(nothing, keep=keep, generations=generations))
    while (k := next_round(counts, keep=keep, generations=generations)).any():
        counts += _sample(rng, questions, k)
    flat = gated_table(first.student, first.teacher, int(first.student_k[0]), questions.detectors, gate=1)
    return Run(questions, analyze(replace(flat, selection=Measurement.from_counts(counts))))


def against_flat(world: str, rows: int, count: int, shares: tuple[float, ...] = SHARES) -> pd.DataFrame:
    """A row for each draw and share of the flat protocol's generations. Both designs sample the same questions."""
    rng, keep, found = seeded("staged", world, rows), round(KEPT[world] * rows), []
    for _ in range(count):
        questions = draw_questions(rng, rows, world, 1)
        flat = flat_run(rng, questions)
        for share in shares:
            run = staged_run(rng, questions, keep, int(share * flat.generations))
            gains = {"flat": flat.true_gain(keep), "lead": run.true_gain(keep) - flat.true_gain(keep)}
            found.append({"share": share, **gains, **run.prediction(keep)})
    return pd.DataFrame(found)


def planner_errors(world: str, count: int = PILOT_DRAWS, rows: int = 30_000) -> dict[tuple[int, int], pd.DataFrame]:
    """For each kind of pilot, a row for each draw: the curves less the true gains of runs on fresh questions."""
    rng, keep = seeded("planner", world), round(KEPT[world] * rows)
    truth: dict[str, list[tuple[float, float]]] = {"flat": [], "staged": []}
    for k in (4, 8, 16, 32, 64):
        # Four times the questions take most of the chance out of the truth.
        questions = draw_questions(rng, 4 * rows, world, 1)
        flat = flat_run(rng, questions, k)
        for kind, run in (("flat", flat), ("staged", staged_run(rng, questions, 4 * keep, flat.generations))):
            truth[kind].append((run.generations / 4, run.true_gain(4 * keep)))

    def errors(pilot_rows: int, k: int) -> dict[str, float]:
        budget = flat_run(rng, draw_questions(rng, pilot_rows, world, 1), k).analysis.budget(keep, questions=rows)
        if not budget.designs:
            return {"planned": 0.0}
        gaps = []
        for kind, points in truth.items():
            x, y = np.array([(each.generations, each.delivers) for each in budget.designs if each.design == kind]).T
            gaps += [np.interp(np.log(spent), np.log(x), y) - gain for spent, gain in points]
        sizes = np.abs(gaps)
        covered = np.mean(sizes <= budget.margin)
        return {"planned": 1.0, "bias": np.mean(gaps), "mean": sizes.mean(), "worst": sizes.max(), "covered": covered}

    return {pilot: pd.DataFrame([errors(*pilot) for _ in range(count)]) for pilot in PILOTS}


def false_claims(rows: int, count: int = NULL_DRAWS) -> pd.Series:
    """The share of staged files with no effect that make each claim."""
    rng, keep, found = seeded("staged claims", rows), round(KEPT["card"] * rows), []
    for _ in range(count):
        analysis = staged_run(rng, draw_questions(rng, rows, "no-effect", 1), keep, 27 * rows).analysis
        mean = analysis.distribution.mean
        found.append(
            {
                "Helps or hurts": mean.above_zero or mean.below_zero,
                "Real spread": not analysis.distribution.looks_like_noise,
                "A detector beats random": any(entry.beats_random for entry in analysis.leaderboard.standings),
                "The kept rows gain": analysis.select("posterior", rows=keep).predicted.above_zero,
            }
        )
    return pd.DataFrame(found).mean()


def _lead(found: pd.DataFrame, target: bool) -> str:
    text = f"{signed(100 * found['lead'].mean(), 2)} ± {100 * found['lead'].sem():.2f}"
    return judged(text, not target or found["lead"].mean() >= -0.003)


def report() -> list[str]:
    runs = {(world, rows): against_flat(world, rows, count) for rows, count in DRAWS.items() for world in KEPT}
    halves = {setting: found[found["share"] == 0.5] for setting, found in runs.items()}
    claims = {rows: false_claims(rows) for rows in (300, 2_000)}
    draws = " and ".join(f"{count} draws at {rows:,}" for rows, count in DRAWS.items())
    return [
        table(
            f"True gain of the kept rows in points: k = 32 behind a gate, and staged sampling's lead over that, ± its "
            f"standard error, by share of the generations (simulated, {draws})",
            ["World", "Questions", "Kept, %", "Flat", *(f"Staged at {share:.0%}" for share in SHARES)],
            (
                [world, f"{rows:,}", percent(KEPT[world]), f"{100 * found['flat'].mean():.1f}"]
                + [_lead(part, share == 0.5) for share, part in found.groupby("share")]
                for (world, rows), found in runs.items()
            ),
        ),
        table(
            "The prediction for the kept rows less their true gain, in points (the same runs, at half the generations)",
            ["World", "Questions", "Bias", "RMSE", "Worst", "Interval covers, % (all shares)"],
            (
                [
                    world,
                    f"{rows:,}",
                    judged(signed(100 * found["error"].mean(), 2), abs(found["error"].mean()) <= 0.01),
                    f"{100 * np.sqrt(np.mean(found['error'] ** 2)):.2f}",
                    f"{100 * found['error'].abs().max():.2f}",
                    percent(runs[world, rows]["covers"].mean(), 0),
                ]
                for (world, rows), found in halves.items()
            ),
        ),
        table(
            f"False claims in % of staged files with no effect (simulated, {NULL_DRAWS} draws)",
            ["Questions", *claims[300].index],
            ([f"{rows:,}", *(judged(percent(rate), rate <= 0.07) for rate in found)] for rows, found in claims.items()),
        ),
    ]


def report_planner() -> list[str]:
    pilots = {(world, *pilot): found for world in KEPT for pilot, found in planner_errors(world).items()}
    return [
        table(
            f"The planner's two curves less the true gains at five budgets each, in points (simulated, {PILOT_DRAWS} "
            "pilots, planning for 30,000 questions)",
            ["World", "Pilot", "k", "Plans, %", "Bias", "Mean error", "Mean of the worst", "Within the margin, %"],
            (
                [world, f"{rows:,}", k, percent(found["planned"].mean(), 0), signed(100 * found["bias"].mean(), 2)]
                + [f"{100 * found[name].mean():.2f}" for name in ("mean", "worst")]
                + [percent(found["covered"].mean(), 0)]
                for (world, rows, k), found in pilots.items()
            ),
        ),
    ]
