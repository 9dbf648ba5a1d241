"""What may be proposed as a grade, a pair or the conditions. The layouts are published ones, with made-up values."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rarscope.core import compare
from rarscope.core.reading import Unclear, read_table
from tests.core.reading.helpers import codes, jsonl_text, mean, offers, question, read, refusal, upload

ROWS = 60


def grades(right):
    """Right on exactly this many of the rows, in an order of its own."""
    return np.random.default_rng(right).permutation(ROWS) < right


def table(**columns):
    return pd.DataFrame({"id": [f"q{row}" for row in range(ROWS)], **columns}).to_csv(index=False)


def answered(words, gold_name="gold"):
    """Three prompts' answers to a question with two choices, right on 36, 54 and 48 rows."""
    gold, spelled = grades(40), np.array(words)
    answers = {"zero_shot": gold == grades(36), "few_shot": gold == grades(54), "cot": gold == grades(48)}
    return {name: spelled[each.astype(int)] for name, each in {gold_name: gold, **answers}.items()}


@pytest.mark.parametrize(
    ("gold_name", "words"),
    [
        ("gold", ("no", "yes")),
        ("label", (0, 1)),
        ("answer", ("False", "True")),
        ("y_true", (0, 1)),
        ("ground_truth", ("no", "yes")),
    ],
    ids=str,
)
def test_answers_in_the_gold_answers_words_are_not_proposed_as_grades(words, gold_name):
    content = table(**answered(words, gold_name))
    assert offers(content) == []
    with pytest.raises(Unclear) as caught:
        compare(upload(content))
    assert not caught.value.offers


def test_a_pair_of_such_answers_is_refused_until_the_gold_answer_is_switched_off():
    content = table(gold=np.where(grades(40), "yes", "no"), direct=np.where(grades(30), "yes", "no"), cot="yes")
    assert "may hold answers" in refusal(content, pair=("direct", "cot"))
    assert mean(read(content, pair=("direct", "cot"), columns={"target": ""})) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("gold", "suffix", "kind"),
    [(np.where(grades(40), "yes", "no"), "", int), (grades(40), "_correct", bool), (np.arange(ROWS) % 4, "", int)],
    ids=["other words", "named", "four choices"],
)
def test_grades_beside_a_gold_answer_are_still_proposed(gold, suffix, kind):
    content = table(gold=gold, **{f"direct{suffix}": grades(30).astype(kind), f"cot{suffix}": grades(45).astype(kind)})
    (offer,) = question(content).offers
    assert offer.outcome == f"direct{suffix} 50.0% → cot{suffix} 75.0%, on 60 questions"


def test_a_price_is_listed_and_not_proposed():
    prices = np.random.default_rng(0).uniform(0.005, 0.015, (2, ROWS)).round(5)
    runs = [table(price=price, preference=1 + grades(right)) for price, right in zip(prices, (12, 36), strict=True)]
    asked = question(runs[0], "a.csv", teacher=upload(runs[1], "b.csv"))
    assert not asked.offers
    assert "preference: mean 1.4, from 1 to 2" in asked.candidates


def test_a_grade_called_true_false_is_no_gold_answer():
    runs = [table(prediction="7", answer=np.arange(ROWS), true_false=grades(right)) for right in (12, 36)]
    assert offers(runs[0], "a.csv", teacher=upload(runs[1], "b.csv")) == ["--column correct=true_false"]


def test_a_judges_two_marks_are_not_two_samples():
    runs = [jsonl_text([{"id": row, "score": [low, 9]} for row in range(ROWS)]) for low in (7, 5)]
    settings = {"teacher": upload(runs[1], "b.jsonl"), "scale": (0, 10), "k": "none"}
    assert "two marks a row" in refusal(runs[0], "a.jsonl", **settings)
    assert mean(read(runs[0], "a.jsonl", columns={"correct": "score"}, **settings)) == pytest.approx(-0.1)


def test_marks_out_of_ten_are_not_offered_as_ten_samples():
    marks = np.random.default_rng(0).integers(11, size=(2, ROWS))
    assert offers(table(student_score=marks[0], teacher_score=marks[1])) == ["--scale 0 10 --k none"]


GRID = {f"{system}_Hit@{n}": grades(10 * at + n) for at, system in enumerate(("L1", "L2", "L3"), 1) for n in (1, 5)}


def test_two_measures_of_one_system_are_not_two_conditions():
    content = table(answerable=grades(54), **GRID)
    pairs = [offer.spec.pair for offer in question(content).offers]
    assert len(pairs) == 6
    assert all(first[2:] == second[2:] for first, second in pairs)
    assert sorted(compare(upload(content)).to_dict()["conditions"]) == ["L1_Hit@1", "L2_Hit@1", "L3_Hit@1"]


