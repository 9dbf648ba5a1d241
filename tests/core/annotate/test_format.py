"""What annotate writes opens as it is, and so does what it wrote when each format was new."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from rarscope.core.annotate.grading import GRADER
from rarscope.core.reading import read_table
from tests.core.annotate.loopback import REWRITE_MARK, choice, completion, error, read_rows

# Never regenerate these files: they stand for the files that users already have.
FORMAT_1 = Path(__file__).with_name("format_1.jsonl")
FORMAT_2 = Path(__file__).with_name("format_2.jsonl")
UNITS_1 = Path(__file__).with_name("format_1_units.jsonl")
UNITS_2 = Path(__file__).with_name("format_2_units.jsonl")


def test_a_format_1_file_opens():
    table = read_table(FORMAT_1)
    assert list(table.column("id")) == ["000", "001", "002", "003", "004"]
    assert_array_equal(table.original.delta, [0.75, 0.5, 0, 0, nan])
    assert_array_equal(table.heldout.delta, [0.5, 0, nan, nan, nan])
    assert (table.gate, table.notices) == (0.75, ())
    offered = {name for name, detector in table.detectors.items() if detector.automatic and not detector.built_in}
    assert offered == {"QDep", "rewrite_tokens", "student_answer_entropy"}


def test_a_format_1_file_can_be_remeasured(bench):
    bench.remeasure(source=FORMAT_1)
    assert [len(row["student_samples"]) for row in read_rows(bench.remeasured)] == [10, 10, 8, 8, 4]
    assert {request.body["max_tokens"] for request in bench.server.requests} == {64}


def test_a_format_1_file_resumes_in_format_1(bench):
    bench.output.write_bytes(FORMAT_1.read_bytes())
    bench.write_questions(6, QDep=[2] * 6)
    assert "grades by exact match, which stay" in bench.annotate("--keep-texts", "--max-tokens", 64)
    *kept, added = read_rows(bench.output)
    assert kept == read_rows(FORMAT_1)
    assert (added["annotation_format"], added["delta_rar"], set(added)) == (1, 0.75, set(kept[0]))
    assert added["annotation"]["seeds"][0]["grader"] == GRADER
    assert_array_equal(read_table(bench.output).original.delta, [0.75, 0.5, 0, 0, nan, 0.75])


def test_a_file_with_an_entropy_column_gets_it_on_every_row(bench):
    bench.output.write_bytes(UNITS_2.read_bytes())
    bench.write_questions(4, answer=["5 m"] * 4)
    bench.annotate("--keep-texts")
    assert read_rows(bench.output)[3]["student_answer_entropy"] == pytest.approx(0.811278)


@pytest.mark.parametrize("stored", [UNITS_1, UNITS_2])
def test_a_later_round_is_graded_anew_on_both_sides_and_stored_grades_stay(bench, stored):
    bench.server.script = lambda request: completion(
        choice(r"\boxed{5 km}" if request.body["seed"] % 2 else r"\boxed{5.0 m}")
    )
    assert "which stay as they are" in bench.remeasure("--k", 2, source=stored)
    before, after = read_rows(stored)[0], read_rows(bench.remeasured)[0]
    for side in ("student_samples", "teacher_samples"):
        assert after[side] == [*before[side], 1, 0]
    assert [used.get("grader") for used in after["annotation"]["seeds"]] == [None, GRADER]


def test_a_higher_gate_never_pairs_one_graders_student_with_anothers_teacher(bench):
    """The old grader accepted 5 km for 5 m in row 001, and graded row 002 as today's does."""
    bench.output.write_bytes(UNITS_2.read_bytes())
    bench.write_questions(3, answer=["5 m"] * 3)
    bench.server.script = lambda request: request.side != "rewrite" and completion(choice(r"\boxed{5 km}"))
    bench.annotate("--keep-texts", "--gate", 1)
    before, (labelled, misgraded, confirmed) = read_rows(UNITS_2), read_rows(bench.output)
    assert labelled == before[0] | {"gate": 1}
    assert (misgraded["student_reward"], misgraded["delta_rar"]) == (0, 0)
    set_aside = misgraded["annotation"]["superseded"]
    assert (set_aside["student_samples"], set_aside["grader"]) == ([1] * 4, "math-verify 0.9.0")
    assert set_aside["student_texts"] == before[1]["student_texts"]
    assert set_aside["student"] != misgraded["annotation"]["seeds"][0]["student"]
    assert (confirmed["student_texts"], confirmed["delta_rar"]) == (before[2]["student_texts"], -1)
    assert {row["annotation"]["seeds"][0]["grader"] for row in (misgraded, confirmed)} == {GRADER}
    assert {request.number for request in bench.server.requests if request.side == "student"} == {1}
    assert_array_equal(read_table(bench.output).original.delta, [before[0]["delta_rar"], 0, -1])


def test_logic_grades_are_confirmed_from_the_stored_answers_alone(bench):
    bench.annotate()
    bench.output.write_text(bench.output.read_text().replace(GRADER, "an earlier grader"))
    bench.annotate("--gate", 1)
    assert {request.side for request in bench.server.requests} == {"rewrite", "teacher"}


