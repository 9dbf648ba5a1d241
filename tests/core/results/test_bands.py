import numpy as np
import pandas as pd

from rarscope.core import analyze
from rarscope.core.results.bands import accuracy_band


def test_the_accuracy_band_covers_the_true_gain_over_never_at_all_thresholds():
    """A probe picks the half of the questions on which the teacher gains 20 points."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        probe = rng.integers(0, 10, 400)
        rewards = {
            "student_reward": rng.binomial(4, 0.4, 400),
            "teacher_reward": rng.binomial(4, 0.4 + 0.2 * (probe > 4)),
        }
        analysis = analyze((pd.DataFrame(rewards) / 4).assign(probe=probe, k=4), origins={"probe": "independent"})
        band = accuracy_band(analysis._rule("probe"), corrected=True)
        truth = analysis.accuracy.never + 0.02 * np.minimum(band.groups, 5)
        covered.append(((band.low <= truth) & (truth <= band.high)).all())
        assert (band.high - band.low).max() < 0.11
    assert np.mean(covered) >= 0.9


def test_a_handful_of_rows_has_no_band():
    frame = pd.DataFrame({"student_reward": [0, 0.25, 0.5], "teacher_reward": [1, 0.5, 0.5], "probe": [3, 2, 1]})
    assert accuracy_band(analyze(frame)._rule("probe"), corrected=True) is None
