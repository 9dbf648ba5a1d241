"""Sentences that were once false for some file."""

import pandas as pd

from rarscope.core import analyze, simulate
from rarscope.core.text.detectors import detectors_verdict
from rarscope.core.text.qualifiers import sides
from rarscope.core.text.verdicts import best_threshold_verdict, curse_verdict
from tests.core.builders import no_effect


def test_an_inflated_best_threshold_claims_nothing():
    analysis = analyze(no_effect().assign(teacher_conf=no_effect()["teacher_reward"]))
    best, rule = analysis.best_threshold("teacher_conf"), analysis._rule("teacher_conf")
    assert best.cross_validated.above_zero
    assert "may be inflated" in best_threshold_verdict(rule, 0.0, corrected=True)


def test_one_row_is_not_said_to_have_no_curse():
    row = {"student_samples": ["[0,0,0,0,0,0,1,1]"], "teacher_samples": ["[1,1,1,1,0,0,1,1]"], "k_original": [4]}
    analysis = analyze(pd.DataFrame(row))
    assert curse_verdict(analysis.select("delta", 0.5)).endswith("they deliver 0.00.")


def test_no_level_is_advised_where_none_would_do():
    analysis = analyze(simulate(rows=200, k=2))
    assert "another rule" in curse_verdict(analysis.select("bonferroni", 0.05))


def test_a_side_named_by_a_truth_value_or_a_number_goes_by_its_role():
    frame = pd.DataFrame({"false": [0, 1], "true": [1, 1], "0.5": [1, 0], "cot": [1, 1]})
    assert sides(analyze(frame, pair=("false", "true")).table) == ("the student", "the teacher")
    assert sides(analyze(frame, pair=("0.5", "cot")).table) == ("the student", "cot")


def test_no_verdict_names_a_built_in_score_as_such():
    frame = pd.DataFrame({"student_reward": [0, 1] * 20, "teacher_reward": [0, 1, 1, 1] * 10})
    verdict = detectors_verdict(analyze(frame).leaderboard)
    assert verdict.startswith("No verdict: the built-in headroom cannot be judged fairly.")
    assert "Add a column of scores" in verdict
