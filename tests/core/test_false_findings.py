"""Ordinary files on which a plain analysis finds something that is not there."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rarscope.core import analyze, read_table, simulate
from rarscope.core.results.origins import with_origins
from rarscope.core.results.slices import filter_table
from rarscope.core.text.verdicts import best_threshold_verdict, curse_verdict, payoff_verdict
from tests.core.builders import labelled_column, simulated, warning_codes

CASES = Path(__file__).with_name("cases")
CHECKS = {"k_assumed", "samples_repeat", "runs_copied", "gate_possible", "scores_missing_by_result"}


def summary(name, origins=None, **reading):
    analysis = analyze(read_table(CASES / name, **reading), origins=origins)
    found = analysis.to_dict(analysis.select("delta", 0.25))
    return found | {"checks": {warning["code"] for warning in found["warnings"]} & CHECKS}


def test_scores_from_the_samples_win_only_if_declared_independent():
    found = summary("scores_from_the_samples.csv")
    nll = found["detectors"]["mean_nll"]
    assert (nll["origin"], nll["origin_declared"], nll["beats_random"]) == ("unknown", False, False)
    assert nll["corrected_qini"]["low"] > 0.005 > nll["corrected_qini_if_shared"]["high"]
    assert found["verdicts"]["best_detector"] is None
    assert "mean_nll would gain" in found["verdicts"]["detectors"]
    declared = summary("scores_from_the_samples.csv", {"mean_nll": "independent"})
    assert declared["verdicts"]["best_detector"] == "mean_nll"
    assert declared["detectors"]["mean_nll"]["corrected_qini_if_shared"] is None


@pytest.mark.parametrize("origins", [None, {"mean_nll": "student"}])
def test_their_payoffs_thresholds_and_predictions_claim_nothing_either(origins):
    analysis = analyze(CASES / "scores_from_the_samples.csv", origins=origins)
    top = analysis.select("mean_nll", fraction=0.3)
    assert top.measured.above_zero
    assert top.payoff.above_zero
    for figure in (top.predicted, top.corrected_payoff, analysis.best_threshold("mean_nll").cross_validated):
        assert figure.low < 0 < figure.high
        assert abs(figure.values[-1]) < 0.01
    assert (top.predicted.readings is None) == (origins is not None)


def test_judge_scores_are_counts_only_by_a_stated_assumption():
    assumed = summary("judge_scores.csv")
    assert assumed["checks"] == {"k_assumed"}
    for verdict in ("deltas", "detectors", "selection"):
        assert "If these are 10 samples a side" in assumed["verdicts"][verdict]
    scores = summary("judge_scores.csv", k="none")
    assert (scores["checks"], scores["selection"]["predicted"], scores["verdicts"]["best_detector"]) == (
        set(),
        None,
        None,
    )


@pytest.mark.parametrize(("name", "k"), [("each_sample_twice.csv", None), ("greedy.csv", {"min": 1, "max": 1})])
def test_repeated_samples_switch_off_what_rests_on_k(name, k):
    found = summary(name)
    assert (found["checks"], found["settings"]["k"]) == ({"samples_repeat"}, k)
    assert (found["delta"]["noise_only"], found["selection"]["predicted"]) == (None, None)
    assert found["verdicts"]["best_detector"] is None


def test_a_deleted_gate_is_allowed_for_until_the_user_answers():
    found = summary("gate_rows_deleted.csv")
    assert found["checks"] == {"gate_possible"}
    assert found["delta"]["mean"]["low"] > 0 > found["delta"]["corrected_mean"]["low"]
    assert "teacher helps" not in found["verdicts"]["deltas"]
    confirmed, denied = (summary("gate_rows_deleted.csv", gate=gate) for gate in (0.75, 1))
    assert confirmed["checks"] == denied["checks"] == set()
    assert confirmed["delta"] == found["delta"]
    assert denied["delta"]["corrected_mean"] == found["delta"]["mean"]


def test_a_copied_run_has_no_best_detector():
    found = summary("copied-run/plain.jsonl", teacher=CASES / "copied-run/hinted.jsonl")
    assert (found["checks"], found["verdicts"]["best_detector"]) == ({"runs_copied"}, None)


def test_forty_ties_still_allow_a_change():
    mean = summary("all_tied.csv")["delta"]["mean"]
    assert 0.07 < mean["high"] == -mean["low"] < 0.09


def test_no_check_is_raised_on_real_tables(real_data):
    for path in (real_data / "tables").iterdir():
        assert not warning_codes(analyze(path)) & CHECKS, path.name


@pytest.mark.parametrize("rows", [16, 40, 200])
def test_remeasured_winners_do_not_speak_for_a_detectors_rows(rows):
    for seed in range(4):
        analysis = analyze(simulated(rows=600, k=8, seed=seed, remeasure="winners"))
        assert "winner's curse of" not in curse_verdict(analysis.select("probe_strong", rows=rows))
        assert analysis.select("delta", 0.25).heldout_speaks_for_all


@pytest.mark.parametrize(
    "confirmed",
    [
        lambda first, later, jitter: later > 0,
        lambda first, later, jitter: first + later > 0,
        lambda first, later, jitter: later + 0.05 * jitter > 0,
    ],
    ids=["held-out", "pooled", "blurred"],
)
def test_filtering_on_heldout_results_spends_them(confirmed):
    frame = simulated(rows=2000, k=8, world="no-effect")
    flag = confirmed(
        frame["delta_rar"], read_table(frame).heldout.delta, np.random.default_rng(0).standard_normal(2000)
    )
    table = read_table(frame.assign(checked=np.where(flag, "yes", "no")))
    found = analyze(filter_table(table, {"checked": ["yes"]}), samples="heldout").to_dict()
    assert found["delta"]["mean"]["low"] > 0.03
    assert "teacher helps" not in found["verdicts"]["deltas"]
    assert "heldout_spent" in {warning["code"] for warning in found["warnings"]}


def test_filtering_on_the_first_results_leaves_heldout_samples_fair():
    frame = simulated(rows=2000, k=8, world="no-effect")
    table = read_table(frame.assign(winner=np.where(frame["delta_rar"] > 0, "yes", "no")))
    assert "preselected" not in warning_codes(analyze(filter_table(table, {"winner": ["yes"]}), samples="heldout"))


def test_one_failing_direction_condemns_only_itself():
    analysis = analyze(pd.DataFrame({"delta": [-0.5, -0.25, 0, 0.5], "score": [4, 3, 2, 1]}))
    verdict = best_threshold_verdict(analysis._rule("score"), 0.0, corrected=True)
    assert verdict.startswith("No threshold that keeps the highest scores of score pays.")


def test_one_sample_a_side_gives_no_prediction_and_says_what_it_assumes():
    analysis = analyze(simulated(rows=2000, k=1, gate=1.0, remeasure="none"))
    for by in ("probe_strong", "question_length"):
        selection = analysis.first_selection(by)
        assert (selection.predicted, selection.split_half) == (None, None)
    assert "keep the student's answer" in analysis.to_dict()["verdicts"]["detectors"]


def test_a_payoff_is_given_per_labelled_question_and_over_all_rows():
    frame = pd.DataFrame({"delta": [0.5, 0.25, 0, -0.25, None], "score": [4, 3, 2, 1, 0]})
    verdict = payoff_verdict(analyze(frame).select("score", 3), corrected=True)
    assert "+18.8 accuracy points per labelled question (+15.0 over all 5)" in verdict


def test_dropping_the_questions_never_or_always_solved_shows_no_harm():
    frame = simulated(rows=3000, k=8, world="no-effect", gate=1.0, remeasure="none")
    frame = frame[frame["student_reward"].between(0.01, 0.99)]
    found = analyze(frame).to_dict()
    assert (found["delta"]["corrected_mean"], found["verdicts"]["best_detector"]) == (None, None)
    assert "teacher hurts" not in found["verdicts"]["deltas"]
    assert "floor_possible" not in warning_codes(analyze(read_table(frame, gate=1)))


def test_a_filter_on_an_undeclared_score_is_a_selection_until_it_is_declared():
    table, top_fifth = read_table(CASES / "scores_from_the_samples.csv"), {"mean_nll": ["over 0.5101"]}
    assert "teacher helps" not in analyze(filter_table(table, top_fifth)).to_dict()["verdicts"]["deltas"]
    assert filter_table(with_origins(table, {"mean_nll": "independent"}), top_fifth).preselected is None


def test_a_score_that_is_better_reversed_leads_on_real_tables(real_data):
    cascade = read_table(real_data / "cascades_four_datasets.csv.gz", pair=("llama3.2-3b", "llama3.1-405b"))
    crux = real_data / "tables/cruxeval_output_gpt35_cot_t02.csv"
    for source, name, qini in ((cascade, "student_confidence", 0.0372), (crux, "indep_student_acc", 0.0483)):
        best = analyze(source).leaderboard.best_for_routing
        assert (best.name, best.detector.lower, round(best.qini.value, 4)) == (name, True, qini)


def test_a_gate_that_cannot_be_corrected_names_no_winner():
    analysis = analyze(
        simulated(rows=3000, k=1, gate=0, world="no-effect", remeasure="none"), origins={"diff*": "independent"}
    )
    assert analysis.detector("difficulty").measured.qini.below_zero
    assert not any(entry.beats_random or entry.backwards for entry in analysis.leaderboard.standings)


def test_the_two_accuracies_differ_by_the_mean_that_is_shown():
    analysis = analyze(simulated(rows=4000, k=8))
    accuracy, true_rate = analysis.accuracy, labelled_column(analysis, "true_student_rate").mean()
    assert accuracy.teacher.value - accuracy.corrected_student == pytest.approx(
        analysis.distribution.corrected_mean.value
    )
    assert abs(accuracy.corrected_student - true_rate) < 0.01 < true_rate - accuracy.student.value


def test_re_measured_winners_expose_a_score_that_was_fitted_to_the_deltas():
    frame = simulate(rows=3000, seed=0, k=8, remeasure="winners")
    features = np.random.default_rng(0).standard_normal((3000, 500))
    fitted = features @ np.linalg.lstsq(features, frame["delta_rar"].fillna(0), rcond=None)[0]
    analysis = analyze(frame.assign(fitted=fitted), detectors=["fitted", "probe_weak"])
    assert (analysis.leaderboard.best.name, analysis.detector("fitted").origin) == ("probe_weak", "teacher")
    assert analysis.select("fitted", fraction=0.1).predicted is None
