"""With no setting given, is the figure that is shown the right one?

Each trial draws one file, analyses it with the defaults, and returns what happened. Scores are undeclared.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.study import truth
from benchmarks.study.coverage import covers
from benchmarks.study.draws import GATE, gated_table, seeded
from benchmarks.study.markdown import judged, percent, table
from benchmarks.study.ordinary_files import questions_in
from rarscope.core import Analysis, analyze
from rarscope.core.data.arrays import Floats
from rarscope.core.data.measurement import Counts, Measurement
from rarscope.core.simulation import WINNING_DELTA, Questions

Rng = np.random.Generator
Trial = Callable[[Rng, int], dict[str, float]]
DRAWS = {300: 400, 2_000: 400, 30_000: 200}
_SLOW_DRAWS = {300: 200, 2_000: 150, 30_000: 40}  # These are for the trials that take seconds each.
_PROBE_NOISE = 1.0  # This gives each of the equal probes a true QINI of about 0.55 points.


def sampled(
    rng: Rng,
    questions: Questions,
    k: int,
    scores: Callable[[Floats], dict[str, Floats]],
    *,
    gate: float = GATE,
    heldout: bool = False,
    declared: bool = False,
) -> Analysis:
    """`scores` makes the detectors from the measured deltas, which an honest score ignores."""
    student, teacher, *later = (rng.binomial(k, rate) for rate in (questions.student_rate, questions.teacher_rate) * 2)
    given = scores((teacher - student) / k)
    found = gated_table(student, teacher, k, given, gate=gate)
    if not declared:
        undeclared = {name: replace(found.detectors[name], declared_origin=None) for name in given}
        found = replace(found, detectors={**found.detectors, **undeclared})
    if heldout:
        samples = np.full(len(student), k)
        again = Measurement.from_counts(Counts(later[0], samples, later[1], samples))
        found = replace(found, heldout=again.without_teacher(~found.labelled))
    return analyze(found)


def _claims_an_effect(analysis: Analysis) -> bool:
    mean = analysis.distribution.corrected_mean
    return mean is not None and (mean.above_zero or mean.below_zero)


def _wins(analysis: Analysis, *names: str) -> bool:
    return any(entry.beats_random for entry in analysis.leaderboard.standings if entry.name in names or not names)


@cache
def _population(world: str, k: int) -> tuple[dict[str, Floats], Floats]:
    """The detectors' scores and the true deltas of a great many labelled rows."""
    rng = seeded("defaults population", world, k)
    questions = questions_in(rng, 1_000_000, world)
    labelled = rng.binomial(k, questions.student_rate) <= GATE * k
    scores = questions.detectors | {"equal": questions.true_delta + _PROBE_NOISE * rng.standard_normal(len(labelled))}
    return {name: each[labelled] for name, each in scores.items()}, questions.true_delta[labelled]


@cache
def _true_qini(world: str, k: int, name: str) -> float:
    scores, true_delta = _population(world, k)
    return truth.qini(scores[name], true_delta)


@cache
def _true_payoff(k: int, name: str) -> truth.TruePayoff:
    scores, true_delta = _population("card", k)
    return truth.TruePayoff(scores[name], true_delta)


def grouped(rng: Rng, rows: int) -> dict[str, float]:
    """Theories of 20 share 60% of an effect whose mean is zero, and a useless score. The reader must find them."""
    theory = np.arange(rows) // 20
    ease, effect = (0.6**0.5 * rng.standard_normal(rows)[theory] + 0.4**0.5 * rng.standard_normal(rows) for _ in "ab")
    counts = {
        "student_correct": rng.binomial(8, expit(2 * ease)),
        "teacher_correct": rng.binomial(8, expit(2 * ease + effect)),
    }
    frame = pd.DataFrame({"theory_id": theory, "k": 8, "useless": rng.random(rows)[theory], **counts})
    analysis = analyze(frame, detectors=["useless"])
    return {"effect": _claims_an_effect(analysis), "wins": _wins(analysis)}


def gate_of_zero(rng: Rng, rows: int, k: int = 8, **options: bool) -> dict[str, float]:
    questions = questions_in(rng, rows, "no-effect")
    analysis = sampled(rng, questions, k, lambda _: questions.detectors, gate=0, **options)
    mean, top = analysis.distribution.corrected_mean, analysis.first_selection("posterior").predicted
    found = {"effect": _claims_an_effect(analysis), "wins": _wins(analysis)}
    return found | {"mean": mean.value if mean else np.nan, "prediction": top.value if top else np.nan}


def fitted(rng: Rng, rows: int, world: str, k: int, *, heldout: bool) -> dict[str, float]:
    """The score is the mean measured delta within a meaningless category of five questions."""
    category = rng.permutation(rows) // 5

    def in_sample(delta: Floats) -> dict[str, Floats]:
        return {"fitted": (np.bincount(category, delta) / np.bincount(category))[category]}

    return {"wins": _wins(sampled(rng, questions_in(rng, rows, world), k, in_sample, heldout=heldout), "fitted")}


