"""What the fitted model says of the true deltas: their spread, and how well a detector that knew them would do."""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.empirical_bayes import Model
from rarscope.core.metrics.histogram import Bins
from rarscope.core.metrics.ranked_deltas import net_gain
from rarscope.core.metrics.ranking import Ranking, rank

_AUC_POINTS = 60
_PAYOFF_POINTS = 101
_FINEST_TRUE_BIN = 0.09  # Finer bins would show the model's grid, not the data.


@dataclass(frozen=True, eq=False)
class NoiseCeiling:
    """The figures of a detector that knew every true delta, judged against deltas as noisy as the measured ones.

    Attributes:
        oracle_fraction: The shares of rows, by measured delta, that are taken as positives.
        auc: Its AUC at each.
        true_delta: The possible true deltas, from the highest down.
        share: The share of rows that have each.
    """

    oracle_fraction: Floats
    auc: Floats
    true_delta: Floats
    share: Floats

    @property
    def fraction(self) -> Floats:
        """The fractions of rows at which `payoff` is given."""
        return np.linspace(0, 1, _PAYOFF_POINTS)

    def payoff(self, cost: float) -> Floats:
        """Return the accuracy gained per question by using the teacher on each top `fraction` by true delta."""
        gain = np.cumsum(self.share * net_gain(self.true_delta, cost))
        return np.interp(self.fraction, np.append(0.0, np.cumsum(self.share)), np.append(0.0, gain))


def noise_ceiling(model: Model, pattern_of_row: Ints, oracle: Ranking) -> NoiseCeiling:
    """Rank by the true delta under the model's posterior, and return that ranking's AUC and payoff.

    No real detector can do better on average. The result is only as good as the model, which finds a little spread
    even where there is none.

    Args:
        model: The fitted prior.
        pattern_of_row: Each labelled row's pattern in the model.
        oracle: The same rows, ranked by their measured deltas.
    """
    truth = rank(np.round(model.true_delta.ravel(), 12))

    def by_true_delta(patterns: Floats) -> Floats:
        return np.bincount(truth.group, model.mass_of(patterns).ravel()).astype(np.float64, copy=False)

    group, frequency = group_patterns(model, pattern_of_row, oracle)
    everyone = by_true_delta(frequency)
    cuts = oracle.spread(_AUC_POINTS)[:-1]
    auc = np.empty(len(cuts))
    for index, cut in enumerate(cuts):
        positives = by_true_delta(frequency * (group <= cut))
        negatives = everyone - positives
        auc[index] = 1 - positives @ (np.cumsum(negatives) - negatives / 2) / (positives.sum() * negatives.sum())
    return NoiseCeiling(oracle.kept[cuts] / len(oracle), auc, truth.levels, everyone / everyone.sum())


def group_patterns(model: Model, pattern_of_row: Ints, ranking: Ranking) -> tuple[Ints, Floats]:
    """Return the tie group and the number of rows of each of the model's patterns.

    The ranking must depend on the counts alone, so that all rows of a pattern tie.
    """
    n_patterns = len(model.patterns.frequency)
    group = np.zeros(n_patterns, dtype=np.int32)
    group[pattern_of_row] = ranking.group
    return group, np.bincount(pattern_of_row, minlength=n_patterns).astype(np.float64)


@dataclass(frozen=True, eq=False)
class TrueDeltas:
    """The estimated distribution of the true deltas beside that of the measured ones, as shares of rows in bins."""

    bins: Bins
    share: Floats
    measured_share: Floats
    sd: float
    measured_sd: float


def true_deltas(model: Model, pattern_of_row: Ints, delta: Floats, bins: Bins) -> TrueDeltas:
    """Average the rows' posteriors into one distribution of true deltas. Its width is better known than its shape."""
    shares = np.bincount(pattern_of_row, minlength=len(model.patterns.frequency)) / len(delta)
    mass, truth = model.mass_of(shares).ravel(), model.true_delta.ravel()
    bins = bins.no_finer_than(_FINEST_TRUE_BIN)
    return TrueDeltas(
        bins=bins,
        share=np.bincount(bins.bin_of(truth), mass, len(bins.centres)).astype(np.float64),
        measured_share=np.bincount(bins.bin_of(delta), minlength=len(bins.centres)) / len(delta),
        sd=float(np.sqrt(mass @ (truth - mass @ truth) ** 2)),
        measured_sd=float(delta.std()),
    )
