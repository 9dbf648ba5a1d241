from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.annotate_grades import is_accepted, read_pairs
from rarscope.core.annotate import mathematics
from rarscope.core.annotate.grading import grade
from rarscope.core.annotate.replies import Sample
from tests.core.annotate.loopback import choice, completion, read_rows

PAIRS = list(read_pairs(Path(__file__).with_name("grades.txt")))


def graded(text, gold):
    return grade(Sample(text, text), gold)


def answer_with(bench, reply):
    bench.server.script = lambda request: request.side != "rewrite" and completion(choice(reply(request)))


@pytest.mark.parametrize(
    ("text", "gold"),
    [
        (r"\boxed{False} on reflection \boxed{True}", "True"),
        (r"\boxed {\text{ TRUE. }}", "True"),
        (r"$\boxed{\textbf{\text{unknown}}}$", "Unknown"),
        (r"\boxed{**False**}", "False"),
        (r"\boxed{\dfrac{1}{2}}", r"\frac{1}{2}"),
        (r"\boxed{\left\{ 1, 2 \right.}", r"\{1,2"),
        (r"\boxed{1,000.50}", "1000.5"),
        (r"\boxed{40}", "40.0"),
        (r"\boxed{New  York}", "new york"),
        (r"\boxed{7}", r"So it is \boxed{7}."),
    ],
)
def test_right_answers(text, gold):
    assert graded(text, gold).right


@pytest.mark.parametrize(
    ("text", "gold"),
    [
        (r"\boxed{True} on reflection \boxed{False}", "True"),
        (r"\boxed{True} on reflection \boxed{Tr", "True"),
        (r"\boxed{True} \boxed{}", "True"),
        ("The answer is True.", "True"),
        (r"\boxed{not True}", "True"),
        (r"\boxed{True or False}", "True"),
        (r"\boxed{1 2}", "12"),
        (r"\boxed{1,2}", "12"),
        (r"\boxed{100}", "1"),
        (r"\boxed{-3}", "3"),
        (r"\boxed{\leftarrow}", r"\rightarrow"),
    ],
)
def test_wrong_answers(text, gold):
    assert not graded(text, gold).right


@pytest.mark.parametrize("style", sorted({pair.style for pair in PAIRS}))
def test_every_labelled_pair_is_graded_as_labelled(style):
    assert [pair for pair in PAIRS if pair.style == style and is_accepted(pair) != pair.is_right] == []


def test_a_long_run_of_one_character_is_simply_wrong():
    assert not any(graded(f"\\boxed{{{mark * 5000}a}}", "True").right for mark in "$* ")


