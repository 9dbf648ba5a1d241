import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from rarscope.core.metrics.ranking import Cut, rank
from tests.core.builders import floats

any_scores = st.lists(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300), min_size=1, max_size=12)


def test_float_noise_splits_no_tie():
    assert rank(floats([0.1 + 0.2, 0.3])).n_groups == 1
    assert rank(floats([7 / 10 - 4 / 10, 0.2])).groups_at(0.3) == 1


def test_tiny_and_huge_scores_still_differ():
    assert rank(floats([1e-20, 2e-20])).group.tolist() == [1, 0]
    assert rank(floats([-1.7e308, 1.7e308])).group.tolist() == [1, 0]


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=30), st.booleans())
def test_groups_are_dense_ranks(scores, lower):
    ranking = rank(floats(scores), lower=lower)
    assert (ranking.group + 1).tolist() == rankdata(floats(scores) * (1 if lower else -1), "dense").tolist()
    assert ranking.scores(ranking.group).tolist() == scores


@given(any_scores, st.booleans(), st.booleans())
def test_the_threshold_shown_keeps_exactly_its_groups(scores, lower, strict):
    ranking = rank(floats(scores), lower=lower)
    for groups in range(1, ranking.n_groups + 1):
        assert ranking.groups_at(ranking.threshold_for(groups, strict=strict), strict=strict) == groups


def test_a_lower_is_better_threshold_keeps_scores_up_to_it():
    ranking = rank(floats([3, 1, 2, 2]), lower=True)
    assert [ranking.rows_in(ranking.groups_at(threshold)) for threshold in (0, 1, 2, 2.5, 3)] == [0, 1, 3, 3, 4]


def test_an_exact_budget_shares_the_tie_at_its_edge():
    ranking = rank(floats([2, 1, 1, 0]))
    assert ranking.exactly(2) == Cut(1, 0.5)
    assert ranking.exactly(2).weights(ranking.group).tolist() == [1, 0.5, 0.5, 0]
    assert (ranking.groups_within(2), ranking.groups_covering(2)) == (1, 2)


@pytest.mark.parametrize("lower", [False, True])
def test_restricting_equals_ranking_again(lower):
    rng = np.random.default_rng(0)
    scores, rows = floats(rng.integers(40, size=60)), rng.random(60) < 0.5
    restricted, again = rank(scores, lower=lower).restrict(rows), rank(scores[rows], lower=lower)
    for field in ("group", "levels", "kept"):
        np.testing.assert_array_equal(getattr(restricted, field), getattr(again, field))


def test_spread_keeps_the_first_and_last_group():
    marks = rank(np.arange(1001.0)).spread(11)
    assert marks.tolist() == list(range(0, 1001, 100))
