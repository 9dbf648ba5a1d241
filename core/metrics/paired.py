"""Several conditions, compared on the questions that they share.

`rewards` is always conditions by questions, with NaN where a condition was not run on a question.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rarscope.core.data.arrays import Floats, Ints
from rarscope.core.metrics.assumptions import ALARM_Z
from rarscope.core.metrics.estimate import DELTA_RANGE, Estimate, Range, from_influence, from_squares, mean_of

_DECIMALS = 9  # Sums that agree this far are equal, whatever order they were added in.
_CROSS_VALIDATED_VARIANCE = 2.0  # Each fold's choice is made on the other folds, so their errors are correlated.
_NOISE_LEFT_BY_COPIES = 0.8  # Runs that agree less closely than this do little harm.


@dataclass(frozen=True)
class Difference:
    """One condition's mean reward minus another's, on the `n` questions that both have. It is None with none."""

    first: int
    second: int
    n: int
    difference: Estimate | None


def _pair_sums(rewards: Floats) -> tuple[Floats, Floats]:
    """Return, for every ordered pair, the number of shared questions and the sum of the differences on them."""
    present, filled = (~np.isnan(rewards)).astype(np.float64), np.nan_to_num(rewards)
    totals = filled @ present.T
    return present @ present.T, totals - totals.T


def _squared_differences(rewards: Floats) -> Floats:
    """Return each pair's sum of squared differences, as (a - b)^2 = a^2 + b^2 - 2ab over the shared questions."""
    filled = np.nan_to_num(rewards)
    squares = filled**2 @ (~np.isnan(rewards)).T.astype(np.float64)
    return squares + squares.T - 2 * filled @ filled.T


def paired_differences(rewards: Floats, clusters: Ints | None = None) -> list[Difference]:
    """Return the paired difference of every two conditions, the earlier minus the later, with its t interval.

    Without clusters, all pairs come from a few matrix products.

    >>> found, = paired_differences(np.array([[1.0, 1.0, 0.5, np.nan], [0.5, 1.0, 0.25, 1.0]]))
    >>> found.n, found.difference.value
    (3, 0.25)
    """
    (shared, totals), squares = _pair_sums(rewards), _squared_differences(rewards)
    found = []
    for pair in combinations(range(len(rewards)), 2):
        n, estimate = int(shared[pair]), None
        if n and clusters is None:
            spread = max(round(squares[pair] - totals[pair] ** 2 / n, _DECIMALS - 2), 0.0)
            estimate = from_squares(round(totals[pair], _DECIMALS) / n, spread / n**2, n)
        elif clusters is not None:
            difference = rewards[pair[0]] - rewards[pair[1]]
            both = ~np.isnan(difference)
            estimate = mean_of(difference[both], clusters[both])
        found.append(Difference(*pair, n, estimate))
    return found


def best_first(rewards: Floats) -> Ints:
    """Order the conditions by their mean paired difference from all the others. Ties keep their order.

    Where all cover the same questions this is the order of accuracy. Where they do not, a condition gains nothing from
    having been given easier questions.

    >>> best_first(np.array([[0.9, np.nan], [1.0, 0.0], [0.5, 0.0]])).tolist()
    [1, 0, 2]
    """
    return _ordered(*_pair_sums(rewards))


def _ordered(shared: Floats, totals: Floats) -> Ints:
    standing = (totals / np.maximum(shared, 1)).sum(axis=1) / np.maximum((shared > 0).sum(axis=1), 1)
    return np.argsort(-standing.round(_DECIMALS), kind="stable")


@dataclass(frozen=True, eq=False)
class FoldChoice:
    """What was chosen for each question without seeing its fold.

    Attributes:
        best: The reward of the condition that is best on the other folds.
        runner_up: The reward of the one that is second there.
        variance_factor: What a variance of these must be multiplied by. It is 1 if all folds chose alike.
    """

    best: Floats
    runner_up: Floats
    variance_factor: float


def choose_by_fold(rewards: Floats, fold: Ints) -> FoldChoice:
    """Pick the two best conditions on all folds but one, and return their rewards on that one, for each in turn."""
    sums = np.array([_pair_sums(rewards[:, fold == held]) for held in range(fold.max() + 1)])
    chosen = np.array([_ordered(*others)[:2] for others in sums.sum(axis=0) - sums])
    best, runner_up = rewards[chosen[fold].T, np.arange(len(fold))]
    return FoldChoice(best, runner_up, 1.0 if (chosen == chosen[0]).all() else _CROSS_VALIDATED_VARIANCE)


def cross_validated_mean(
    values: Floats, choice: FoldChoice, clusters: Ints | None, within: Range = DELTA_RANGE
) -> Estimate | None:
    """Return the mean of values that rest on `choice`, over the questions that have one."""
    known = ~np.isnan(values)
    if not known.any():
        return None
    mean = values[known].mean()
    influence, clusters = (values[known] - mean) / known.sum(), None if clusters is None else clusters[known]
    return from_influence(mean, influence, clusters, within=within, variance_factor=choice.variance_factor)


def copied_pairs(rewards: Floats, noise: Floats) -> Iterator[tuple[int, int]]:
    """Yield the pairs that agree far better than independent samples could, as when runs share samples or seeds.

    `noise` is each reward's sampling variance, and zero where there is no reward. Even two conditions with the same
    true rates differ by that much: the mean squared difference is at least the sum of their variances.
    """
    expected = noise @ (~np.isnan(rewards)).T.astype(np.float64)
    suspects = np.triu(_squared_differences(rewards) < _NOISE_LEFT_BY_COPIES * (expected + expected.T), 1)
    for first, second in np.argwhere(suspects).tolist():
        shortfall = noise[first] + noise[second] - (rewards[first] - rewards[second]) ** 2
        found = mean_of(shortfall[~np.isnan(shortfall)])
        # Many conditions make many pairs, so the alarm is set one standard error higher than for a single test.
        if found is not None and found.se is not None and found.value > (ALARM_Z + 1) * found.se:
            yield first, second
