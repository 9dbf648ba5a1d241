"""What a sampling design would deliver, if true rates were spread as a prior says.

Nothing is drawn at random. The share of questions that has each possible pair of counts is followed through the
rounds, so a result has no simulation noise and costs the same for any number of questions.
"""

from functools import cache, lru_cache, partial

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats
from rarscope.core.data.gate import largest_passing_count
from rarscope.core.metrics import staging
from rarscope.core.metrics.empirical_bayes import Model

_NEGLIGIBLE = 1e-9  # This is a share of the questions that will be kept.
_TINY = 1e-200


class Population:
    """Questions whose true rates follow `prior`, which is a probability for each student rate by teacher rate.

    `share` is always the share of the questions that is kept, and a gain is the kept ones' true mean delta. The
    best posterior means are kept, under every design.
    """

    def __init__(self, rates: Floats, prior: Floats) -> None:
        self._outcomes = cache(partial(_outcomes, rates, prior))

    def flat(self, k: int, gate: float, share: float) -> tuple[float, float]:
        """Return the share of the questions that passes the gate, and the gain of k samples a side.

        If too few questions pass the gate, the others that are kept count as gaining nothing.
        """
        passing = int(largest_passing_count(np.array(k), gate)) + 1
        mass, delta = self._outcomes(k)[:2, :passing]
        return float(mass.sum()), mean_of_best(delta.ravel(), mass.ravel(), share)

    def staged(self, per_question: float, share: float) -> float:
        """Return the gain of `staging.next_round`'s rounds, at this many generations a question."""
        per_question = min(per_question, 2 * staging.DEEPEST + 1)
        ladder = [staging.first_k_at(per_question)]
        while (deeper := ladder[-1] + int(staging.step_after(np.array(ladder[-1])))) <= staging.DEEPEST:
            ladder.append(deeper)
        # A row's state is its k and its two counts. The states of all the rungs of the ladder lie end to end.
        outcomes = np.concatenate([self._outcomes(k).reshape(4, -1) for k in ladder], axis=1)
        sizes = (np.array(ladder) + 1) ** 2
        k_of_state, starts = np.repeat(ladder, sizes), np.cumsum(sizes)[:-1]
        # Of all the questions that would have a state's counts at its k, this share stands on that rung now.
        standing = (k_of_state == ladder[0]).astype(np.float64)
        left = per_question - 2 * ladder[0] - 1
        while True:
            live = np.flatnonzero(standing * outcomes[0] > _NEGLIGIBLE * share)
            mass, beliefs = standing[live] * outcomes[0, live], outcomes[1:, live]
            if left <= staging.NOT_WORTH_A_ROUND * per_question:
                return mean_of_best(beliefs[0], mass, share)
            spend = staging.round_size(left, per_question)
            moving = np.zeros(len(standing))
            moving[live] = staging.shares_to_sample(beliefs, k_of_state[live], mass, share, spend)
            moving *= standing
            rungs = zip(np.split(moving, starts), ladder, ladder[1:], strict=False)
            standing -= moving
            standing[starts[0] :] += np.concatenate([_climb(*rung) for rung in rungs])
            left -= spend


def population_of(model: Model) -> Population:
    """Return the model's prior, with no gain assumed at student rates where a gate hid the teacher."""
    frequency, has_teacher = model.patterns.frequency.astype(np.float64), model.patterns.counts.teacher_k > 0
    seen = model.mass_of(frequency * has_teacher).sum(axis=1)
    hidden = model.mass_of(frequency * ~has_teacher).sum(axis=1)
    # At each student rate, up to one imagined question with no effect stands against those whose teacher was seen.
    imagined = hidden / (seen + hidden + _TINY)
    unknown = imagined / (seen + imagined + _TINY)
    prior = model.prior * (1 - unknown[:, None]) + np.diag(unknown * model.prior.sum(axis=1))
    return Population(model.rates, prior / prior.sum())


def _outcomes(rates: Floats, prior: Floats, k: int) -> Floats:
    """Four tables of student count by teacher count: the chance, and the beliefs that the allocation needs."""
    correct = np.arange(k + 1)[:, None]
    chance = np.exp(_log_ways(k, correct) + special.xlogy(correct, rates) + special.xlogy(k - correct, 1 - rates))
    chance[chance < 1e-60] = 0  # Products that underflow are many times slower to compute.
    delta, spread = rates - rates[:, None], rates * (1 - rates)
    quantities = np.array([np.ones_like(delta), delta, delta**2, spread + spread[:, None]])
    found = chance @ (prior * quantities) @ chance.T
    found[0] += _TINY
    found[1:] /= found[0]
    found[2] = np.maximum(found[2] - found[1] ** 2, 0)
    return found


def _climb(moving: Floats, k: int, deeper: int) -> Floats:
    """Carry the shares that leave one rung to the states of the next."""
    earlier = _earlier_counts(k, deeper)
    return (earlier.T @ moving.reshape(k + 1, k + 1) @ earlier).ravel()


@lru_cache(maxsize=16)
def _earlier_counts(k: int, deeper: int) -> Floats:
    """The chance of each count in the first k samples, given each count in `deeper`. No true rate changes it."""
    early, whole = np.arange(k + 1)[:, None], np.arange(deeper + 1)
    return np.exp(_log_ways(k, early) + _log_ways(deeper - k, whole - early) - _log_ways(deeper, whole))


def mean_of_best(delta: Floats, mass: Floats, share: float) -> float:
    """Return the mean delta of the best `share` of all questions. Any that `mass` falls short of gain nothing."""
    return float(staging.best_shares(delta, mass, share) * mass @ delta) / share


def _log_ways(n: int, chosen: np.ndarray) -> Floats:
    """The logarithm of n choose `chosen`, which is minus infinity where that is impossible."""
    return special.gammaln(n + 1) - special.gammaln(chosen + 1) - special.gammaln(n - chosen + 1)