def test_right_answers_in_another_form_score_in_a_run(bench):
    forms = {
        "047": r"\boxed{47}",
        "0.5": r"\boxed{.5}",
        "-3": r"\boxed{−3}",
        "12500": r"\boxed{12{,}500}",
        "35": r"\boxed{35\%}",
        "B": r"\boxed{\text{(B)}}",
        "['23']": r"\boxed{23}",
        "Twice 7 is 14.\n#### 14": r"\boxed{14}",
        "6": r"\fbox{6}",
    }
    bench.write_questions(len(forms), theory=None, answer=list(forms))
    answer_with(bench, lambda request: r"\boxed{1}" if request.body["seed"] % 2 else [*forms.values()][request.number])
    bench.annotate("--k", 2)
    rows = read_rows(bench.output)
    assert [row["student_samples"] + row["teacher_samples"] for row in rows] == [[1, 0, 1, 0]] * len(forms)
    assert [row["answer"] for row in rows] == list(forms)
    assert (
        rows[0]["annotation"]["grader"]
        == rows[0]["annotation"]["seeds"][0]["grader"]
        == "rarscope 4, math-verify 0.9.0"
    )


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        ("1/2", "0.5", "0.51"),
        ("x^2+1", "1 + x^2", "x^2 - 1"),
        ("18", r"\$18 \text{ in all}", "18 or 19"),
        ("7", "**7.0**", "70"),
        ("B", r"\textbf{B.}", "B, C"),
        ("[5]", "[5]", "[5, 6]"),
        ("2xy", "2yx", "2x"),
        ("x_1 x_2", "x_2 x_1", "x_1 x_1"),
        ("1.5e3", "1500", "1.5e4"),
        # Left to itself, Math-Verify takes each of the wrong answers below for right, or the right one for wrong.
        ("no", r"\text{No}", "on"),
        ("listen", "Listen", "silent"),
        ("2020-01-02", "2020-01-02", "2020-02-01"),
        ("1:15", "1:15", "2:30"),
        ("1914-1918", "1914--1918", "1941-1945"),
        ("H2O", r"\mathrm{H_{2}O}", "HO2"),
        ("Ca(OH)2", r"\ce{Ca(OH)2}", "CaO2H"),
        ("CO₂", r"\text{CO}_2", "C2O"),
        ("0x1F", "0x1f", "0xF1"),
        ("e4", r"\text{e4}", "4e"),
        ("0.0000001", "10^{-7}", "0.0000002"),
        ("1e-07", "0.0000001", "0"),
        (r"6.6 \times 10^{-34}", "6.6e-34", r"1.1 \times 10^{-34}"),
    ],
)
def test_mathematics_is_compared_by_value_and_the_rest_as_text(gold, right, wrong):
    assert [graded(f"\\boxed{{{answer}}}", gold).right for answer in (right, wrong)] == [True, False]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.fractions(-99, 99, max_denominator=20), st.fractions(-99, 99, max_denominator=20))
def test_fractions_are_right_just_when_python_finds_them_equal(gold, other):
    for value in (gold, other):
        unreduced = f"\\boxed{{\\frac{{{3 * value.numerator}}}{{{3 * value.denominator}}}}}"
        assert graded(unreduced, str(gold)).right == (value == gold)


@pytest.mark.parametrize("gold", ["0.25", "40", "9"])
def test_equal_answers_are_stored_alike_whichever_is_right(gold):
    written = [".25", r"\frac{1}{4}", "1/4", "040", "40.0", r"40 \text{ m}", r"\text{(C)}", "c", "No idea"]
    stored = ["0.25"] * 3 + ["40"] * 3 + ["c"] * 2 + ["no idea"]
    assert [graded(f"\\boxed{{{answer}}}", gold).answer for answer in written] == stored


def test_a_code_is_stored_alike_however_its_digits_are_set():
    written = [rf"\boxed{{{answer}}}" for answer in ("H2O", "H_2O", "H₂O", "HO2")]
    assert [graded(text, "7").answer for text in written] == ["h2o", "h2o", "h2o", "ho2"]


def test_an_answer_is_never_run_as_python(tmp_path):
    trace = tmp_path / "ran"
    assert not graded(f"\\boxed{{open('{trace}', 'w').write('1')}}", "1").right
    assert not trace.exists()


def test_an_answer_that_takes_for_ever_is_wrong_and_the_run_goes_on(bench, monkeypatch):
    monkeypatch.setattr(mathematics, "TIME_LIMIT", 2)
    bench.write_questions(1, answer=["81"])
    answer_with(bench, lambda request: r"\boxed{9^{9^{9^{9}}}}" if request.side == "student" else r"\boxed{9^2}")
    assert "2 of 4 answers took Math-Verify too long" in bench.annotate("--k", 2)
    assert read_rows(bench.output)[0]["delta_rar"] == 1


def test_a_grader_that_dies_grades_nothing(bench):
    mathematics._WORKER.compare("1", "1")
    mathematics._WORKER._process.kill()
    bench.write_questions(1, answer=["289"])
    answer_with(bench, lambda request: r"\boxed{17^2}")
    assert "ended unexpectedly" in bench.annotate(exit_code=1)
    bench.annotate()
    assert read_rows(bench.output)[0]["student_reward"] == 1