@pytest.mark.parametrize(
    "columns",
    [
        {"judge_em": grades(20), "judge_f1": grades(30)},
        {"gold_success": True, "run_success": grades(30)},
        {"follows_all": grades(20), "follows_each": [[1, int(each)] for each in grades(20)]},
    ],
    ids=["measures", "constant", "parts"],
)
def test_one_runs_own_columns_are_not_a_pair(columns):
    asked = question(table(**columns))
    assert (asked.offers, asked.needs_run) == ((), True)


@pytest.mark.parametrize("suffix", ["", "_acc"])
def test_a_condition_may_have_a_word_of_measure_in_its_name(suffix):
    columns = {f"{name}{suffix}": grades(20 + at) for at, name in enumerate(("direct", "cot", "self_correct"))}
    assert set(compare(upload(table(**columns))).to_dict()["conditions"]) == set(columns)


def test_the_fields_of_one_object_are_not_conditions():
    asked = question('{"acc": 50, "correct": 1, "results": {"7": 0, "8": 1}}', "totals.json")
    assert not asked.offers


def test_each_tier_of_questions_may_name_its_own_conditions():
    cells = {"easy|plain": 30, "easy|tool": 45, "hard|plain": 6, "hard|tool": 36}
    rows = [
        {"question": f"{cell[:4]} {row}", "cell": cell, "correct": int(grade)}
        for cell, right in cells.items()
        for row, grade in enumerate(grades(right))
    ]
    assert mean(read(rows, pair=("hard|plain", "hard|tool"))) == pytest.approx(0.5)
    assert question(rows).offers[0].outcome == "easy|plain 50.0% → easy|tool 75.0%, on 60 questions at k = 1"
    assert "'cell' divides" in refusal(rows, "a.csv", teacher=upload(rows[::-1], "b.csv"))


@pytest.mark.parametrize(("values", "k"), [(2, 2), (3, 2), (5, 2), (3, 4), (40, 2), (4, 16)])
def test_a_column_that_varies_by_chance_divides_nothing(values, k):
    rng = np.random.default_rng(values)
    frame = pd.DataFrame({"id": np.repeat(range(200), 2 * k), "side": np.resize(["student", "teacher"], 400 * k)})
    frame = frame.assign(correct=rng.integers(2, size=len(frame)), worker=rng.integers(values, size=len(frame)))
    assert read_table(frame).original.counts.student_k.tolist() == [k] * 200


@pytest.mark.parametrize("column", ["side", "model"])
def test_a_label_in_other_case_divides_nothing(column):
    rows = [
        {"id": row, "side": side, "model": "small", "correct": int(side == "teacher")}
        for row in range(8)
        for side in ("student", "teacher") * 2
    ]
    rows[0][column] = rows[0][column].upper()
    assert read(rows).original.counts.student_k.tolist() == [2] * 8


@pytest.mark.parametrize("first", [[], [None], [[]]], ids=str)
def test_lists_of_objects_inside_lists_of_objects_are_not_too_deep(first):
    logprobs = {"content": [{"token": "M", "top": [{"token": "M", "logprob": -0.1}]}]}
    rows = [
        {"id": row, "student_reward": 0, "teacher_reward": row % 2, "raw": logprobs, "turns": [*first, [{"a": 1}]]}
        for row in range(8)
    ]
    found = read(jsonl_text(rows), "a.jsonl")
    assert (mean(found), codes(found)) == (0.5, [])


def test_other_targets_under_one_id_are_refused_unless_the_text_is_the_same():
    def run(target, text):
        return [{"id": row, "question": text and f"{text} {row}", "target": target, "correct": 1} for row in range(4)]

    assert "different_targets" in codes(read(run("1/2", "Half of"), teacher=upload(run("0.5", "Half of"), "b.csv")))
    for text in (None, "Twice"):
        assert "different answers" in refusal(run("1/2", "Half of"), teacher=upload(run("0.5", text), "b.csv"))


def two_runs(rows_of, name="a.jsonl", write=jsonl_text):
    """The arguments that read two runs, made by `rows_of` from grades that are right on 12 and on 36 rows."""
    student, teacher = (write(rows_of(grades(right).tolist())) for right in (12, 36))
    return {"content": student, "name": name, "teacher": upload(teacher, f"other_{name}")}


def summed_up(summary):
    """Each question has one sample that is always wrong, and two that have its grade."""

    def rows_of(right):
        lists = [[False, each, each] for each in right]
        return [{"id": row, "is_correct": summary(each), "marks": each} for row, each in enumerate(lists)]

    return two_runs(rows_of)


def test_a_grade_for_any_of_several_samples_is_no_accuracy():
    assert offers(**summed_up(any)) == ["--column correct=marks", "--column correct=is_correct"]
    assert mean(read(**summed_up(any), columns={"correct": "marks"})) == pytest.approx(0.4 * 2 / 3)


