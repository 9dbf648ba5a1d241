import numpy as np
import pytest

from benchmarks.study import truth
from rarscope.core import analyze
from tests.core.builders import X, analysis_of, floats, simulated


def test_oracle_share():
    analysis = analysis_of(X, tied=[2, 1, 1, 0], perfect=[4, 3, 2, 1])
    assert analysis.detector("tied").measured.oracle_share.value == pytest.approx(0.9)
    assert analysis.detector("perfect").measured.oracle_share.value == pytest.approx(1)
    assert analysis_of([0.25] * 4, score=[4, 3, 2, 1]).detector("score").measured.oracle_share is None


def test_rows_without_a_score_are_left_out_and_counted():
    found = analysis_of([*X, 1.0], score=[2, 1, 1, 0, None]).detector("score")
    assert (found.n, found._rule.unscored) == (4, 1)
    assert (found.measured.qini.value, found.measured.oracle_share.value) == pytest.approx((0.0703125, 0.9))
    assert found.auc(0.25).auc.value == 1


def test_lower_is_better_equals_negated_scores():
    frame = simulated(rows=2000)
    flipped = analyze(frame, lower="difficulty").detector("difficulty")
    negated = analyze(frame.assign(difficulty=-frame["difficulty"])).detector("difficulty")
    assert (repr(flipped.corrected), flipped.auc(0.1)) == (repr(negated.corrected), negated.auc(0.1))


def test_a_difference_is_paired_on_the_common_rows():
    rng = np.random.default_rng(0)
    delta = rng.uniform(-0.5, 0.5, 400)
    a = delta + rng.normal(0, 0.3, 400)
    b = a + rng.normal(0, 0.2, 400)
    row = np.arange(400)
    analysis = analysis_of(delta, a=np.where(row < 350, a, np.nan), b=np.where(row >= 50, b, np.nan))
    pair = analysis.as_measured().leaderboard.compare("a", "b")
    n, found = pair.n, pair.qini_difference

    def difference(rows):
        return truth.qini(a[rows], delta[rows]) - truth.qini(b[rows], delta[rows])

    common = row[50:350]
    jackknife = np.std([difference(np.delete(common, left)) for left in range(300)]) * np.sqrt(299)
    assert (n, found.value) == pytest.approx((300, difference(common)))
    assert found.se == pytest.approx(jackknife, rel=0.03)


def test_disjoint_scores_cannot_be_compared():
    analysis = analysis_of(X, a=floats([1, 2, np.nan, np.nan]), b=floats([np.nan, np.nan, 1, 2]))
    pair = analysis.leaderboard.compare("a", "b")
    assert (pair.n, pair.qini_difference, pair.p_adjusted) == (0, None, None)


@pytest.mark.parametrize(("name", "lower"), [("headroom", ()), ("headroom", "headroom"), ("uncertainty", ())])
def test_noise_alone_explains_the_auc_of_a_function_of_the_students_count(name, lower):
    frame = simulated(rows=10_000, world="no-effect", k=8, gate=1, remeasure="none")
    found = analyze(frame, detectors=[name], lower=lower).detector(name)
    measured = found.auc(0.1).auc.value
    assert abs(measured - 0.5) > 0.04
    assert found.auc_noise_only(0.1) == pytest.approx(measured, abs=0.015)
