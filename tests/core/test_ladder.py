import numpy as np
import pytest

from rarscope.core.metrics.cumulative import Ladder
from rarscope.core.metrics.ranking import Cut
from tests.core.builders import X, random_scoring, scoring_of


def direct_ratio(top, bottom, clusters):
    units = np.arange(len(top)) if clusters is None else clusters
    totals = np.array([(top[units == unit].sum(), bottom[units == unit].sum()) for unit in set(units[bottom > 0])])
    value = top.sum() / bottom.sum()
    return value, np.std(totals[:, 0] - value * totals[:, 1], ddof=1) * np.sqrt(len(totals)) / bottom.sum()


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("parts", [1, 3])
def test_look_ups_equal_direct_sums(parts, clustered):
    scoring, cost = random_scoring(0, parts=parts, clustered=clustered), 0.07
    ladder = Ladder(scoring)
    everyone = sum(part.weight for part in scoring.parts)
    for groups in range(1, scoring.ranking.n_groups + 1):
        weight = sum((part.group < groups) * part.weight for part in scoring.parts)
        gain = sum((part.group < groups) * part.weight * part.delta for part in scoring.parts)
        for mean in (ladder.mean(groups), scoring.selected_mean(Cut(groups))):
            assert (mean.value, mean.se) == pytest.approx(direct_ratio(gain, weight, scoring.clusters))
        for payoff in (ladder.payoff(groups, cost), scoring.payoff(Cut(groups), cost)):
            expected = direct_ratio(gain - cost * weight, everyone, scoring.clusters)
            assert (payoff.value, payoff.se) == pytest.approx(expected)


def test_nothing_selected_pays_zero_and_has_no_mean():
    ladder = Ladder(scoring_of([4, 3, 2, 1], X))
    assert (ladder.mean(0), ladder.payoff(0, 0.1).value) == (None, 0)
    assert ladder.mean(1).se is None


def test_identical_rows_have_no_error_at_all():
    assert Ladder(scoring_of(range(7), [0.1] * 7)).mean(7).se == 0


def test_no_weight_is_no_estimate():
    ladder = Ladder(scoring_of([2, 1], [0.5, 0], weight=[0, 0]))
    assert (ladder.mean(2), ladder.payoff(2, 0)) == (None, None)
