from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rarscope.core import RarscopeError, analyze, apply_detector, load_detector, simulate
from rarscope.core.learn import model
from rarscope.core.learn.fitting import fit_blend
from rarscope.core.reading import Upload, read_table
from rarscope.core.results.slices import filter_table
from tests.core.learn.helpers import codes, learned_from_text, questions, with_answers


@pytest.fixture(scope="module")
def detector():
    analysis = learned_from_text()
    return analysis.to_detector(analysis.select("learned", fraction=0.3))


@pytest.fixture(scope="module")
def new():
    return questions(1000, seed=5)[["id", "student_reward", "question"]]


def test_every_row_is_written_and_a_like_file_raises_no_doubt(detector, new):
    routed = apply_detector(detector, new)
    assert routed.frame.columns.tolist() == [*new.columns, "learned", "use_teacher"]
    assert routed.frame["id"].tolist() == new["id"].tolist()
    expected = (routed.frame["learned"] >= detector.threshold) & (new["student_reward"] <= 0.75)
    assert routed.frame["use_teacher"].tolist() == expected.tolist()
    assert codes(routed.warnings) == {"gate_applied"}
    assert codes(apply_detector(detector, new[["question"]]).warnings) == {"gate_not_applied"}


def test_the_saved_model_is_the_one_that_was_fitted():
    frame = with_answers(300).assign(question=questions(300)["question"], topic=np.resize(list("abc"), 300))
    frame["teacher_samples"] = frame["teacher_samples"].mask(
        frame["question"].str.contains("unless"), pd.Series([[1] * 6] * 300)
    )
    frame["student_reward"] = frame["student_samples"].map(np.mean)
    frame.loc[::7, "difficulty"] = None
    use = ["question", "topic", "question_length", "difficulty", "answer_entropy", "mean_logprobs", "student_reward"]
    analysis = analyze(frame, origins={"difficulty": "independent"}).learn(use)
    problem = analysis.learned._problem
    fits = problem.first_stage(problem.examples, lambda: None, {})[0]
    blend = fit_blend(fits, problem.numbers, problem.examples, problem.folds.of_row, None)
    blend = replace(blend, scores={each: found.scores.mean(axis=0) for each, found in fits.items()})
    expected = problem.examples.mean + blend.predict({each: found.values for each, found in problem.numbers.items()})
    assert any(blend.slopes.values())
    routed = apply_detector(analysis.to_detector(), Upload("new.csv", frame.to_csv(index=False).encode()))
    assert routed.frame["learned"].to_numpy() == pytest.approx(expected, abs=1e-6)


def test_a_score_depends_on_no_other_row_nor_on_how_the_file_was_saved(detector, new, monkeypatch):
    expected = apply_detector(detector, new).frame["learned"].to_numpy()
    monkeypatch.setattr(model, "_BLOCK_ROWS", 7)
    saved = (
        new.head(30)
        .rename(columns={"question": "Question "})
        .to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    )
    routed = apply_detector(detector, Upload("new.csv", saved.encode("utf-16")))
    assert routed.frame["learned"].to_numpy() == pytest.approx(expected[:30])


@pytest.mark.parametrize(
    ("name", "lower"),
    [("probe_strong", False), ("difficulty", True), ("question_length", False), ("uncertainty", False)],
)
def test_a_plain_threshold_keeps_the_rows_of_its_selection(name, lower):
    frame = simulate(rows=400, seed=3, k=10)
    frame.loc[::9, "probe_strong"] = None
    analysis = analyze(frame, lower=[name] * lower)
    selection = analysis.select(name, fraction=0.4)
    routed = apply_detector(analysis.to_detector(selection), frame.drop(columns=["teacher_reward", "delta_rar"]))
    assert routed.frame.loc[routed.frame["use_teacher"], "id"].tolist() == analysis.to_frame(selection)["id"].tolist()
    assert ("input_missing" in codes(routed.warnings)) == (name == "probe_strong")
    assert "trained_on_simulated" in codes(routed.warnings)
    assert "share_differs" not in codes(routed.warnings)


def test_a_fraction_or_threshold_overrides_the_saved_one(detector, new):
    assert apply_detector(detector, new, fraction=0.1).n in (99, 100)
    assert apply_detector(detector, new[["question"]], threshold=-1).n == 1000
    with pytest.raises(RarscopeError, match="never splits a tie"):
        apply_detector(detector, pd.DataFrame({"question": ["same"] * 10}), fraction=0.5)


def test_questions_of_another_kind_are_cautioned(detector, new):
    other = pd.DataFrame({"question": [f"What is {n} times {n + 1}?" for n in range(200)]})
    assert "vocabulary_differs" in codes(apply_detector(detector, other).warnings)
    tilted = codes(apply_detector(detector, new[new["question"].str.contains("unless")]).warnings)
    assert ("share_differs" in tilted, "vocabulary_differs" in tilted) == (True, False)
    assert "share_differs" not in codes(apply_detector(detector, new.head(4)).warnings)


