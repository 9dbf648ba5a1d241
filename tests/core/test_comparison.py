import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.study import conditions as study
from rarscope.core import RarscopeError, compare, simulate
from rarscope.core.text.conditions import correlation_verdict
from rarscope.core.text.wording import in_a_sentence
from tests.core.conditions_builders import codes, drawn_grades, long_frame

GRADES = drawn_grades(300)


def test_the_published_accuracies_of_six_real_conditions(real_data):
    found = compare(real_data / study.REAL_FILE)
    published = [56.475, 48.4, 47.475, 42.7625, 39.325, 36.2875]
    assert [100 * each.accuracy.value for each in found.accuracies.values()] == pytest.approx(published)
    assert (found.best, found.level_with_best) == ("gpt-3.5-turbo-0613+cot", [])
    assert found.best_per_question.hindsight.value == pytest.approx(0.70025)
    assert found.best_per_question.predicted.value == pytest.approx(0.658, abs=0.001)
    steps = found.correlation(*((model, f"{model}+cot") for model in ("codellama-34b", "gpt-3.5-turbo-0613")))
    assert (steps.measured.value, steps.corrected.value) == pytest.approx((0.231, 0.297), abs=0.001)


def test_the_prediction_is_near_the_held_out_figure_on_real_splits(real_data):
    assert np.mean([abs(each["predicted"] - each["heldout"]) for each in study.real_splits(real_data, 15)]) < 0.015


def test_identical_conditions_show_a_gap_only_in_hindsight():
    means = study.identical(4, 2_000, 5, False, 60)
    assert means["hindsight"] > 0.13
    assert abs(means["predicted"]) < 0.005
    assert means["fair lead"] < means["lead"]
    assert means["either"] <= 0.07


def test_pairs_are_holm_adjusted_paired_tests():
    found = compare(long_frame(GRADES))
    rewards = dict(zip(found.names, GRADES.mean(axis=2), strict=True))
    plain = np.array([stats.ttest_rel(rewards[pair.a], rewards[pair.b]).pvalue for pair in found.pairs])
    adjusted = np.maximum.accumulate(np.sort(plain) * [3, 2, 1])[plain.argsort().argsort()]
    assert [(pair.a, pair.b) for pair in found.pairs] == [("steps", "hint"), ("steps", "bare"), ("hint", "bare")]
    assert [pair.p_adjusted for pair in found.pairs] == pytest.approx(adjusted, rel=1e-5)
    assert codes(found) == set()


@pytest.mark.parametrize(
    ("lifts", "words"),
    [
        ((0, 0.1, 0.3), "steps is the best of the 3 conditions"),
        ((0, 0.3, 0.31), "cannot be told from (hint|steps)\\."),
        ((0, 0, 0), "No condition is clearly best"),
    ],
)
def test_the_verdict_names_the_best_and_those_level_with_it(lifts, words):
    verdict = compare(long_frame(drawn_grades(300, lifts=lifts))).to_dict()["verdicts"]["best"]
    assert re.search(words, verdict)
    assert "ross-validated" in verdict


def test_the_verdict_gives_no_larger_lead_than_was_measured():
    # Two runners-up with the same total: whichever does better on nine folds does worse on the tenth.
    found = compare(long_frame([GRADES[0], GRADES[0][::-1], GRADES[2]]))
    measured, verdict = found.pairs[0].difference, found.to_dict()["verdicts"]["best"]
    assert found.cross_validated_lead.value > measured.value + 0.02
    assert verdict.endswith(f"{in_a_sentence(measured)}, and no smaller cross-validated.")


def test_a_leader_that_loses_on_shared_questions_is_not_called_level():
    # Each condition lacks its own third of the questions, so each two share a third and none has all three.
    rates = np.array([[0, 0.8, 0.5], [0.5, 0, 0.65], [0.5, 0.3, 0]]).repeat(200, axis=1)
    grades = (np.random.default_rng(0).random((3, 600, 4)) < rates[..., None]).astype(int)
    found = compare(long_frame(grades)[rates.ravel() > 0])
    verdicts = found.to_dict()["verdicts"]
    assert (found.best, found.level_with_best) == ("bare", ["hint"])
    assert verdicts["best"].endswith("but hint beats it on the 200 that they share.")
    assert "share too few questions" in verdicts["correlations"]


def test_a_pilot_run_that_narrows_the_choice_is_named():
    found = compare(long_frame([GRADES[0], GRADES[1], GRADES[2][:5]]))
    assert "steps has the fewest, 5" in {each.code: each.message for each in found.warnings()}["few_common_rows"]


def test_a_correlation_is_not_withheld_for_the_fault_of_another_condition():
    same_rates = np.random.default_rng(0).integers(0, 2, (3, 300, 4))
    found = compare(long_frame([*same_rates, GRADES[0][:, :1]], names="abcd"))
    assert "more than their noise" in correlation_verdict(found, found.correlations("a", ["b", "c"]))
    assert "k = 1" in correlation_verdict(found, found.correlations("a", ["b", "d"]))


def test_held_out_samples_bear_out_the_prediction_and_not_the_hindsight():
    found = compare(simulate(rows=12_000, k=8, conditions=4))
    choice = found.best_per_question
    assert choice.predicted.value == pytest.approx(choice.heldout.value, abs=0.01)
    assert choice.hindsight.value > choice.heldout.value + 0.04
    assert choice.predicted_gain.value == pytest.approx(choice.predicted.value - choice.cross_validated_single.value)
    assert [step.size for step in choice.curve] == [1, 2, 3, 4]
    assert choice.curve[0].predicted.value == pytest.approx(choice.best_single.value)
    assert "Choosing per question pays" in found.to_dict()["verdicts"]["best_per_question"]
    assert "heldout_subset" not in codes(found)