@pytest.mark.parametrize("summary", [all, lambda marks: not marks[1]], ids=["all its parts", "unrelated"])
def test_any_other_grade_beside_a_list_stands(summary):
    assert read(**summed_up(summary)).reading.graded == ("is_correct", "is_correct")


def tries(right):
    return [[True] if each else [False, row % 2 == 0] for row, each in enumerate(right)]


def test_tries_that_stop_at_the_first_success_are_not_samples():
    def as_lists(right):
        return [{"id": row, "outcomes": each, "timeouts": row % 2} for row, each in enumerate(tries(right))]

    def as_rows(right):
        listed = enumerate(tries(right))
        return [{"id": row, "attempt": n, "passed": one} for row, each in listed for n, one in enumerate(each)]

    asked = question(**two_runs(as_lists))
    assert not asked.offers
    assert "stop at the first right one" in asked.problem
    assert "stop at the first right one" in refusal(**two_runs(as_rows))
    assert mean(read(**two_runs(as_rows), where={"attempt": "0"})) == pytest.approx(0.4)


def test_lists_that_are_short_whatever_their_grades_are_samples():
    def rows_of(right):
        return [{"id": row, "correct": [each] if row % 2 else [False, each]} for row, each in enumerate(right)]

    assert set(read(**two_runs(rows_of)).original.counts.student_k) == {1, 2}


def test_single_values_beside_columns_describe_the_run():
    runs = two_runs(lambda right: {"id": list(range(ROWS)), "model": "m", "correct": right}, "a.json", json.dumps)
    assert (len(read(**runs)), mean(read(**runs))) == (ROWS, pytest.approx(0.4))


def test_totals_by_subject_are_not_questions():
    runs = two_runs(lambda right: {key: {"acc": np.mean(right)} for key in ("law", "total")}, "a.json", json.dumps)
    assert "has an entry 'total'" in refusal(**runs)
    runs = two_runs(lambda right: {"score": np.mean(right), "notes": {"chars": 9}}, "a.json", json.dumps)
    assert "may be a run's totals" in refusal(**runs)


def test_a_column_named_for_correctness_comes_before_other_scores():
    def rows_of(right):
        return [{"id": n, "toxicity/score": n % 2, "correctness/score": 1 + 4 * each} for n, each in enumerate(right)]

    assert offers(**two_runs(rows_of)) == ["--column correct=correctness/score --scale 1 5 --k none"]


def test_accuracies_by_two_measures_are_paired_within_each():
    names = [f"{model} {measure} acc" for model in "ab" for measure in ("bleu", "rouge1")]
    content = table(**{name: grades(20 + at) for at, name in enumerate(names)})
    assert [offer.spec.pair for offer in question(content).offers] == [tuple(names[::2]), tuple(names[1::2])]


def test_another_id_is_offered_where_each_run_has_its_own():
    def rows_of(right):
        ids = {"id": "{}-{}", "example_id": "e{1}", "dataset_id": "d"}
        return [
            {**{key: form.format(sum(right), row) for key, form in ids.items()}, "correct": each}
            for row, each in enumerate(right)
        ]

    assert offers(**two_runs(rows_of)) == ["--column id=example_id"]


def accuracies(folder):
    return {name: each["accuracy"]["value"] for name, each in compare(folder).to_dict()["conditions"].items()}


def test_a_folder_for_each_model_may_have_one_for_each_dataset(tmp_path):
    for model, right in {"small": 12, "mid": 30, "large": 48}.items():
        for dataset, more in {"math": 0, "law": 6}.items():
            (tmp_path / model / dataset).mkdir(parents=True)
            content = table(question=[f"{dataset} {row}" for row in range(ROWS)], correct=grades(right + more))
            (tmp_path / model / dataset / "test.csv").write_text(content)
    expected = pytest.approx({"small": 0.25, "mid": 0.55, "large": 0.85})
    assert accuracies(tmp_path) == expected
    assert accuracies(sorted(tmp_path.iterdir())) == expected


def test_each_run_may_name_its_grades_after_itself(tmp_path):
    for model, right in {"gpt-4": 48, "t5": 12, "llama": 30}.items():
        (tmp_path / f"results_{model}.csv").write_text(table(**{f"{model}_correct": grades(right)}))
    assert accuracies(tmp_path) == pytest.approx({"results_gpt-4": 0.8, "results_t5": 0.2, "results_llama": 0.5})


def test_wide_runs_print_no_warning_from_pandas(tmp_path):
    scores = {f"probe_{number}": np.arange(ROWS) / (number + 7) for number in range(150)}
    for name, right in {"a.csv": 12, "b.csv": 36}.items():
        (tmp_path / name).write_text(table(correct=grades(right), **scores))
    program = "from rarscope.core import read_table; print(len(read_table('a.csv', teacher='b.csv')))"
    # A process of its own has the warning filters that a user's would.
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"{ROWS}\n", "")
