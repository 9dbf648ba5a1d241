"""What a threshold spends on the teacher, and the best threshold within a budget.

Spend is in the user's own unit, such as tokens or dollars.
"""

import numpy as np

from rarscope.core.data.arrays import Floats
from rarscope.core.metrics.payoff import best_cut
from rarscope.core.metrics.ranking import Ranking, rank

_SLACK = 1e-12  # Float noise must not decide whether a target is met.


def spend_at_every_cut(ranking: Ranking, costs: Floats) -> Floats:
    """Return the total cost of using the teacher on the best 1, 2, ... tie groups.

    >>> spend_at_every_cut(rank(np.array([3.0, 1, 2])), np.array([10.0, 20, 30])).tolist()
    [10.0, 40.0, 60.0]
    """
    return np.cumsum(np.bincount(ranking.group, costs), dtype=np.float64)


def best_within(payoff: Floats, spend: Floats, budget: float) -> int:
    """Return the number of tie groups with the highest payoff among those within the budget, or 0 if none pays.

    >>> best_within(np.array([0.05, 0.08, 0.07, 0.12]), np.array([1.0, 2, 3, 4]), 3)
    2
    """
    affordable = int(np.searchsorted(spend, budget * (1 + _SLACK), side="right"))
    return best_cut(payoff[:affordable]) if affordable else 0


def rank_by_value_for_money(delta: Floats, costs: Floats) -> Ranking:
    """Rank the rows by delta per unit of cost, which is the order that gains most for any spend. Free gains lead."""
    return rank(np.arctan2(delta, costs / (costs.max() or 1.0)))
