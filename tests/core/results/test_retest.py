import pytest

from benchmarks.study import planning
from rarscope.core import RarscopeError, analyze
from rarscope.core.results.retest import retest_variance
from tests.core.builders import X, analysis_of, simulated, simulated_analysis


def test_the_plan_is_the_fewest_samples_that_reach_the_margin():
    analysis = simulated_analysis()
    winners = analysis.select("delta", 0.25)
    plan = analysis.plan(winners, margin=0.008)
    assert plan.margin <= 0.008 < retest_variance(winners).margin_at(plan.k - 1)
    assert plan.generations == 2 * plan.k * winners.n
    assert analysis.plan(winners, margin=0.99 * plan.smallest_margin).k is None


@pytest.mark.parametrize("by", ["delta", "probe_strong", "headroom"])
def test_the_promise_is_the_interval_that_is_then_shown(by):
    found = simulated_analysis().first_selection(by)
    assert retest_variance(found).margin_at(32) == pytest.approx(found.heldout.high - found.heldout.value, rel=0.06)


@pytest.mark.parametrize("clustered", [False, True])
def test_widths_hold_under_simulated_remeasurement(clustered):
    assert planning.width_ratios("card", clustered=clustered, count=6).mean().between(0.9, 1.1).all()


def test_power_holds_under_simulated_remeasurement():
    obtained = planning.power_obtained("hard-helped", clustered=False, count=15)
    shares = [share for rule in obtained.values() for share in rule]
    assert 0.75 < sum(shares) / len(shares) < 0.97


def test_more_power_takes_more_samples():
    analysis = analyze(simulated(rows=400))
    winners = analysis.select("delta", 0.25)
    assert analysis.plan(winners, power=0.5).k < analysis.plan(winners, power=0.99).k


def test_no_power_is_promised_for_a_prediction_that_may_be_zero():
    analysis = simulated_analysis(world="no-effect", remeasure="none")
    with pytest.raises(RarscopeError, match="cannot be told from zero"):
        analysis.plan(analysis.first_selection("random_score"), power=0.8)


@pytest.mark.parametrize(
    ("threshold", "goal", "message"),
    [(0.25, {"margin": 2}, "margin is 2"), (0.25, {"power": 1}, "power is 1"), (1.5, {"margin": 0.1}, "too few")],
)
def test_impossible_goals_are_refused(threshold, goal, message):
    analysis = simulated_analysis()
    with pytest.raises(RarscopeError, match=message):
        analysis.plan(analysis.select("delta", threshold), **goal)


def test_deltas_alone_cannot_be_planned_for():
    analysis = analysis_of(X)
    with pytest.raises(RarscopeError, match="noise model"):
        analysis.plan(analysis.select("delta", 0), margin=0.1)


def test_the_curse_curve_repeats_the_selections():
    analysis = simulated_analysis()
    curve, winners = analysis.curse_curve("delta"), analysis.select("delta", 0.25)
    at = curve.threshold.tolist().index(0.25)
    assert curve.n[at] == winners.n
    for way in ("measured", "predicted", "split_half", "heldout"):
        assert getattr(curve, way)[at] == pytest.approx(getattr(winners, way).value)
