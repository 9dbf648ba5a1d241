import numpy as np
import pytest
from scipy.stats import hypergeom

from rarscope.core import analyze
from rarscope.core.results.split_half import split_half
from tests.core.builders import X, analysis_of, frame_of, labelled_column, simulated, simulated_analysis


def test_it_equals_the_exact_thinning_whatever_the_stored_order():
    """Every row is 2 against 5 of 8, so the halves that look best leave the worst behind."""
    first = np.subtract.outer(np.arange(5), np.arange(5)).ravel()
    chance = np.outer(hypergeom.pmf(np.arange(5), 8, 5, 4), hypergeom.pmf(np.arange(5), 8, 2, 4)).ravel()
    top = first >= 2
    analysis = analyze(frame_of([2] * 2000, [5] * 2000, 8))
    found = split_half(analysis.rule("delta")).at(chance[top].sum())
    assert found.value == pytest.approx(np.average((3 - first[top]) / 4, weights=chance[top]), abs=0.005)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, -0.025),
        ({"world": "few-helped", "remeasure": "none"}, -0.045),
        ({"world": "no-effect", "remeasure": "none"}, 0.003),
    ],
)
def test_its_known_errors(options, error):
    analysis = simulated_analysis(**options)
    winners = analysis.select("delta", 0.25)
    true_mean = labelled_column(analysis, "true_delta")[winners.members].mean()
    assert winners.split_half.value - true_mean == pytest.approx(error, abs=0.012)


def test_an_independent_detector_needs_no_split():
    found = simulated_analysis().first_selection("probe_strong")
    assert found.split_half == found.measured


def test_it_needs_two_samples_a_side():
    assert analysis_of(X).select("delta", 0).split_half is None
    assert analyze(simulated(rows=300, k=1, gate=1.0)).select("delta", 1).split_half is None
