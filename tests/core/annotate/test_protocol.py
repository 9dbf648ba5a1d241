import threading
import time
from collections import Counter

import pytest

from tests.core.annotate.loopback import REWRITE_MARK, choice, completion, read_rows, tokens_for


def test_rewards_gate_and_delta(bench):
    bench.annotate()
    rows = read_rows(bench.output)
    assert [row["id"] for row in rows] == ["000", "001", "002", "003", "004"]
    assert [row["student_reward"] for row in rows] == [0, 0.25, 0.5, 0.75, 1]
    assert [row["teacher_reward"] for row in rows] == [0.75, 0.75, 0.75, 0.75, None]
    assert [row["delta_rar"] for row in rows] == [0.75, 0.5, 0.25, 0, None]
    assert [row["skipped_reason"] for row in rows] == [None] * 4 + ["student_reward_above_threshold"]
    assert "student_answer_entropy" not in rows[0]
    assert (rows[4]["teacher_samples"], rows[4]["rewrite"], rows[4]["k_original"]) == (None, None, 4)
    assert Counter(request.side for request in bench.server.requests) == {"student": 20, "rewrite": 4, "teacher": 16}
    assert "student_texts" not in rows[0]


def test_the_sides_differ_only_by_the_rephrasing(bench):
    bench.write_questions(1)
    bench.annotate("--temperature", 0.9, "--top-p", 0.8, "--max-tokens", 99, "--extra-body", '{"top_k": 5}')
    sent = {request.side: request for request in bench.server.requests}
    (row,) = read_rows(bench.output)
    insertion = row["annotation"]["prompts"]["insertion"].replace("{rewrite}", row["rewrite"])
    assert sent["teacher"].prompt.replace(insertion, "") == sent["student"].prompt != sent["teacher"].prompt
    expected = {"model": "tiny", "temperature": 0.9, "top_p": 0.8, "max_tokens": 99, "top_k": 5}
    for side in ("student", "teacher"):
        assert {name: value for name, value in sent[side].body.items() if name not in ("messages", "seed")} == expected
    assert "Theory 0." in sent["rewrite"].prompt
    assert not any(word in sent["rewrite"].prompt for word in ("boxed", "True", "Unknown", "Claim", "answer"))


def test_without_a_theory_the_question_is_rephrased(bench):
    bench.write_questions(2, theory=None, answer=["007", "8"])
    bench.server.script = lambda request: request.side != "rewrite" and completion(choice(r"\boxed{007}"))
    bench.annotate()
    assert [(row["answer"], row["student_reward"]) for row in read_rows(bench.output)] == [("007", 1), ("8", 0)]
    assert ["Claim 1." in request.prompt for request in bench.server.requests if request.side == "rewrite"] == [True]
    assert not any("Unknown" in request.prompt for request in bench.server.requests)


def test_samples_keep_the_order_of_their_seeds_not_of_arrival(bench):
    bench.write_questions(1)
    bench.server.script = lambda request: time.sleep(0.02 * (3 - request.body["seed"] % 4))
    bench.annotate("--keep-texts")
    (row,) = read_rows(bench.output)
    first = row["annotation"]["seeds"][0]["teacher"]
    seeds = range(first, first + 4)
    assert row["teacher_texts"] == [f"Seed {seed}, so \\boxed{{{seed % 4 < 3}}}" for seed in seeds]
    assert row["teacher_samples"] == [int(seed % 4 < 3) for seed in seeds]
    assert row["teacher_tokens"] == [tokens_for(seed) for seed in seeds]


