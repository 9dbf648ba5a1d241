"""The statistics straight from their definitions, sharing no code with the core."""

import numpy as np
from scipy.stats import binom, rankdata

from rarscope.core.data.arrays import Floats, Ints, Mask


def _targeting_curve(scores: Floats, delta: Floats) -> tuple[Floats, Floats]:
    _, group, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    in_order = np.repeat(np.bincount(group, delta) / sizes, sizes)
    taken = np.arange(1, len(delta) + 1)
    return taken / len(delta), np.cumsum(in_order) / taken - delta.mean()


def autoc(scores: Floats, delta: Floats) -> float:
    return float(_targeting_curve(scores, delta)[1].mean())


def qini(scores: Floats, delta: Floats) -> float:
    fraction, toc = _targeting_curve(scores, delta)
    return float((fraction * toc).mean())


def auc(scores: Floats, positive: Mask) -> float:
    positives, negatives = int(positive.sum()), int((~positive).sum())
    return float((rankdata(scores)[positive].mean() - (positives + 1) / 2) / negatives)


class TruePayoff:
    """The payoff of any threshold over a population."""

    def __init__(self, scores: Floats, delta: Floats) -> None:
        order = np.argsort(-scores)
        self._negated_scores = -scores[order]
        self._payoff = np.append(0.0, np.cumsum(delta[order])) / len(delta)

    def at(self, threshold: Floats | float) -> Floats:
        return self._payoff[np.searchsorted(self._negated_scores, -threshold, side="right")]


def plain_em_deltas(student: Ints, teacher: Ints, labelled: Mask, k: int, steps: int) -> Floats:
    """Each labelled row's posterior delta after textbook EM on a 41 by 41 grid."""
    rates = np.sin(np.linspace(0, np.pi / 2, 41)) ** 2
    likelihood = binom.pmf(np.arange(k + 1)[:, None], k, rates)
    with_skips = np.vstack([likelihood, np.ones(len(rates))])
    rows = np.zeros((k + 1, k + 2))
    np.add.at(rows, (student, np.where(labelled, teacher, k + 1)), 1)
    prior = np.full((len(rates), len(rates)), 1 / len(rates) ** 2)
    for _ in range(steps):
        prior *= likelihood.T @ (rows / (likelihood @ prior @ with_skips.T + 1e-300)) @ with_skips / rows.sum()
        prior += 1e-40
    gain = likelihood @ (prior * (rates - rates[:, None])) @ likelihood.T
    return (gain / (likelihood @ prior @ likelihood.T))[student[labelled], teacher[labelled]]
