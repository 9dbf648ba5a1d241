import numpy as np
import pytest

from rarscope.core.metrics.cumulative import cumulative_sums
from rarscope.core.metrics.ranking import Cut
from tests.core.builders import X, random_ranked_deltas, ranked_deltas


def direct_ratio(top, bottom, clusters):
    units = np.arange(len(top)) if clusters is None else clusters
    totals = np.array([(top[units == unit].sum(), bottom[units == unit].sum()) for unit in set(units[bottom > 0])])
    value = top.sum() / bottom.sum()
    count = len(totals) if clusters is None else max(bottom.sum() ** 2 / (totals[:, 1] ** 2).sum(), 2)
    return value, np.linalg.norm(totals[:, 0] - value * totals[:, 1]) * np.sqrt(count / (count - 1)) / bottom.sum()


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("observations", [1, 3])
def test_look_ups_equal_direct_sums(observations, clustered):
    deltas, cost = random_ranked_deltas(0, observations=observations, clustered=clustered), 0.07
    net = deltas.net_of(cost)
    sums, net_sums = cumulative_sums(deltas), cumulative_sums(net)
    everyone = sum(seen.weight for seen in deltas.observations)
    for groups in range(1, deltas.ranking.n_groups + 1):
        weight = sum((seen.group < groups) * seen.weight for seen in deltas.observations)
        gain = sum((seen.group < groups) * seen.weight * seen.delta for seen in deltas.observations)
        for mean in (sums.mean(groups), deltas.selected_mean(Cut(groups))):
            assert (mean.value, mean.se) == pytest.approx(direct_ratio(gain, weight, deltas.clusters))
        for payoff in (net_sums.payoff(groups), net.payoff(Cut(groups))):
            expected = direct_ratio(gain - cost * weight, everyone, deltas.clusters)
            assert (payoff.value, payoff.se) == pytest.approx(expected)


def test_nothing_selected_pays_zero_and_has_no_mean():
    sums = cumulative_sums(ranked_deltas([4, 3, 2, 1], X).net_of(0.1))
    assert (sums.mean(0), sums.payoff(0).value) == (None, 0)
    assert sums.mean(1).se is None


def test_identical_rows_get_the_rule_of_three_and_not_their_rounding_error():
    found, unseen = cumulative_sums(ranked_deltas(range(7), [0.1] * 7)).mean(7), 1 - 0.05 ** (1 / 7)
    assert (found.low, found.high) == pytest.approx((0.1 - 1.1 * unseen, 0.1 + 0.9 * unseen))


def test_no_weight_is_no_estimate():
    sums = cumulative_sums(ranked_deltas([2, 1], [0.5, 0], weight=[0, 0]))
    assert (sums.mean(2), sums.payoff(2)) == (None, None)
