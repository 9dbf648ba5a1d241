import socket
from collections import Counter

import pytest

from tests.core.annotate.loopback import choice, completion, error, read_rows

FAULTS = {
    "server error": error(500),
    "rate limit": error(429),
    "prompt too long": error(400),
    "dropped connection": (None, None),
    "not JSON": (200, b"<html>"),
    "error in a 200": (200, {"error": "overloaded"}),
    "no choices": completion(),
    "no message": completion({"finish_reason": "stop"}),
    "no text": completion(choice(None)),
    "aborted": completion(choice("Half an ans", "abort")),
    "filtered": completion(choice("", "content_filter")),
    "no way to tell a cap": completion(choice(r"\boxed{True}", None), tokens=None),
}


@pytest.mark.parametrize(
    ("side", "fault"), [*(("teacher", fault) for fault in FAULTS), ("student", "aborted"), ("rewrite", "server error")]
)
def test_a_failed_request_is_never_graded_and_the_next_run_makes_it_good(bench, side, fault):
    bench.write_questions(2)
    bench.server.script = lambda request: (
        (request.number, request.side) == (0, side) and request.body["seed"] % 4 == 0 and FAULTS[fault]
    )
    assert "Question '000' failed" in bench.annotate(exit_code=1)
    assert [row["id"] for row in read_rows(bench.output)] == ["001"]

    bench.server.script = lambda request: None
    bench.annotate()
    assert [(row["id"], row["delta_rar"]) for row in read_rows(bench.output)] == [("000", 0.75), ("001", 0.5)]


def test_passing_faults_are_retried_with_the_same_seed(bench):
    attempts = Counter()

    def fail_twice(request):
        attempts[request.body["seed"]] += 1
        return {1: error(429), 2: error(503)}.get(attempts[request.body["seed"]])

    bench.write_questions(1)
    bench.server.script = fail_twice
    bench.annotate("--retries", 2)
    assert read_rows(bench.output)[0]["delta_rar"] == 0.75
    assert list(attempts.values()) == [3] * 9


def test_a_hung_request_times_out(bench):
    bench.write_questions(1)
    bench.server.script = lambda request: bench.server.hang()
    assert "timed out" in bench.annotate("--timeout", 0.1, exit_code=1)
    assert not bench.output.exists()


@pytest.mark.parametrize("status", [400, 401, 404, 500])
def test_a_server_that_fails_everything_ends_the_run_early(bench, status):
    bench.write_questions(200)
    bench.server.script = lambda request: error(status)
    assert f"The server is not answering usably: HTTP {status}" in bench.annotate("--concurrency", 2, exit_code=1)
    assert len(bench.server.requests) < 60


def test_questions_that_always_fail_do_not_block_the_rest(bench):
    bench.write_questions(12)
    bench.server.script = lambda request: request.number in range(10) and error(400)
    assert "2 of 12 questions; 10 left" in bench.annotate("--concurrency", 1, exit_code=1)
    assert [row["id"] for row in read_rows(bench.output)] == ["010", "011"]


def test_a_server_that_is_down(bench):
    with socket.socket() as held_but_not_listening:
        held_but_not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{held_but_not_listening.getsockname()[1]}/v1"
        assert "connection failed" in bench.annotate("--base-url", url, "--timeout", 1, exit_code=1)


@pytest.mark.parametrize("status", [400, 401])
def test_the_key_is_sent_and_never_written(bench, monkeypatch, status):
    key = "sk-made-up-for-this-test"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    output = bench.annotate("--limit", 2)
    assert {request.headers["Authorization"] for request in bench.server.requests} == {f"Bearer {key}"}
    bench.server.script = lambda request: error(status, f"rejected {request.headers['Authorization']}")
    output += bench.annotate(exit_code=1)
    assert "rejected Bearer [key]" in output
    assert key not in output + "".join(path.read_text() for path in bench.folder.rglob("*") if path.is_file())


def test_a_key_that_the_server_quotes_with_escapes_is_hidden_too(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made/up+key=")
    bench.server.script = lambda request: (401, rb'{"error": "made\/up%2Bkey\u003d is wrong"}')
    assert '"[key] is wrong"' in bench.annotate(exit_code=1)


def test_a_server_that_wants_max_completion_tokens_gets_it(bench):
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    bench.server.script = lambda request: "max_tokens" in request.body and refusal
    bench.annotate("--concurrency", 1, "--max-tokens", 99)
    assert [row["delta_rar"] for row in read_rows(bench.output)] == [0.75, 0.5, 0.25, 0, None]
    caps = Counter(request.body.get("max_completion_tokens") for request in bench.server.requests)
    assert caps == {None: 1, 99: 36, 1024: 4}


def test_an_error_that_only_mentions_max_completion_tokens_changes_nothing(bench):
    too_long = error(400, "'max_tokens' or 'max_completion_tokens' is too large")
    bench.server.script = lambda request: request.number == 0 and too_long
    assert "is too large" in bench.annotate("--concurrency", 1, exit_code=1)
    assert all("max_tokens" in request.body for request in bench.server.requests if request.number)


def test_a_question_that_fails_the_same_way_twice_is_not_told_to_run_again(bench):
    def run(**faults):
        bench.server.script = lambda request: faults.get(f"question_{request.number}")
        return bench.annotate(exit_code=1)

    bench.write_questions(3)
    for first_time in (
        run(question_0=error(503), question_1=error(503)),
        run(question_0=error(400, "9 is long"), question_1=error(500)),
    ):
        assert "Run the same command again to resume." in first_time
        assert "same way" not in first_time
    mixed = run(question_0=error(400, "12 is long"), question_1=error(429))
    assert "1 question failed the same way" in mixed
    assert "again to resume the others" in mixed
    lasting = run(question_0=error(400, "12 is long"))
    assert "1 question failed the same way" in lasting
    assert "again" not in lasting
    bench.server.script = lambda request: None
    bench.annotate()
    assert sorted(path.name for path in bench.folder.iterdir()) == ["annotated.jsonl", "questions.csv"]
