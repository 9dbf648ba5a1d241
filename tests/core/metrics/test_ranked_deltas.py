import numpy as np
import pytest

from rarscope.core.metrics.cumulative import cumulative_sums
from rarscope.core.metrics.payoff import payoff_at_every_cut
from rarscope.core.metrics.ranking import Cut
from tests.core.builders import X, floats, random_ranked_deltas, ranked_deltas


def slow_payoff(deltas, cost, groups):
    """The payoff and its standard error, one observation at a time."""
    gain, weight = {}, {}
    for seen in deltas.observations:
        for row in np.flatnonzero(seen.weight):
            unit = row if deltas.clusters is None else deltas.clusters[row]
            paid = seen.delta[row] - cost[row] if seen.group[row] < groups else 0
            gain[unit] = gain.get(unit, 0) + seen.weight[row] * paid
            weight[unit] = weight.get(unit, 0) + seen.weight[row]
    total = sum(weight.values())
    value = sum(gain.values()) / total
    errors = [gain[unit] - value * weight[unit] for unit in gain]
    units = len(errors) if deltas.clusters is None else total**2 / sum(each**2 for each in weight.values())
    return value, np.linalg.norm(errors) * np.sqrt(units / (units - 1)) / total


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("observations", [1, 3])
def test_a_cost_for_each_row_equals_charging_the_rows_one_by_one(observations, clustered):
    deltas = random_ranked_deltas(2, observations=observations, clustered=clustered)
    cost = np.random.default_rng(0).choice([0, 0.05, 0.4], len(deltas.ranking))
    net = deltas.net_of(cost)
    sums, curve = cumulative_sums(net), payoff_at_every_cut(net)
    for groups in range(1, deltas.ranking.n_groups + 1):
        value, se = slow_payoff(deltas, cost, groups)
        assert curve[groups - 1] == pytest.approx(value)
        for found in (net.payoff(Cut(groups)), sums.payoff(groups)):
            assert (found.value, found.se) == pytest.approx((value, se))


def test_only_selected_rows_pay_and_the_gross_deltas_are_left_alone():
    deltas = ranked_deltas([4, 3, 2, 1], X)
    assert deltas.net_of(floats([0.1, 0.2, 1, 1])).payoff(Cut(2)).value == pytest.approx((0.4 + 0.05) / 4)
    assert deltas.payoff(Cut(2)).value == 0.1875
