import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze
from tests.core.builders import analysis_of, simulated_analysis


def test_a_score_that_is_better_reversed_is_ranked_that_way_unless_it_is_pinned():
    rng = np.random.default_rng(0)
    delta = rng.uniform(-0.5, 0.5, 500)
    good = delta + rng.normal(0, 0.2, 500)
    frame = pd.DataFrame({"delta": delta, "a_wrong": -good, "twin": 2 * good, "weak": delta + rng.normal(0, 1, 500)})
    analysis = analyze(frame)
    board, found = analysis.leaderboard, analysis.to_dict()
    assert (board.best.name, board.best.detector.lower, board.level_with_best) == ("a_wrong", True, ["twin"])
    assert board.leader.qini.value == pytest.approx(analysis.detector("twin").measured.qini.value)
    assert (found["verdicts"]["best_is_lower"], found["detectors"]["a_wrong"]["better_reversed"]) == (True, True)
    assert found["detectors"]["a_wrong"]["qini"]["value"] == pytest.approx(-board.leader.qini.value)
    assert analysis.select("a_wrong", fraction=0.2).measured.below_zero
    assert analysis.first_selection("a_wrong").members.tolist() == analysis.first_selection("twin").members.tolist()
    pinned = analyze(frame, higher="a_*").leaderboard
    assert [(entry.name, entry.backwards) for entry in pinned.standings][-1] == ("a_wrong", True)


def test_the_leader_of_many_useless_scores_is_expected_to_deliver_nothing():
    rng, shown, plain = np.random.default_rng(0), [], []
    for _ in range(12):
        analysis = analysis_of(rng.uniform(-0.5, 0.5, 200), **{f"s{at}": rng.random(200) for at in range(30)})
        leader = analysis.leaderboard.leader
        shown.append((leader.qini.value, analysis.first_selection(leader.name).corrected_payoff.value))
        plain.append(analysis.detector(leader.name).measured.qini.value)
    assert np.mean(plain) > 0.01
    assert np.abs(np.mean(shown, axis=0)).max() < 0.005


def test_p_values_pay_for_the_number_of_tests():
    rng = np.random.default_rng(0)
    board = analysis_of(rng.uniform(-1, 1, 200), **{name: rng.random(200) for name in "abc"}).leaderboard
    smallest = min(entry.performance.qini.p_value for entry in board.standings)
    assert min(entry.p_against_random for entry in board.standings) == pytest.approx(min(3 * smallest, 1))
    smallest = min(pair.qini_difference.p_value for pair in board.comparisons)
    assert min(pair.p_adjusted for pair in board.comparisons) == pytest.approx(min(3 * smallest, 1))


def test_a_few_rows_earn_no_verdict():
    assert analysis_of(np.linspace(-1, 1, 29), score=range(29)).leaderboard.best is None
    assert analysis_of(np.linspace(-1, 1, 30), score=range(30)).leaderboard.best is not None


def test_nothing_wins_where_nothing_helps():
    analysis = simulated_analysis(world="no-effect", remeasure="none")
    assert analysis.leaderboard.best is None
    assert not any(entry.beats_random for entry in analysis.as_measured().leaderboard.standings if entry.inflated)
    assert simulated_analysis().leaderboard.best.name == "probe_strong"
