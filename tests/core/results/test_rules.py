import pytest

from rarscope.core import analyze
from tests.core.builders import simulated, simulated_analysis


def test_the_gates_illusion_and_its_removal():
    analysis = simulated_analysis(world="no-effect", remeasure="none")
    assert analysis.distribution.mean.value == pytest.approx(0.007, abs=0.002)
    assert analysis.distribution.corrected_mean.value == pytest.approx(0, abs=0.002)
    easiness = analyze(analysis.table, lower="difficulty").detector("difficulty")
    assert easiness.measured.qini.value == pytest.approx(0.0026, abs=0.0005)
    assert easiness.corrected.qini.value == pytest.approx(0, abs=0.0005)


@pytest.mark.parametrize(
    ("options", "measured", "true"), [({"world": "no-effect", "remeasure": "none"}, 0.0028, 0), ({}, 0.0005, -0.0022)]
)
def test_headrooms_illusion_and_its_removal(options, measured, true):
    headroom = simulated_analysis(**options).detector("headroom")
    assert headroom.measured.qini.value == pytest.approx(measured, abs=0.0008)
    assert headroom.corrected.qini.value == pytest.approx(true, abs=0.0008)


def test_one_sample_leaves_none_to_leave_out():
    headroom = analyze(simulated(rows=300, k=1, gate=1.0, remeasure="none")).detector("headroom")
    assert headroom.corrected is None
    assert headroom._rule.inflated(corrected=True)
