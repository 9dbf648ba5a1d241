"""Finding the two conditions under any names, and asking where a file does not say."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rarscope.core import analyze
from rarscope.core.data.errors import RarscopeError
from rarscope.core.export import export_bytes
from rarscope.core.reading import Spec, Unclear, pair_table, read_runs, read_table
from tests.core.reading.helpers import automatic, codes, jsonl_text, mean, question, read, refusal, upload

CASES = Path(__file__).parent / "fixtures" / "cases"
BASE, COT = [1, 0, 0, 1, 0, 0], [1, 1, 0, 1, 1, 1]  # a mean delta of 0.5


def run(grades, column="correct", **others):
    return [{"id": f"q{place}", column: grade} | others for place, grade in enumerate(grades)]


def test_conditions_with_their_own_names():
    path = CASES / "own-conditions" / "results.csv"
    assert question(path.read_text()).offers[0].flags == ("--pair", "direct", "cot")
    table = read_table(path, pair=("direct", "cot"))
    assert (mean(table), table.reading.pair, table.reading.graded) == (0.25, ("direct", "cot"), ("correct", "correct"))
    assert mean(read_table(path, pair=("COT", "direct"))) == -0.25
    assert "has no condition 'tot'. It has: 'direct', 'cot'" in refusal(path.read_text(), pair=("direct", "tot"))


def test_a_pair_finds_its_column_and_leaves_other_conditions_unread():
    rows = run(BASE, prompt_kind="a") + run(["broken"] * 6, prompt_kind="b") + run(COT, prompt_kind="c")
    assert mean(read(rows, pair=("a", "c"))) == 0.5


@pytest.mark.parametrize(
    ("header", "pair"),
    [
        ("acc_base,acc_rephrased", ("acc_base", "acc_rephrased")),
        ("Base Accuracy,Base CoT Accuracy", ("base", "base_cot")),
        ("gpt-3.5,gpt-4", ("gpt-3.5", "gpt-4")),
        ("student_reward,teacher_reward", ("only", "names")),
    ],
)
def test_a_pair_of_columns(header, pair):
    text = f"id,{header},grade\n" + "".join(
        f"q{n},{a},{b},{n + 3}\n" for n, (a, b) in enumerate(zip(BASE, COT, strict=True))
    )
    table = read(text, pair=pair)
    assert (mean(table), table.reading.pair, table.reading.graded) == (0.5, pair, tuple(header.split(",")))
    assert "grade" in automatic(table)


def test_a_pair_of_list_columns_and_of_counts():
    assert mean(read('a,b\n"[0,0]","[1,0]"\n', pair=("a", "b"))) == 0.5
    assert read("a,b\n1,5\n0,1\n", pair=("a", "b"), k=8).original.counts.teacher.tolist() == [5, 1]
    assert "no results for 'direct'" in refusal("student_acc,teacher_acc,cot_acc\n0,1,1\n", pair=("direct", "cot"))


@pytest.mark.parametrize(
    ("text", "shape", "flags"),
    [
        ("id,acc_base,acc_rephrased,grade\na,0,1,3\nb,1,1,5\n", "columns", "--pair acc_base acc_rephrased"),
        ("id,acc_rephrased,acc_base,grade\na,0,1,1\nb,1,1,0\n", "columns", "--pair acc_base acc_rephrased"),
        ("id,before,after,entropy\na,0,1,.3\nb,1,1,.5\n", "columns", "--pair before after"),
        ("id,model,correct\na,x,1\na,y,0\n", "condition", "--column side=model --pair x y"),
        ("id,score_a,score_b\na,2,7\nb,9,10\n", "columns", "--pair score_a score_b --scale 0 10 --k none"),
    ],
)
def test_an_unclear_file_gets_a_best_reading(text, shape, flags):
    asked = question(text)
    assert asked.reading.shape == shape
    assert " ".join(asked.offers[0].flags) == flags
    assert list(asked.reading.preview) == text.split("\n")[0].split(",")


@pytest.mark.parametrize("header", ["id,accuracy", "id,student_reward", "item,ok"])
def test_one_run_asks_for_a_second(header):
    asked = question(f"{header}\na,0\nb,1\n")
    assert (asked.needs_run, asked.offers, asked.reading.shape) == (True, (), "runs")
    assert asked.candidates == (f"{header.split(',')[1]}: mean 0.5, from 0 to 1",)


def test_three_conditions_are_gathered_once_and_paired_at_will():
    rows = run(BASE, condition="a") + run(COT, condition="b") + run([0] * 4, condition="c")
    assert "3 conditions: 'a', 'b', 'c'" in refusal(rows)
    runs = read_runs(upload(rows), Spec(needs="any pair"))
    assert runs.names == ("a", "b", "c")
    assert [mean(pair_table(runs, *pair)) for pair in ("ab", "ba", "ac", "ab")] == [0.5, -0.5, -0.5, 0.5]
    wide = read_runs(upload("a,b,c\n0,1,0.25\n"), Spec(conditions=("a", "b", "c"), needs="conditions"))
    assert [mean(pair_table(wide, *pair)) for pair in ("ab", "bc")] == [1, -0.75]
    with pytest.raises(RarscopeError, match="two different conditions"):
        pair_table(runs, "a", "z")


def test_real_conditions(real_data):
    path = real_data / "cruxeval_six_conditions.csv"
    runs = read_runs(path, Spec(needs="conditions"))
    first, *others = runs.names
    found = [100 * pair_table(runs, first, other).original.teacher.mean() for other in others]
    assert sorted(found) == pytest.approx([36.2875, 42.7625, 47.475, 48.4, 56.475])
    assert read_table(path, pair=(first, others[0])).original.student.mean() == pytest.approx(0.39325)


@pytest.mark.parametrize("column", ["model", "filter", "model_name", "wording"])
def test_a_column_that_divides_each_question_is_not_more_samples(column):
    student = run(BASE, **{column: "x"}) + run([1] * 6, **{column: "y"})
    teacher = run(COT, **{column: "x"}) + run([0] * 6, **{column: "y"})
    both = [row | {"side": side} for side, rows in (("student", student), ("teacher", teacher)) for row in rows]
    for content, options in ((both, {}), (student, {"teacher": upload(teacher)})):
        assert question(content, **options).offers[0].flags == ("--where", f"{column}=x")
        table = read(content, where={column: "x"}, **options)
        assert (mean(table), set(table.original.counts.student_k), table.reading.where) == (0.5, {1}, {column: ("x",)})
        assert set(read(content, columns={"sample": column}, **options).original.counts.student_k) == {2}
        assert "It has: 'x', 'y'" in refusal(content, where={column: "z"}, **options)


@pytest.mark.parametrize("column", ["seed", "run", "prediction", "model_answer"])
def test_columns_of_true_samples_are_not_asked_about(column):
    student = run(BASE, **{column: "x"}) + run(BASE, **{column: "y"})
    assert set(read(student, teacher=upload(run(COT))).original.counts.student_k) == {2}


def test_where_does_not_select_by_the_result():
    assert "that is a selection" in refusal("student_reward,teacher_reward\n0,1\n0,0\n", where={"teacher_reward": 1})


def test_a_count_of_steps_divides_nothing():
    student = [row | {"step": place} for place, row in enumerate(run(BASE) * 2)]
    assert mean(read(student, teacher=upload(run(COT)))) == 0.5


def test_a_model_that_differs_by_side_divides_nothing():
    assert mean(read(run(BASE, side="student", model="x") + run(COT, side="teacher", model="y"))) == 0.5


def test_tasks_that_number_their_own_questions():
    student, teacher = run(BASE, task="a") + run(BASE, task="b"), upload(run(BASE, task="b") + run(COT, task="a"))
    assert question(student, teacher=teacher).offers[0].flags == ("--column", "task=task")
    table = read(student, teacher=teacher, columns={"task": "task"})
    assert (len(table), mean(table), table.column("id")[0]) == (12, 0.25, "a/q0")
    assert mean(read(student, teacher=teacher, columns={"task": "task"}, where={"task": "a"})) == 0.5


def test_an_accuracy_comes_before_a_shaped_reward():
    files = {"source": CASES / "shaped-reward" / "step0.jsonl", "teacher": CASES / "shaped-reward" / "step50.jsonl"}
    table = read_table(**files)
    assert (mean(table), table.reading.graded, set(codes(table))) == (0, ("acc", "acc"), {"accuracy_preferred"})
    for options in ({"columns": {"correct": "reward"}}, {"metric": "reward"}):
        assert mean(read_table(**files, **options)) == pytest.approx(0.2)
    wide = read("student_reward,teacher_reward,student_acc,teacher_acc\n0.1,0.3,0,0\n")
    assert (mean(wide), codes(wide)) == (0, ["accuracy_preferred"])
    assert codes(read("student_reward,teacher_reward,student_acc,teacher_acc\n0,1,0,1\n")) == []


def test_a_score_is_not_taken_as_the_grade_in_silence():
    student, teacher = ([row | {"score": n / 7} for n, row in enumerate(run(side, "hit"))] for side in (BASE, COT))
    assert question(student, teacher=upload(teacher)).offers[0].flags == ("--column", "correct=hit")
    table = read(student, teacher=upload(teacher), columns={"correct": "hit"})
    assert (mean(table), "score" in automatic(table), codes(table)) == (0.5, True, [])
    assert set(codes(read(run([0.3], "score"), teacher=upload(run([0.4], "score"))))) == {"graded_by_score"}


def test_runs_graded_by_different_columns():
    asked = question(run(BASE), teacher=upload(run(COT, "hit")))
    assert asked.offers[0].flags == ("--column", "teacher_reward=hit")
    table = read(run(BASE), teacher=upload(run(COT, "hit")), columns={"teacher_reward": "hit"})
    assert (mean(table), codes(table)) == (0.5, ["runs_mismatched"])


@pytest.mark.parametrize(("wrong", "right"), [("fail", "PASS"), (-1, 1), (0, 100)])
def test_grades_on_other_scales(wrong, right):
    base, cot = ([right if grade else wrong for grade in side] for side in (BASE, COT))
    wide = [{"student_reward": a, "teacher_reward": b} for a, b in zip(base, cot, strict=True)]
    tables = [
        read(wide),
        read(run(base), teacher=upload(run(cot))),
        read(run(base, side="student") + run(cot, side="teacher")),
    ]
    assert [(mean(table), set(codes(table))) for table in tables] == [(0.5, {"grade_scale"})] * 3
    assert mean(read(run(base), teacher=upload(run([right] * 6)))) == pytest.approx(2 / 3)


def test_lists_of_minus_one_and_one():
    assert read('student_samples,teacher_samples\n"[-1,1]","[1,1]"\n').original.counts.student.tolist() == [1]


def test_a_scale_that_the_grades_do_not_prove_is_asked_for():
    text = "student_reward,teacher_reward,delta\n1,5,4\n3,4,1\n2,2,0\n"
    assert question(text).offers[0].flags == ("--scale", "1", "5", "--k", "none")
    table = read(text, scale=(1, 5), k="none")
    assert (table.original.delta.tolist(), codes(table)) == ([1, 0.25, 0], [])
    assert read_table(table.frame).original.delta.tolist() == [1, 0.25, 0]
    assert "'5' is outside 1 to 4" in refusal(text, scale=(1, 4))
    with pytest.raises(Unclear):  # fractions beside percentages
        read("student_reward,teacher_reward\n0.5,75\n0.25,90\n")


def test_runs_without_ids_pair_on_the_questions_text():
    table = read_table(CASES / "plus-minus-one" / "step0.jsonl", teacher=CASES / "plus-minus-one" / "step50.jsonl")
    assert (len(table), set(table.original.counts.teacher_k), mean(table)) == (8, {2}, 0.25)
    assert codes(table) == ["grade_scale", "paired_by_text"]
    scores = pd.DataFrame({"input": table.column("input")[::-1], "probe": range(8)})
    table = read_table(CASES / "plus-minus-one", scores=scores)
    assert table.detectors["probe"].scores.tolist() == list(range(8))[::-1]


def test_equal_ids_that_hold_different_questions():
    table = read_table(CASES / "shuffled-ids" / "plain.jsonl", teacher=CASES / "shuffled-ids" / "hinted.jsonl")
    assert (table.original.delta.tolist(), codes(table)) == ([0] * 40, ["runs_mismatched"])


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.permutations(range(12)), st.integers(6, 12))
def test_any_shuffle_of_a_run_pairs_the_same_questions(order, kept):
    student = pd.DataFrame({"id": range(12), "question": [f"Q{n}" for n in range(12)], "reward": np.arange(12) / 11})
    teacher = student.iloc[order[:kept]].assign(id=range(kept))
    table = read_table(student, teacher=teacher)
    assert table.original.delta[table.labelled].tolist() == [0] * kept


def test_rephrased_questions_stay_paired_by_id():
    student = [row | {"question": f"Q{n}"} for n, row in enumerate(run(BASE))]
    teacher = [row | {"question": f"Put another way, Q{n}"} for n, row in enumerate(run(COT))]
    assert (mean(table := read(student, teacher=upload(teacher))), codes(table)) == (0.5, [])
    teacher[0]["question"] = "Q3"
    assert (mean(table := read(student, teacher=upload(teacher))), codes(table)) == (0.5, ["runs_mismatched"])


def test_objects_keyed_by_id():
    files = {"source": CASES / "keyed-json" / "plain.json", "teacher": CASES / "keyed-json" / "think.json"}
    with pytest.raises(Unclear, match="--column correct=graded"):
        read_table(**files)
    table = read_table(**files, columns={"correct": "graded"})
    assert (len(table), set(table.original.counts.student_k), mean(table)) == (8, {2}, 0.125)


@pytest.mark.parametrize(
    ("write", "columns"),
    [
        (lambda grades: {f"q{n}": [grade] for n, grade in enumerate(grades)}, {"correct": "value"}),
        (lambda grades: {f"q{n}": grade for n, grade in enumerate(grades)}, {"correct": "value"}),
        (lambda grades: {str(n): {"passed": grade} for n, grade in enumerate(grades)}, {}),
        (lambda grades: {f"q{n}": [{"passed": grade}] * 2 for n, grade in enumerate(grades)}, {}),
        (lambda grades: {"errors": [{"text": "x"}], "rows": run(grades, "ok")}, {"correct": "rows.ok"}),
        (
            lambda grades: [{"doc": {"n": n}, "eval": {"ok": g}} for n, g in enumerate(grades)],
            {"id": "doc.n", "correct": "eval.ok"},
        ),
        (lambda grades: [{"id": n, "tries": [{"ok": g}] * 3} for n, g in enumerate(grades)], {"correct": "tries.ok"}),
    ],
    ids=range(7),
)
def test_nested_json(write, columns):
    student, teacher = (json.dumps(write(grades)) for grades in (BASE, COT))
    table = read(student, "a.json", teacher=upload(teacher, "b.json"), columns=columns)
    assert (len(table), mean(table)) == (6, 0.5)


def test_a_pair_of_dotted_paths_and_of_keys():
    rows = [{"direct": {"acc": a}, "cot": {"acc": b}} for a, b in zip(BASE, COT, strict=True)]
    assert question(jsonl_text(rows)).offers[0].flags == ("--pair", "direct.acc", "cot.acc")
    assert mean(read(jsonl_text(rows), pair=("direct.acc", "cot.acc"))) == 0.5
    assert mean(read_table(pd.DataFrame(rows), pair=("direct", "cot"))) == 0.5
    assert mean(read(json.dumps({"direct": run(BASE), "cot": run(COT)}), pair=("direct", "cot"))) == 0.5


def test_nested_fields_that_nobody_asked_for_are_no_detectors():
    assert automatic(read(jsonl_text([{"delta": n / 4, "meta": {"n": n}} for n in range(3)]))) == []


@pytest.mark.parametrize(
    "text",
    [
        "id,student_reward,teacher_reward,side,correct\na,0,1,left,1\nb,1,1,right,0\n",
        "student_acc_pct,teacher_acc_pct\n0,50\n1,51\n",
        '{"k": 2, "id": "run", "prompt": "x", "rows": [{"delta": 0.5}]}',
        '{"details": [{"question_id": "a", "pred": "x", "answer": "y", "delta": 0.5}]}',
        '{"a": {"student": 0, "teacher": 0.5}}',
    ],
    ids=range(5),
)
def test_plain_files_that_resemble_another_shape(text):
    assert mean(read(text)) == 0.5


def test_an_unknown_header_settles_the_separator():
    assert question("a;b;note\n0;1;x, y, z, w\n1;1;p, q, r, s\n").offers[0].flags == ("--pair", "a", "b")


def test_counts_out_of_k_in_two_runs():
    table = read("id,student_correct,k\na,1,4\nb,0,4\n", teacher=upload("id,teacher_correct,k\na,3,4\nb,1,4\n"))
    assert (table.original.delta.tolist(), codes(table)) == ([0.5, 0.25], ["grade_scale"])


@pytest.mark.parametrize("column", ["side", "round"])
def test_lists_where_labels_belong_are_refused(column):
    with pytest.raises(RarscopeError):
        read(jsonl_text(run(BASE, side="student") + run(COT, **{"side": "teacher", column: [[1]]})))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            'student_samples,teacher_samples,other,delta\n"[0,0]","[0,1]","[1,1]",0.5\n',
            {"pair": ("student_samples", "other")},
        ),
        ('student_samples,teacher_samples,delta\n"[1,1]","[0,0]",-1\n', {"pair": ("teacher", "student")}),
        ("before,after\n1,5\n", {"pair": ("before", "after"), "scale": (1, 5)}),
        ("input,side,acc,reward\nQ,student,0,0.2\nQ,teacher,1,0.7\n", {}),
    ],
    ids=range(4),
)
def test_an_export_opens_as_it_was_read(content, options):
    analysis = analyze(read(content, **options))
    exported = export_bytes(analysis.to_frame(analysis.select("delta", 0)), ".csv")
    assert (mean(analysis.table), mean(read(exported))) == (1, 1)
