"""What the best rows of a staged run will deliver.

No sample can be left out here, since each one helped to decide whether more were drawn. So the prediction is the
model's, with each row judged by a prior that was fitted without it.
"""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.empirical_bayes import Model
from rarscope.core.metrics.estimate import Estimate


@dataclass(frozen=True, eq=False)
class StagedPrediction:
    """Running sums over the rows, best posterior first.

    Attributes:
        delta: Each row's cross-fitted posterior delta, in the order that the rows were given.
        rows: The number of rows so far, from zero.
        by_fold: Their summed posterior deltas under the prior without each fold.
        noise: The summed sampling variances of their measured deltas.
    """

    delta: Floats
    rows: Floats
    by_fold: Floats
    noise: Floats

    def around(self, value: float, fraction: float, spread: float) -> Estimate:
        """Give `value`, the prediction for the top `fraction` of the rows, its interval.

        Its variance has three parts. `spread` is the standard error from how the rows differ. The jackknife over the
        folds gives the doubt about the prior. The rows' own sampling variance stands in for their posterior variance,
        which is smaller, and all but zero under a prior that wrongly sees no effect.
        """
        kept = fraction * self.rows[-1]
        means = np.array([np.interp(kept, self.rows, each) for each in self.by_fold]) / kept
        variance = spread**2 + (len(means) - 1) * means.var() + np.interp(kept, self.rows, self.noise) / kept**2
        return Estimate.with_se(value, np.sqrt(variance), max(kept, len(means)) - 1).within(-1.0, 1.0)


def staged_prediction(model: Model, pattern_of_row: Ints) -> StagedPrediction:
    """Prepare to predict the best of some rows, each of which has a teacher. Fit the model as `staged`."""
    counts, frequency = model.patterns.counts, model.patterns.frequency
    by_fold = np.stack([model.posterior_of(counts, fold).delta for fold in range(len(model.fold_priors))])
    cross_fitted = (model.fold_frequency * by_fold).sum(axis=0) / frequency
    noise = model.posterior.sample_variance / np.maximum(np.minimum(counts.student_k, counts.teacher_k), 1)
    order = np.argsort(-model.posterior.delta)
    order = order[np.isin(order, pattern_of_row)]
    sums = np.cumsum((np.vstack([np.ones(len(noise)), noise, by_fold]) * frequency)[:, order], axis=1)
    sums = np.pad(sums, ((0, 0), (1, 0)))
    return StagedPrediction(cross_fitted[pattern_of_row], sums[0], sums[2:], sums[1])