def honest(rng: Rng, rows: int, world: str, name: str, *, sign: int = 1, heldout: bool) -> dict[str, float]:
    questions = questions_in(rng, rows, world)
    analysis = sampled(rng, questions, 8, lambda _: {name: sign * questions.detectors[name]}, heldout=heldout)
    entry = next(entry for entry in analysis.leaderboard.standings if entry.name == name)
    right_way = entry.detector.lower == (sign < 0)
    top = analysis.select(name, fraction=0.3)
    delivered = questions.true_delta[analysis._labelled.indices][top.members].mean()
    return {
        "wins": entry.beats_random and right_way,
        "covers": covers(entry.qini, _true_qini(world, 8, name) * (1 if right_way else -1)),
        "prediction covers": np.nan if top.predicted is None else covers(top.predicted, delivered),
    }


def leader(rng: Rng, rows: int, *, heldout: bool = False) -> dict[str, float]:
    questions = questions_in(rng, rows, "card")
    probes = {f"p{at}": questions.true_delta + _PROBE_NOISE * rng.standard_normal(rows) for at in range(100)}
    analysis = sampled(rng, questions, 8, lambda _: probes, heldout=heldout, declared=not heldout)
    analysis = replace(analysis, detectors=tuple(probes))
    found, true_qini = analysis.leaderboard.leader, _true_qini("card", 8, "equal")
    plain = next(entry for entry in analysis.leaderboard.standings if entry.name == found.name)
    scores, true_delta = _population("card", 8)
    top, true_top = (
        analysis.first_selection(found.name),
        true_delta[scores["equal"] > np.quantile(scores["equal"], 0.8)],
    )
    return {
        "plain": plain.performance.qini.value - true_qini,
        "error": found.qini.values[0] - true_qini,
        "covers": covers(found.qini, true_qini),
        "prediction": top.predicted.values[0] - true_top.mean() if top.predicted else np.nan,
    }


def prediction(rng: Rng, rows: int, world: str) -> dict[str, float]:
    questions = questions_in(rng, rows, world)
    analysis, found = sampled(rng, questions, 32, lambda _: {}), {}
    if analysis._labelled.model is None:
        return found
    true_delta = questions.true_delta[analysis._labelled.indices]
    for top in (analysis.select("delta", WINNING_DELTA), analysis.select("posterior", fraction=0.1)):
        if top.predicted is not None and top.predicted.low is not None:
            delivered = true_delta[top.members].mean()
            found |= {top.by: top.predicted.value - delivered, f"{top.by} covers": covers(top.predicted, delivered)}
    return found


def auc(rng: Rng, rows: int, world: str, k: int) -> dict[str, float]:
    questions = questions_in(rng, rows, world)
    analysis, found = sampled(rng, questions, k, lambda _: questions.detectors), {}
    true_delta = questions.true_delta[analysis._labelled.indices]
    for name, scores in questions.detectors.items():
        result = analysis.detector(name)
        measured, corrected, by_noise = result.auc(0.1).auc.value, result.corrected_auc(0.1), result.auc_noise_only(0.1)
        if by_noise is not None:
            found[f"{name} beyond noise"] = measured - by_noise
        if corrected is not None and world != "no-effect":
            true = truth.auc(scores[analysis._labelled.indices], true_delta >= np.quantile(true_delta, 0.9))
            found |= {name: corrected.values[0] - true, f"{name} measured": measured - true}
    return found


def target(rng: Rng, rows: int, name: str) -> dict[str, float]:
    questions = questions_in(rng, rows, "card")
    analysis = sampled(rng, questions, 32, lambda _: {name: questions.detectors[name]})
    if not (analysis.distribution.corrected_mean or analysis.distribution.mean).above_zero:
        return {}
    try:
        chosen, payoff = analysis.select(name, recover=0.8), _true_payoff(32, name)
    except ValueError:  # The score's own reading may show no clear gain, and then no target is offered.
        return {}
    everything = chosen.fraction == 1
    return {"met": everything or payoff.at(chosen.threshold) >= 0.8 * payoff.at(-np.inf), "calls": chosen.fraction}


@cache
def outcomes(trial: Trial, rows: int, count: int | None = None) -> pd.DataFrame:
    setting = (trial.func.__name__, trial.keywords) if isinstance(trial, partial) else trial.__name__
    rng = seeded("defaults", setting, rows)
    slow = getattr(trial, "func", trial) in (leader, prediction, auc)
    return pd.DataFrame([trial(rng, rows) for _ in range(count or (_SLOW_DRAWS if slow else DRAWS)[rows])], dtype=float)


def _rate(trial: Trial, key: str, low: float = 0.0, high: float = 1.0, fewest_rows: int = 0) -> list[str]:
    rates = {rows: round(outcomes(trial, rows)[key].mean(), 6) for rows in DRAWS}
    return [judged(percent(rate, 0), rows < fewest_rows or low <= rate <= high) for rows, rate in rates.items()]


