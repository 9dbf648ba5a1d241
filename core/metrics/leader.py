"""The best-looking of many detectors is a winner too, and carries a winner's curse of its own.

The estimates X are close to normal, with covariance S. Draw Z from N(0, S). Then X + gZ and X - Z/g are independent, so
choosing the leader by the first and scoring it by the second is unbiased. This is known as data fission.
It works like choosing on four folds of the rows and scoring on the fifth when g = 1/2, with no pass over the rows.
"""

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.seed import SEED

_JITTER = 0.5
_DRAWS = 1000
# Taking the optimism off adds noise of its own, about as much as choosing on the jittered estimates does.
LEADER_VARIANCE_FACTOR = 1 + _JITTER**2


def optimism_of_leader(values: Floats, covariance: Floats, leader: int) -> float:
    """Return how far `values[leader]` overstates what choosing the highest of these estimates delivers.

    It is zero where the leader is clear, and about 2.5 standard errors among 100 equals.

    >>> optimism_of_leader(np.array([9.0, 1.0]), np.eye(2), 0)
    0.0
    """
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(np.maximum(variances, 0)) @ axes.T
    noise = np.random.default_rng(SEED).standard_normal((_DRAWS, len(values))) @ root
    noise = np.concatenate([noise, -noise])  # Mirrored draws cancel wherever they choose alike.
    chosen = (values + _JITTER * noise).argmax(axis=1)
    delivered = values[chosen] - noise[np.arange(len(noise)), chosen] / _JITTER
    return max(round(float(values[leader] - delivered.mean()), 12), 0.0) + 0.0
