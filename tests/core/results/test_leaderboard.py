import numpy as np
import pytest

from tests.core.builders import analysis_of, simulated_analysis


def test_the_best_detector_its_equals_and_the_backwards_one():
    rng = np.random.default_rng(0)
    delta = rng.uniform(-0.5, 0.5, 500)
    good = delta + rng.normal(0, 0.2, 500)
    board = analysis_of(delta, good=good, twin=2 * good, weak=delta + rng.normal(0, 1, 500), wrong=-good).leaderboard
    assert [entry.name for entry in board.standings] == ["good", "twin", "weak", "wrong"]
    assert (board.best.name, board.level_with_best) == ("good", ["twin"])
    assert [entry.name for entry in board.standings if entry.backwards] == ["wrong"]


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
