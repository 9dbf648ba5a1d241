import pytest

from tests.core.annotate.loopback import choice, completion, error


@pytest.mark.parametrize(
    ("reply", "warning", "example"),
    [
        (r"\boxed{Yes}", "20 of the student's first 20 answers are graded wrong", "expected 'True', got 'Yes'"),
        ("It is\n\x1b[2Jtrue.", "20 of the student's first 20 answers have no \\boxed{}", "ended 'It is [2Jtrue.'"),
    ],
)
def test_a_run_that_gets_nearly_nothing_right_says_so_early_with_examples(bench, reply, warning, example):
    bench.write_questions(12)
    # The run ends at its last question, so only a warning given on the way is seen.
    bench.server.script = lambda request: error(401) if request.number == 11 else completion(choice(reply))
    output = bench.annotate("--concurrency", 1, exit_code=1)
    assert warning in output
    assert (output.count("student's first"), output.count(example)) == (1, 3)


def test_hard_questions_are_not_taken_for_a_fault(bench):
    bench.write_questions(6)
    bench.server.script = lambda request: request.number != 2 and completion(choice(r"\boxed{False}"))
    assert "student's first" not in bench.annotate()
    bench.server.script = lambda request: completion(choice(r"\boxed{False}"))
    assert "student's first" not in bench.remeasure()
