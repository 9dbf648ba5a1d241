import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze, read_table, simulate
from rarscope.core.results.deltas import true_deltas_of
from tests.core.builders import frame_of, labelled_column, no_effect, simulated_analysis


def test_a_skipped_row_is_not_a_zero():
    frame = pd.DataFrame({"student_reward": [0.25, 0.5, 0.875, 1], "teacher_reward": [0.75, 0.25, None, None]})
    found = analyze(frame).distribution
    assert (found.mean.value, found.mean_over_all) == (0.125, 0.0625)
    assert (found.labelled, found.skipped, found.helped, found.tied, found.hurt) == (2, 2, 1, 0, 1)


def test_both_counts_of_significance():
    found = analyze(frame_of([0, 16, 0], [5, 21, 4], 32)).distribution.significance
    assert (found.fisher, found.smallest_delta, found.at_smallest_delta) == (1, 5 / 32, 2)


def test_the_histogram_has_a_bin_for_each_step_of_one_in_k():
    analysis = simulated_analysis()
    found = analysis.distribution
    assert found.histogram.tolist() == [(analysis._labelled.delta == step / 32).sum() for step in range(-32, 33)]
    assert found.significant_histogram.sum() == found.significance.fisher
    assert found.noise_only.histogram.sum() == pytest.approx(found.n)


def test_the_true_deltas_are_recovered():
    analysis = simulated_analysis()
    found, true_delta = true_deltas_of(analysis._labelled), labelled_column(analysis, "true_delta")
    assert found.sd == pytest.approx(true_delta.std(), rel=0.03)
    true_share = np.histogram(true_delta, found.bins.edges)[0] / len(true_delta)
    assert np.cumsum(found.share) == pytest.approx(np.cumsum(true_share), abs=0.03)


def test_held_out_samples_of_winners_do_not_speak_for_the_file():
    found = analyze(simulate(rows=4000, remeasure="winners"), samples="heldout").to_dict()
    assert found["delta"]["mean_over_all_rows"] is None
    assert found["verdicts"]["deltas"].startswith(f"On the {found['delta']['n']} re-measured rows alone")


def test_noise_alone_has_no_ceiling():
    assert simulated_analysis(world="no-effect", remeasure="none").ceiling is None


def test_noise_looks_like_effect_and_the_reference_knows_it():
    found = simulated_analysis(world="no-effect", remeasure="none").distribution
    assert found.helped / found.n == pytest.approx(0.45, abs=0.015)
    assert found.significance.fisher / found.n == pytest.approx(0.027, abs=0.004)
    assert found.noise_only.helped == pytest.approx(found.helped, rel=0.02)
    assert found.noise_only.fisher_significant == pytest.approx(found.significance.fisher, rel=0.12)
    assert found.noise_only.finds_nothing
    assert simulated_analysis().distribution.noise_only.p_value < 1e-10


def test_a_gate_of_zero_gives_no_noise_baseline():
    assert analyze(read_table(no_effect(), gate=0)).distribution.noise_only is None
