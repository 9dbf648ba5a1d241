import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze, simulate
from rarscope.core.results.deltas import true_deltas
from tests.core.builders import frame_of, labelled_column, simulated_analysis


def test_a_skipped_row_is_not_a_zero():
    frame = pd.DataFrame({"student_reward": [0.25, 0.5, 0.875, 1], "teacher_reward": [0.75, 0.25, None, None]})
    found = analyze(frame).distribution
    assert (found.mean.value, found.mean_over_all) == (0.125, 0.0625)
    assert (found.labelled, found.skipped, found.helped, found.tied, found.hurt) == (2, 2, 1, 0, 1)


def test_both_counts_of_significance():
    found = analyze(frame_of([0, 16, 0], [5, 21, 4], 32)).distribution.significance
    assert (found.fisher, found.smallest_delta, found.at_smallest_delta) == (1, 5 / 32, 2)


def test_the_histogram_sits_on_the_lattice():
    analysis = simulated_analysis()
    found = analysis.distribution
    assert found.histogram.tolist() == [(analysis.evidence.delta == step / 32).sum() for step in range(-32, 33)]
    assert found.significant_histogram.sum() == found.significance.fisher
    assert found.noise_only.histogram.sum() == pytest.approx(found.n)


def test_the_true_deltas_are_recovered():
    analysis = simulated_analysis()
    found, true_delta = true_deltas(analysis.evidence), labelled_column(analysis, "true_delta")
    assert found.sd == pytest.approx(true_delta.std(), rel=0.03)
    true_share = np.histogram(true_delta, found.lattice.edges)[0] / len(true_delta)
    assert np.cumsum(found.share) == pytest.approx(np.cumsum(true_share), abs=0.03)


def test_held_out_samples_of_winners_do_not_speak_for_the_file():
    found = analyze(simulate(rows=4000, remeasure="winners"), samples="heldout").to_dict()
    assert found["delta"]["mean_over_all_rows"] is None
    assert found["verdicts"]["deltas"].startswith(f"On the {found['delta']['n']} re-measured rows alone")
