"""AUTOC and QINI: how much better than random a ranking puts the large deltas first.

Both are valid only if the ranking did not see the samples that the deltas come from.
"""

from dataclasses import dataclass

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.estimate import Estimate, from_influence
from rarscope.core.metrics.ranked_deltas import Scoring


@dataclass(frozen=True, eq=False)
class Areas:
    autoc: Estimate
    qini: Estimate
    qini_influence: Floats  # a row each, for paired differences


def areas_of(scoring: Scoring) -> Areas:
    """With G the payoff by fraction and D the mean: TOC(q) = G(q)/q - D, AUTOC = mean TOC, QINI = mean q TOC."""
    weight, gain = scoring.by_group()
    total = scoring.total_weight
    excess = gain - scoring.mean * weight
    group_mean = np.divide(excess, weight, out=np.zeros(len(weight)), where=weight > 0)
    end = np.cumsum(weight) / total
    start = np.append(0.0, end[:-1])

    # Every row stands for an equal share of its tie group, so that row order cannot move the sum.
    sizes = scoring.ranking.sizes
    step = weight / sizes
    if scoring.ranking.n_groups < len(scoring.ranking):
        step, step_mean = np.repeat(step, sizes), np.repeat(group_mean, sizes)
    else:
        step_mean = group_mean
    taken = np.cumsum(step)
    toc = np.divide(np.cumsum(step * step_mean), taken, out=np.zeros(len(step)), where=taken > 0)
    autoc = step @ toc / total
    qini = excess @ (1 - start - end) / (2 * total)

    def influence(slope_within: Floats, slope_at_end: Floats) -> Floats:
        """Of the integral of H'(u) times the centred delta: a row's own delta, then the rows that it shifts."""
        drop = (group_mean - np.append(group_mean[1:], 0.0)) * slope_at_end
        level = np.cumsum(drop[::-1])[::-1] - (group_mean + scoring.mean) * slope_within
        raw = scoring.sum_parts(lambda part: part.weight * (part.delta * slope_within[part.group] + level[part.group]))
        return (raw - scoring.row_weight * (raw.sum() / total)) / total

    log_end = np.log(np.maximum(end, 1e-300))
    rise = np.diff(-end * log_end, prepend=0.0) * total
    autoc_slope = np.divide(rise, weight, out=np.zeros(len(weight)), where=weight > 0)
    autoc_influence = influence(autoc_slope, np.where(end > 0, -log_end - 1, 0.0))
    qini_influence = influence((1 - start - end) / 2, 0.5 - end)
    if scoring.ranking.n_groups == 1:
        autoc = qini = 0.0
    return Areas(
        from_influence(autoc, autoc_influence, scoring.clusters),
        from_influence(qini, qini_influence, scoring.clusters),
        qini_influence,
    )