def test_a_format_1_file_takes_a_new_rewrite_without_its_reasoning(bench):
    bench.output.write_text(FORMAT_1.read_text().replace('"RESTATED with seed 1394897160', '"<think>True</think>'))
    assert "1 of 4 stored rewrites hold the model's reasoning" in bench.remeasure("--k", 1)
    bench.remeasured.unlink()
    rewrite = completion(choice(f"<think>True</think>{REWRITE_MARK}"))
    bench.server.script = lambda request: request.side == "rewrite" and rewrite
    assert "reasoning" not in bench.remeasure("--new-rewrite").split("Re-measured")[0]
    row = read_rows(bench.remeasured)[0]
    assert (row["new_rewrites"], row["new_rewrite_teacher_samples"]) == ([REWRITE_MARK], [1, 1, 1, 0])


def test_a_format_2_file_opens_and_takes_both_kinds_of_round(bench):
    table = read_table(FORMAT_2)
    assert_array_equal(table.original.delta, [0.75, 0.5, 0.25, 0, nan])
    assert_array_equal(table.heldout.delta, [0.5, 0, -0.5, -0.5, nan])
    assert_array_equal(table.new_rewrite.delta, [0.5, 0.25, nan, nan, nan])
    assert table.notices == ()
    bench.remeasure("-o", bench.output, "--k", 1, source=FORMAT_2)
    bench.remeasure("--new-rewrite", "--k", 3)
    row = read_rows(bench.remeasured)[0]
    assert [len(row[name]) for name in ("teacher_logprobs", "new_rewrite_teacher_answers", "new_rewrites")] == [7, 7, 2]


def test_new_rows_keep_every_format_1_column_and_type_but_the_entropy(bench):
    def shape(value):
        if isinstance(value, dict):
            return {(name, *path) for name, item in value.items() for path in shape(item)}
        return (
            {(list, *path) for item in value for path in shape(item)} if isinstance(value, list) else {(type(value),)}
        )

    bench.write_questions(5, QDep=[2] * 5)
    bench.annotate("--keep-texts")
    bench.remeasure()
    assert shape(read_rows(FORMAT_1)) - shape(read_rows(bench.remeasured)) == {(list, "student_answer_entropy", float)}


def test_a_remeasurement_opens_alone_and_beside_its_source(bench):
    bench.annotate("--samples-per-request", 4)
    assert read_table(bench.output).heldout is None
    bench.server.script = lambda request: completion(choice(f"\\boxed{{{request.side == 'student'}}}"))
    bench.remeasure("--k", 2)
    for table in (read_table(bench.remeasured), read_table(bench.output, remeasured=bench.remeasured)):
        assert_array_equal(table.original.delta, [0.75, 0.5, 0.25, 0, nan])
        assert_array_equal(table.heldout.delta, [-1, -1, -1, -1, nan])
        assert table.notices == ()


def test_a_half_raised_gate_opens_with_a_warning(bench):
    bench.annotate("--gate", 0.25)
    bench.server.script = lambda request: request.number == 2 and error(500)
    bench.annotate(exit_code=1)
    table = read_table(bench.output)
    assert_array_equal(table.original.delta, [0.75, 0.5, nan, 0, nan])
    assert table.notices


def test_the_two_kinds_of_remeasurement_open_apart_however_the_files_are_given(bench):
    same, new, both = bench.remeasured, bench.folder / "new.jsonl", bench.folder / "both.jsonl"
    bench.annotate()
    bench.remeasure()
    bench.server.script = lambda request: request.side == "teacher" and completion(choice(r"\boxed{False}"))
    bench.remeasure("--new-rewrite", "-o", new)
    bench.remeasure("--new-rewrite", "-o", both, source=same)
    for main, second in (
        (both, None),
        (bench.output, both),
        (same, new),
        (new, same),
        (new, both),
        (bench.output, new),
    ):
        table = read_table(main, remeasured=second)
        assert_array_equal(table.new_rewrite.delta, [0, -0.25, -0.5, -0.75, nan])
        assert_array_equal(table.original.delta, [0.75, 0.5, 0.25, 0, nan])
        assert table.notices == ()
        if (main, second) == (bench.output, new):
            assert table.heldout is None
        else:
            assert_array_equal(table.heldout.delta, table.original.delta)
    found = json.loads(bench.invoke(["analyze", both, "--by", "delta", "--threshold", 0.5, "--json"]))["selection"]
    assert [found[name]["value"] for name in ("heldout", "new_rewrite", "rewrite_luck")] == [0.625, -0.125, 0.75]


def test_our_own_output_gives_exact_left_out_detectors(bench):
    both = bench.folder / "both.jsonl"
    bench.annotate("--logprobs")
    bench.remeasure("--k", 1)
    bench.remeasure("--new-rewrite", "-o", both, source=bench.remeasured)
    detectors, rows = read_table(both).detectors, read_rows(bench.output)
    per_sample = {name for name, detector in detectors.items() if detector.column}
    assert per_sample == {"answer_entropy", "agreement", "mean_tokens", "mean_logprobs"}
    assert all(detectors[name].automatic and detectors[name]._left_out for name in per_sample)
    assert detectors["answer_entropy"].scores == pytest.approx([0, 0.811278, 1, 0.811278, 0])

    left_out, row = detectors["mean_logprobs"]._left_out, rows[1]
    assert left_out.scores[:, 1] == pytest.approx([np.delete(row["student_logprobs"], j).mean() for j in range(4)])
    assert left_out.correct[:, 1].tolist() == row["student_samples"]
