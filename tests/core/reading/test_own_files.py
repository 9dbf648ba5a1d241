"""Files under a researcher's own names, where a wrong reading would give a plausible number."""

import pandas as pd
import pytest

from rarscope.core import simulate
from rarscope.core.data.errors import RarscopeError
from rarscope.core.reading import Unclear, read_table
from tests.core.reading.helpers import codes, jsonl_text, mean, question, read, upload

STUDENT, TEACHER = ([int(row % every == 0) for row in range(12)] for every in (4, 2))  # The mean delta is 0.25.


def two_runs(student, teacher, **options):
    return read(jsonl_text(student), "a.jsonl", teacher=upload(jsonl_text(teacher), "b.jsonl"), **options)


def runs_of(fields, **options):
    """`fields(grade, is_teacher)` gives a question's rows."""
    runs = (
        [{"id": row} | each for row, grade in enumerate(grades) for each in fields(grade, grades is TEACHER)]
        for grades in (STUDENT, TEACHER)
    )
    return two_runs(*runs, **options)


@pytest.mark.parametrize(
    "fields",
    [
        lambda grade, shaped: {"reward": shaped, "accuracy_reward": grade},
        lambda grade, shaped: {"reward": shaped, "metrics": {"accuracy": grade}},
        lambda grade, shaped: {"rewards": [shaped] * 2, "acc": [grade] * 2},
    ],
)
def test_an_accuracy_under_any_name_comes_before_a_shaped_reward(fields):
    table = runs_of(lambda grade, formatted: [fields(grade, 0.5 * grade + 0.4 * formatted)])
    assert mean(table) == 0.25
    assert "acc" in table.reading.graded[0]


def test_a_detector_named_after_accuracy_is_not_the_grade():
    table = runs_of(lambda grade, _: [{"reward": grade, "probe_accuracy": 0.3}])
    assert (mean(table), codes(table)) == (0.25, [])


@pytest.mark.parametrize(
    ("fields", "where"),
    [
        (lambda other: {"config": {"model": "ab"[other]}}, {"config.model": "a"}),
        (lambda other: {"num_fewshot": 5 * other}, {"num_fewshot": "0"}),
    ],
)
def test_a_nested_model_or_a_number_of_shots_is_not_more_samples(fields, where):
    def rows(grade, _):
        return [{"correct": grade} | fields(0), {"correct": 1} | fields(1)]

    with pytest.raises(Unclear, match="divides each question's rows"):
        runs_of(rows)
    assert mean(runs_of(rows, where=where)) == 0.25


def shuffled(column, spell):
    return (
        [{"id": place, column: spell(row), "correct": STUDENT[row]} for place, row in enumerate(order)]
        for order in (range(12), reversed(range(12)))
    )


@pytest.mark.parametrize("column", ["question_hash", "hash", "text", "instruction"])
def test_a_shuffled_run_is_paired_by_any_text_or_hash(column):
    table = two_runs(*shuffled(column, "question {}".format))
    assert (table.original.delta.tolist(), codes(table)) == ([0] * 12, ["runs_mismatched"])


def test_answers_that_recur_do_not_pair_runs():
    table = two_runs(*shuffled("text", lambda row: "AAAAAAAAAABC"[row]))
    assert (len(table.frame), codes(table)) == (12, [])


def test_other_gold_answers_stop_the_pairing():
    with pytest.raises(Unclear, match="expect different answers on 12 rows"):
        two_runs(*shuffled("ground_truth", str))


def test_lists_of_pass_and_fail():
    table = runs_of(lambda grade, _: [{"correct": [("FAIL", "pass")[grade], "fail"]}])
    assert (mean(table), codes(table)) == (0.125, ["grade_scale"])


def test_columns_of_percentages_are_proposed():
    rows = [{"plain %": 50 * own, "CoT %": 50 * taught} for own, taught in zip(STUDENT, TEACHER, strict=True)]
    assert question(rows).offers[0].flags[:3] == ("--pair", "plain %", "CoT %")
    assert mean(read(rows, pair=("plain %", "CoT %"))) == 0.125


@pytest.mark.parametrize("stems", [("step_0050", "step_0100"), ("step_0500", "step_1000"), ("a.012345", "b.912345")])
def test_numbered_runs_are_not_shards(tmp_path, stems):
    for stem, grades in zip(stems, (STUDENT, TEACHER), strict=True):
        pd.DataFrame({"id": range(12), "correct": grades}).to_parquet(tmp_path / f"{stem}.parquet")
    assert mean(read_table(tmp_path)) == 0.25


def test_a_float_for_a_number_of_rows_is_our_error():
    with pytest.raises(RarscopeError, match="give an integer"):
        simulate(rows=1e4)


def test_a_row_that_holds_a_named_condition_is_not_the_header():
    rows = [
        {"item": f"x{row}", "style": style, "verdict": grade}
        for style, grades in (("zero shot", STUDENT), ("few shot", TEACHER))
        for row, grade in enumerate(grades)
    ]
    asked = question(rows, pair=("zero shot", "few shot"))
    assert list(asked.reading.preview) == ["item", "style", "verdict"]
    assert asked.offers[0].outcome == "zero shot 25.0% → few shot 50.0%, on 12 questions at k = 1"


def test_marks_are_proposed_as_scores():
    rows = [{"before": 1 + row % 4, "after": 2 + row % 4} for row in range(12)]
    assert question(rows, pair=("before", "after")).offers[0].flags == ("--scale", "1", "5", "--k", "none")


