"""On ordinary files: false discoveries, the checks of the assumptions, and the intervals that must cover."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.study import truth
from benchmarks.study.coverage import covers
from benchmarks.study.draws import GATE, gated_table, seeded
from benchmarks.study.markdown import judged, percent, signed, table
from benchmarks.study.ordinary_files import HARDER_WORLDS, File, files, questions_in
from rarscope.core import Estimate, analyze
from rarscope.core.simulation import WINNING_DELTA

SIZES = [(rows, k) for rows in (300, 2_000, 30_000) for k in (8, 32)]
DRAWS = {300: 200, 2_000: 200, 30_000: 50}
CHECKS = {
    "each sample twice": "samples_repeat",
    "greedy": "samples_repeat",
    "sticky samples": "samples_repeat",
    "half shared": "runs_copied",
    "deleted gate": "gate_possible",
    "missing by result": "scores_missing_by_result",
    "k not stated": "k_assumed",
}
_WORLDS = ("no-effect", "card", "hard-helped", *HARDER_WORLDS)
_HEADER = [f"{rows:,}, k = {k}" for rows, k in SIZES]


def _claims(file: File, code: str | None) -> dict[str, bool]:
    analysis = analyze(file.frame)
    raised = {notice.code for notice in analysis.warnings()} & set(CHECKS.values())
    return {"raised": code in raised if code else bool(raised), "beats random": analysis.leaderboard.best is not None}


def check_rates(fault: str, rows: int, k: int, count: int) -> pd.Series:
    """With no effect: how often the fault's check, or on a clean file any check, is raised, and a detector wins."""
    return pd.DataFrame(_claims(file, CHECKS.get(fault)) for file in files(fault, count, "no-effect", rows, k)).mean()


@cache
def _true_payoff(world: str, k: int) -> truth.TruePayoff:
    rng = seeded("ordinary population", world, k)
    questions = questions_in(rng, 1_000_000, world)
    labelled = rng.binomial(k, questions.student_rate) <= GATE * k
    return truth.TruePayoff(questions.detectors["probe_strong"][labelled], questions.true_delta[labelled])


def _holds(estimate: Estimate | None, value: float) -> float:
    return np.nan if estimate is None or estimate.low is None else covers(estimate, value)


def _findings(file: File, world: str, k: int) -> dict[str, float]:
    analysis = analyze(file.frame)
    true_delta = file.questions.true_delta[analysis._labelled.indices]
    wins = {entry.name for entry in analysis.leaderboard.standings if entry.beats_random}
    best, by_nll = analysis.best_threshold(file.probe), analysis.first_selection("mean_nll")
    true_payoff = 0.0 if best.threshold is None else float(_true_payoff(world, k).at(best.threshold))
    found = {
        "any wins": bool(wins),
        "mean_nll wins": "mean_nll" in wins,
        "probe wins": file.probe in wins,
        "any check": bool({notice.code for notice in analysis.warnings()} & set(CHECKS.values())),
        "cross-validated": _holds(best.cross_validated, true_payoff),
        "mean_nll prediction": _holds(by_nll.predicted, true_delta[by_nll.members].mean()),
    }
    winners = analysis.select("delta", WINNING_DELTA)
    if winners.predicted is not None:
        delivered = true_delta[winners.members].mean()
        found |= {"prediction": _holds(winners.predicted, delivered), "error": winners.predicted.value - delivered}
    return found


def findings(world: str, rows: int, k: int, count: int) -> pd.Series:
    """On files with nothing wrong but undeclared scores."""
    return pd.DataFrame(
        (_findings(file, world, k) for file in files("none", count, world, rows, k)), dtype=float
    ).mean()


