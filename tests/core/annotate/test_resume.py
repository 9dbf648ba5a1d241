import errno
import os
import signal
from collections import Counter

import pytest

from tests.core.annotate.loopback import error, read_rows, wait_for_lines


def uninterrupted(bench, *options):
    bench.annotate(*options)
    expected = bench.output.read_bytes()
    bench.output.unlink()
    return expected


def test_kill_and_resume_gives_the_file_of_an_uninterrupted_run(bench):
    expected = uninterrupted(bench)
    bench.server.script = lambda request: request.side == "teacher" and request.number < 2 and bench.server.hang()
    with bench.process("annotate") as run:
        wait_for_lines(bench.output, 3)
        assert "Another run is writing annotated.jsonl" in bench.annotate(exit_code=1)
        run.kill()
    bench.server.script = lambda request: None
    bench.annotate("--concurrency", 3)
    assert bench.output.read_bytes() == expected
    assert {(request.number, request.side) for request in bench.server.requests} == {(0, "teacher"), (1, "teacher")}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_higher_gate_run_leaves_one_line_an_id(bench, stop):
    expected = uninterrupted(bench)
    bench.annotate("--gate", 0.25)
    bench.server.script = lambda request: request.number == 3 and bench.server.hang()
    with bench.process("annotate") as run:
        wait_for_lines(bench.output, 6)
        run.send_signal(stop)
        message = run.communicate(timeout=20)[1]
    assert run.returncode == 128 + stop
    assert "1 of 2 questions; 1 left" in message
    assert "Traceback" not in message
    rows = read_rows(bench.output)
    assert [row["delta_rar"] for row in rows] == [0.75, 0.5, 0.25, None, None]
    assert [row["gate"] for row in rows] == [0.75, 0.75, 0.75, 0.25, 0.75]
    bench.server.script = lambda request: None
    bench.annotate()
    assert bench.output.read_bytes() == expected


@pytest.mark.parametrize(
    ("whole_lines", "torn_bytes", "padding", "redone"),
    [(4, 100, b"", {4}), (4, 100, b"\0\0\n", {4}), (0, 3, b"", {0, 1, 2, 3, 4}), (3, -1, b"", {4})],
)
def test_a_torn_last_line(bench, whole_lines, torn_bytes, padding, redone):
    expected = uninterrupted(bench)
    lines = expected.splitlines(keepends=True)
    (bench.folder / ".annotated.jsonl.unfinished").mkdir()  # A killed run leaves this.
    bench.output.write_bytes(b"".join(lines[:whole_lines]) + lines[whole_lines][:torn_bytes] + padding)
    bench.annotate()
    assert bench.output.read_bytes() == expected
    assert {request.number for request in bench.server.requests} == redone


def test_a_full_disk_is_a_message_and_the_run_resumes(bench, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    expected = uninterrupted(bench)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        assert "No space left on device" in bench.annotate(exit_code=1)
    bench.annotate()
    assert bench.output.read_bytes() == expected


def test_a_higher_gate_samples_only_the_newly_eligible_teachers(bench):
    expected = uninterrupted(bench)
    bench.annotate("--gate", 0.25)
    bench.annotate()
    sent = Counter((request.number, request.side) for request in bench.server.requests)
    assert sent == {(2, "rewrite"): 1, (2, "teacher"): 4, (3, "rewrite"): 1, (3, "teacher"): 4}
    assert bench.output.read_bytes() == expected
    assert "Nothing was left to do" in bench.annotate()
    assert not bench.server.requests
    assert sorted(path.name for path in bench.folder.iterdir()) == ["annotated.jsonl", "questions.csv"]


def test_a_failure_under_a_higher_gate_keeps_the_student(bench):
    bench.annotate()
    before = read_rows(bench.output)[4]
    bench.server.script = lambda request: error(500)
    bench.annotate("--gate", 1, exit_code=1)
    assert read_rows(bench.output)[4] == before


def test_a_narrower_input_loses_no_row(bench):
    bench.annotate()
    before = bench.output.read_bytes()
    bench.annotate("--limit", 2)
    assert bench.output.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--k", 8], "k was 4, now 8"),
        (["--model", "other"], "model was 'tiny', now 'other'"),
        (["--temperature", 1], "temperature was 0.7, now 1.0"),
        (["--max-tokens", 64], "max_tokens was 2048, now 64"),
        (["--seed", 1], "seed was 0, now 1"),
        (["--logprobs"], "logprobs was False"),
        (["--keep-texts"], "keep_texts was False"),
        (["--extra-body", '{"top_k": 1}'], "extra_body was None"),
        (["--gate", 0.5], "made with gate 0.75"),
    ],
)
def test_other_settings_are_refused_and_nothing_is_touched(bench, options, message):
    bench.annotate("--limit", 1)
    before = bench.output.read_bytes() + b'{"id": "0'
    bench.output.write_bytes(before)
    assert message in bench.annotate(*options, exit_code=1)
    assert (bench.output.read_bytes(), bench.server.requests) == (before, [])


def test_other_prompts_or_questions_are_refused(bench):
    bench.annotate("--limit", 1)
    prompts = bench.folder / "prompts.toml"
    prompts.write_text("rewrite = 'Rephrase: {text}'")
    assert "the rewrite prompt differs" in bench.annotate("--prompts", prompts, exit_code=1)
    bench.write_questions(1, answer=["False"])
    assert "id '000' with another answer" in bench.annotate(exit_code=1)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: [b"my notes"], "line 1, is not a row"),
        (lambda lines: [b'{"id": "a", "score": 0.5,}'], "line 1, is not a row"),
        (lambda lines: [b'{"id": "a", "delta": 0.5}\n'], "line 1, is not a row"),
        (lambda lines: [lines[0], lines[1][:50] + b"\n", lines[2]], "line 2, is damaged"),
        (lambda lines: [lines[0].replace(b'_format": 2', b'_format": 3')], "annotation_format 3"),
        (lambda lines: [lines[0].replace(b'"student_answers"', b'"mine"')], "line 1, was changed"),
        (lambda lines: [lines[0].replace(b"[0, 0, 0, 0]", b"[0]")], "line 1, was changed"),
    ],
)
def test_an_output_that_a_kill_cannot_explain_is_left_alone(bench, damage, message):
    bench.annotate("--limit", 3)
    content = b"".join(damage(bench.output.read_bytes().splitlines(keepends=True)))
    bench.output.write_bytes(content)
    assert message in bench.annotate(exit_code=1)
    assert bench.output.read_bytes() == content


def test_a_resumed_run_avoids_the_seeds_already_in_the_file(bench):
    bench.annotate("--limit", 1)
    taken = {seed for request in bench.server.requests for seed in request.seeds}
    # Under another id, the stored row holds the very seeds that question 000 would be given.
    bench.output.write_text(bench.output.read_text().replace('"000"', '"earlier"'))
    bench.annotate("--limit", 1)
    assert len({seed for request in bench.server.requests for seed in request.seeds} - taken) == 9
