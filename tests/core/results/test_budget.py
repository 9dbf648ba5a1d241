import pytest

from rarscope.core import analyze
from tests.core.builders import X, analysis_of, simulated


def test_the_tie_at_the_edge_is_shared_and_short_detectors_are_left_out():
    analysis = analysis_of(X, score=[2, 1, 1, 0], short=[None, None, 2, 1])
    found = {entry.name: entry.measured.value for entry in analysis.compare_rules(2)}
    assert found == pytest.approx({"delta": 0.375, "score": 0.3125, "short": -0.125})
    assert "short" not in {entry.name for entry in analysis.compare_rules(3)}


def test_rules_are_ordered_by_a_prediction_that_holds():
    found = analyze(simulated(), origins={"difficulty": "independent"}).compare_rules(3000)
    predicted = [entry.predicted.value for entry in found]
    assert predicted == sorted(predicted, reverse=True)
    assert predicted == pytest.approx([entry.heldout.value for entry in found], abs=0.01)


def test_remeasured_winners_flatter_no_other_rule():
    found = {entry.name: entry for entry in analyze(simulated(rows=4000, remeasure="winners")).compare_rules(100)}
    assert found["delta"].heldout is not None
    assert found["random_score"].heldout is None
    assert found["random_score"].coverage < 0.3