def cluster_coverage(n_clusters: int, count: int) -> pd.Series:
    """About 1,000 rows in clusters of log-normal size, which share half their difficulty, effect and score."""
    rng = seeded("clusters", n_clusters)

    def draw(cluster: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ease, effect, noise = (
            (rng.standard_normal(cluster.max() + 1)[cluster] + rng.standard_normal(len(cluster))) / np.sqrt(2)
            for _ in range(3)
        )
        return expit(2 * ease), expit(2 * ease + 0.2 + 0.8 * effect), effect + noise

    student, teacher, score = draw(np.arange(1_000_000))
    true_mean, true_qini, hits = (teacher - student).mean(), truth.qini(score, teacher - student), []
    for _ in range(count):
        sizes = rng.lognormal(0, 1, n_clusters)
        cluster = np.repeat(np.arange(n_clusters), np.ceil(1_000 * sizes / sizes.sum()).astype(int))
        student, teacher, score = draw(cluster)
        analysis = analyze(
            gated_table(rng.binomial(32, student), rng.binomial(32, teacher), 32, {"score": score}, cluster, 1)
        )
        qini = analysis.detector("score").measured.qini
        hits.append({"Mean": covers(analysis.distribution.mean, true_mean), "QINI": covers(qini, true_qini)})
    return pd.DataFrame(hits).mean()


def _at_most(share: float, limit: float) -> str:
    return judged(percent(share, 0), round(share, 6) <= limit)


def _at_least(share: float, limit: float) -> str:
    return judged(percent(share, 0), round(share, 6) >= limit)


def report_scores() -> list[str]:
    found = {world: [findings(world, *size, DRAWS[size[0]]) for size in SIZES] for world in _WORLDS}
    probe = [
        percent(each["probe wins"], 0) if rows < 2_000 else _at_least(each["probe wins"], 0.95)
        for each, (rows, _) in zip(found["card"], SIZES, strict=True)
    ]
    verdicts = [
        ["No effect: any detector", *(_at_most(each["any wins"], 0.07) for each in found["no-effect"])],
        ["card: mean_nll, which has no gain", *(_at_most(each["mean_nll wins"], 0.07) for each in found["card"])],
        ["card: the good probe", *probe],
        [
            "Any check raised, worst world",
            *(_at_most(max(each["any check"] for each in size), 0.05) for size in zip(*found.values(), strict=True)),
        ],
    ]

    def coverage(key: str) -> list[list[str]]:
        return [[world, *(_at_least(each[key], 0.9) for each in found[world])] for world in _WORLDS]

    errors = [[world, *(signed(each["error"], 3) for each in found[world])] for world in _WORLDS]
    return [
        table("Draws in which a detector beats random, % (simulated)", ["Rows and k", *_HEADER], verdicts),
        table(
            "Coverage of the prediction for delta ≥ 0.25, % (simulated)", ["World", *_HEADER], coverage("prediction")
        ),
        table("Mean error of that prediction (simulated)", ["World", *_HEADER], errors),
        table(
            "Coverage of the prediction for mean_nll's top fifth, % (simulated)",
            ["World", *_HEADER],
            coverage("mean_nll prediction"),
        ),
        table(
            "Coverage of the probe's cross-validated payoff, % (simulated)",
            ["World", *_HEADER],
            coverage("cross-validated"),
        ),
    ]


def report_checks() -> list[str]:
    lines = []
    for fault in (*CHECKS, "none, no gate", "none, hard"):
        rates = [check_rates(fault, *size, DRAWS[size[0]] // 2) for size in SIZES]
        raised = [
            _at_least(each["raised"], 0.9) if fault in CHECKS else _at_most(each["raised"], 0.05) for each in rates
        ]
        cells = [f"{cell}; {_at_most(each['beats random'], 0.07)}" for cell, each in zip(raised, rates, strict=True)]
        lines.append([fault, f"`{CHECKS[fault]}`" if fault in CHECKS else "any", *cells])
    return [
        table(
            "Check raised; a detector beats random. % of draws with no effect (simulated)",
            ["Fault", "Check", *_HEADER],
            lines,
        )
    ]


def report_clusters() -> list[str]:
    lines = [[n, *(_at_least(share, 0.9) for share in cluster_coverage(n, 500))] for n in (10, 20, 50)]
    return [table("Coverage with unequal clusters, % (simulated, 500 draws)", ["Clusters", "Mean", "QINI"], lines)]
