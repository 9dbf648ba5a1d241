import numpy as np
import pandas as pd
import pytest

from rarscope.core import RarscopeError, analyze, read_table
from tests.core.builders import X, analysis_of, frame_of, labelled_column, simulated, simulated_analysis


def test_heldout_is_never_pooled_with_the_original_samples():
    frame = pd.DataFrame(
        {"student_samples": [[0, 0, 0, 0, 0, 0, 1, 1]], "teacher_samples": [[1, 1, 1, 1, 0, 0, 1, 1]], "k_original": 4}
    )
    found = analyze(frame).select("delta", 0.5)
    assert (found.measured.value, found.heldout.value, found.curse.value) == (1, 0, 1)


def test_three_tenths_passes_three_tenths():
    assert (
        analyze(pd.DataFrame({"student_reward": [0.4, 0.4], "teacher_reward": [0.7, 0.6]})).select("delta", 0.3).n == 1
    )


def test_rounded_rewards_snap_back_to_counts():
    table = read_table(pd.DataFrame({"student_reward": [0, 0], "teacher_reward": [0.156, 0.16]}), k=32)
    assert analyze(table).select("delta", 5 / 32).measured.value == 5 / 32


def test_a_budget_never_splits_a_tie():
    found = analysis_of(X, score=[2, 1, 1, 0]).select("score", fraction=0.5)
    assert (found.threshold, found.n) == (2, 1)
    assert "≥ 2 takes 1 row" in found.tie_notice.message
    assert "(25%)" in found.tie_notice.message
    assert "≥ 1 takes 3 rows (75%)" in found.tie_notice.message


def test_selecting_everything_at_no_cost_pays_the_mean():
    assert analysis_of(X, score=[2, 1, 1, 0]).select("score", 0).payoff.value == 0.125
    assert analysis_of(X, cost=0.1, score=[2, 1, 1, 0]).select("score", 1).payoff.value == pytest.approx(0.1125)


def test_a_delta_of_five_in_32_is_not_significance():
    analysis = analyze(frame_of([0, 16, 0], [5, 21, 4], 32))
    assert analysis.select("delta", 5 / 32).members.tolist() == [0, 1]
    assert analysis.select("fisher", 0.05).members.tolist() == [0]
    assert analysis.select("bonferroni", 0.05).n == 0


@pytest.mark.parametrize(("by", "threshold"), [("delta", np.nan), ("fisher", 0), ("bh", 5)])
def test_impossible_thresholds_are_refused(by, threshold):
    with pytest.raises(RarscopeError, match="threshold"):
        analyze(frame_of([0, 1], [3, 4], 4)).select(by, threshold)


@pytest.mark.parametrize(
    ("options", "true_mean", "curse"),
    [
        ({}, 0.230, 0.102),
        ({"world": "few-helped", "remeasure": "none"}, 0.356, 0.063),
        ({"world": "no-effect", "remeasure": "none"}, 0, 0.280),
    ],
)
def test_the_model_sees_through_the_curse(options, true_mean, curse):
    analysis = simulated_analysis(**options)
    winners = analysis.select("delta", 0.25)
    found = labelled_column(analysis, "true_delta")[winners.members].mean()
    assert found == pytest.approx(true_mean, abs=0.015)
    assert winners.measured.value - found == pytest.approx(curse, abs=0.012)
    assert winners.predicted.value == pytest.approx(found, abs=0.01 if true_mean else 0.02)


@pytest.mark.parametrize("by", ["posterior", "fisher", "probe_strong", "headroom", "uncertainty"])
def test_every_rule_predicts_what_it_delivers(by):
    found = simulated_analysis().first_selection(by)
    assert found.predicted.value == pytest.approx(found.heldout.value, abs=0.01)
    assert found.curse.value == pytest.approx(found.measured.value - found.heldout.value)
    assert found.corrected_payoff.value == pytest.approx(found.heldout.value * found.fraction, abs=0.002)


def test_the_prediction_never_sees_heldout_samples():
    with_later, without = (analyze(simulated(rows=2000, remeasure=who)) for who in ("all", "none"))
    assert with_later.select("delta", 0.25).predicted == without.select("delta", 0.25).predicted


def test_remeasured_winners_say_nothing_below_their_cut():
    analysis = analyze(simulated(rows=4000, remeasure="winners"))
    winners, wider = analysis.select("delta", 0.25), analysis.select("delta", 0.1)
    assert winners.heldout_speaks_for_all
    assert not wider.heldout_speaks_for_all
    assert (wider.n_remeasured, wider.curse.value) == pytest.approx((winners.n, winners.curse.value))
    curve = analysis.curse_curve("delta")
    assert np.isnan(curve.heldout).tolist() == (curve.threshold < 0.25).tolist()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, -0.025),
        ({"world": "few-helped", "remeasure": "none"}, -0.045),
        ({"world": "no-effect", "remeasure": "none"}, 0.003),
    ],
)
def test_the_known_errors_of_split_half(options, error):
    analysis = simulated_analysis(**options)
    winners = analysis.select("delta", 0.25)
    true_mean = labelled_column(analysis, "true_delta")[winners.members].mean()
    assert winners.split_half.value - true_mean == pytest.approx(error, abs=0.012)


def test_an_independent_detector_needs_no_split():
    found = analyze(simulated(rows=500), origins={"probe_strong": "independent"}).first_selection("probe_strong")
    assert found.split_half == found.measured
    assert analyze(simulated(rows=500)).first_selection("probe_strong").split_half is None


def test_split_half_needs_two_samples_a_side():
    assert analysis_of(X).select("delta", 0).split_half is None
    assert analyze(simulated(rows=300, k=1, gate=1.0)).select("delta", 1).split_half is None


def test_split_half_ignores_the_stored_order():
    frame = frame_of([2, 1] * 100, [5, 7] * 100, 8)
    backwards = frame.assign(student_samples=frame["student_samples"].str[::-1])
    first, second = (analyze(each).select("delta", 0.5).split_half for each in (frame, backwards))
    assert first is not None
    assert first == second
