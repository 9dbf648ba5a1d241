import numpy as np
import pytest
from sklearn.linear_model import Ridge

from rarscope.core.learn.fitting import _PENALTIES, _best_penalty


@pytest.mark.parametrize("signal", [0.1, 0.3, 3])
def test_the_penalty_is_the_one_that_refitting_on_each_fold_chooses(signal):
    rng = np.random.default_rng(0)
    design, weight, fold = rng.normal(1, 1, (200, 6)), rng.random(200), rng.integers(3, size=200)
    delta = 2 + signal * design[:, 0] + rng.standard_normal(200)

    def error(penalty):
        total = 0
        for held in (fold == each for each in range(3)):
            fit = Ridge(penalty).fit(design[~held], delta[~held], sample_weight=weight[~held])
            total += weight[held] @ (fit.predict(design[held]) - delta[held]) ** 2
        return total

    assert _best_penalty(design, delta, weight, fold) == min(_PENALTIES, key=error)
