import numpy as np
import pytest
from scipy.stats import hypergeom

from rarscope.core.metrics.split_half import split_half
from tests.core.builders import counts_of


def test_it_equals_the_exact_thinning():
    """Every row is 2 against 5 of 8, so the halves that look best leave the worst behind."""
    first = np.subtract.outer(np.arange(5), np.arange(5)).ravel()
    chance = np.outer(hypergeom.pmf(np.arange(5), 8, 5, 4), hypergeom.pmf(np.arange(5), 8, 2, 4)).ravel()
    top = first >= 2
    halves = split_half(counts_of([2], [5], 8), np.zeros(2000, dtype=int), None, lambda half: half.delta, lower=False)
    found = halves.at(chance[top].sum())
    assert found.value == pytest.approx(np.average((3 - first[top]) / 4, weights=chance[top]), abs=0.005)
