"""What choosing the best condition for each question is worth: in hindsight, predicted, and on later samples.

Arrays are conditions by questions, and every condition has every question. Each function returns one value a question.
"""

import numpy as np

from rarscope.core.data.arrays import Floats, Ints


def held_out_choice(rewards: Floats, later: Floats) -> Floats:
    """Choose each question's best condition by `rewards`, sharing ties, and return its reward on the later samples.

    >>> held_out_choice(np.array([[1.0, 0.5], [0.5, 0.5]]), np.array([[0.75, 0.0], [1.0, 1.0]])).tolist()
    [0.75, 0.5]
    """
    chosen = rewards == rewards.max(axis=0)
    return np.asarray((later * chosen).sum(axis=0) / chosen.sum(axis=0))


def left_out_choice(correct: Ints, k: Ints) -> Floats:
    """Leave one sample of each condition out, choose on the rest, sharing ties, and score on the one left out.

    The result is the exact mean over all the ways to leave the samples out, so no seed or stored order moves it. It is
    unbiased for choosing on k - 1 samples, provided that samples are independent and every k is at least 2.

    A condition with c of k right leaves out a right sample with chance c / k. Its rest then scores the low value
    (c - 1) / (k - 1), and otherwise the high value c / (k - 1). The choice is right only if the chosen condition is at
    its low value, which must then be the highest low value of all: the bar. So every condition whose high value passes
    the bar must be low. The t conditions whose low value is the bar then share the choice with the W whose high value
    is the bar and which are high, and the choice is right with chance t / (t + W).

    >>> left_out_choice(np.array([[2, 1], [1, 0]]), np.full((2, 2), 2)).tolist()
    [0.75, 0.25]
    """
    right = correct / k
    low, high = (correct - 1) / (k - 1), correct / (k - 1)
    bar = low.max(axis=0)
    none_passes = np.where(high > bar, right, 1.0).prod(axis=0)
    at_bar = (low == bar).sum(axis=0)
    may_tie = high == bar
    # chance[q, w] is the chance that W = w on question q. Each condition that may tie shifts part of it up by one.
    chance = np.zeros((len(bar), may_tie.sum(axis=0).max() + 1))
    chance[:, 0] = 1
    for stays_low, questions in zip(right, map(np.flatnonzero, may_tie), strict=True):
        shifted = chance[questions] * (1 - stays_low[questions, None])
        chance[questions] += np.roll(shifted, 1, axis=1) - shifted
    shares = at_bar[:, None] / (at_bar[:, None] + np.arange(chance.shape[1]))
    return np.asarray(none_passes * (chance * shares).sum(axis=1))
