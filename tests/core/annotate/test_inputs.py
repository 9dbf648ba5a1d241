import json

import pandas as pd
import pytest

from tests.core.annotate.loopback import choice, completion, read_rows


def test_other_columns_pass_through_and_depth_filters(bench):
    bench.write_questions(
        4, QDep=[1, 2, 3, 5], note=["a", 'é, "b"\nc', "", "d"], score=[0.5, 0.123456789012, "", 1], gate=[9] * 4
    )
    assert "own gate will not be copied" in bench.annotate("--min-qdep", 2, "--limit", 2)
    kept = [(row["id"], row["QDep"], row["note"] or None, row["score"], row["gate"]) for row in read_rows(bench.output)]
    assert kept == [("001", 2, 'é, "b"\nc', 0.123456789012, 0.75), ("002", 3, None, None, 0.75)]


def test_questions_reach_the_model_as_typed_in_the_encoding_given(bench):
    bench.questions.write_bytes("id,question,answer\n1,Сколько будет пять плюс три?,8\n".encode("cp1251"))
    bench.annotate("--encoding", "cp1251", "--k", 1)
    assert all("Сколько будет пять плюс три?" in request.prompt for request in bench.server.requests)
    assert len(bench.server.requests) == 3


def test_a_run_says_at_its_start_if_it_will_not_keep_the_texts(bench):
    assert bench.annotate("--limit", 1).startswith("The answers' texts will not be kept")
    assert "not be kept" not in bench.annotate("--limit", 1, "--keep-texts", "-o", bench.remeasured)


def test_typed_columns_become_strict_json(bench):
    source = bench.folder / "questions.parquet"
    columns = {"ID": [7], "Question": ["Claim 0."], "Answer": [True], "tags": [["a", "b"]], "ratio": [float("inf")]}
    pd.DataFrame(columns | {"day": [pd.Timestamp("2020-01-02")]}).to_parquet(source)
    bench.annotate(source=source)
    row = json.loads(bench.output.read_text(), parse_constant=pytest.fail)
    found = [row[name] for name in ("id", "answer", "theory", "tags", "ratio", "day", "teacher_reward")]
    assert found == ["7", "True", None, ["a", "b"], None, "2020-01-02T00:00:00", 0.75]


def test_an_answer_stored_as_a_list_must_have_one_item(bench):
    source = bench.folder / "questions.jsonl"
    source.write_text(json.dumps({"id": "a", "question": "Claim 3.", "answer": ["True", "False"]}))
    assert "is not a single value" in bench.annotate(source=source, exit_code=1)
    source.write_text(json.dumps({"id": "a", "question": "Claim 3.", "answer": ["True"]}))
    bench.annotate(source=source)
    assert read_rows(bench.output)[0]["student_reward"] == 0.75


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"answer": None}, [], "needs a column 'answer'"),
        ({"id": ["a", "a"]}, [], "rows 1 and 2 are both 'a'"),
        ({"answer": ["True", ""]}, [], "column 'answer', row 2 is empty"),
        ({"answer": ["True", "."]}, [], "leaves nothing to match"),
        ({"theory": None, "question": ["a", r"Add 1 and 1. Use \boxed{}."]}, [], "column 'question', id '001' holds"),
        ({}, ["--min-qdep", 2], "needs a column 'QDep'"),
        ({"QDep": [1, "deep"]}, ["--min-qdep", 2], "row 2: 'deep' is not a number"),
        ({"QDep": [1, 1]}, ["--min-qdep", 2], "no questions with QDep of 2 or more"),
    ],
)
def test_bad_questions_are_refused_before_any_request(bench, columns, options, message):
    bench.write_questions(2, **columns)
    assert message in bench.annotate(*options, exit_code=1)
    assert not bench.server.requests
    assert not bench.output.exists()


def test_replaced_prompts_are_sent_literally_and_the_preamble_stays_out_of_the_rewrite(bench):
    bench.write_questions(1, theory=["Theory 0 {question}."])
    path = bench.folder / "prompts.toml"
    path.write_text(
        "answer = '{theory} {insertion}{question} \\boxed{answer}'\n"
        "insertion = '({rewrite}) '\n"
        "preamble = [{ role = 'system', content = 'Use \\boxed{}.' }]"
    )
    bench.server.script = lambda request: request.side == "rewrite" and completion(choice("RESTATED {theory}"))
    bench.annotate("--prompts", path)
    sent = {request.side: [one["content"] for one in request.body["messages"]] for request in bench.server.requests}
    assert sent["student"] == [r"Use \boxed{}.", r"Theory 0 {question}. Claim 0. \boxed{answer}"]
    assert sent["teacher"] == [r"Use \boxed{}.", r"Theory 0 {question}. (RESTATED {theory}) Claim 0. \boxed{answer}"]
    assert len(sent["rewrite"]) == 1


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("answer = ", "cannot be read as TOML"),
        ("teacher = 'x'", "sets 'teacher', which is not a prompt"),
        ("answer = 3", "must be text"),
        ("answer = '{theory} {question}'", "needs {insertion}"),
        ("answer = '{insertion} {question}'", "needs {theory}"),
        (r'answer = "{theory} {insertion} {question} \boxed{}"', "backspace"),
        ("rewrite = '{text} {answer}'", "cannot use {answer}"),
        (r"rewrite = '{text} Use \boxed{}.'", "makes the rewrite solve the problem"),
        ("preamble = ['hello']", "needs a role"),
    ],
)
def test_bad_prompts_are_refused(bench, toml, message):
    path = bench.folder / "prompts.toml"
    path.write_text(toml)
    assert message in bench.annotate("--prompts", path, exit_code=1)