def _error(trial: Trial, key: str, scale: int = 100, digits: int = 2) -> list[str]:
    errors = (scale * outcomes(trial, rows).get(key, pd.Series(dtype=float)) for rows in DRAWS)
    return [f"{each.mean():+z.{digits}f}; {np.sqrt((each**2).mean()):.{digits}f}" for each in errors]


def _table(title: str, lines: dict[str, list[str]]) -> str:
    header = ["", *(f"{rows:,} rows" for rows in DRAWS)]
    return table(f"{title} (simulated)", header, ([label, *cells] for label, cells in lines.items()))


def report_verdicts() -> list[str]:
    false = partial(_rate, high=0.07)
    lines = {
        "Grouped: helps or hurts": false(grouped, "effect"),
        "Grouped: a useless score wins": false(grouped, "wins"),
        "Gate of 0: helps or hurts": false(gate_of_zero, "effect"),
        "Gate of 0: any score wins": false(gate_of_zero, "wins"),
        "The same, declared independent": false(partial(gate_of_zero, declared=True), "wins"),
        "The same, with held-out samples": false(partial(gate_of_zero, heldout=True), "wins"),
    }
    for world, k, heldout in (("no-effect", 8, False), ("no-effect", 8, True), ("card", 8, True), ("card", 32, True)):
        label = f"A fitted score wins: {world}, k = {k}{', held-out samples' * heldout}"
        lines[label] = false(partial(fitted, world=world, k=k, heldout=heldout), "wins")
    probe = partial(honest, world="card", name="probe_strong")
    difficulty = partial(honest, world="hard-helped", name="difficulty")
    trials = {
        "A probe": (partial(probe, heldout=False), 0.95),
        "A probe where lower is better": (partial(probe, sign=-1, heldout=False), 0.95),
        "A probe, held-out samples": (partial(probe, heldout=True), 0.95),
        "Difficulty, held-out samples": (partial(difficulty, heldout=True), 0.9),
        "Difficulty, no held-out samples": (partial(difficulty, heldout=False), 0.0),
    }
    found = {label: _rate(trial, "wins", least, fewest_rows=2_000) for label, (trial, least) in trials.items()}
    cover = {
        f"{label}: {figure}": _rate(trial, key, 0.9)
        for label, (trial, _) in trials.items()
        for figure, key in (("QINI", "covers"), ("prediction", "prediction covers"))
        if "lower" not in label
    }
    return [
        _table("False claims, % of draws", lines),
        _table("An honest score is found, % of draws", found),
        _table("Its intervals cover, % of draws", cover),
        _table(
            "Behind a gate of 0 with no effect: bias; RMSE, in points",
            {"The mean": _error(gate_of_zero, "mean"), "The posterior's top fifth": _error(gate_of_zero, "prediction")},
        ),
    ]


def report_leader() -> list[str]:
    lines = {
        "QINI, uncorrected: bias; RMSE": _error(leader, "plain"),
        "QINI, as shown": _error(leader, "error"),
        "Its interval covers, %": _rate(leader, "covers", 0.9),
        "Prediction for its top fifth": _error(leader, "prediction"),
    }
    return [_table("The leader among 100 equal probes, in points", lines)]


def report_prediction() -> list[str]:
    trials = {
        world: partial(prediction, world=world)
        for world in ("no-effect", "only-harm", "small-effects", "card", "hard-helped")
    }
    rules = {"delta": "delta ≥ 0.25", "posterior": "posterior's top tenth"}
    lines = {
        f"{world}: {label}": [
            f"{error}; {rate}"
            for error, rate in zip(_error(trial, by, digits=1), _rate(trial, f"{by} covers", 0.9), strict=True)
        ]
        for world, trial in trials.items()
        for by, label in rules.items()
    }
    return [_table("The prediction at k = 32: bias; RMSE, in points; its interval covers, %", lines)]


def report_auc() -> list[str]:
    lines = {}
    for world, k in (("card", 8), ("card", 32), ("hard-helped", 8)):
        trial = partial(auc, world=world, k=k)
        for name in ("probe_strong", "probe_weak", "difficulty", "random_score"):
            both = zip(_error(trial, f"{name} measured", 1), _error(trial, name, 1, 3), strict=True)
            lines[f"{world}, k = {k}: {name}"] = [f"{measured} → {corrected}" for measured, corrected in both]
    noise = partial(auc, world="no-effect", k=8)
    lines["no-effect, k = 8: difficulty, measured minus noise alone"] = _error(noise, "difficulty beyond noise", 1, 3)
    return [_table("AUC for the true top tenth: bias; RMSE, measured → corrected", lines)]


def report_target() -> list[str]:
    lines = {}
    for name in ("probe_strong", "probe_weak"):
        trial = partial(target, name=name)
        lines |= {f"{name}: met": _rate(trial, "met", 0.9), f"{name}: share of the calls": _rate(trial, "calls")}
    return [_table("A target of 80% on new questions, %", lines)]
