import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rarscope.core import analyze, read_table
from rarscope.core.results.slices import filter_table, slice_labels, slice_means
from tests.core.builders import no_effect, simulated


def test_slice_means_equal_a_group_by():
    frame = simulated(rows=2000)
    groups = frame.dropna(subset="delta_rar").groupby("depth")["delta_rar"]
    found = slice_means(analyze(read_table(frame, cluster="none"))._labelled, "depth")
    assert [(entry.label, entry.n) for entry in found] == list(groups.size().items())
    assert [entry.mean.value for entry in found] == pytest.approx(groups.mean().tolist())
    assert [entry.mean.se for entry in found] == pytest.approx(groups.agg(stats.sem).tolist())


def test_filtering_equals_reading_those_rows_alone():
    frame = simulated(rows=2000)
    filtered = analyze(filter_table(read_table(frame, cluster="theory_id"), {"depth": ["D3", "D4"]}))
    alone = analyze(read_table(frame[frame["depth"].isin(["D3", "D4"])], cluster="theory_id"))
    for key in ("rows", "delta", "detectors"):
        found, expected = (pd.json_normalize(each.to_dict()[key]) for each in (filtered, alone))
        pd.testing.assert_frame_equal(found, expected, rtol=1e-9)


def test_filtering_on_an_outcome_is_a_selection():
    table = read_table(simulated(rows=2000))
    top = slice_labels(table, "student_reward").categories[0]
    analysis = analyze(filter_table(table, {"student_reward": [top]}))
    assert (analysis._labelled.model, analysis.distribution.noise_only) == (None, None)
    assert all(entry.corrected_mean is None for entry in slice_means(analyze(table)._labelled, "delta_rar"))


def test_a_number_is_cut_into_fifths():
    labels = slice_labels(read_table(simulated(rows=2000)), "difficulty")
    assert np.bincount(labels.codes) == pytest.approx([400] * 5, abs=3)


def test_the_rephrasing_papers_two_tasks(real_data):
    found = slice_means(analyze(real_data / "tables" / "rar_gpt4_rephrase_k1.csv")._labelled, "task")
    assert sorted(entry.mean.value for entry in found) == pytest.approx([0.752 - 0.543, 0.991 - 0.521], abs=0.001)


def test_a_text_column_is_an_outcome_by_its_values_and_a_label_is_not():
    verdict = no_effect()["delta_rar"].gt(0).map({True: "up", False: "not up"})
    table = read_table(no_effect().assign(moved=verdict, student_model=["a", "b"] * 750))
    assert "moved" in filter_table(table, {"moved": ["up"]}).preselected
    assert filter_table(table, {"student_model": ["a"]}).preselected is None
