import pytest

from rarscope.core import Estimate, analyze, simulate
from rarscope.core.learn.diagnostics import Calibration, LearningCurve
from rarscope.core.text.learning import calibration_verdict, curve_verdict, learned_verdict
from tests.core.learn.helpers import learned_from_text, questions


def verdict(analysis):
    return learned_verdict(analysis.learned, analysis.leaderboard)


def test_the_verdict_places_it_against_random_and_the_best_single_detector():
    assert "reliably ahead of the best single detector" in verdict(learned_from_text())
    probed = analyze(simulate(rows=1500, seed=1, text_signal=True), origins={"probe_strong": "independent"})
    assert "reliably behind the best single detector, probe_strong" in verdict(probed.learn(["question"]))
    assert "cannot be told from the best single detector, probe_strong" in verdict(probed.learn(["probe_strong"]))
    assert verdict(analyze(questions(500, world="no-effect")).learn()).startswith("Nothing was found")


@pytest.mark.parametrize(
    ("slope", "says"), [(0.1, "not reliably"), (0.5, "differ more"), (0.9, "right size"), (1.5, "understate")]
)
def test_calibration(slope, says):
    assert says in calibration_verdict(Calibration((), (), Estimate.with_se(slope, 0.1, 100)))


@pytest.mark.parametrize(
    ("gain", "se", "says"), [(0.005, 0.001, "should help"), (0.0005, 0.0001, "add little"), (0.001, 0.002, "unclear")]
)
def test_the_learning_curve(gain, se, says):
    qini = Estimate.with_se(0.02, 0.002, 100)
    assert says in curve_verdict(LearningCurve((500, 1000), (qini, qini), Estimate.with_se(gain, se, 100)))
