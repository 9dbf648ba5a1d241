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
    assert "accuracy_preferred" in codes(table)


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


def test_other_gold_answers_are_reported():
    assert codes(two_runs(*shuffled("ground_truth", str))) == ["different_targets"]


def test_lists_of_pass_and_fail():
    table = runs_of(lambda grade, _: [{"correct": [("FAIL", "pass")[grade], "fail"]}])
    assert (mean(table), codes(table)) == (0.125, ["grade_scale"])


def test_columns_of_percentages_are_proposed():
    rows = [{"plain %": 50 * own, "CoT %": 50 * taught} for own, taught in zip(STUDENT, TEACHER, strict=True)]
    assert question(rows).flags[:3] == ("--pair", "plain %", "CoT %")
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
    assert mean(read(rows, pair=("zero shot", "few shot"), columns=asked.roles)) == 0.25


def test_marks_are_proposed_as_scores():
    rows = [{"before": 1 + row % 4, "after": 2 + row % 4} for row in range(12)]
    assert question(rows, pair=("before", "after")).flags == ("--scale", "1", "5", "--k", "none")
