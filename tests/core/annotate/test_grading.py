import itertools

import pytest
from scipy import stats

from rarscope.core.annotate.grading import answer_entropy, final_answer, gold_answer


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
    assert final_answer(text, capped=False) == gold_answer(gold)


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
        (r"\boxed{010}", "10"),
        (r"\boxed{\leftarrow}", r"\rightarrow"),
    ],
)
def test_wrong_answers(text, gold):
    assert final_answer(text, capped=False) != gold_answer(gold)


def test_a_capped_sample_has_no_answer():
    assert final_answer(r"\boxed{True}", capped=True) is None


def test_entropy_is_in_bits_and_ignores_order():
    answers = ["true", "true", "true", "false", "false", None]
    (entropy,) = {answer_entropy(order) for order in itertools.permutations(answers)}
    assert entropy == pytest.approx(stats.entropy([3, 2, 1], base=2))
    assert str(answer_entropy(["true"] * 3)) == "0.0"
