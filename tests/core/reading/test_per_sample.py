"""Detectors from per-sample columns, against leaving each sample out of plain lists."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from benchmarks.study import truth
from rarscope.core import analyze, read_table

PLAIN = {
    "answer_entropy": lambda answers: entropy(list(Counter(answers).values()), base=2),
    "agreement": lambda answers: max(Counter(answers).values()) / len(answers),
    "mean_tokens": np.mean,
}


def sampled(rows, k, seed=0):
    """No effect. Wrong answers are longer, so every score shares the student's luck."""
    rng = np.random.default_rng(seed)
    rate = rng.beta(0.6, 0.6, (rows, 1))
    student, teacher = (rng.random((2, rows, k)) < rate).astype(int)
    columns = {
        "student_samples": student,
        "teacher_samples": teacher,
        "student_answers": np.where(student, "A", rng.choice(list("BCDEFG"), (rows, k))),
        "student_tokens": 100 - 40 * student + rng.integers(60, size=(rows, k)),
    }
    return pd.DataFrame({name: values.tolist() for name, values in columns.items()})


@given(st.lists(st.lists(st.sampled_from([1, 2, 3, 40]), min_size=2, max_size=6), min_size=1, max_size=5))
def test_scores_equal_those_of_the_plain_lists(lists):
    grades = [[int(value == 1) for value in row] for row in lists]
    frame = pd.DataFrame({"student_samples": grades, "teacher_samples": grades})
    detectors = read_table(frame.assign(student_answers=lists, student_tokens=lists)).detectors
    for name, plain in PLAIN.items():
        assert detectors[name].scores == pytest.approx([plain(row) for row in lists], abs=1e-9)
        left_out = detectors[name]._left_out
        for place, row in enumerate(lists):
            expected = [plain(row[:out] + row[out + 1 :]) for out in range(len(row))]
            assert left_out.scores[: len(row), place] == pytest.approx(expected, abs=1e-9)
            assert left_out.correct[: len(row), place].tolist() == grades[place]
            assert left_out.weight[:, place].sum() == pytest.approx(1)


@pytest.mark.parametrize("gate", [None, 0.75])
def test_the_left_out_qini_equals_that_of_the_samples_laid_out_one_a_row(gate):
    frame = sampled(300, 4)
    found = analyze(read_table(frame, gate=gate)).detector("agreement")
    scores, deltas = [], []
    for student, teacher, answers in frame[["student_samples", "teacher_samples", "student_answers"]].to_numpy():
        for out in range(4):
            if gate is None or sum(student) - student[out] < 3:
                # Thresholds are those of the score on all four samples.
                scores.append(np.floor(4 * PLAIN["agreement"](answers[:out] + answers[out + 1 :])))
                deltas.append(np.mean(teacher) - student[out])
    assert found.corrected.qini.value == pytest.approx(truth.qini(np.array(scores), np.array(deltas)), abs=1e-12)


def test_with_no_effect_they_gain_as_measured_and_nothing_once_a_sample_is_left_out():
    analysis = analyze(read_table(sampled(6000, 8), gate=0.75))
    for name in PLAIN:
        found = analysis.detector(name)
        assert (found.origin, found.needs_answer) == ("student", False)
        assert abs(found.measured.qini.value) > 4 * found.measured.qini.se
        assert abs(found.corrected.qini.value) < 2.5 * found.corrected.qini.se


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_lists_as_text_and_a_row_a_sample_give_the_same_scores(spell):
    frame = sampled(30, 4)
    long = pd.concat(
        frame[[f"{side}_samples", "student_answers", "student_tokens"]]
        .set_axis(["correct", "answer", "tokens"], axis=1)
        .explode(["correct", "answer", "tokens"])
        .assign(side=side)
        for side in ("student", "teacher")
    )
    expected = read_table(frame).detectors
    for other in (frame.map(spell), long.infer_objects().reset_index(names="id")):
        detectors = read_table(other).detectors
        for name in PLAIN:
            assert detectors[name].scores == pytest.approx(expected[name].scores)


def test_only_the_original_samples_count_and_a_missing_value_is_left_out_of_a_mean():
    row = {"student_samples": [1, 0, 0, 1], "teacher_samples": [1, 1, 0, 1], "k_original": 3}
    table = read_table(pd.DataFrame([row | {"student_logprobs": "[-1.0, null, -2.0, -9.0]"}]))
    assert table.detectors["mean_logprobs"].scores.tolist() == [-1.5]


def test_lists_that_are_not_one_entry_a_sample_give_no_detector():
    frame = sampled(30, 4).assign(student_tokens=[list(range(9))] * 30)
    assert "mean_tokens" not in read_table(frame).detectors


def test_other_short_text_gives_the_answers_scores_under_its_own_name():
    frame = sampled(30, 4)
    detectors = read_table(frame.assign(student_extracted=frame["student_answers"])).detectors
    assert detectors["extracted_entropy"].scores == pytest.approx(detectors["answer_entropy"].scores)
    assert detectors["extracted_agreement"].scores == pytest.approx(detectors["agreement"].scores)


@pytest.mark.parametrize("setting", ["seed", "seeds", "timestamp"])
def test_a_setting_of_each_sample_is_scored_only_when_named(setting):
    frame = sampled(30, 4)
    detectors = read_table(frame.assign(**{f"student_{setting}": frame["student_tokens"]})).detectors
    assert detectors["mean_tokens"].automatic
    assert detectors[f"mean_{setting}"].set_aside == "It looks like a setting of the run."
