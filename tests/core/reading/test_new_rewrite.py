import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from rarscope.core.export import export_bytes
from rarscope.core.reading import check_table
from tests.core.reading.helpers import assert_same, csv_text, jsonl_text, read, refusal, upload, without

STUDENT, TEACHER = "new_rewrite_student_samples", "new_rewrite_teacher_samples"
BASE = {"k_original": 2, "student_samples": [1, 0], "teacher_samples": [1, 1]}
ROWS = [
    {"id": "a", **BASE, STUDENT: None, TEACHER: None},
    {"id": "b", **BASE, STUDENT: [1, 0, 0, 0], TEACHER: [1, 1]},
    {"id": "c", **BASE, STUDENT: [1, 1], TEACHER: None},
    {"id": "d", **BASE, "student_samples": [1, 1], "teacher_samples": None, STUDENT: [0, 0], TEACHER: [1, 1]},
]
EXPECTED = [nan, 0.75, nan, nan]
PLAIN = without(ROWS, STUDENT, TEACHER)


def test_they_count_on_labelled_rows_with_both_sides_and_change_nothing_else():
    table = read(ROWS)
    assert_array_equal(table.new_rewrite.delta, EXPECTED)
    assert_same(table, read(PLAIN))
    assert read(PLAIN).new_rewrite is read([row | {STUDENT: None, TEACHER: None} for row in ROWS]).new_rewrite is None


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_they_survive_an_export_and_may_be_absent_from_the_first_rows(suffix):
    table = read(jsonl_text(PLAIN[:1] + ROWS[1:]), "data.jsonl")
    assert_array_equal(read(export_bytes(table.frame, suffix), f"again{suffix}").new_rewrite.delta, EXPECTED)


def test_one_side_alone_is_refused():
    assert "new-rewrite samples on one side only" in refusal(without(ROWS, STUDENT))


@pytest.mark.parametrize("main", [PLAIN, [{"id": name, "delta": 0.5 if name < "d" else None} for name in "abcd"]])
def test_a_second_file_is_joined_by_id_and_its_originals_are_not_held_out(main):
    table = read(main, remeasured=upload(ROWS[::-1], "new.csv"))
    assert_array_equal(table.new_rewrite.delta, EXPECTED)
    assert table.heldout is None


def test_a_second_file_may_add_rounds_but_not_contradict():
    def second(**changes):
        return upload([ROWS[0], ROWS[1] | changes], "new.csv")

    assert read(ROWS, remeasured=second(**{TEACHER: [1, 1, 0, 0]})).new_rewrite.delta[1] == 0.25
    assert "different new-rewrite samples" in refusal(ROWS, remeasured=second(**{TEACHER: [0, 1]}))
    assert "are not those of data.csv" in refusal(PLAIN, remeasured=second(student_samples=[0, 0]))


@pytest.mark.parametrize(
    ("rewrite", "status"),
    [
        ("<think>So it is true.</think> Al is tall.", "warning"),
        ("So it is true.\n</think>\nAl is tall.", "warning"),
        ("<think>So it is", "warning"),
        ("[THINK]So it is true.[/THINK]", "warning"),
        ("I think that Al is <b>tall</b>.", "ok"),
    ],
)
def test_the_leakage_check_looks_for_reasoning(rewrite, status):
    check = check_table(read(csv_text([{"delta": 0.5, "rewrite": text} for text in (rewrite, "Plain.")])))[4]
    assert (check.status, "1 of 2 rewrites contain the model's reasoning" in check.message) == (
        status,
        status == "warning",
    )
