import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from rarscope.core.metrics.ceiling import noise_ceiling
from rarscope.core.metrics.ranking import rank
from tests.core.builders import labelled_column, simulated_analysis


def test_the_ceiling_is_what_the_true_deltas_score():
    analysis = simulated_analysis()
    labelled, true_delta = analysis._labelled, labelled_column(analysis, "true_delta")
    delta = labelled.delta
    ceiling = noise_ceiling(labelled.model, labelled.model_pattern, rank(delta))
    np.testing.assert_array_equal(analysis.ceiling.auc, ceiling.auc)
    for cut in (0.25, 0.125, 0):
        found = np.interp(np.mean(delta >= cut), ceiling.oracle_fraction, ceiling.auc)
        assert found == pytest.approx(roc_auc_score(delta >= cut, true_delta), abs=0.015)
    assert np.interp(np.mean(delta >= 0.25), ceiling.oracle_fraction, ceiling.auc) == pytest.approx(0.93, abs=0.015)
    best = np.append(0, np.cumsum(np.sort(true_delta)[::-1])) / len(delta)
    expected = np.interp(ceiling.fraction, np.linspace(0, 1, len(best)), best) - 0.02 * ceiling.fraction
    assert ceiling.payoff(0.02) == pytest.approx(expected, abs=0.003)
