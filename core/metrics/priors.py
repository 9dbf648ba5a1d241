"""The distribution of true (student rate, teacher rate) pairs over all questions, on a grid.

A free-form prior fits some of the noise, and so finds gains where there are none. Three simpler priors are fitted
beside it: no effect at all, only harm, and an effect that does not depend on the student's rate. The four are averaged,
each weighted by how well it predicts rows that it was not fitted to.

The arguments `student` and `teacher` are likelihoods, with a row for each outcome and a column for each rate. `counts`
and `shares` are student outcomes by teacher outcomes, and any axis before those two is a batch of separate fits.
"""

import numpy as np
from scipy import special

from rarscope.core.data.arrays import Floats

GRID_POINTS = 41  # This is the coarsest grid. The steps and offsets below are for it.
TINY = 1e-30
_STEPS = 70  # With momentum, these go as far as some 600 plain steps.
_FEWEST_STEPS = 12
_NO_EFFECT_STEPS, _ONLY_HARM_STEPS = 30, 20
_OFFSETS, _OFFSET_SD = np.arange(-24, 25, 3), 2.0  # How far the teacher's rate may lie from the student's.


def averaged_priors(student: Floats, teacher: Floats, start: Floats, counts: Floats) -> Floats:
    """Return the prior fitted without each fold, and last the one fitted to all rows.

    Args:
        student: The student's likelihoods.
        teacher: The teacher's.
        start: The weight of each student rate before anything is fitted.
        counts: The rows of each fold.
    """
    total = counts.sum(axis=0, keepdims=True)
    training = np.concatenate([total - counts, total])
    shares = training / np.maximum(training.sum(axis=(1, 2), keepdims=True), 1)
    priors = np.stack([fit(student, teacher, start, shares) for fit in (_no_effect, _only_harm, _shifted, free_prior)])
    unseen = (counts * np.log(student @ priors[:, :-1] @ teacher.T + TINY)).sum(axis=(1, 2, 3))
    return np.tensordot(special.softmax(unseen), priors, 1)


def free_prior(student: Floats, teacher: Floats, start: Floats, shares: Floats, steps: int = _STEPS) -> Floats:
    """Fit a weight to every point of the grid, by EM with Nesterov momentum on the log prior.

    The number of steps is fixed, not run to convergence: the exact optimum is a few spikes and predicts no better.
    `start` is a weight for each student rate, or a whole prior.
    """
    size = len(start)
    start = np.broadcast_to(start.reshape(size, -1), (size, size))
    fitted = ahead = np.log(start / start.sum() + TINY)
    for step in range(min(steps, _steps_for(size))):
        prior = np.exp(ahead)
        prior = prior * _em_factor(student, teacher, prior, shares)
        previous, fitted = fitted, np.log(prior + TINY)
        ahead = fitted + step / (step + 3) * np.clip(fitted - previous, -1, 1)
    return prior


def _no_effect(student: Floats, teacher: Floats, start: Floats, shares: Floats) -> Floats:
    prior = np.diag(start / start.sum())
    for _ in range(min(_NO_EFFECT_STEPS, _steps_for(len(start)))):
        prior = prior * _em_factor(student, teacher, prior, shares)
    return prior


def _only_harm(student: Floats, teacher: Floats, start: Floats, shares: Floats) -> Floats:
    return free_prior(student, teacher, start[:, None] * np.tri(len(start)), shares, _ONLY_HARM_STEPS)


def _shifted(student: Floats, teacher: Floats, start: Floats, shares: Floats) -> Floats:
    """Fit the student's rates freely, and one mixture of offsets from them to the teacher's, no offset included."""
    size = len(start)
    offset = (np.arange(size) - np.arange(size)[:, None]) * (GRID_POINTS - 1) / (size - 1)
    bumps = special.softmax(-(((offset - _OFFSETS[:, None, None]) / _OFFSET_SD) ** 2) / 2, axis=2)
    kernels = np.concatenate([np.eye(size)[None], bumps * (bumps > TINY)]).reshape(-1, size * size)
    weights = np.tile(np.append(0.5, np.full(len(bumps), 0.5 / len(bumps))), (len(shares), 1))
    marginal = (start / start.sum())[:, None]
    for _ in range(_steps_for(size)):
        given_student = (weights @ kernels).reshape(-1, size, size)
        factor = marginal * _em_factor(student, teacher, marginal * given_student, shares)
        marginal = (factor * given_student).sum(axis=2, keepdims=True) + TINY
        weights = weights * (factor.reshape(len(shares), -1) @ kernels.T) + TINY
    return marginal * (weights @ kernels).reshape(-1, size, size)


def _em_factor(student: Floats, teacher: Floats, prior: Floats, shares: Floats) -> Floats:
    """One step of EM multiplies the prior by this."""
    return student.T @ (shares / (student @ prior @ teacher.T + TINY)) @ teacher


def _steps_for(size: int) -> int:
    """A finer grid has more weights to overfit, and its sharper likelihoods converge sooner."""
    return max(_FEWEST_STEPS, round(_STEPS * (GRID_POINTS / size) ** 2))
