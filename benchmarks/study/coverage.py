"""How often each 95% interval holds the true value."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks.study import truth
from benchmarks.study.draws import Draw, draws
from benchmarks.study.markdown import judged, percent, table
from rarscope.core import Estimate
from rarscope.core.results.comparisons import Comparisons
from rarscope.core.simulation import WORLDS

ROWS = 2_000
DRAWS = 1_000
_THRESHOLD = 0.1
_DETECTOR, _RIVAL = "probe_strong", "difficulty"


class Population:
    """True values: of measured deltas for the figures as measured, and of true deltas for the corrected ones."""

    def __init__(self, world: str, rows: int = 4_000_000) -> None:
        draw = next(draws("population", 1, world, rows))
        self._scores, self._measured = draw.scores(_DETECTOR), draw.analysis._labelled.delta
        self.auc = cache(lambda cut: truth.auc(self._scores, self._measured >= cut))
        self.payoff, self.values = {}, {}
        for corrected, delta in ((False, self._measured), (True, draw.true_delta)):
            qini = {name: truth.qini(draw.scores(name), delta) for name in (_DETECTOR, _RIVAL, "headroom")}
            self.payoff[corrected] = truth.TruePayoff(self._scores, delta)
            self.values[corrected] = {
                "Mean": delta.mean(),
                "Payoff": self.payoff[corrected].at(_THRESHOLD),
                "AUTOC": truth.autoc(self._scores, delta),
                "QINI": qini[_DETECTOR],
                "Difference": qini[_DETECTOR] - qini[_RIVAL],
                "headroom QINI": qini["headroom"],
            }


def covers(estimate: Estimate, value: float) -> bool:
    return bool(estimate.low <= value <= estimate.high)


def hits_of(draw: Draw, population: Population, *, corrected: bool) -> dict[str, bool]:
    analysis = draw.analysis
    result, selection = analysis.detector(_DETECTOR), analysis.select(_DETECTOR, _THRESHOLD)
    evaluation = result._rule.evaluation(corrected)
    estimates = {
        "Mean": analysis.distribution.corrected_mean if corrected else analysis.distribution.mean,
        "Payoff": selection.corrected_payoff if corrected else selection.payoff,
        "AUTOC": evaluation.effect.autoc,
        "QINI": evaluation.effect.qini,
        "Difference": Comparisons([result._rule, analysis._rule(_RIVAL)], corrected)
        .between(result.name, _RIVAL)
        .qini_difference,
        "headroom QINI": analysis._rule("headroom").evaluation(corrected).effect.qini,
    }
    hits = {name: covers(estimate, population.values[corrected][name]) for name, estimate in estimates.items()}
    band = evaluation.band(analysis.cost)
    true_curve = population.payoff[corrected].at(result._rule.ranking.scores(band.groups - 1))
    hits["Band"] = bool((np.abs(band.payoff - true_curve) <= band.margin).all())
    if not corrected:
        found = result.auc(analysis.oracle_fraction)
        hits["AUC"] = covers(found.auc, population.auc(found.smallest_delta))
    return hits


def coverage(world: str, population: Population, *, clustered: bool, count: int = DRAWS) -> dict[bool, pd.Series]:
    """As measured under False, corrected under True."""
    hits: dict[bool, list[dict[str, bool]]] = {False: [], True: []}
    for draw in draws("coverage", count, world, ROWS, clustered=clustered):
        for corrected, found in hits.items():
            found.append(hits_of(draw, population, corrected=corrected))
    return {corrected: pd.DataFrame(found).mean() for corrected, found in hits.items()}


def report() -> list[str]:
    found = {}
    for world in WORLDS:
        population = Population(world)
        for clustered in (False, True):
            found[world, "yes" if clustered else "no"] = coverage(world, population, clustered=clustered)
    return [
        table(
            f"Coverage in %, figures {how} (simulated, {ROWS:,} rows, k = 32, {DRAWS:,} draws)",
            ["World", "Clustered", *found["card", "no"][corrected].index],
            (
                [*setting, *(judged(percent(share), 0.93 <= round(share, 6) <= 0.97) for share in shares[corrected])]
                for setting, shares in found.items()
            ),
        )
        for corrected, how in ((False, "as measured"), (True, "corrected"))
    ]
