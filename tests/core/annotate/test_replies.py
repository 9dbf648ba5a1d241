"""Reasoning, samples that were cut short, and what is stored of each sample."""

import pytest

from rarscope.core.annotate.replies import Cut, parse_samples
from rarscope.core.reading import check_table, read_table
from tests.core.annotate.loopback import REWRITE_MARK, choice, completion, read_rows


def reasoning_apart(text, finish_reason="stop", field="reasoning_content"):
    return {"message": {"content": text, field: r"SECRET \boxed{True}"}, "finish_reason": finish_reason}


@pytest.mark.parametrize(
    "reply",
    [
        lambda text: choice(f"<think>SECRET \\boxed{{True}}</think>\n\n{text}"),
        lambda text: choice(f"SECRET \\boxed{{True}}\n</think>\n{text}"),
        lambda text: choice(f"<think>a</think> SECRET <think>\\boxed{{True}}</think>{text}"),
        lambda text: choice(f"[THINK]SECRET \\boxed{{True}}[/THINK]{text}"),
        lambda text: choice(f"<|channel|>analysis<|message|>SECRET \\boxed{{True}}<|channel|>final<|message|>{text}"),
        reasoning_apart,
    ],
)
def test_only_what_follows_the_reasoning_is_used(bench, reply):
    texts = {"student": "I cannot say.", "rewrite": REWRITE_MARK, "teacher": r"\boxed{True}"}
    bench.write_questions(1)
    bench.server.script = lambda request: completion(reply(texts[request.side]))
    assert "rewrite" not in bench.annotate("--k", 1, "--keep-texts").split("Annotated")[0]
    (row,) = read_rows(bench.output)
    assert (row["rewrite"], row["student_samples"], row["teacher_samples"]) == (REWRITE_MARK, [0], [1])
    assert (row["student_capped"], row["student_texts"]) == ([False], [reply(texts["student"])["message"]["content"]])
    assert not any("SECRET" in request.prompt for request in bench.server.requests)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (completion(choice(r"<think>SECRET \boxed{True}")), "reasoning"),
        (completion(choice(r"<think>SECRET \boxed{True}", "length"), tokens=2048), "token_cap"),
        (completion(reasoning_apart(None, field="reasoning")), "reasoning"),
        (completion(reasoning_apart("", "length"), tokens=2048), "token_cap"),
        (completion(choice(r"SECRET, in reasoning that the template opened", "length"), tokens=2048), "token_cap"),
    ],
)
def test_unfinished_reasoning_is_capped_and_never_reaches_the_teacher(bench, reply, cause):
    bench.write_questions(1)
    bench.server.script = lambda request: completion(choice("Hm.</think>OK")) if request.number is None else reply
    assert "A rewrite ended before its reasoning did" in bench.annotate("--k", 1)
    (row,) = read_rows(bench.output)
    assert (row["student_samples"], row["student_capped"], row["student_capped_by"]) == ([0], [True], [cause])
    assert (row["rewrite"], row["rewrite_capped"]) == ("", True)
    assert not any("SECRET" in request.prompt for request in bench.server.requests)


def test_answers_show_that_a_cut_rewrite_is_reasoning_where_the_test_prompt_would_not(bench):
    replies = {"rewrite": completion(choice("SECRET", "length"), tokens=1024)}
    answer = completion(choice(r"Hm.</think>\boxed{False}"))
    bench.write_questions(1)
    bench.server.script = lambda request: request.number is not None and replies.get(request.side, answer)
    bench.annotate("--k", 1)
    bench.remeasure("--k", 1, "--new-rewrite")
    (row,) = read_rows(bench.remeasured)
    assert (row["rewrite"], row["new_rewrites"]) == ("", [""])


def test_the_capped_rewrite_of_a_model_that_does_not_reason_is_used(bench):
    bench.write_questions(1)
    bench.server.script = lambda request: (
        request.side == "rewrite" and completion(choice(REWRITE_MARK, "length"), tokens=1024)
    )
    assert "reasoning" not in bench.annotate().split("Annotated")[0]
    assert read_rows(bench.output)[0]["rewrite"] == REWRITE_MARK


