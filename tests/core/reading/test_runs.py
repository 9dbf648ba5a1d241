"""One row a sample, two runs, harness logs, and files joined by id."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import Unclear, read_table
from rarscope.core.results.answers import records_caps
from tests.core.reading.helpers import (
    assert_same,
    automatic,
    codes,
    jsonl_text,
    no_lists,
    read,
    records,
    refusal,
    snapshot,
    upload,
    without,
)

FIXTURES = Path(__file__).parent / "fixtures"
SIDES = ("student", "teacher")
ROWS = records()
CLEAN = read(ROWS)
FIRST = [row | {f"{side}_samples": row[f"{side}_samples"][:32] for side in SIDES} for row in ROWS]
FRESH = [
    {"id": row["id"]} | {f"{side}_samples": row[f"{side}_samples"][32:] for side in SIDES}
    for row in reversed(ROWS)
    if not row["skipped_reason"]
]
SAMPLES = [
    {"id": row["id"], "side": side, "round": 1 + (place >= 32), "correct": grade}
    | {name: row[name] for name in ("entropy", "tokens", "question")}
    for row in ROWS
    for side in SIDES
    for place, grade in enumerate(row[f"{side}_samples"])
]


def run(side, samples=SAMPLES):
    return without([sample for sample in samples if sample["side"] == side], "side")


def assert_same_and_rereadable(table, clean, **differences):
    assert_same(table, clean, **differences)
    assert_same(read_table(table.frame), table, notices=[])


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"correct": lambda grade: bool(grade), "side": str.title},
        {"correct": lambda grade: "pass" if grade else "fail", "round": {1: "original", 2: "fresh"}.get},
    ],
)
def test_one_row_a_sample(change):
    samples = [sample | {key: spell(sample[key]) for key, spell in change.items()} for sample in SAMPLES]
    notices = ["grade_scale"] if "round" in change else []
    assert_same_and_rereadable(read(samples), CLEAN, notices=notices)
    assert_same(read(jsonl_text(samples)), CLEAN, notices=notices)


def test_later_rounds_may_come_first_in_the_file():
    assert_same(read(sorted(SAMPLES, key=lambda sample: (sample["id"], -sample["round"]))), CLEAN)


def test_an_ungraded_sample_is_left_out_of_k_and_reported():
    lost = next(sample for sample in SAMPLES if sample["side"] == "teacher")
    table = read([sample | {"correct": None} if sample is lost else sample for sample in SAMPLES])
    row = int(lost["id"])
    assert (table.original.counts.student_k[row], table.original.counts.teacher_k[row]) == (32, 31)
    assert snapshot(table)["heldout"] == snapshot(CLEAN)["heldout"]
    assert codes(table) == ["ungraded_samples"]
    assert_same(read_table(table.frame), table, notices=[])


def test_a_round_that_may_only_number_the_samples_is_asked_about():
    samples = [{"id": "a", "side": side, "round": place, "correct": 1} for side in SIDES for place in range(4)]
    with pytest.raises(Unclear, match="may only number"):
        read(samples)
    assert read(samples, columns={"round": None}).original.counts.student_k.tolist() == [4]
    assert read(samples, columns={"round": "round"}).heldout.counts.student_k.tolist() == [3]


def test_columns_that_vary_by_sample_or_side_become_detectors_of_that_side():
    extra = [
        sample | {"logprob": place, "mean": int(sample["id"]) + (sample["side"] == "teacher"), "delta": 0.5}
        for place, sample in enumerate(SAMPLES)
    ]
    table = read(extra)
    assert set(automatic(table)) - set(automatic(CLEAN)) == {"student_mean", "teacher_mean", "mean_logprob"}
    assert table.detectors["teacher_mean"].origin == "teacher"
    assert codes(table) == []


def test_a_stray_cell_does_not_make_a_questions_score_vary_by_sample():
    assert_same(read([SAMPLES[0] | {"entropy": "#DIV/0!"}, *SAMPLES[1:]]), CLEAN, notices=["stray_text"])


def test_the_students_per_sample_columns_follow_the_order_of_the_grades():
    header = "id,side,sample,correct,tokens,prediction,completion\n"
    student = f"a,student,2,0,30,07,{'x' * 200}\na,student,0,1,,B,y\na,student,1,,20,C,z\n"
    student += "b,student,0,1,5,,w\nb,student,1,1,6,,w\n"
    teacher = "a,teacher,0,1,99,D,v\nb,teacher,0,1,98,D,v\n"
    for table in (read(header + student + teacher), read(header + student, teacher=upload(header + teacher))):
        assert table.student_samples.row(0) == [1, 0]
        assert pa.array(table.frame["student_tokens"]).to_pylist() == [[None, 30], [5, 6]]
        assert pa.array(table.frame["student_prediction"]).to_pylist() == [["B", "07"], [None, None]]
        assert "student_completion" not in table.frame


def test_an_inspect_log_keeps_each_epochs_answer():
    table = read_table(FIXTURES / "student.eval", teacher=FIXTURES / "teacher.eval", metric="match")
    assert [len(answers) for answers in table.frame["student_answer"]] == [3, 3]


def test_an_id_that_may_name_the_sample_is_asked_about():
    samples = [sample | {"id": place, "question_id": sample["id"]} for place, sample in enumerate(SAMPLES)]
    assert "either could be the id" in refusal(run("student", samples), teacher=upload(run("teacher", samples)))
    assert snapshot(read(samples, columns={"id": "question_id"}))["original"] == snapshot(CLEAN)["original"]


def test_a_sample_written_twice_is_reported():
    text = "id,side,sample,correct\na,student,1,0\na,student,0,1\na,teacher,0,1\n"
    assert (read(text).student_samples.row(0), codes(read(text))) == ([1, 0], [])
    assert codes(read(text + "a,teacher,0,1\n")) == ["duplicate_samples"]


def test_a_row_without_a_condition_is_located():
    assert "row 2 (id 'a'): '' is empty" in refusal("id,side,correct\na,student,1\na,,0\na,teacher,0\n")


def test_two_runs_with_a_row_a_sample():
    teacher = sorted(run("teacher"), key=lambda sample: sample["id"], reverse=True)
    assert_same_and_rereadable(read(run("student"), teacher=upload(teacher)), CLEAN)


def test_two_runs_with_a_list_or_a_reward_a_question():
    student = [
        {"id": row["id"], "samples": row["student_samples"]} | {name: row[name] for name in list(row)[8:]}
        for row in FIRST
    ]
    teacher = [{"id": row["id"], "samples": row["teacher_samples"]} for row in FIRST if row["teacher_samples"]]
    assert_same_and_rereadable(read(student, teacher=upload(teacher[::-1])), read(FIRST))
    means = [
        without([row | {"win": np.mean(row["samples"])} for row in rows], "samples") for rows in (student, teacher)
    ]
    table = read(means[0], teacher=upload(means[1]), k=32, columns={"student_reward": "win", "teacher_reward": "win"})
    assert_same(table, read(no_lists(ROWS)))


def test_runs_that_cannot_be_paired():
    with pytest.raises(Unclear):
        read(run("student"))
    assert "share no id" in refusal(run("student"), teacher=upload("id,correct\nz,1\n"))
    assert "has no id" in refusal(run("student"), teacher=upload("correct\n1\n"))
    assert "already holds both sides" in refusal(ROWS, teacher=upload(run("teacher")))


@pytest.mark.parametrize(
    ("student", "teacher", "rows", "right", "notices"),
    [
        ("inspect_arc_qwen.json", "inspect_arc_sonnet.json", 3, (1, 3), ["unexplained_skips"]),
        ("inspect_arc_sonnet.json", "inspect_arc_qwen.json", 3, (3, 1), ["unexplained_skips"]),
        ("lm_eval_gsm8k_a.jsonl", "lm_eval_gsm8k_b.jsonl", 3, (1, 2), []),
        ("humaneval_a.jsonl", "humaneval_b.jsonl", 164, (93, 102), []),
        ("inspect_two_epochs.eval", "inspect_two_epochs.eval", 2, (3, 3), []),
    ],
)
def test_real_logs(real_data, student, teacher, rows, right, notices):
    table = read_table(real_data / "logs" / student, teacher=real_data / "logs" / teacher)
    counts = table.original.counts.take(table.labelled)
    assert (len(counts), (counts.student.sum(), counts.teacher.sum()), codes(table)) == (rows, right, notices)
    assert set(counts.student_k) == {2 if "epochs" in student else 1}
    with pytest.raises(Unclear):
        read_table(real_data / "logs" / student)


def test_a_real_log_without_scores_is_refused(real_data):
    with pytest.raises(RarscopeError, match="no scores"):
        read_table(real_data / "logs" / "inspect_unscored.eval")


def test_the_real_remeasured_table(real_data):
    table = read_table(real_data / "tables" / "cruxeval_remeasured.csv")
    kept = table.original.delta >= 0.4
    means = [round(found.delta[kept].mean(), 4) for found in (table.original, table.heldout)]
    assert (kept.sum(), means, table.notices) == (118, [0.5407, 0.3034], ())


def test_inspect_logs_compressed_with_zstd():
    files = {"source": FIXTURES / "student.eval", "teacher": FIXTURES / "teacher.eval"}
    with pytest.raises(Unclear) as asked:
        read_table(**files)
    assert list(asked.value.reading.metrics) == ["match", "includes"]
    matched, included = (snapshot(read_table(**files, metric=metric)) for metric in list(asked.value.reading.metrics))
    assert matched["id"] == ["007", "b"]
    assert matched["samples"] == [[[0, 1, 0], [0, 0, 0]], [[1, 1, 0], [1, 1, 1]]]
    assert included["samples"][0] == [[0, 1, 0], [0, 0, 1]]


def inspect_log(*values, status="success"):
    samples = [
        {"id": 1, "epoch": epoch, "input": "Q"}
        | ({"scores": {"judge": {"value": value}}} if value else {"error": {"message": "timeout"}})
        for epoch, value in enumerate(values, 1)
    ]
    return json.dumps({"status": status, "eval": {}, "samples": samples})


def test_inspect_errors_partial_credit_and_unfinished_runs():
    table = read(inspect_log("C", None, "N", float("nan"), status="error"), teacher=upload(inspect_log("C", "C")))
    assert (table.original.counts.student_k[0], table.original.delta[0]) == (2, 0.5)
    assert codes(table) == ["errored_rows", "unfinished_run", "ungraded_samples"]
    partial = read(inspect_log("P", "I"), teacher=upload(inspect_log("C")))
    assert (partial.original.delta[0], partial.original.counts) == (0.75, None)
    assert "'B' is not a number" in refusal(inspect_log("B"), teacher=upload(inspect_log("C")))


def lm_eval_log(target="t", **grades):
    line = {"doc_id": 0, "doc": {"question": "Q"}, "filtered_resps": [""], "metrics": ["em"], "target": target}
    return jsonl_text([line | {"filter": name, "em": grade} for name, grade in grades.items()])


def test_lm_eval_filters_are_chosen_never_pooled():
    student, teacher = lm_eval_log(strict=0, flexible=1), upload(lm_eval_log(strict=1, flexible=1))
    with pytest.raises(Unclear) as asked:
        read(student, teacher=teacher)
    assert list(asked.value.reading.metrics) == ["em,strict", "em,flexible"]
    assert [read(student, teacher=teacher, metric=name).original.delta[0] for name in ("em,strict", "flexible")] == [
        1,
        0,
    ]
    assert "no metric 'f1'" in refusal(student, teacher=teacher, metric="f1")
    assert codes(read(lm_eval_log(strict=0), teacher=upload(lm_eval_log("u", strict=1)))) == ["different_targets"]


def test_lm_eval_tasks_joined_in_one_file_are_refused():
    lines = [json.loads(lm_eval_log(strict=1)) | {"doc_hash": task} for task in "ab"]
    assert "gives one id to different questions" in refusal(jsonl_text(lines), teacher=upload(jsonl_text(lines)))


SCORES = [{name: row[name] for name in ("id", "entropy", "tokens")} for row in reversed(ROWS)]
UNSCORED = without(ROWS, "entropy", "tokens")


def test_scores_are_joined_by_id():
    assert_same_and_rereadable(read(UNSCORED, scores=upload(SCORES)), CLEAN)
    assert_same(read(ROWS, scores=upload(SCORES)), CLEAN)


def test_scores_with_unmatched_and_repeated_ids():
    table = read(UNSCORED, scores=upload([*SCORES[1:], SCORES[1], SCORES[1] | {"id": "stranger"}]))
    expected = read([*ROWS[:-1], ROWS[-1] | {"entropy": None, "tokens": None}])
    assert_same(table, expected, notices=["unmatched_ids", "duplicate_ids", "missing_scores"])
    assert "appears twice" in refusal(UNSCORED, scores=upload([*SCORES, SCORES[0] | {"tokens": 1}]))
    assert "never paired by position" in refusal(UNSCORED, scores=upload(without(SCORES, "id")))
    assert "share no id" in refusal(UNSCORED, scores=upload([row | {"id": int(row["id"])} for row in SCORES]))


def test_a_score_file_cannot_replace_a_column():
    table = read(ROWS, scores=upload([row | {"tokens": -row["tokens"]} for row in SCORES]))
    assert table.detectors["tokens (scores)"].scores.tolist() == (-CLEAN.detectors["tokens"].scores).tolist()


@pytest.mark.parametrize(
    "fresh",
    [FRESH, ROWS, [row | {"k_original": 0} for row in FRESH], [sample for sample in SAMPLES if sample["round"] == 2]],
    ids=["fresh only", "originals first", "no originals", "a row a sample"],
)
def test_fresh_samples_become_held_out(fresh):
    assert_same_and_rereadable(read(FIRST, remeasured=upload(fresh)), CLEAN)
    assert_same(read(without(FIRST, "k_original"), remeasured=upload(fresh)), CLEAN)


def test_fresh_samples_do_not_turn_a_skipped_question_into_a_labelled_one():
    skipped = next(row for row in ROWS if row["skipped_reason"])
    fresh = [*FRESH, FRESH[0] | {"id": skipped["id"]}]
    assert_same(read(FIRST, remeasured=upload(fresh)), CLEAN, notices=["no_original_samples"])
    late = next(sample for sample in SAMPLES if sample["id"] == skipped["id"]) | {"side": "teacher", "round": 2}
    assert_same(read([*SAMPLES, late]), CLEAN, notices=["no_original_samples"])


def test_fresh_samples_join_a_file_of_rewards():
    table = read(without(no_lists(ROWS), "k_original"), remeasured=upload(FRESH))
    assert_same(table, CLEAN, samples=snapshot(table)["samples"], k_inferred=True, notices=["rebuilt_lists"] * 2)


def test_fresh_samples_join_a_file_of_deltas():
    deltas = [{"id": row["id"], "delta": row["delta_rar"]} for row in ROWS if not row["skipped_reason"]]
    for fresh in (FRESH, ROWS):
        assert (
            read(deltas, remeasured=upload(fresh)).heldout.delta.tolist()
            == CLEAN.heldout.delta[CLEAN.labelled].tolist()
        )
    assert "repeats the deltas" in refusal(deltas, remeasured=upload(FIRST))


def test_held_out_samples_are_not_counted_twice():
    longer = [row | {f"{side}_samples": row[f"{side}_samples"] + [1] for side in SIDES} for row in ROWS[1:9]]
    longer = [row for row in longer if not row["skipped_reason"]]
    table = read(ROWS, remeasured=upload(longer))
    assert (set(table.heldout.counts.teacher_k), codes(table)) == ({0, 8, 9}, ["heldout_pooled"])
    assert "holds no sample" in refusal(ROWS, remeasured=upload(ROWS))


@pytest.mark.parametrize(
    ("fresh", "expected"),
    [
        (without(FRESH, "student_samples"), "half the winner's curse"),
        ([row | {"student_samples": []} for row in FRESH], "half the winner's curse"),
        ([row | {"student_samples": row["student_samples"][:32]} for row in ROWS], "half the winner's curse"),
        ([row | {"teacher_samples": row["teacher_samples"][::-1][:9]} for row in without(FIRST, "k_original")], "half"),
        (run("teacher"), "half the winner's curse"),
        (FIRST, "is a copy"),
        (no_lists(FIRST), "not fresh"),
        (without(ROWS, "k_original"), "not fresh"),
        (records(seed=1), "are not those of data.csv"),
    ],
    ids=range(9),
)
def test_samples_that_are_not_held_out_are_refused(fresh, expected):
    assert expected in refusal(FIRST, remeasured=upload(fresh, "fresh.csv"))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize(("column", "cell"), [("finish_reason", "stop"), ("capped", False), ("truncated", 0)])
def test_how_one_runs_samples_ended_says_nothing_about_the_other_run(side, column, cell):
    files = {name: [{"id": row, "correct": row % 2} for row in range(6)] for name in SIDES}
    files[side] = [row | {column: cell} for row in files[side]]
    table = read_table([upload(jsonl_text(rows), f"{name}.jsonl") for name, rows in files.items()])
    assert [name for name in table.frame if column in name] == [f"{side}_{column}"]
    assert records_caps(table) == (side == "teacher")