def test_held_out_samples_of_some_questions_say_so():
    frame = long_frame(drawn_grades(100, 8), k_original=[4] * 30 + [8] * 70)
    found = compare(frame)
    assert found.best_per_question.n_heldout == 30
    assert "heldout_subset" in codes(found)


def gated(*, deleted):
    frame, passes = long_frame(GRADES), np.tile(GRADES[0].mean(axis=1) <= 0.5, 3)
    return frame[passes | ((frame["condition"] == "bare") & (not deleted))]


UNPREDICTABLE = {
    "one sample": (lambda: long_frame(GRADES[:, :, :1]), {}, "k = 1", None),
    "greedy": (lambda: long_frame(GRADES[:, :, [0] * 4]), {}, "repeat each other", "samples_repeat"),
    "each sample twice": (lambda: long_frame(GRADES.repeat(2, axis=2)), {}, "repeat each other", "samples_repeat"),
    "a copied run": (lambda: long_frame(GRADES[[0, 1, 1]]), {}, "share their samples", "runs_copied"),
    "k not stated": (lambda: long_frame(GRADES).assign(correct=GRADES.mean(axis=2).ravel() ** 0.5), {}, "give k", None),
    "scores": (lambda: long_frame(GRADES), {"k": "none"}, "are scores", None),
    "partial credit": (lambda: long_frame(GRADES * 0.7), {}, "graded between", None),
    "a gate": (lambda: gated(deleted=False), {}, "chosen the questions", "gate_uncorrected"),
    "a gate, rows deleted": (lambda: gated(deleted=True), {}, "chosen the questions", "gate_uncorrected"),
    "filtered on results": (
        lambda: long_frame(GRADES, won=(GRADES[1].sum(axis=1) > GRADES[0].sum(axis=1)).astype(str)),
        {"where": {"won": "True"}},
        "chosen by their results",
        "preselected",
    ),
}


@pytest.mark.parametrize("name", UNPREDICTABLE)
def test_nothing_is_predicted_from_samples_that_are_not_independent_counts(name):
    make, options, reason, code = UNPREDICTABLE[name]
    found = compare(make(), **options)
    verdict = found.to_dict()["verdicts"]["best_per_question"]
    assert found.best_per_question.predicted is None
    assert "cannot be told from luck" in verdict
    assert reason in verdict
    assert found.correlation(("bare", "hint"), ("bare", "steps")).corrected is None
    assert {"no_prediction", code} - {None} <= codes(found)


def test_later_copies_of_greedy_samples_are_not_held_out():
    assert compare(long_frame(GRADES[:, :, [0] * 8], k_original=4)).best_per_question.heldout is None


def test_the_condition_behind_a_gate_is_not_tested():
    found = compare(gated(deleted=False))
    assert {(pair.a, pair.b) for pair in found.pairs if pair.p_adjusted is not None} == {("steps", "hint")}
    assert found.to_dict()["verdicts"]["best"].startswith("No condition can fairly be called best")


def test_conditions_may_differ_in_k_and_in_their_questions():
    frame = long_frame([GRADES[0], GRADES[1][:200, :2], GRADES[2]]).drop(index=range(50))
    found = compare(frame)
    assert {name: (each.n, each.k) for name, each in found.accuracies.items()} == {
        "steps": (300, (4, 4)),
        "hint": (200, (2, 2)),
        "bare": (250, (4, 4)),
    }
    assert [pair.n for pair in found.pairs] == [200, 250, 150]
    assert found.best_per_question.n == found.correlations("bare")[0].n == 150
    assert found.best_per_question.predicted is not None
    assert codes(found) == {"coverage_differs"}


def test_clusters_set_the_intervals_and_filters_the_questions():
    frame = long_frame(GRADES[:, :40].repeat(5, axis=1), theory_id=np.arange(200) // 5, depth=["a"] * 150 + ["b"] * 50)
    clustered, once = compare(frame, cluster="theory_id"), compare(long_frame(GRADES[:, :40]))
    assert clustered.pairs[0].difference.se == pytest.approx(once.pairs[0].difference.se)
    assert clustered.best_per_question.predicted.se == pytest.approx(once.best_per_question.predicted.se)
    by_default, unclustered = (compare(frame, cluster=column).pairs[0].difference.se for column in (None, "none"))
    assert by_default == clustered.pairs[0].difference.se > 2 * unclustered
    few = compare(frame, cluster="theory_id", where={"depth": "b"})
    assert few.accuracies["bare"].accuracy.value == pytest.approx(GRADES[0, 30:40].mean())
    assert len(few.table("bare", "hint")) == 50
    assert "few_clusters" in codes(few)


def test_an_unknown_baseline_is_named():
    with pytest.raises(RarscopeError, match="no condition 'plain'"):
        compare(long_frame(GRADES)).to_dict("plain")


@settings(max_examples=20)
@given(st.integers(1, 14), st.integers(1, 3), st.floats(0, 0.7), st.integers(0, 99))
def test_any_small_ragged_file_gives_strict_json_in_a_sane_order(rows, k, missing, seed):
    frame = long_frame(drawn_grades(rows, k, seed=seed))
    kept = (np.random.default_rng(seed).random(len(frame)) >= missing) | ~frame["condition"].duplicated()
    found = compare(frame[kept])
    json.dumps(found.to_dict(), allow_nan=False)
    assert "few_rows" in codes(found)
    if choice := found.best_per_question:
        assert choice.hindsight.value + 1e-12 >= max(
            choice.best_single.value, (choice.predicted or choice.best_single).value
        )
