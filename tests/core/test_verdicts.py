"""Sentences that were once false for some file."""

import pandas as pd
import pytest

from rarscope.core import RarscopeError, analyze, read_table, simulate
from rarscope.core.results.slices import filter_table
from rarscope.core.text.verdicts import best_threshold_verdict, curse_verdict


@pytest.fixture(scope="module")
def nothing():
    return simulate(rows=1500, seed=2, world="no-effect", k=8)


@pytest.mark.parametrize("chosen_on", ["heldout", "pooled"])
def test_samples_that_chose_an_export_are_not_held_out_in_it(nothing, chosen_on):
    analysis = analyze(nothing, samples=chosen_on)
    export = analysis.to_frame(analysis.select("delta", 0.25))
    assert analyze(export).select("delta", -1).heldout is None
    again = analyze(export, samples="heldout").to_dict()
    assert again["delta"]["corrected_mean"] is again["delta"]["noise_only"] is None
    assert {"preselected", "heldout_spent"} <= {warning["code"] for warning in again["warnings"]}


def test_a_text_column_is_an_outcome_by_its_values_and_a_label_is_not(nothing):
    verdict = nothing["delta_rar"].gt(0).map({True: "up", False: "not up"})
    table = read_table(nothing.assign(moved=verdict, student_model=["a", "b"] * 750))
    assert "moved" in filter_table(table, {"moved": ["up"]}).preselected
    assert filter_table(table, {"student_model": ["a"]}).preselected is None


def test_an_inflated_best_threshold_claims_nothing(nothing):
    analysis = analyze(nothing.assign(teacher_conf=nothing["teacher_reward"]))
    best, rule = analysis.best_threshold("teacher_conf"), analysis.rule("teacher_conf")
    assert best.cross_validated.above_zero
    assert "may be inflated" in best_threshold_verdict(best, rule, corrected=True)


def test_one_row_is_not_said_to_have_no_curse():
    row = {"student_samples": ["[0,0,0,0,0,0,1,1]"], "teacher_samples": ["[1,1,1,1,0,0,1,1]"], "k_original": [4]}
    analysis = analyze(pd.DataFrame(row))
    assert curse_verdict(analysis.select("delta", 0.5), analysis.distribution).endswith("they deliver 0.00.")


def test_counts_that_fall_away_by_themselves_are_no_gate():
    def gate_of(student):
        return read_table(pd.DataFrame({"student_correct": student, "teacher_correct": 1, "k": 2})).gate

    assert gate_of([0] * 2949 + [1] * 51) is None
    assert gate_of([0] * 1500 + [1] * 1500) == 0.5


def test_text_for_a_number_is_our_error(nothing):
    with pytest.raises(RarscopeError, match="cost is 'a'"):
        analyze(nothing, cost="a")
    with pytest.raises(RarscopeError, match="threshold is '1'"):
        analyze(nothing).select("delta", "1")


def test_a_gate_of_zero_gives_no_noise_baseline(nothing):
    assert analyze(read_table(nothing, gate=0)).distribution.noise_only is None


def test_a_corrected_payoff_is_its_mean_times_the_share_that_is_stated(nothing):
    analysis = analyze(nothing)
    chosen = analysis.select("headroom", 0.5)
    assert chosen.corrected_payoff.value == pytest.approx(chosen.predicted.value * chosen.corrected_fraction)
    assert "reweighted" in [notice.code for notice in analysis.warnings(chosen)]


def test_no_level_is_advised_where_none_would_do():
    analysis = analyze(simulate(rows=200, k=2))
    assert "another rule" in curse_verdict(analysis.select("bonferroni", 0.05), analysis.distribution)
