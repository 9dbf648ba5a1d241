from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from scipy import stats

from rarscope.core import analyze, read_table
from rarscope.core.data.gate import with_gate
from rarscope.core.data.measurement import Measurement
from rarscope.dashboard.content.curse import CurseSection

# The first row is skipped, so a row's place in the table is not its place among the labelled ones.
STUDENT = [[1, 1], [0, 0, 0, 0], [0, 0, 1, 0], [1, 0, 0, 0], [0, 0], [1, 0, 1, 1]]
TEACHER = [None, [1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1], [1, 0], [0, 0, 0, 0]]
NEW = [nan, 0.5, -0.5, 0.5, 0, 1]


def table_with(new_rewrite, student=STUDENT, teacher=TEACHER, k=2, cluster=None):
    frame = pd.DataFrame({"student_samples": student, "teacher_samples": teacher, "k_original": k})
    table = read_table(frame) if cluster is None else read_table(frame.assign(group=cluster), cluster="group")
    return replace(table, new_rewrite=new_rewrite and Measurement.from_delta(np.array(new_rewrite, dtype=float)))


def test_worked_values_and_their_intervals():
    selection = analyze(table_with(NEW)).select("delta", 0.5)
    assert (selection.n, selection.n_remeasured, selection.n_new_rewrite) == (4, 3, 4)
    assert (selection.measured.value, selection.heldout.value) == pytest.approx((0.75, 2.5 / 3))
    for found, expected, most in (
        (selection.new_rewrite, stats.ttest_1samp([0.5, -0.5, 0.5, 0], 0), 1),
        (selection.rewrite_luck, stats.ttest_rel([1, 0.5, 1], [0.5, -0.5, 0.5]), 2),  # a difference of two deltas
    ):
        assert (found.low, found.high) == pytest.approx(np.clip(expected.confidence_interval(), -most, most))


def test_rows_with_only_one_kind_of_later_samples_give_no_luck():
    analysis = analyze(table_with([nan, nan, nan, nan, 0.5, nan]))
    wide, narrow = analysis.select("delta", 0.5), analysis.select("delta", 1)
    assert (wide.new_rewrite.value, wide.rewrite_luck) == (0.5, None)
    assert (narrow.n_new_rewrite, narrow.new_rewrite, narrow.new_rewrite_speaks_for_all) == (0, None, False)


def test_clusters_are_the_units():
    selection = analyze(table_with(NEW, cluster=list("zaabbc"))).select("delta", 0.5)
    assert selection.new_rewrite.se == pytest.approx(stats.sem([0, 0.25]))


@pytest.mark.parametrize("samples", ["original", "heldout", "pooled"])
def test_no_other_figure_sees_the_new_rewrites(samples):
    def summary(new_rewrite):
        analysis = analyze(table_with(new_rewrite), samples=samples)
        return analysis.to_dict(analysis.select("delta", 0.5))

    without, found = summary(None), summary(NEW)
    assert (without["selection"]["n_new_rewrite"], without["selection"]["new_rewrite"]) == (0, None)
    assert found["selection"]["new_rewrite"] is not None
    assert (found["selection"]["rewrite_luck"] is not None) == (samples == "original")
    found["selection"] |= {"n_new_rewrite": 0, "new_rewrite": None, "rewrite_luck": None}
    found["verdicts"]["new_rewrite"] = None
    assert found == without


def test_a_slice_and_a_lower_gate_keep_the_rows_lined_up():
    table = table_with(NEW)
    assert analyze(table.keep(np.arange(6) != 2)).select("delta", 0.5).new_rewrite.value == pytest.approx(1 / 3)
    np.testing.assert_array_equal(with_gate(table, 0).new_rewrite.delta, [nan, 0.5, -0.5, nan, 0, nan])


def simulated(seed, *, question_sd, rewrite_sd, rows=300, k=8):
    """An analysis of questions whose gain is part their own and part their rewrite's, and the rewrites' true luck."""
    rng = np.random.default_rng(seed)
    own = rng.normal(0, question_sd, rows)
    first, second = np.clip(0.5 + own + rng.normal(0, rewrite_sd, (2, rows)), 0, 1)
    student, teacher = (rng.random((rows, 2 * k)) < rate for rate in (0.5, first[:, None]))
    new = (rng.binomial(k, second) - rng.binomial(k, 0.5, rows)) / k
    return analyze(table_with(list(new), student.tolist(), teacher.tolist(), k)), first - second


@pytest.mark.parametrize(("question_sd", "rewrite_sd", "fewest", "most"), [(0.25, 0, 0, 4), (0, 0.25, 38, 40)])
def test_luck_is_found_in_the_rewrite_only_where_it_lies_there(question_sd, rewrite_sd, fewest, most):
    covered = found = 0
    for seed in range(40):
        analysis, luck = simulated(seed, question_sd=question_sd, rewrite_sd=rewrite_sd)
        selection = analysis.select("delta", 0.25)
        covered += selection.rewrite_luck.low <= luck[selection.members].mean() <= selection.rewrite_luck.high
        found += selection.rewrite_luck.above_zero
    assert covered >= 35
    assert fewest <= found <= most


def test_the_section_shows_the_three_figures_apart():
    analysis, _ = simulated(0, question_sd=0, rewrite_sd=0.25)
    section = CurseSection(analysis, analysis.select("delta", 0.25))
    assert "With a new rewrite they deliver" in section.verdict()
    assert "the first rewrites were lucky, by +" in section.verdict()
    assert {"Measured", "Held-out", "New rewrite"} <= {readout.label for readout in section.readouts()}
    names = {trace.name for trace in section.across_thresholds().figure().data}
    assert {"Measured", "Held-out, same rewrite", "Held-out, new rewrite"} <= names

    analysis, _ = simulated(0, question_sd=0.25, rewrite_sd=0)
    assert "no clear sign" in CurseSection(analysis, analysis.select("delta", 0.25)).verdict()


def test_the_top_rows_alone_do_not_speak_for_a_wider_selection():
    table = simulated(0, question_sd=0.25, rewrite_sd=0)[0].table
    top_only = np.where(table.original.delta >= 0.5, table.new_rewrite.delta, nan)
    analysis = analyze(replace(table, new_rewrite=Measurement.from_delta(top_only)))
    assert "too unlike the rest" in CurseSection(analysis, analysis.select("delta", 0)).verdict()
    curve = analysis.curse_curve("delta")
    assert not np.isnan(curve.new_rewrite[curve.threshold >= 0.5]).any()
    assert np.isnan(curve.new_rewrite[curve.threshold <= 0.25]).all()