@pytest.mark.parametrize(
    "reply",
    [
        completion(choice(r"\boxed{True}", "length"), tokens=50),
        completion(choice(None, "length"), tokens=50),
        completion(choice(r"\boxed{True}", "stop"), tokens=51),
        completion(choice(r"\boxed{True}", None), tokens=50),
    ],
)
def test_a_capped_sample_is_wrong_and_kept(bench, reply):
    bench.write_questions(1)
    bench.server.script = lambda request: request.side == "teacher" and request.body["seed"] % 4 == 0 and reply
    output = bench.annotate("--max-tokens", 50)
    (row,) = read_rows(bench.output)
    assert (row["teacher_samples"], row["teacher_capped"]) == ([0, 1, 1, 0], [True, False, False, False])
    assert "1 of 8 answers hit the token cap" in output


def test_a_finished_answer_as_long_as_the_cap_is_not_capped(bench):
    bench.write_questions(1)
    bench.server.script = lambda request: completion(choice(r"\boxed{True}", "stop"), tokens=50)
    bench.annotate("--max-tokens", 50)
    (row,) = read_rows(bench.output)
    assert (row["student_samples"], row["student_capped"]) == ([1] * 4, [False] * 4)


def test_a_server_that_ignores_n_is_topped_up_to_the_same_rows(bench):
    bench.annotate("--keep-texts")
    expected = bench.output.read_bytes()
    bench.output.unlink()
    bench.server.honours_n = False
    bench.annotate("--keep-texts", "--samples-per-request", 3)
    assert bench.output.read_bytes() == expected
    assert max(len(request.seeds) for request in bench.server.requests) == 3


def test_a_shared_usage_total_is_not_passed_off_as_counts(bench):
    bench.write_questions(1)
    bench.annotate("--samples-per-request", 3, "--max-tokens", 20)
    (row,) = read_rows(bench.output)
    assert row["teacher_tokens"] == [None, None, None, tokens_for(row["annotation"]["seeds"][0]["teacher"] + 3)]
    assert (row["teacher_reward"], len(bench.server.requests)) == (0.75, 5)


def test_token_ids_give_each_choice_its_count_and_surplus_choices_are_left(bench):
    bench.write_questions(1)
    choices = [choice(f"{count} \\boxed{{True}}", token_ids=[7] * count) for count in range(1, 7)]
    bench.server.script = lambda request: completion(*choices)
    bench.annotate("--samples-per-request", 4)
    assert read_rows(bench.output)[0]["student_tokens"] == [1, 2, 3, 4]


def test_concurrency_is_reached_and_never_passed(bench):
    six_at_once = threading.Barrier(6, timeout=20)

    def hold_the_first_six(request):
        if request in bench.server.requests[:6]:
            six_at_once.wait()
        time.sleep(0.01)

    bench.server.script = hold_the_first_six
    bench.annotate("--concurrency", 6)
    assert bench.server.most_in_flight == 6


def test_questions_are_finished_before_many_more_are_begun(bench):
    bench.write_questions(20)
    bench.annotate("--concurrency", 2)
    begun = {request.number for request in bench.server.requests[:40]}
    assert len(begun) < 10  # all students first would make it 10


def test_a_healthy_run_has_no_warnings_and_shows_the_time_left(bench):
    output = bench.annotate()
    assert "Warning" not in output
    assert "5/5 [" in output
    assert "<00:00" in output


@pytest.mark.parametrize(
    ("side", "reply", "warning"),
    [
        ("student", choice(r"\boxed{False}"), "All 4 samples of a prompt came back identical"),
        ("student", choice(r"\boxed{False}"), "2 of 4 prompts gave identical samples"),
        ("student", choice("True"), "8 of 16 answers ended without a \\boxed{}"),
        ("rewrite", choice(REWRITE_MARK + r" \boxed{True}"), "2 of 2 rewrites hold \\boxed"),
        ("rewrite", choice(REWRITE_MARK, "length", token_ids=[7] * 1024), "2 of 2 rewrites hit the token cap"),
        ("rewrite", choice(""), "2 of 2 rewrites are empty"),
    ],
)
def test_suspect_samples_are_reported(bench, side, reply, warning):
    bench.write_questions(2)
    bench.server.script = lambda request: request.side == side and completion(reply)
    assert warning in bench.annotate()
