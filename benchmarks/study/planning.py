"""The plan's promises, against re-measuring the selected rows from their true rates."""

import numpy as np
import pandas as pd

from benchmarks.study.draws import Draw, draws, seeded
from benchmarks.study.markdown import judged, percent, table
from rarscope.core import Estimate, RarscopeError, Selection
from rarscope.core.metrics.estimate import mean_of
from rarscope.core.simulation import WINNING_DELTA, WORLDS

ROWS = 2_000
POWER_ROWS = 300  # with more, one fresh sample a side nearly always has the power
DRAWS = 50
POWER = 0.8
RULES = ("delta", "probe_strong", "headroom")
_RETESTS = 10


def _select(draw: Draw, rule: str) -> Selection:
    return draw.analysis.select(rule, WINNING_DELTA) if rule == "delta" else draw.analysis.first_selection(rule)


def _retests(draw: Draw, selection: Selection, k: int, rng: np.random.Generator) -> list[Estimate]:
    labelled, questions = draw.analysis._labelled, draw.questions
    rows, shape = labelled.indices[selection.members], (_RETESTS, selection.n)
    gained = rng.binomial(k, questions.teacher_rate[rows], shape) - rng.binomial(k, questions.student_rate[rows], shape)
    clusters = None if labelled.clusters is None else labelled.clusters[selection.members]
    return [mean_of(delta, clusters) for delta in gained / k]


def width_ratios(world: str, *, clustered: bool, count: int = DRAWS) -> pd.DataFrame:
    """The interval obtained over the one promised, a column for each rule and goal."""
    rng, found = seeded("widths", world, clustered), []
    for draw in draws("widths", count, world, ROWS, clustered=clustered):
        found.append({})
        for rule in RULES:
            selection = _select(draw, rule)
            if selection.n < 10:
                continue
            for name, margin in _margins(draw, selection).items():
                plan = draw.analysis.plan(selection, margin=margin)
                obtained = np.mean([retest.high - retest.value for retest in _retests(draw, selection, plan.k, rng)])
                found[-1][rule, name] = obtained / plan.margin
    return pd.DataFrame(found)


def _margins(draw: Draw, selection: Selection) -> dict[str, float]:
    """Goals that the plan meets with 8 and with 64 fresh samples a side."""
    one_sample = draw.analysis.plan(selection, margin=1.0)
    floor = one_sample.smallest_margin**2
    return {f"k = {k}": float(np.sqrt(floor + (one_sample.margin**2 * one_sample.k - floor) / k)) for k in (8, 64)}


def _samples_for_power(draw: Draw, selection: Selection) -> int | None:
    try:
        return draw.analysis.plan(selection, power=POWER).k
    except RarscopeError:
        return None


def power_obtained(world: str, *, clustered: bool, count: int = DRAWS) -> dict[str, list[float]]:
    """For each rule, the share of re-measurements that confirm the predicted sign, over the plans that can be met."""
    rng, found = seeded("power", world, clustered), {rule: [] for rule in RULES}
    for draw in draws("power", count, world, POWER_ROWS, clustered=clustered):
        for rule in RULES:
            selection = _select(draw, rule)
            if selection.n < 10 or (k := _samples_for_power(draw, selection)) is None:
                continue
            retests = _retests(draw, selection, k, rng)
            confirmed = [
                retest.above_zero if selection.predicted.value > 0 else retest.below_zero for retest in retests
            ]
            found[rule].append(float(np.mean(confirmed)))
    return found


def report() -> list[str]:
    settings = [(world, clustered) for world in WORLDS for clustered in (False, True)]
    widths = {setting: width_ratios(setting[0], clustered=setting[1]).mean() for setting in settings}
    powers = {setting: power_obtained(setting[0], clustered=setting[1]) for setting in settings}
    return [
        table(
            f"Interval width obtained over width promised (simulated, {ROWS:,} rows, k = 32, {DRAWS} draws)",
            ["World", "Clustered", *(f"{rule}, fresh {goal}" for rule, goal in widths["card", False].index)],
            (
                [world, "yes" if clustered else "no", *(judged(f"{r:.2f}", abs(r - 1) <= 0.1) for r in ratios)]
                for (world, clustered), ratios in widths.items()
            ),
        ),
        table(
            f"Power obtained in % when {POWER:.0%} is asked for (plans that could be met) "
            f"(simulated, {POWER_ROWS} rows, k = 32, {DRAWS} draws)",
            ["World", "Clustered", *RULES],
            (
                [world, "yes" if clustered else "no"]
                + [f"{percent(np.mean(met), 0)} ({len(met)})" if met else "no plan" for met in found.values()]
                for (world, clustered), found in powers.items()
            ),
        ),
    ]
