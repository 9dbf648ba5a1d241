"""The correlation of two deltas over questions, as measured and with the sampling noise removed."""

import math

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.estimate import Estimate, from_influence

_RANGE = (-1.0, 1.0)
_FEWEST_QUESTIONS = 10
_CLEAR_SPREAD = 3.0  # A variance must be this many standard errors above zero before anything is divided by it.

Noise = tuple[Floats | float, Floats | float, Floats | float]


def correlation(
    first: Floats, second: Floats, clusters: Ints | None = None, noise: Noise = (0.0, 0.0, 0.0)
) -> Estimate | None:
    """Return the correlation of two deltas, after taking their sampling noise out of both variances and the covariance.

    Noise in a delta weakens its correlations, and noise that two deltas share, through a common baseline, strengthens
    theirs. Removing both is Spearman's correction for attenuation, with correlated errors. The interval is by the delta
    method, and allows for the noise being estimated too.

    Args:
        first: One delta for each question.
        second: The other.
        clusters: Each question's cluster, if any.
        noise: Unbiased estimates, for each question, of the sampling variance of each delta and of their sampling
            covariance. The default removes nothing, which gives Pearson's correlation.

    Returns:
        None with under ten questions, or if either delta does not clearly vary once its noise is removed.

    >>> import numpy as np
    >>> round(correlation(np.arange(30.0), np.arange(30.0) % 15).value, 3)
    0.499
    """
    n = len(first)
    if n < _FEWEST_QUESTIONS:
        return None
    first, second = first - first.mean(), second - second.mean()
    products = (first * first, second * second, first * second)
    # Each question's term in the two variances and in the covariance.
    terms = [product * n / (n - 1) - removed for product, removed in zip(products, noise, strict=True)]
    moments = [float(term.mean()) for term in terms]
    influences = [(term - moment) / n for term, moment in zip(terms, moments, strict=True)]
    for variance, influence, removed in zip(moments[:2], influences, noise, strict=False):
        uncertain = 0.0 if isinstance(removed, float) else from_influence(variance, influence, clusters).se or 0.0
        if variance <= _CLEAR_SPREAD * uncertain + 1e-12:
            return None
    scale = math.sqrt(moments[0] * moments[1])
    value = moments[2] / scale
    influence = influences[2] / scale - value / 2 * (influences[0] / moments[0] + influences[1] / moments[1])
    return from_influence(min(max(value, -1.0), 1.0), influence, clusters, within=_RANGE)