def wide(**labels):
    return [
        {"id": row, "student_reward": own, "teacher_reward": taught} | labels
        for row, (own, taught) in enumerate(zip(STUDENT, TEACHER, strict=True))
    ]


@pytest.mark.parametrize("column", ["model", "condition", "llm"])
def test_a_row_a_question_for_each_of_two_models_is_asked_about(column):
    rows = wide(**{column: "a"}) + wide(**{column: "b"}, teacher_reward=1)
    assert question(rows).offers[0].flags == ("--where", f"{column}=a")
    table = read(rows, where={column: "a"})
    assert (mean(table), codes(table), table.reading.values[column]) == (0.25, [], ("a", "b"))
    pooled = read(rows, columns={"task": column})
    assert (mean(pooled), codes(pooled)) == (0.5, [])
    assert mean(read([row | {"rarscope_format": 1} for row in rows])) == 0.5


def test_an_id_in_merged_cells_does_not_hide_that_there_are_two_models():
    pairs = zip(wide(model="a"), wide(model="b", id=None, teacher_reward=1), strict=True)
    rows = [row for pair in pairs for row in pair]
    assert question(rows).offers[0].flags == ("--where", "model=a")
    assert [mean(read(rows, where={"model": model})) for model in "ab"] == [0.25, 0.75]


def test_ids_that_recur_for_other_questions_are_not_asked_about():
    texts = [row | {"question": f"{row['llm']}{row['id']}"} for row in wide(llm="a") + wide(llm="b")]
    assert [codes(read(rows)) for rows in (texts, wide(subject="a") + wide(subject="b"))] == [["duplicate_ids"]] * 2


def test_two_runs_of_one_name_are_told_apart(tmp_path):
    paths = [tmp_path / folder / "10.jsonl" for folder in ("base", "tuned")]
    for path, grades in zip(paths, (STUDENT, TEACHER), strict=True):
        path.parent.mkdir()
        path.write_text(jsonl_text({"id": row, "acc": grade} for row, grade in enumerate(grades)))
    reading = read_table(paths[0], teacher=paths[1]).reading
    assert reading.runs == tuple(file.name for file in reading.files) == ("base/10.jsonl", "tuned/10.jsonl")
    student, teacher = (upload(path.read_bytes(), path.name) for path in paths)
    assert read_table(student, teacher=teacher).reading.runs == ("10.jsonl (student)", "10.jsonl (teacher)")


@pytest.mark.parametrize("name", ["acc", "correct", "accuracy_reward"])
def test_lists_of_rewards_are_graded_only_if_the_accuracy_is_their_mean(name):
    shaped = runs_of(lambda grade, formatted: [{"rewards": [grade, int(formatted)], name: grade}])
    assert (mean(shaped), set(codes(shaped))) == (0.25, {"accuracy_preferred"})
    plain = runs_of(lambda grade, _: [{"rewards": [grade, 0], name: grade / 2}])
    assert (mean(plain), plain.reading.graded, codes(plain)) == (0.125, ("rewards", "rewards"), [])


@pytest.mark.parametrize("lists", ["samples", "rewards"])
def test_lists_come_before_their_own_count(lists):
    table = runs_of(lambda grade, _: [{lists: [grade, 1, 1, 0], "correct": grade + 2}])
    assert (mean(table), table.reading.graded, codes(table)) == (0.0625, (lists, lists), [])


@pytest.mark.parametrize("pair", [("student", "teacher"), ("direct", "cot")])
@pytest.mark.parametrize(("suffix", "rewards"), [("reward", (0.1, 0.9)), ("rewards", ([0, 0], [1, 1]))])
def test_each_sides_accuracy_comes_before_its_reward(pair, suffix, rewards):
    shaped = {f"{name}_{suffix}": reward for name, reward in zip(pair, rewards, strict=True)}
    rows = [shaped | {f"{pair[0]}_acc": a, f"{pair[1]}_acc": b} for a, b in zip(STUDENT, TEACHER, strict=True)]
    table = read(rows, pair=pair)
    assert (mean(table), codes(table)) == (0.25, ["accuracy_preferred"])
    assert read(rows, pair=tuple(shaped)).reading.graded == tuple(shaped)


def test_a_question_keeps_its_text_however_its_samples_space_it():
    table = runs_of(lambda grade, _: [{"question": f"What is{space}it?", "correct": grade} for space in " \u00a0"])
    assert set(table.column("question")) == {"What is it?"}


def test_a_students_score_is_never_its_reward_in_silence():
    assert codes(read("student_score,teacher_score\n0.25,0.5\n")) == ["graded_by_score"] * 2
    assert codes(read("student_score,teacher_score\n0,1\n")) == []
    assert codes(read("student_score,delta\n0.25,0.5\n", columns={"student_reward": "student_score"})) == []
    detector = "student_score,delta\n0.9,0.5\n0.2,-0.125\n"
    assert question(detector).offers[0].flags == ("--column", "student_reward=")
    listed = 'student_score,student_samples,teacher_samples\n0.9,"[0,0]","[1,1]"\n0.2,"[0,1]","[1,1]"\n'
    for table in (read(detector, columns={"student_reward": None}), read(listed)):
        assert (table.detectors["student_score"].automatic, codes(table)) == (True, [])
