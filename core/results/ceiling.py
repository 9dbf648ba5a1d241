"""The noise ceiling: what a detector that knew every true delta would score against these noisy labels."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.ranking import rank
from rarscope.core.results.labelled import Evidence
from rarscope.core.results.rules import outcome_rule

_AUC_POINTS = 60


@dataclass(frozen=True, eq=False)
class Ceiling:
    oracle_fraction: Floats
    auc: Floats
    fraction: Floats
    gain: Floats

    def payoff(self, cost: float) -> Floats:
        return self.gain - cost * self.fraction


def noise_ceiling(evidence: Evidence) -> Ceiling | None:
    model = evidence.model
    if model is None:
        return None
    truth = rank(np.round(model.true_delta.ravel(), 12))
    group, size = outcome_rule(evidence, "delta").model_cells

    def by_true_delta(rows: Floats) -> Floats:
        return np.bincount(truth.group, model.mass_of(rows).ravel()).astype(np.float64, copy=False)

    everyone = by_true_delta(size)
    oracle = evidence.delta_ranking
    cuts = oracle.spread(_AUC_POINTS)[:-1]
    auc = np.empty(len(cuts))
    for index, cut in enumerate(cuts):
        positives = by_true_delta(size * (group <= cut))
        negatives = everyone - positives
        auc[index] = 1 - positives @ (np.cumsum(negatives) - negatives / 2) / (positives.sum() * negatives.sum())
    share = np.append(0.0, everyone / everyone.sum())
    fraction = np.linspace(0, 1, 101)
    gain = np.interp(fraction, np.cumsum(share), np.cumsum(share * np.append(0.0, truth.levels)))
    return Ceiling(oracle.kept[cuts] / len(oracle), auc, fraction, gain)