def test_a_useless_detector_and_the_training_file_are_cautioned(detector):
    assert "training_file" in codes(apply_detector(detector, questions()).warnings)
    useless = analyze(questions(300, world="no-effect")).learn().to_detector()
    assert "never_beat_random" in codes(apply_detector(useless, questions(20)).warnings)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda new: new.rename(columns={"question": "body"}), {}, "no column 'question'.*Its columns are: .*'body'"),
        (lambda new: new.assign(use_teacher=1), {}, "already has a column named 'use_teacher'"),
        (lambda new: new.assign(student_reward=50), {}, "runs from 50 to 50, which is not a grade"),
        (lambda new: new, {"fraction": 30}, "at most 1"),
        (lambda new: new, {"fraction": 0.3, "threshold": 0}, "not both"),
        (lambda new: new, {"threshold": float("nan")}, "finite"),
    ],
)
def test_refusals(detector, new, change, options, message):
    with pytest.raises(RarscopeError, match=message):
        apply_detector(detector, change(new), **options)


@pytest.mark.parametrize("name", ["answer_entropy_from_samples", "agreement_of_student_predictions"])
def test_a_per_sample_score_whose_name_clashed_is_computed_again(name):
    frame = with_answers(200)
    frame = frame.assign(answer_entropy=frame["difficulty"], student_predictions=frame["student_answers"].values[::-1])
    analysis = analyze(frame)
    routed = apply_detector(analysis.to_detector(analysis.select(name, fraction=0.5)), frame)
    assert routed.frame[name].tolist() == analysis.table.detectors[name].scores.tolist()


def test_a_detector_saved_under_a_filter_says_so(detector, new):
    frame = questions(300)
    depth = frame["depth"].iloc[0]
    analysis = analyze(filter_table(read_table(frame), {"depth": [depth]}))
    text = analysis.to_detector(analysis.select("question_length", fraction=0.5)).to_json()
    warnings = apply_detector(load_detector(Upload("saved.json", text.encode())), new).warnings
    assert f"depth is {depth}" in next(notice.message for notice in warnings if notice.code == "judged_on_slice")
    assert "judged_on_slice" not in codes(apply_detector(detector, new).warnings)


@pytest.mark.parametrize(
    ("name", "warns"), [("answer_entropy", True), ("mean_logprobs", True), ("headroom", True), ("difficulty", False)]
)
def test_another_k_is_cautioned_where_the_score_comes_from_the_samples(name, warns):
    def cautions(rows, k):
        frame = with_answers(rows, k, seed=1)
        frame["student_reward"] = frame["student_samples"].map(np.mean)
        found = apply_detector(detector, Upload("new.csv", frame.to_csv(index=False).encode())).warnings
        return [notice.message for notice in found if notice.code == "k_differs"]

    analysis = analyze(with_answers(100, k=6))
    text = analysis.to_detector(analysis.select(name, fraction=0.5)).to_json()
    detector = load_detector(Upload("saved.json", text.encode()))
    assert cautions(60, 6) == cautions(1, 6) == []
    for rows, k in ((60, 3), (60, 12), (10, 5)):
        assert [f"{k} samples a question, against 6" in message for message in cautions(rows, k)] == [True] * warns


def test_a_learned_detector_is_cautioned_once_for_each_column_of_another_k():
    detector = analyze(with_answers(100, k=6)).learn(["answer_entropy", "agreement"]).to_detector()
    warnings = apply_detector(detector, with_answers(10, k=4)).warnings
    assert [notice.code for notice in warnings].count("k_differs") == 1


def test_a_column_of_another_name_can_be_given(detector, new):
    routed = apply_detector(detector, new.rename(columns={"question": "body"}), columns={"question": "body"})
    assert routed.frame["learned"].equals(apply_detector(detector, new).frame["learned"])


def test_outcomes_show_what_the_rule_delivered_unless_it_was_learned_from_them(detector, new):
    frame = questions(600, seed=5, gate=1)
    routed = apply_detector(replace(detector, training=replace(detector.training, gate=None)), read_table(frame))
    delta = frame["teacher_reward"] - frame["student_reward"]
    gain = delta * routed.frame["use_teacher"]
    assert routed.delivered.payoff.value == pytest.approx(gain.mean())
    assert routed.delivered.recovered.value == pytest.approx(gain.sum() / delta.sum())
    assert apply_detector(detector, new).delivered is apply_detector(detector, questions()).delivered is None


def test_a_rule_on_the_student_s_luck_is_not_credited_with_it():
    first, second = (questions(2000, seed, world="no-effect", k=4, gate=1) for seed in (1, 2))
    analysis = analyze(first)
    routed = apply_detector(analysis.to_detector(analysis.select("headroom", 0.75)), second)
    measured = ((second["teacher_reward"] - second["student_reward"]) * routed.frame["use_teacher"]).mean()
    assert routed.delivered.payoff.low < 0 < routed.delivered.payoff.high < measured