def test_a_full_context_is_named_for_each_side_however_rare(bench):
    cut = completion(choice(r"\boxed{True}", "length"), tokens=28)
    bench.server.script = lambda request: (
        (request.number, request.side, request.body["seed"] % 4) == (0, "teacher", 0) and cut
    )
    output = bench.annotate()
    assert "A teacher answer was cut at 28 tokens, below the token cap" in output
    assert "1 of 36 answers ran out of room below the token cap" in output
    assert "0 of the student's 20, and 1 of the teacher's 16" in output
    assert "hit the token cap" not in output
    row = read_rows(bench.output)[0]
    assert (row["teacher_samples"], row["teacher_capped_by"]) == ([0, 1, 1, 0], ["context", None, None, None])
    assert (
        "A full context, not the token cap, cut 1 of the teacher's." in check_table(read_table(bench.output))[6].message
    )


def test_no_warning_blames_the_token_cap_when_the_context_cuts_every_answer(bench):
    bench.server.script = lambda request: completion(choice("So", "length"), tokens=92)
    output = bench.annotate()
    assert "Check the prompt and the server's context." in output
    assert "--max-tokens" not in output


@pytest.mark.parametrize(
    ("reasons", "usage", "cuts"),
    [
        (["length"], 50, [Cut.TOKEN_CAP]),
        (["length"], 49, [Cut.CONTEXT]),
        (["length"], None, [Cut.LENGTH]),
        (["length", "stop", "length"], 28, [Cut.CONTEXT, None, Cut.CONTEXT]),
        (["length", "length"], 56, [Cut.LENGTH, Cut.LENGTH]),
        (["stop", "length"], 9, [None, Cut.LENGTH]),
    ],
)
def test_the_context_is_blamed_only_where_the_count_proves_it(reasons, usage, cuts):
    _, reply = completion(*(choice("text", reason) for reason in reasons), tokens=usage)
    assert [sample.cut for sample in parse_samples(reply, max_tokens=50)] == cuts


def test_a_repeating_sample_is_capped(bench):
    bench.write_questions(1)
    bench.server.script = lambda request: (
        request.side == "teacher" and completion(choice(r"\boxed{True}", "repetition"))
    )
    assert "4 of 8 answers were stopped for repeating themselves" in bench.annotate()
    (row,) = read_rows(bench.output)
    assert (row["teacher_reward"], row["teacher_capped"]) == (0, [True] * 4)
    assert "context" not in check_table(read_table(bench.output))[6].message


def test_answers_and_logprobs_line_up_with_the_grades_over_rounds(bench):
    bench.write_questions(2)
    assert "Warning" not in bench.annotate("--logprobs", "--samples-per-request", 3)
    bench.remeasure("--k", 2)
    row = read_rows(bench.remeasured)[1]
    for side in ("student", "teacher"):
        seeds = [used[side] + index for used in row["annotation"]["seeds"] for index in range(used["k"])]
        assert row[f"{side}_logprobs"] == [-(seed % 10) for seed in seeds]
        assert row[f"{side}_answers"] == ["true" if right else "false" for right in row[f"{side}_samples"]]


def test_a_server_without_logprobs_is_named_and_leaves_nulls(bench):
    bench.write_questions(1)
    bench.server.script = lambda request: completion(choice("No box."))
    output = bench.annotate("--logprobs", "--k", 2)
    assert "sends no log-probabilities" in output
    assert "4 of 4 answers came without usable log-probabilities" in output
    (row,) = read_rows(bench.output)
    assert row["student_logprobs"] == row["student_answers"] == [None, None]


@pytest.mark.parametrize("last", [-9999.0, None, "low", float("nan"), float("-inf")])
def test_one_unusable_logprob_leaves_the_sample_without_a_mean(last):
    _, reply = completion(choice("text", logprobs={"content": [{"logprob": -1.0}, {"logprob": last}]}))
    assert parse_samples(reply, max_tokens=50)[0].logprob is None
